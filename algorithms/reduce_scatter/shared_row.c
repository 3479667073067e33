/* A rank publishes the blocks before its own as one message and those after it as another, and each
 * reader picks out its own. A reduce-scatter folds what it picks; an alltoall or a scatter copies
 * it.
 *
 *   rank 1 of 4 publishes   [ for 0 ]  [ for 2 | for 3 ]
 */
#include "algorithms/patterns/shared.h"

enum { LONGEST_BLOCK = 64 << 10, LONGEST_ROW = 128 << 10, LONGEST_CROWDED_ROW = 512 << 10 };
enum { BEFORE, AFTER };

static bool row_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    if (number > 0)
        return false;
    int me = shape->rank;
    size_t mine = hc_block_bytes(shape, HC_IN, me), total = 0, before_mine = 0;
    for (int peer = 0; peer < shape->size; peer++) {
        before_mine = peer == me ? total : before_mine;
        total += hc_block_bytes(shape, HC_IN, peer);
    }
    bool scatter = shape->collective == HIERCOLL_SCATTER, writes = !scatter || me == shape->root;
    bool folds = hc_among(shape->collective, HC_REDUCE_SCATTERS);
    if (writes && before_mine)
        hc_publish(round, HC_EVERYONE, BEFORE, shape->in, before_mine);
    if (writes && total > before_mine + mine)
        hc_publish(round, HC_EVERYONE, AFTER, hc_block(shape->in, me + 1),
                   total - before_mine - mine);
    if (!mine)
        return true;

    size_t after_peer = 0;
    for (int peer = 0; peer < shape->size; peer++) {
        after_peer += hc_block_bytes(shape, HC_IN, peer);
        unsigned index = me < peer ? BEFORE : AFTER;
        size_t offset = before_mine - (me < peer ? 0 : after_peer);
        struct hc_place to = hc_block(shape->out, scatter ? 0 : peer);
        if (scatter && peer != shape->root)
            continue;
        if (folds && peer == me)
            hc_operand(round, hc_block(shape->in, me), mine);
        else if (folds)
            hc_read_operand(round, peer, index, offset, mine);
        else if (peer == me)
            hc_copy(round, to, hc_block(shape->in, me), mine);
        else
            hc_read(round, peer, index, offset, to, mine);
    }
    if (folds)
        hc_reduce(round, shape->out, mine);
    return true;
}

/* Where ranks share cores, each segment costs every rank another turn. */
static size_t row_segment(const struct hc_shape *shape)
{
    const struct hc_machine *machine = shape->problem->machine;
    size_t row = machine->crowded ? LONGEST_CROWDED_ROW : LONGEST_ROW;
    return machine->chunk ? machine->chunk : hc_min(LONGEST_BLOCK, row / (size_t)shape->size);
}

static double row_cost(const struct hc_shape *shape)
{
    /* Fewer messages than in pairs, but nobody reads until the whole row is written. That matters
     * little to ranks that share cores, unless all of them wait for one. */
    int others = shape->size - 1;
    bool crowded = shape->problem->machine->crowded,
         scatter = shape->collective == HIERCOLL_SCATTER;
    return hc_shared_cost(shape, crowded && scatter ? 2 : 1, others,
                          (crowded ? 2.02 : 2.2) * others + 1);
}

const struct hc_algorithm hc_shared_row = {
    .name = "shared_row",
    .serves = HC_REDUCE_SCATTERS | HC_SERVES(HIERCOLL_ALLTOALL) | HC_SERVES(HIERCOLL_SCATTER),
    .medium = HC_SHARED_MEMORY,
    .flags = HC_REPRODUCIBLE,
    .cost = row_cost,
    .segment = row_segment,
    .round = row_round,
};
