/* The step vocabulary on symbols, as strict as algorithms/steps.h allows an executor to be: no send
 * is buffered, and a slot is held until its readers have released it. */
#include "tests/checker/model.h"

#include <string.h>

static bool load(struct model *model, const struct lane *lane, const struct hc_step *step,
                 struct spans *data)
{
    return memory_resolve(model, lane, step->from, step->bytes, &model->from) &&
           memory_load(model, lane, &model->from, data);
}

static bool store(struct model *model, const struct lane *lane, const struct hc_step *step,
                  const struct spans *data)
{
    if (!memory_resolve(model, lane, step->to, step->bytes, &model->to) ||
        !memory_may_write(model, lane, step->to, &model->to))
        return false;
    memory_store(model, lane, &model->to, data);
    return true;
}

static bool same_or_apart(struct model *model, const struct lane *lane, const struct extents *to,
                          const struct extents *from)
{
    return extents_equal(to, from) || !extents_overlap(to, from) ||
           model_fail(model, lane, "its source and its target overlap in part");
}

static void stamp(const struct model *model, const struct lane *lane, struct payload *payload,
                  size_t bytes)
{
    payload->bytes = bytes;
    payload->hops = lane->hops + 1;
    if (!heard_words(model))
        return;
    if (!payload->heard)
        payload->heard = checker_allocate(heard_words(model), sizeof *payload->heard);
    memcpy(payload->heard, model->rank[lane->rank].heard,
           heard_words(model) * sizeof *payload->heard);
}

static void hear(struct model *model, struct lane *lane, const struct payload *payload)
{
    lane->hops = hc_max(lane->hops, payload->hops);
    for (size_t word = 0; word < heard_words(model); word++)
        model->rank[lane->rank].heard[word] |= payload->heard[word];
}

static void count_bytes(struct model *model, int from, int to, size_t bytes)
{
    const struct checker_world *world = model->call->world;
    const int *node_of = world->hierarchies[0]->node_of;
    if (node_of[from] != node_of[to]) {
        model->result->counts.between_nodes += bytes;
        model->node_bytes[node_of[to]][0] += bytes;
        model->node_bytes[node_of[from]][1] += bytes;
    } else if (world->locations[from].package != world->locations[to].package) {
        model->result->counts.between_packages += bytes;
    }
}

/* The peer's rank in the context, or -1. */
static int member(struct model *model, const struct lane *lane, int peer, bool shared)
{
    const struct hc_group *group = lane_phase(model, lane)->group;
    if (group->shared != shared)
        model_fail(model, lane, "a step for the wrong medium");
    else if (peer < 0 || peer >= group->size || (!shared && peer == group->rank))
        model_fail(model, lane, "%d is no peer of member %d of %d", peer, group->rank, group->size);
    return model_failed(model) ? -1 : group->members[peer];
}

/* ---- The network ---- */

static struct link *link_to(struct rank *self, int peer)
{
    for (size_t i = self->link_count; i-- > 0;)
        if (self->links[i].peer == peer)
            return &self->links[i];
    self->links = checker_reserve(self->links, &self->link_capacity, self->link_count + 1,
                                  sizeof *self->links);
    self->links[self->link_count].peer = peer;
    return &self->links[self->link_count++];
}

static bool is_send(const struct transfer *transfer) { return hc_step_sends(&transfer->step); }

static bool match(struct model *model, struct lane *lane, struct transfer *mine)
{
    struct lane *other = &model->rank[mine->peer].lane[lane->number];
    for (size_t i = 0; i < other->transfer_count; i++) {
        struct transfer *theirs = &other->transfers[i];
        if (theirs->matched || theirs->peer != lane->rank || is_send(theirs) == is_send(mine) ||
            hc_step_is_multicast(&theirs->step) != hc_step_is_multicast(&mine->step))
            continue;
        if (theirs->step.bytes != mine->step.bytes || other->segment != lane->segment)
            return model_fail(model, lane, "%zu bytes match rank %d's %zu of segment %zu",
                              mine->step.bytes, mine->peer, theirs->step.bytes, other->segment);
        struct payload moved = mine->payload;
        mine->payload = theirs->payload;
        theirs->payload = moved;
        mine->matched = theirs->matched = true;
        lane->unmatched--;
        other->unmatched--;
        break;
    }
    return true;
}

