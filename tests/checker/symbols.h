/* What memory holds, as intervals of symbols. Work grows with the cuts, not with the bytes. */
#ifndef HC_TESTS_CHECKER_SYMBOLS_H
#define HC_TESTS_CHECKER_SYMBOLS_H

#include <stddef.h>
#include <stdint.h>

/* An expression over the inputs of ranks. Data that is only moved has the zero term. */
struct term {
    uint64_t tree;   /* hash of the expression, order and parentheses included */
    uint64_t ranks;  /* sum of a hash per operand, so that it ignores both */
    int first, last; /* it is ranks first to last in rank order; `last` is -1 if no such run */
};

struct term term_of_rank(int rank);
struct term term_combine(struct term left, struct term right);

/* Bytes [at, at + bytes) hold the term over input bytes [source, source + bytes). */
struct span {
    size_t at, bytes, source;
    struct term term;
};

/* Sorted and disjoint. What no span covers was never written. */
struct spans {
    struct span *span;
    size_t count, capacity;
};

void spans_append(struct spans *spans, struct span span);
/* Appends [at, at + bytes) of `from`, moved to `to_at`. False if part of it was never written. */
bool spans_extract(struct spans *to, size_t to_at, const struct spans *from, size_t at,
                   size_t bytes);
/* Replaces [at, at + bytes) with `with`, whose spans lie in that range. */
void spans_replace(struct spans *spans, size_t at, size_t bytes, const struct spans *with);
void spans_forget_from(struct spans *spans, size_t at);
void spans_swap(struct spans *a, struct spans *b);

/* These end the program when memory runs out. New memory is zeroed. */
void *checker_allocated(void *memory);
void *checker_allocate(size_t count, size_t size);
void *checker_reserve(void *array, size_t *capacity, size_t count, size_t size);

#endif
