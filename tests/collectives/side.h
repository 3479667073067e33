/* One rank's send or receive arguments for a spec: its types, blocks and memory. */
#ifndef HC_TESTS_COLLECTIVES_SIDE_H
#define HC_TESTS_COLLECTIVES_SIDE_H

#include "tests/collectives/region.h"
#include "tests/collectives/spec.h"

struct side {
    int blocks;                /* 1, or one per rank */
    int layout_count;          /* 1, or one per block */
    size_t *elements, *counts; /* of each block; the latter in instances of its type */
    ptrdiff_t *displacements;  /* in extents, or in bytes with a type per block */
    bool in_bytes;
    enum style style;
    struct layout **layouts;
    const hiercoll_type **types;
    struct allocator special; /* the group's */
    struct region region;
    uintptr_t data; /* what the call is given */
};

/* Describes the blocks of the send or the receive side, with no memory yet. */
void side_draw(struct side *side, const struct spec *spec, const struct group *group, bool sending);
void side_allocate(struct side *side, const struct spec *spec, int rank, bool sending);
/* Moves the layouts' bytes up and `data` down, which leaves the elements where they are. */
void side_shift(struct side *side, uintptr_t bytes);
void side_destroy(struct side *side);

void side_walk(const struct side *side, int block, layout_visitor *visit, void *state);
void side_print(FILE *to, const struct side *side);

#endif
