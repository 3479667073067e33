/* The benchmark as a plain MPI program. It knows nothing of hiercoll. */
#include "../sweep.h"

#include <errno.h>
#include <mpi.h>

int main(int argc, char **argv)
{
    bench_group group = {};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &group.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &group.size);

    bench_options options;
    bench_program program = {program_invocation_short_name, .silent = group.rank != 0};
    int status = bench_options_parse(&options, program, argc, argv);
    if (status == BENCH_PROCEED)
        status = bench_sweep(group, &options);
    bench_options_free(&options);
    MPI_Finalize();
    return status;
}
