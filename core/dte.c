/* The datatype constructors. Each describes its result as blocks of parts, added to a draft. */
#include "core/dte.h"

#include "core/log.h"
#include "core/opaque.h"

#include <stdckdint.h>
#include <stdlib.h>

struct bounds {
    ptrdiff_t low, high;
    bool set;
};

/* `count` blocks, `stride` apart, each of `length` consecutive parts. */
struct blocks {
    const hiercoll_type *part;
    ptrdiff_t displacement;
    size_t length, count;
    ptrdiff_t stride;
};

/* The first failure sticks, and makes whatever follows do nothing. */
struct draft {
    const char *name;
    hiercoll_status status;
    struct hiercoll_type type;
    struct bounds declared, touched;
    struct hc_list list;
};

static bool require(struct draft *draft, bool condition, const char *complaint)
{
    if (!condition && !draft->status)
        draft->status =
            HC_FAIL(HIERCOLL_ERR_ARGUMENT, "hiercoll_type_%s: %s", draft->name, complaint);
    return condition && !draft->status;
}

static void refuse_if(struct draft *draft, bool overflowed)
{
    if (overflowed && !draft->status)
        draft->status = HC_FAIL(HIERCOLL_ERR_LIMIT,
                                "hiercoll_type_%s: a size, bound or extent is beyond %td bytes",
                                draft->name, PTRDIFF_MAX);
}

static ptrdiff_t sum(struct draft *draft, ptrdiff_t a, ptrdiff_t b)
{
    ptrdiff_t result;
    refuse_if(draft, ckd_add(&result, a, b));
    return result;
}

static ptrdiff_t product(struct draft *draft, size_t count, ptrdiff_t bytes)
{
    ptrdiff_t result;
    refuse_if(draft, ckd_mul(&result, count, bytes));
    return result;
}

static ptrdiff_t width(struct draft *draft, struct bounds bounds)
{
    ptrdiff_t result;
    refuse_if(draft, ckd_sub(&result, bounds.high, bounds.low));
    return result;
}

static struct bounds bounds_at(struct draft *draft, ptrdiff_t low, ptrdiff_t extent)
{
    return (struct bounds){low, sum(draft, low, extent), true};
}

static struct bounds repeated(struct draft *draft, struct bounds bounds, size_t count,
                              ptrdiff_t stride)
{
    ptrdiff_t *side = stride < 0 ? &bounds.low : &bounds.high;
    *side = sum(draft, *side, product(draft, count - 1, stride));
    return bounds;
}

/* Widens `all` by what the blocks cover, if one part covers `extent` bytes from `low`. */
static void cover(struct draft *draft, struct bounds *all, const struct blocks *blocks,
                  ptrdiff_t low, ptrdiff_t extent)
{
    struct bounds these = bounds_at(draft, sum(draft, blocks->displacement, low), extent);
    these = repeated(draft, these, blocks->length, hc_type_resolve(blocks->part)->extent);
    these = repeated(draft, these, blocks->count, blocks->stride);
    if (!all->set || these.low < all->low)
        all->low = these.low;
    if (!all->set || these.high > all->high)
        all->high = these.high;
    all->set = true;
}

static void add_contents(struct draft *draft, const struct blocks *blocks,
                         const struct hiercoll_type *part)
{
    struct hiercoll_type *type = &draft->type;
    if (type->leaf != part->leaf)
        type->leaf = HC_LEAF_NONE;
    type->opaque |= part->opaque;
    if (part->alignment > type->alignment) {
        type->alignment = part->alignment;
        type->phase = ((size_t)blocks->displacement + part->phase) % part->alignment;
    }
    ptrdiff_t block = product(draft, blocks->length, (ptrdiff_t)part->size);
    type->size = (size_t)sum(draft, (ptrdiff_t)type->size, product(draft, blocks->count, block));
    cover(draft, &draft->touched, blocks, part->true_lower_bound, part->true_extent);
    if (draft->status)
        return;

    struct hc_piece piece = hc_piece_share(&part->piece);
    piece.offset += (uintptr_t)blocks->displacement;
    piece.count *= blocks->length;
    draft->status = hc_piece_repeat(&piece, blocks->count, (uintptr_t)blocks->stride);
    if (draft->status)
        hc_piece_release(&piece);
    else
        draft->status = hc_list_append(&draft->list, piece);
}

