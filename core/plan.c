#include "core/plan.h"

#include "core/context.h"
#include "core/rules.h"

#include <stdlib.h>

enum {
    MOST_RECORDED_STEPS = 40,
    MOST_RECORDED_ROUNDS = 128,
    WIDENED_SEGMENT = 128 << 10, /* so that its float copy stays in cache */
};

/* Runs the rounds of a call of one segment into `round`. False if they are too many. */
static bool record(const struct hc_plan *plan, struct hc_round *round)
{
    const struct hc_schedule *schedule = &plan->schedule;
    for (int phase = 0; phase < schedule->phases; phase++) {
        const struct hc_phase *the = &schedule->phase[phase];
        struct hc_shape shape = hc_schedule_shape(&plan->problem, schedule, phase, 0, NULL);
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
}

const struct hc_plan *hc_plan_make(hiercoll_context *context, struct hc_plan **set,
                                   const struct hc_plan_key *key)
{
    struct hc_plan draft;
    memset(&draft, 0, offsetof(struct hc_plan, problem));
    draft.key = *key;
    choose(context, &draft);

    size_t head = offsetof(struct hc_plan, schedule.phase) +
                  (size_t)draft.schedule.phases * sizeof(struct hc_phase);
    struct hc_round round = {0};
    if (!hc_among(key->collective, HC_VARYING) && key->bytes <= draft.schedule.segment) {
        size_t room = MOST_RECORDED_STEPS + 2 + hc_round_capacity(context->hierarchy->node.size);
        round.steps = malloc(room * sizeof *round.steps);
        draft.recorded = round.steps && record(&draft, &round);
        draft.step_count = draft.recorded ? round.count : 0;
    }
    size_t step_bytes = draft.step_count * sizeof *round.steps;
    char *memory = malloc(head + step_bytes);
    struct hc_plan *plan = (struct hc_plan *)memory;
    if (plan) {
        draft.steps = (struct hc_step *)(memory + head);
        memcpy(memory, &draft, head);
        if (step_bytes)
            memcpy(draft.steps, round.steps, step_bytes);
        free(set[HC_PLAN_WAYS - 1]);
        for (int way = HC_PLAN_WAYS - 1; way > 0; way--)
            set[way] = set[way - 1];
        set[0] = plan;
    }
    free(round.steps);
    return plan;
}

void hc_plan_cache_clear(struct hc_plan_cache *cache)
{
    for (int i = 0; i < HC_PLANS; i++) {
        free(cache->plans[i]);
        cache->plans[i] = NULL;
    }
}
