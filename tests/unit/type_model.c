#include "tests/unit/type_model.h"

#include "core/dte.h"
#include "tests/support/random.h"
#include "tests/unit/arena.h"

#include <stdckdint.h>
#include <string.h>

__extension__ typedef __int128 wide;

enum { NODES = 8, BLOCKS = 12, DIMENSIONS = 3, RANGES = 4, RANGE_BYTES = 2048, GUARD = 64 };
enum kind { CONTIGUOUS, VECTOR, INDEXED, STRUCT, RESIZED, SUBARRAY, OPAQUE, PREDEFINED };

struct span {
    wide low, high;
    bool set;
};

struct node {
    wide size;
    struct span declared, touched;
    const hiercoll_type *type;
    /* `repeats` times, `stride` apart: each of the blocks in turn. */
    size_t repeats, blocks, lengths[BLOCKS];
    ptrdiff_t stride, displacements[BLOCKS];
    const struct node *parts[BLOCKS];
    size_t dimensions, sizes[DIMENSIONS], subsizes[DIMENSIONS], starts[DIMENSIONS];
    enum kind kind;
    bool released;
};

struct script {
    const uint8_t *bytes;
    size_t left;
    bool huge; /* numbers may be large enough to overflow */
};

static size_t ranges_compared;

size_t type_model_ranges(void) { return ranges_compared; }

static size_t draw(struct script *script, size_t limit)
{
    size_t value = 0;
    for (size_t rest = limit - 1; rest && script->left; rest >>= 8, script->left--)
        value = value << 8 | *script->bytes++;
    return value % limit;
}

static size_t draw_count(struct script *script)
{
    static const size_t counts[] = {1, 2, 3, 1, 2, 4, 1, 5, 1, 2, 3, 9, 17, 70, 0};
    if (script->huge && !draw(script, 4))
        return ((size_t)1 << draw(script, 63)) - draw(script, 2);
    return counts[draw(script, COUNT_OF(counts))];
}

/* Often a multiple of `unit`, which makes blocks touch and loops merge. */
static ptrdiff_t draw_distance(struct script *script, wide unit)
{
    wide distance = (wide)draw_count(script) * (draw(script, 4) ? unit : 3);
    distance = (distance + (draw(script, 4) ? 0 : (wide)draw(script, 40))) % ((wide)1 << 62);
    return (ptrdiff_t)(draw(script, 5) == 4 ? -distance : distance);
}

static wide extent_of(const struct node *node) { return node->declared.high - node->declared.low; }

static wide address_of(const struct node *node, wide byte);

static wide address_in_subarray(const struct node *node, wide byte)
{
    const struct node *part = node->parts[0];
    wide index = byte / part->size, position = 0, step = 1;
    for (size_t d = node->dimensions; d--; index /= node->subsizes[d], step *= node->sizes[d])
        position += (node->starts[d] + index % node->subsizes[d]) * step;
    return position * extent_of(part) + address_of(part, byte % part->size);
}

/* Of a byte of the packed stream of any number of elements. */
static wide address_of(const struct node *node, wide byte)
{
    wide origin = byte / node->size * extent_of(node);
    byte %= node->size;
    if (node->kind == PREDEFINED)
        return origin + byte + (node->type == HIERCOLL_INT16_INT32 && byte >= 2 ? 2 : 0);
    if (node->kind == SUBARRAY)
        return origin + address_in_subarray(node, byte);
    wide each = node->size / node->repeats;
    origin += byte / each * node->stride;
    byte %= each;
    size_t block = 0;
    for (; byte >= node->lengths[block] * node->parts[block]->size; block++)
        byte -= node->lengths[block] * node->parts[block]->size;
    return origin + node->displacements[block] + address_of(node->parts[block], byte);
}

static void include(struct span *all, struct span part, wide at)
{
    if (!all->set || part.low + at < all->low)
        all->low = part.low + at;
    if (!all->set || part.high + at > all->high)
        all->high = part.high + at;
    all->set = true;
}

/* Sticks at a value that no type may have, rather than overflow. */
static wide times(wide a, wide b)
{
    wide result;
    bool over = ckd_mul(&result, a, b) || result >> 70 != result >> 127;
    return over ? (wide)1 << 70 : result;
}

