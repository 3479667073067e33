#include "tests/collectives/layout.h"

#include "tests/support/watch.h"

#include <stdlib.h>
#include <string.h>

struct block {
    ptrdiff_t displacement;
    size_t length;
};

static struct block block_of(const struct layout *layout, size_t index)
{
    if (layout->constructor == INDEXED || layout->constructor == STRUCT)
        return (struct block){layout->displacements[index], layout->lengths[index]};
    if (layout->constructor == SUBARRAY) {
        size_t parts = (layout->starts[0] + index) * layout->sizes[1] + layout->starts[1];
        return (struct block){(ptrdiff_t)parts * layout->part->extent, layout->length};
    }
    return (struct block){(ptrdiff_t)index * layout->stride, layout->length};
}

static size_t field_size(const struct layout *leaf, size_t field)
{
    return elements[element_field(leaf->element, (int)field)].size;
}

void layout_walk(const struct layout *layout, uintptr_t origin, size_t count, layout_visitor *visit,
                 void *state)
{
    if (count == 0 || layout->elements == 0)
        return;
    if (layout->dense) {
        visit(state, (unsigned char *)(origin + (uintptr_t)layout->first),
              count * layout_size(layout));
        return;
    }
    for (; count; count--, origin += (uintptr_t)layout->extent)
        for (size_t i = 0; i < layout->blocks; i++) {
            if (layout->part) {
                struct block block = block_of(layout, i);
                layout_walk(layout->part, origin + (uintptr_t)block.displacement, block.length,
                            visit, state);
            } else {
                visit(state, (unsigned char *)(origin + (uintptr_t)layout->displacements[i]),
                      field_size(layout, i));
            }
        }
}

static void pack_run(void *state, unsigned char *bytes, size_t length)
{
    unsigned char **packed = state;
    *packed = mempcpy(*packed, bytes, length);
}

static void unpack_run(void *state, unsigned char *bytes, size_t length)
{
    const unsigned char **packed = state;
    memcpy(bytes, *packed, length);
    *packed += length;
}

void layout_pack(const struct layout *layout, const void *origin, size_t count, void *packed)
{
    layout_walk(layout, (uintptr_t)origin, count, pack_run, &(unsigned char *){packed});
}

void layout_unpack(const struct layout *layout, const void *packed, size_t count, void *origin)
{
    layout_walk(layout, (uintptr_t)origin, count, unpack_run, &(const unsigned char *){packed});
}

size_t alignment_of(enum element element)
{
    size_t alignment = 1;
    for (int i = 0; i < elements[element].fields; i++)
        if (elements[element_field(element, i)].size > alignment)
            alignment = elements[element_field(element, i)].size;
    return alignment;
}

void layout_apply(const struct layout *layout, enum op op, const void *left, void *right,
                  size_t count)
{
    /* A real op would read its operands through typed pointers. */
    if (((uintptr_t)left | (uintptr_t)right) % alignment_of(layout->element))
        test_fail("a user's op was given misaligned operands, %p and %p", left, right);
    size_t bytes = count * layout_size(layout);
    unsigned char *packed = test_allocate(2, bytes);
    layout_pack(layout, left, count, packed);
    layout_pack(layout, right, count, packed + bytes);
    apply_users_op(op, packed, packed + bytes, bytes);
    layout_unpack(layout, packed + bytes, count, right);
    free(packed);
}

/* ---- Construction ---- */

static struct layout *keep(struct layout layout)
{
    return memcpy(test_allocate(1, sizeof layout), &layout, sizeof layout);
}

static ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
static ptrdiff_t most(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

/* Fields lie as in a C struct; a composite element's may be declared in any order. */
static struct layout *draw_leaf(struct random *random, enum element element, bool reorder)
{
    struct layout leaf = {.element = element,
                          .blocks = (size_t)elements[element].fields,
                          .elements = 1,
                          .spelling = (unsigned)random_next(random)};
    int order[MOST_FIELDS] = {0, 1, 2, 3};
    if (reorder && elements[element].family == COMPOSITE)
        random_order(random, order, elements[element].fields);
    size_t end = 0;
    bool in_order = true;
    for (size_t i = 0; i < leaf.blocks && i < MOST_FIELDS; i++) {
        size_t size = field_size(&leaf, (size_t)order[i]);
        leaf.displacements[order[i]] = (ptrdiff_t)round_up(end, size);
        end = round_up(end, size) + size;
        in_order &= (size_t)order[i] == i;
    }
    leaf.end = (ptrdiff_t)end;
    leaf.extent = (ptrdiff_t)round_up(end, alignment_of(element));
    leaf.dense = in_order && (size_t)leaf.extent == elements[element].size;
    return keep(leaf);
}

/* Works out the size and bounds. Only a resized type, at the top, has a negative extent. */
static struct layout *complete(struct layout layout)
{
    const struct layout *part = layout.part;
    ptrdiff_t low = PTRDIFF_MAX, high = PTRDIFF_MIN;
    for (size_t i = 0; i < layout.blocks; i++) {
        struct block block = block_of(&layout, i);
        if (block.length == 0)
            continue;
        layout.elements += block.length * part->elements;
        low = least(low, block.displacement);
        high = most(high, block.displacement + (ptrdiff_t)(block.length - 1) * part->extent);
    }
    layout.element = part->element;
    if (layout.elements == 0)
        return keep(layout);
    layout.first = low + part->first;
    layout.end = high + part->end;
    if (layout.constructor == SUBARRAY) {
        layout.extent = (ptrdiff_t)(layout.sizes[0] * layout.sizes[1]) * part->extent;
    } else if (layout.constructor != RESIZED) {
        layout.lower = low + part->lower;
        layout.extent = high - low + part->extent;
    }
    layout.dense =
        part->dense && layout.blocks == 1 && (size_t)layout.extent == layout_size(&layout);
    return keep(layout);
}

static struct layout repeat(enum constructor constructor, struct layout *part, size_t blocks,
                            size_t length, ptrdiff_t stride)
{
    return (struct layout){.constructor = constructor,
                           .part = part,
                           .blocks = blocks,
                           .length = length,
                           .stride = stride,
                           .spelling = part->spelling / 7};
}

static struct layout *resize(struct layout *part, ptrdiff_t lower, ptrdiff_t extent)
{
    struct layout layout = repeat(RESIZED, part, 1, 1, 0);
    layout.lower = lower;
    layout.extent = extent;
    return complete(layout);
}

struct layout *layout_shift(struct layout *layout, ptrdiff_t bytes)
{
    struct layout shifted = repeat(INDEXED, layout, 1, 0, 0);
    shifted.lengths[0] = 1;
    shifted.displacements[0] = bytes;
    return complete(shifted);
}

/* Small, or the number over something small. */
static size_t draw_divisor(struct random *random, size_t number)
{
    size_t divisor = (size_t)random_between(random, 1, 8);
    while (number % divisor)
        divisor--;
    return random_one_in(random, 2) ? divisor : number / divisor;
}

static ptrdiff_t draw_gap(struct random *random, const struct layout *part, bool aligned)
{
    if (random_one_in(random, 3))
        return 0;
    ptrdiff_t unit = aligned ? (ptrdiff_t)alignment_of(part->element) : 1;
    return random_one_in(random, 2) ? part->extent : unit * random_between(random, 1, 3);
}

static struct layout *draw_pieces(struct random *random, enum constructor constructor,
                                  struct layout *part, size_t parts, bool aligned)
{
    int pieces = random_between(random, 1, MOST_FIELDS), order[MOST_FIELDS];
    struct layout layout = repeat(constructor, part, (size_t)pieces, 0, 0);
    random_order(random, order, pieces);
    ptrdiff_t at = -random_between(random, 0, 2) * part->extent;
    for (int i = 0; i < pieces; i++) {
        size_t length = i == pieces - 1 ? parts : random_below(random, parts + 1);
        layout.lengths[order[i]] = length;
        layout.displacements[order[i]] = at;
        at += (ptrdiff_t)length * part->extent + draw_gap(random, part, aligned);
        parts -= length;
    }
    return complete(layout);
}

static struct layout *draw_around(struct random *random, struct layout *part, size_t parts,
                                  bool aligned)
{
    size_t length = draw_divisor(random, parts), blocks = parts / length;
    ptrdiff_t gap = draw_gap(random, part, aligned);
    ptrdiff_t stride = (ptrdiff_t)length * part->extent + gap;
    enum constructor constructor = (enum constructor)random_between(random, CONTIGUOUS, RESIZED);
    if (constructor == VECTOR)
        return complete(
            repeat(VECTOR, part, blocks, length, random_one_in(random, 3) ? -stride : stride));
    if (constructor == INDEXED || constructor == STRUCT)
        return draw_pieces(random, constructor, part, parts, aligned);
    if (constructor == SUBARRAY) {
        struct layout layout = repeat(SUBARRAY, part, blocks, length, 0);
        for (int i = 0; i < 2; i++) {
            size_t spare = random_below(random, 2);
            layout.sizes[i] = (i ? length : blocks) + spare;
            layout.starts[i] = random_below(random, spare + 1);
        }
        return complete(layout);
    }
    if (constructor == RESIZED)
        part = resize(part, part->lower - draw_gap(random, part, aligned), part->extent + gap);
    return parts == 1 && constructor == RESIZED ? part
                                                : complete(repeat(CONTIGUOUS, part, 1, parts, 0));
}

/* Gaps multiply with depth, so large buffers get shallow types. */
static struct layout *draw_nested(struct random *random, struct layout *layout,
                                  const struct layout_wish *wish)
{
    size_t bytes = wish->elements * wish->instances * elements[wish->element].size;
    int depth = random_between(random, 1, bytes > 1 << 18 ? 1 : bytes > 1 << 13 ? 2 : 4);
    for (size_t left = wish->elements; depth > 0; depth--) {
        size_t parts = depth == 1 ? left : draw_divisor(random, left);
        layout = draw_around(random, layout, parts, wish->aligned);
        left /= parts;
    }
    return layout;
}

struct layout *layout_draw(struct random *random, const struct layout_wish *wish)
{
    struct layout *leaf = draw_leaf(random, wish->element, wish->style != PLAIN);
    ptrdiff_t extent = leaf->extent;
    if (wish->elements == 0)
        return complete(repeat(CONTIGUOUS, leaf, 1, 0, 0));
    if (wish->style == PLAIN)
        return leaf;
    if (wish->style == STRIDED)
        return resize(complete(repeat(VECTOR, leaf, wish->elements, 1, 2 * extent)), 0,
                      2 * extent * (ptrdiff_t)wish->elements);
    if (wish->style == COLUMNS) {
        ptrdiff_t row = most((ptrdiff_t)wish->instances, 1) * extent;
        return resize(complete(repeat(VECTOR, leaf, wish->elements, 1, row)), 0, extent);
    }
    struct layout *nested = draw_nested(random, leaf, wish);
    return wish->style == BACKWARD ? resize(nested, 0, -nested->extent) : nested;
}

void layout_free(struct layout *layout)
{
    if (layout)
        layout_free(layout->part);
    free(layout);
}

void layout_print(FILE *to, const struct layout *layout)
{
    static const char *const names[] = {"",       "contiguous", "vector", "indexed",
                                        "struct", "subarray",   "resized"};
    if (!layout->part) {
        fputs(elements[layout->element].name, to);
        for (size_t i = 0; elements[layout->element].family == COMPOSITE && i < layout->blocks; i++)
            fprintf(to, "@%td", layout->displacements[i]);
        return;
    }
    fprintf(to, "%s(", names[layout->constructor]);
    if (layout->constructor == RESIZED)
        fprintf(to, "lower %td, extent %td, ", layout->lower, layout->extent);
    else
        for (size_t i = 0; i < layout->blocks && i < MOST_FIELDS; i++)
            fprintf(to, "%zu@%td, ", block_of(layout, i).length, block_of(layout, i).displacement);
    if (layout->blocks > MOST_FIELDS)
        fprintf(to, "... %zu blocks, ", layout->blocks);
    layout_print(to, layout->part);
    fputc(')', to);
}
