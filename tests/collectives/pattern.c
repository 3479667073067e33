#include "tests/collectives/pattern.h"

#include "tests/support/watch.h"

#include <stdlib.h>
#include <string.h>

void pattern_of_input(struct pattern *pattern, const struct spec *spec, int ranks, unsigned run,
                      int from, int to)
{
    const struct collective_info *info = &collectives[spec->collective];
    size_t count = spec_count(spec, ranks, from, to);
    if (count > TILE_ELEMENTS)
        count = TILE_ELEMENTS;
    struct random random =
        random_for(spec->seed + 2 + run, (uint64_t)from, info->personal ? (uint64_t)to : 0);
    pattern->element = spec->element;
    pattern->computed = false;
    pattern->bytes = count * elements[spec->element].size;
    pattern->position = 0;
    if (info->reduces)
        draw_operands(&random, spec->op, spec->element, from, count, pattern->tile);
    else
        for (size_t at = 0; at < pattern->bytes; at += sizeof(uint64_t))
            memcpy(pattern->tile + at, &(uint64_t){random_next(&random)}, sizeof(uint64_t));
}

void pattern_of_result(struct pattern *pattern, const struct spec *spec, int ranks, unsigned run,
                       int operands, int to)
{
    unsigned char *rows = test_allocate((size_t)operands, sizeof pattern->tile), *end = rows;
    for (int from = 0; from < operands; from++) {
        pattern_of_input(pattern, spec, ranks, run, from, to);
        end = mempcpy(end, pattern->tile, pattern->bytes);
    }
    reduce_serially(spec->op, spec->element, rows, operands,
                    pattern->bytes / elements[spec->element].size, pattern->tile);
    pattern->computed = !op_is_users(spec->op);
    free(rows);
}

/* The next stretch of the tile, of at most `most` bytes. */
static size_t advance(struct pattern *pattern, size_t most, const unsigned char **stretch)
{
    size_t at = pattern->position % pattern->bytes, left = pattern->bytes - at;
    size_t length = left < most ? left : most;
    *stretch = pattern->tile + at;
    pattern->position += length;
    return length;
}

static void write_run(void *state, unsigned char *bytes, size_t length)
{
    for (size_t step; length; bytes += step, length -= step) {
        const unsigned char *stretch;
        step = advance(state, length, &stretch);
        memcpy(bytes, stretch, step);
    }
}

void pattern_write(struct pattern *pattern, const struct side *side, int block)
{
    side_walk(side, block, write_run, pattern);
}

struct check {
    struct pattern *pattern;
    const char *what;
    int block;
};

static enum element field_at(enum element element, size_t position)
{
    size_t offset = position % elements[element].size;
    int field = 0;
    for (; offset; field++)
        offset -= elements[element_field(element, field)].size;
    return element_field(element, field);
}

static const char *in_hex(char *text, const unsigned char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[length - 1 - i]);
    return text;
}

static void check_fields(const struct check *check, const unsigned char *got,
                         const unsigned char *want, size_t length)
{
    const struct pattern *pattern = check->pattern;
    for (size_t at = 0, size; at < length; at += size) {
        size_t position = pattern->position - length + at;
        enum element field = field_at(pattern->element, position);
        size = elements[field].size;
        if (pattern->computed ? same_number(field, got + at, want + at)
                              : memcmp(got + at, want + at, size) == 0)
            continue;
        char text[2][2 * LARGEST_ELEMENT + 1];
        test_fail("%s, block %d, element %zu (packed byte %zu): got 0x%s, expected 0x%s",
                  check->what, check->block, position / elements[pattern->element].size, position,
                  in_hex(text[0], got + at, size), in_hex(text[1], want + at, size));
    }
}

static void check_run(void *state, unsigned char *bytes, size_t length)
{
    const struct check *check = state;
    for (size_t step; length; bytes += step, length -= step) {
        const unsigned char *stretch;
        step = advance(check->pattern, length, &stretch);
        if (memcmp(bytes, stretch, step) != 0)
            check_fields(check, bytes, stretch, step);
    }
}

void pattern_check(struct pattern *pattern, const struct side *side, int block, const char *what)
{
    side_walk(side, block, check_run, &(struct check){pattern, what, block});
}