static void measure_blocks(struct node *node)
{
    for (size_t i = 0; i < node->blocks && node->repeats; i++) {
        const struct node *part = node->parts[i];
        node->size += times(times(node->repeats, node->lengths[i]), part->size);
        for (int corner = 0; corner < 4 && node->lengths[i]; corner++) {
            wide at = node->displacements[i] +
                      (corner & 1 ? times(node->repeats - 1, node->stride) : 0) +
                      (corner & 2 ? times(node->lengths[i] - 1, extent_of(part)) : 0);
            if (part->size || part->declared.low || part->declared.high)
                include(&node->declared, part->declared, at);
            if (part->size)
                include(&node->touched, part->touched, at);
        }
    }
}

static void measure_subarray(struct node *node)
{
    const struct node *part = node->parts[0];
    wide step = extent_of(part), first = 0, last = 0;
    node->size = part->size;
    for (size_t d = node->dimensions; d--; step = times(step, node->sizes[d])) {
        node->size = times(node->size, node->subsizes[d]);
        first += times(node->starts[d], step);
        last += times((wide)node->starts[d] + node->subsizes[d] - 1, step);
    }
    node->declared = (struct span){0, step, true};
    if (node->size) {
        include(&node->touched, part->touched, first);
        include(&node->touched, part->touched, last);
    }
}

static unsigned char *byte_at(const void *origin, const struct node *node, wide byte)
{
    return (unsigned char *)((uintptr_t)origin + (uintptr_t)address_of(node, byte));
}

static int pack_opaque(void *user, const void *elements, size_t count, void *packed)
{
    const struct node *node = user;
    for (size_t i = 0; i < count * node->size; i++)
        ((unsigned char *)packed)[i] = *byte_at(elements, node, i);
    return node->released;
}

static int unpack_opaque(void *user, const void *packed, size_t count, void *elements)
{
    const struct node *node = user;
    for (size_t i = 0; i < count * node->size; i++)
        *byte_at(elements, node, i) = ((const unsigned char *)packed)[i];
    return node->released;
}

static void release_opaque(void *user) { ((struct node *)user)->released = true; }

static hiercoll_status make_opaque(struct node *node, bool learnt)
{
    measure_blocks(node);
    node->declared = (struct span){0, extent_of(node->parts[0]), true};
    hiercoll_opaque_layout layout = {
        .struct_size = sizeof layout,
        .size = (size_t)node->size,
        .extent = (ptrdiff_t)extent_of(node),
        .true_lower_bound = (ptrdiff_t)node->touched.low,
        .true_extent = (ptrdiff_t)(node->touched.high - node->touched.low),
        .pack = pack_opaque,
        .unpack = unpack_opaque,
        .release = release_opaque,
        .user = node,
    };
    if (!learnt)
        return hiercoll_type_opaque(&layout, &node->type);
    hiercoll_status status = hiercoll_type_learn(&layout, &node->type);
    node->released = true; /* so any later callback fails */
    return status;
}

static hiercoll_status make_subarray(struct script *script, struct node *node)
{
    node->dimensions = 1 + draw(script, DIMENSIONS);
    for (size_t d = 0; d < node->dimensions; d++) {
        node->subsizes[d] = draw_count(script);
        node->starts[d] = draw(script, 3);
        node->sizes[d] = node->starts[d] + node->subsizes[d] + draw(script, 3);
    }
    measure_subarray(node);
    return hiercoll_type_subarray(node->dimensions, node->sizes, node->subsizes, node->starts,
                                  node->parts[0]->type, &node->type);
}

