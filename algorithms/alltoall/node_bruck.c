/* Small blocks are put together per node, and Bruck's algorithm runs between nodes. Every node is
 * cut into the same number of crews, and the first rank of crew j leads it. It collects all that
 * its node has for crew j of any node, exchanges with the other leaders of a crew j, and hands out.
 *
 *   collect     tile for node t = [ source rank on my node ][ member of t's crew ]
 *   exchange    an alltoall of tiles
 *   hand out    each rank picks its column
 *
 * One crew sends the fewest messages; more crews share the copying. Tiles of smaller nodes are
 * padded with repeats of real blocks, so that all have one size.
 */
#include "algorithms/patterns/blocks.h"
#include "algorithms/patterns/shared.h"

enum { ITEMS_PER_ROUND = 30 };

/* The phases' parameter. */
struct layout {
    int crews, radix;
};

static int encode(struct layout layout)
{
    return layout.crews * (HC_BLOCKS_PEERS + 1) + layout.radix;
}

static struct layout layout_of(const struct hc_shape *shape)
{
    return (struct layout){shape->parameter / (HC_BLOCKS_PEERS + 1),
                           shape->parameter % (HC_BLOCKS_PEERS + 1)};
}

static size_t widest_crew(const struct hc_shape *shape)
{
    return hc_divide_up((size_t)shape->problem->hierarchy->largest_node,
                        (size_t)layout_of(shape).crews);
}

static size_t tile_blocks(const struct hc_shape *shape)
{
    return (size_t)shape->problem->hierarchy->largest_node * widest_crew(shape);
}

static size_t row_blocks(const struct hc_shape *shape)
{
    return (size_t)shape->problem->hierarchy->nodes * tile_blocks(shape);
}

static struct hc_run crew_on(const struct hc_shape *shape, int node, int crew)
{
    struct hc_run all = hc_team_run(shape, node, 1);
    struct hc_range part = hc_parts((size_t)all.count, 1, layout_of(shape).crews, crew, 1);
    return (struct hc_run){all.first + (int)part.offset, (int)part.bytes};
}

static int my_crew(const struct hc_shape *shape)
{
    int crew = layout_of(shape).crews - 1, node = shape->problem->hierarchy->my_node;
    while (crew_on(shape, node, crew).first > hc_my_position(shape))
        crew--;
    return crew;
}

static struct hc_run my_crew_run(const struct hc_shape *shape)
{
    return crew_on(shape, shape->problem->hierarchy->my_node, my_crew(shape));
}

/* From message 0 of a member of the node, which for me is `mine`. Counts are of blocks. */
static void fetch(const struct hc_shape *shape, int member, struct hc_place mine, size_t from,
                  size_t to, size_t count, struct hc_round *round)
{
    size_t bytes = shape->bytes;
    if (count && member == shape->rank)
        hc_copy(round, hc_at(shape->out, to * bytes), hc_at(mine, from * bytes), count * bytes);
    else if (count)
        hc_read(round, member, 0, from * bytes, hc_at(shape->out, to * bytes), count * bytes);
}

static bool collect_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    int crew = my_crew(shape), crews = layout_of(shape).crews;
    if (number == 0 && (crews > 1 || shape->rank > 0))
        hc_publish(round, crews > 1 ? HC_EVERYONE : 0, 0, shape->in,
                   (size_t)hierarchy->everyone.size * shape->bytes);
    if (my_crew_run(shape).first != hc_my_position(shape))
        return number == 0;

    size_t width = widest_crew(shape), height = (size_t)hierarchy->largest_node;
    size_t first = (size_t)number * ITEMS_PER_ROUND, lines = (size_t)hierarchy->nodes * height;
    for (size_t line = first; line < first + ITEMS_PER_ROUND && line < lines; line++) {
        struct hc_run wanted = crew_on(shape, (int)(line / height), crew);
        int source = line % height < (size_t)shape->size ? (int)(line % height) : shape->rank;
        size_t count = (size_t)wanted.count;
        fetch(shape, source, shape->in, (size_t)wanted.first, line * width, count, round);
        fetch(shape, shape->rank, shape->in, 0, line * width + count, width - count, round);
    }
    return first < lines;
}

/* The flat algorithm's view: nodes as ranks, and tiles as blocks. */
static struct hc_shape tiled(const struct hc_shape *shape)
{
    struct hc_shape flat = *shape;
    flat.rank = shape->problem->hierarchy->my_node;
    flat.size = shape->problem->hierarchy->nodes;
    flat.parameter = layout_of(shape).radix;
    flat.bytes *= tile_blocks(shape);
    return flat;
}

static bool exchange_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    struct hc_shape flat = tiled(shape);
    struct hc_step *step = round->steps + round->count;
    bool more = hc_alltoall_bruck.round(&flat, number, round);
    for (int crew = my_crew(shape); step < round->steps + round->count; step++)
        if (step->kind != HC_COPY)
            step->peer = hc_rank_at(shape, crew_on(shape, step->peer, crew).first);
    return more;
}

static size_t exchange_scratch(const struct hc_shape *shape)
{
    struct hc_shape flat = tiled(shape);
    return hc_alltoall_bruck.scratch(&flat);
}

