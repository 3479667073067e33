#include "core/plan.h"

#include "core/context.h"
#include "core/rules.h"

#include <stdlib.h>

enum {
    MOST_RECORDED_STEPS = 40,
    MOST_RECORDED_ROUNDS = 128,
    MOST_REMEMBERED_RANKS = 32,
    WIDENED_SEGMENT = 128 << 10, /* so that its float copy stays in cache */
};

/* Runs the rounds of a call of one segment into `round`. False if they are too many. */
static bool run_rounds(const struct hc_plan *plan, const struct hc_row *rows,
                       struct hc_round *round)
{
    const struct hc_schedule *schedule = &plan->schedule;
    for (int phase = 0; phase < schedule->phases; phase++) {
        const struct hc_phase *the = &schedule->phase[phase];
        struct hc_shape shape = hc_schedule_shape(&plan->problem, schedule, phase, 0, rows);
        if (phase > 0)
            hc_emit(round, (struct hc_step){.kind = HC_ENTER_PHASE, .peer = phase});
        for (unsigned number = 0;; number++) {
            size_t before = round->count;
            if (before > MOST_RECORDED_STEPS || number > MOST_RECORDED_ROUNDS)
                return false;
            if (!the->algorithm->round(&shape, number, round))
                break;
            if (!the->group->shared && round->count > before)
                hc_emit(round, (struct hc_step){.kind = HC_AWAIT_TRANSFERS});
        }
        /* The end of the phase does this anyway. */
        while (round->count && round->steps[round->count - 1].kind == HC_RELEASE)
            round->count--;
    }
    return true;
}

const struct hc_algorithm *hc_context_asked_for(const hiercoll_context *context,
                                                const struct hc_problem *problem)
{
    if (context->preferred && context->preferred_for == problem->collective &&
        !hc_algorithm_obstacle(context->preferred, problem))
        return context->preferred;
    return hc_rules_choose(&context->runtime->settings, problem);
}

static void choose(const hiercoll_context *context, struct hc_plan *plan)
{
    const struct hc_plan_key *key = &plan->key;
    plan->problem = (struct hc_problem){.collective = key->collective,
                                        .root = key->root,
                                        .bytes = key->bytes,
                                        .total = key->total,
                                        .unit = key->unit,
                                        .commutative = key->commutative,
                                        .in_place = key->in_place,
                                        .hierarchy = context->hierarchy,
                                        .machine = &context->machine};
    const struct hc_algorithm *algorithm = hc_context_asked_for(context, &plan->problem);
    hc_schedule_build(&plan->problem, algorithm ? algorithm : hc_select(&plan->problem),
                      &plan->schedule);
    if (key->widened)
        plan->schedule.segment = hc_min(plan->schedule.segment, WIDENED_SEGMENT);
    for (int phase = 0; phase < plan->schedule.phases; phase++)
        plan->uses_network |= !plan->schedule.phase[phase].group->shared;
    plan->bare = !plan->uses_network && !plan->schedule.scratch && !key->widened;
}

static void record(struct hc_plan *plan, const struct hc_row *rows, size_t longest)
{
    if (longest > plan->schedule.segment)
        return;
    size_t room = MOST_RECORDED_STEPS + 2 + hc_round_capacity(plan->problem.hierarchy->node.size);
    struct hc_round round = {malloc(room * sizeof *round.steps), 0};
    if (round.steps && run_rounds(plan, rows, &round)) {
        free(plan->steps);
        plan->steps = malloc((round.count + 1) * sizeof *round.steps);
        plan->step_count = round.count;
        plan->recorded = plan->steps;
        plan->listens = true;
        for (const struct hc_step *step = round.steps; step < round.steps + round.count; step++)
            plan->listens &= step->kind != HC_PUBLISH && step->kind != HC_PUBLISH_REDUCED;
        if (plan->steps)
            memcpy(plan->steps, round.steps, round.count * sizeof *round.steps);
    }
    free(round.steps);
}

void hc_plan_fit(struct hc_plan *plan, const struct hc_job *job)
{
    size_t *rows[2] = {plan->sizes, plan->sizes + plan->problem.hierarchy->everyone.size};
    size_t changes = 0;
    for (enum hc_role role = HC_IN; role <= HC_OUT; role++)
        for (int block = 0; block < job->views[role].blocks; block++) {
            size_t bytes = hc_view_bytes(&job->views[role], block) << job->key.widened;
            changes |= rows[role][block] ^ bytes;
            rows[role][block] = bytes;
        }
    if (changes)
        plan->recorded = false;
    else if (!plan->sizes_repeated)
        record(plan, (struct hc_row[]){{rows[HC_IN], 1, nullptr}, {rows[HC_OUT], 1, nullptr}},
               job->longest);
    plan->sizes_repeated = !changes;
}

static void discard(struct hc_plan *plan)
{
    if (plan)
        free(plan->steps);
    free(plan);
}

struct hc_plan *hc_plan_make(hiercoll_context *context, struct hc_plan **set,
                             const struct hc_plan_key *key)
{
    struct hc_plan draft;
    memset(&draft, 0, offsetof(struct hc_plan, problem));
    draft.key = *key;
    choose(context, &draft);

    bool varying = hc_among(key->collective, HC_VARYING);
    size_t sizes =
        varying && context->size <= MOST_REMEMBERED_RANKS ? 2 * (size_t)context->size : 0;
    size_t head = offsetof(struct hc_plan, schedule.phase) +
                  (size_t)draft.schedule.phases * sizeof(struct hc_phase);
    char *memory = calloc(1, head + sizes * sizeof(size_t));
    if (!memory)
        return nullptr;
    draft.sizes = sizes ? (size_t *)(memory + head) : nullptr;
    struct hc_plan *plan = memcpy(memory, &draft, head);
    if (!varying)
        record(plan, nullptr, key->bytes);
    if (set[HC_PLAN_WAYS - 1])
        hc_routines_forget(&context->executor.routines, set[HC_PLAN_WAYS - 1]);
    discard(set[HC_PLAN_WAYS - 1]);
    for (int way = HC_PLAN_WAYS - 1; way > 0; way--)
        set[way] = set[way - 1];
    return set[0] = plan;
}

void hc_plans_forget(hiercoll_context *context)
{
    struct hc_plan_cache *cache = &context->executor.plans;
    hc_routines_forget(&context->executor.routines, nullptr);
    for (int i = 0; i < HC_PLANS; i++) {
        discard(cache->plans[i]);
        cache->plans[i] = nullptr;
    }
}
