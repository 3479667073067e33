/* The back end of tests/collectives that calls plain MPI. */
#ifndef HC_TESTS_MPI_MPI_BACKEND_H
#define HC_TESTS_MPI_MPI_BACKEND_H

#include "tests/collectives/backend.h"

#include <mpi.h>

struct mpi_group {
    struct group group;
    MPI_Comm comm;
};

/* The handles of a hiercoll_call, as this back end means them. */
struct hiercoll_type {
    MPI_Datatype handle;
    bool derived;
};

struct hiercoll_op {
    MPI_Op handle;
    bool users;
};

struct mpi_group mpi_world(void);

static inline MPI_Comm comm_of(const struct group *group)
{
    return ((const struct mpi_group *)group)->comm;
}

#endif
