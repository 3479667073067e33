/* One launched rank, from its runtime's creation to the agreed exit status. */
#include "bootstrap/launch.h"

#include "core/log.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

double hc_launch_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* A process's status has eight bits, and a failure must not wrap to success. */
static int exit_status(int returned) { return returned & ~0xff ? EXIT_FAILURE : returned; }

/* A rank that failed waits only briefly: the others may be in a collective that it left out. */
static bool gather_statuses(const hc_seat *seat, hiercoll_runtime *runtime, int status, int *all)
{
    double deadline = status ? hc_launch_seconds() + HC_LAUNCH_GRACE_SECONDS / 3 : INFINITY;
    void *pending = nullptr;
    if (seat->exchange.allgather(seat->exchange.self, &status, all, sizeof status, &pending))
        return false;
    for (bool done = !pending; !done;) {
        if (seat->test(seat->exchange.self, pending, &done))
            return false;
        if (!done && hc_launch_seconds() > deadline)
            return false;
        if (!done && hiercoll_progress(runtime) == 0)
            nanosleep(&(struct timespec){.tv_nsec = 200000}, nullptr);
    }
    return true;
}

static bool agree_on_status(const hc_seat *seat, hiercoll_runtime *runtime, int *status)
{
    int *all = calloc((size_t)seat->size, sizeof *all);
    bool agreed = all && gather_statuses(seat, runtime, *status, all);
    for (int rank = seat->size - 1; agreed && rank >= 0; rank--)
        if (all[rank])
            *status = all[rank];
    free(all);
    return agreed;
}

int hc_launch_rank(const hc_job *job, const hc_seat *seat, bool *together)
{
    *together = false;
    if (job->options.before_runtime) {
        int status = job->options.before_runtime(seat->rank, seat->size, job->argument);
        if (status)
            return exit_status(status);
    }
    hiercoll_runtime_options options = {
        .struct_size = sizeof options,
        .rank = seat->rank,
        .size = seat->size,
        .flags = job->options.flags,
        .exchange = seat->exchange,
        .host = {.self = seat->exchange.self, .test = seat->test},
        .settings = job->options.settings,
    };
    hiercoll_runtime *runtime = nullptr;
    hiercoll_status created = hiercoll_runtime_create(&options, &runtime);
    if (created != HIERCOLL_OK) {
        if (seat->rank == 0)
            hc_log("launch: no runtime: %s", hiercoll_status_string(created));
        return EXIT_FAILURE;
    }

    int status = exit_status(job->function(hiercoll_runtime_world(runtime), job->argument));
    (void)fflush(nullptr);
    *together = agree_on_status(seat, runtime, &status);
    if (!*together) /* destroying is collective, so the runtime goes with the process */
        return status ? status : EXIT_FAILURE;
    hiercoll_runtime_destroy(runtime);
    return status;
}
