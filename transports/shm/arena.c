#include "transports/shm/arena.h"

#include "transports/descriptor.h"
#include "transports/shm/heap.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PAGE = 4096, MOST_SPARE_BYTES = 8 << 20, MOST_WIDE_BYTES = 1 << 20, PATH_BYTES = 64 };

/* A node's arenas take at most one such part of a limited address space; the rest is the user's. */
enum { ADDRESS_SPACE_PARTS = 8, LEAST_CAPACITY = 64 << 20 };

static uint64_t limit_of(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY ? UINT64_MAX
                                                                          : limit.rlim_cur;
}

/* Reserving pages before they are touched turns a SIGBUS into an error. */
int hc_arena_reserve(const struct hc_arena *arena, size_t offset, size_t bytes)
{
    if (offset + bytes > limit_of(RLIMIT_FSIZE))
        return EFBIG; /* the kernel would answer with SIGXFSZ */
    int error;
    do
        error = posix_fallocate(arena->address.descriptor, (off_t)offset, (off_t)bytes);
    while (error == EINTR);
    return error;
}

int hc_arena_unreserve(const struct hc_arena *arena, size_t offset, size_t bytes)
{
    return fallocate(arena->address.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                     (off_t)offset, (off_t)bytes)
               ? errno
               : 0;
}

char *hc_arena_map_part(int descriptor, size_t offset, size_t bytes, bool writable)
{
    char *base = mmap(nullptr, bytes, writable ? PROT_READ | PROT_WRITE : PROT_READ,
                      MAP_SHARED | MAP_NORESERVE, descriptor, (off_t)offset);
    if (base == MAP_FAILED)
        return nullptr;
    (void)madvise(base, bytes, MADV_DONTDUMP);
    return base;
}

int hc_arena_create(struct hc_arena *arena, bool threaded)
{
    int descriptor = hc_lift_descriptor(memfd_create("hiercoll", MFD_CLOEXEC));
    if (descriptor < 0)
        return errno;
    struct stat file;
    if (fchmod(descriptor, 0600) || fstat(descriptor, &file)) {
        int error = errno;
        close(descriptor);
        return error;
    }
    *arena = (struct hc_arena){
        .address = {getpid(), descriptor, file.st_dev, file.st_ino, limit_of(RLIMIT_AS)},
        .threaded = threaded,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .used = PAGE};
    return 0;
}

int hc_arena_open(struct hc_arena *arena, size_t count, uint64_t address_space)
{
    uint64_t share = address_space / ADDRESS_SPACE_PARTS / count, file = limit_of(RLIMIT_FSIZE);
    arena->bytes = share < HC_ARENA_BYTES ? share : HC_ARENA_BYTES;
    arena->capacity = file < arena->bytes ? file : arena->bytes;
    arena->has_heap = share >= HC_ARENA_BYTES + HC_HEAP_BYTES;
    /* Now the node can still do without. In the middle of a collective it couldn't. */
    if (arena->capacity < LEAST_CAPACITY)
        return arena->bytes < LEAST_CAPACITY ? ENOMEM : EFBIG;
    arena->base = hc_arena_map_part(arena->address.descriptor, 0, arena->bytes, true);
    return arena->base ? 0 : errno;
}

void hc_extents_free(struct hc_extent *extent)
{
    for (struct hc_extent *next; extent; extent = next) {
        next = extent->next;
        free(extent);
    }
}

void hc_arena_destroy(struct hc_arena *arena)
{
    if (!arena->address.pid)
        return;
    for (int i = 0; i < HC_ARENA_CLASSES; i++)
        hc_extents_free(arena->spare_blocks[i]);
    for (int i = 0; i <= HC_MAX_RINGS; i++) {
        hc_extents_free(arena->spare_mailboxes[i][false]);
        hc_extents_free(arena->spare_mailboxes[i][true]);
    }
    hc_heap_destroy(arena);
    if (arena->base)
        munmap(arena->base, arena->bytes);
    close(arena->address.descriptor);
    *arena = (struct hc_arena){};
}

/* Finds the arena among its owner's descriptors. ENOENT also if another file is there. */
static int locate(const struct hc_arena_address *address, char path[PATH_BYTES])
{
    struct stat file;
    (void)snprintf(path, PATH_BYTES, "/proc/%d/fd/%d", address->pid, address->descriptor);
    if (stat(path, &file))
        return errno;
    return file.st_dev == address->device && file.st_ino == address->inode ? 0 : ENOENT;
}

