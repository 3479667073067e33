/* One context's messages between the ranks of a node.
 *
 * A message is known by its call, its ring and its position (segment, then index). Those pick a
 * slot in the writer's mailbox. A reader never answers a message: it moves its own mark forward,
 * and the writer looks at the marks only when it needs a slot back. */
#ifndef HC_TRANSPORTS_SHM_CHANNEL_H
#define HC_TRANSPORTS_SHM_CHANNEL_H

#include "core/inline.h"
#include "transports/shm/arena.h"

#include <sched.h>
#include <stdatomic.h>

enum {
    HC_SLOTS = 16,
    /* Where ranks share cores, each gets as far as its slots allow whenever it has one. Messages
     * that share a slot in such a ring share one in the shorter too, so it never makes a writer
     * wait more.
     */
    HC_CROWDED_SLOTS = 4 * HC_SLOTS,
    HC_SLOT_PAYLOAD = HC_ARENA_GRAIN - 16,
    /* A process's first few mailboxes have slots that hold any short message. A reader's processor
     * then fetches the payload along with the stamp, and not after it. */
    HC_NARROW_SLOT = HC_ARENA_GRAIN,
    HC_WIDE_SLOT = HC_LONGEST_SHORT_MESSAGE + HC_ARENA_GRAIN,
    HC_INDEX_BITS = 16,
    HC_SEGMENT_BITS = 24,
    HC_BLOCK_BITS = 24,
    /* Odd, so that calls of one message use every slot in turn, and large enough that a call of a
     * few messages does not need the slots of the call before. */
    HC_SLOT_STRIDE = HC_SLOTS + 5,
    /* In a label, in place of a block: the payload follows the label, or begins at the slot's
     * second cache line, or is in the writer's heap at the offset that the slot holds. */
    HC_IN_SLOT = 0,
    HC_IN_WIDE_SLOT = 1,
    HC_IN_HEAP = 2,
    HC_LINE_BYTES = 64,
};

/* The first 48 bytes of payload share the stamp's cache line. */
struct hc_slot {
    _Atomic uint64_t call;
    _Atomic uint64_t label; /* the position, then the payload's block in grains */
    char payload[];
};

struct hc_ring_size {
    uint32_t slots, slot_bytes;
};

/* Call numbers rise over all the contexts that ever use a mailbox, so it needs no clearing, and a
 * rank that still watches it for an earlier context draws the right conclusion. */
struct hc_mailbox {
    alignas(HC_ARENA_GRAIN) _Atomic uint64_t call; /* the owner has finished all before it */
    _Atomic uint64_t released[HC_MAX_RINGS];       /* and in it, all positions below these */
    /* Far enough from its neighbours that no prefetcher brings it along with them. */
    char before[512];
    alignas(64) _Atomic uint64_t entered; /* the last call begun, for diagnosis */
    _Atomic uint64_t failed;              /* nonzero once the owner has given up */
    _Atomic uint64_t pulse;               /* changes as the owner reads; see hc_channel_is_far */
    _Atomic int cpu; /* where ranks share cores, the owner's, counting from 1 */
    char after[512];
    alignas(HC_ARENA_GRAIN) char slots[];
};

/* A message, and who has to be past it before its memory is reused. */
struct hc_receipt {
    uint64_t call, position;
    const int *readers; /* ranks of the context; the writer may be among them */
    int reader_count, ring;
};

struct hc_slot_state {
    struct hc_receipt receipt;
    const char *last_payload; /* a hint: the block may have been taken since */
    struct hc_block *block;   /* guarded by the arena's lock: another context may take it */
};

struct hc_channel_peer {
    struct hc_arena_view *view;
    const struct hc_mailbox *mailbox;
    struct hc_ring_size ring;
    uint64_t reached; /* a call that the peer is known to have begun */
    uint64_t pulse;   /* when last timed: its `entered` plus its `pulse` */
};

/* How far a ring's readers are, as far as timing has shown. */
struct hc_distance {
    uint8_t countdown; /* messages until the next sample */
    int8_t votes;      /* positive for far */
    uint16_t turn;     /* among the readers */
};

struct hc_channel {
    struct hc_mailbox *mailbox;
    struct hc_ring_size ring;
    uint64_t call;
    unsigned marked_rings;
    bool has_loans; /* the call has published or read a user's buffer */
    bool lending;   /* it has published one, and must outlast its readers */
    bool starving;  /* it waits for a block */
    bool crowded;
    int rings, peer_count;
    uint16_t *peer_of; /* by rank of the context, for those on this node */
    struct hc_channel_peer *peers;
    struct hc_slot_state *states;
    struct hc_arena *arena;
    struct hc_extent *extent;
    struct hc_distance distances[HC_MAX_RINGS];
};

