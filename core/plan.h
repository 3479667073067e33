/* A context remembers the schedules of its recent calls and, for short ones, the steps too. */
#ifndef HC_CORE_PLAN_H
#define HC_CORE_PLAN_H

#include "algorithms/schedule.h"
#include "core/job.h"

#include <string.h>

enum { HC_PLAN_SET_BITS = 4, HC_PLAN_WAYS = 2, HC_PLANS = HC_PLAN_WAYS << HC_PLAN_SET_BITS };

/* A recorded plan strings rounds and phases together with these. */
enum { HC_AWAIT_TRANSFERS = 254, HC_ENTER_PHASE = 255 /* its number is in `peer` */ };

struct hc_plan {
    struct hc_plan_key key;
    bool recorded; /* `steps` are the whole call */
    bool uses_network;
    bool listens; /* the recorded steps publish nothing */
    bool bare;    /* it needs no memory of its own: neither scratch, transfers nor widening */
    size_t step_count;
    struct hc_step *steps;
    /* Where blocks differ and ranks are few: those of the last call, IN's and then OUT's. */
    size_t *sizes;
    bool sizes_repeated;
    struct hc_problem problem;
    struct hc_schedule schedule; /* allocated only as far as its phases go */
};

struct hc_plan_cache {
    struct hc_plan *plans[HC_PLANS];
};

/* The algorithm that a preference or a rule gives the problem, or NULL. */
const struct hc_algorithm *hc_context_asked_for(const hiercoll_context *context,
                                                const struct hc_problem *problem);

/* NULL if memory ran out. The plan lasts until the next miss. */
struct hc_plan *hc_plan_make(hiercoll_context *context, struct hc_plan **set,
                             const struct hc_plan_key *key);
/* For a plan with `sizes`: its steps are recorded once two calls in a row have had the same ones.
 */
void hc_plan_fit(struct hc_plan *plan, const struct hc_job *job);
/* With the routines that follow them. */
void hc_plans_forget(hiercoll_context *context);

static inline bool hc_plan_matches(const struct hc_plan *plan, const struct hc_plan_key *key)
{
    return plan && plan->key.bytes == key->bytes && plan->key.traits == key->traits &&
           plan->key.total == key->total;
}

static inline struct hc_plan *hc_plan_find(hiercoll_context *context, struct hc_plan_cache *cache,
                                           const struct hc_plan_key *key)
{
    uint64_t hash = (key->bytes * HIERCOLL_COLLECTIVE_COUNT + key->collective) * 0x9e3779b97f4a7c15;
    /* Roots often take turns, so give each the next set. */
    size_t number = ((hash >> (64 - HC_PLAN_SET_BITS)) + (size_t)key->root) * HC_PLAN_WAYS;
    struct hc_plan **set = &cache->plans[number % HC_PLANS];
    for (int way = 0; way < HC_PLAN_WAYS; way++)
        if (hc_plan_matches(set[way], key))
            return set[way];
    return hc_plan_make(context, set, key);
}

#endif
