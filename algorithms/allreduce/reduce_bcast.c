/* A k-nomial reduce to rank 0 and then a k-nomial broadcast, with no overlap. It sends 2 (p - 1)
 * messages in all, where the exchanges send p log p.
 *
 *   [reduce to 0][bcast from 0]
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/schedule.h"

static const struct half {
    const struct hc_algorithm *algorithm;
    hiercoll_collective collective;
} halves[] = {{&hc_reduce_knomial, HIERCOLL_REDUCE}, {&hc_bcast_knomial, HIERCOLL_BCAST}};

static struct hc_shape shape_of(const struct hc_problem *problem, struct half half)
{
    struct hc_shape shape = hc_problem_shape(problem, &problem->hierarchy->everyone);
    shape.collective = half.collective;
    shape.parameter = half.algorithm->parameter(&shape);
    return shape;
}

static void reduce_bcast_compose(const struct hc_problem *problem, struct hc_schedule *schedule)
{
    for (int i = 0; i < 2; i++) {
        struct hc_shape shape = shape_of(problem, halves[i]);
        if (halves[i].algorithm->segment)
            schedule->segment = halves[i].algorithm->segment(&shape);
        schedule->phase[schedule->phases++] =
            (struct hc_phase){.algorithm = halves[i].algorithm,
                              .collective = shape.collective,
                              .group = &problem->hierarchy->everyone,
                              .parameter = shape.parameter,
                              .in = shape.in,
                              .out = shape.out};
    }
}

static double reduce_bcast_cost(const struct hc_shape *whole)
{
    double cost = 0;
    for (int i = 0; i < 2; i++) {
        struct hc_shape shape = shape_of(whole->problem, halves[i]);
        cost += halves[i].algorithm->cost(&shape);
    }
    return cost;
}

static bool has_several_nodes(const struct hc_shape *shape)
{
    return shape->problem->hierarchy->nodes > 1;
}

const struct hc_algorithm hc_allreduce_reduce_bcast = {
    .name = "reduce_bcast",
    .serves = HC_SERVES(HIERCOLL_ALLREDUCE),
    .medium = HC_COMPOSED,
    .applies = has_several_nodes,
    .cost = reduce_bcast_cost,
    .compose = reduce_bcast_compose,
};
