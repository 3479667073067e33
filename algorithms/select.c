#include "algorithms/select.h"

#include "algorithms/patterns/multicast.h"

#include <string.h>

const struct hc_algorithm *hc_algorithm_find(hiercoll_collective collective, const char *name)
{
    for (const struct hc_algorithm *const *row = hc_algorithms; *row; row++)
        if (hc_among(collective, (*row)->serves) && !strcmp((*row)->name, name))
            return *row;
    return nullptr;
}

static const char *obstacle_in(const struct hc_algorithm *algorithm, const struct hc_shape *shape)
{
    const struct hc_problem *problem = shape->problem;
    if ((algorithm->flags & HC_NEEDS_COMMUTATIVE) && !problem->commutative)
        return "the op is not commutative";
    if (problem->machine->reproducible && hc_among(problem->collective, HC_REDUCTIONS) &&
        !(algorithm->flags & HC_REPRODUCIBLE))
        return "its results are not reproducible";
    if (algorithm->applies && !algorithm->applies(shape))
        return "it does not suit this size or layout";
    return nullptr;
}

const char *hc_algorithm_obstacle(const struct hc_algorithm *algorithm,
                                  const struct hc_problem *problem)
{
    if (!hc_among(problem->collective, algorithm->serves))
        return "it is for another collective";
    if (algorithm->medium == HC_SHARED_MEMORY && problem->hierarchy->nodes > 1)
        return "the ranks do not all share memory";
    if (algorithm->medium == HC_NETWORK && !problem->machine->has_network)
        return "no network transport is open";
    if ((algorithm->flags & HC_NEEDS_MULTICAST) &&
        (!problem->machine->multicast || !problem->machine->has_network ||
         problem->hierarchy->nodes == 1))
        return "multicast is off, or there is only one node";
    struct hc_shape shape = hc_problem_shape(problem, &problem->hierarchy->everyone);
    return obstacle_in(algorithm, &shape);
}

static double cost_in(const struct hc_algorithm *algorithm, struct hc_shape *shape)
{
    shape->parameter = algorithm->parameter ? algorithm->parameter(shape) : 0;
    return algorithm->cost(shape);
}

double hc_algorithm_cost(const struct hc_algorithm *algorithm, const struct hc_problem *problem)
{
    struct hc_shape shape = hc_problem_shape(problem, &problem->hierarchy->everyone);
    return cost_in(algorithm, &shape);
}

const struct hc_algorithm *hc_cheapest(const struct hc_algorithm *const *candidates, int count,
                                       struct hc_shape *shape, double *cost)
{
    const struct hc_algorithm *best = nullptr;
    struct hc_shape trial = *shape;
    for (int i = 0; i < count && candidates[i]; i++) {
        if (obstacle_in(candidates[i], &trial))
            continue;
        double price = cost_in(candidates[i], &trial);
        if (!best || price < *cost) {
            best = candidates[i];
            *cost = price;
            shape->parameter = trial.parameter;
        }
    }
    return best;
}

/* What the cost model can't see. On a node of several levels a
 * flat algorithm has every rank poll every other, and crosses between packages once for each. Whole
 * blocks have to travel from every rank anyway, so there the costs decide. */
static bool is_last_resort(const struct hc_algorithm *algorithm, const struct hc_problem *problem)
{
    return algorithm->medium == HC_SHARED_MEMORY && problem->hierarchy->levels > 1 &&
           !hc_among(problem->collective, HC_GATHERS | HC_SCATTERS | HC_ALLGATHERS | HC_ALLTOALLS);
}

static const struct hc_algorithm *select_among(const struct hc_problem *problem, bool last_resorts)
{
    const struct hc_algorithm *best = nullptr;
    double least = 0;
    for (const struct hc_algorithm *const *row = hc_algorithms; *row; row++) {
        if (!hc_among(problem->collective, (*row)->serves) ||
            ((*row)->flags & HC_NEEDS_MULTICAST) ||
            ((*row)->medium == HC_NETWORK && problem->hierarchy->nodes == 1) ||
            is_last_resort(*row, problem) != last_resorts || hc_algorithm_obstacle(*row, problem))
            continue;
        double cost = hc_algorithm_cost(*row, problem);
        if (!best || cost < least) {
            best = *row;
            least = cost;
        }
    }
    return best;
}

const struct hc_algorithm *hc_select(const struct hc_problem *problem)
{
    if (problem->machine->multicast == HC_MULTICAST_PREFERRED && hc_multicast_pays(problem)) {
        const struct hc_algorithm *multicast = hc_algorithm_find(problem->collective, "multicast");
        if (multicast && !hc_algorithm_obstacle(multicast, problem))
            return multicast;
    }
    const struct hc_algorithm *best = select_among(problem, false);
    return best ? best : select_among(problem, true);
}

/* Sockets run at anything from 1 to 25 Gbit/s. The geometric mean errs least at both ends. */
void hc_machine_set_links(struct hc_machine *machine, bool rdma)
{
    machine->shared = (struct hc_link){.latency = 100, .overhead = 25, .per_byte = 0.04};
    machine->network = rdma ? (struct hc_link){.latency = 1200, .overhead = 200, .per_byte = 0.08}
                            : (struct hc_link){.latency = 15000, .overhead = 5000, .per_byte = 1.6};
}
