/* Where a datatype's bytes lie, flattened into loops and lists. Layouts never change and are shared
 * between types, so a type costs memory for its constructor's arguments and not for its blocks.
 *
 * Addresses, offsets and strides are unsigned and wrap, which serves negative ones and a null base
 * alike. The constructors have checked that the true values fit. */
#ifndef HC_CORE_LAYOUT_H
#define HC_CORE_LAYOUT_H

#include "hiercoll.h"

#include <stdatomic.h>

enum { HC_LAYOUT_DEPTH_LIMIT = 128 }; /* bounds the recursion of packing and freeing */

/* `count` copies of a body. A piece owns a reference to its body. */
struct hc_piece {
    uintptr_t offset, stride;
    size_t count;
    size_t bytes;                 /* packed, of one copy */
    size_t start;                 /* packed bytes before this piece in its list */
    const struct hc_layout *body; /* NULL for a plain run of bytes */
};

/* Either a list of pieces, none of them empty, or the caller's callbacks. */
struct hc_layout {
    atomic_size_t references; /* 0 for a constant */
    unsigned depth;
    size_t runs; /* in one copy; SIZE_MAX unless every piece is plain */
    size_t count;
    struct hc_piece *pieces;
    struct hc_opaque *opaque;
};

/* A list being built. It begins zeroed. */
struct hc_list {
    struct hc_piece *pieces;
    size_t count, capacity;
};

/* Returns a second owner of the piece's body. */
struct hc_piece hc_piece_share(const struct hc_piece *piece);
void hc_piece_release(const struct hc_piece *piece);

/* These two leave the piece to be released, even if they fail. */
hiercoll_status hc_piece_repeat(struct hc_piece *piece, size_t count, uintptr_t stride);
/* Rewrites a piece so that running on past its count gives further copies, `extent` apart. */
hiercoll_status hc_piece_tile(struct hc_piece *piece, uintptr_t extent);

/* Takes over the piece, even if it fails. */
hiercoll_status hc_list_append(struct hc_list *list, struct hc_piece piece);
/* Both end the list. */
hiercoll_status hc_list_finish(struct hc_list *list, struct hc_piece *piece);
void hc_list_discard(struct hc_list *list);

#endif
