#include "algorithms/patterns/blocks.h"

#include "algorithms/patterns/shared.h"

enum {
    TYPICAL_BYTES = 4 << 10, /* stands in for a size that only some ranks know */
    OVERLAPPED_SEGMENT = 1 << 20,
};

static int wrap(int number, int size)
{
    int rest = number % size;
    return rest < 0 ? rest + size : rest;
}

static int root_or_first(const struct hc_problem *problem)
{
    return hc_among(problem->collective, HC_GATHERS | HC_SCATTERS) ? problem->root : 0;
}

struct hc_team hc_team_of(const struct hc_shape *shape)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    int root = root_or_first(shape->problem);
    if (!shape->node_major)
        return (struct hc_team){shape->size, shape->rank, root};
    return (struct hc_team){hierarchy->nodes, hierarchy->my_node, hierarchy->node_of[root]};
}

int hc_team_rank(const struct hc_shape *shape, int member)
{
    struct hc_team team = hc_team_of(shape);
    if (wrap(member, team.size) == team.root)
        return root_or_first(shape->problem);
    return hc_rank_at(shape, hc_team_run(shape, member, 1).first);
}

struct hc_run hc_team_run(const struct hc_shape *shape, int first_member, int members)
{
    int size = hc_team_of(shape).size, from = wrap(first_member, size), to = from + members;
    if (!shape->node_major)
        return (struct hc_run){from, members};
    const int *first = shape->problem->hierarchy->node_first;
    int end = to > size ? first[size] + first[to - size] : first[to];
    return (struct hc_run){first[from], end - first[from]};
}

struct hc_place hc_place_at(const struct hc_shape *shape, struct hc_place row, int position)
{
    int ranks = shape->problem->hierarchy->everyone.size;
    if (row.role != HC_SCRATCH)
        return hc_block(row, wrap(position, ranks));
    return hc_at(row, (size_t)wrap(position - hc_my_position(shape), ranks) * shape->bytes);
}

size_t hc_run_bytes(const struct hc_shape *shape, struct hc_run run)
{
    enum hc_role role = hc_scatters(shape) ? HC_IN : HC_OUT;
    if (!shape->rows[role].counts)
        return (size_t)run.count * shape->bytes;
    int ranks = shape->problem->hierarchy->everyone.size;
    size_t bytes = 0;
    for (int position = run.first; position < run.first + run.count; position++)
        bytes += hc_block_bytes(shape, role, position < ranks ? position : position - ranks);
    return bytes;
}

void hc_copy_own_block(const struct hc_shape *shape, struct hc_place row, struct hc_round *round)
{
    struct hc_place mine = hc_place_at(shape, row, hc_my_position(shape));
    size_t bytes = hc_block_bytes(shape, hc_scatters(shape) ? HC_OUT : HC_IN, 0);
    if (bytes && hc_scatters(shape))
        hc_copy(round, shape->out, mine, bytes);
    else if (bytes)
        hc_copy(round, mine, shape->in, bytes);
}

/* Blocks that are apart in memory have to be packed at both ends to travel as one message. */
static bool cheaper_one_by_one(const struct hc_shape *shape, struct hc_run run)
{
    const struct hc_problem *problem = shape->problem;
    bool adjacent = shape->bytes == problem->bytes &&
                    (!shape->node_major || problem->hierarchy->ordered) &&
                    run.first + run.count <= problem->hierarchy->everyone.size;
    return !adjacent && 2 * (double)shape->bytes * problem->machine->shared.per_byte >
                            problem->machine->network.overhead;
}

void hc_move_run(const struct hc_shape *shape, enum hc_step_kind kind, int peer, int peers,
                 struct hc_place start, struct hc_run run, struct hc_round *round)
{
    int ranks = shape->problem->hierarchy->everyone.size;
    bool split = run.count <= HC_BLOCKS_PEERS / peers && cheaper_one_by_one(shape, run);
    int each = split ? 1 : run.count;
    for (int done = 0; done < run.count; done += each) {
        size_t bytes = hc_run_bytes(shape, (struct hc_run){(run.first + done) % ranks, each});
        struct hc_place place = start;
        if (start.role == HC_SCRATCH)
            place.offset += (size_t)done * shape->bytes;
        else
            place.block = (place.block + done) % ranks;
        if (bytes)
            (kind == HC_SEND ? hc_send : hc_receive)(round, peer, place, bytes);
    }
}

void hc_pass_runs(const struct hc_shape *shape, int distance, struct hc_run going,
                  struct hc_run coming, int peers, struct hc_round *round)
{
    int me = hc_team_of(shape).me;
    bool own = !shape->node_major && going.first == me && going.count == 1;
    hc_move_run(shape, HC_RECEIVE, hc_team_rank(shape, me - distance), peers,
                hc_block(shape->out, coming.first), coming, round);
    hc_move_run(shape, HC_SEND, hc_team_rank(shape, me + distance), peers,
                own ? shape->in : hc_block(shape->out, going.first), going, round);
}

