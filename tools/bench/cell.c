#include "cell.h"

const bench_traits bench_collective_traits[BENCH_COLLECTIVES] = {
    [BENCH_BARRIER] = {.send = BENCH_NOTHING, BENCH_NOTHING},
    [BENCH_BCAST] = {BENCH_ONE_BLOCK, BENCH_ONE_BLOCK, .root_sends = true},
    [BENCH_REDUCE] = {BENCH_ONE_BLOCK, BENCH_ONE_BLOCK, .root_receives = true, .reduces = true},
    [BENCH_ALLREDUCE] = {BENCH_ONE_BLOCK, BENCH_ONE_BLOCK, .reduces = true},
    [BENCH_GATHER] = {BENCH_ONE_BLOCK, BENCH_BLOCK_PER_RANK, .root_receives = true},
    [BENCH_GATHERV] = {BENCH_ONE_BLOCK, BENCH_BLOCK_PER_RANK, .root_receives = true},
    [BENCH_SCATTER] = {BENCH_BLOCK_PER_RANK, BENCH_ONE_BLOCK, .root_sends = true},
    [BENCH_SCATTERV] = {BENCH_BLOCK_PER_RANK, BENCH_ONE_BLOCK, .root_sends = true},
    [BENCH_ALLGATHER] = {.send = BENCH_ONE_BLOCK, BENCH_BLOCK_PER_RANK},
    [BENCH_ALLGATHERV] = {.send = BENCH_ONE_BLOCK, BENCH_BLOCK_PER_RANK},
    [BENCH_ALLTOALL] = {.send = BENCH_BLOCK_PER_RANK, BENCH_BLOCK_PER_RANK},
    [BENCH_ALLTOALLV] = {.send = BENCH_BLOCK_PER_RANK, BENCH_BLOCK_PER_RANK},
    [BENCH_ALLTOALLW] = {.send = BENCH_BLOCK_PER_RANK, BENCH_BLOCK_PER_RANK},
    [BENCH_REDUCE_SCATTER] = {BENCH_BLOCK_PER_RANK, BENCH_ONE_BLOCK, .reduces = true},
    [BENCH_REDUCE_SCATTER_BLOCK] = {BENCH_BLOCK_PER_RANK, BENCH_ONE_BLOCK, .reduces = true},
    [BENCH_SCAN] = {BENCH_ONE_BLOCK, BENCH_ONE_BLOCK, .reduces = true},
    [BENCH_EXSCAN] = {BENCH_ONE_BLOCK, BENCH_ONE_BLOCK, .reduces = true},
};

const char *const bench_collective_names[BENCH_COLLECTIVES] = {
    "barrier",  "bcast",     "reduce",    "allreduce",      "gather",
    "gatherv",  "scatter",   "scatterv",  "allgather",      "allgatherv",
    "alltoall", "alltoallv", "alltoallw", "reduce_scatter", "reduce_scatter_block",
    "scan",     "exscan",
};

const char *const bench_mode_names[BENCH_MODES] = {"blocking", "nonblocking", "persistent", "dup"};

const char *const bench_type_names[BENCH_TYPES] = {
    "int8",   "int16", "int32",  "int64",         "uint8",          "uint16",      "uint32",
    "uint64", "float", "double", "float_complex", "double_complex", "int32_int32", "float_int32",
};

const char *const bench_op_names[BENCH_OPS] = {
    "sum", "prod", "min", "max", "land", "lor", "lxor", "band", "bor", "bxor", "minloc", "maxloc",
};

size_t bench_type_size(bench_type type)
{
    static const unsigned char sizes[BENCH_TYPES] = {1, 2, 4, 8, 1, 2, 4, 8, 4, 8, 8, 16, 8, 8};
    return sizes[type];
}

bool bench_op_fits_type(bench_op op, bench_type type)
{
    if (op >= BENCH_MINLOC)
        return type >= BENCH_INT32_INT32;
    if (op >= BENCH_LAND)
        return type <= BENCH_UINT64;
    return type <= (op >= BENCH_MIN ? BENCH_DOUBLE : BENCH_DOUBLE_COMPLEX);
}

size_t bench_cell_bytes(const bench_cell *cell)
{
    return cell->count * bench_type_size(cell->type);
}

size_t bench_block_spacing(const bench_cell *cell)
{
    switch (cell->collective) {
    case BENCH_ALLTOALLW:
        return bench_cell_bytes(cell) * cell->stride;
    case BENCH_GATHERV:
    case BENCH_SCATTERV:
    case BENCH_ALLGATHERV:
    case BENCH_ALLTOALLV:
        return cell->stride > 1 ? 1 : cell->count;
    default:
        return 0;
    }
}