static bool follows_its_kind(const struct lane *lane, const struct transfer *transfer)
{
    for (size_t i = lane->transfer_count; i-- > 0;)
        if (lane->transfers[i].peer == transfer->peer &&
            is_send(&lane->transfers[i]) == is_send(transfer)) {
            uint8_t before = lane->steps[lane->next_step - 1].kind;
            return i + 1 == lane->transfer_count && before == lane->transfers[i].step.kind;
        }
    return true;
}

static bool start_transfer(struct model *model, struct lane *lane, const struct hc_step *step)
{
    lane->transfers = checker_reserve(lane->transfers, &lane->transfer_capacity,
                                      lane->transfer_count + 1, sizeof *lane->transfers);
    struct transfer *transfer = &lane->transfers[lane->transfer_count];
    transfer->step = *step;
    transfer->matched = false;
    transfer->peer = member(model, lane, step->peer, false);
    if (transfer->peer < 0)
        return false;
    if (!follows_its_kind(lane, transfer))
        return model_fail(model, lane, "transfers with one peer do not follow each other");
    size_t read = is_send(transfer) || step->kind == HC_RECEIVE_REDUCE ? step->bytes : 0;
    size_t written = is_send(transfer) ? 0 : step->bytes;
    if (!memory_resolve(model, lane, step->from, read, &transfer->reads) ||
        !memory_resolve(model, lane, step->to, written, &transfer->writes) ||
        !memory_may_write(model, lane, step->to, &transfer->writes) ||
        !memory_load(model, lane, &transfer->reads, &transfer->payload.data) ||
        !same_or_apart(model, lane, &transfer->writes, &transfer->reads))
        return false;
    struct link *link = link_to(&model->rank[lane->rank], transfer->peer);
    if (is_send(transfer)) {
        stamp(model, lane, &transfer->payload, step->bytes);
        count_bytes(model, lane->rank, transfer->peer, step->bytes);
        link->bytes_sent += step->bytes;
    }
    lane->transfer_count++;
    lane->unmatched++;
    return match(model, lane, transfer);
}

/* A send to each other member, of which only one leaves the node. */
static bool start_multicast(struct model *model, struct lane *lane, const struct hc_step *step)
{
    const struct hc_group *group = lane_phase(model, lane)->group;
    if (!model->call->machine.multicast)
        return model_fail(model, lane, "multicast is off");
    size_t *sent = &model->node_bytes[model->call->world->hierarchies[0]->node_of[lane->rank]][1];
    size_t once = *sent + step->bytes;
    for (struct hc_step copy = *step; ++copy.peer < group->size;)
        if (copy.peer != group->rank && !start_transfer(model, lane, &copy))
            return false;
    *sent = hc_min(*sent, once);
    return true;
}

static void finish_receive(struct model *model, struct lane *lane, struct transfer *transfer)
{
    struct spans *data = &transfer->payload.data;
    hear(model, lane, &transfer->payload);
    if (transfer->step.kind == HC_RECEIVE_REDUCE) {
        if (!memory_load(model, lane, &transfer->reads, &model->data))
            return;
        if (transfer->step.order == HC_PEER_LAST)
            spans_swap(data, &model->data);
        if (!memory_combine(model, lane, data, &model->data))
            return;
    }
    memory_store(model, lane, &transfer->writes, data);
}

void step_finish_transfers(struct model *model, struct lane *lane)
{
    size_t count = lane->transfer_count;
    lane->transfer_count = 0;
    lane->hops += count > 0;
    for (size_t i = 0; i < count; i++)
        if (!is_send(&lane->transfers[i]))
            finish_receive(model, lane, &lane->transfers[i]);
}

