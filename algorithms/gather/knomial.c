/* A k-nomial tree, numbered from the root, in which every subtree is a run. A gather climbs it, one
 * digit a round; a scatter goes down it.
 *
 *   radix 3    0 <- 1, 2      3 <- 4, 5      6 <- 7         round 0: single blocks
 *              0 <- 3 [3 4 5], 6 [6 7]                      round 1: subtrees
 *
 * Node-aware, a member is a node's leader, and the node's cells continue the tree.
 */
#include "algorithms/patterns/blocks.h"

enum { MOST_SCRATCH = 1 << 20 };

static int from_root(struct hc_team team) { return (team.me - team.root + team.size) % team.size; }

/* The lowest nonzero digit of a member's number has this weight. For the root, the digit past the
 * last. */
static long weight_of(int member, int size, int radix)
{
    long weight = 1;
    while (weight < size && member % (weight * radix) == 0)
        weight *= radix;
    return weight;
}

static struct hc_run subtree(const struct hc_shape *shape, int member, long weight)
{
    struct hc_team team = hc_team_of(shape);
    return hc_team_run(shape, team.root + member,
                       (int)hc_min((size_t)weight, (size_t)(team.size - member)));
}

static struct hc_run my_subtree(const struct hc_shape *shape)
{
    struct hc_team team = hc_team_of(shape);
    return subtree(shape, from_root(team), weight_of(from_root(team), team.size, shape->parameter));
}

/* Where this rank keeps its subtree. A leader is given that place; a leaf has its one block. */
static struct hc_place store_of(const struct hc_shape *shape)
{
    if (shape->node_major || shape->rank == shape->root)
        return hc_row_of(shape);
    return shape->scratch;
}

static bool knomial_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    struct hc_team team = hc_team_of(shape);
    int radix = shape->parameter, me = from_root(team), digits = 0;
    long mine = weight_of(me, team.size, radix), weight = 1;
    for (long below = 1; below < mine; below *= radix)
        digits++;
    if (number > (unsigned)digits)
        return false;
    bool scatters = hc_scatters(shape);
    int digit = scatters ? digits - (int)number : (int)number;
    for (int i = 0; i < digit; i++)
        weight *= radix;

    struct hc_place store = store_of(shape);
    struct hc_run all = my_subtree(shape);
    bool leaf = me > 0 && all.count == 1 && !shape->node_major;
    if (weight == mine && me > 0) {
        struct hc_place single = scatters ? shape->out : shape->in;
        hc_move_run(shape, scatters ? HC_RECEIVE : HC_SEND,
                    hc_team_rank(shape, team.me - (int)(me % (mine * radix))), radix - 1,
                    leaf ? single : store, all, round);
    }
    for (long child = me + weight;
         weight < mine && child < me + weight * radix && child < team.size; child += weight) {
        struct hc_run run = subtree(shape, (int)child, weight);
        hc_move_run(shape, scatters ? HC_SEND : HC_RECEIVE,
                    hc_team_rank(shape, team.root + (int)child), radix - 1,
                    hc_place_at(shape, store, run.first), run, round);
    }
    if (digit == 0 && !leaf && !shape->node_major)
        hc_copy_own_block(shape, store, round);
    return true;
}

static size_t knomial_scratch(const struct hc_shape *shape)
{
    size_t blocks = (size_t)my_subtree(shape).count;
    return shape->node_major || shape->rank == shape->root ? 0 : blocks * shape->bytes;
}

static size_t knomial_segment(const struct hc_shape *shape)
{
    return hc_segment_within(shape, MOST_SCRATCH, (size_t)shape->size);
}

static double knomial_cost(const struct hc_shape *shape)
{
    struct hc_team team = hc_team_of(shape);
    struct hc_traffic traffic = hc_radix_traffic(team.size, shape->parameter);
    traffic.blocks = shape->size - hc_team_run(shape, team.root, 1).count;
    /* The root's link waits for the first subtree to be stored and forwarded. */
    if (traffic.rounds > 1)
        traffic.blocks += traffic.blocks / shape->parameter / 2 * hc_link_sharers(shape);
    return hc_traffic_cost(shape, traffic, knomial_segment(shape));
}

static int knomial_radix(const struct hc_shape *shape)
{
    return hc_cheapest_radix(shape, knomial_cost);
}

const struct hc_algorithm hc_gather_knomial = {
    .name = "knomial",
    .serves = HC_SERVES(HIERCOLL_GATHER) | HC_SERVES(HIERCOLL_SCATTER),
    .medium = HC_NETWORK,
    .window = HC_BLOCKS_WINDOW,
    .cost = knomial_cost,
    .segment = knomial_segment,
    .parameter = knomial_radix,
    .scratch = knomial_scratch,
    .round = knomial_round,
};

static void node_knomial_compose(const struct hc_problem *problem, struct hc_schedule *schedule)
{
    const struct hc_hierarchy *hierarchy = problem->hierarchy;
    struct hc_shape shape = hc_between_nodes(problem, &hc_gather_knomial);
    int leader = hc_node_leader(problem);
    bool crosses = leader == hierarchy->node_run.rank && hierarchy->nodes > 1;
    schedule->segment =
        hc_min(knomial_segment(&shape),
               hc_segment_within(&shape, HC_BLOCKS_BUFFER, (size_t)hierarchy->largest_node));

    if (crosses && hc_scatters(&shape))
        hc_add_blocks_phase(problem, &hc_gather_knomial, &hierarchy->everyone, schedule);
    hc_add_blocks_phase(problem, &hc_cells_tree, &hierarchy->node_run, schedule);
    if (crosses && !hc_scatters(&shape))
        hc_add_blocks_phase(problem, &hc_gather_knomial, &hierarchy->everyone, schedule);
    if (shape.rank == shape.root)
        return;

    struct hc_run held = crosses ? my_subtree(&shape) : hc_cell_led(hierarchy, leader);
    schedule->carried = (size_t)held.count * hc_min(problem->bytes, schedule->segment);
    for (struct hc_phase *phase = schedule->phase; phase < schedule->phase + schedule->phases;
         phase++)
        (hc_scatters(&shape) ? &phase->in : &phase->out)->role = HC_SCRATCH;
}

static double node_knomial_cost(const struct hc_shape *shape)
{
    return hc_cells_tree_cost(shape) + hc_cost_between_nodes(shape->problem, &hc_gather_knomial);
}

const struct hc_algorithm hc_gather_node_knomial = {
    .name = "node_knomial",
    .serves = HC_SERVES(HIERCOLL_GATHER) | HC_SERVES(HIERCOLL_SCATTER),
    .medium = HC_COMPOSED,
    .applies = hc_has_levels,
    .cost = node_knomial_cost,
    .compose = node_knomial_compose,
};
