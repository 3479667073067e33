/* Memory with an inaccessible page on each side, so that a stray read or write is a crash. */
#ifndef HC_TESTS_UNIT_ARENA_H
#define HC_TESTS_UNIT_ARENA_H

#include <stdlib.h>
#include <sys/mman.h>

enum { ARENA_BYTES = 64 << 10 }; /* a multiple of every page size */

/* Lasts as long as the process. */
static inline unsigned char *arena_create(void)
{
    unsigned char *all =
        mmap(nullptr, 3 * ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED || mprotect(all + ARENA_BYTES, ARENA_BYTES, PROT_READ | PROT_WRITE))
        abort();
    return all + ARENA_BYTES;
}

/* `bytes` that touch one of the two guards. */
static inline unsigned char *arena_edge(unsigned char *arena, size_t bytes, bool at_end)
{
    return at_end ? arena + ARENA_BYTES - bytes : arena;
}

#endif
