/* The host's point-to-point and allgather, as hiercoll's callbacks. */
#ifndef HC_ADAPTERS_CHANNEL_H
#define HC_ADAPTERS_CHANNEL_H

#include "common/process.h"

#pragma GCC visibility push(hidden)

/* On hc_process.channel. */
hiercoll_host hc_channel_host(void);
hiercoll_exchange hc_channel_exchange(void);

/* Makes a handle for the host's test callback out of a request on a communicator of the program's,
 * which is kept alive until the request is complete. NULL when out of memory. */
void *hc_channel_adopt(MPI_Request request, MPI_Comm comm);

#pragma GCC visibility pop

#endif
