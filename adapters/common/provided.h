/* What the common code needs from the parts that it is linked with. */
#ifndef HC_ADAPTERS_PROVIDED_H
#define HC_ADAPTERS_PROVIDED_H

#include "common/process.h"

#pragma GCC visibility push(hidden)

struct hc_comm;

/* ---- From the family of MPIs: ompi/family.c or mpich/family.c ---- */

/* Returns whether the host can be made to call hiercoll_progress while it waits. */
bool hc_family_open(void);
/* Makes it do so while requests are pending. Called after each start, so it must be cheap. */
void hc_family_hook(void);
void hc_family_close(void);

/* Advance the host, and test one of its requests. Both may be called from within the hook. */
void hc_family_progress(void);
int hc_family_test(MPI_Request *request, int *done);

/* False for a handle that the host would refuse to be asked about. */
bool hc_family_may_be_comm(MPI_Comm comm);
bool hc_family_may_be_op(MPI_Op op);

/* Whether the host, if it checks arguments, refuses this reduction from and to one buffer. */
bool hc_family_refuses_alias(hiercoll_collective collective, size_t count);

/* ---- From the adapter: the shim or the component ---- */

/* The host's own allgather of bytes; the blocking one if `request` is NULL. */
int hc_adapter_allgather(struct hc_comm *comm, const void *mine, void *all, int bytes,
                         MPI_Request *request);

/* Whether MPI_Type_get_envelope may be asked about it. */
bool hc_adapter_can_decode(MPI_Datatype type);

/* A held handle stays valid even if the program frees it. Holding fails when out of memory. */
bool hc_adapter_hold_type(MPI_Datatype type);
void hc_adapter_release_type(MPI_Datatype type);
bool hc_adapter_hold_op(MPI_Op op);
void hc_adapter_release_op(MPI_Op op);

/* Called in MPI_Finalize, once the runtime is gone and while MPI still works. */
void hc_adapter_stop(void);

#pragma GCC visibility pop

#endif
