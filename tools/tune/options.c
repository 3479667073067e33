#include "options.h"

#include "bench/cell.h"
#include "command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const tune_mpi_names[TUNE_MPIS] = {"auto", "none", "openmpi", "mpich"};

/* A rank knows only its own share of these, so no rule can go by their size. */
static const unsigned sizeless =
    1U << BENCH_GATHERV | 1U << BENCH_SCATTERV | 1U << BENCH_ALLTOALLV | 1U << BENCH_ALLTOALLW;

enum { MPI = 256 };

static const char help[] =
    "Usage: [mpirun ...] hiercoll-tune [OPTION]...\n"
    "Times the algorithms on this layout, and writes rules for those that beat the default.\n"
    "Use the file with HIERCOLL_CONFIG=FILE.\n\n"
    "  -o, --output FILE       where rank 0 writes the rules; - is standard output (hiercoll.ini)\n"
    "  -t, --time TIME         the budget for the whole run: seconds, or 500ms, 90s (60s)\n"
    "  -c, --collectives LIST  MPI's names in lower case, or 'all'\n"
    "                          (barrier,bcast,reduce,allreduce,allgather,alltoall)\n"
    "  -m, --sizes SIZES       bytes in a rank's block: 8,4K or FIRST:LAST[:FACTOR] (8:2M:4)\n"
    "  -n, --ranks N           local ranks to start without a launcher (one per core)\n"
    "      --mpi MPI           run inside openmpi or mpich, on the transport that its jobs get, "
    "or\n"
    "                          none, as programs on the C API do (auto: go by the launcher)\n";

static const struct option long_options[] = {
    {"output", required_argument, nullptr, 'o'},
    {"time", required_argument, nullptr, 't'},
    {"collectives", required_argument, nullptr, 'c'},
    {"sizes", required_argument, nullptr, 'm'},
    {"ranks", required_argument, nullptr, 'n'},
    {"mpi", required_argument, nullptr, MPI},
    {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, 'V'},
    {},
};

/* The benchmark's bare numbers are milliseconds, which nobody means here. */
static bool parse_budget(const char *text, double *seconds, bench_complaint *why)
{
    char with_unit[64];
    (void)snprintf(with_unit, sizeof with_unit, "%ss", text);
    bool bare = text[strspn(text, "0123456789. ")] == '\0';
    return bench_parse_seconds(bare ? with_unit : text, seconds, why);
}

static bool take(void *result, int key, const char *text, bench_complaint *why)
{
    tune_options *to = result;
    switch (key) {
    case 'o':
        to->output = text;
        return *text || bench_complain(why, "the name is empty");
    case 't':
        return parse_budget(text, &to->budget, why);
    case 'c':
        return bench_parse_names(text, bench_collective_names, BENCH_COLLECTIVES, &to->collectives,
                                 why);
    case 'm':
        return bench_parse_sizes(text, to->sizes, &to->size_count, TUNE_MOST_SIZES, why);
    case 'n':
        return bench_parse_whole(text, 1, 1024, &to->ranks, why);
    default:
        return bench_parse_name(text, tune_mpi_names, TUNE_MPIS, &to->mpi, why);
    }
}

static int compare_sizes(const void *left, const void *right)
{
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return (a > b) - (a < b);
}

static void tidy_sizes(tune_options *options)
{
    size_t kept = 0;
    qsort(options->sizes, options->size_count, sizeof(size_t), compare_sizes);
    for (size_t i = 0; i < options->size_count; i++) {
        size_t bytes = (options->sizes[i] + sizeof(double) - 1) / sizeof(double) * sizeof(double);
        if (kept == 0 || options->sizes[kept - 1] != bytes)
            options->sizes[kept++] = bytes;
    }
    options->size_count = kept;
}

static bool finish(void *result, bench_complaint *why)
{
    tune_options *to = result;
    if (to->collectives == (1U << BENCH_COLLECTIVES) - 1)
        to->collectives &= ~sizeless;
    if (to->collectives & sizeless)
        return bench_complain(why, "gatherv, scatterv, alltoallv and alltoallw can't be tuned: "
                                   "their ranks share no size to choose by");
    if (to->ranks && to->mpi >= TUNE_OPEN_MPI)
        return bench_complain(why, "with --mpi, give the number of ranks to mpirun");
    if (!to->collectives)
        take(to, 'c', "barrier,bcast,reduce,allreduce,allgather,alltoall", why);
    if (!to->size_count)
        take(to, 'm', "8:2M:4", why);
    tidy_sizes(to);
    return true;
}

int tune_options_parse(tune_options *options, int argc, char **argv)
{
    *options = (tune_options){.budget = 60, .output = "hiercoll.ini"};
    command tune = {"hiercoll-tune",        help, ":hVo:t:c:m:n:", long_options, take, finish,
                    command_is_later_rank()};
    return command_parse(&tune, argc, argv, options);
}
