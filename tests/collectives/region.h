/* The memory of one buffer, with guard bytes around it. */
#ifndef HC_TESTS_COLLECTIVES_REGION_H
#define HC_TESTS_COLLECTIVES_REGION_H

#include <stddef.h>

/* Where memory comes from instead of malloc. */
struct allocator {
    void *(*take)(void *self, size_t bytes);
    void (*give)(void *self, void *memory);
    void *self;
};

struct region {
    unsigned char *data;
    unsigned char *start; /* of the guards */
    size_t length;        /* with the guards */
    unsigned char filler;
    bool fenced;
    struct allocator allocator; /* may be zero */
};

/* Full of `filler`, with `data` at `phase` past a multiple of 64. A fenced region ends at an
 * inaccessible page instead, as closely as a phase within `alignment` allows. */
struct region region_create(size_t bytes, size_t phase, size_t alignment, unsigned char filler,
                            bool fenced, struct allocator allocator);
void region_destroy(struct region *region);

/* Has an effect only on a fenced region. */
void region_set_writable(const struct region *region, bool writable);

/* The first byte that isn't filler, or NULL. */
const unsigned char *region_find_stray(const struct region *region);

#endif
