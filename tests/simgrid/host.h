/* hiercoll's host on SimGrid's MPI. Simulated time passes only while a rank is blocked, so a
 * transfer is found complete in `idle`, never by polling. */
#ifndef HC_TESTS_SIMGRID_HOST_H
#define HC_TESTS_SIMGRID_HOST_H

#include "hiercoll.h"

#include <mpi.h>

enum { SIMULATED_TRANSFERS = 1024 };

struct simulated_host {
    int used; /* requests past this one are all free */
    MPI_Request requests[SIMULATED_TRANSFERS];
    bool taken[SIMULATED_TRANSFERS];
};

/* Collective over MPI_COMM_WORLD. `host` begins zeroed, and must outlive the runtime. */
hiercoll_status simulated_runtime_create(struct simulated_host *host, hiercoll_runtime **runtime);

#endif
