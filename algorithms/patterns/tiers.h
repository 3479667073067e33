/* Composing phases over the hierarchy's levels. An algorithm describes itself once, to a composer
 * that either prices the description or writes it down as this rank's schedule. */
#ifndef HC_ALGORITHMS_PATTERNS_TIERS_H
#define HC_ALGORITHMS_PATTERNS_TIERS_H

#include "algorithms/schedule.h"

/* A level, as this rank and this call see it. */
struct hc_tier {
    const struct hc_group *group;
    int fewest, most;
    bool holds_root, first_cell, last_cell; /* of my cell */
    int root_child;                         /* if it holds the root: in which child */
    /* The member that acts for its cell one tier up: the root's place, if every cell has one. */
    int leader;
};

struct hc_composer {
    const struct hc_problem *problem;
    struct hc_schedule *schedule; /* NULL while pricing */
    struct hc_tier tier[HC_MAX_LEVELS];
    int top;        /* the last tier: the network, or all of one node */
    int next_rings; /* where the second set of rings begins; the first is numbered like the tiers */
    size_t segment;
    bool multicast; /* carries the bcast between nodes */
    /* Given to each phase that is added. */
    struct hc_phase cut;
    /* Nanoseconds: for the whole call, and for one segment. */
    double network, shared, busiest;
};

typedef void hc_description(struct hc_composer *composer);

double hc_tiers_cost(const struct hc_shape *shape, hc_description *describe);
void hc_tiers_compose(const struct hc_problem *problem, hc_description *describe,
                      struct hc_schedule *schedule);
/* There are several levels, and they keep whatever order the operands need. */
bool hc_tiers_apply(const struct hc_shape *shape);

/* Overlaps the phases on segments of `bytes`, unless a setting says otherwise. */
void hc_tiers_pipeline(struct hc_composer *composer, size_t bytes);
/* Reserves scratch that outlasts a phase, for a segment of `blocks` blocks. */
struct hc_place hc_tiers_carry(struct hc_composer *composer, size_t blocks);

/* Prices a phase on a tier, and adds it if this rank takes part. The group defaults to the tier's,
 * and the algorithm to the cheapest for the phase's collective. */
void hc_tiers_add(struct hc_composer *composer, int tier, bool takes_part, struct hc_phase phase);
/* Adds a phase that only some ranks know of, so that it must not change the price. */
void hc_tiers_append(struct hc_composer *composer, struct hc_phase phase);

/* Whether this rank leads its cell on every tier below. */
bool hc_tiers_reach(const struct hc_composer *composer, int tier);
/* Who has, or gets, the data of a rooted phase. */
int hc_tiers_root(const struct hc_composer *composer, int tier);

/* Reduces to the leaders on the tiers below `end`. Returns where this rank's sum is by then: in
 * `sum`, or still in IN. */
struct hc_place hc_tiers_reduce(struct hc_composer *composer, int end, struct hc_place sum);
/* Broadcasts OUT from a tier's leader, on the second set of rings. */
void hc_tiers_bcast(struct hc_composer *composer, int tier, bool takes_part);

/* Defines the table row of a description. */
#define HC_TIERED_ROW(symbol, describe, ...)                                                       \
    static double describe##_cost(const struct hc_shape *shape)                                    \
    {                                                                                              \
        return hc_tiers_cost(shape, describe);                                                     \
    }                                                                                              \
    static void describe##_compose(const struct hc_problem *problem, struct hc_schedule *schedule) \
    {                                                                                              \
        hc_tiers_compose(problem, describe, schedule);                                             \
    }                                                                                              \
    const struct hc_algorithm symbol = {.medium = HC_COMPOSED,                                     \
                                        .cost = describe##_cost,                                   \
                                        .compose = describe##_compose,                             \
                                        __VA_ARGS__}

#define HC_TIERED_ALGORITHM(symbol, its_name, collectives, describe)                               \
    HC_TIERED_ROW(symbol, describe, .name = (its_name), .serves = (collectives),                   \
                  .applies = hc_tiers_apply)

/* A phase only. Member `parameter`, or with HC_EVERYONE each one, passes IN to the root's OUT. */
extern const struct hc_algorithm hc_relay;

#endif
