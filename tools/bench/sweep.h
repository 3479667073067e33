#ifndef BENCH_SWEEP_H
#define BENCH_SWEEP_H

#include "options.h"

/* Where three columns stand in a CSV row, from 0. */
enum { BENCH_RANKS_COLUMN = 6, BENCH_SLOWEST_COLUMN = 8, BENCH_DISTANCE_COLUMN = 15 };

/* Collective: times every cell, and rank 0 prints them. Returns an exit status. */
int bench_sweep(bench_group group, const bench_options *options);

#endif
