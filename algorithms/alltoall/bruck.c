/* Slot d begins with the block for the rank d ahead. Stage j sends all slots whose j-th digit is z,
 * packed into one message, z * k^j ahead. After the last digit, slot d holds the block from the
 * rank d behind. It takes log_k p stages, and a block travels once for each nonzero digit.
 *
 *   6 ranks, radix 2     slots 1 3 5 go 1 ahead;  slots 2 3 go 2 ahead;  slots 4 5 go 4 ahead
 *
 * Scratch holds the slots, the outgoing messages and the incoming ones, a row each.
 */
#include "algorithms/patterns/blocks.h"
#include "algorithms/patterns/shared.h"

enum { COPIES_PER_ROUND = 60, LONGEST_ROW = 512 << 10 };

enum area { SLOTS, OUTGOING, INCOMING, AREAS };

static struct hc_place slot(const struct hc_shape *shape, enum area area, size_t number)
{
    return hc_at(shape->scratch, (area * (size_t)shape->size + number) * shape->bytes);
}

/* How many slots have a digit from 1 to `digit` - 1, and so are packed before those with `digit`.
 */
static size_t packed_before(const struct hc_shape *shape, size_t weight, size_t digit)
{
    size_t size = (size_t)shape->size, period = weight * (size_t)shape->parameter;
    return size / period * weight * (digit - 1) +
           hc_clip(size % period, weight, weight * (digit - 1));
}

/* Slots go in runs of `weight` with one digit. Each round packs or unpacks some of the runs. */
static void copy_runs(const struct hc_shape *shape, size_t weight, size_t number, bool packs,
                      struct hc_round *round)
{
    size_t radix = (size_t)shape->parameter;
    for (size_t run = number * COPIES_PER_ROUND; run < (number + 1) * COPIES_PER_ROUND; run++) {
        size_t bytes = hc_clip((size_t)shape->size, run * weight, weight) * shape->bytes;
        if (!bytes)
            return;
        if (run % radix == 0)
            continue;
        size_t packed = packed_before(shape, weight, run % radix) + run / radix * weight;
        if (packs)
            hc_copy(round, slot(shape, OUTGOING, packed), slot(shape, SLOTS, run * weight), bytes);
        else
            hc_copy(round, slot(shape, SLOTS, run * weight), slot(shape, INCOMING, packed), bytes);
    }
}

static void exchange(const struct hc_shape *shape, size_t weight, struct hc_round *round)
{
    size_t size = (size_t)shape->size, me = (size_t)shape->rank;
    for (size_t digit = 1; digit < (size_t)shape->parameter && digit * weight < size; digit++) {
        size_t first = packed_before(shape, weight, digit), ahead = digit * weight;
        size_t bytes = (packed_before(shape, weight, digit + 1) - first) * shape->bytes;
        hc_receive(round, (int)((me + size - ahead) % size), slot(shape, INCOMING, first), bytes);
        hc_send(round, (int)((me + ahead) % size), slot(shape, OUTGOING, first), bytes);
    }
}

/* IN and OUT may be scratch, so blocks are found by offset. */
static bool bruck_round(const struct hc_shape *shape, unsigned number, struct hc_round *round)
{
    size_t size = (size_t)shape->size, me = (size_t)shape->rank, bytes = shape->bytes;
    if (number == 0) {
        hc_copy(round, slot(shape, SLOTS, 0), hc_at(shape->in, me * bytes), (size - me) * bytes);
        if (me > 0)
            hc_copy(round, slot(shape, SLOTS, size - me), shape->in, me * bytes);
        return true;
    }

    size_t left = number - 1;
    for (size_t weight = 1; weight < size; weight *= (size_t)shape->parameter) {
        size_t packing = hc_divide_up(hc_divide_up(size, weight), COPIES_PER_ROUND);
        if (left == packing)
            exchange(shape, weight, round);
        else if (left <= 2 * packing)
            copy_runs(shape, weight, left % (packing + 1), left < packing, round);
        if (left <= 2 * packing)
            return true;
        left -= 2 * packing + 1;
    }

    size_t first = left * COPIES_PER_ROUND;
    for (size_t from = first; from < first + COPIES_PER_ROUND && from < size; from++)
        hc_copy(round, hc_at(shape->out, from * bytes),
                slot(shape, SLOTS, (me + size - from) % size), bytes);
    return first < size;
}

static size_t bruck_scratch(const struct hc_shape *shape)
{
    return AREAS * (size_t)shape->size * shape->bytes;
}

static size_t bruck_segment(const struct hc_shape *shape)
{
    return hc_segment_within(shape, LONGEST_ROW, (size_t)shape->size);
}

double hc_bruck_cost(const struct hc_shape *shape, int members, int sharers, size_t width,
                     size_t segment)
{
    struct hc_shape ring = *shape;
    ring.size = members;
    size_t moved = 0;
    for (size_t weight = 1; weight < (size_t)members; weight *= (size_t)shape->parameter)
        moved += packed_before(&ring, weight, (size_t)shape->parameter);
    struct hc_traffic traffic = hc_radix_traffic(members, shape->parameter);
    traffic.messages *= hc_message_contention(shape, sharers);
    traffic.blocks = (double)(moved * width) * sharers;
    return hc_traffic_cost(shape, traffic, segment) +
           hc_shared_cost(shape, 0, members * (double)hc_divide_up(shape->bytes, segment),
                          2.0 * (double)((moved + (size_t)members) * width));
}

static double bruck_cost(const struct hc_shape *shape)
{
    return hc_bruck_cost(shape, shape->size, hc_link_sharers(shape), 1, bruck_segment(shape));
}

static int bruck_radix(const struct hc_shape *shape)
{
    return hc_cheapest_radix(shape, bruck_cost);
}

const struct hc_algorithm hc_alltoall_bruck = {
    .name = "bruck",
    .serves = HC_SERVES(HIERCOLL_ALLTOALL),
    .medium = HC_NETWORK,
    .flags = HC_SAFE_IN_PLACE,
    .window = HC_BLOCKS_WINDOW,
    .cost = bruck_cost,
    .segment = bruck_segment,
    .parameter = bruck_radix,
    .scratch = bruck_scratch,
    .round = bruck_round,
};
