/* Moves a range of the packed stream. At each level a range is part of a copy, then whole copies,
 * then part of a copy; only the two ends need a division or a search. */
#include "core/dte.h"
#include "core/log.h"
#include "core/opaque.h"
#include "core/strided.h"

#include <stdckdint.h>

enum {
    NULL_PAGE = 4096,
    /* Many copies of a list with few, short runs move run by run, a tile of copies at a time. */
    COLUMN_RUNS = 16,
    COLUMN_RUN_BYTES = 32,
    TILE_LEAST = 4,
    TILE_COPIES = 64,
};

struct cursor {
    uintptr_t packed;
    bool unpacking;
    hiercoll_status status;
};

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

static inline void move_run(struct cursor *cursor, uintptr_t at, size_t bytes)
{
    uintptr_t packed = cursor->packed;
    cursor->packed += bytes;
    hc_copy_run(cursor->unpacking ? at : packed, cursor->unpacking ? packed : at, bytes);
}

static inline void copy_runs(bool unpacking, uintptr_t at, uintptr_t stride, uintptr_t packed,
                             size_t packed_stride, size_t bytes, size_t count)
{
    if (unpacking)
        hc_copy_strided(at, stride, packed, packed_stride, bytes, count);
    else
        hc_copy_strided(packed, packed_stride, at, stride, bytes, count);
}

static void move_columns(struct cursor *cursor, const struct hc_piece *piece, uintptr_t at,
                         size_t count)
{
    const struct hc_layout *body = piece->body;
    for (size_t tile; count; count -= tile, at += tile * piece->stride) {
        tile = least(count, TILE_COPIES);
        for (const struct hc_piece *part = body->pieces; part < body->pieces + body->count; part++)
            for (size_t i = 0; i < part->count; i++)
                copy_runs(cursor->unpacking, at + part->offset + i * part->stride, piece->stride,
                          cursor->packed + part->start + i * part->bytes, piece->bytes, part->bytes,
                          tile);
        cursor->packed += tile * piece->bytes;
    }
}

static void move_bodies(struct cursor *cursor, const struct hc_piece *piece, uintptr_t at,
                        size_t count);

/* `count` whole copies, of which the first is at `at`. */
static inline void move_copies(struct cursor *cursor, const struct hc_piece *piece, uintptr_t at,
                               size_t count)
{
    if (piece->body) {
        move_bodies(cursor, piece, at, count);
    } else if (count <= 2) {
        move_run(cursor, at, piece->bytes);
        if (count == 2)
            move_run(cursor, at + piece->stride, piece->bytes);
    } else {
        copy_runs(cursor->unpacking, at, piece->stride, cursor->packed, piece->bytes, piece->bytes,
                  count);
        cursor->packed += count * piece->bytes;
    }
}

static void move_bodies(struct cursor *cursor, const struct hc_piece *piece, uintptr_t at,
                        size_t count)
{
    const struct hc_layout *body = piece->body;
    if (cursor->status)
        return;
    if (body->opaque) {
        cursor->status = hc_opaque_move(body->opaque, cursor->unpacking, at, piece->stride, count,
                                        cursor->packed);
        cursor->packed += count * piece->bytes;
    } else if (count >= TILE_LEAST && body->runs <= COLUMN_RUNS &&
               piece->bytes <= body->runs * COLUMN_RUN_BYTES) {
        move_columns(cursor, piece, at, count);
    } else {
        const struct hc_piece *end = body->pieces + body->count;
        for (; count; count--, at += piece->stride)
            for (const struct hc_piece *part = body->pieces; part < end; part++)
                move_copies(cursor, part, at + part->offset, part->count);
    }
}

static const struct hc_piece *piece_holding(const struct hc_layout *body, size_t offset)
{
    const struct hc_piece *piece = body->pieces;
    for (size_t count = offset ? body->count : 1; count > 1; count -= count / 2)
        if (piece[count / 2].start <= offset)
            piece += count / 2;
    return piece;
}

static void move_range(struct cursor *cursor, const struct hc_piece *piece, uintptr_t origin,
                       size_t offset, size_t bytes);

