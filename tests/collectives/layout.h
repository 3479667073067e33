/* A datatype as a tree, with the reference's own idea of where its bytes lie. */
#ifndef HC_TESTS_COLLECTIVES_LAYOUT_H
#define HC_TESTS_COLLECTIVES_LAYOUT_H

#include "tests/collectives/element.h"

#include <stdio.h>

enum constructor { LEAF, CONTIGUOUS, VECTOR, INDEXED, STRUCT, SUBARRAY, RESIZED };

struct layout {
    enum constructor constructor;
    enum element element;
    struct layout *part; /* owned; NULL in a leaf */
    size_t blocks;       /* of parts; in a leaf, of fields */
    size_t length;       /* of each block of a contiguous, vector, subarray or resized type */
    ptrdiff_t stride;
    size_t lengths[MOST_FIELDS];
    ptrdiff_t displacements[MOST_FIELDS];
    size_t sizes[2], starts[2]; /* of a subarray of `blocks` rows and `length` columns */
    unsigned spelling;          /* chooses among a back end's ways to say the same */

    size_t elements; /* in one instance */
    ptrdiff_t lower, extent;
    ptrdiff_t first, end; /* the bytes that one instance touches */
    bool dense;           /* instances are the packed stream, from `first` on */
};

enum style {
    ANY_STYLE,
    PLAIN,    /* the element's own type */
    STRIDED,  /* a vector with gaps */
    NESTED,   /* random constructors, with negative strides and bounds and blocks out of order */
    COLUMNS,  /* instances interleave */
    BACKWARD, /* a negative extent */
    ABSOLUTE, /* nested, and to be moved by layout_shift */
    STYLES
};

struct layout_wish {
    enum style style;
    enum element element;
    size_t elements;  /* in one instance; 1 for PLAIN, and 0 gives an empty type */
    size_t instances; /* that may lie side by side without overlap */
    bool aligned;
};

struct layout *layout_draw(struct random *random, const struct layout_wish *wish);
/* Takes over `layout`, and moves its bytes by `bytes`. */
struct layout *layout_shift(struct layout *layout, ptrdiff_t bytes);
void layout_free(struct layout *layout);
size_t alignment_of(enum element element);
void layout_print(FILE *to, const struct layout *layout);

static inline size_t layout_size(const struct layout *layout)
{
    return layout->elements * elements[layout->element].size;
}

/* Visits the bytes of `count` instances in packed order. A run never splits a field. Addresses are
 * integers, since an origin may be null or lie outside any object. */
typedef void layout_visitor(void *state, unsigned char *bytes, size_t length);
void layout_walk(const struct layout *layout, uintptr_t origin, size_t count, layout_visitor *visit,
                 void *state);

void layout_pack(const struct layout *layout, const void *origin, size_t count, void *packed);
void layout_unpack(const struct layout *layout, const void *packed, size_t count, void *origin);

/* A user's op on `count` instances. */
void layout_apply(const struct layout *layout, enum op op, const void *left, void *right,
                  size_t count);

#endif