/* What the other ranks need to know of a mailbox. */
struct hc_mailbox_address {
    uint64_t offset; /* 0 if there is none */
    uint64_t first_call;
    struct hc_ring_size ring;
};

struct hc_channel_needs {
    int ranks, peers, rings;
    bool crowded;
    bool fleeting; /* contexts come and go, so this one is not worth a new wide mailbox */
};

/* False if memory or address space ran out. */
bool hc_channel_open(struct hc_channel *channel, struct hc_arena *arena,
                     struct hc_channel_needs needs, struct hc_mailbox_address *address);
/* Once for each rank of the node, this one included, `peer` counting from 0. */
void hc_channel_add_peer(struct hc_channel *channel, int peer, int rank, struct hc_arena_view *view,
                         const struct hc_mailbox_address *address);
/* Whether every message has been read, so that the channel may be closed. */
bool hc_channel_drained(const struct hc_channel *channel);
void hc_channel_close(struct hc_channel *channel);

/* Memory for a payload that does not fit in its slot. NULL if there is none now: the slot is then
 * free to be claimed again. */
char *hc_channel_block(struct hc_channel *channel, struct hc_slot_state *state, size_t bytes);

void hc_channel_sample_distance(struct hc_channel *channel, const struct hc_receipt *receipt);

/* Whether the readers of a message share no cache with this rank. Overwriting lines that they hold
 * then costs more than going through memory. Topology can't tell: ranks may be unbound, and a
 * hypervisor moves cores between dies unseen. So now and then it times one cache miss. */
static inline bool hc_channel_is_far(struct hc_channel *channel, const struct hc_receipt *receipt)
{
    struct hc_distance *distance = &channel->distances[receipt->ring];
    if (!distance->countdown--)
        hc_channel_sample_distance(channel, receipt);
    return distance->votes > 0;
}

static inline uint64_t hc_position(size_t segment, unsigned index)
{
    return (uint64_t)segment << HC_INDEX_BITS | index;
}

/* A message's place in the endless sequence that goes round a ring. */
static inline uint64_t hc_turn(const struct hc_channel *channel, uint64_t position)
{
    return (channel->call + (position >> HC_INDEX_BITS)) * HC_SLOT_STRIDE + position;
}

static inline size_t hc_slot_number(struct hc_ring_size size, int ring, uint64_t turn)
{
    return (size_t)ring * size.slots + (turn & (size.slots - 1));
}

static inline struct hc_slot *hc_own_slot(const struct hc_channel *channel, size_t number)
{
    return (struct hc_slot *)(channel->mailbox->slots + number * channel->ring.slot_bytes);
}

static inline const struct hc_slot *hc_peer_slot(const struct hc_channel_peer *peer, int ring,
                                                 uint64_t turn)
{
    return (const struct hc_slot *)(peer->mailbox->slots +
                                    hc_slot_number(peer->ring, ring, turn) * peer->ring.slot_bytes);
}

