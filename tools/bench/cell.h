/* What the benchmark can time, and the names that users give it. */
#ifndef BENCH_CELL_H
#define BENCH_CELL_H

#include <stddef.h>

/* In the order of hiercoll_collective. */
typedef enum bench_collective {
    BENCH_BARRIER,
    BENCH_BCAST,
    BENCH_REDUCE,
    BENCH_ALLREDUCE,
    BENCH_GATHER,
    BENCH_GATHERV,
    BENCH_SCATTER,
    BENCH_SCATTERV,
    BENCH_ALLGATHER,
    BENCH_ALLGATHERV,
    BENCH_ALLTOALL,
    BENCH_ALLTOALLV,
    BENCH_ALLTOALLW,
    BENCH_REDUCE_SCATTER,
    BENCH_REDUCE_SCATTER_BLOCK,
    BENCH_SCAN,
    BENCH_EXSCAN,
    BENCH_COLLECTIVES
} bench_collective;

typedef enum bench_mode {
    BENCH_BLOCKING,
    BENCH_NONBLOCKING,
    BENCH_PERSISTENT,
    BENCH_DUP, /* duplicate the group, make one blocking call on the copy, and free it */
    BENCH_MODES
} bench_mode;

typedef enum bench_type {
    BENCH_INT8,
    BENCH_INT16,
    BENCH_INT32,
    BENCH_INT64,
    BENCH_UINT8,
    BENCH_UINT16,
    BENCH_UINT32,
    BENCH_UINT64,
    BENCH_FLOAT,
    BENCH_DOUBLE,
    BENCH_FLOAT_COMPLEX,
    BENCH_DOUBLE_COMPLEX,
    BENCH_INT32_INT32,
    BENCH_FLOAT_INT32,
    BENCH_TYPES
} bench_type;

typedef enum bench_op {
    BENCH_SUM,
    BENCH_PROD,
    BENCH_MIN,
    BENCH_MAX,
    BENCH_LAND,
    BENCH_LOR,
    BENCH_LXOR,
    BENCH_BAND,
    BENCH_BOR,
    BENCH_BXOR,
    BENCH_MINLOC,
    BENCH_MAXLOC,
    BENCH_OPS
} bench_op;

/* One row of the results. */
typedef struct bench_cell {
    bench_collective collective;
    bench_mode mode;
    bench_type type;
    bench_op op;
    bool in_place;
    size_t stride; /* elements from one to the next; 1 is contiguous */
    size_t count;  /* elements in one rank's block */
} bench_cell;

/* Which ranks hold data on one side of a collective, and how much. */
typedef enum bench_holding {
    BENCH_NOTHING,
    BENCH_ONE_BLOCK,
    BENCH_BLOCK_PER_RANK,
} bench_holding;

typedef struct bench_traits {
    bench_holding send, receive;
    bool root_sends, root_receives; /* only the root has that side */
    bool reduces;
} bench_traits;

extern const bench_traits bench_collective_traits[BENCH_COLLECTIVES];
extern const char *const bench_collective_names[BENCH_COLLECTIVES];
extern const char *const bench_mode_names[BENCH_MODES];
extern const char *const bench_type_names[BENCH_TYPES];
extern const char *const bench_op_names[BENCH_OPS];

size_t bench_type_size(bench_type type);
bool bench_op_fits_type(bench_op op, bench_type type);
size_t bench_cell_bytes(const bench_cell *cell);
/* From one block's displacement to the next, in the collective's unit; 0 if it takes none. A
 * strided block is one element of a derived type. */
size_t bench_block_spacing(const bench_cell *cell);

#endif
