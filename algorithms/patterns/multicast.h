/* The algorithms named "multicast". The cost model never picks one, since its figures have not been
 * checked against a real switch: a rule or HIERCOLL_MULTICAST has to ask. */
#ifndef HC_ALGORITHMS_PATTERNS_MULTICAST_H
#define HC_ALGORITHMS_PATTERNS_MULTICAST_H

#include "algorithms/patterns/tiers.h"

extern const struct hc_algorithm hc_barrier_multicast, hc_bcast_multicast;
extern const struct hc_algorithm hc_allreduce_multicast, hc_allgather_multicast;

/* Phases only, among the leaders of the nodes. */
extern const struct hc_algorithm hc_multicast_once;      /* a bcast */
extern const struct hc_algorithm hc_multicast_release;   /* a barrier */
extern const struct hc_algorithm hc_multicast_from_each; /* a node-major allgather */

/* As hc_tiers_apply, but the network may be the only level. */
bool hc_multicast_applies(const struct hc_shape *shape);

/* Whether multicast has fewer messages or bytes leave a node than the other algorithms. */
bool hc_multicast_pays(const struct hc_problem *problem);

#define HC_MULTICAST_ALGORITHM(symbol, collective, describe)                                       \
    HC_TIERED_ROW(symbol, describe, .name = "multicast", .serves = HC_SERVES(collective),          \
                  .flags = HC_NEEDS_MULTICAST, .applies = hc_multicast_applies)

#endif
