#include "algorithms/schedule.h"

enum { LONGEST_SEGMENT = 64 << 20, SCRATCH_ALIGNMENT = 64 };

struct hc_shape hc_problem_shape(const struct hc_problem *problem, const struct hc_group *group)
{
    return (struct hc_shape){.collective = problem->collective,
                             .rank = group->rank,
                             .size = group->size,
                             .root = problem->root,
                             .bytes = problem->bytes,
                             .unit = problem->unit,
                             .in = {.role = HC_IN},
                             .out = {.role = HC_OUT},
                             .scratch = {.role = HC_SCRATCH},
                             .problem = problem};
}

static void build_flat(const struct hc_problem *problem, const struct hc_algorithm *algorithm,
                       struct hc_schedule *schedule)
{
    const struct hc_hierarchy *hierarchy = problem->hierarchy;
    const struct hc_group *group =
        algorithm->medium == HC_SHARED_MEMORY ? &hierarchy->node : &hierarchy->everyone;
    struct hc_shape shape = hc_problem_shape(problem, group);
    if (algorithm->parameter)
        shape.parameter = algorithm->parameter(&shape);
    if (algorithm->window)
        schedule->window = algorithm->window;
    if (algorithm->segment)
        schedule->segment = algorithm->segment(&shape);
    schedule->phase[schedule->phases++] = (struct hc_phase){.algorithm = algorithm,
                                                            .collective = problem->collective,
                                                            .group = group,
                                                            .root = problem->root,
                                                            .parameter = shape.parameter,
                                                            .in = shape.in,
                                                            .out = shape.out};
}

static size_t align_scratch(size_t bytes)
{
    return hc_divide_up(bytes, SCRATCH_ALIGNMENT) * SCRATCH_ALIGNMENT;
}

void hc_schedule_build(const struct hc_problem *problem, const struct hc_algorithm *algorithm,
                       struct hc_schedule *schedule)
{
    schedule->algorithm = algorithm;
    schedule->segment = LONGEST_SEGMENT;
    schedule->window = 1;
    schedule->node_major = false;
    schedule->carried = 0;
    schedule->phases = 0;
    if (algorithm->medium == HC_COMPOSED)
        algorithm->compose(problem, schedule);
    else
        build_flat(problem, algorithm, schedule);
    schedule->segment = hc_whole_units(hc_min(schedule->segment, LONGEST_SEGMENT), problem->unit);
    schedule->carried = align_scratch(schedule->carried);

    size_t own = 0;
    for (int i = 0; i < schedule->phases; i++)
        if (schedule->phase[i].algorithm->scratch) {
            struct hc_shape shape = hc_schedule_shape(problem, schedule, i, 0, nullptr);
            own = hc_max(own, schedule->phase[i].algorithm->scratch(&shape));
        }
    schedule->scratch = schedule->carried + align_scratch(own);
}

struct hc_shape hc_schedule_shape(const struct hc_problem *problem,
                                  const struct hc_schedule *schedule, int phase, size_t segment,
                                  const struct hc_row rows[2])
{
    const struct hc_phase *the = &schedule->phase[phase];
    struct hc_shape shape = hc_problem_shape(problem, the->group);
    shape.collective = the->collective;
    shape.root = the->root;
    shape.parameter = the->parameter;
    shape.skip = segment * schedule->segment;
    shape.bytes = hc_clip(problem->bytes, shape.skip, schedule->segment);
    shape.node_major = schedule->node_major;
    shape.in = the->in;
    shape.out = the->out;
    shape.scratch.offset = schedule->carried;
    for (int i = 0; i < the->depth; i++) {
        struct hc_range part =
            hc_parts(shape.bytes, shape.unit, the->cuts[i].parts, the->cuts[i].index, 1);
        shape.in.offset += part.offset;
        shape.out.offset += part.offset;
        shape.bytes = part.bytes;
    }
    for (int role = HC_IN; rows && role <= HC_OUT; role++) {
        shape.rows[role] = rows[role];
        if (schedule->node_major && hc_block_per_rank(problem->collective, role))
            shape.rows[role].order = problem->hierarchy->node_order;
    }
    if (the->whole_row)
        shape.bytes = hc_blocks_bytes(&shape, HC_IN, 0, problem->hierarchy->everyone.size);
    return shape;
}