static void add(struct draft *draft, struct blocks blocks)
{
    if (!require(draft, blocks.part, "a part is NULL"))
        return;
    const struct hiercoll_type *part = hc_type_resolve(blocks.part);
    /* Parts with no bytes must not change which ops apply: equal signatures get equal answers. */
    if (!draft->type.size)
        draft->type.leaf = part->leaf;
    if (!blocks.count || !blocks.length)
        return;
    if (part->size || part->lower_bound || part->extent)
        cover(draft, &draft->declared, &blocks, part->lower_bound, part->extent);
    if (part->size)
        add_contents(draft, &blocks, part);
}

/* Gives the draft its bounds and its memory. Returns NULL if it has failed. */
static struct hiercoll_type *allocate(struct draft *draft, const hiercoll_type **result)
{
    struct hiercoll_type *type = &draft->type;
    type->lower_bound = draft->declared.low;
    type->extent = width(draft, draft->declared);
    type->true_lower_bound = draft->touched.low;
    type->true_extent = width(draft, draft->touched);
    if (result)
        *result = nullptr;
    if (!require(draft, result, "the place for the result is NULL"))
        return nullptr;
    struct hiercoll_type *made = malloc(sizeof *made);
    if (!made) {
        draft->status = HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "out of memory for a datatype");
        return nullptr;
    }
    *made = *type;
    atomic_init(&made->references, 1);
    return made;
}

static hiercoll_status deliver(struct draft *draft, struct hiercoll_type *made,
                               const hiercoll_type **result)
{
    hc_list_discard(&draft->list);
    if (!made || draft->status) {
        free(made);
        return draft->status;
    }
    const struct hc_piece *piece = &made->piece;
    made->dense = !made->size || (!piece->body && piece->stride == piece->bytes);
    *result = made;
    return HIERCOLL_OK;
}

static hiercoll_status finish(struct draft *draft, const hiercoll_type **result)
{
    struct hiercoll_type *made = allocate(draft, result);
    if (made)
        draft->status = hc_list_finish(&draft->list, &made->piece);
    if (made && !draft->status)
        draft->status = hc_piece_tile(&made->piece, (uintptr_t)made->extent);
    return deliver(draft, made, result);
}

hiercoll_status hiercoll_type_contiguous(size_t count, const hiercoll_type *part,
                                         const hiercoll_type **type)
{
    struct draft draft = {.name = "contiguous"};
    add(&draft, (struct blocks){.part = part, .length = count, .count = 1});
    return finish(&draft, type);
}

hiercoll_status hiercoll_type_vector(size_t count, size_t length, ptrdiff_t stride,
                                     const hiercoll_type *part, const hiercoll_type **type)
{
    struct draft draft = {.name = "vector"};
    add(&draft, (struct blocks){.part = part, .length = length, .count = count, .stride = stride});
    return finish(&draft, type);
}

/* `step` is 0 if all blocks have the first part. */
static void add_each(struct draft *draft, size_t count, const size_t *lengths,
                     const ptrdiff_t *displacements, const hiercoll_type *const *parts, size_t step)
{
    if (!count || !require(draft, lengths && displacements && parts, "an array is NULL"))
        return;
    if (count > PTRDIFF_MAX / sizeof *lengths)
        refuse_if(draft, true); /* no array is that long: it was a negative number */
    for (size_t i = 0; i < count && !draft->status; i++)
        add(draft, (struct blocks){.part = parts[i * step],
                                   .displacement = displacements[i],
                                   .length = lengths[i],
                                   .count = 1});
}

hiercoll_status hiercoll_type_indexed(size_t count, const size_t *lengths,
                                      const ptrdiff_t *displacements, const hiercoll_type *part,
                                      const hiercoll_type **type)
{
    struct draft draft = {.name = "indexed"};
    add(&draft, (struct blocks){.part = part}); /* checks the part even if there are no blocks */
    add_each(&draft, count, lengths, displacements, &part, 0);
    return finish(&draft, type);
}

hiercoll_status hiercoll_type_struct(size_t count, const size_t *lengths,
                                     const ptrdiff_t *displacements,
                                     const hiercoll_type *const *parts, const hiercoll_type **type)
{
    struct draft draft = {.name = "struct"};
    add_each(&draft, count, lengths, displacements, parts, 1);
    return finish(&draft, type);
}