/* A range within the one copy of `body` that is at `at`. */
static void move_within(struct cursor *cursor, const struct hc_layout *body, uintptr_t at,
                        size_t offset, size_t bytes)
{
    if (!body) {
        move_run(cursor, at + offset, bytes);
        return;
    }
    if (body->opaque) {
        const struct hc_piece *map;
        if (!cursor->status && !(cursor->status = hc_opaque_map(body->opaque, &map)))
            move_range(cursor, map, at, offset, bytes);
        return;
    }
    const struct hc_piece *part = piece_holding(body, offset);
    for (offset -= part->start; bytes; part++, offset = 0) {
        size_t all = part->count * part->bytes, now = least(bytes, all - offset);
        if (now == all)
            move_copies(cursor, part, at + part->offset, part->count);
        else
            move_range(cursor, part, at, offset, now);
        bytes -= now;
    }
}

/* The piece's count is not consulted, so the range may run on into further elements. */
static void move_range(struct cursor *cursor, const struct hc_piece *piece, uintptr_t origin,
                       size_t offset, size_t bytes)
{
    uintptr_t at = origin + piece->offset;
    if (!piece->bytes)
        unreachable(); /* an empty type has no range to move */
    if (offset >= piece->bytes) {
        at += offset / piece->bytes * piece->stride;
        offset %= piece->bytes;
    }
    if (offset) {
        size_t head = least(bytes, piece->bytes - offset);
        move_within(cursor, piece->body, at, offset, head);
        at += piece->stride;
        bytes -= head;
    }
    if (bytes >= piece->bytes) {
        size_t count = bytes == piece->bytes ? 1 : bytes / piece->bytes;
        move_copies(cursor, piece, at, count);
        at += count * piece->stride;
        bytes -= count * piece->bytes;
    }
    if (bytes)
        move_within(cursor, piece->body, at, 0, bytes);
}

static inline hiercoll_status move(const struct hiercoll_type *type, const void *elements,
                                   size_t offset, size_t bytes, const void *packed, bool unpacking)
{
    struct cursor cursor = {.packed = (uintptr_t)packed, .unpacking = unpacking};
    if (!bytes)
        return HIERCOLL_OK;
    const struct hc_piece *piece = &type->piece;
    uintptr_t origin = (uintptr_t)elements;
    /* A short range mostly lies in the first copy of a loop, or even in one run. */
    for (; offset + bytes <= piece->bytes && piece->body && piece->body->count == 1;
         piece = piece->body->pieces)
        origin += piece->offset;
    if (type->dense || (!piece->body && offset + bytes <= piece->bytes))
        move_run(&cursor, origin + piece->offset + offset, bytes);
    else
        move_range(&cursor, piece, origin, offset, bytes);
    return cursor.status;
}

hiercoll_status hc_type_pack(const struct hiercoll_type *type, const void *elements, size_t offset,
                             size_t bytes, void *packed)
{
    return move(type, elements, offset, bytes, packed, false);
}

hiercoll_status hc_type_unpack(const struct hiercoll_type *type, void *elements, size_t offset,
                               size_t bytes, const void *packed)
{
    return move(type, elements, offset, bytes, packed, true);
}

static hiercoll_status check(const char *name, const hiercoll_type *handle, const void *elements,
                             size_t offset, size_t bytes, const void *packed)
{
    if (!handle)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "%s: the type is NULL", name);
    if (!bytes)
        return HIERCOLL_OK;
    const struct hiercoll_type *type = hc_type_resolve(handle);
    if (!type->size)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "%s: %zu bytes of an empty type", name, bytes);
    if (!packed || (!elements && type->true_lower_bound < NULL_PAGE))
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "%s: a buffer is NULL", name);
    ptrdiff_t end, reach;
    if (ckd_add(&end, offset, bytes) ||
        ckd_mul(&reach, (size_t)(end - 1) / type->size, type->extent))
        return HC_FAIL(HIERCOLL_ERR_LIMIT, "%s: %zu bytes at offset %zu lie beyond any buffer",
                       name, bytes, offset);
    return HIERCOLL_OK;
}

hiercoll_status hiercoll_type_pack(const hiercoll_type *type, const void *elements, size_t offset,
                                   size_t bytes, void *packed)
{
    hiercoll_status status = check(__func__, type, elements, offset, bytes, packed);
    return status ? status : hc_type_pack(hc_type_resolve(type), elements, offset, bytes, packed);
}

hiercoll_status hiercoll_type_unpack(const hiercoll_type *type, void *elements, size_t offset,
                                     size_t bytes, const void *packed)
{
    hiercoll_status status = check(__func__, type, elements, offset, bytes, packed);
    return status ? status : hc_type_unpack(hc_type_resolve(type), elements, offset, bytes, packed);
}
