/* Each rank appends its input to the prefix of the rank before it, a chunk at a time, and publishes
 * the sum for the next. The work per rank does not grow with p, and a rank can run a ring's length
 * ahead of the next one, whatever the rest do.
 *
 *   0 --a--> 1 --ab--> 2 --abc--> 3
 *
 * Node-aware, the chain goes on over the network from each node's last rank to the next one's
 * first.
 */
#include "algorithms/patterns/network.h"
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/shared.h"
#include "algorithms/schedule.h"

enum { SEGMENT = 128 << 10, WINDOW = 4 };
enum { COMES_IN = 1 << 0, GOES_ON = 1 << 1 }; /* as the parameter: from or to another node */

/* What the network brings lies at the start of the scratch, and what it takes after that. */
static const struct hc_place brought = {.role = HC_SCRATCH};

static struct hc_place sum_of(const struct hc_shape *shape)
{
    return shape->collective == HIERCOLL_SCAN ? shape->out : hc_at(brought, shape->bytes);
}

static void prefix_operand(const struct hc_shape *shape, unsigned number, struct hc_range chunk,
                           struct hc_round *round)
{
    if (shape->rank > 0)
        hc_read_operand(round, shape->rank - 1, number, 0, chunk.bytes);
    else if (shape->parameter & COMES_IN)
        hc_operand(round, hc_at(brought, chunk.offset), chunk.bytes);
}

static bool chain_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    struct hc_range chunk =
        hc_chunk_of(shape->bytes, hc_shared_chunk(shape, shape->bytes, 1), number);
    if (!chunk.bytes)
        return false;
    struct hc_place mine = hc_at(shape->in, chunk.offset), result = hc_at(shape->out, chunk.offset);
    int next = shape->rank + 1;
    bool inclusive = shape->collective == HIERCOLL_SCAN, last = next == shape->size;
    bool has_prefix = shape->rank > 0 || shape->parameter & COMES_IN;

    if (!last && !has_prefix) {
        hc_publish(round, next, number, mine, chunk.bytes);
        if (inclusive)
            hc_copy(round, result, mine, chunk.bytes);
        return true;
    }
    /* In place, the input has to be used before an exscan's prefix replaces it. */
    if (inclusive || !last || shape->parameter & GOES_ON) {
        prefix_operand(shape, number, chunk, round);
        hc_operand(round, mine, chunk.bytes);
        if (inclusive || last)
            hc_reduce(round, hc_at(sum_of(shape), chunk.offset), chunk.bytes);
        else
            hc_publish_reduced(round, next, number, chunk.bytes);
    }
    if (inclusive && !last)
        hc_publish(round, next, number, result, chunk.bytes);
    if (!inclusive && has_prefix) {
        prefix_operand(shape, number, chunk, round);
        hc_reduce(round, result, chunk.bytes);
    }
    hc_release(round, number);
    return true;
}

static double chain_cost(const struct hc_shape *shape)
{
    double chunk = (double)hc_min(hc_shared_chunk(shape, shape->bytes, 1), shape->bytes);
    double filling = shape->size - 2, share = shape->bytes ? chunk / (double)shape->bytes : 0;
    /* Where ranks share cores, the others have a core for as long as one of them waits. */
    if (shape->problem->machine->crowded)
        return hc_shared_cost(shape, 1, 1, 2);
    return hc_shared_cost(shape, 1 + filling, 1, 2 + 2 * filling * share);
}

const struct hc_algorithm hc_shared_chain = {
    .name = "shared_chain",
    .serves = HC_SCANS,
    .medium = HC_SHARED_MEMORY,
    .flags = HC_REPRODUCIBLE,
    .cost = chain_cost,
    .round = chain_round,
};

static bool link_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (number == 0 && shape->parameter == COMES_IN)
        hc_receive(round, shape->rank - 1, brought, shape->bytes);
    else if (number == 0)
        hc_send(round, shape->rank + 1, sum_of(shape), shape->bytes);
    return number == 0;
}

static const struct hc_algorithm link = {
    .name = "chain_link", .medium = HC_NETWORK, .round = link_round};

static size_t node_chain_segment(const struct hc_problem *problem)
{
    size_t asked = problem->machine->segment;
    return hc_whole_units(asked ? asked : SEGMENT, problem->unit);
}

static void add_phase(const struct hc_problem *problem, const struct hc_algorithm *algorithm,
                      int parameter, struct hc_schedule *schedule)
{
    const struct hc_hierarchy *hierarchy = problem->hierarchy;
    schedule->phase[schedule->phases++] =
        (struct hc_phase){.algorithm = algorithm,
                          .collective = problem->collective,
                          .group = algorithm == &link ? &hierarchy->everyone : &hierarchy->node,
                          .parameter = parameter,
                          .in.role = HC_IN,
                          .out.role = HC_OUT};
}

static void node_chain_compose(const struct hc_problem *problem, struct hc_schedule *schedule)
{
    const struct hc_hierarchy *hierarchy = problem->hierarchy;
    bool comes_in = hierarchy->node.rank == 0 && hierarchy->my_node > 0;
    bool goes_on = hierarchy->node.rank == hierarchy->node.size - 1 &&
                   hierarchy->my_node < hierarchy->nodes - 1;
    schedule->segment = node_chain_segment(problem);
    schedule->window = WINDOW;
    schedule->carried = comes_in || goes_on ? 2 * hc_min(schedule->segment, problem->bytes) : 0;
    if (comes_in)
        add_phase(problem, &link, COMES_IN, schedule);
    add_phase(problem, &hc_shared_chain, comes_in * COMES_IN | goes_on * GOES_ON, schedule);
    if (goes_on)
        add_phase(problem, &link, GOES_ON, schedule);
}

static bool node_chain_applies(const struct hc_shape *shape)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    return hierarchy->nodes > 1 && hierarchy->largest_node > 1 && hierarchy->nodes_ordered;
}

static double node_chain_cost(const struct hc_shape *shape)
{
    const struct hc_problem *problem = shape->problem;
    const struct hc_link *network = &problem->machine->network;
    struct hc_shape node = *shape;
    node.size = problem->hierarchy->largest_node;
    node.bytes = hc_min(node_chain_segment(problem), shape->bytes);
    double links = problem->hierarchy->nodes - 1;
    double hop = network->overhead + (double)node.bytes * network->per_byte;
    double later = (double)shape->bytes / (double)hc_max(node.bytes, 1) - 1;
    return links * (network->latency + hop + chain_cost(&node)) + later * hop;
}

const struct hc_algorithm hc_scan_node_chain = {
    .name = "node_chain",
    .serves = HC_SCANS,
    .medium = HC_COMPOSED,
    .flags = HC_REPRODUCIBLE,
    .applies = node_chain_applies,
    .cost = node_chain_cost,
    .compose = node_chain_compose,
};
