#include "tests/collectives/side.h"

#include "tests/support/watch.h"

#include <stdlib.h>

enum { EMPTY_INSTANCES = 5 };
enum { LARGEST_OPERAND = 1 << 20 }; /* hiercoll declines a user's op on a larger type */

struct span {
    ptrdiff_t first, end;
};

static const struct layout *layout_of(const struct side *side, int block)
{
    return side->layouts[side->in_bytes ? block : 0];
}

static ptrdiff_t offset_of(const struct side *side, int block)
{
    return side->displacements[block] * (side->in_bytes ? 1 : layout_of(side, block)->extent);
}

static struct span span_of(const struct layout *layout, size_t count)
{
    if (count == 0 || layout->elements == 0)
        return (struct span){0, 0};
    ptrdiff_t last = (ptrdiff_t)(count - 1) * layout->extent;
    return (struct span){layout->first + (last < 0 ? last : 0),
                         layout->end + (last > 0 ? last : 0)};
}

static void count_elements(struct side *side, const struct spec *spec, const struct group *group,
                           bool sending)
{
    for (int block = 0; block < side->blocks; block++) {
        int other = side->blocks == group->size ? block : spec->root;
        side->elements[block] = sending ? spec_count(spec, group->size, group->rank, other)
                                        : spec_count(spec, group->size, other, group->rank);
    }
}

static enum style draw_style(struct random *random, const struct spec *spec, int rank)
{
    static const enum style styles[] = {PLAIN,  PLAIN,  PLAIN,  STRIDED, NESTED,   NESTED,
                                        NESTED, NESTED, NESTED, COLUMNS, BACKWARD, ABSOLUTE};
    bool predefined_op = collectives[spec->collective].reduces && !op_is_users(spec->op);
    if (!spec->derived || (predefined_op && !backend.reduces_derived_types))
        return PLAIN;
    return spec->styles[rank % 2] ? spec->styles[rank % 2] : RANDOM_PICK(random, styles);
}

/* How many elements one instance holds: it divides `count`, and may be all of it. */
static size_t draw_instance(struct random *random, size_t count)
{
    size_t divisor = (size_t)random_between(random, 1, 12);
    if (count == 0)
        return divisor;
    while (count % divisor)
        divisor--;
    return random_one_in(random, 4) ? count / (divisor > 2 ? 1 : divisor) : divisor;
}

/* `count` is a number of elements that divides every block of this type. */
static struct layout_wish draw_wish(struct random *random, const struct spec *spec,
                                    enum style style, size_t count)
{
    bool reduces = collectives[spec->collective].reduces;
    struct layout_wish wish = {style, spec->element, 1, 0, reduces || random_one_in(random, 2)};
    if (reduces && op_is_users(spec->op) && spec->derived) {
        /* The op sees whole instances, so they hold as many elements on every rank. */
        wish.elements = draw_instance(&(struct random){spec->seed}, count);
        if (wish.elements * elements[spec->element].size > LARGEST_OPERAND)
            wish.elements = 1;
        if (style == PLAIN && wish.elements > 1)
            wish.style = NESTED;
    } else if (count == 0 && spec->empty_types && !reduces && random_one_in(random, 2)) {
        wish.elements = 0;
    } else if (style != PLAIN) {
        wish.elements = draw_instance(random, count);
    }
    return wish;
}

static size_t instances_in(size_t count, const struct layout_wish *wish)
{
    return wish->elements ? count / wish->elements : EMPTY_INSTANCES;
}

/* Returns how many instances the blocks and their gaps cover. */
static size_t place_in_extents(struct side *side, struct random *random, bool scattered)
{
    int *order = test_allocate((size_t)side->blocks, sizeof *order);
    random_order(random, order, side->blocks);
    ptrdiff_t start = scattered ? -random_between(random, 0, 3) : 0, at = start;
    for (int i = 0; i < side->blocks; i++) {
        int block = scattered ? order[i] : i;
        side->displacements[block] = at;
        at += (ptrdiff_t)side->counts[block];
        if (scattered && random_one_in(random, 2))
            at += random_between(random, 1, 2);
    }
    free(order);
    return (size_t)(at - start);
}

static void draw_one_type(struct side *side, const struct spec *spec, struct random *random,
                          enum blocks blocks, int ranks)
{
    const struct collective_info *info = &collectives[spec->collective];
    bool by_grain = blocks == VARIED_BLOCKS || (info->reduces && info->varies);
    size_t common = by_grain ? (spec->grain ? spec->grain : 1) : side->elements[0];
    struct layout_wish wish = draw_wish(random, spec, side->style, common);
    for (int block = 0; block < side->blocks; block++)
        side->counts[block] = instances_in(side->elements[block], &wish);
    struct random places = {random_next(random)};
    wish.instances =
        place_in_extents(side, &places, blocks == VARIED_BLOCKS && !random_one_in(&places, 4));
    if (info->reduces) /* both sides must come to the same type */
        wish.instances = instances_in(spec->count, &wish) * (info->personal ? (size_t)ranks : 1);
    side->layouts[0] = layout_draw(random, &wish);
}

