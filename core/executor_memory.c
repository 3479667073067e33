/* Ranges of the packed stream that are not one run of memory: derived types, rows of blocks with
 * gaps or in another order, and ranges that wrap. */
#include "core/context.h"
#include "core/log.h"

#include <stdlib.h>

enum { BOUNCE_BYTES = 8 << 10 };

/* A stretch of one block: plain memory, or part of the stream of the elements at `memory`. */
struct piece {
    char *memory;
    const struct hiercoll_type *type; /* NULL for plain memory */
    size_t offset, bytes;
};

static int user_block(const struct hc_executor *executor, const struct hc_view *view, int block)
{
    const struct hc_plan *plan = executor->plan;
    return plan->schedule.node_major && view->blocks > 1
               ? plan->problem.hierarchy->node_order[block]
               : block;
}

static size_t segment_bytes(const struct hc_executor *executor, const struct hc_lane *lane,
                            const struct hc_view *view, int block)
{
    return hc_clip(hc_view_bytes(view, block) << executor->job->key.widened, lane->skip,
                   executor->plan->schedule.segment);
}

static inline struct piece user_piece(const struct hc_view *view, int block, size_t offset,
                                      size_t bytes)
{
    const struct hiercoll_type *type = hc_view_type(view, block);
    char *origin = hc_view_origin(view, block);
    if (!type->dense)
        return (struct piece){origin, type, offset, bytes};
    return (struct piece){(char *)((uintptr_t)origin + (size_t)type->true_lower_bound + offset),
                          nullptr, 0, bytes};
}

/* The first stretch of a range of `bytes` > 0. Leaves `place` within the block that holds it. */
HC_INLINE struct piece first_piece(const struct hc_executor *executor, const struct hc_lane *lane,
                                   struct hc_place *place, size_t bytes)
{
    const struct hc_direct *direct = &lane->direct[place->role];
    if (place->role == HC_SCRATCH)
        return (struct piece){direct->base + place->offset, nullptr, 0, bytes};
    const struct hc_view *view = &executor->job->views[place->role];
    for (;; place->block++) {
        if (place->block >= view->blocks)
            place->block -= view->blocks;
        int block = user_block(executor, view, place->block);
        size_t length = segment_bytes(executor, lane, view, block);
        if (place->offset >= length) {
            place->offset -= length;
            continue;
        }
        bytes = hc_min(bytes, length - place->offset);
        if (!lane->stage[place->role])
            return user_piece(view, block, lane->skip + place->offset, bytes);
        return (struct piece){direct->base + (size_t)place->block * direct->stride + place->offset,
                              nullptr, 0, bytes};
    }
}

static hiercoll_status pack(struct piece piece, char *to)
{
    if (piece.type)
        return hc_type_pack(piece.type, piece.memory, piece.offset, piece.bytes, to);
    if (to != piece.memory)
        memmove(to, piece.memory, piece.bytes);
    return HIERCOLL_OK;
}

static hiercoll_status unpack(struct piece piece, const char *from)
{
    if (piece.type)
        return hc_type_unpack(piece.type, piece.memory, piece.offset, piece.bytes, from);
    if (from != piece.memory)
        memmove(piece.memory, from, piece.bytes);
    return HIERCOLL_OK;
}

[[gnu::noinline]] char *hc_lane_address(const struct hc_executor *executor,
                                        const struct hc_lane *lane, struct hc_place place,
                                        size_t bytes)
{
    char *address = hc_lane_direct(lane, &place, bytes);
    if (address || !bytes)
        return address;
    const struct hc_job *job = executor->job;
    if (executor->simple && place.role != HC_SCRATCH && !executor->plan->schedule.node_major &&
        place.block < job->views[place.role].blocks) {
        /* A small v-collective: the range is nearly always within the block that it names. */
        const struct hc_view *view = &job->views[place.role];
        if (place.offset + bytes <= hc_view_bytes(view, place.block)) {
            struct piece piece = user_piece(view, place.block, place.offset, bytes);
            return piece.type ? nullptr : piece.memory;
        }
    }
    /* Blocks that happen to follow each other in memory are as good as one. */
    for (size_t done = 0; done < bytes;) {
        struct piece piece = first_piece(executor, lane, &place, bytes - done);
        if (piece.type || (done && piece.memory != address + done))
            return nullptr;
        address = done ? address : piece.memory;
        place.offset += piece.bytes;
        done += piece.bytes;
    }
    return address;
}

