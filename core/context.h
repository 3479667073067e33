/* One group of ranks, and the calls that are queued on it. */
#ifndef HC_CORE_CONTEXT_H
#define HC_CORE_CONTEXT_H

#include "core/executor.h"
#include "core/runtime.h"
#include "transports/shm/channel.h"

struct hc_member {
    int rank; /* in the runtime */
    int tag;  /* that it receives on */
    /* That it multicasts on. Unlike `tag` it is not used again once the context is gone, when the
     * others may still have a message to receive. */
    int multicast_tag;
};

/* What the members tell each other. */
struct hc_card {
    int32_t tag;
    int32_t multicast_tag;
    uint32_t mailbox; /* in grains; 0 for none */
    uint16_t slots, slot_bytes;
    uint64_t first_call;
    uint64_t seal; /* a hash of the rest, which shows that all of it has arrived */
};

struct hiercoll_context {
    hiercoll_runtime *runtime;
    int rank, size;
    /* Nonzero while a blocking call can't simply take the executor: the count of queued requests,
     * plus HC_DETOUR. Whoever lowers it to 0 has finished with the context, and releases it. */
    atomic_size_t obstacles;
    atomic_bool blocking; /* a blocking call has the executor, and holds no lock */
    struct hc_channel channel;
    struct hc_executor executor;
    struct hc_machine machine;
    struct hc_hierarchy *hierarchy;
    struct hc_member *members;
    const struct hc_algorithm *preferred; /* by hiercoll_context_prefer */
    hiercoll_collective preferred_for;

    /* The rest is guarded by the runtime's lock. */
    hiercoll_status failure;    /* every later call gets it */
    bool failure_is_known;      /* to the other nodes; guarded by the network's lock */
    bool unusable;              /* too many contexts exist: equal on all ranks */
    bool declining;             /* and all know it, since a blocking call has been declined */
    struct hc_card *cards;      /* until they have been read */
    struct hc_card *late_cards; /* the same memory, if the host may still be using it */
    void *exchanging;
    bool active; /* in the runtime's list of those */
    int tag, serial;
    size_t references;                /* the user's handle, and every request */
    hiercoll_request *first, *last;   /* the queue */
    hiercoll_request *spare_requests; /* a few */
    hiercoll_request *requests;       /* all of them, so that none outlives the runtime */
    hiercoll_context *next_active;
    hiercoll_context *next, **link; /* among the runtime's contexts, or its retired ones */
};

/* The context is not connected yet, has failed, or checks its calls. */
constexpr size_t HC_DETOUR = (size_t)1 << 62;

/* Whether a new call may simply take the executor. */
static inline bool hc_context_is_idle(hiercoll_context *context)
{
    return !atomic_load_explicit(&context->obstacles, memory_order_acquire) &&
           !context->executor.job;
}

/* `ranks` is NULL for all of the runtime's. Unless `waiting`, the exchange may be left pending. */
hiercoll_status hc_context_create(hiercoll_runtime *runtime, const int *ranks, int size, int rank,
                                  const hiercoll_exchange *exchange, bool waiting,
                                  hiercoll_context **result);
hiercoll_status hc_context_create_world(hiercoll_runtime *runtime);
/* Collective and blocking: a context of the same ranks. HIERCOLL_NOT_SUPPORTED, on all of them, if
 * so many exist that the rest should be left to the user's own. */
hiercoll_status hc_context_duplicate(hiercoll_context *parent, hiercoll_context **context);
void hc_contexts_destroy_all(hiercoll_runtime *runtime);

/* These need the runtime's lock. The first advances a pending exchange; unless `hosted`, without
 * calling the host. */
void hc_context_connect(hiercoll_context *context, bool hosted);
void hc_context_unreference(hiercoll_context *context);

/* By whoever has the executor. The other ranks learn of it when they next stall. */
void hc_context_fail(hiercoll_context *context, hiercoll_status status);

#endif
