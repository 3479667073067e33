/* When a communicator gets a context, and which of its calls may use it. Every decision here
 * depends only on what all of its ranks know alike. */
#ifndef HC_ADAPTERS_COMMUNICATOR_H
#define HC_ADAPTERS_COMMUNICATOR_H

#include <sys/queue.h>

#include "common/operands.h"

#pragma GCC visibility push(hidden)

enum hc_mode { HC_BLOCKING, HC_NONBLOCKING, HC_PERSISTENT };

struct hc_comm {
    const char *refusal; /* if set, why every call goes to the host */
    hiercoll_context *context;
    bool open; /* calls may use the context without asking hc_comm_admit */
    int rank, size;
    MPI_Comm handle;
    unsigned calls; /* that moved data, before it had a context */

    struct hc_operands operands; /* of blocking calls */
    LIST_ENTRY(hc_comm) link;    /* while it has a context */
};

/* Local. `comm` must be zeroed, and must not move. */
void hc_comm_init(struct hc_comm *comm, MPI_Comm handle);
/* Local. Pending requests still complete. */
void hc_comm_release(struct hc_comm *comm);

/* Decides on a call while `comm` is not open, and may set up its context. Returns MPI_SUCCESS if
 * the call is to use the context, HC_TO_HOST, or an error. */
HC_COLD int hc_comm_admit(struct hc_comm *comm, const char *name, enum hc_mode mode,
                          const hiercoll_call *call);

/* The runtime is about to take all contexts with it. */
void hc_comms_close(void);

#pragma GCC visibility pop

#endif