static hiercoll_status move(const struct hc_executor *executor, const struct hc_lane *lane,
                            struct hc_place place, char *packed, size_t bytes, bool packing,
                            hc_copier copy)
{
    hiercoll_status status = HIERCOLL_OK;
    for (size_t done = 0; done < bytes && !status;) {
        struct piece piece = first_piece(executor, lane, &place, bytes - done);
        if (copy && !piece.type && piece.bytes >= HC_LEAST_BULK)
            copy(packed + done, piece.memory, piece.bytes);
        else
            status = packing ? pack(piece, packed + done) : unpack(piece, packed + done);
        place.offset += piece.bytes;
        done += piece.bytes;
    }
    return status;
}

[[gnu::noinline]] hiercoll_status hc_lane_load(const struct hc_executor *executor,
                                               const struct hc_lane *lane, char *to,
                                               struct hc_place from, size_t bytes)
{
    return move(executor, lane, from, to, bytes, true, nullptr);
}

hiercoll_status hc_lane_load_with(hc_copier copy, const struct hc_executor *executor,
                                  const struct hc_lane *lane, char *to, struct hc_place from,
                                  size_t bytes)
{
    return move(executor, lane, from, to, bytes, true, copy);
}

hiercoll_status hc_lane_store(const struct hc_executor *executor, const struct hc_lane *lane,
                              struct hc_place to, const char *from, size_t bytes)
{
    return move(executor, lane, to, (char *)from, bytes, false, nullptr);
}

static hiercoll_status copy_piece(struct piece to, struct piece from)
{
    if (!to.type)
        return pack(from, to.memory);
    if (!from.type)
        return unpack(to, from.memory);
    if (to.memory == from.memory && to.type == from.type && to.offset == from.offset)
        return HIERCOLL_OK;
    hiercoll_status status = HIERCOLL_OK;
    for (size_t left = to.bytes; left && !status; left -= to.bytes) {
        char bounce[BOUNCE_BYTES];
        to.bytes = from.bytes = hc_min(left, sizeof bounce);
        status = pack(from, bounce);
        if (!status)
            status = unpack(to, bounce);
        to.offset += to.bytes;
        from.offset += to.bytes;
    }
    return status;
}

hiercoll_status hc_lane_copy(const struct hc_executor *executor, const struct hc_lane *lane,
                             struct hc_place to, struct hc_place from, size_t bytes)
{
    hiercoll_status status = HIERCOLL_OK;
    while (bytes && !status) {
        struct piece source = first_piece(executor, lane, &from, bytes);
        struct piece target = first_piece(executor, lane, &to, source.bytes);
        source.bytes = target.bytes;
        status = copy_piece(target, source);
        from.offset += target.bytes;
        to.offset += target.bytes;
        bytes -= target.bytes;
    }
    return status;
}

/* Folds a stretch at a time, through `bounce`: a stretch for the result, and one for each operand
 * that has to be packed. `operands` ends up pointing at the last stretch. */
static hiercoll_status fold_stretches(const struct hc_executor *executor,
                                      const struct hc_lane *lane, const struct hc_step *sources,
                                      size_t count, char *memory, struct hc_place place,
                                      size_t bytes, char *bounce, size_t stretch)
{
    const struct hc_reducer *reducer = &executor->job->reducer;
    const void **operands = executor->operands;
    hiercoll_status status = HIERCOLL_OK;
    for (size_t done = 0; done < bytes && !status; done += stretch) {
        size_t length = hc_min(stretch, bytes - done);
        char *spare = bounce + stretch;
        for (size_t i = 0; i < count && !status; i++) {
            if (operands[i] && operands[i] != spare) {
                operands[i] = (const char *)operands[i] + (done ? stretch : 0);
                continue;
            }
            status = hc_lane_load(executor, lane, spare, hc_at(sources[i].from, done), length);
            operands[i] = spare;
            spare += stretch;
        }
        if (!status)
            status =
                reducer->kernel(reducer, memory ? memory + done : bounce, operands, count, length);
        if (!status && !memory)
            status = hc_lane_store(executor, lane, hc_at(place, done), bounce, length);
    }
    return status;
}

