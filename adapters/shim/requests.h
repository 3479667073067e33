/* The shim's requests. The program gets a token: a persistent receive of the host's that is never
 * started. It converts to and from Fortran like any request, the host passes over it in an array,
 * and it is reused, so a collective creates nothing in the host. */
#ifndef HC_ADAPTERS_REQUESTS_H
#define HC_ADAPTERS_REQUESTS_H

#include "shim/shim.h"

#pragma GCC visibility push(hidden)

struct hc_request {
    hiercoll_request *collective; /* NULL while in the pool */
    MPI_Request token;
    MPI_Comm comm;
    bool persistent;
    bool active; /* started, and not yet completed by a wait or a test */
    struct hc_request *next_spare;
    struct hc_operands operands;
};

extern struct hc_map hc_shim_requests; /* from tokens */

/* NULL for a request of the host's own. */
static inline struct hc_request *hc_request_find(MPI_Request handle)
{
    struct hc_request *request = hc_map_find(&hc_shim_requests, (uintptr_t)handle);
    return request && request->collective ? request : nullptr;
}

/* NULL when out of memory. */
struct hc_request *hc_request_take(void);
void hc_request_give_back(struct hc_request *request);
void hc_requests_close(void);

/* Advances hiercoll where the host has no hook to do so, and returns whether that is still needed.
 * If so, a blocking call had better poll than leave our requests to hiercoll's sleepy thread. */
static inline bool hc_shim_must_poll(void)
{
    return hc_process.polling && hiercoll_progress(hc_process.runtime) > 0;
}

/* Call between polls, with a counter that starts at 0. Most hosts never yield the core. */
void hc_shim_pause(unsigned *polls);

/* MPI_Wait for one of the host's own requests. */
int hc_shim_wait_host(MPI_Request *request, MPI_Status *status);

#pragma GCC visibility pop

#endif
