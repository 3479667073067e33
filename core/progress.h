/* Advancing queued requests, and how to wait. */
#ifndef HC_CORE_PROGRESS_H
#define HC_CORE_PROGRESS_H

#include "core/runtime.h"

enum { HC_FULL_PATIENCE = 64 };

static inline unsigned hc_patience(const hiercoll_runtime *runtime)
{
    return atomic_load_explicit(&runtime->patience, memory_order_relaxed);
}

/* Gives every active context a turn and runs the callbacks that are due, unless another thread or
 * an outer call is doing so. Returns whether anything moved. */
bool hc_progress(hiercoll_runtime *runtime, unsigned patience);
/* The same without callbacks, for a caller that holds the lock. See hc_requests_advance. */
bool hc_progress_locked(hiercoll_runtime *runtime, unsigned patience, bool hosted);

/* Make a new one whenever something moves. */
struct hc_waiter {
    bool lopsided; /* in the awaited call, one rank has much more to do than the others */
    unsigned turns, lone_yields;
    uint64_t since;
};

struct hc_job;
struct hc_waiter hc_waiter_for(const struct hc_job *job);

/* Between fruitless looks: drives the host, then spins, yields or sleeps. */
void hc_wait_turn(hiercoll_runtime *runtime, struct hc_waiter *waiter);

/* backstop.c. The first needs the lock, and is called whenever a request becomes pending. */
void hc_backstop_alert(hiercoll_runtime *runtime);
void hc_backstop_stop(hiercoll_runtime *runtime);

#endif
