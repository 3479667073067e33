/* One context's messages between the ranks of a node.
 *
 * A message is known by its call, its ring and its position (segment, then index). Those pick a
 * slot in the writer's mailbox. A reader never answers a message: it moves its own mark forward,
 * and the writer looks at the marks only when it needs a slot back. */
#ifndef HC_TRANSPORTS_SHM_CHANNEL_H
#define HC_TRANSPORTS_SHM_CHANNEL_H

#include "transports/shm/arena.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    HC_SLOTS = 16,
    HC_SLOT_PAYLOAD = HC_ARENA_GRAIN - 16,
    HC_INDEX_BITS = 16,
    HC_SEGMENT_BITS = 24,
    HC_BLOCK_BITS = 24,
    /* Odd, so that calls of one message use every slot in turn, and large enough that a call of a
     * few messages does not need the slots of the call before. */
    HC_SLOT_STRIDE = 5,
};

/* The first 48 bytes of payload share the stamp's cache line. */
struct hc_slot {
    _Atomic uint64_t call;
    _Atomic uint64_t
        label; /* the position, then the payload's block in grains, or 0 if it is here */
    char payload[HC_SLOT_PAYLOAD];
};

/* Call numbers rise over all the contexts that ever use a mailbox, so it needs no clearing, and a
 * rank that still watches it for an earlier context draws the right conclusion. */
struct hc_mailbox {
    alignas(HC_ARENA_GRAIN) _Atomic uint64_t call;        /* the owner has finished all before it */
    _Atomic uint64_t released[HC_MAX_RINGS];              /* and in it, all positions below these */
    alignas(HC_ARENA_GRAIN / 2) _Atomic uint64_t entered; /* the last call begun, for diagnosis */
    _Atomic uint64_t failed;                              /* nonzero once the owner has given up */
    alignas(HC_ARENA_GRAIN) struct hc_slot slots[];
};

/* A message, and who has to be past it before its memory is reused. */
struct hc_receipt {
    uint64_t call, position;
    const int *readers; /* ranks of the context; the writer may be among them */
    int reader_count, ring;
};

struct hc_slot_state {
    struct hc_receipt receipt;
    struct hc_block *block; /* guarded by the arena's lock: another context may take it */
};

struct hc_channel_peer {
    const char *arena;
    const struct hc_mailbox *mailbox;
    uint64_t reached; /* a call that the peer is known to have begun */
};

struct hc_channel {
    struct hc_mailbox *mailbox;
    uint64_t call;
    unsigned marked_rings;
    int rings;
    uint16_t *peer_of; /* by rank of the context, for those on this node */
    struct hc_channel_peer *peers;
    struct hc_slot_state *states;
    struct hc_arena *arena;
    struct hc_extent *extent;
};

/* What the other ranks need to know of a mailbox. */
struct hc_mailbox_address {
    uint64_t offset; /* 0 if there is none */
    uint64_t first_call;
};

/* False if memory or address space ran out. */
bool hc_channel_open(struct hc_channel *channel, struct hc_arena *arena, int ranks, int peers,
                     int rings, struct hc_mailbox_address *address);
/* Once for each rank of the node, `peer` counting from 0; `arena` is NULL for this rank itself. */
void hc_channel_add_peer(struct hc_channel *channel, int peer, int rank, const char *arena,
                         const struct hc_mailbox_address *address);
/* Whether every message has been read, so that the channel may be closed. */
bool hc_channel_drained(const struct hc_channel *channel);
void hc_channel_close(struct hc_channel *channel);

/* Memory for a payload that does not fit in its slot; NULL if there is none. */
char *hc_channel_block(struct hc_channel *channel, struct hc_slot_state *state, size_t bytes);

static inline uint64_t hc_position(size_t segment, unsigned index)
{
    return (uint64_t)segment << HC_INDEX_BITS | index;
}

static inline size_t hc_slot_number(const struct hc_channel *channel, int ring, uint64_t position)
{
    uint64_t turn = (channel->call + (position >> HC_INDEX_BITS)) * HC_SLOT_STRIDE + position;
    return (size_t)ring * HC_SLOTS + turn % HC_SLOTS;
}

static inline struct hc_channel_peer *hc_channel_peer(const struct hc_channel *channel, int rank)
{
    return &channel->peers[channel->peer_of[rank]];
}

/* These loads pair with the stores in hc_channel_release and hc_channel_end_call. A mark that
 * belongs to a later call than *reached is no trap: the whole of that call is then past. */
static inline bool hc_mailbox_is_past(const struct hc_mailbox *mailbox,
                                      const struct hc_receipt *receipt, uint64_t *reached)
{
    *reached = atomic_load_explicit(&mailbox->call, memory_order_acquire);
    return *reached > receipt->call ||
           (*reached == receipt->call &&
            atomic_load_explicit(&mailbox->released[receipt->ring], memory_order_acquire) >
                receipt->position);
}

static inline bool hc_channel_reusable(struct hc_channel *channel, const struct hc_receipt *receipt)
{
    for (int i = 0; i < receipt->reader_count; i++) {
        struct hc_channel_peer *peer = hc_channel_peer(channel, receipt->readers[i]);
        if (peer->reached <= receipt->call &&
            !hc_mailbox_is_past(peer->mailbox, receipt, &peer->reached))
            return false;
    }
    return true;
}

/* `block` is from hc_channel_block, or NULL for a payload in the slot. */
static inline void hc_channel_publish(struct hc_channel *channel, size_t slot_number,
                                      uint64_t position, const char *block)
{
    struct hc_slot *slot = &channel->mailbox->slots[slot_number];
    uint64_t grains = block ? (uint64_t)(block - channel->arena->base) / HC_ARENA_GRAIN : 0;
    /* Either store may be the one that completes the stamp, so both release the payload. */
    atomic_store_explicit(&slot->label, position << HC_BLOCK_BITS | grains, memory_order_release);
    atomic_store_explicit(&slot->call, channel->call, memory_order_release);
}

/* The payload of a peer's message, or NULL if it is not there yet. */
static inline const char *hc_channel_peek(const struct hc_channel *channel,
                                          struct hc_channel_peer *peer, const struct hc_slot *slot,
                                          uint64_t position)
{
    if (atomic_load_explicit(&slot->call, memory_order_acquire) != channel->call)
        return NULL;
    uint64_t label = atomic_load_explicit(&slot->label, memory_order_acquire);
    if (label >> HC_BLOCK_BITS != position)
        return NULL;
    /* A free acknowledgement of all earlier calls. */
    peer->reached = peer->reached > channel->call ? peer->reached : channel->call;
    uint64_t grains = label & ((1 << HC_BLOCK_BITS) - 1);
    return grains ? peer->arena + grains * HC_ARENA_GRAIN : slot->payload;
}

/* Promises to read no position below `end` any more. */
static inline void hc_channel_release(struct hc_channel *channel, int ring, uint64_t end)
{
    channel->marked_rings |= 1U << ring;
    atomic_store_explicit(&channel->mailbox->released[ring], end, memory_order_release);
}

static inline void hc_channel_end_call(struct hc_channel *channel)
{
    struct hc_mailbox *mailbox = channel->mailbox;
    for (; channel->marked_rings; channel->marked_rings &= channel->marked_rings - 1)
        atomic_store_explicit(&mailbox->released[__builtin_ctz(channel->marked_rings)], 0,
                              memory_order_relaxed);
    atomic_store_explicit(&mailbox->call, ++channel->call, memory_order_release);
}

#endif
