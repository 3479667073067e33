#include "core/executor.h"

#include "core/clock.h"
#include "core/interpreter.h"
#include "core/progress.h"

#include <stdlib.h>

enum { KEPT_WORKSPACE = 16 << 10, SPARE_WORKSPACE = 32 << 20 };

/* ---- Segments ---- */

HC_INLINE void aim(const struct hc_executor *executor, struct hc_lane *lane, enum hc_role role)
{
    const struct hc_job *job = executor->job;
    const struct hc_view *view = &job->views[role];
    const struct hc_schedule *schedule = &executor->plan->schedule;
    struct hc_direct *direct = &lane->direct[role];
    *direct = (struct hc_direct){};
    if (!view->type || view->counts || !view->type->dense)
        return;
    size_t bytes = view->count * view->type->size;
    direct->base =
        (char *)((uintptr_t)view->data + (size_t)view->type->true_lower_bound + lane->skip);
    direct->stride = hc_clip(bytes, lane->skip, schedule->segment);
    if (view->blocks == 1 || (direct->stride == bytes && !schedule->node_major))
        direct->limit = direct->stride * (size_t)view->blocks;
}

static hiercoll_status begin_segment(hiercoll_context *context, struct hc_lane *lane,
                                     size_t segment)
{
    struct hc_executor *executor = &context->executor;
    const struct hc_job *job = executor->job;
    lane->segment = segment;
    lane->skip = segment * executor->plan->schedule.segment;
    lane->phase_number = 0;
    lane->state = segment < executor->segments ? HC_LANE_BETWEEN_PHASES : HC_LANE_DONE;
    if (lane->state == HC_LANE_DONE)
        return HIERCOLL_OK;
    for (enum hc_role role = HC_IN; role <= HC_OUT; role++) {
        aim(executor, lane, role);
        if (!lane->stage[role])
            continue;
        size_t stride = hc_clip(job->longest, lane->skip, executor->plan->schedule.segment);
        size_t limit = job->views[role].counts ? 0 : stride * (size_t)job->views[role].blocks;
        lane->direct[role] = (struct hc_direct){lane->stage[role], stride, limit};
    }
    return lane->stage[HC_IN] ? hc_lane_restage(context, lane, HC_IN) : HIERCOLL_OK;
}

static bool end_segment(hiercoll_context *context, struct hc_lane *lane)
{
    struct hc_executor *executor = &context->executor;
    /* Lanes stay together, so that a transport that holds one back holds back the whole call. */
    if (lane->segment >= executor->finished_segments + (size_t)executor->lane_count)
        return false;
    /* In place, this segment's results overwrite inputs of the earlier ones. */
    if (lane->stage[HC_OUT] && (executor->finished_segments != lane->segment ||
                                !hc_succeeded(executor, hc_lane_restage(context, lane, HC_OUT))))
        return false;
    executor->finished_segments++;
    return hc_succeeded(
        executor,
        begin_segment(context, lane, lane->segment + (size_t)executor->plan->schedule.window));
}

static bool enter_phase(struct hc_executor *executor, struct hc_lane *lane)
{
    const struct hc_plan *plan = executor->plan;
    lane->phase = &plan->schedule.phase[lane->phase_number];
    if (lane->phase->group->shared && executor->passed[lane->phase_number] != lane->segment)
        return false;
    bool varying = hc_among(plan->key.collective, HC_VARYING);
    lane->shape = hc_schedule_shape(&plan->problem, &plan->schedule, lane->phase_number,
                                    lane->segment, varying ? executor->rows : nullptr);
    lane->round = 0;
    lane->state = HC_LANE_IN_PHASE;
    return true;
}

/* Gives the lane its next steps. False if it has to wait for another lane, or is done. */
static bool refill(hiercoll_context *context, struct hc_lane *lane)
{
    struct hc_executor *executor = &context->executor;
    while (lane->state != HC_LANE_DONE) {
        if (lane->phase_number == executor->plan->schedule.phases) {
            if (!end_segment(context, lane))
                return false;
            continue;
        }
        if (lane->state == HC_LANE_BETWEEN_PHASES && !enter_phase(executor, lane))
            return false;
        struct hc_round round = {lane->steps, 0};
        if (lane->phase->algorithm->round(&lane->shape, lane->round++, &round)) {
            lane->next = round.steps;
            lane->end = round.steps + round.count;
            return true;
        }
        hc_leave_phase((struct hc_frame){context, lane, false});
        executor->passed[lane->phase_number++]++;
        executor->moved = true;
        lane->state = HC_LANE_BETWEEN_PHASES;
    }
    return false;
}

