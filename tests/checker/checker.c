/* Takes every rank's segments through its phases, as algorithms/schedule.h describes. Matching is
 * by order and waiting only ever ends, so one interleaving deadlocks only if all of them do. */
#include "algorithms/select.h"
#include "tests/checker/model.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ROUNDS = 1 << 24 };

bool model_fail(struct model *model, const struct lane *lane, const char *format, ...)
{
    if (model_failed(model))
        return false;
    char what[160], where[160] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    if (lane)
        snprintf(where, sizeof where, " [rank %d, segment %zu, phase %d (%s), round %d, step %zu]",
                 lane->rank, lane->segment, lane->phase, lane_phase(model, lane)->algorithm->name,
                 (int)lane->round - 1, lane->next_step);
    const struct checker_case *call = model->call;
    const struct hc_algorithm *algorithm = model->result->algorithm;
    snprintf(model->result->fault, sizeof model->result->fault,
             "%s%s; %s %s, %d ranks (%s), root %d, %zu bytes, unit %zu%s%s, chunk %zu, "
             "segment %zu, seed %" PRIu64,
             what, where, model->kind->name, algorithm ? algorithm->name : "by selection",
             model->size, call->world->name, call->root, call->bytes, call->unit,
             call->commutative ? "" : ", not commutative", call->in_place ? ", in place" : "",
             call->machine.chunk, call->machine.segment, call->seed);
    model->result->verdict = CHECKER_FAILED;
    return false;
}

/* ---- Schedules ---- */

static bool claim_ring(struct model *model, int rank, const struct hc_phase *phase)
{
    const struct hc_hierarchy *hierarchy = model->rank[rank].problem.hierarchy;
    if (phase->ring < 0 || phase->ring >= hc_ring_count(hierarchy->levels - (hierarchy->nodes > 1)))
        return model_fail(model, nullptr, "rank %d has no ring %d", rank, phase->ring);
    struct ring *ring = &model->rank[rank].ring[phase->ring];
    if (ring->phase)
        return model_fail(model, nullptr, "two phases of rank %d use ring %d", rank, phase->ring);
    ring->phase = phase;
    ring->slots = checker_allocate(HC_RING_SLOTS, sizeof *ring->slots);
    ring->read_from = checker_allocate((size_t)phase->group->size, sizeof *ring->read_from);
    return true;
}

static bool check_schedule(struct model *model, int rank)
{
    const struct rank *self = &model->rank[rank];
    const struct hc_schedule *schedule = &self->schedule, *first = &model->rank[0].schedule;
    if (schedule->algorithm != first->algorithm || schedule->segment != first->segment ||
        schedule->window != first->window)
        return model_fail(model, nullptr, "ranks 0 and %d differ in algorithm, segment or window",
                          rank);
    if (schedule->window < 1 || schedule->window > HC_MAX_WINDOW || !schedule->segment ||
        schedule->segment % self->problem.unit || schedule->phases > HC_MAX_PHASES)
        return model_fail(model, nullptr, "rank %d has a bad window, segment or phase count", rank);
    for (int i = 0; i < schedule->phases; i++) {
        const struct hc_phase *phase = &schedule->phase[i];
        const struct hc_group *group = phase->group;
        if (phase->algorithm->medium != (group->shared ? HC_SHARED_MEMORY : HC_NETWORK) ||
            group->size < 1 || group->members[group->rank] != rank)
            return model_fail(model, nullptr, "phase %d of rank %d has the wrong group", i, rank);
        if (group->shared && !claim_ring(model, rank, phase))
            return false;
    }
    return true;
}

static bool plan(struct model *model, int rank)
{
    struct rank *self = &model->rank[rank];
    semantics_pose(model, rank);
    const struct hc_algorithm *algorithm = model->call->algorithm;
    if (!algorithm)
        algorithm = hc_select(&self->problem);
    if (!algorithm)
        return model_fail(model, nullptr, "rank %d finds no algorithm", rank);
    bool applies = !hc_algorithm_obstacle(algorithm, &self->problem);
    if (rank == 0) {
        model->result->algorithm = algorithm;
        model->result->verdict = applies ? CHECKER_PASSED : CHECKER_NOT_APPLICABLE;
    }
    if (applies != (model->result->verdict == CHECKER_PASSED))
        return model_fail(model, nullptr, "ranks 0 and %d differ on whether it applies", rank);
    if (!applies)
        return true;
    hc_schedule_build(&self->problem, algorithm, &self->schedule);
    if (!check_schedule(model, rank))
        return false;

    size_t longest = self->problem.bytes == HC_UNKNOWN_BYTES ? 0 : self->problem.bytes;
    for (const struct view *view = self->view; view <= &self->view[HC_OUT]; view++)
        for (int block = 0; view->counts && block < view->blocks; block++)
            longest = hc_max(longest, view->counts[block]);
    self->segments = hc_schedule_segments(&self->schedule, longest);
    for (int number = 0; number < self->schedule.window; number++)
        self->lane[number] = (struct lane){.rank = rank, .number = number, .segment = number};
    return true;
}

