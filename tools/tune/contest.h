/* Times a cell's candidates. It is collective, and every rank comes to the same result. */
#ifndef TUNE_CONTEST_H
#define TUNE_CONTEST_H

#include "bench/measure.h"
#include "verdict.h"

typedef struct tune_arena {
    bench_harness harness;
    const hiercoll_survey *survey;
    double deadline; /* on rank 0's clock */
    bool wrong;      /* some algorithm gave a wrong result */
} tune_arena;

bench_cell tune_bench_cell(const tune_cell *cell);

/* Takes about one part in `cells_left` of the remaining time. `smaller` is the same collective's
 * previous cell, or NULL. */
void tune_contest(tune_arena *arena, tune_cell *cell, const tune_cell *smaller, size_t cells_left);

#endif