hiercoll_status hc_lane_fold(const struct hc_executor *executor, const struct hc_lane *lane,
                             const struct hc_step *sources, size_t count, char *memory,
                             struct hc_place place, size_t bytes)
{
    const struct hc_reducer *reducer = &executor->job->reducer;
    const void **operands = executor->operands;
    if (!bytes)
        return HIERCOLL_OK;
    if (count == 1 && memory)
        return operands[0] ? pack((struct piece){(char *)operands[0], nullptr, 0, bytes}, memory)
                           : hc_lane_load(executor, lane, memory, sources->from, bytes);
    if (count == 1)
        return operands[0] ? hc_lane_store(executor, lane, place, operands[0], bytes)
                           : hc_lane_copy(executor, lane, place, sources->from, bytes);

    size_t packed = 0;
    for (size_t i = 0; i < count; i++)
        if (!operands[i] &&
            !(operands[i] = hc_lane_address(executor, lane, sources[i].from, bytes)))
            packed++;
    memory = memory ? memory : hc_lane_address(executor, lane, place, bytes);
    if (memory && !packed)
        return reducer->kernel(reducer, memory, operands, count, bytes);

    alignas(64) char small[BOUNCE_BYTES];
    size_t stretch = hc_whole_units(hc_min(bytes, sizeof small / (packed + 1)), reducer->unit);
    char *bounce = stretch * (packed + 1) <= sizeof small ? small : malloc(stretch * (packed + 1));
    if (!bounce)
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory to pack a reduction's operands");
    hiercoll_status status =
        fold_stretches(executor, lane, sources, count, memory, place, bytes, bounce, stretch);
    if (bounce != small)
        free(bounce);
    return status;
}

/* Between `bytes` of floats and half as many bytes of the user's block. */
static hiercoll_status convert(const struct hc_kernels *kernels, const struct hc_view *view,
                               int block, size_t skip, char *floats, size_t bytes, bool widening)
{
    hiercoll_status status = HIERCOLL_OK;
    for (size_t done = 0; done < bytes && !status; done += 2 * BOUNCE_BYTES) {
        char bounce[BOUNCE_BYTES];
        struct piece piece =
            user_piece(view, block, (skip + done) / 2, hc_min((bytes - done) / 2, sizeof bounce));
        char *halves = piece.type ? bounce : piece.memory;
        if (widening) {
            status = pack(piece, halves);
            kernels->widen(view->type->leaf, floats + done, halves, piece.bytes / 2);
        } else {
            kernels->narrow(view->type->leaf, halves, floats + done, piece.bytes / 2);
            status = unpack(piece, halves);
        }
    }
    return status;
}

hiercoll_status hc_lane_restage(const hiercoll_context *context, const struct hc_lane *lane,
                                enum hc_role role)
{
    const struct hc_executor *executor = &context->executor;
    const struct hc_view *view = &executor->job->views[role];
    hiercoll_status status = HIERCOLL_OK;
    for (int i = 0; i < view->blocks && !status; i++) {
        int block = user_block(executor, view, i);
        size_t bytes = segment_bytes(executor, lane, view, block);
        char *staged = lane->stage[role] + (size_t)i * lane->direct[role].stride;
        if (executor->job->key.widened)
            status = convert(context->runtime->kernels, view, block, lane->skip, staged, bytes,
                             role == HC_IN);
        else if (bytes && role == HC_IN)
            status = pack(user_piece(view, block, lane->skip, bytes), staged);
        else if (bytes)
            status = unpack(user_piece(view, block, lane->skip, bytes), staged);
    }
    return status;
}
