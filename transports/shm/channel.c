#include "transports/shm/channel.h"

#include "core/clock.h"
#include "transports/shm/heap.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A slot keeps its block for next time until the process holds this much. Then every block that
 * has been read is taken back. One that hasn't is waited for only once the arena is full: its
 * readers may be waiting for this rank in another context. So memory follows the data in flight. */
enum { HELD_BUDGET = 8 << 20 };

/* Where ranks share cores. A short message is not worth a search for a warmer block. */
enum { LONGEST_UNTRADED = 8 << 10, MOST_UNREAD = 384 << 10 };

/* A line comes from a shared cache in 20 to 60 ns, and from another die in over 100. */
enum { FAR_NANOSECONDS = 75, SAMPLE_EVERY = 32, MOST_VOTES = 4 };

struct hc_block {
    struct hc_block *next, **link; /* in the arena's list, where a trade moves it to the front */
    struct hc_extent *extent;
    const struct hc_channel *channel;
    struct hc_slot_state *state;
    size_t bytes;              /* of its message */
    struct hc_receipt receipt; /* a copy, since the slot's own changes without the lock */
};

static_assert(HC_ARENA_BYTES / HC_ARENA_GRAIN <= 1 << HC_BLOCK_BITS, "labels reach every block");

static size_t slot_count(const struct hc_channel *channel)
{
    return (size_t)channel->rings * channel->ring.slots;
}

static bool has_been_read(const struct hc_channel *channel, const struct hc_receipt *receipt)
{
    uint64_t reached;
    for (int i = 0; i < receipt->reader_count; i++) {
        const struct hc_mailbox *reader = hc_channel_peer(channel, receipt->readers[i])->mailbox;
        if (reader != channel->mailbox && !hc_mailbox_is_past(reader, receipt, &reached))
            return false;
    }
    return true;
}

static void unlist(const struct hc_block *block)
{
    *block->link = block->next;
    if (block->next)
        block->next->link = block->link;
}

static void list_first(struct hc_arena *arena, struct hc_block *block)
{
    block->next = arena->held;
    block->link = &arena->held;
    if (block->next)
        block->next->link = &block->next;
    arena->held = block;
}

static void give_back(struct hc_arena *arena, struct hc_block *block)
{
    unlist(block);
    block->state->block = nullptr;
    arena->held_bytes -= block->extent->bytes;
    hc_arena_give_block(arena, block->extent);
    free(block);
}

/* Readers that skip a message can be past it while another thread is still writing it. */
static bool is_published(const struct hc_block *block)
{
    const struct hc_slot *slot =
        hc_own_slot(block->channel, (size_t)(block->state - block->channel->states));
    uint64_t call = atomic_load_explicit(&slot->call, memory_order_acquire);
    uint64_t label = atomic_load_explicit(&slot->label, memory_order_acquire);
    return call > block->receipt.call ||
           (call == block->receipt.call && label >> HC_BLOCK_BITS >= block->receipt.position);
}

static void take_back_read_blocks(struct hc_arena *arena)
{
    for (struct hc_block *block = arena->held, *next; block; block = next) {
        next = block->next;
        if (has_been_read(block->channel, &block->receipt) && is_published(block))
            give_back(arena, block);
    }
}

[[gnu::cold]] static void replace_block(struct hc_channel *channel, struct hc_slot_state *state,
                                        size_t bytes)
{
    struct hc_arena *arena = channel->arena;
    if (state->block)
        give_back(arena, state->block);
    state->block = nullptr;
    if (arena->held_bytes + bytes > HELD_BUDGET || channel->starving)
        take_back_read_blocks(arena);
    struct hc_block *block = malloc(sizeof *block);
    struct hc_extent *extent = block ? hc_arena_take_block(arena, bytes) : nullptr;
    if (!extent) {
        free(block);
        return;
    }
    *block = (struct hc_block){.extent = extent, .channel = channel, .state = state};
    list_first(arena, block);
    state->block = block;
    arena->held_bytes += extent->bytes;
}

static bool has_room(const struct hc_slot_state *state, size_t bytes)
{
    return state->block && state->block->extent->bytes >= bytes;
}

static void trade(struct hc_arena *arena, struct hc_slot_state *state, struct hc_block *block)
{
    block->state->block = state->block;
    if (state->block) {
        state->block->state = block->state;
        state->block->receipt = (struct hc_receipt){};
    }
    block->state = state;
    state->block = block;
    unlist(block);
    list_first(arena, block);
}

