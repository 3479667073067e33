/* What --soak adds to the random test: ranks that are late or stopped, and a watch on memory. */
#ifndef HC_TESTS_COLLECTIVES_SOAK_H
#define HC_TESTS_COLLECTIVES_SOAK_H

#include "tests/support/footprint.h"
#include "tests/support/random.h"

#include <time.h>

struct soak {
    struct random random;
    timer_t stop;
    struct footprint peaks[2]; /* of each half of the run */
};

void soak_begin(struct soak *soak, uint64_t seed, int rank);
/* Sometimes sleeps, and sometimes arranges to be stopped a moment later, wherever that falls. */
void soak_disturb(struct soak *soak);
/* `progress` runs from 0 to 1. */
void soak_sample(struct soak *soak, double progress);
/* Fails if the second half of the run held more than the first. */
void soak_end(struct soak *soak, bool speak);

#endif
