#include "core/progress.h"

#include "core/clock.h"
#include "core/request.h"

#include <sched.h>

enum {
    SPINNING_TURNS = 4,
    /* On shared cores most waits end within so many yields, and each rank pays for what the others
     * do between theirs. */
    BARE_TURNS = 16,
    /* In nanoseconds. A yield that takes longer than this has let another thread run. */
    LONE_YIELD = 1500,
    /* By now a nap is a small share of the wait. */
    NAP_AFTER = 10 * 1000 * 1000,
    NAP = 50 * 1000,
    /* Where ranks share cores, a scheduler that is fair to sessions gives a rank that only yields
     * as much time as one that works. So there a rank dozes after so many yields to nobody.
     * Not across nodes, where a link falls idle unless its ranks keep polling. */
    YIELDS_BEFORE_DOZING = 128,
    YIELDS_IF_LOPSIDED = 3,
    LONG_CALL = 1 << 20,
    DOZE = 1000, /* the timer's slack comes on top */
};

bool hc_progress_locked(hiercoll_runtime *runtime, unsigned patience, bool hosted)
{
    if (runtime->advancing)
        return false;
    runtime->advancing = true;
    runtime->unhosted = !hosted;
    bool moved = false;
    for (hiercoll_context **link = &runtime->active; *link;) {
        hiercoll_context *context = *link;
        if (context->first || context->exchanging)
            moved |= hc_requests_advance(context, patience, hosted);
        /* The host's callbacks may have put others in front. */
        while (*link != context)
            link = &(*link)->next_active;
        if (context->first || context->exchanging) {
            link = &context->next_active;
            patience = 0;
            continue;
        }
        *link = context->next_active;
        context->active = false;
        hc_context_unreference(context);
    }
    runtime->advancing = runtime->unhosted = false;
    return moved;
}

bool hc_progress(hiercoll_runtime *runtime, unsigned patience)
{
    if (!hc_try_lock(runtime, &runtime->lock))
        return false;
    atomic_store_explicit(&runtime->polled, true, memory_order_relaxed);
    bool moved = hc_progress_locked(runtime, patience, true);
    hiercoll_callback callback;
    hiercoll_status status;
    void *user;
    while (runtime->finished && !runtime->advancing &&
           hc_request_take_callback(runtime, &callback, &user, &status)) {
        hc_unlock(runtime, &runtime->lock);
        callback(user, status);
        if (!hc_try_lock(runtime, &runtime->lock))
            return true;
        moved = true;
    }
    hc_unlock(runtime, &runtime->lock);
    return moved;
}

size_t hiercoll_progress(hiercoll_runtime *runtime)
{
    if (!runtime || !atomic_load_explicit(&runtime->pending, memory_order_relaxed))
        return 0;
    hc_progress(runtime, 0);
    return atomic_load_explicit(&runtime->pending, memory_order_acquire);
}

/* Bindings don't tell the whole story: other jobs, containers and threads take cores too. So the
 * scheduler's answer to a yield decides whether the next wait spins first. Returns whether
 * another thread ran. */
static bool yield(hiercoll_runtime *runtime, uint64_t now)
{
    sched_yield();
    unsigned patience = hc_patience(runtime);
    bool shared = hc_nanoseconds() - now > LONE_YIELD;
    if (shared)
        patience /= 4;
    else if (patience < HC_FULL_PATIENCE && !runtime->machine.crowded)
        patience = patience < HC_FULL_PATIENCE / 2 ? 2 * patience + 1 : HC_FULL_PATIENCE;
    atomic_store_explicit(&runtime->patience, patience, memory_order_relaxed);
    return shared;
}

struct hc_waiter hc_waiter_for(const struct hc_job *job)
{
    return (struct hc_waiter){.lopsided = job->longest >= LONG_CALL &&
                                          hc_among(job->key.collective, HC_ROOTED)};
}

void hc_wait_turn(hiercoll_runtime *runtime, struct hc_waiter *waiter)
{
    const hiercoll_host *host = &runtime->host;
    bool spinning = hc_patience(runtime) == HC_FULL_PATIENCE, yielded = false;
    bool crowded_node = runtime->machine.crowded && runtime->neighbour_count == runtime->size;
    if (++waiter->turns <= BARE_TURNS && crowded_node && !waiter->lopsided) {
        sched_yield();
        return;
    }
    /* A host that shares its core may yield in its progress function, and once a turn is enough. */
    if (host->progress && (spinning || host->idle)) {
        host->progress(host->self);
    } else if (host->progress && waiter->turns % SPINNING_TURNS == 0) {
        uint64_t before = hc_nanoseconds();
        host->progress(host->self);
        yielded = hc_nanoseconds() - before > LONE_YIELD;
    }
    if (runtime->net && !runtime->net->calls_host && hc_try_lock(runtime, runtime->net_lock)) {
        runtime->net->progress(runtime->net);
        hc_unlock(runtime, runtime->net_lock);
    }
    if (host->idle) {
        host->idle(host->self);
        return;
    }
    if (yielded || (spinning && waiter->turns <= SPINNING_TURNS))
        return;
    uint64_t now = hc_nanoseconds();
    waiter->since = waiter->since ? waiter->since : now;
    if (now - waiter->since >= NAP_AFTER)
        nanosleep(&(struct timespec){.tv_nsec = NAP}, nullptr);
    else if (crowded_node &&
             waiter->lone_yields >= (waiter->lopsided ? YIELDS_IF_LOPSIDED : YIELDS_BEFORE_DOZING))
        nanosleep(&(struct timespec){.tv_nsec = DOZE}, nullptr);
    else
        waiter->lone_yields += !yield(runtime, now);
}
