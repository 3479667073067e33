/* Calls that wait in a context's queue. */
#ifndef HC_CORE_REQUEST_H
#define HC_CORE_REQUEST_H

#include "core/context.h"

struct hc_check;

struct hiercoll_request {
    atomic_bool complete;
    hiercoll_status status;
    hiercoll_context *context;
    /* The rest is guarded by the runtime's lock. */
    bool persistent;
    bool abandoned; /* freed by the user, but still in a queue */
    bool queued;    /* in the context's queue, or among those whose callback is due */
    hiercoll_callback callback;
    void *user;
    struct hc_check *check;            /* under HIERCOLL_CHECK, what runs before the job */
    hiercoll_request *next;            /* in its queue, or among the spares */
    hiercoll_request *sibling, **link; /* among all of the context's */
    struct hc_job job;
    hiercoll_call call; /* if persistent */
};

/* These need the runtime's lock. */

/* Advances the context's queue. Unless `hosted`, it stops short of anything that calls the host.
 * Returns whether something moved. */
bool hc_requests_advance(hiercoll_context *context, unsigned patience, bool hosted);
/* Takes a request off runtime->finished, or returns false. The caller runs the callback. */
bool hc_request_take_callback(hiercoll_runtime *runtime, hiercoll_callback *callback, void **user,
                              hiercoll_status *status);
void hc_requests_dispose(hiercoll_context *context);

/* Has progress drive a new context's exchange, even if no call ever queues behind it. */
void hc_request_await_exchange(hiercoll_context *context);

/* An allgather of bytes, or their maximum by an allreduce, that the report leaves out. */
hiercoll_status hc_run_internally(hiercoll_context *context, hiercoll_collective collective,
                                  const void *send, void *receive, size_t bytes);

/* A blocking call that has to go through the queue. */
hiercoll_status hc_request_run(hiercoll_context *context, const struct hc_job *job);

/* Counts a call that moves no bytes, and so never reaches the executor. */
void hc_report_empty(const hiercoll_context *context, const struct hc_job *job);

#endif
