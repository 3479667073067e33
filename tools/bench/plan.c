#include "plan.h"

#include "support.h"

static bool has(unsigned set, unsigned member) { return set >> member & 1; }

/* An odd size is drawn between 3/4 and 3/2 of the given one, so doubling sizes stay in order. */
static size_t count_for_size(const bench_options *options, size_t bytes, bench_type type)
{
    size_t count = (bytes + bench_type_size(type) - 1) / bench_type_size(type);
    if (!options->odd)
        return count;
    size_t least = count - count / 4;
    return (least + bench_hash(bench_hash(options->seed) + bytes) % least) | 1;
}

static size_t list_sizes(const bench_options *options, bench_cell cell, bench_cell *cells,
                         size_t listed)
{
    for (size_t i = 0; i < options->size_count; i++) {
        size_t count = cell.collective == BENCH_BARRIER
                           ? 0
                           : count_for_size(options, options->sizes[i], cell.type);
        if (i > 0 && count == cell.count)
            continue;
        cell.count = count;
        if (cells)
            cells[listed] = cell;
        listed++;
    }
    return listed;
}

static size_t list_types_and_ops(const bench_options *options, bench_cell cell, bench_cell *cells,
                                 size_t listed)
{
    if (cell.collective == BENCH_BARRIER)
        return list_sizes(options, cell, cells, listed);
    bool reduces = bench_collective_traits[cell.collective].reduces;
    cell.stride = options->stride;
    cell.in_place = options->in_place && cell.collective != BENCH_BCAST;
    for (cell.type = 0; cell.type < BENCH_TYPES; cell.type++)
        for (cell.op = 0; cell.op < (reduces ? BENCH_OPS : 1); cell.op++) {
            bool defined = has(options->ops, cell.op) && cell.stride == 1 &&
                           bench_op_fits_type(cell.op, cell.type);
            if (has(options->types, cell.type) && (defined || !reduces))
                listed = list_sizes(options, cell, cells, listed);
        }
    return listed;
}

size_t bench_list_cells(const bench_options *options, bench_cell *cells)
{
    size_t listed = 0;
    bench_cell cell = {.stride = 1};
    for (cell.collective = 0; cell.collective < BENCH_COLLECTIVES; cell.collective++)
        for (cell.mode = 0; cell.mode < BENCH_MODES; cell.mode++)
            if (has(options->collectives, cell.collective) && has(options->modes, cell.mode))
                listed = list_types_and_ops(options, cell, cells, listed);
    return listed;
}