/* ---- Lanes ---- */

static bool enter_phase(struct model *model, struct lane *lane)
{
    struct rank *self = &model->rank[lane->rank];
    const struct hc_phase *phase = lane_phase(model, lane);
    if (phase->group->shared && self->ring[phase->ring].segment != lane->segment)
        return false;
    spans_forget_from(&self->space[SCRATCH_SPACES + lane->number],
                      lane->phase ? self->schedule.carried : 0);
    lane->shape = hc_schedule_shape(&self->problem, &self->schedule, lane->phase, lane->segment,
                                    model->kind->uneven ? self->rows : nullptr);
    lane->in_phase = true;
    lane->round = 0;
    lane->next_index = 0;
    return true;
}

static void leave_phase(struct model *model, struct lane *lane)
{
    const struct hc_phase *phase = lane_phase(model, lane);
    if (phase->group->shared) {
        struct ring *ring = &model->rank[lane->rank].ring[phase->ring];
        ring->segment++;
        ring->released = 0;
    }
    lane->in_phase = false;
    lane->phase++;
}

static void next_round(struct model *model, struct lane *lane)
{
    const struct hc_phase *phase = lane_phase(model, lane);
    struct hc_round round = {.steps = model->steps};
    bool more = phase->algorithm->round(&lane->shape, lane->round++, &round);
    lane->step_count = lane->next_step = 0;
    if (round.count > hc_round_capacity(phase->group->shared ? phase->group->size : 0))
        model_fail(model, lane, "%zu steps are over a round's capacity", round.count);
    else if (lane->round > MOST_ROUNDS)
        model_fail(model, lane, "its rounds never end");
    else if (!more && round.count)
        model_fail(model, lane, "adds steps after its last round");
    else if (!more)
        leave_phase(model, lane);
    if (model_failed(model) || !round.count)
        return;
    lane->steps =
        checker_reserve(lane->steps, &lane->step_capacity, round.count, sizeof *lane->steps);
    memcpy(lane->steps, round.steps, round.count * sizeof *lane->steps);
    lane->step_count = round.count;
}

/* Segments begin in order, which staging relies on. */
static bool begin_segment(struct model *model, struct lane *lane)
{
    struct rank *self = &model->rank[lane->rank];
    if (lane->segment >= self->segments || lane->segment != self->begun)
        return false;
    self->begun++;
    if (self->staged)
        memory_stage(model, lane);
    lane->active = true;
    lane->phase = 0;
    lane->hops = 0;
    return true;
}

static void end_segment(struct model *model, struct lane *lane)
{
    struct rank *self = &model->rank[lane->rank];
    model->result->counts.rounds = hc_max(model->result->counts.rounds, lane->hops);
    self->finished++;
    lane->segment += (size_t)self->schedule.window;
    lane->active = false;
}

/* False if the lane has to wait. */
static bool advance(struct model *model, struct lane *lane)
{
    if (!lane->active)
        return begin_segment(model, lane);
    if (lane->phase == model->rank[lane->rank].schedule.phases) {
        end_segment(model, lane);
        return true;
    }
    if (!lane->in_phase)
        return enter_phase(model, lane);
    if (lane->next_step < lane->step_count) {
        bool done = step_run(model, lane, &lane->steps[lane->next_step]);
        lane->next_step += done;
        return done;
    }
    if (lane->unmatched)
        return false;
    if (lane->operands)
        return model_fail(model, lane, "operands are not followed by their fold");
    step_finish_transfers(model, lane);
    next_round(model, lane);
    return true;
}

static void report_deadlock(struct model *model, const struct rank *stuck)
{
    const struct lane *lane = nullptr;
    for (const struct lane *other = stuck->lane; other < stuck->lane + HC_MAX_WINDOW; other++)
        if (other->active && (!lane || other->segment < lane->segment))
            lane = other;
    for (size_t i = 0; lane && i < lane->transfer_count; i++)
        if (!lane->transfers[i].matched)
            model_fail(model, lane, "deadlock: nothing matches a %s rank %d",
                       hc_step_sends(&lane->transfers[i].step) ? "send to" : "receive from",
                       lane->transfers[i].peer);
    model_fail(model, lane, "deadlock: waits for a shared message or slot");
}

