/* Each rank sends the sum of the 1, 2, 4, ... inputs that end with its own to the rank as far ahead
 * (Hillis and Steele). An exscan keeps that sum in the scratch, and in OUT all but its own input.
 *
 *   rank         0   1    2     3
 *   distance 1   a   ab   bc    cd
 *   distance 2   a   ab   abc   abcd
 */
#include "algorithms/patterns/network.h"
#include "algorithms/patterns/reductions.h"

static void prepend(const struct hc_shape *shape, struct hc_place to, struct hc_place sum,
                    struct hc_round *round)
{
    hc_operand(round, shape->scratch, shape->bytes);
    hc_operand(round, sum, shape->bytes);
    hc_reduce(round, to, shape->bytes);
}

/* Each distance takes two rounds: transfers, then folds. */
static bool doubling_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    long distance = 1L << number / 2, me = shape->rank;
    bool exclusive = shape->collective == HIERCOLL_EXSCAN;
    if (number > 0 && distance >= shape->size)
        return false;
    struct hc_place kept = exclusive ? hc_at(shape->scratch, shape->bytes) : shape->out;
    struct hc_place sum = distance == 1 || me == 0 ? shape->in : kept;

    if (number % 2 == 0) {
        if (me + distance < shape->size)
            hc_send(round, (int)(me + distance), sum, shape->bytes);
        if (me >= distance)
            hc_receive(round, (int)(me - distance), shape->scratch, shape->bytes);
        if (me == 0 && number == 0 && !exclusive)
            hc_copy(round, shape->out, shape->in, shape->bytes);
    } else if (me >= distance) {
        if (!exclusive || me + 2 * distance < shape->size)
            prepend(shape, kept, sum, round);
        if (exclusive && distance == 1)
            hc_copy(round, shape->out, shape->scratch, shape->bytes);
        else if (exclusive)
            prepend(shape, shape->out, shape->out, round);
    }
    return true;
}

static size_t doubling_scratch(const struct hc_shape *shape) { return 2 * shape->bytes; }

static size_t doubling_segment(const struct hc_shape *shape)
{
    return hc_network_segment(shape, 2);
}

static double doubling_cost(const struct hc_shape *shape)
{
    double rounds = hc_depth(shape->size, 2), bytes = rounds * (double)shape->bytes;
    return hc_network_cost(
        shape, (struct hc_work){rounds, rounds, bytes, 2 * bytes, doubling_segment(shape)});
}

const struct hc_algorithm hc_scan_doubling = {
    .name = "doubling",
    .serves = HC_SCANS,
    .medium = HC_NETWORK,
    .window = HC_NETWORK_WINDOW,
    .cost = doubling_cost,
    .segment = doubling_segment,
    .scratch = doubling_scratch,
    .round = doubling_round,
};
