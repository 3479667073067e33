/* The contents of a block: a short tile of packed elements, repeated. Its length is prime, so data
 * that lands in the wrong place shows, and the reference costs little however long the block is. */
#ifndef HC_TESTS_COLLECTIVES_PATTERN_H
#define HC_TESTS_COLLECTIVES_PATTERN_H

#include "tests/collectives/side.h"

enum { TILE_ELEMENTS = 127, LARGEST_ELEMENT = 32 };

struct pattern {
    enum element element;
    bool computed; /* compared as numbers */
    size_t bytes, position;
    unsigned char tile[TILE_ELEMENTS * LARGEST_ELEMENT];
};

/* What rank `from` gives to rank `to` in the spec's `run`th run. */
void pattern_of_input(struct pattern *pattern, const struct spec *spec, int ranks, unsigned run,
                      int from, int to);
/* The reduction of what the first `operands` ranks give to rank `to`. */
void pattern_of_result(struct pattern *pattern, const struct spec *spec, int ranks, unsigned run,
                       int operands, int to);

void pattern_write(struct pattern *pattern, const struct side *side, int block);
/* Fails the test, naming `what`, unless the block holds the pattern. */
void pattern_check(struct pattern *pattern, const struct side *side, int block, const char *what);

#endif
