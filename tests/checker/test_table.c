/* Every row of the algorithm table, and selection, under the checker.
 * For a longer or narrower run: test_table [SEED [WORLDS [COLLECTIVE [ALGORITHM]]]] */
#include "algorithms/select.h"
#include "tests/checker/sweep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RANDOM_WORLDS = 40, MOST_RANDOM_RANKS = 40 };

static bool check(const struct hc_algorithm *algorithm, hiercoll_collective collective,
                  uint64_t seed, int worlds)
{
    struct sweep sweep = {algorithm, collective, checker_mix(seed) + collective, 0, 0};
    sweep_rank_counts(&sweep);
    /* A flat algorithm does not look at the layout. */
    bool flat = algorithm && algorithm->medium != HC_COMPOSED;
    sweep_random_worlds(&sweep, flat ? worlds / 8 : worlds, MOST_RANDOM_RANKS);
    printf("%-21s %-26s %5zu passed, %zu failed\n", checker_collectives[collective].name,
           algorithm ? algorithm->name : "(selection)", sweep.passed, sweep.failed);
    fflush(stdout);
    return sweep.passed > 0 && sweep.failed == 0;
}

static bool wanted(const char *filter, const char *name)
{
    return !filter || !strcmp(filter, "all") || !strcmp(filter, name);
}

int main(int argc, char **argv)
{
    uint64_t seed = argc > 1 ? strtoull(argv[1], nullptr, 0) : 1;
    int worlds = argc > 2 ? (int)strtol(argv[2], nullptr, 0) : RANDOM_WORLDS, checked = 0;
    const char *only_collective = argc > 3 ? argv[3] : nullptr,
               *only = argc > 4 ? argv[4] : nullptr;
    bool good = true;
    for (hiercoll_collective c = 0; c < HIERCOLL_COLLECTIVE_COUNT; c++) {
        if (!wanted(only_collective, checker_collectives[c].name))
            continue;
        /* The table's NULL stands for selection. */
        const struct hc_algorithm *const *row = hc_algorithms;
        do {
            if (*row && !hc_among(c, (*row)->serves))
                continue;
            if (!wanted(only, *row ? (*row)->name : "selection"))
                continue;
            good &= check(*row, c, seed, worlds);
            checked++;
        } while (*row++);
    }
    if (!checked)
        fputs("test_table: no such collective or algorithm\n", stderr);
    return good && checked ? EXIT_SUCCESS : EXIT_FAILURE;
}
