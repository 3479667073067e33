/* One rank's part in one call, checked against the serial reference. */
#ifndef HC_TESTS_COLLECTIVES_TRIAL_H
#define HC_TESTS_COLLECTIVES_TRIAL_H

#include "tests/collectives/spec.h"

struct trial;

/* Makes the buffers and types. For a persistent call it is collective. */
struct trial *trial_create(struct group *group, const struct spec *spec);
void trial_destroy(struct trial *trial);

/* Writes new inputs and makes, starts or restarts the call. */
void trial_start(struct trial *trial);
bool trial_test(struct trial *trial);
/* Waits, checks the result, the inputs, the gaps and the guards, and overwrites the buffers. */
void trial_finish(struct trial *trial);

/* All of the above, in any mode. */
void trial_run(struct group *group, const struct spec *spec);

/* Goes before the description of a call in this thread's failures. */
[[gnu::format(printf, 1, 2)]] void trial_set_context(const char *format, ...);
const char *trial_context(void);

/* As JSON keyed like HIERCOLL_REPORT: this process's calls that moved data. */
void trial_print_tally(FILE *to);

#endif
