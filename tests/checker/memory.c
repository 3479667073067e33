/* From roles and ranges to a rank's memory, with every access checked. */
#include "tests/checker/model.h"

static const char *const role_names[HC_ROLES] = {"IN", "OUT", "SCRATCH"};

static void add_extent(struct extents *extents, struct extent extent)
{
    struct extent *last = extents->count ? &extents->extent[extents->count - 1] : nullptr;
    if (last && last->at + last->bytes == extent.at) {
        last->bytes += extent.bytes;
        return;
    }
    extents->extent =
        checker_reserve(extents->extent, &extents->capacity, extents->count + 1, sizeof extent);
    extents->extent[extents->count++] = extent;
}

/* The part of a block that falls in the lane's segment. */
static struct extent segment_of(const struct model *model, const struct lane *lane,
                                const struct view *view, int block)
{
    size_t length = model->rank[lane->rank].schedule.segment, skip = lane->segment * length;
    return (struct extent){view->space, view->base + view_start(model, view, block) + skip,
                           hc_clip(view_size(model, view, block), skip, length)};
}

void memory_stage(struct model *model, const struct lane *lane)
{
    struct rank *self = &model->rank[lane->rank];
    struct spans *staging = &self->space[STAGING_SPACES + lane->number];
    staging->count = 0;
    for (int block = 0; block < self->view[HC_IN].blocks; block++) {
        struct extent part = segment_of(model, lane, &self->view[HC_IN], block);
        if (part.bytes)
            spans_extract(staging, part.at, &self->space[part.space], part.at, part.bytes);
    }
}

static bool resolve_in_row(struct model *model, const struct lane *lane, struct hc_place place,
                           size_t bytes, struct extents *extents)
{
    const struct rank *self = &model->rank[lane->rank];
    const struct view *view = &self->view[place.role];
    const int *order = self->schedule.node_major && view->blocks > 1
                           ? self->problem.hierarchy->node_order
                           : nullptr;
    if (place.block < 0 || place.block >= view->blocks)
        return model_fail(model, lane, "%s has no block %d", role_names[place.role], place.block);
    /* A range may wrap, but not so far as to meet its own start. */
    int visits = view->blocks > 1 ? 2 * view->blocks : 1, first = -1;
    size_t offset = place.offset, first_offset = 0;
    for (int i = 0; i < visits && bytes; i++) {
        int block = (place.block + i) % view->blocks;
        struct extent part = segment_of(model, lane, view, order ? order[block] : block);
        if (offset >= part.bytes) {
            offset -= part.bytes;
            continue;
        }
        if (block == first) {
            part.bytes = first_offset;
            visits = 0;
        } else if (first < 0) {
            first = block;
            first_offset = offset;
        }
        part.at += offset;
        part.bytes = hc_min(part.bytes - offset, bytes);
        if (place.role == HC_IN && self->staged)
            part.space = STAGING_SPACES + lane->number;
        add_extent(extents, part);
        bytes -= part.bytes;
        offset = 0;
    }
    return !bytes || model_fail(model, lane, "%zu bytes out of the bounds of %s", bytes,
                                role_names[place.role]);
}

bool memory_resolve(struct model *model, const struct lane *lane, struct hc_place place,
                    size_t bytes, struct extents *extents)
{
    extents->count = 0;
    if (!bytes)
        return true;
    if (place.role != HC_SCRATCH)
        return resolve_in_row(model, lane, place, bytes, extents);
    size_t scratch = model->rank[lane->rank].schedule.scratch;
    if (place.block || place.offset > scratch || bytes > scratch - place.offset)
        return model_fail(model, lane, "block %d, %zu + %zu is out of the bounds of SCRATCH (%zu)",
                          place.block, place.offset, bytes, scratch);
    add_extent(extents, (struct extent){SCRATCH_SPACES + lane->number, place.offset, bytes});
    return true;
}

bool extents_equal(const struct extents *a, const struct extents *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = a->extent[i].space == b->extent[i].space && a->extent[i].at == b->extent[i].at &&
                a->extent[i].bytes == b->extent[i].bytes;
    return equal;
}

bool extents_overlap(const struct extents *a, const struct extents *b)
{
    if (!a->count || !b->count || a->extent[0].space != b->extent[0].space)
        return false;
    for (const struct extent *x = a->extent; x < a->extent + a->count; x++)
        for (const struct extent *y = b->extent; y < b->extent + b->count; y++)
            if (x->at < y->at + y->bytes && y->at < x->at + x->bytes)
                return true;
    return false;
}

static bool clear_of_transfers(struct model *model, const struct lane *lane,
                               const struct extents *extents, bool writing)
{
    const struct rank *self = &model->rank[lane->rank];
    for (const struct lane *other = self->lane; other < self->lane + self->schedule.window; other++)
        for (size_t i = 0; i < other->transfer_count; i++) {
            const struct transfer *transfer = &other->transfers[i];
            if (extents_overlap(extents, &transfer->writes) ||
                (writing && extents_overlap(extents, &transfer->reads)))
                return model_fail(model, lane, "overlaps a transfer with rank %d in lane %d",
                                  transfer->peer, other->number);
        }
    return true;
}

bool memory_may_write(struct model *model, const struct lane *lane, struct hc_place place,
                      const struct extents *extents)
{
    if (extents->count && place.role != HC_SCRATCH &&
        model->rank[lane->rank].view[place.role].read_only)
        return model_fail(model, lane, "writes an input, through %s", role_names[place.role]);
    return clear_of_transfers(model, lane, extents, true);
}

bool memory_load(struct model *model, const struct lane *lane, const struct extents *extents,
                 struct spans *data)
{
    data->count = 0;
    for (size_t i = 0, at = 0; i < extents->count; at += extents->extent[i++].bytes) {
        const struct extent *extent = &extents->extent[i];
        if (!spans_extract(data, at, &model->rank[lane->rank].space[extent->space], extent->at,
                           extent->bytes))
            return clear_of_transfers(model, lane, extents, false) &&
                   model_fail(model, lane, "reads what was never written");
    }
    return clear_of_transfers(model, lane, extents, false);
}

void memory_store(struct model *model, const struct lane *lane, const struct extents *extents,
                  const struct spans *data)
{
    for (size_t i = 0, at = 0; i < extents->count; at += extents->extent[i++].bytes) {
        const struct extent *extent = &extents->extent[i];
        model->piece.count = 0;
        spans_extract(&model->piece, extent->at, data, at, extent->bytes);
        spans_replace(&model->rank[lane->rank].space[extent->space], extent->at, extent->bytes,
                      &model->piece);
    }
}

bool memory_combine(struct model *model, const struct lane *lane, struct spans *left,
                    const struct spans *right)
{
    if (!model->kind->reduces)
        return model_fail(model, lane, "reduces in a collective that has no op");
    model->piece.count = 0;
    for (size_t i = 0, j = 0, at = 0; i < left->count && j < right->count;) {
        const struct span *a = &left->span[i], *b = &right->span[j];
        size_t end = hc_min(a->at + a->bytes, b->at + b->bytes), source = a->source + (at - a->at);
        if (source != b->source + (at - b->at))
            return model_fail(model, lane, "reduces different elements with each other");
        if (source % model->call->unit || end % model->call->unit)
            return model_fail(model, lane, "cuts a reduction inside a unit");
        spans_append(&model->piece,
                     (struct span){at, end - at, source, term_combine(a->term, b->term)});
        i += end == a->at + a->bytes;
        j += end == b->at + b->bytes;
        at = end;
    }
    spans_swap(left, &model->piece);
    return true;
}