static hiercoll_status make_list(struct script *script, struct node *node, size_t earlier)
{
    const hiercoll_type *types[BLOCKS];
    bool regular = !draw(script, 3);
    ptrdiff_t step = draw_distance(script, extent_of(node->parts[0])) / BLOCKS * 2;
    node->blocks = draw(script, 1 + (draw(script, 3) ? 4 : BLOCKS));
    for (size_t i = 0; i < node->blocks; i++) {
        bool mixed = node->kind == STRUCT && i;
        node->parts[i] = mixed ? node - 1 - draw(script, earlier) : node->parts[0];
        types[i] = node->parts[i]->type;
        node->lengths[i] = regular && i && draw(script, 6) ? node->lengths[0] : draw_count(script);
        node->displacements[i] =
            regular ? (ptrdiff_t)i * step : draw_distance(script, extent_of(node->parts[i]));
    }
    measure_blocks(node);
    if (node->kind == STRUCT)
        return hiercoll_type_struct(node->blocks, node->lengths, node->displacements, types,
                                    &node->type);
    return hiercoll_type_indexed(node->blocks, node->lengths, node->displacements,
                                 node->parts[0]->type, &node->type);
}

static hiercoll_status make_predefined(struct script *script, struct node *node)
{
    node->kind = PREDEFINED;
    node->type = HIERCOLL_PREDEFINED_TYPE(1 + draw(script, HC_PREDEFINED_TYPES - 1));
    node->size = hiercoll_type_size(node->type);
    node->declared = (struct span){0, hiercoll_type_extent(node->type), true};
    node->touched = (struct span){0, address_of(node, node->size - 1) + 1, true};
    return HIERCOLL_OK;
}

/* The `earlier` nodes just before this one are its possible parts. */
static hiercoll_status make(struct script *script, struct node *node, size_t earlier)
{
    *node = (struct node){.kind = draw(script, PREDEFINED + 1), .repeats = 1, .blocks = 1};
    if (!earlier || node->kind == PREDEFINED)
        return make_predefined(script, node);
    const struct node *part = node->parts[0] = node - 1 - draw(script, earlier) * draw(script, 2);
    node->lengths[0] = 1;
    if (node->kind == INDEXED || node->kind == STRUCT)
        return make_list(script, node, earlier);
    if (node->kind == SUBARRAY)
        return make_subarray(script, node);
    if (node->kind == OPAQUE && part->size < 256 &&
        part->touched.high - part->touched.low < 1 << 20)
        return make_opaque(node, draw(script, 2));
    if (node->kind == RESIZED || node->kind == OPAQUE) {
        ptrdiff_t low = draw(script, 2) ? draw_distance(script, 1) : 0;
        ptrdiff_t extent = draw_distance(script, draw(script, 2) ? part->size : extent_of(part));
        node->kind = RESIZED;
        measure_blocks(node);
        node->declared = (struct span){low, (wide)low + extent, true};
        return hiercoll_type_resized(part->type, low, extent, &node->type);
    }
    node->lengths[0] = draw_count(script);
    if (node->kind == VECTOR) {
        node->repeats = draw_count(script);
        node->stride = draw_distance(script, extent_of(part));
    }
    measure_blocks(node);
    if (node->kind == CONTIGUOUS)
        return hiercoll_type_contiguous(node->lengths[0], part->type, &node->type);
    return hiercoll_type_vector(node->repeats, node->lengths[0], node->stride, part->type,
                                &node->type);
}

struct range {
    const struct node *node;
    size_t offset, bytes;
    wide addresses[RANGE_BYTES], low, high;
};

/* Cuts the range short where it would no longer fit in an arena. */
static void draw_range(struct script *script, struct range *range)
{
    wide size = range->node->size;
    wide offset = (wide)draw(script, 3) * size + (draw(script, 3) ? draw(script, size) : 0);
    size_t most = 1 + draw(script, draw(script, 2) ? 40 : RANGE_BYTES);
    range->offset = (size_t)(offset % (PTRDIFF_MAX / 2));
    range->low = range->high = address_of(range->node, range->offset);
    for (range->bytes = 0; range->bytes < most; range->bytes++) {
        wide address = address_of(range->node, range->offset + range->bytes);
        wide low = address < range->low ? address : range->low;
        wide high = address >= range->high ? address + 1 : range->high;
        if (high - low > ARENA_BYTES - GUARD)
            break;
        range->addresses[range->bytes] = address;
        range->low = low;
        range->high = high;
    }
}

