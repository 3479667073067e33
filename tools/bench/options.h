#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "measure.h"

enum { BENCH_MOST_SIZES = 1024, BENCH_MOST_ROUNDS = 99 };

typedef enum bench_format { BENCH_TABLE, BENCH_CSV, BENCH_JSON, BENCH_FORMATS } bench_format;

typedef struct bench_options {
    /* Sets with one bit per value of the enum. */
    unsigned collectives, modes, types, ops;
    size_t sizes[BENCH_MOST_SIZES], size_count; /* bytes */
    bool in_place, special_buffers;
    size_t stride;
    bool odd;
    size_t seed;
    bench_method method;
    bench_format format;
    bool list;
    /* For the program that starts its own ranks. */
    size_t ranks, rounds;
    const char *compare, *launcher;
    /* The words that choose cells and method, to pass on to another program. */
    char **forwarded;
    size_t forwarded_count;
} bench_options;

typedef struct bench_program {
    const char *name;
    bool starts_ranks;
    bool silent; /* a rank other than 0 */
} bench_program;

enum { BENCH_PROCEED = -1 };

/* Returns BENCH_PROCEED or an exit status. Either way, free `options`. */
int bench_options_parse(bench_options *options, bench_program program, int argc, char **argv);
void bench_options_free(bench_options *options);

#endif
