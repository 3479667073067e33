/* From times to rules. Nothing here communicates. */
#ifndef TUNE_VERDICT_H
#define TUNE_VERDICT_H

#include <hiercoll.h>
#include <stdio.h>

enum { TUNE_MOST_CANDIDATES = 64, TUNE_PAIRS = 7 };

typedef struct tune_candidate {
    const char *name;
    double modelled, measured; /* seconds; the latter is 0 if it was not timed */
} tune_candidate;

/* One collective at one size. */
typedef struct tune_cell {
    hiercoll_collective collective;
    bool settled; /* otherwise time ran out */
    size_t bytes;
    tune_candidate candidates[TUNE_MOST_CANDIDATES]; /* the default comes first */
    size_t count;
    const char *winner; /* NULL if the default stands */
    double ratio;       /* of the winner's time to the default's */
} tune_cell;

/* Given a challenger's time over the default's in each pair of runs, returns the median if it is
 * below 1 by more than the noise, and otherwise 1. Sorts the ratios. */
double tune_judge(double ratios[TUNE_PAIRS]);

/* `cells` are one collective's, by rising size. Returns how many rules it printed. */
size_t tune_print_rules(FILE *out, const tune_cell *cells, size_t count);

#endif
