#include "tests/checker/symbols.h"

#include "algorithms/algorithm.h"
#include "tests/checker/world.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *checker_allocated(void *memory)
{
    if (!memory) {
        fputs("checker: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *checker_allocate(size_t count, size_t size)
{
    return checker_allocated(calloc(hc_max(count, 1), size));
}

void *checker_reserve(void *array, size_t *capacity, size_t count, size_t size)
{
    if (array && count <= *capacity)
        return array;
    size_t grown = hc_max(hc_max(count, 2), 2 * *capacity);
    char *memory = checker_allocated(realloc(array, grown * size));
    memset(memory + *capacity * size, 0, (grown - *capacity) * size);
    *capacity = grown;
    return memory;
}

struct term term_of_rank(int rank)
{
    uint64_t hash = checker_mix((uint64_t)rank);
    return (struct term){hash, hash, rank, rank};
}

struct term term_combine(struct term left, struct term right)
{
    bool ordered = left.last >= 0 && right.first == left.last + 1;
    return (struct term){checker_mix(checker_mix(left.tree) + right.tree), left.ranks + right.ranks,
                         left.first, ordered ? right.last : -1};
}

static bool continues(const struct span *a, const struct span *b)
{
    return a->at + a->bytes == b->at && a->source + a->bytes == b->source &&
           a->term.tree == b->term.tree;
}

void spans_append(struct spans *spans, struct span span)
{
    if (span.bytes == 0)
        return;
    if (spans->count && continues(&spans->span[spans->count - 1], &span)) {
        spans->span[spans->count - 1].bytes += span.bytes;
        return;
    }
    spans->span = checker_reserve(spans->span, &spans->capacity, spans->count + 1, sizeof span);
    spans->span[spans->count++] = span;
}

static size_t first_ending_after(const struct spans *spans, size_t at)
{
    size_t low = 0, high = spans->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (spans->span[middle].at + spans->span[middle].bytes > at)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static struct span cut(struct span span, size_t begin, size_t end)
{
    begin = hc_max(begin, span.at);
    end = hc_min(end, span.at + span.bytes);
    return (struct span){begin, end - begin, span.source + (begin - span.at), span.term};
}

bool spans_extract(struct spans *to, size_t to_at, const struct spans *from, size_t at,
                   size_t bytes)
{
    size_t found = 0, end = at + bytes;
    for (size_t i = first_ending_after(from, at); i < from->count && from->span[i].at < end; i++) {
        struct span piece = cut(from->span[i], at, end);
        piece.at = to_at + (piece.at - at);
        found += piece.bytes;
        spans_append(to, piece);
    }
    return found == bytes;
}

static void splice(struct spans *spans, size_t begin, size_t end, const struct span *with,
                   size_t count)
{
    size_t total = spans->count - (end - begin) + count;
    spans->span = checker_reserve(spans->span, &spans->capacity, total, sizeof *with);
    memmove(spans->span + begin + count, spans->span + end, (spans->count - end) * sizeof *with);
    if (count)
        memcpy(spans->span + begin, with, count * sizeof *with);
    spans->count = total;
}

/* Makes `at` a border between spans, and returns the index of the first span after it. */
static size_t split(struct spans *spans, size_t at)
{
    size_t i = first_ending_after(spans, at);
    if (i == spans->count || spans->span[i].at >= at)
        return i;
    struct span halves[2] = {cut(spans->span[i], 0, at), cut(spans->span[i], at, SIZE_MAX)};
    splice(spans, i, i + 1, halves, 2);
    return i + 1;
}

static void join_to_previous(struct spans *spans, size_t i)
{
    if (i == 0 || i >= spans->count || !continues(&spans->span[i - 1], &spans->span[i]))
        return;
    spans->span[i - 1].bytes += spans->span[i].bytes;
    splice(spans, i, i + 1, nullptr, 0);
}

void spans_replace(struct spans *spans, size_t at, size_t bytes, const struct spans *with)
{
    size_t begin = split(spans, at), end = split(spans, at + bytes);
    splice(spans, begin, end, with->span, with->count);
    join_to_previous(spans, begin + with->count);
    join_to_previous(spans, begin);
}

void spans_forget_from(struct spans *spans, size_t at) { spans->count = split(spans, at); }

void spans_swap(struct spans *a, struct spans *b)
{
    struct spans kept = *a;
    *a = *b;
    *b = kept;
}