char *hc_arena_map_peer(const struct hc_arena_address *address, size_t offset, size_t bytes,
                        bool writable)
{
    char path[PATH_BYTES];
    errno = locate(address, path);
    int descriptor = errno ? -1 : open(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    if (descriptor < 0)
        return nullptr;
    char *base = hc_arena_map_part(descriptor, offset, bytes, writable);
    int error = errno;
    close(descriptor);
    errno = error;
    return base;
}

int hc_arena_view_open(struct hc_arena_view *view, const struct hc_arena_address *address,
                       size_t bytes)
{
    /* Nothing is ever written here. But on Zen 5, lines that were read through a read-only mapping
     * take their writer 130 ns longer to get back. */
    *view = (struct hc_arena_view){hc_arena_map_peer(address, 0, bytes, true), bytes, nullptr,
                                   *address};
    return view->base ? 0 : errno;
}

void hc_arena_view_close(struct hc_arena_view *view)
{
    if (view->base)
        munmap((void *)view->base, view->bytes);
    if (view->heap)
        munmap(view->heap, HC_HEAP_BYTES);
}

bool hc_arena_orphaned(const struct hc_arena_view *view)
{
    const struct hc_arena_address *address = &view->address;
    char path[PATH_BYTES];
    int error = locate(address, path);
    if (!error)
        return false;
    /* Once a process's first thread has ended, /proc shows neither its descriptors nor its program,
     * whether or not other threads go on. Its task folder has a link for each. */
    char target;
    struct stat tasks;
    (void)snprintf(path, sizeof path, "/proc/%d/exe", address->pid);
    if (readlink(path, &target, 1) >= 0 || errno != ENOENT)
        return error == ENOENT || error == ESRCH;
    (void)snprintf(path, sizeof path, "/proc/%d/task", address->pid);
    return stat(path, &tasks) || tasks.st_nlink <= 3;
}

static void push(struct hc_extent **list, struct hc_extent *extent)
{
    extent->next = *list;
    *list = extent;
}

static struct hc_extent *take(struct hc_arena *arena, struct hc_extent **spares, size_t bytes,
                              size_t frontier)
{
    if (!*spares) {
        size_t alignment = bytes % PAGE ? HC_ARENA_GRAIN : PAGE;
        size_t offset = (arena->used + alignment - 1) / alignment * alignment;
        if (offset + bytes > frontier || !(*spares = malloc(sizeof **spares)))
            return nullptr;
        **spares = (struct hc_extent){.offset = offset, .bytes = bytes};
        arena->used = offset + bytes;
    }
    struct hc_extent *extent = *spares;
    if (!extent->backed && hc_arena_reserve(arena, extent->offset, extent->bytes))
        return nullptr;
    if (!extent->backed && extent->bytes % PAGE == 0) /* one call instead of a fault per page */
        (void)madvise(arena->base + extent->offset, extent->bytes, MADV_POPULATE_WRITE);
    extent->backed = true;
    *spares = extent->next;
    return extent;
}

struct hc_extent *hc_arena_take_mailbox(struct hc_arena *arena, int rings, bool wide, size_t bytes)
{
    struct hc_extent **spares = &arena->spare_mailboxes[rings][wide];
    if (wide) /* whole pages are touched at once, and not one by one in later calls */
        bytes = (bytes + PAGE - 1) / PAGE * PAGE;
    if (wide && !*spares) {
        if (arena->wide_bytes + bytes > MOST_WIDE_BYTES)
            return nullptr;
        arena->wide_bytes += bytes;
    }
    /* The other half is left to messages. */
    return take(arena, spares, bytes, arena->capacity / 2);
}

void hc_arena_give_mailbox(struct hc_arena *arena, int rings, bool wide, struct hc_extent *extent)
{
    push(&arena->spare_mailboxes[rings][wide], extent);
}

/* At least a page, or a reader's prefetcher would run on into the block that is written next. */
static int size_class(size_t bytes) { return 64 - __builtin_clzll((bytes - 1) | (PAGE - 1)); }

struct hc_extent *hc_arena_take_block(struct hc_arena *arena, size_t least_bytes)
{
    if (least_bytes > HC_ARENA_BYTES)
        return nullptr;
    int class = size_class(least_bytes);
    /* Once the arena is all cut up, only a larger block can be had. */
    for (; class < HC_ARENA_CLASSES; class++) {
        struct hc_extent **spares = &arena->spare_blocks[class];
        if (*spares && (*spares)->backed)
            arena->spare_bytes -= (*spares)->bytes;
        struct hc_extent *extent = take(arena, spares, (size_t)1 << class, arena->capacity);
        if (extent || *spares)
            return extent;
    }
    return nullptr;
}

void hc_arena_give_block(struct hc_arena *arena, struct hc_extent *extent)
{
    if (arena->spare_bytes + extent->bytes > MOST_SPARE_BYTES)
        extent->backed = hc_arena_unreserve(arena, extent->offset, extent->bytes) != 0;
    if (extent->backed)
        arena->spare_bytes += extent->bytes;
    push(&arena->spare_blocks[size_class(extent->bytes)], extent);
}