/* Many ranks share a cache, so little memory should go through it. This gives the slot the
 * channel's latest block that has been read, or is false if too much is unread to go on. It waits
 * only where a ring of HC_SLOTS might: for an earlier call, or with that many messages unread. */
static bool take_warmest_block(struct hc_channel *channel, struct hc_slot_state *state,
                               size_t bytes)
{
    size_t unread = 0, unread_bytes = 0;
    int looks = 2 * HC_CROWDED_SLOTS;
    for (struct hc_block *block = channel->arena->held; block && looks--; block = block->next) {
        if (block->channel != channel)
            continue;
        if (block == state->block || hc_channel_reusable(channel, &block->receipt)) {
            if (block->extent->bytes < bytes)
                continue;
            trade(channel->arena, state, block);
            break;
        }
        if (block->receipt.ring != state->receipt.ring)
            continue;
        unread++;
        unread_bytes += block->bytes;
        if (unread_bytes >= MOST_UNREAD &&
            (block->receipt.call < channel->call || unread >= HC_SLOTS))
            return false;
    }
    return true;
}

char *hc_channel_block(struct hc_channel *channel, struct hc_slot_state *state, size_t bytes)
{
    char *memory = nullptr;
    hc_arena_lock(channel->arena);
    bool trades = channel->crowded && (bytes > LONGEST_UNTRADED || !has_room(state, bytes));
    bool held_back = trades && !take_warmest_block(channel, state, bytes);
    if (!held_back && !has_room(state, bytes))
        replace_block(channel, state, bytes);
    if (!held_back && state->block) {
        state->block->receipt = state->receipt;
        state->block->bytes = bytes;
        memory = channel->arena->base + state->block->extent->offset;
    }
    hc_arena_unlock(channel->arena);
    state->last_payload = memory;
    channel->starving = !memory && !held_back;
    if (!memory)
        state->receipt.reader_count = 0;
    return memory;
}

void hc_channel_sample_distance(struct hc_channel *channel, const struct hc_receipt *receipt)
{
    struct hc_distance *distance = &channel->distances[receipt->ring];
    struct hc_channel_peer *peer =
        hc_channel_peer(channel, receipt->readers[distance->turn++ % receipt->reader_count]);
    distance->countdown = 0;
    if (peer->mailbox == channel->mailbox)
        return;
    /* On a shared core the page has left the TLB, which would look like distance. Elsewhere,
     * touching it first would teach the processor to prefetch the line. */
    if (channel->crowded)
        (void)*(const volatile char *)&peer->mailbox->before[sizeof peer->mailbox->before / 2];
    atomic_thread_fence(memory_order_seq_cst);
    uint64_t idle = hc_nanoseconds(), before = hc_nanoseconds();
    uint64_t pulse = atomic_load(&peer->mailbox->entered) + atomic_load(&peer->mailbox->pulse);
    int64_t miss = (int64_t)(hc_nanoseconds() - before) - (int64_t)(before - idle);
    distance->countdown = SAMPLE_EVERY / 8;
    if (pulse == peer->pulse)
        return; /* the line was still in this rank's cache */
    peer->pulse = pulse;
    if (atomic_load_explicit(&peer->mailbox->cpu, memory_order_relaxed) == sched_getcpu() + 1)
        return;

    /* Whatever disturbs the timing makes it longer, so a short one counts for more. But where ranks
     * share a core, another of them may just have fetched the line. */
    int slow = channel->crowded ? 3 : 1, fast = channel->crowded ? -1 : -3;
    int votes = distance->votes + (miss > FAR_NANOSECONDS ? slow : fast);
    votes = votes > MOST_VOTES ? MOST_VOTES : votes < -MOST_VOTES ? -MOST_VOTES : votes;
    if (votes == distance->votes)
        distance->countdown = SAMPLE_EVERY;
    distance->votes = (int8_t)votes;
}

