/* Tells ranks on other nodes that a context has failed, as a mailbox tells those on this one.
 *
 * The rank that fails sends each of them a notice, on a tag that no context has. A rank that has
 * stalled for a while posts a receive for one from each rank that it waits for, and leaves it
 * posted until the runtime ends. So a healthy job sends nothing and cancels nothing on its way. */
#ifndef HC_CORE_NOTICE_H
#define HC_CORE_NOTICE_H

#include "hiercoll.h"

struct hc_notice;

/* Guarded by the network's lock. */
struct hc_notices {
    struct hc_notice *sent, *received;
    bool busy; /* the host's callbacks may come back here */
};

/* For a failed context. It does nothing the second time, and never waits. */
void hc_notices_send(hiercoll_context *context);
/* Why that rank of the context gave up, or HIERCOLL_OK if it is not known to have. */
hiercoll_status hc_notice_from(const hiercoll_context *context, int rank);
/* Gives unsent notices a moment, then withdraws all. */
void hc_notices_close(hiercoll_runtime *runtime);

#endif
