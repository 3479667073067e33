#include "tests/collectives/region.h"

#include "tests/support/watch.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { GUARD = 128, HUGE_BYTES = 64 << 20 };

static size_t page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

struct region region_create(size_t bytes, size_t phase, size_t alignment, unsigned char filler,
                            bool fenced, struct allocator allocator)
{
    struct region region = {
        .length = bytes + 3 * GUARD, .filler = filler, .fenced = fenced, .allocator = allocator};
    if (fenced) {
        size_t page = page_size();
        region.length = (region.length + page - 1) / page * page;
        region.start =
            mmap(nullptr, region.length + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        REQUIRE(region.start != MAP_FAILED);
        region_set_writable(&region, true);
        region.data = region.start + region.length - bytes;
        region.data -= ((uintptr_t)region.data - phase) % alignment;
    } else {
        region.start =
            allocator.take ? allocator.take(allocator.self, region.length) : malloc(region.length);
        REQUIRE(region.start != nullptr);
        region.data = region.start + GUARD + (phase - (uintptr_t)region.start) % 64;
    }
    if (bytes >= HUGE_BYTES) /* or page faults take most of the time */
        madvise(region.start - (uintptr_t)region.start % page_size(), region.length, MADV_HUGEPAGE);
    memset(region.start, filler, region.length);
    return region;
}

void region_destroy(struct region *region)
{
    if (region->fenced)
        munmap(region->start, region->length + page_size());
    else if (region->allocator.take)
        region->allocator.give(region->allocator.self, region->start);
    else
        free(region->start);
}

void region_set_writable(const struct region *region, bool writable)
{
    if (region->fenced)
        REQUIRE(!mprotect(region->start, region->length, PROT_READ | (writable ? PROT_WRITE : 0)));
}

const unsigned char *region_find_stray(const struct region *region)
{
    const unsigned char *at = region->start;
    if (*at == region->filler && memcmp(at, at + 1, region->length - 1) == 0)
        return nullptr;
    while (*at == region->filler)
        at++;
    return at;
}