/* ---- Local steps ---- */

static bool copy(struct model *model, const struct lane *lane, const struct hc_step *step)
{
    if (!memory_resolve(model, lane, step->from, step->bytes, &model->from) ||
        !memory_resolve(model, lane, step->to, step->bytes, &model->to))
        return false;
    return extents_equal(&model->to, &model->from) ||
           (same_or_apart(model, lane, &model->to, &model->from) &&
            memory_load(model, lane, &model->from, &model->data) &&
            store(model, lane, step, &model->data));
}

/* Takes model->data. */
static bool add_operand(struct model *model, struct lane *lane, size_t bytes)
{
    if (lane->operands++ == 0) {
        lane->fold_bytes = bytes;
        spans_swap(&lane->fold, &model->data);
        return true;
    }
    if (bytes != lane->fold_bytes)
        return model_fail(model, lane, "operands differ in size");
    return memory_combine(model, lane, &lane->fold, &model->data);
}

static bool end_fold(struct model *model, struct lane *lane, size_t bytes)
{
    if (!lane->operands || bytes != lane->fold_bytes)
        return model_fail(model, lane, "a fold has no operands of its size");
    lane->operands = 0;
    return true;
}

static bool reduce(struct model *model, struct lane *lane, const struct hc_step *step)
{
    size_t operands = lane->operands;
    if (!end_fold(model, lane, step->bytes) || !store(model, lane, step, &lane->fold))
        return false;
    for (const struct hc_step *operand = step - operands; operand < step; operand++)
        if (operand->kind == HC_OPERAND &&
            (!memory_resolve(model, lane, operand->from, step->bytes, &model->from) ||
             !same_or_apart(model, lane, &model->to, &model->from)))
            return false;
    return true;
}

/* ---- Shared memory ---- */

static bool has_released(const struct rank *reader, int ring, size_t segment, int index)
{
    const struct ring *state = &reader->ring[ring];
    return reader->finished == reader->segments || state->segment > segment ||
           (state->segment == segment && state->released > index);
}

static bool is_free(const struct model *model, const struct hc_phase *phase,
                    const struct slot *slot)
{
    int first = slot->reader == HC_EVERYONE ? 0 : slot->reader;
    int end = slot->reader == HC_EVERYONE ? phase->group->size : first + 1;
    for (int reader = first; slot->used && reader < end; reader++)
        if (reader != phase->group->rank &&
            !has_released(&model->rank[phase->group->members[reader]], phase->ring, slot->segment,
                          slot->index))
            return false;
    return true;
}

static bool publish(struct model *model, struct lane *lane, const struct hc_step *step)
{
    const struct hc_phase *phase = lane_phase(model, lane);
    if (member(model, lane, step->peer == HC_EVERYONE ? 0 : step->peer, true) < 0)
        return false;
    if (step->index < lane->next_index)
        return model_fail(model, lane, "message %d is past the index limit or out of order",
                          step->index);
    struct slot *slots = model->rank[lane->rank].ring[phase->ring].slots;
    struct slot *slot = &slots[step->index % HC_RING_SLOTS];
    /* A segment may start at any slot, so any message of an earlier one can be in the way. */
    for (const struct slot *other = slots; other < slots + HC_RING_SLOTS; other++)
        if ((other == slot || other->segment < lane->segment) && !is_free(model, phase, other))
            return false;
    if (step->kind == HC_PUBLISH_REDUCED)
        spans_swap(&slot->payload.data, &lane->fold);
    if (step->kind == HC_PUBLISH ? !load(model, lane, step, &slot->payload.data)
                                 : !end_fold(model, lane, step->bytes))
        return false;
    stamp(model, lane, &slot->payload, step->bytes);
    *slot = (struct slot){true, lane->segment, step->index, step->peer, slot->payload};
    lane->next_index = step->index + 1;
    return true;
}

