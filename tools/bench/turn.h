/* A turn is this rank's part in a cell's call with one root: what it writes, calls and reads. */
#ifndef BENCH_TURN_H
#define BENCH_TURN_H

#include "backend.h"
#include "values.h"

typedef struct bench_span {
    char *start;
    size_t count; /* elements, each the cell's stride from the last */
} bench_span;

typedef struct bench_turn {
    bench_call *call;
    bench_span input, output;
    int root;
} bench_turn;

/* Bytes that each of the two buffers needs for `cell`. */
size_t bench_buffer_bytes(const bench_cell *cell, int ranks);

/* Collective. Leaves `call` NULL if the library lacks it. */
bench_turn bench_turn_create(const bench_group *group, const bench_cell *cell, int root, char *send,
                             char *receive);
void bench_turn_write(const bench_turn *turn, const bench_group *group, const bench_data *data);
/* Compares the output with what `data` must give, and logs the first difference. */
bool bench_turn_check(const bench_turn *turn, const bench_group *group, const bench_data *data);

#endif
