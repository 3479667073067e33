/* The suite of tests/collectives as a plain MPI program. */
#include "tests/collectives/suite.h"
#include "tests/mpi/mpi_backend.h"

int main(int argc, char **argv)
{
    struct options options = options_parse(argc, argv);
    int provided;
    test_note("in MPI_Init");
    test_watch(60);
    MPI_Init_thread(&argc, &argv, options.threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    struct mpi_group world = mpi_world();
    int status = suite_run_all(&world.group, &options);
    trial_set_context("in MPI_Finalize");
#if defined MPICH_NUMVERSION && MPICH_NUMVERSION < 40100000
    test_watch(8); /* over TCP it often hangs here by itself */
#endif
    MPI_Finalize();
    test_watch(0);
    return status;
}
