/* The data of a cell. Values are small whole numbers, so that every type and every order of
 * reduction gives the same bits. */
#ifndef BENCH_VALUES_H
#define BENCH_VALUES_H

#include "cell.h"

enum {
    BENCH_LARGEST_ELEMENT = 16,
    BENCH_PERIOD = 1021, /* a prime, so that a segment in the wrong place shows */
};

/* What the ranks put in: each has an endless stream of elements. */
typedef struct bench_data {
    const bench_cell *cell;
    int ranks;
    unsigned version;
    size_t period; /* of each stream, in elements: 1 or BENCH_PERIOD */
} bench_data;

/* Part of the streams of `ranks` ranks from `first_rank` on, reduced with the cell's op. */
typedef struct bench_source {
    int first_rank, ranks;
    size_t first_element;
} bench_source;

/* Writes the first `count` elements of `source`, contiguously. */
void bench_values_make(const bench_data *data, bench_source source, size_t count, void *elements);

#endif