static bool interpret(hiercoll_context *context, struct hc_lane *lane)
{
    return hc_interpret((struct hc_frame){context, lane, false});
}

static void advance_lane(hiercoll_context *context, struct hc_lane *lane)
{
    size_t segment = lane->segment;
    for (;;) {
        bool begun = interpret(context, lane);
        if (context->executor.status)
            return;
        if ((lane->transfer_count && !hc_transfers_finish(context, lane)) || !begun)
            return;
        /* A lane that never waits would otherwise leave the others' segments behind. */
        if (lane->segment != segment && context->executor.lane_count > 1)
            return;
        if (!refill(context, lane))
            return;
    }
}

/* ---- Beginning a call ---- */

static void *carve(char *memory, size_t *used, size_t bytes)
{
    size_t offset = hc_carve(used, bytes);
    return memory && bytes ? memory + offset : nullptr;
}

static bool is_staged(const struct hc_job *job, const struct hc_plan *plan, enum hc_role role)
{
    unsigned overlapping = role == HC_IN ? HC_ALLTOALLS : HC_REDUCE_SCATTERS;
    return job->key.widened || (job->in_place && hc_among(job->key.collective, overlapping) &&
                                !(plan->schedule.algorithm->flags & HC_SAFE_IN_PLACE));
}

/* `sizes` is room for those of an alltoallw, whose blocks have no common scale. */
static struct hc_row row_of(const struct hc_job *job, enum hc_role role, size_t *sizes)
{
    const struct hc_view *view = &job->views[role];
    for (int block = 0; sizes && block < view->blocks; block++)
        sizes[block] = hc_view_bytes(view, block);
    return (struct hc_row){.counts = sizes          ? sizes
                                     : view->counts ? view->counts
                                                    : &view->count,
                           .scale = view->type ? view->type->size << job->key.widened : 1};
}

/* Divides `memory` among the lanes and returns how much that takes. With NULL it only counts. */
static size_t lay_out(hiercoll_context *context, const struct hc_job *job, char *memory)
{
    struct hc_executor *executor = &context->executor;
    const struct hc_plan *plan = executor->plan;
    size_t used = 0, staged[2], count = (size_t)executor->lane_count;
    struct hc_lane *lanes = carve(memory, &used, count > 1 ? count * sizeof *lanes : 0);
    executor->lanes = lanes ? lanes : &executor->first_lane;
    for (enum hc_role role = HC_IN; role <= HC_OUT; role++) {
        const struct hc_view *view = &job->views[role];
        size_t blocks = (size_t)view->blocks;
        executor->rows[role] =
            row_of(job, role, carve(memory, &used, view->types ? blocks * sizeof(size_t) : 0));
        staged[role] =
            is_staged(job, plan, role) ? blocks * hc_min(job->longest, plan->schedule.segment) : 0;
    }
    size_t steps = plan->recorded ? 0 : hc_round_capacity(context->hierarchy->node.size);
    size_t transfers = plan->uses_network ? hc_round_capacity(0) : 0;
    for (size_t i = 0; i < count; i++) {
        struct hc_lane *lane = &executor->lanes[memory ? i : 0];
        lane->number = (int)i;
        lane->next = lane->end = nullptr;
        lane->transfer_count = 0;
        lane->listens = false;
        lane->passes = 0;
        lane->steps = carve(memory, &used, steps * sizeof *lane->steps);
        lane->transfers = carve(memory, &used, transfers * sizeof *lane->transfers);
        lane->stage[HC_IN] = carve(memory, &used, staged[HC_IN]);
        lane->stage[HC_OUT] = carve(memory, &used, staged[HC_OUT]);
        lane->direct[HC_SCRATCH] = (struct hc_direct){carve(memory, &used, plan->schedule.scratch),
                                                      0, plan->schedule.scratch};
    }
    return used;
}

/* A large workspace passes from call to call through the runtime, so idle contexts hold none. */
static bool take_workspace(hiercoll_context *context, size_t bytes)
{
    struct hc_workspace **workspace = &context->executor.workspace;
    if (bytes > KEPT_WORKSPACE) {
        free(*workspace);
        *workspace = atomic_exchange(&context->runtime->spare_workspace, nullptr);
    }
    if (*workspace && (*workspace)->bytes >= bytes)
        return true;
    free(*workspace);
    *workspace = aligned_alloc(HC_CARVED_ALIGNMENT, sizeof **workspace + bytes);
    if (*workspace)
        (*workspace)->bytes = bytes;
    return *workspace;
}