size_t hc_segment_within(const struct hc_shape *shape, size_t buffer, size_t blocks)
{
    size_t most = hc_max(buffer / blocks, 1), asked = shape->problem->machine->segment;
    return asked ? hc_min(asked, most) : most;
}

size_t hc_direct_segment(const struct hc_shape *shape)
{
    return hc_segment_within(shape, shape->node_major ? OVERLAPPED_SEGMENT : SIZE_MAX, 1);
}

double hc_traffic_cost(const struct hc_shape *shape, struct hc_traffic traffic, size_t segment)
{
    const struct hc_link *link = &shape->problem->machine->network;
    size_t bytes = shape->bytes == HC_UNKNOWN_BYTES ? TYPICAL_BYTES : shape->bytes;
    /* Long messages travel in pieces in any case. */
    size_t segments = hc_max(hc_divide_up(bytes, hc_min(segment, OVERLAPPED_SEGMENT)), 1);
    double block = (double)bytes;
    if (shape->problem->total)
        block = (double)shape->problem->total / shape->problem->hierarchy->everyone.size;
    return traffic.rounds * link->latency * (double)hc_divide_up(segments, HC_BLOCKS_WINDOW) +
           traffic.messages * link->overhead * (double)segments +
           traffic.blocks * block * link->per_byte;
}

double hc_neighbours_cost(const struct hc_shape *shape, int neighbours)
{
    const struct hc_machine *machine = shape->problem->machine;
    if (!shape->node_major)
        return neighbours * machine->network.overhead + hc_shared_cost(shape, 0, 0, 2 * neighbours);
    /* Where ranks share cores, writers and readers can't copy at the same time. */
    return hc_shared_cost(shape, 0, neighbours, (machine->crowded ? 4 : 2) * neighbours);
}

int hc_link_sharers(const struct hc_shape *shape)
{
    return shape->node_major ? 1 : shape->problem->hierarchy->largest_node;
}

double hc_message_contention(const struct hc_shape *shape, int senders)
{
    /* Most of a message's cost is the processor's, and a little the network device's. */
    return shape->problem->machine->crowded ? senders : 1 + (senders - 1) / 8.0;
}

int hc_cheapest_radix(const struct hc_shape *shape, double (*cost)(const struct hc_shape *))
{
    struct hc_shape trial = *shape;
    int best = 0, members = hc_team_of(shape).size;
    double least = 0;
    for (trial.parameter = 2; trial.parameter <= HC_BLOCKS_PEERS; trial.parameter++) {
        double time = cost(&trial);
        if (!best || time < least) {
            best = trial.parameter;
            least = time;
        }
        if (trial.parameter >= members)
            break;
    }
    return best;
}

struct hc_traffic hc_radix_traffic(int members, int radix)
{
    struct hc_traffic traffic = {};
    for (size_t reach = 1; reach < (size_t)members; reach *= (size_t)radix) {
        traffic.rounds++;
        traffic.messages += (double)hc_min((size_t)radix, hc_divide_up((size_t)members, reach)) - 1;
    }
    return traffic;
}

bool hc_has_shared_nodes(const struct hc_shape *shape)
{
    return shape->problem->hierarchy->nodes > 1 && shape->problem->hierarchy->largest_node > 1;
}

bool hc_has_levels(const struct hc_shape *shape) { return shape->problem->hierarchy->levels > 1; }

struct hc_shape hc_between_nodes(const struct hc_problem *problem,
                                 const struct hc_algorithm *network)
{
    struct hc_shape shape = hc_problem_shape(problem, &problem->hierarchy->everyone);
    shape.node_major = true;
    if (network->parameter)
        shape.parameter = network->parameter(&shape);
    return shape;
}

double hc_cost_between_nodes(const struct hc_problem *problem, const struct hc_algorithm *network)
{
    struct hc_shape shape = hc_between_nodes(problem, network);
    return problem->hierarchy->nodes > 1 ? network->cost(&shape) : 0;
}

struct hc_phase *hc_add_blocks_phase(const struct hc_problem *problem,
                                     const struct hc_algorithm *algorithm,
                                     const struct hc_group *group, struct hc_schedule *schedule)
{
    schedule->node_major = true;
    schedule->window = HC_BLOCKS_WINDOW;
    struct hc_phase *phase = &schedule->phase[schedule->phases++];
    *phase = (struct hc_phase){.algorithm = algorithm,
                               .collective = problem->collective,
                               .group = group,
                               .root = group->shared ? hc_node_leader(problem) : problem->root,
                               .in = {.role = HC_IN},
                               .out = {.role = HC_OUT}};
    if (!group->shared)
        phase->parameter = hc_between_nodes(problem, algorithm).parameter;
    return phase;
}

int hc_node_leader(const struct hc_problem *problem)
{
    const struct hc_group *node = &problem->hierarchy->node_run;
    for (int member = 0; member < node->size; member++)
        if (node->members[member] == root_or_first(problem))
            return member;
    return 0;
}
