/* One run of the benchmark's MPI build, as a child process that prints CSV. */
#ifndef BENCH_JOB_H
#define BENCH_JOB_H

#include "../options.h"

#include <stdio.h>
#include <sys/types.h>

typedef struct bench_job {
    pid_t process;
    FILE *output;
    bool with_hiercoll;
} bench_job;

/* Both log their failures. */
bool bench_job_start(bench_job *job, const bench_options *options, bool with_hiercoll);
bool bench_job_finish(bench_job *job);

#endif
