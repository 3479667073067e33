/* Under an adapter, hiercoll's errors reach the communicator's error handler. For two ranks.
 *
 *     HIERCOLL_CHECK=1 mpi-errors mismatch
 *     HIERCOLL_TIMEOUT=0.2 mpi-errors blocking|nonblocking */
#include "tests/support/watch.h"

#include <mpi.h>
#include <string.h>

enum { COUNT = 20000 }; /* long enough for an adapter to take at once */

static int handled, in[COUNT + 1], out[COUNT + 1];

static void count_error(MPI_Comm *, int *code, ...) { handled += *code != MPI_SUCCESS; }

static void expect_error(MPI_Comm comm, int count, int nonblocking)
{
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
#if OMPI_MAJOR_VERSION == 4 /* its MPI_Wait raises a collective's error there */
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
#endif
    MPI_Errhandler_free(&handler);
    handled = 0;
    int code = nonblocking ? MPI_Iallreduce(in, out, count, MPI_INT, MPI_SUM, comm, &request)
                           : MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, comm);
    if (nonblocking && code == MPI_SUCCESS)
        code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(code != MPI_SUCCESS && handled == 1);
}

static void mismatch(int rank)
{
    for (int nonblocking = 0; nonblocking < 2; nonblocking++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Allreduce(in, out, COUNT, MPI_INT, MPI_SUM, comm);
        expect_error(comm, COUNT + rank, nonblocking);
        MPI_Comm_free(&comm);
    }
}

int main(int count, char **arguments)
{
    int rank;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    REQUIRE(count == 2);
    test_watch(30);
    if (strcmp(arguments[1], "mismatch") == 0) {
        mismatch(rank);
    } else if (rank == 0) {
        expect_error(MPI_COMM_WORLD, COUNT, strcmp(arguments[1], "nonblocking") == 0);
        MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        /* What rank 0 left might complete an allreduce, but not a barrier after it. */
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        REQUIRE(MPI_Allreduce(in, out, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD) ||
                MPI_Barrier(MPI_COMM_WORLD));
    }
    return MPI_Finalize();
}
