#include "algorithms/select.h"

#include <string.h>

const struct hc_algorithm *hc_algorithm_find(hiercoll_collective collective, const char *name)
{
    for (const struct hc_algorithm *const *row = hc_algorithms; *row; row++)
        if (hc_among(collective, (*row)->serves) && !strcmp((*row)->name, name))
            return *row;
    return NULL;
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
    if ((algorithm->flags & HC_NEEDS_COMMUTATIVE) && !problem->commutative)
        return "the op is not commutative";
    struct hc_shape shape = hc_problem_shape(problem, &problem->hierarchy->everyone);
    if (algorithm->applies && !algorithm->applies(&shape))
        return "it does not suit this size or layout";
    return NULL;
}

double hc_algorithm_cost(const struct hc_algorithm *algorithm, const struct hc_problem *problem)
{
    struct hc_shape shape = hc_problem_shape(problem, &problem->hierarchy->everyone);
    if (algorithm->parameter)
        shape.parameter = algorithm->parameter(&shape);
    return algorithm->cost(&shape);
}

const struct hc_algorithm *hc_select(const struct hc_problem *problem)
{
    const struct hc_algorithm *best = NULL;
    double least = 0;
    for (const struct hc_algorithm *const *row = hc_algorithms; *row; row++) {
        if (hc_algorithm_obstacle(*row, problem))
            continue;
        double cost = hc_algorithm_cost(*row, problem);
        if (!best || cost < least) {
            best = *row;
            least = cost;
        }
    }
    return best;
}

void hc_machine_set_links(struct hc_machine *machine, bool rdma)
{
    machine->shared = (struct hc_link){.latency = 100, .overhead = 25, .per_byte = 0.04};
    machine->network = rdma ? (struct hc_link){.latency = 1200, .overhead = 200, .per_byte = 0.08}
                            : (struct hc_link){.latency = 15000, .overhead = 5000, .per_byte = 0.8};
}
