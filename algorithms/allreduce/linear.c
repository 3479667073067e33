/* Everyone sends to one rank, which folds in rank order and, in an allreduce, sends the result
 * back. It has the fewest messages in all, and the most at one rank.
 *
 *   1 --b--> 0            0 --abc--> 1
 *   2 --c--> 0  (a b) c   0 --abc--> 2
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/shares.h"

static bool hub_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int size = shape->size;
    if (number < hc_turn_rounds(size)) {
        struct hc_turns turns = hc_turns_of(size, number);
        for (int turn = turns.first; turn < turns.end; turn++)
            hc_receive(round, hc_around(shape->rank, turn, size),
                       hc_at(shape->scratch, (size_t)turn * shape->bytes), shape->bytes);
        return true;
    }
    number -= hc_turn_rounds(size);
    struct hc_fold fold = {size, shape->in, shape->out, shape->bytes};
    if (hc_fold_round(shape, fold, number, round))
        return true;
    number -= hc_fold_rounds(size);
    if (shape->collective == HIERCOLL_REDUCE || number >= hc_turn_rounds(size))
        return false;
    struct hc_turns turns = hc_turns_of(size, number);
    for (int turn = turns.first; turn < turns.end; turn++)
        hc_send(round, hc_around(shape->rank, turn, size), shape->out, shape->bytes);
    return true;
}

static bool linear_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int hub = shape->collective == HIERCOLL_REDUCE ? shape->root : 0;
    if (shape->rank == hub)
        return hub_round(shape, number, round);
    if (number == 0)
        hc_send(round, hub, shape->in, shape->bytes);
    else if (number == 1 && shape->collective == HIERCOLL_ALLREDUCE)
        hc_receive(round, hub, shape->out, shape->bytes);
    return round->count > 0;
}

static double linear_cost(const struct hc_shape *shape)
{
    double passes = shape->collective == HIERCOLL_REDUCE ? 1 : 2, others = shape->size - 1;
    double bytes = others * (double)shape->bytes;
    return hc_network_cost(shape,
                           (struct hc_work){passes * hc_turn_rounds(shape->size), passes * others,
                                            passes * bytes, bytes, hc_fold_segment(shape)});
}

const struct hc_algorithm hc_allreduce_linear = {
    .name = "linear",
    .serves = HC_SERVES(HIERCOLL_ALLREDUCE) | HC_SERVES(HIERCOLL_REDUCE),
    .medium = HC_NETWORK,
    .flags = HC_REPRODUCIBLE,
    .window = HC_NETWORK_WINDOW,
    .cost = linear_cost,
    .segment = hc_fold_segment,
    .scratch = hc_fold_scratch,
    .round = linear_round,
};
