/* The library's state in one rank. */
#ifndef HC_CORE_RUNTIME_H
#define HC_CORE_RUNTIME_H

#include "algorithms/schedule.h"
#include "core/notice.h"
#include "core/ops.h"
#include "core/report.h"
#include "core/settings.h"
#include "transports/net.h"
#include "transports/shm/arena.h"

enum {
    HC_MAX_RANKS = 1 << 20,
    HC_MAX_TAGS = HIERCOLL_TAG_LIMIT / HC_MAX_WINDOW,
    HC_NOTICE_TAG = HC_MAX_TAGS - 1, /* no context gets it */
};

struct hc_neighbour {
    int rank;
    struct hc_arena_view view; /* no base for this rank itself */
};

struct hc_backstop;
struct hc_workspace;

struct hiercoll_runtime {
    atomic_size_t pending; /* requests that are not complete, or whose callback is due */
    atomic_bool polled;    /* set whenever the host's threads advance requests */
    atomic_uint patience;  /* how often a blocked step looks again before it gives up its turn */
    unsigned flags;
    bool threaded;         /* more than one thread may be in the library, its own included */
    bool host_unreachable; /* some rank relies on a backstop that may not call the host */
    const struct hc_kernels *kernels;
    struct hc_report *report;
    hiercoll_host host;
    hiercoll_exchange exchange;
    int rank, size;
    hiercoll_context *world;
    struct hc_machine machine;
    struct hc_location *locations; /* by rank */
    int neighbour_count;
    struct hc_neighbour *neighbours; /* the ranks of this node, in order */
    struct hc_arena arena;           /* no base if this rank shares memory with none */
    _Atomic(struct hc_workspace *) spare_workspace;
    atomic_bool broken; /* a peer may never answer again, so closing must not wait for it */

    /* It is `lock` if the transport calls the host, which may call back in while it holds locks of
     * its own: two locks could then be taken in either order. */
    pthread_mutex_t *net_lock, own_net_lock;
    struct hc_notices notices;
    struct hc_net *net; /* may be NULL on one node */
    struct hc_net_setup net_setup;

    pthread_mutex_t lock;       /* recursive; guards what follows, and every queued request */
    bool advancing;             /* the lock's holder is inside a request's steps */
    bool unhosted;              /* and is a thread that must not call the host */
    hiercoll_context *contexts; /* the user's */
    hiercoll_context *retired;  /* destroyed, but with messages that may be unread */
    hiercoll_context *active;   /* those with queued requests */
    hiercoll_request *finished, *last_finished; /* their callbacks are due */
    uint64_t tags_in_use[HC_MAX_TAGS / 64];
    atomic_uint contexts_made;
    struct hc_backstop *backstop;

    struct hc_settings settings;
};

static inline void hc_lock(const hiercoll_runtime *runtime, pthread_mutex_t *lock)
{
    if (runtime->threaded)
        pthread_mutex_lock(lock);
}

static inline bool hc_try_lock(const hiercoll_runtime *runtime, pthread_mutex_t *lock)
{
    return !runtime->threaded || !pthread_mutex_trylock(lock);
}

static inline void hc_unlock(const hiercoll_runtime *runtime, pthread_mutex_t *lock)
{
    if (runtime->threaded)
        pthread_mutex_unlock(lock);
}

/* NULL for a rank of another node. */
struct hc_neighbour *hc_runtime_neighbour(const hiercoll_runtime *runtime, int rank);

/* The facts for selection, from the settings and from what set-up found. */
struct hc_machine hc_machine_from(const struct hc_settings *settings, bool crowded,
                                  bool has_network, bool rdma);

/* Runs an exchange to its end. `waiting`, if given, is kept going meanwhile. */
hiercoll_status hc_exchange_run(const hiercoll_host *host, const hiercoll_exchange *exchange,
                                const void *mine, void *all, size_t bytes, struct hc_net *waiting);

#endif