static const char *check_range(const struct range *range, bool at_end)
{
    static unsigned char *source, *target, *stream, expected[ARENA_BYTES];
    if (!source) {
        source = arena_create(), target = arena_create(), stream = arena_create();
        struct random random = {1};
        for (size_t i = 0; i < ARENA_BYTES; i++)
            source[i] = (unsigned char)(random_next(&random) % 255 + 1);
    }
    const struct hiercoll_type *type = hc_type_resolve(range->node->type);
    size_t span = (size_t)(range->high - range->low), bytes = range->bytes;
    unsigned char *from = arena_edge(source, span, at_end), *to = arena_edge(target, span, at_end);
    unsigned char *packed = arena_edge(stream, bytes, at_end);
    unsigned char *packed_guard = at_end ? packed - GUARD : packed + bytes;
    unsigned char *watched = arena_edge(target, span + GUARD, at_end);
    memset(arena_edge(stream, bytes + GUARD, at_end), 0, bytes + GUARD);
    memset(watched, 0, span + GUARD);
    memset(expected, 0, span + GUARD);

    uintptr_t low = (uintptr_t)range->low;
    if (hc_type_pack(type, (void *)((uintptr_t)from - low), range->offset, bytes, packed))
        return "pack failed";
    if (memcmp(packed_guard, expected, GUARD) != 0)
        return "pack wrote outside the range";
    for (size_t i = 0; i < bytes; i++) {
        size_t at = (size_t)(range->addresses[i] - range->low);
        if (packed[i] != from[at])
            return "pack gave a wrong byte";
        if (type->dense && range->addresses[i] != (wide)type->true_lower_bound + range->offset + i)
            return "a type is wrongly called dense";
        expected[to - watched + at] = packed[i];
    }
    if (hc_type_unpack(type, (void *)((uintptr_t)to - low), range->offset, bytes, packed))
        return "unpack failed";
    ranges_compared++;
    return memcmp(watched, expected, span + GUARD) ? "unpack wrote wrong bytes" : nullptr;
}

static const char *check_node(struct script *script, const struct node *node)
{
    const struct hiercoll_type *type = hc_type_resolve(node->type);
    if (type->size != node->size)
        return "wrong size";
    if (type->lower_bound != node->declared.low || type->extent != extent_of(node))
        return "wrong bounds";
    if (type->true_lower_bound != node->touched.low ||
        type->true_extent != node->touched.high - node->touched.low)
        return "wrong true bounds";
    static struct range range;
    const char *fault = nullptr;
    for (int i = 0; i < RANGES && node->size && !fault; i++) {
        range.node = node;
        draw_range(script, &range);
        fault = check_range(&range, i % 2);
    }
    range.node = nullptr;
    return fault;
}

static bool near_limit(wide value) { return value > (wide)1 << 60 || value < -((wide)1 << 60); }

/* A step on the way may overflow although the result would just fit, or is empty. */
static bool may_be_refused(const struct script *script, const struct node *node)
{
    return near_limit(node->size) || near_limit(node->declared.low) ||
           near_limit(node->declared.high) || near_limit(node->touched.low) ||
           near_limit(node->touched.high) || (script->huge && node->kind == SUBARRAY);
}

const char *type_model_check(const uint8_t *script_bytes, size_t bytes)
{
    struct script script = {script_bytes, bytes, false};
    script.huge = draw(&script, 8) == 7;
    struct node nodes[NODES];
    size_t count = 0;
    const char *fault = nullptr;
    for (int tries = 0; tries < NODES && script.left && !fault; tries++) {
        hiercoll_status status = make(&script, &nodes[count], count);
        if (!status)
            count++;
        else if (status != HIERCOLL_ERR_LIMIT || !may_be_refused(&script, &nodes[count]))
            fault = "a good type was refused";
    }
    /* Parts are freed before the types that are made of them are used. */
    for (size_t i = 0; i < count; i++) {
        fault = fault ? fault : check_node(&script, &nodes[i]);
        hiercoll_type_free(nodes[i].type);
    }
    for (size_t i = 0; i < count; i++)
        if (nodes[i].kind == OPAQUE && !nodes[i].released)
            return "an opaque type was never released";
    return fault;
}
