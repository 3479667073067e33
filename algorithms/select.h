/* Picks an algorithm from what all ranks know alike. */
#ifndef HC_ALGORITHMS_SELECT_H
#define HC_ALGORITHMS_SELECT_H

#include "algorithms/schedule.h"

/* Every algorithm that can be chosen, ended by NULL. A name is unique within a collective. */
extern const struct hc_algorithm *const hc_algorithms[];

/* NULL if the collective has no algorithm of that name. */
const struct hc_algorithm *hc_algorithm_find(hiercoll_collective collective, const char *name);

/* Why the algorithm can't serve the problem, or NULL if it can. */
const char *hc_algorithm_obstacle(const struct hc_algorithm *algorithm,
                                  const struct hc_problem *problem);

/* Nanoseconds by the cost model, for an algorithm with no obstacle. */
double hc_algorithm_cost(const struct hc_algorithm *algorithm, const struct hc_problem *problem);

/* For a phase: the cheapest of up to `count` candidates that suits the shape, or NULL. It sets the
 * shape's parameter and *cost. */
const struct hc_algorithm *hc_cheapest(const struct hc_algorithm *const *candidates, int count,
                                       struct hc_shape *shape, double *cost);

/* The cheapest algorithm with no obstacle. There always is one. One node never uses the network. */
const struct hc_algorithm *hc_select(const struct hc_problem *problem);

/* The default figures of the cost model. `rdma`: every node has an RDMA device. */
void hc_machine_set_links(struct hc_machine *machine, bool rdma);

#endif
