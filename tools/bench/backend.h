/* The library under test. A program links one backend: api/backend.c or mpi/backend.c.
 * Any failure but "not supported" ends the process with a message. */
#ifndef BENCH_BACKEND_H
#define BENCH_BACKEND_H

#include "cell.h"

typedef struct bench_group {
    int rank, size;
    void *context; /* the hiercoll_context; the MPI backend uses MPI_COMM_WORLD */
} bench_group;

/* One call with all its arguments worked out beforehand. */
typedef struct bench_call bench_call;

/* Collective: `all` gets `bytes` from each rank. */
void bench_share(const bench_group *group, const void *mine, void *all, size_t bytes);

/* Memory from the library's own allocator, or NULL if there is no room. */
void *bench_special_create(const bench_group *group, size_t bytes);
void bench_special_destroy(const bench_group *group, void *buffer);

/* Collective. Returns NULL on all ranks if the library lacks the call. A NULL buffer stands for
 * "in place". Blocks lie one after another, each count * stride elements long. */
bench_call *bench_call_create(const bench_group *group, const bench_cell *cell, int root,
                              void *send, void *receive);
void bench_call_destroy(bench_call *call);

/* The whole call, in its cell's mode. Returns false on all ranks if the library declines it. */
bool bench_call_run(bench_call *call);
/* The halves of a nonblocking or persistent call that bench_call_run has accepted. */
void bench_call_start(bench_call *call);
void bench_call_wait(bench_call *call);

#endif
