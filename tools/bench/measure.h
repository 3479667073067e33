/* Times and checks one cell at a time. Every function here is collective. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "probe.h"

/* Between the cores of ranks 0 and 1. */
typedef enum bench_distance {
    BENCH_UNKNOWN, /* the job spans nodes, or ranks outnumber cores */
    BENCH_NEAR,
    BENCH_FAR,
    BENCH_MOVED, /* in every attempt, so the times mean nothing */
    BENCH_DISTANCES
} bench_distance;

typedef enum bench_outcome {
    BENCH_OK,
    BENCH_WRONG,
    BENCH_UNSUPPORTED,
    BENCH_OUTCOMES
} bench_outcome;

extern const char *const bench_distance_names[BENCH_DISTANCES];
extern const char *const bench_outcome_names[BENCH_OUTCOMES];

/* Zero is a default for all but the budget. */
typedef struct bench_method {
    double budget;         /* seconds to time a cell for */
    size_t iterations;     /* replaces the budget */
    size_t warmup;         /* the least number of untimed iterations */
    bench_distance wanted; /* near or far: wait a while for the cores to be so */
    bool untimed_write;    /* time only call and read, from a barrier that follows the write */
    bool percentiles, overlap;
} bench_method;

/* The same on all ranks. Times are seconds per iteration; a figure that was not taken is NAN. */
typedef struct bench_result {
    bench_outcome outcome;
    bench_distance distance;
    size_t iterations;
    double slowest, average, fastest; /* over ranks */
    double percentile_99, overlap_percent, trip_ns;
} bench_result;

typedef struct bench_harness {
    /* May be changed between cells, to another group of the same ranks in the same order. */
    bench_group group;
    bench_probe probe;
    char *send, *receive;
    bool special_buffers;
    double patience; /* seconds left to wait for the wanted distance */
} bench_harness;

/* `buffer_bytes` is the largest bench_buffer_bytes of the cells to come. Fails on all ranks or on
 * none, with a message. */
bool bench_harness_open(bench_harness *harness, bench_group group, size_t buffer_bytes,
                        bool special_buffers);
void bench_harness_close(bench_harness *harness);

bench_result bench_measure(bench_harness *harness, const bench_cell *cell,
                           const bench_method *method);

#endif
