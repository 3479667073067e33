/* Network steps. Both sides cut a transfer into the same fragments, so that packing and reducing
 * need bounded memory and overlap the wire. */
#include "core/context.h"
#include "core/log.h"

#include <stdlib.h>

static_assert((int)HC_LARGEST_UNIT <= (int)HC_NET_MAX_MESSAGE, "a fragment holds whole units");

enum { LONG_TRANSFER = 512 << 10, PASSES_PER_FULL_ONE = 16 };

static bool is_sending(const struct hc_transfer *transfer) { return hc_step_sends(transfer->step); }

/* An empty transfer is one empty fragment. */
static bool is_posted(const struct hc_transfer *transfer)
{
    return transfer->posted && transfer->posted_bytes == transfer->step->bytes;
}

/* A tag names the receiver's context and the lane; within those, order does the matching. */
static hiercoll_status start(const hiercoll_context *context, const struct hc_lane *lane,
                             const struct hc_step *step, char *data, struct hc_fragment *fragment)
{
    struct hc_net *net = context->runtime->net;
    const struct hc_member *peer = &context->members[lane->phase->group->members[step->peer]];
    int receiver = step->kind == HC_SEND ? peer->tag : context->members[context->rank].tag;
    int tag = receiver * HC_MAX_WINDOW + lane->number;
    return step->kind == HC_SEND
               ? net->send(net, peer->rank, tag, data, fragment->bytes, &fragment->pending)
               : net->receive(net, peer->rank, tag, data, fragment->bytes, &fragment->pending);
}

/* Here it has to name the sender's context. */
[[gnu::noinline]] static hiercoll_status start_multicast(const hiercoll_context *context,
                                                         const struct hc_lane *lane,
                                                         const struct hc_step *step, char *data,
                                                         struct hc_fragment *fragment)
{
    struct hc_net *net = context->runtime->net;
    const struct hc_group *group = lane->phase->group;
    const struct hc_member *sender =
        &context->members[group->members[step->kind == HC_MULTICAST ? group->rank : step->peer]];
    int tag = sender->multicast_tag * HC_MAX_WINDOW + lane->number;
    if (step->kind == HC_RECEIVE_MULTICAST)
        return net->receive_multicast(net, sender->rank, tag, data, fragment->bytes,
                                      &fragment->pending);
    int *ranks = __builtin_alloca((size_t)group->size * sizeof *ranks);
    for (int i = 0; i < group->size; i++)
        ranks[i] = context->members[group->members[i]].rank;
    return net->multicast(net, ranks, group->size, tag, data, fragment->bytes, &fragment->pending);
}

static hiercoll_status post(hiercoll_context *context, const struct hc_lane *lane,
                            struct hc_transfer *transfer)
{
    const struct hc_executor *executor = &context->executor;
    const struct hc_step *step = transfer->step;
    size_t bytes = hc_min(step->bytes - transfer->posted_bytes, transfer->fragment_bytes);
    struct hc_fragment fragment = {.bytes = bytes};
    struct hc_place place =
        hc_at(is_sending(transfer) ? step->from : step->to, transfer->posted_bytes);
    char *data = hc_lane_direct(lane, &place, bytes);
    data = data ? data : hc_lane_address(executor, lane, place, bytes);
    /* An operand can land where the result goes, unless the other operand is there. */
    if (step->kind == HC_RECEIVE_REDUCE &&
        data == hc_lane_address(executor, lane, hc_at(step->from, transfer->posted_bytes), bytes))
        data = nullptr;
    if (!data && bytes && !(data = fragment.bounce = malloc(bytes)))
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory for a network buffer");
    hiercoll_status status = HIERCOLL_OK;
    if (fragment.bounce && is_sending(transfer))
        status = hc_lane_load(executor, lane, data, place, bytes);

    hiercoll_runtime *runtime = context->runtime;
    hc_lock(runtime, runtime->net_lock);
    if (!status)
        status = hc_step_is_multicast(step) ? start_multicast(context, lane, step, data, &fragment)
                                            : start(context, lane, step, data, &fragment);
    hc_unlock(runtime, runtime->net_lock);
    if (status) {
        free(fragment.bounce);
        return status;
    }
    transfer->fragments[transfer->posted++ % HC_FRAGMENTS_IN_FLIGHT] = fragment;
    transfer->posted_bytes += bytes;
    transfer->bounces |= fragment.bounce != nullptr;
    return HIERCOLL_OK;
}

[[gnu::noinline]] static hiercoll_status deliver(const struct hc_executor *executor,
                                                 const struct hc_lane *lane,
                                                 const struct hc_transfer *transfer,
                                                 const struct hc_fragment *fragment)
{
    const struct hc_step *step = transfer->step;
    struct hc_place to = hc_at(step->to, transfer->finished_bytes);
    if (step->kind != HC_RECEIVE_REDUCE)
        return hc_lane_store(executor, lane, to, fragment->bounce, fragment->bytes);
    struct hc_step sources[2];
    int mine = step->order == HC_PEER_FIRST;
    sources[!mine].from = to;
    sources[mine].from = hc_at(step->from, transfer->finished_bytes);
    executor->operands[mine] = nullptr;
    executor->operands[!mine] = fragment->bounce;
    return hc_lane_fold(executor, lane, sources, 2, nullptr, to, fragment->bytes);
}