/* How far into a slot a payload of that size ends. More than the slot has if it needs a block. */
static inline size_t hc_payload_end(size_t bytes)
{
    return bytes + (bytes <= HC_SLOT_PAYLOAD ? sizeof(struct hc_slot) : HC_LINE_BYTES);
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

static inline uint64_t hc_channel_grains(const struct hc_channel *channel, const char *block)
{
    return (uint64_t)(block - channel->arena->base) / HC_ARENA_GRAIN;
}

static inline void hc_channel_publish(struct hc_channel *channel, size_t slot_number,
                                      uint64_t position, uint64_t grains)
{
    struct hc_slot *slot = hc_own_slot(channel, slot_number);
    /* Either store may be the one that completes the stamp, so both release the payload. */
    atomic_store_explicit(&slot->label, position << HC_BLOCK_BITS | grains, memory_order_release);
    atomic_store_explicit(&slot->call, channel->call, memory_order_release);
}

static inline void hc_prefetch_for_writing(const char *line)
{
#if defined(__x86_64__)
    /* The builtin needs -mprfchw; processors without the instruction ignore it. */
    __asm__("prefetchw %0" : : "m"(*line));
#else
    __builtin_prefetch(line, 1);
#endif
}

/* A writer that runs ahead has the next calls' messages ready, so fetch one during this call. A
 * nearer one than half a ring on may be the line that it is about to write, and hold it in step. */
HC_INLINE void hc_channel_look_ahead(const struct hc_channel_peer *peer, int ring, uint64_t turn,
                                     size_t bytes)
{
    const char *slot = (const char *)hc_peer_slot(peer, ring, turn + HC_SLOTS / 2 * HC_SLOT_STRIDE);
    size_t end = hc_payload_end(bytes) <= peer->ring.slot_bytes ? hc_payload_end(bytes) : 1;
    for (size_t at = 0; at < end; at += HC_LINE_BYTES)
        __builtin_prefetch(slot + at);
}

/* Between looks at the stamp, so that the payload comes with it and not a trip later. Taking more
 * lines than these from a writer that is busy with them would only hold it up. */
HC_INLINE void hc_channel_watch_payload(const struct hc_slot *slot, size_t bytes)
{
    size_t end = bytes <= HC_SLOT_PAYLOAD ? hc_payload_end(bytes) : 0;
    for (size_t at = HC_LINE_BYTES; at < end; at += HC_LINE_BYTES)
        __builtin_prefetch((const char *)slot + at);
}

/* Readers still hold the lines of the slot that the next call will use. Asking for them now, while
 * this call waits anyway, takes one of a message's two cache-line trips off the next one's path. */
static inline void hc_channel_warm(struct hc_channel *channel, int ring, uint64_t turn,
                                   size_t bytes)
{
    size_t next = hc_slot_number(channel->ring, ring, turn + HC_SLOT_STRIDE);
    struct hc_receipt *last = &channel->states[next].receipt;
    for (int i = 0; i < last->reader_count; i++)
        if (hc_channel_peer(channel, last->readers[i])->reached <= last->call)
            return;         /* they may still need them */
    last->reader_count = 0; /* so the next call need not ask again */
    const char *memory = (const char *)hc_own_slot(channel, next);
    if (hc_payload_end(bytes) <= channel->ring.slot_bytes) {
        bytes = hc_payload_end(bytes);
    } else {
        hc_prefetch_for_writing(memory);
        memory = channel->states[next].last_payload;
    }
    for (size_t at = 0; memory && at < bytes; at += HC_LINE_BYTES)
        hc_prefetch_for_writing(memory + at);
}

/* NULL if the peer has failed, or if its heap can't be mapped, with the reason in *error. */
const char *hc_channel_borrow(struct hc_channel *channel, struct hc_channel_peer *peer,
                              const struct hc_slot *slot, int *error);

/* The payload of a peer's message, or NULL if it is not there yet or *error is set. */
static inline const char *hc_channel_peek(struct hc_channel *channel, struct hc_channel_peer *peer,
                                          const struct hc_slot *slot, uint64_t position, int *error)
{
    if (atomic_load_explicit(&slot->call, memory_order_acquire) != channel->call)
        return nullptr;
    uint64_t label = atomic_load_explicit(&slot->label, memory_order_acquire);
    if (label >> HC_BLOCK_BITS != position)
        return nullptr;
    /* A free acknowledgement of all earlier calls. */
    peer->reached = peer->reached > channel->call ? peer->reached : channel->call;
    uint64_t grains = label & ((1 << HC_BLOCK_BITS) - 1);
    if (grains == HC_IN_SLOT)
        return slot->payload;
    if (grains == HC_IN_WIDE_SLOT)
        return (const char *)slot + HC_LINE_BYTES;
    return grains == HC_IN_HEAP ? hc_channel_borrow(channel, peer, slot, error)
                                : peer->view->base + grains * HC_ARENA_GRAIN;
}

/* Promises to read no position below `end` any more. */
static inline void hc_channel_release(struct hc_channel *channel, int ring, uint64_t end)
{
    channel->marked_rings |= 1U << ring;
    atomic_store_explicit(&channel->mailbox->pulse, end, memory_order_relaxed);
    atomic_store_explicit(&channel->mailbox->released[ring], end, memory_order_release);
}

/* For a call with loans that has nothing left to read: whether its buffers have been read, and
 * those that it read were still lent. */
bool hc_channel_repaid(struct hc_channel *channel);

static inline void hc_channel_begin_call(struct hc_channel *channel)
{
    atomic_store_explicit(&channel->mailbox->entered, channel->call, memory_order_relaxed);
    if (channel->crowded)
        atomic_store_explicit(&channel->mailbox->cpu, sched_getcpu() + 1, memory_order_relaxed);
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
