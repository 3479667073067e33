#ifndef BENCH_COMPARE_H
#define BENCH_COMPARE_H

#include "../options.h"

/* Runs the MPI build with and without hiercoll-run, in turn, and prints both times and their
 * ratio. Returns an exit status. */
int bench_compare(const bench_options *options);

#endif
