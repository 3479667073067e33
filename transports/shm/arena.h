/* A rank's shared memory: one anonymous file that it alone writes and its node's ranks map. */
#ifndef HC_TRANSPORTS_SHM_ARENA_H
#define HC_TRANSPORTS_SHM_ARENA_H

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum {
    HC_ARENA_GRAIN = 256, /* every extent begins at a multiple of this */
    HC_ARENA_CLASSES = 32,
    HC_MAX_RINGS = 8,
    /* Up to here a message is bound by latency, and is best left in the cache. */
    HC_LONGEST_SHORT_MESSAGE = 2 << 10,
};

/* Of address space, at most; the file grows with its use. */
constexpr size_t HC_ARENA_BYTES = (size_t)1 << 30;
constexpr size_t HC_HEAP_BYTES = (size_t)16 << 30; /* follows it in the file; see heap.h */

/* All that another process needs to map the arena. */
struct hc_arena_address {
    int32_t pid, descriptor;
    uint64_t device, inode;
    uint64_t address_space; /* the owner's limit; UINT64_MAX for none */
};

/* Another rank's arena. */
struct hc_arena_view {
    const char *base;
    size_t bytes;
    _Atomic(char *) heap;
    struct hc_arena_address address;
};

struct hc_extent {
    struct hc_extent *next;
    size_t offset, bytes;
    bool backed; /* its pages are reserved */
};

struct hc_block;

struct hc_arena {
    char *base;
    size_t bytes;    /* mapped */
    size_t capacity; /* of those, how many the file may have */
    bool has_heap;
    struct hc_arena_address address;
    bool threaded;
    pthread_mutex_t lock; /* guards all below */
    size_t used;
    size_t spare_bytes;                               /* of backed extents in spare_blocks */
    struct hc_extent *spare_blocks[HC_ARENA_CLASSES]; /* by log2 of the size */
    /* Kept apart, since the stamps in a mailbox must stay meaningful from one use to the next. */
    struct hc_extent *spare_mailboxes[HC_MAX_RINGS + 1][2]; /* narrow, wide */
    size_t wide_bytes;     /* of all the wide mailboxes ever made */
    struct hc_block *held; /* blocks that belong to a slot */
    size_t held_bytes;
    _Atomic(char *) heap; /* may be read without the lock */
    struct hc_extent *heap_extents;
};

/* Returns 0 or an errno value. */
int hc_arena_create(struct hc_arena *arena, bool threaded);
/* Maps it, as one of the `count` of a node on which no rank has more than this address space. */
int hc_arena_open(struct hc_arena *arena, size_t count, uint64_t address_space);
/* Every extent must have been given back. Does nothing for one that was never created. */
void hc_arena_destroy(struct hc_arena *arena);

/* Returns 0 or an errno value. */
int hc_arena_view_open(struct hc_arena_view *view, const struct hc_arena_address *address,
                       size_t bytes);
void hc_arena_view_close(struct hc_arena_view *view);
/* True once the owner has ended, or destroyed its arena. */
bool hc_arena_orphaned(const struct hc_arena_view *view);

/* For the heap. Mapping gives NULL with errno set; the others return 0 or an errno value. */
char *hc_arena_map_part(int descriptor, size_t offset, size_t bytes, bool writable);
char *hc_arena_map_peer(const struct hc_arena_address *address, size_t offset, size_t bytes,
                        bool writable);
int hc_arena_reserve(const struct hc_arena *arena, size_t offset, size_t bytes);
int hc_arena_unreserve(const struct hc_arena *arena, size_t offset, size_t bytes);
void hc_extents_free(struct hc_extent *extent);

static inline void hc_arena_lock(struct hc_arena *arena)
{
    if (arena->threaded)
        pthread_mutex_lock(&arena->lock);
}

static inline void hc_arena_unlock(struct hc_arena *arena)
{
    if (arena->threaded)
        pthread_mutex_unlock(&arena->lock);
}

/* The rest need the lock. Extents come with their pages reserved, or NULL. */
struct hc_extent *hc_arena_take_mailbox(struct hc_arena *arena, int rings, bool wide, size_t bytes);
void hc_arena_give_mailbox(struct hc_arena *arena, int rings, bool wide, struct hc_extent *extent);
struct hc_extent *hc_arena_take_block(struct hc_arena *arena, size_t least_bytes);
void hc_arena_give_block(struct hc_arena *arena, struct hc_extent *extent);

#endif