static void draw_type_per_block(struct side *side, const struct spec *spec, struct random *random,
                                int rank)
{
    int *order = test_allocate((size_t)side->blocks, sizeof *order);
    random_order(random, order, side->blocks);
    ptrdiff_t at = 0;
    for (int i = 0; i < side->blocks; i++) {
        int block = order[i];
        struct layout_wish wish =
            draw_wish(random, spec, draw_style(random, spec, rank), side->elements[block]);
        wish.instances = side->counts[block] = instances_in(side->elements[block], &wish);
        side->layouts[block] = layout_draw(random, &wish);
        struct span span = span_of(side->layouts[block], side->counts[block]);
        side->displacements[block] = at - span.first;
        at += span.end - span.first + (random_one_in(random, 2) ? random_between(random, 1, 9) : 0);
    }
    free(order);
}

void side_draw(struct side *side, const struct spec *spec, const struct group *group, bool sending)
{
    const struct collective_info *info = &collectives[spec->collective];
    enum blocks kind = sending ? info->send : info->receive;
    size_t blocks = kind == ONE_BLOCK ? 1 : (size_t)group->size;
    bool in_bytes = spec->collective == HIERCOLL_ALLTOALLW;
    struct random random =
        random_for(~spec->seed, (uint64_t)group->rank, sending && !info->reduces);
    *side = (struct side){.blocks = (int)blocks,
                          .layout_count = in_bytes ? (int)blocks : 1,
                          .elements = test_allocate(blocks, sizeof(size_t)),
                          .counts = test_allocate(blocks, sizeof(size_t)),
                          .displacements = test_allocate(blocks, sizeof(ptrdiff_t)),
                          .in_bytes = in_bytes,
                          .special = group->special,
                          .style = draw_style(&random, spec, group->rank),
                          .layouts = test_allocate(blocks, sizeof(void *)),
                          .types = test_allocate(blocks, sizeof(void *))};
    count_elements(side, spec, group, sending);
    if (in_bytes)
        draw_type_per_block(side, spec, &random, group->rank);
    else
        draw_one_type(side, spec, &random, kind, group->size);
}

void side_allocate(struct side *side, const struct spec *spec, int rank, bool sending)
{
    struct span all = {PTRDIFF_MAX, PTRDIFF_MIN};
    for (int block = 0; block < side->blocks; block++) {
        struct span span = span_of(layout_of(side, block), side->counts[block]);
        ptrdiff_t offset = offset_of(side, block);
        if (span.first < span.end && offset + span.first < all.first)
            all.first = offset + span.first;
        if (span.first < span.end && offset + span.end > all.end)
            all.end = offset + span.end;
    }
    if (all.first > all.end)
        all = (struct span){0, 0};
    struct random random = random_for(spec->seed + 1, (uint64_t)rank, sending);
    size_t alignment = collectives[spec->collective].reduces ? alignment_of(spec->element) : 1;
    size_t origin_phase = random_one_in(&random, 2) ? 0 : random_below(&random, 64) * alignment;
    /* Fillers differ, so that a gap copied from another buffer shows. */
    side->region =
        region_create((size_t)(all.end - all.first), origin_phase + (size_t)all.first, alignment,
                      (unsigned char)(0x81 + 2 * (rank % 60) + sending), spec->fenced,
                      random_one_in(&random, 2) ? side->special : (struct allocator){});
    side->data = (uintptr_t)side->region.data - (uintptr_t)all.first;
}

void side_shift(struct side *side, uintptr_t bytes)
{
    for (int i = 0; i < side->layout_count; i++)
        side->layouts[i] = layout_shift(side->layouts[i], (ptrdiff_t)bytes);
    side->data -= bytes;
}

void side_destroy(struct side *side)
{
    for (int i = 0; i < side->layout_count; i++)
        layout_free(side->layouts[i]);
    region_destroy(&side->region);
    free(side->elements);
    free(side->counts);
    free(side->displacements);
    free(side->layouts);
    free(side->types);
}

void side_walk(const struct side *side, int block, layout_visitor *visit, void *state)
{
    layout_walk(layout_of(side, block), side->data + (uintptr_t)offset_of(side, block),
                side->counts[block], visit, state);
}

void side_print(FILE *to, const struct side *side)
{
    for (int block = 0; block < side->blocks; block++) {
        fprintf(to, " %zu@%td", side->counts[block], side->displacements[block]);
        if (side->in_bytes || block == side->blocks - 1) {
            fputs(" of ", to);
            layout_print(to, layout_of(side, block));
        }
    }
    fprintf(to, " at %p", (void *)side->data);
}
