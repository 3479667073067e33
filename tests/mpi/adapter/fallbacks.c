/* Calls that the host must get: the program sees its error class, or its result. */
#include <stdio.h>

#include "cases.h"

static int handled, handled_class;

static void count_error(MPI_Comm *, int *code, ...)
{
    handled++;
    MPI_Error_class(*code, &handled_class);
}

static void print(const char *call, int code)
{
    int class;
    MPI_Error_class(code, &class);
    if (rank == 0)
        printf("%s: returned class %d; handled %d, of class %d\n", call, class, handled,
               handled_class);
    handled = handled_class = 0;
}

#define PRINT(call) print(#call, call)

static void print_bad_arguments(MPI_Comm comm)
{
    int in[4] = {}, out[4], negative[] = {-1, -1}, places[] = {0, 1};
    MPI_Datatype uncommitted;
    MPI_Request request;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    PRINT(MPI_Bcast(in, -1, MPI_BYTE, 0, comm));
    PRINT(MPI_Bcast(in, 1, MPI_INT, 2, comm));
    PRINT(MPI_Bcast(in, 1, MPI_INT, -7, comm));
    PRINT(MPI_Bcast(in, 1, MPI_DATATYPE_NULL, 0, comm));
    PRINT(MPI_Bcast(in, 1, uncommitted, 0, comm));
    PRINT(MPI_Barrier(MPI_COMM_NULL));
    PRINT(MPI_Allreduce(in, out, 1, MPI_INT, MPI_OP_NULL, comm));
    PRINT(MPI_Allreduce(in, out, 1, MPI_FLOAT, MPI_BAND, comm));
    PRINT(MPI_Allreduce(in, out, 1, MPI_INT, MPI_MAXLOC, comm));
    PRINT(MPI_Allreduce(in, in, 2, MPI_INT, MPI_SUM, comm));
    PRINT(MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm));
    PRINT(MPI_Alltoallv(in, negative, places, MPI_INT, out, negative, places, MPI_INT, comm));
    PRINT(MPI_Gather(in, -1, MPI_INT, out, 1, MPI_INT, 0, comm));
    PRINT(MPI_Ibcast(in, 1, MPI_INT, 2, comm, &request));
    MPI_Type_commit(&uncommitted);
    PRINT(MPI_Allreduce(in, out, 1, uncommitted, MPI_SUM, comm));
    MPI_Type_free(&uncommitted);
}

void print_fallbacks(void)
{
    MPI_Errhandler handler;
    MPI_Comm comm;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    print_bad_arguments(MPI_COMM_WORLD);
    print_bad_arguments(comm);

    /* The standard has no sum of characters, but the hosts do. */
    char sum = 0;
    PRINT(MPI_Allreduce(&(char){3}, &sum, 1, MPI_CHAR, MPI_SUM, MPI_COMM_WORLD));
    REQUIRE(sum == 6);

    MPI_Comm_free(&comm);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Errhandler_free(&handler);
}
