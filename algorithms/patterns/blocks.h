/* The algorithms that move whole blocks (gather, scatter, allgather, alltoall) over the network or
 * through the hierarchy, and what they have in common.
 *
 * A rank's position is the number of its block in a row: its rank, or its place in node_order if
 * the schedule is node-major. A run is consecutive positions, and may wrap. In a node-major
 * schedule the network algorithms leave to shared memory whatever stays on a node. */
#ifndef HC_ALGORITHMS_PATTERNS_BLOCKS_H
#define HC_ALGORITHMS_PATTERNS_BLOCKS_H

#include "algorithms/schedule.h"

extern const struct hc_algorithm hc_gather_linear, hc_gather_node_linear;   /* and scatter; v */
extern const struct hc_algorithm hc_gather_knomial, hc_gather_node_knomial; /* and scatter */
extern const struct hc_algorithm hc_allgather_ring, hc_allgather_node_ring;
extern const struct hc_algorithm hc_allgather_circulant, hc_allgather_node_circulant;
extern const struct hc_algorithm hc_alltoall_pairwise, hc_alltoall_node_pairwise;
extern const struct hc_algorithm hc_alltoall_bruck, hc_alltoall_node_bruck;

/* A phase only: gathers or scatters a node's run through its cells, in node_run. */
extern const struct hc_algorithm hc_cells_tree;

enum {
    HC_BLOCKS_WINDOW = 4,
    HC_BLOCKS_PEERS = 30, /* to send to, and to receive from, in one round */
    /* The most that is put together in one shared message. A quarter of it is an eager send. */
    HC_BLOCKS_BUFFER = 252 << 10,
};

struct hc_run {
    int first, count;
};

/* Who takes part in a tree or a ring: every rank, or one leader for each node. The root leads its
 * own node. Each member stands for a run. */
struct hc_team {
    int size, me, root;
};

struct hc_team hc_team_of(const struct hc_shape *shape);
/* Member numbers count modulo the team's size, and may be negative. */
int hc_team_rank(const struct hc_shape *shape, int member);
struct hc_run hc_team_run(const struct hc_shape *shape, int first_member, int members);

static inline int hc_my_position(const struct hc_shape *shape)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    return shape->node_major ? hierarchy->node_first[hierarchy->my_node] + hierarchy->node_run.rank
                             : shape->rank;
}

static inline int hc_rank_at(const struct hc_shape *shape, int position)
{
    return shape->node_major ? shape->problem->hierarchy->node_order[position] : position;
}

/* Whether the network carries what this rank exchanges with another. */
static inline bool hc_is_remote(const struct hc_shape *shape, int rank)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    return shape->node_major ? hierarchy->node_of[rank] != hierarchy->my_node : rank != shape->rank;
}

/* A scatter is a gather run backwards, with the row in IN. */
static inline bool hc_scatters(const struct hc_shape *shape)
{
    return hc_among(shape->collective, HC_SCATTERS);
}

static inline struct hc_place hc_row_of(const struct hc_shape *shape)
{
    return hc_scatters(shape) ? shape->in : shape->out;
}

/* Where a position is in `row`. In scratch, a row begins with this rank's own block. */
struct hc_place hc_place_at(const struct hc_shape *shape, struct hc_place row, int position);
size_t hc_run_bytes(const struct hc_shape *shape, struct hc_run run);
/* Copies between this rank's single block and its place in `row`, in the collective's direction. */
void hc_copy_own_block(const struct hc_shape *shape, struct hc_place row, struct hc_round *round);
/* Sends or receives a run that begins at `start`, unless it is empty. Both ends must give the same
 * `peers`: at most how many each has for that direction in the round. */
void hc_move_run(const struct hc_shape *shape, enum hc_step_kind kind, int peer, int peers,
                 struct hc_place start, struct hc_run run, struct hc_round *round);
/* For an allgather: sends a run to the member `distance` ahead, and receives one from as far
 * behind. A rank's own block leaves from IN, so that copying it to OUT need not hold the send up.
 */
void hc_pass_runs(const struct hc_shape *shape, int distance, struct hc_run going,
                  struct hc_run coming, int peers, struct hc_round *round);

/* The longest segment of which `blocks` fit in `buffer` bytes. */
size_t hc_segment_within(const struct hc_shape *shape, size_t buffer, size_t blocks);
/* For blocks that go straight to their ranks. Segments serve only to overlap a root's or a node's
 * copying with the network. */
size_t hc_direct_segment(const struct hc_shape *shape);

/* On the critical path, for one segment. `blocks` cross the busiest node's link one way. */
struct hc_traffic {
    double rounds, messages, blocks;
};

double hc_traffic_cost(const struct hc_shape *shape, struct hc_traffic traffic, size_t segment);
/* A block for each of so many ranks of my node: in shared memory if the shape is node-major, and
 * otherwise through the network transport, though not over the node's link. */
double hc_neighbours_cost(const struct hc_shape *shape, int neighbours);
/* How many members of a team share one link. */
int hc_link_sharers(const struct hc_shape *shape);
/* How much longer a message takes when that many ranks of a node send at once. */
double hc_message_contention(const struct hc_shape *shape, int senders);
/* How much more a copy costs than the model says, when the network has to wait for it. */
static inline double hc_relay_factor(const struct hc_shape *shape)
{
    return shape->problem->hierarchy->nodes > 1 ? 3 : 1;
}

/* The radix for which `cost` is least. */
int hc_cheapest_radix(const struct hc_shape *shape, double (*cost)(const struct hc_shape *));
/* The rounds and the messages of one rank, where each round multiplies its reach by the radix. */
struct hc_traffic hc_radix_traffic(int members, int radix);
/* Bruck's algorithm among `members`, `sharers` of them to a link, on `width` blocks as one. */
double hc_bruck_cost(const struct hc_shape *shape, int members, int sharers, size_t width,
                     size_t segment);

/* ---- For composed algorithms ---- */

/* Several nodes, not all of one rank. */
bool hc_has_shared_nodes(const struct hc_shape *shape);
/* That, or one node of several levels. */
bool hc_has_levels(const struct hc_shape *shape);
/* The shape that `network` has as a phase between nodes. */
struct hc_shape hc_between_nodes(const struct hc_problem *problem,
                                 const struct hc_algorithm *network);
double hc_cost_between_nodes(const struct hc_problem *problem, const struct hc_algorithm *network);
/* Appends a phase on the call's IN and OUT, in ring 0, for the caller to adjust. */
struct hc_phase *hc_add_blocks_phase(const struct hc_problem *problem,
                                     const struct hc_algorithm *algorithm,
                                     const struct hc_group *group, struct hc_schedule *schedule);
/* The member of node_run that leads this node. */
int hc_node_leader(const struct hc_problem *problem);

static inline int hc_shared_levels(const struct hc_hierarchy *hierarchy)
{
    return hierarchy->levels - (hierarchy->nodes > 1);
}

/* The cell at `level` that holds a position. Level -1 is the position alone. */
struct hc_run hc_cell_at(const struct hc_hierarchy *hierarchy, int level, int position);
/* The largest cell that this rank gathers in hc_cells_tree, where `leader` leads the node. */
struct hc_run hc_cell_led(const struct hc_hierarchy *hierarchy, int leader);
double hc_cells_tree_cost(const struct hc_shape *shape);

#endif
