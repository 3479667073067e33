/* The timed loop: write the input, call, read the result, and pass the root on. */
#ifndef BENCH_LOOP_H
#define BENCH_LOOP_H

#include "turn.h"

#include <stdint.h>

enum {
    BENCH_MOST_TURNS = 16,
    BENCH_VERSIONS = 8, /* of the input; the next is used once every root has had its turn */
    BENCH_PATTERN_BYTES = 32,
};

typedef struct bench_loop {
    bench_turn turns[BENCH_MOST_TURNS];
    unsigned turn_count;
    unsigned turn, version; /* of the latest iteration */
    size_t element_bytes, step_bytes;
    /* This rank's element in each version of the input, repeated. */
    char patterns[BENCH_VERSIONS][BENCH_PATTERN_BYTES];
    bench_call *barrier; /* if there is one, it follows each write, and neither is timed */
    uint64_t digest;     /* of all that was read, so that no read can be left out */
} bench_loop;

/* Returns the seconds that all the iterations took on this rank. */
double bench_loop_run(bench_loop *loop, size_t iterations);

/* Starts each call, computes for `busy` seconds with no call into the library, and waits. Returns
 * the seconds spent in starting and waiting. */
double bench_loop_overlap(bench_loop *loop, size_t iterations, double busy);

#endif