static void give_workspace(hiercoll_context *context)
{
    struct hc_workspace *workspace = context->executor.workspace;
    if (!workspace || workspace->bytes <= KEPT_WORKSPACE)
        return;
    context->executor.workspace = nullptr;
    if (workspace->bytes <= SPARE_WORKSPACE)
        workspace = atomic_exchange(&context->runtime->spare_workspace, workspace);
    free(workspace);
}

HC_INLINE void replay(const struct hc_plan *plan, struct hc_lane *lane)
{
    lane->phase = plan->schedule.phase;
    lane->listens = plan->listens;
    lane->next = plan->steps;
    lane->end = plan->steps + plan->step_count;
}

[[gnu::noinline]] static hiercoll_status begin_lanes(hiercoll_context *context,
                                                     const struct hc_job *job)
{
    struct hc_executor *executor = &context->executor;
    const struct hc_plan *plan = executor->plan;
    const char *name = hiercoll_collective_name(job->key.collective);
    executor->lane_count = 0;
    if (!plan)
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "%s: no memory for a plan", name);
    executor->segments = hc_schedule_segments(&plan->schedule, job->longest);
    if (executor->segments >> HC_SEGMENT_BITS)
        return HC_FAIL(HIERCOLL_ERR_LIMIT, "%s: %zu bytes are too many for segments of %zu", name,
                       job->longest, plan->schedule.segment);
    executor->lane_count = (int)hc_min(executor->segments, (size_t)plan->schedule.window);
    if (!take_workspace(context, lay_out(context, job, nullptr))) {
        executor->lane_count = 0;
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "%s: no memory for scratch", name);
    }
    lay_out(context, job, executor->workspace->memory);
    executor->finished_segments = 0;
    for (int phase = 0; phase < plan->schedule.phases; phase++)
        executor->passed[phase] = 0;

    hiercoll_status status = HIERCOLL_OK;
    for (int i = 0; i < executor->lane_count && !status; i++)
        status = begin_segment(context, &executor->lanes[i], (size_t)i);
    if (plan->recorded) {
        replay(plan, executor->lanes);
        executor->lanes->phase_number = plan->schedule.phases;
    }
    return status;
}

HC_INLINE void enter(hiercoll_context *context, const struct hc_job *job,
                     const struct hc_plan *plan)
{
    struct hc_executor *executor = &context->executor;
    executor->job = job;
    executor->plan = plan;
    executor->stalled_since = 0;
    if (!HC_LIKELY(!context->runtime->report))
        executor->began = hc_nanoseconds();
    if (HC_LIKELY(context->channel.mailbox))
        hc_channel_begin_call(&context->channel);
}

void hc_executor_begin(hiercoll_context *context, const struct hc_job *job)
{
    struct hc_executor *executor = &context->executor;
    struct hc_plan *plan = hc_plan_find(context, &executor->plans, &job->key);
    if (plan && plan->sizes)
        hc_plan_fit(plan, job);
    enter(context, job, plan);
    executor->simple =
        plan && plan->recorded && plan->bare &&
        (!job->in_place || (!is_staged(job, plan, HC_IN) && !is_staged(job, plan, HC_OUT)));
    if (!executor->simple) {
        executor->status = begin_lanes(context, job);
        return;
    }
    struct hc_lane *lane = executor->lanes = &executor->first_lane;
    executor->lane_count = 1;
    lane->segment = lane->skip = 0;
    lane->stage[HC_IN] = lane->stage[HC_OUT] = nullptr;
    aim(executor, lane, HC_IN);
    aim(executor, lane, HC_OUT);
    replay(plan, lane);
}

/* ---- Running and ending it ---- */

