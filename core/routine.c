#include "core/routine.h"

#include "core/context.h"

#include <stdlib.h>

enum {
    /* Misses in one set, so that calls which push each other out pay little. */
    TRY_EVERY = 16,
    MOST_SCRATCH = 2 << 10,
};

void hc_routines_forget(struct hc_routines *routines, const struct hc_plan *plan)
{
    for (size_t set = 0; set < HC_ROUTINE_SETS; set++)
        for (int way = 0; way < HC_ROUTINE_WAYS; way++) {
            struct hc_routine **routine = &routines->set[set][way];
            if (*routine && (!plan || (*routine)->plan == plan)) {
                free(*routine);
                *routine = nullptr;
            }
        }
}

/* The handle of any other type or op may be freed, and come back with another meaning. */
static bool has_only_predefined(const struct hc_job *job)
{
    for (const struct hc_view *view = job->views; view <= &job->views[HC_OUT]; view++) {
        if (view->type && !hc_type_resolves_predefined(view->type))
            return false;
        for (int block = 0; view->types && block < view->blocks; block++)
            if (view->counts[block] && !hc_type_is_predefined(view->types[block]))
                return false;
    }
    return hc_op_is_predefined(job->op);
}

static bool qualifies(const struct hc_executor *executor)
{
    return !executor->status && executor->job->mode != HC_MODES && executor->plan->recorded &&
           executor->plan->schedule.scratch <= MOST_SCRATCH && !executor->lanes->stage[HC_IN] &&
           !executor->lanes->stage[HC_OUT] && has_only_predefined(executor->job);
}

/* The step's place in a user's buffer, or NULL if it has no such place. */
static struct hc_place *user_place(struct hc_step *step, bool target)
{
    enum {
        SOURCES = 1 << HC_SEND | 1 << HC_RECEIVE_REDUCE | 1 << HC_MULTICAST | 1 << HC_COPY |
                  1 << HC_OPERAND | 1 << HC_PUBLISH,
        TARGETS = 1 << HC_RECEIVE | 1 << HC_RECEIVE_REDUCE | 1 << HC_RECEIVE_MULTICAST |
                  1 << HC_COPY | 1 << HC_REDUCE | 1 << HC_READ,
    };
    struct hc_place *place = target ? &step->to : &step->from;
    bool used = step->kind < HC_RELEASE && (target ? TARGETS : SOURCES) >> step->kind & 1;
    return used && step->bytes && place->role != HC_SCRATCH ? place : nullptr;
}

/* In place, one of the two buffers holds both roles. */
static bool lies_in_receive(const struct hc_job *job, enum hc_role role)
{
    return job->in_place ? !hc_among(job->key.collective, HC_SCATTERS) : role == HC_OUT;
}

/* Makes each place an offset from the lowest address of its role. False if one is not plain memory.
 */
static bool bind(struct hc_routine *routine, struct hc_step *steps, size_t count,
                 const struct hc_executor *executor, const hiercoll_call *call)
{
    uintptr_t lowest[2] = {UINTPTR_MAX, UINTPTR_MAX};
    for (size_t i = 0; i < 2 * count; i++) {
        struct hc_place *place = user_place(&steps[i / 2], i % 2);
        if (!place)
            continue;
        char *address = hc_lane_address(executor, executor->lanes, *place, steps[i / 2].bytes);
        if (!address)
            return false;
        *place = (struct hc_place){.offset = (uintptr_t)address, .role = place->role};
        lowest[place->role] = hc_min(lowest[place->role], place->offset);
    }
    for (size_t i = 0; i < 2 * count; i++) {
        struct hc_place *place = user_place(&steps[i / 2], i % 2);
        if (place)
            place->offset -= lowest[place->role];
    }
    for (enum hc_role role = HC_IN; role <= HC_OUT; role++) {
        routine->in_receive[role] = lies_in_receive(&routine->job, role);
        const void *data = routine->in_receive[role] ? call->receive.data : call->send.data;
        routine->shift[role] = lowest[role] - (uintptr_t)data;
        routine->lane.direct[role].limit = SIZE_MAX;
    }
    return true;
}

