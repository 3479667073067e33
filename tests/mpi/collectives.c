/* The suite of tests/collectives as a plain MPI program. */
#include "tests/collectives/suite.h"
#include "tests/mpi/mpi_backend.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* MPICH 4.0 can hang in MPI_Finalize over TCP unless every pair of ranks has spoken and settled. */
static void settle(const struct group *world)
{
#if defined MPICH_NUMVERSION && MPICH_NUMVERSION < 40100000
    const char *transports = getenv("UCX_TLS");
    int token = 0;
    if (!transports || !strstr(transports, "tcp"))
        return;
    /* Twice, in place of a barrier, which the host would not see. */
    for (int i = 0; i < 2 * world->size; i++) {
        int step = i % world->size;
        MPI_Sendrecv_replace(&token, 1, MPI_INT, (world->rank + step) % world->size, 1,
                             (world->rank + world->size - step) % world->size, 1, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
    }
    usleep(200000);
#endif
    (void)world;
}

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
    settle(&world.group);
    MPI_Finalize();
    test_watch(0);
    return status;
}