static void run(struct model *model)
{
    uint64_t state = model->call->seed;
    for (bool moved = true; moved && !model_failed(model);) {
        moved = false;
        int start = checker_draw(&state, model->size), backwards = checker_draw(&state, 2);
        for (int i = 0; i < model->size; i++) {
            struct rank *self =
                &model->rank[(start + (backwards ? model->size - i : i)) % model->size];
            for (int n = 0, window = self->schedule.window; n < window; n++)
                while (!model_failed(model) &&
                       advance(model, &self->lane[backwards ? window - 1 - n : n]))
                    moved = true;
        }
    }
    for (const struct rank *self = model->rank; self < model->rank + model->size; self++)
        if (self->finished < self->segments)
            report_deadlock(model, self);
}

static void count(const struct model *model)
{
    struct checker_counts *counts = &model->result->counts;
    for (int rank = 0; rank < model->size; rank++) {
        const struct rank *self = &model->rank[rank];
        size_t lanes = hc_min((size_t)self->schedule.window, self->segments);
        counts->segments = hc_max(counts->segments, self->segments);
        counts->scratch = hc_max(counts->scratch, lanes * self->schedule.scratch);
        counts->network_peers = hc_max(counts->network_peers, self->link_count);
        for (size_t i = 0; i < self->link_count; i++)
            counts->link_bytes = hc_max(counts->link_bytes, self->links[i].bytes_sent);
        counts->node_bytes_in = hc_max(counts->node_bytes_in, model->node_bytes[rank][0]);
        counts->node_bytes_out = hc_max(counts->node_bytes_out, model->node_bytes[rank][1]);
    }
}

/* ---- Memory of the model itself ---- */

static void free_payload(struct payload *payload)
{
    free(payload->data.span);
    free(payload->heard);
}

static void free_lane(struct lane *lane)
{
    for (size_t i = 0; i < lane->transfer_capacity; i++) {
        free(lane->transfers[i].reads.extent);
        free(lane->transfers[i].writes.extent);
        free_payload(&lane->transfers[i].payload);
    }
    free(lane->transfers);
    free(lane->steps);
    free(lane->fold.span);
}

static void free_rank(struct rank *self)
{
    for (int i = 0; i < HC_MAX_WINDOW; i++)
        free_lane(&self->lane[i]);
    for (struct ring *ring = self->ring; ring < self->ring + MOST_RINGS; ring++) {
        for (int i = 0; ring->slots && i < HC_RING_SLOTS; i++)
            free_payload(&ring->slots[i].payload);
        free(ring->slots);
        free(ring->read_from);
    }
    for (int i = 0; i < SPACES; i++)
        free(self->space[i].span);
    for (int role = HC_IN; role <= HC_OUT; role++) {
        free(self->view[role].counts);
        free(self->view[role].starts);
    }
    free(self->heard);
    free(self->links);
}

static void free_model(struct model *model)
{
    for (int rank = 0; rank < model->size; rank++)
        free_rank(&model->rank[rank]);
    free(model->rank);
    free(model->node_bytes);
    free(model->steps);
    free(model->from.extent);
    free(model->to.extent);
    free(model->data.span);
    free(model->piece.span);
}

struct checker_result checker_run(const struct checker_case *call)
{
    struct checker_result result = {.verdict = CHECKER_PASSED};
    size_t size = (size_t)call->world->size;
    /* Room well past a round's capacity, so that going over it is a verdict and not a crash. */
    size_t room = 8 * hc_round_capacity((int)size);
    struct model model = {.call = call,
                          .kind = &checker_collectives[call->collective],
                          .result = &result,
                          .size = (int)size,
                          .rank = checker_allocate(size, sizeof *model.rank),
                          .node_bytes = checker_allocate(size, sizeof *model.node_bytes),
                          .steps = checker_allocated(malloc(room * sizeof *model.steps))};
    for (int rank = 0; rank < model.size && plan(&model, rank);)
        rank++;
    if (result.verdict == CHECKER_PASSED) {
        result.cost = hc_algorithm_cost(result.algorithm, &model.rank[0].problem);
        semantics_fill(&model);
        run(&model);
        semantics_verify(&model);
        count(&model);
    }
    free_model(&model);
    return result;
}
