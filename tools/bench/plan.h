#ifndef BENCH_PLAN_H
#define BENCH_PLAN_H

#include "options.h"

/* Returns how many cells the options ask for, and fills `cells` unless it is NULL. Reductions that
 * MPI does not define are left out. */
size_t bench_list_cells(const bench_options *options, bench_cell *cells);

#endif