/* The view that the job made of one side's arrays, if it made any. */
static const struct hc_view *view_of_arrays(const struct hc_job *job, bool of_receive)
{
    bool reduces = hc_among(job->key.collective, HC_REDUCTIONS);
    if (!of_receive && (reduces || lies_in_receive(job, HC_IN)))
        return nullptr;
    const struct hc_view *view = &job->views[of_receive && !reduces ? HC_OUT : HC_IN];
    return view->counts ? view : nullptr;
}

/* `room` has three times `bytes`. */
static struct hc_arrays_seen copy_arrays(const struct hc_view *view, char *room, size_t bytes)
{
    if (!view)
        return (struct hc_arrays_seen){};
    return (struct hc_arrays_seen){
        memcpy(room, view->counts, bytes),
        view->displacements ? memcpy(room + bytes, view->displacements, bytes) : nullptr,
        view->types ? memcpy(room + 2 * bytes, (const void *)view->types, bytes) : nullptr};
}

static size_t most_transfers(const struct hc_plan *plan)
{
    size_t most = 0, begun = 0;
    for (const struct hc_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        begun = step->kind == HC_AWAIT_TRANSFERS ? 0 : begun + (step->kind < HC_COPY);
        most = hc_max(most, begun);
    }
    return most;
}

static struct hc_routine *make(const struct hc_executor *executor, const hiercoll_call *call)
{
    const struct hc_plan *plan = executor->plan;
    const struct hc_job *job = executor->job;
    const struct hc_view *send = view_of_arrays(job, false), *receive = view_of_arrays(job, true);
    size_t length = send || receive ? (size_t)(send ? send : receive)->blocks : 0;
    size_t array_bytes = length * sizeof(size_t);

    size_t used = 0;
    hc_carve(&used, sizeof(struct hc_routine));
    size_t steps_at = hc_carve(&used, plan->step_count * sizeof *plan->steps);
    size_t send_at = hc_carve(&used, send ? 3 * array_bytes : 0);
    size_t receive_at = hc_carve(&used, receive ? 3 * array_bytes : 0);
    size_t transfers_at = hc_carve(&used, most_transfers(plan) * sizeof(struct hc_transfer));
    size_t scratch_at = hc_carve(&used, plan->schedule.scratch);
    char *memory = aligned_alloc(HC_CARVED_ALIGNMENT, used);
    if (!memory)
        return nullptr;

    struct hc_routine *routine = (struct hc_routine *)memory;
    struct hc_step *steps =
        memcpy(memory + steps_at, plan->steps, plan->step_count * sizeof *steps);
    *routine = (struct hc_routine){
        .collective = call->collective,
        .root = call->root,
        .mode = job->mode,
        .send_kind = hc_address_kind(call->send.data),
        .receive_kind = hc_address_kind(call->receive.data),
        .op = call->op,
        .send_count = call->send.count,
        .receive_count = call->receive.count,
        .send_type = call->send.type,
        .receive_type = call->receive.type,
        .array_length = length,
        .plan = plan,
        .steps = steps,
        .lane = {.end = steps + plan->step_count,
                 .direct[HC_SCRATCH] = {memory + scratch_at, 0, plan->schedule.scratch},
                 .listens = plan->listens,
                 .transfers = (struct hc_transfer *)(memory + transfers_at)},
        .job = *job,
        .send = copy_arrays(send, memory + send_at, array_bytes),
        .receive = copy_arrays(receive, memory + receive_at, array_bytes)};
    routine->job.views[HC_IN] = routine->job.views[HC_OUT] = (struct hc_view){};
    if (bind(routine, steps, plan->step_count, executor, call))
        return routine;
    free(routine);
    return nullptr;
}

void hc_routine_learn(hiercoll_context *context, const hiercoll_call *call)
{
    struct hc_routines *routines = &context->executor.routines;
    size_t number = hc_routine_set(call);
    uint32_t mark = (uint32_t)((hc_call_hash(call) >> 24) + 2 * (uint64_t)call->root) | 1;
    if (routines->expected[number] != mark) {
        if (routines->misses[number]++ % TRY_EVERY == 0)
            routines->expected[number] = mark;
        return;
    }
    routines->expected[number] = 0;
    if (!qualifies(&context->executor))
        return;
    struct hc_routine *routine = make(&context->executor, call);
    if (!routine)
        return;
    struct hc_routine **set = routines->set[number];
    if (set[0]) {
        free(set[1]);
        set[1] = set[0];
    }
    set[0] = routine;
}
