/* Everyone gathers all inputs over a circulant graph, then folds those that it needs in rank order.
 * It gives a short vector the reproducible association in a logarithmic number of rounds.
 *
 *   rank 1 of 5 holds   [b]   [b c]   [b c d]   [b c d e a]   ->   (((a b) c) d) e
 */
#include "algorithms/patterns/reductions.h"
#include "algorithms/patterns/shares.h"

static bool gather_fold_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    int size = shape->size, halvings = hc_depth(size, 2) - (int)number;
    if (halvings < 1) {
        struct hc_fold fold = {hc_inputs_needed(shape), shape->in, shape->out, shape->bytes};
        return hc_fold_round(shape, fold, (unsigned)-halvings, round);
    }
    int held = hc_circulant_skip(size, halvings);
    size_t bytes = (size_t)(hc_circulant_skip(size, halvings - 1) - held) * shape->bytes;
    if (number == 0)
        hc_copy(round, shape->scratch, shape->in, shape->bytes);
    hc_send(round, hc_around(shape->rank, -held, size), shape->scratch, bytes);
    hc_receive(round, hc_around(shape->rank, held, size),
               hc_at(shape->scratch, (size_t)held * shape->bytes), bytes);
    return true;
}

static double gather_fold_cost(const struct hc_shape *shape)
{
    double rounds = hc_depth(shape->size, 2), bytes = (shape->size - 1) * (double)shape->bytes;
    /* It makes every rank wait, and copies its input. */
    double local = bytes + (double)shape->bytes;
    return hc_network_cost(shape,
                           (struct hc_work){rounds, rounds, bytes, local, hc_fold_segment(shape)});
}

const struct hc_algorithm hc_allreduce_gather_fold = {
    .name = "gather_fold",
    .serves = HC_SERVES(HIERCOLL_ALLREDUCE) | HC_SERVES(HIERCOLL_REDUCE) | HC_SCANS,
    .medium = HC_NETWORK,
    .flags = HC_REPRODUCIBLE,
    .window = HC_NETWORK_WINDOW,
    .cost = gather_fold_cost,
    .segment = hc_fold_segment,
    .scratch = hc_fold_scratch,
    .round = gather_fold_round,
};