/* Finishes the oldest fragment if it is through. */
static hiercoll_status finish(hiercoll_context *context, const struct hc_lane *lane,
                              struct hc_transfer *transfer)
{
    hiercoll_runtime *runtime = context->runtime;
    struct hc_fragment *fragment =
        &transfer->fragments[transfer->finished % HC_FRAGMENTS_IN_FLIGHT];
    hiercoll_status status = HIERCOLL_OK;
    if (fragment->pending) {
        bool done = false;
        hc_lock(runtime, runtime->net_lock);
        status = runtime->net->test(runtime->net, fragment->pending, &done);
        hc_unlock(runtime, runtime->net_lock);
        if (!status && !done)
            return HIERCOLL_OK;
    }
    if (!status && !is_sending(transfer) &&
        (fragment->bounce || transfer->step->kind == HC_RECEIVE_REDUCE))
        status = deliver(&context->executor, lane, transfer, fragment);
    if (fragment->bounce)
        free(fragment->bounce);
    transfer->finished++;
    transfer->finished_bytes += fragment->bytes;
    context->executor.moved = true;
    return status;
}

static hiercoll_status post_more(hiercoll_context *context, const struct hc_lane *lane,
                                 struct hc_transfer *transfer)
{
    hiercoll_status status = HIERCOLL_OK;
    while (!status && !is_posted(transfer) && (!transfer->after || is_posted(transfer->after)) &&
           transfer->posted < transfer->finished + HC_FRAGMENTS_IN_FLIGHT &&
           (!transfer->bounces ||
            transfer->posted_bytes - transfer->finished_bytes <= HC_NET_MAX_MESSAGE))
        status = post(context, lane, transfer);
    return status;
}

/* In a pipeline a rendezvous waits behind the data of other lanes, once in each direction, so there
 * all but long transfers go as eager fragments. */
static size_t fragment_bytes(const struct hc_plan *plan, const struct hc_lane *lane,
                             const struct hc_step *step)
{
    if (step->bytes <= HC_EAGER_BYTES)
        return step->bytes;
    bool pipelined = plan->schedule.window > 1 && plan->problem.bytes > plan->schedule.segment;
    bool eager = (pipelined || lane->phase->algorithm->flags & HC_EAGER) &&
                 hc_over_sockets(plan->problem.machine) && step->bytes <= LONG_TRANSFER &&
                 step->kind != HC_MULTICAST && step->kind != HC_RECEIVE_MULTICAST;
    return hc_whole_units(eager ? HC_EAGER_BYTES : HC_NET_MAX_MESSAGE, plan->problem.unit);
}

/* Nothing follows from its end but the end of its round. */
static bool is_idle(const struct hc_transfer *transfer)
{
    return is_posted(transfer) && transfer->posted == 1 && !transfer->bounces &&
           transfer->step->kind != HC_RECEIVE_REDUCE;
}

/* After a system call each return is mispredicted, so this and the next keep the stack shallow. */
[[gnu::flatten]] void hc_transfer_begin(hiercoll_context *context, struct hc_lane *lane,
                                        const struct hc_step *step)
{
    struct hc_transfer *transfer = &lane->transfers[lane->transfer_count++];
    transfer->step = step;
    transfer->after = nullptr;
    transfer->bounces = false;
    transfer->fragment_bytes = fragment_bytes(context->executor.plan, lane, step);
    transfer->posted = transfer->posted_bytes = transfer->finished = transfer->finished_bytes = 0;
    for (const struct hc_transfer *earlier = transfer; earlier-- > lane->transfers;)
        if (is_sending(earlier) == is_sending(transfer)) {
            transfer->after = earlier->step->peer == step->peer ? earlier : nullptr;
            break;
        }
    context->executor.status = post_more(context, lane, transfer);
}

[[gnu::flatten]] bool hc_transfers_finish(hiercoll_context *context, struct hc_lane *lane)
{
    hiercoll_status status = HIERCOLL_OK;
    bool all = true;
    /* Each fruitless test makes a host poll its network, and one is enough to hold up the round.
     * Now and then all are tested, so that failures show. */
    bool thrifty = context->runtime->net->calls_host && ++lane->passes % PASSES_PER_FULL_ONE;
    for (size_t i = 0; i < lane->transfer_count && !status; i++) {
        struct hc_transfer *transfer = &lane->transfers[i];
        if (!all && thrifty && is_idle(transfer))
            continue;
        for (size_t before = SIZE_MAX; !status && before != transfer->finished;) {
            before = transfer->finished;
            status = post_more(context, lane, transfer);
            if (!status && transfer->finished < transfer->posted)
                status = finish(context, lane, transfer);
        }
        all &= is_posted(transfer) && transfer->finished == transfer->posted;
    }
    context->executor.status = status;
    if (status || !all)
        return false;
    lane->transfer_count = 0;
    return true;
}

/* The newest first, or a message that arrives meanwhile would meet the receive of a later one. */
void hc_transfers_cancel(hiercoll_context *context, const struct hc_lane *lane)
{
    hiercoll_runtime *runtime = context->runtime;
    hc_lock(runtime, runtime->net_lock);
    for (size_t i = lane->transfer_count; i-- > 0;) {
        const struct hc_transfer *transfer = &lane->transfers[i];
        for (size_t number = transfer->posted; number-- > transfer->finished;) {
            void *pending = transfer->fragments[number % HC_FRAGMENTS_IN_FLIGHT].pending;
            if (pending)
                runtime->net->cancel(runtime->net, pending);
        }
    }
    hc_unlock(runtime, runtime->net_lock);
}

void hc_transfers_release(const struct hc_lane *lane)
{
    for (size_t i = 0; i < lane->transfer_count; i++) {
        const struct hc_transfer *transfer = &lane->transfers[i];
        for (size_t number = transfer->finished; number < transfer->posted; number++)
            free(transfer->fragments[number % HC_FRAGMENTS_IN_FLIGHT].bounce);
    }
}