hiercoll_status hiercoll_type_resized(const hiercoll_type *part, ptrdiff_t lower_bound,
                                      ptrdiff_t extent, const hiercoll_type **type)
{
    struct draft draft = {.name = "resized"};
    add(&draft, (struct blocks){.part = part, .length = 1, .count = 1});
    draft.declared = bounds_at(&draft, lower_bound, extent);
    return finish(&draft, type);
}

/* An array of arrays: each dimension is a type whose extent is the whole of that dimension. */
hiercoll_status hiercoll_type_subarray(size_t dimensions, const size_t *sizes,
                                       const size_t *subsizes, const size_t *starts,
                                       const hiercoll_type *part, const hiercoll_type **type)
{
    struct draft draft = {.name = "subarray"};
    if (!require(&draft, dimensions && dimensions <= PTRDIFF_MAX / sizeof *sizes,
                 "the number of dimensions is not positive") ||
        !require(&draft, sizes && subsizes && starts, "an array is NULL"))
        return finish(&draft, type);
    hc_type_retain(part);
    for (size_t d = dimensions; d-- && !draft.status;) {
        draft = (struct draft){.name = "subarray"};
        require(&draft, subsizes[d] <= sizes[d] && starts[d] <= sizes[d] - subsizes[d],
                "a start and subsize reach past the array's size");
        ptrdiff_t extent = hc_type_resolve(part)->extent;
        add(&draft, (struct blocks){.part = part,
                                    .displacement = product(&draft, starts[d], extent),
                                    .length = subsizes[d],
                                    .count = 1});
        draft.declared = bounds_at(&draft, 0, product(&draft, sizes[d], extent));
        hiercoll_type_free(part);
        part = finish(&draft, type) ? nullptr : *type;
    }
    return draft.status;
}

static bool measure_opaque(struct draft *draft, const hiercoll_opaque_layout *layout)
{
    if (!require(draft, layout && layout->struct_size >= sizeof *layout,
                 "the layout is NULL, or its struct_size is not set") ||
        !require(draft, layout->pack && (layout->unpack || !draft->type.opaque),
                 "pack or unpack is NULL") ||
        !require(draft, layout->true_extent >= (layout->size != 0), "true_extent is too small"))
        return false;
    draft->type.size = (size_t)product(draft, layout->size, 1);
    draft->type.alignment = alignof(max_align_t);
    draft->declared = bounds_at(draft, 0, layout->extent);
    draft->touched = bounds_at(draft, layout->true_lower_bound, layout->true_extent);
    return !draft->status;
}

hiercoll_status hiercoll_type_opaque(const hiercoll_opaque_layout *layout,
                                     const hiercoll_type **type)
{
    struct draft draft = {.name = "opaque", .type.opaque = true};
    if (!measure_opaque(&draft, layout))
        return finish(&draft, type);
    struct hiercoll_type *made = allocate(&draft, type);
    if (made)
        draft.status = hc_opaque_create(layout, &made->piece);
    return deliver(&draft, made, type);
}

hiercoll_status hiercoll_type_learn(const hiercoll_opaque_layout *layout,
                                    const hiercoll_type **type)
{
    struct draft draft = {.name = "learn"};
    if (measure_opaque(&draft, layout) && layout->size)
        draft.status = hc_opaque_learn(layout, &draft.list);
    return finish(&draft, type);
}

void hc_type_retain(const hiercoll_type *handle)
{
    if (!hc_type_is_predefined(handle))
        atomic_fetch_add_explicit(&((hiercoll_type *)handle)->references, 1, memory_order_relaxed);
}

void hiercoll_type_free(const hiercoll_type *type)
{
    hiercoll_type *owned = (hiercoll_type *)type;
    if (hc_type_is_predefined(type) ||
        atomic_fetch_sub_explicit(&owned->references, 1, memory_order_acq_rel) != 1)
        return;
    hc_piece_release(&owned->piece);
    free(owned);
}

size_t hiercoll_type_size(const hiercoll_type *type) { return hc_type_resolve(type)->size; }

ptrdiff_t hiercoll_type_extent(const hiercoll_type *type) { return hc_type_resolve(type)->extent; }
