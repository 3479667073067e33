/* The shim: an adapter that stands in for MPI's functions, and needs only mpi.h. */
#ifndef HC_ADAPTERS_SHIM_H
#define HC_ADAPTERS_SHIM_H

#include "common/communicator.h"
#include "common/handle_map.h"
#include "preload/preload.h"

#pragma GCC visibility push(hidden)

/* Each part claims its functions. */
void hc_collectives_attach(hc_intercept *intercept);
void hc_handles_attach(hc_intercept *intercept);
void hc_completion_attach(hc_intercept *intercept);
void hc_point_to_point_attach(hc_intercept *intercept);

/* For use with the lists of functions, where shim_Name stands in for MPI_Name. The conditional
 * makes the compiler compare their types. */
#define HC_INTERCEPT(Name, ...)                                                                    \
    if (hc_host.Name)                                                                              \
        intercept(#Name, true ? shim_##Name : hc_host.Name);

extern struct hc_map hc_shim_comms; /* to struct hc_comm */

/* NULL when out of memory. */
HC_COLD struct hc_comm *hc_shim_meet_comm(MPI_Comm handle);

HC_INLINE struct hc_comm *hc_shim_comm(MPI_Comm handle)
{
    struct hc_comm *comm = hc_map_find(&hc_shim_comms, (uintptr_t)handle);
    return HC_UNLIKELY(!comm) ? hc_shim_meet_comm(handle) : comm;
}

void hc_handles_close(void);

/* Hands an error to the communicator's error handler, and returns it. */
HC_COLD int hc_shim_raise(MPI_Comm comm, int code);

#pragma GCC visibility pop

#endif
