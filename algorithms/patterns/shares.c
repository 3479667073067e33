#include "algorithms/patterns/shares.h"

static bool has_row(const struct hc_shape *shape)
{
    return hc_among(shape->collective, HC_REDUCE_SCATTERS);
}

static int first_block(const struct hc_shape *shape, int member)
{
    return shape->node_major ? shape->problem->hierarchy->node_first[member] : member;
}

size_t hc_share_bytes(const struct hc_shape *shape, int first, int end)
{
    if (!has_row(shape))
        return hc_parts(shape->bytes, shape->unit, shape->size, first, end - first).bytes;
    return hc_blocks_bytes(shape, HC_IN, first_block(shape, first), first_block(shape, end));
}

struct hc_place hc_share_place(const struct hc_shape *shape, struct hc_place whole, int member)
{
    if (has_row(shape) && whole.role == HC_IN)
        return hc_block(whole, first_block(shape, member));
    return hc_at(whole, hc_share_bytes(shape, 0, member));
}

size_t hc_share_limit(const struct hc_shape *shape, int count)
{
    if (!has_row(shape))
        return hc_parts(shape->bytes, shape->unit, shape->size, 0, count).bytes;
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    size_t blocks = (size_t)count * (size_t)(shape->node_major ? hierarchy->largest_node : 1);
    return hc_min(blocks, (size_t)hierarchy->everyone.size) * shape->bytes;
}

double hc_share_volume(const struct hc_shape *shape, int count)
{
    size_t limit = hc_share_limit(shape, count), total = shape->problem->total;
    return (double)(has_row(shape) && total ? hc_min(limit, total) : limit);
}

static void move_shares(const struct hc_shape *shape, enum hc_step_kind kind, int peer,
                        struct hc_runs runs, struct hc_round *round)
{
    for (int i = 0; i < 2; i++) {
        size_t bytes = hc_share_bytes(shape, runs.first[i], runs.end[i]);
        if (bytes)
            (kind == HC_SEND ? hc_send : hc_receive)(
                round, peer, hc_share_place(shape, shape->out, runs.first[i]), bytes);
    }
}

bool hc_spread_shares(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int size = shape->size, halvings = hc_depth(size, 2) - (int)number;
    if (halvings < 1)
        return false;
    int held = hc_circulant_skip(size, halvings);
    int count = hc_circulant_skip(size, halvings - 1) - held;
    int ahead = hc_around(shape->rank, held, size), behind = hc_around(shape->rank, -held, size);
    move_shares(shape, HC_SEND, behind, hc_runs_from(shape->rank, count, size), round);
    move_shares(shape, HC_RECEIVE, ahead, hc_runs_from(ahead, count, size), round);
    return true;
}

struct hc_work hc_circulant_work(const struct hc_shape *shape)
{
    struct hc_work work = {};
    for (int held = shape->size; held > 1; held -= held / 2) {
        work.rounds++;
        work.messages += held / 2 > 1 ? 1.5 : 1; /* a run that wraps is two messages */
        work.bytes += hc_share_volume(shape, held / 2);
    }
    return work;
}

bool hc_fold_round(const struct hc_shape *shape, struct hc_fold fold, unsigned number,
                   struct hc_round *round)
{
    if (number >= hc_fold_rounds(fold.members))
        return false;
    if (!fold.bytes)
        return true;
    int first = (int)number * HC_FOLD_BATCH;
    int end = fold.members - first < HC_FOLD_BATCH ? fold.members : first + HC_FOLD_BATCH;
    if (first > 0)
        hc_operand(round, shape->scratch, fold.bytes);
    for (int member = first; member < end; member++) {
        size_t slot = (size_t)hc_around(member, -shape->rank, shape->size);
        hc_operand(round, slot ? hc_at(shape->scratch, slot * fold.bytes) : fold.own, fold.bytes);
    }
    hc_reduce(round, end == fold.members ? fold.to : shape->scratch, fold.bytes);
    return true;
}

size_t hc_fold_segment(const struct hc_shape *shape)
{
    return hc_network_segment(shape, (size_t)shape->size);
}

size_t hc_fold_scratch(const struct hc_shape *shape) { return (size_t)shape->size * shape->bytes; }