static bool hand_out_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    struct hc_run crew = my_crew_run(shape);
    int column = hc_my_position(shape) - crew.first, first = (int)number * ITEMS_PER_ROUND;
    if (number == 0 && column == 0 && crew.count > 1)
        hc_publish(round, HC_EVERYONE, 0, shape->in, row_blocks(shape) * shape->bytes);

    size_t width = widest_crew(shape);
    for (int from = first; from < first + ITEMS_PER_ROUND && from < hierarchy->everyone.size;
         from++) {
        int node = hierarchy->node_of[hc_rank_at(shape, from)];
        size_t line = (size_t)node * (size_t)hierarchy->largest_node +
                      (size_t)(from - hierarchy->node_first[node]);
        fetch(shape, shape->rank - column, shape->in, line * width + (size_t)column, (size_t)from,
              1, round);
    }
    return first < hierarchy->everyone.size;
}

static const struct hc_algorithm collect = {
    .name = "collect_tiles",
    .medium = HC_SHARED_MEMORY,
    .round = collect_round,
};

static const struct hc_algorithm exchange = {
    .name = "exchange_tiles",
    .medium = HC_NETWORK,
    .scratch = exchange_scratch,
    .round = exchange_round,
};

static const struct hc_algorithm hand_out = {
    .name = "hand_out_tiles",
    .medium = HC_SHARED_MEMORY,
    .round = hand_out_round,
};

static size_t segment_of(const struct hc_shape *shape)
{
    return hc_segment_within(shape, HC_BLOCKS_BUFFER, row_blocks(shape));
}

/* With one rank to a crew on every node, the tiles that arrive are the result. */
static bool needs_hand_out(const struct hc_shape *shape) { return widest_crew(shape) > 1; }

static double layout_cost(const struct hc_shape *shape)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    struct hc_shape between = *shape;
    between.parameter = layout_of(shape).radix;
    double segments = (double)hc_divide_up(shape->bytes, segment_of(shape));
    int turns = shape->problem->machine->crowded ? layout_of(shape).crews : 1;
    double on_node =
        hc_shared_cost(shape, segments, segments * hierarchy->nodes * hierarchy->largest_node,
                       (shape->size + (double)row_blocks(shape)) * hc_relay_factor(shape) * turns);
    return on_node * (needs_hand_out(shape) ? 2 : 1) +
           hc_bruck_cost(&between, hierarchy->nodes, layout_of(shape).crews, tile_blocks(shape),
                         segment_of(shape));
}

/* The whole problem, with the cheapest layout whose row fits in a shared message; or parameter 0.
 */
static struct hc_shape best_shape(const struct hc_problem *problem)
{
    const struct hc_hierarchy *hierarchy = problem->hierarchy;
    struct hc_shape trial = hc_between_nodes(problem, &exchange), best = trial;
    double least = 0;
    for (int crews = hierarchy->smallest_node; crews > 0; crews /= 2)
        for (int radix = 2; radix <= HC_BLOCKS_PEERS && radix <= hierarchy->nodes; radix++) {
            trial.parameter = encode((struct layout){crews, radix});
            double cost = layout_cost(&trial);
            if (row_blocks(&trial) <= HC_BLOCKS_BUFFER && (!best.parameter || cost < least)) {
                best = trial;
                least = cost;
            }
        }
    return best;
}

static void node_bruck_compose(const struct hc_problem *problem, struct hc_schedule *schedule)
{
    const struct hc_hierarchy *hierarchy = problem->hierarchy;
    const struct hc_place tiles = {.role = HC_SCRATCH};
    struct hc_shape shape = best_shape(problem);
    schedule->segment = segment_of(&shape);

    hc_add_blocks_phase(problem, &collect, &hierarchy->node_run, schedule)->out = tiles;
    if (my_crew_run(&shape).first == hc_my_position(&shape)) {
        struct hc_phase *phase =
            hc_add_blocks_phase(problem, &exchange, &hierarchy->everyone, schedule);
        phase->in = tiles;
        if (needs_hand_out(&shape))
            phase->out = tiles;
        schedule->carried = row_blocks(&shape) * hc_min(problem->bytes, schedule->segment);
    }
    if (needs_hand_out(&shape)) {
        struct hc_phase *phase =
            hc_add_blocks_phase(problem, &hand_out, &hierarchy->node_run, schedule);
        phase->in = tiles;
        phase->ring = 1;
    }
    for (int i = 0; i < schedule->phases; i++)
        schedule->phase[i].parameter = shape.parameter;
}

static bool node_bruck_applies(const struct hc_shape *shape)
{
    return hc_has_shared_nodes(shape) && best_shape(shape->problem).parameter;
}

static double node_bruck_cost(const struct hc_shape *shape)
{
    struct hc_shape best = best_shape(shape->problem);
    return layout_cost(&best);
}

const struct hc_algorithm hc_alltoall_node_bruck = {
    .name = "node_bruck",
    .serves = HC_SERVES(HIERCOLL_ALLTOALL),
    .medium = HC_COMPOSED,
    .flags = HC_SAFE_IN_PLACE,
    .applies = node_bruck_applies,
    .cost = node_bruck_cost,
    .compose = node_bruck_compose,
};
