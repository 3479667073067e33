/* hiercoll-bench: the benchmark on the C API, with no MPI. */
#include "../sweep.h"
#include "compare.h"

#include <hiercoll.h>
#include <stdlib.h>
#include <string.h>

static int run_rank(hiercoll_context *world, void *options)
{
    bench_group group = {hiercoll_context_rank(world), hiercoll_context_size(world), world};
    return bench_sweep(group, options);
}

int main(int argc, char **argv)
{
    const char *launched_rank = getenv("PMIX_RANK");
    bench_program program = {"hiercoll-bench", .starts_ranks = true,
                             .silent = launched_rank && strcmp(launched_rank, "0") != 0};
    bench_options options;
    int status = bench_options_parse(&options, program, argc, argv);
    hiercoll_launch_options launch = {sizeof launch, .local_ranks = (int)options.ranks};
    if (status == BENCH_PROCEED && options.list)
        status = bench_sweep(
            (bench_group){program.silent, options.ranks ? (int)options.ranks : 1, nullptr},
            &options);
    else if (status == BENCH_PROCEED)
        status = options.compare ? bench_compare(&options)
                                 : hiercoll_launch(&launch, run_rank, &options);
    bench_options_free(&options);
    return status;
}
