/* The parts of hiercoll_launch. Every int that they return is an exit status. */
#ifndef HC_BOOTSTRAP_LAUNCH_H
#define HC_BOOTSTRAP_LAUNCH_H

#include "hiercoll.h"

/* How long ranks may go on after one has failed, so that they can notice and say why. */
constexpr double HC_LAUNCH_GRACE_SECONDS = 3.0;

typedef struct hc_job {
    hiercoll_launch_options options;
    hiercoll_rank_function function;
    void *argument;
} hc_job;

/* A rank's place in its job. The exchange never waits, so that a transport can be driven while
 * slower ranks finish; one is pending at a time, and `test` completes it. */
typedef struct hc_seat {
    int rank, size;
    hiercoll_exchange exchange;
    int (*test)(void *self, void *pending, bool *done);
} hc_seat;

/* A rank's whole life. *together says whether all ranks reached the end, and agreed on the status.
 */
int hc_launch_rank(const hc_job *job, const hc_seat *seat, bool *together);
int hc_launch_local(const hc_job *job);
int hc_launch_pmix(const hc_job *job);

double hc_launch_seconds(void);

#endif
