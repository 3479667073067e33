#include "core/layout.h"

#include "core/log.h"
#include "core/opaque.h"

#include <stdlib.h>

enum { SPLICED_PIECES = 8 }; /* a list this short is copied into its parent, to save a level */

static atomic_size_t *counter_of(const struct hc_layout *body)
{
    if (!body)
        return nullptr;
    atomic_size_t *references = (atomic_size_t *)&body->references;
    return atomic_load_explicit(references, memory_order_relaxed) ? references : nullptr;
}

struct hc_piece hc_piece_share(const struct hc_piece *piece)
{
    atomic_size_t *references = counter_of(piece->body);
    if (references)
        atomic_fetch_add_explicit(references, 1, memory_order_relaxed);
    return *piece;
}

void hc_piece_release(const struct hc_piece *piece)
{
    atomic_size_t *references = counter_of(piece->body);
    if (!references || atomic_fetch_sub_explicit(references, 1, memory_order_acq_rel) != 1)
        return;
    struct hc_layout *body = (struct hc_layout *)piece->body;
    hc_list_discard(&(struct hc_list){.pieces = body->pieces, .count = body->count});
    if (body->opaque)
        hc_opaque_destroy(body->opaque);
    free(body);
}

void hc_list_discard(struct hc_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        hc_piece_release(&list->pieces[i]);
    free(list->pieces);
    *list = (struct hc_list){};
}

static hiercoll_status no_memory(void)
{
    return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "out of memory for a datatype's layout");
}

static hiercoll_status push(struct hc_list *list, struct hc_piece piece)
{
    if (list->count == list->capacity) {
        size_t capacity = list->capacity ? 2 * list->capacity : 2;
        struct hc_piece *pieces = reallocarray(list->pieces, capacity, sizeof *pieces);
        if (!pieces) {
            hc_piece_release(&piece);
            return no_memory();
        }
        list->pieces = pieces;
        list->capacity = capacity;
    }
    list->pieces[list->count++] = piece;
    return HIERCOLL_OK;
}

/* Ends the list, and makes `piece` one copy of it. */
static hiercoll_status enclose(struct hc_list *list, struct hc_piece *piece)
{
    size_t bytes = 0, runs = 0;
    unsigned depth = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct hc_piece *part = &list->pieces[i];
        part->start = bytes;
        bytes += part->count * part->bytes;
        runs += part->count;
        if (part->body && part->body->depth > depth)
            depth = part->body->depth;
    }
    struct hc_layout *body = depth < HC_LAYOUT_DEPTH_LIMIT ? malloc(sizeof *body) : nullptr;
    if (!body) {
        hc_list_discard(list);
        if (depth < HC_LAYOUT_DEPTH_LIMIT)
            return no_memory();
        return HC_FAIL(HIERCOLL_ERR_LIMIT, "a datatype nests more than %d levels deep",
                       HC_LAYOUT_DEPTH_LIMIT);
    }
    *body = (struct hc_layout){.references = 1,
                               .depth = depth + 1,
                               .runs = depth ? SIZE_MAX : runs,
                               .count = list->count,
                               .pieces = list->pieces};
    *list = (struct hc_list){};
    *piece = (struct hc_piece){.count = 1, .bytes = bytes, .body = body};
    return HIERCOLL_OK;
}

static bool is_run(const struct hc_piece *piece) { return !piece->body && piece->count == 1; }

static bool is_short_list(const struct hc_piece *piece, size_t most)
{
    return piece->count == 1 && piece->body && !piece->body->opaque && piece->body->count <= most;
}

static struct hc_piece share_part(const struct hc_piece *piece, size_t index)
{
    struct hc_piece part = hc_piece_share(&piece->body->pieces[index]);
    part.offset += piece->offset;
    return part;
}

static void simplify(struct hc_piece *piece)
{
    if (is_short_list(piece, 1)) {
        struct hc_piece only = share_part(piece, 0);
        hc_piece_release(piece);
        *piece = only;
    }
    if (!piece->body && piece->stride == piece->bytes) {
        piece->bytes *= piece->count;
        piece->count = 1;
    }
}

hiercoll_status hc_piece_tile(struct hc_piece *piece, uintptr_t extent)
{
    if (piece->count > 1 && piece->count * piece->stride != extent) {
        struct hc_list list = {};
        hiercoll_status status = push(&list, *piece);
        *piece = (struct hc_piece){};
        if (status || (status = enclose(&list, piece)))
            return status;
    }
    if (piece->count == 1)
        piece->stride = extent;
    return HIERCOLL_OK;
}

hiercoll_status hc_piece_repeat(struct hc_piece *piece, size_t count, uintptr_t stride)
{
    simplify(piece);
    if (count == 1)
        return HIERCOLL_OK;
    hiercoll_status status = hc_piece_tile(piece, stride);
    piece->count *= count;
    simplify(piece);
    return status;
}

/* Folds the last piece into the one before, if it continues that one's rhythm. */
static void join_last(struct hc_list *list)
{
    if (list->count < 2)
        return;
    struct hc_piece *last = &list->pieces[list->count - 1], *before = last - 1;
    uintptr_t distance = last->offset - before->offset;
    uintptr_t stride = before->count == 1 ? distance : before->stride;
    if (last->body != before->body || last->bytes != before->bytes ||
        distance != before->count * stride || (last->count > 1 && last->stride != stride))
        return;
    before->stride = stride;
    before->count += last->count;
    hc_piece_release(last);
    list->count--;
}

static hiercoll_status append_one(struct hc_list *list, struct hc_piece piece)
{
    if (list->count) {
        struct hc_piece *last = &list->pieces[list->count - 1];
        if (is_run(last) && is_run(&piece) && last->offset + last->bytes == piece.offset) {
            last->bytes += piece.bytes;
            return HIERCOLL_OK;
        }
    }
    join_last(list); /* only now that it can grow no more */
    return push(list, piece);
}

hiercoll_status hc_list_append(struct hc_list *list, struct hc_piece piece)
{
    if (!is_short_list(&piece, SPLICED_PIECES))
        return append_one(list, piece);
    hiercoll_status status = HIERCOLL_OK;
    for (size_t i = 0; i < piece.body->count && !status; i++)
        status = append_one(list, share_part(&piece, i));
    hc_piece_release(&piece);
    return status;
}

hiercoll_status hc_list_finish(struct hc_list *list, struct hc_piece *piece)
{
    join_last(list);
    *piece = (struct hc_piece){};
    if (list->count > 1)
        return enclose(list, piece);
    if (list->count)
        *piece = hc_piece_share(list->pieces);
    hc_list_discard(list);
    return HIERCOLL_OK;
}