bool hc_channel_open(struct hc_channel *channel, struct hc_arena *arena,
                     struct hc_channel_needs needs, struct hc_mailbox_address *address)
{
    *channel = (struct hc_channel){
        .crowded = needs.crowded, .rings = needs.rings, .peer_count = needs.peers, .arena = arena};
    hc_arena_lock(arena);
    bool try_wide = !needs.fleeting || arena->spare_mailboxes[needs.rings][true];
    for (int wide = try_wide; wide >= 0 && !channel->extent; wide--) {
        channel->ring = (struct hc_ring_size){wide && needs.crowded ? HC_CROWDED_SLOTS : HC_SLOTS,
                                              wide ? HC_WIDE_SLOT : HC_NARROW_SLOT};
        channel->extent = hc_arena_take_mailbox(arena, needs.rings, wide,
                                                sizeof(struct hc_mailbox) +
                                                    slot_count(channel) * channel->ring.slot_bytes);
    }
    hc_arena_unlock(arena);
    if (channel->extent)
        channel->states = calloc(1, slot_count(channel) * sizeof *channel->states +
                                        (size_t)needs.peers * sizeof *channel->peers +
                                        (size_t)needs.ranks * sizeof *channel->peer_of);
    if (!channel->extent || !channel->states) {
        hc_channel_close(channel);
        return false;
    }
    channel->peers = (struct hc_channel_peer *)(channel->states + slot_count(channel));
    channel->peer_of = (uint16_t *)(channel->peers + needs.peers);
    channel->mailbox = (struct hc_mailbox *)(arena->base + channel->extent->offset);
    /* Above every stamp in the mailbox, those of a fresh one included. */
    *address = (struct hc_mailbox_address){channel->extent->offset,
                                           atomic_load(&channel->mailbox->call) + 1, channel->ring};
    return true;
}

void hc_channel_add_peer(struct hc_channel *channel, int peer, int rank, struct hc_arena_view *view,
                         const struct hc_mailbox_address *address)
{
    channel->peer_of[rank] = (uint16_t)peer;
    channel->peers[peer] =
        view->base
            ? (struct hc_channel_peer){.view = view,
                                       .mailbox = (const void *)(view->base + address->offset)}
            : (struct hc_channel_peer){
                  .view = view, .mailbox = channel->mailbox, .reached = UINT64_MAX};
    channel->peers[peer].ring = address->ring;
    if (address->first_call > channel->call) {
        channel->call = address->first_call;
        atomic_store_explicit(&channel->mailbox->call, channel->call, memory_order_release);
    }
}

bool hc_channel_drained(const struct hc_channel *channel)
{
    for (size_t slot = 0; channel->mailbox && slot < slot_count(channel); slot++)
        if (!has_been_read(channel, &channel->states[slot].receipt))
            return false;
    return true;
}

const char *hc_channel_borrow(struct hc_channel *channel, struct hc_channel_peer *peer,
                              const struct hc_slot *slot, int *error)
{
    /* A lender that fails returns to its user without waiting for its readers. */
    if (atomic_load(&peer->mailbox->failed))
        return nullptr;
    channel->has_loans = true;
    size_t offset;
    memcpy(&offset, slot->payload, sizeof offset);
    const char *heap = hc_heap_of(peer->view);
    *error = heap ? 0 : errno;
    return heap ? heap + offset : nullptr;
}

bool hc_channel_repaid(struct hc_channel *channel)
{
    /* The readers may be lenders too, and wait for this rank in the same way. */
    for (int ring = 0; ring < channel->rings; ring++)
        if (atomic_load_explicit(&channel->mailbox->released[ring], memory_order_relaxed) !=
            UINT64_MAX)
            hc_channel_release(channel, ring, UINT64_MAX);
    if (channel->lending && !hc_channel_drained(channel))
        return false;
    atomic_thread_fence(memory_order_acquire); /* what was borrowed is read before this look */
    for (int peer = 0; peer < channel->peer_count; peer++) {
        const struct hc_mailbox *mailbox = channel->peers[peer].mailbox;
        if (atomic_load(&mailbox->failed) && atomic_load(&mailbox->call) <= channel->call)
            return false;
    }
    channel->has_loans = channel->lending = false;
    return true;
}

void hc_channel_close(struct hc_channel *channel)
{
    if (channel->extent) {
        hc_arena_lock(channel->arena);
        for (size_t slot = 0; channel->states && slot < slot_count(channel); slot++)
            if (channel->states[slot].block)
                give_back(channel->arena, channel->states[slot].block);
        hc_arena_give_mailbox(channel->arena, channel->rings,
                              channel->ring.slot_bytes == HC_WIDE_SLOT, channel->extent);
        hc_arena_unlock(channel->arena);
    }
    free(channel->states);
    *channel = (struct hc_channel){};
}
