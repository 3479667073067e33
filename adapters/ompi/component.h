/* hiercoll as a coll component of Open MPI 4.1. */
#ifndef HC_ADAPTERS_COMPONENT_H
#define HC_ADAPTERS_COMPONENT_H

#include <ompi_config.h>

#include <ompi/communicator/communicator.h>
#include <ompi/mca/coll/coll.h>

#include "common/call.h"

#pragma GCC visibility push(hidden)

typedef struct {
    mca_coll_base_module_t super;
    struct hc_comm comm;
    bool declined; /* the blocking call that is under way, before Open MPI saw it */
    mca_coll_base_comm_coll_t previous; /* each module in it is retained */
} hc_module_t;

OBJ_CLASS_DECLARATION(hc_module_t);

/* NULL when out of memory. */
mca_coll_base_module_t *hc_module_create(void);
/* Lets the modules of the two predefined communicators take calls, now that there is a runtime. */
void hc_modules_start(void);

/* Returns as hc_run does. */
int hc_component_begin(struct hc_comm *comm, const struct hc_mpi_call *call, enum hc_mode mode,
                       ompi_request_t **result);

#pragma GCC visibility pop

#endif