static void count_read(struct model *model, const struct lane *lane, const struct hc_step *step)
{
    const struct hc_phase *phase = lane_phase(model, lane);
    struct ring *ring = &model->rank[lane->rank].ring[phase->ring];
    count_bytes(model, phase->group->members[step->peer], lane->rank, step->bytes);
    ring->fan_in += step->peer != phase->group->rank && !ring->read_from[step->peer];
    ring->read_from[step->peer] = true;
    model->result->counts.fan_in = hc_max(model->result->counts.fan_in, ring->fan_in);
}

/* Into model->data. */
static bool read_message(struct model *model, struct lane *lane, const struct hc_step *step)
{
    const struct hc_phase *phase = lane_phase(model, lane);
    int writer = member(model, lane, step->peer, true);
    if (writer < 0)
        return false;
    const struct ring *ring = &model->rank[writer].ring[phase->ring];
    if (!ring->phase)
        return model_fail(model, lane, "rank %d has no phase on ring %d", writer, phase->ring);
    if (has_released(&model->rank[lane->rank], phase->ring, lane->segment, step->index))
        return model_fail(model, lane, "reads message %d after releasing it", step->index);
    const struct slot *slot = &ring->slots[step->index % HC_RING_SLOTS];
    if (!slot->used || slot->segment != lane->segment || slot->index != step->index)
        return false;
    if (writer != lane->rank && slot->reader != HC_EVERYONE &&
        ring->phase->group->members[slot->reader] != lane->rank)
        return model_fail(model, lane, "message %d of rank %d is for another reader", step->index,
                          writer);
    if (step->from.offset > slot->payload.bytes ||
        step->bytes > slot->payload.bytes - step->from.offset)
        return model_fail(model, lane, "reads past the end of message %d of rank %d", step->index,
                          writer);
    model->data.count = 0;
    spans_extract(&model->data, 0, &slot->payload.data, step->from.offset, step->bytes);
    if (writer != lane->rank)
        hear(model, lane, &slot->payload);
    count_read(model, lane, step);
    return true;
}

static bool release(struct model *model, const struct lane *lane, const struct hc_step *step)
{
    if (member(model, lane, 0, true) < 0)
        return false;
    struct ring *ring = &model->rank[lane->rank].ring[lane_phase(model, lane)->ring];
    if (step->index < ring->released - 1)
        return model_fail(model, lane, "takes back a release");
    ring->released = step->index + 1;
    return true;
}

bool step_run(struct model *model, struct lane *lane, const struct hc_step *step)
{
    bool in_fold = step->kind == HC_OPERAND || step->kind == HC_READ_OPERAND ||
                   step->kind == HC_REDUCE || step->kind == HC_PUBLISH_REDUCED;
    if (lane->operands && !in_fold)
        return model_fail(model, lane, "operands are not followed by their fold");
    switch (step->kind) {
    case HC_SEND:
    case HC_RECEIVE:
    case HC_RECEIVE_REDUCE:
    case HC_RECEIVE_MULTICAST:
        return start_transfer(model, lane, step);
    case HC_MULTICAST:
        return start_multicast(model, lane, step);
    case HC_COPY:
        return copy(model, lane, step);
    case HC_OPERAND:
        return load(model, lane, step, &model->data) && add_operand(model, lane, step->bytes);
    case HC_REDUCE:
        return reduce(model, lane, step);
    case HC_PUBLISH:
    case HC_PUBLISH_REDUCED:
        return publish(model, lane, step);
    case HC_READ:
        return read_message(model, lane, step) && store(model, lane, step, &model->data);
    case HC_READ_OPERAND:
        return read_message(model, lane, step) && add_operand(model, lane, step->bytes);
    case HC_RELEASE:
        return release(model, lane, step);
    default:
        return model_fail(model, lane, "an unknown step");
    }
}
