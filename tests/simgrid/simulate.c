/* Times calls under SimGrid, in hiercoll or in the simulated MPI library.
 *   simulate hiercoll|host allreduce:BYTES|bcast:BYTES...
 * All ranks start at one instant, and a call lasts until the last has finished. Every rank is a
 * coroutine of one process, so there are no globals here. */
#include "tests/simgrid/host.h"

#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Past this in all, the ranks' buffers are folded into one and results can't be checked. */
enum { MOST_CHECKED_BYTES = 256 << 20, MOST_BYTES = 1 << 30, ROOT = 1 };

/* Simulated seconds between calls, and before the first: far longer than any of them takes. */
static const double spacing = 4;

struct job {
    int rank, size;
    bool reduces;
    hiercoll_context *context; /* NULL for the host's own collectives */
};

static void require(bool condition, const char *complaint)
{
    if (condition)
        return;
    fprintf(stderr, "simulate: %s\n", complaint);
    abort();
}

static bool call(const struct job *job, const double *in, double *out, int count)
{
    if (job->context && job->reduces)
        return !hiercoll_allreduce(job->context, in, out, (size_t)count, HIERCOLL_DOUBLE,
                                   HIERCOLL_SUM);
    if (job->context)
        return !hiercoll_bcast(job->context, out, (size_t)count, HIERCOLL_DOUBLE, ROOT);
    if (job->reduces)
        return !MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return !MPI_Bcast(out, count, MPI_DOUBLE, ROOT, MPI_COMM_WORLD);
}

static double expected(const struct job *job, int i)
{
    return job->reduces ? job->size * (i + (job->size - 1) / 2.0) : i + ROOT;
}

static double time_call(const struct job *job, size_t bytes, double start)
{
    int count = (int)(bytes / sizeof(double));
    bool checked = bytes * (size_t)job->size <= MOST_CHECKED_BYTES;
    double *in = checked ? malloc(2 * bytes) : SMPI_SHARED_MALLOC(2 * bytes);
    require(in, "out of memory");
    double *out = in + count;
    for (int i = 0; checked && i < count; i++)
        in[i] = out[i] = i + job->rank;

    require(simgrid_get_clock() < start, "the previous call took too long");
    sg_actor_sleep_until(start);
    require(call(job, in, out, count), "the call failed");
    double seconds = simgrid_get_clock() - start;
    sg_actor_sleep_until(start + spacing / 2);

    for (int i = 0; checked && i < count; i++)
        require(out[i] == expected(job, i), "a wrong result");
    if (checked)
        free(in);
    else
        SMPI_SHARED_FREE(in);
    return seconds;
}

static double slowest(const struct job *job, double mine)
{
    for (int distance = 1; distance < job->size; distance *= 2) {
        double other = 0;
        if (job->rank % (2 * distance) == distance)
            MPI_Send(&mine, 1, MPI_DOUBLE, job->rank - distance, 0, MPI_COMM_WORLD);
        else if (job->rank % (2 * distance) == 0 && job->rank + distance < job->size)
            MPI_Recv(&other, 1, MPI_DOUBLE, job->rank + distance, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        mine = other > mine ? other : mine;
    }
    return mine;
}

static size_t read_call(const char *text, struct job *job)
{
    job->reduces = !strncmp(text, "allreduce:", strlen("allreduce:"));
    require(job->reduces || !strncmp(text, "bcast:", strlen("bcast:")),
            "a call is allreduce:BYTES or bcast:BYTES");
    char *end;
    size_t bytes = strtoul(strchr(text, ':') + 1, &end, 10);
    require(!*end && bytes && bytes <= MOST_BYTES && bytes % sizeof(double) == 0,
            "a size must be a multiple of 8, up to 1 GiB, in plain digits");
    return bytes;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    require(argc > 2, "give hiercoll or host, and calls such as bcast:4096");
    struct job job = {};
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.size);
    struct simulated_host host = {};
    hiercoll_runtime *runtime = nullptr;
    if (!strcmp(argv[1], "hiercoll")) {
        require(!simulated_runtime_create(&host, &runtime), "no runtime");
        job.context = hiercoll_runtime_world(runtime);
    }

    for (int i = 2; i < argc; i++) {
        bool reduced = job.reduces;
        size_t bytes = read_call(argv[i], &job);
        /* Some of SimGrid's algorithms make communicators in their first call. */
        if (i == 2 || job.reduces != reduced)
            time_call(&job, sizeof(double), spacing * (2 * i - 1));
        double seconds = slowest(&job, time_call(&job, bytes, spacing * 2 * i));
        if (job.rank == 0) {
            printf("%s %.1f\n", argv[i], seconds * 1e6);
            fflush(stdout);
        }
    }
    if (runtime)
        hiercoll_runtime_destroy(runtime);
    MPI_Finalize();
    return 0;
}