/* True if some lane was waiting for the network. */
static bool pass_over_lanes(hiercoll_context *context)
{
    struct hc_executor *executor = &context->executor;
    hiercoll_runtime *runtime = context->runtime;
    size_t count = (size_t)executor->lane_count;
    bool transferring = false;
    for (size_t i = 0; i < count; i++)
        transferring |= executor->lanes[i].transfer_count > 0;
    if (transferring) {
        hc_lock(runtime, runtime->net_lock);
        runtime->net->progress(runtime->net);
        hc_unlock(runtime, runtime->net_lock);
    }
    if (executor->simple) {
        executor->finished_segments = interpret(context, executor->lanes);
        return transferring && !executor->finished_segments;
    }
    /* Oldest segment first. */
    size_t oldest = count > 1 ? executor->finished_segments % count : 0;
    for (size_t i = oldest; i < oldest + count && !executor->status; i++)
        advance_lane(context, &executor->lanes[i < count ? i : i - count]);
    return transferring;
}

[[gnu::noinline]] static bool advance_lanes(hiercoll_context *context)
{
    struct hc_executor *executor = &context->executor;
    if (executor->status)
        return false;
    /* A rank with a core of its own keeps testing: a yield would delay it in seeing a message. */
    bool spins = executor->patience == HC_FULL_PATIENCE && !context->runtime->host.idle;
    unsigned passes = spins ? HC_FULL_PATIENCE : 1;
    if (executor->plan->uses_network || executor->lane_count > 1)
        executor->patience = 0; /* there is more than one thing to look at */
    while (pass_over_lanes(context) && --passes && !executor->moved && !executor->status)
        ;
    size_t segments = executor->simple ? 1 : executor->segments;
    return executor->finished_segments == segments && !executor->status;
}

[[gnu::cold]] static void fail(hiercoll_context *context)
{
    struct hc_executor *executor = &context->executor;
    for (int i = 0; i < executor->lane_count; i++)
        hc_transfers_cancel(context, &executor->lanes[i]);
    hc_context_fail(context, executor->status);
    executor->job = nullptr;
}

[[gnu::noinline]] static void report(const hiercoll_context *context)
{
    const struct hc_executor *executor = &context->executor;
    const struct hc_job *job = executor->job;
    if (job->mode != HC_MODES)
        hc_report_taken(context->runtime->report, job->key.collective, job->mode,
                        executor->plan->schedule.algorithm->name, job->bytes,
                        hc_nanoseconds() - executor->began);
}

/* What follows a turn of the lanes, which have or have not `finished`. */
HC_INLINE bool conclude(hiercoll_context *context, bool finished)
{
    struct hc_executor *executor = &context->executor;
    if (!HC_LIKELY(finished &&
                   (!context->channel.has_loans || hc_channel_repaid(&context->channel)))) {
        if (!executor->status)
            executor->status = hc_watch(context);
        if (executor->status)
            fail(context);
        return executor->status;
    }
    if (HC_LIKELY(context->channel.mailbox))
        hc_channel_end_call(&context->channel);
    if (!HC_LIKELY(executor->simple))
        give_workspace(context);
    if (!HC_LIKELY(!context->runtime->report))
        report(context);
    executor->job = nullptr;
    return true;
}

bool hc_executor_advance(hiercoll_context *context, unsigned patience)
{
    struct hc_executor *executor = &context->executor;
    executor->patience = patience;
    executor->moved = false;
    bool shared_only = executor->simple && !executor->plan->uses_network;
    return conclude(context,
                    shared_only ? interpret(context, executor->lanes) : advance_lanes(context));
}

bool hc_executor_repeat(hiercoll_context *context, struct hc_routine *routine,
                        const hiercoll_call *call, unsigned patience)
{
    struct hc_executor *executor = &context->executor;
    struct hc_lane *lane = &routine->lane;
    for (enum hc_role role = HC_IN; role <= HC_OUT; role++) {
        const void *data = routine->in_receive[role] ? call->receive.data : call->send.data;
        lane->direct[role].base = (char *)((uintptr_t)data + routine->shift[role]);
    }
    lane->next = routine->steps;
    lane->phase = routine->plan->schedule.phase;
    executor->lanes = lane;
    executor->lane_count = 1;
    executor->simple = true;
    executor->moved = false;
    executor->patience = patience;
    enter(context, &routine->job, routine->plan);
    return conclude(context, hc_interpret((struct hc_frame){context, lane, true}));
}

void hc_executor_release(hiercoll_context *context)
{
    struct hc_executor *executor = &context->executor;
    for (int i = 0; executor->status && i < executor->lane_count; i++)
        hc_transfers_release(&executor->lanes[i]);
    executor->lane_count = 0;
    hc_plans_forget(context);
    free(executor->workspace);
    executor->workspace = nullptr;
}
