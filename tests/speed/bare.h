/* Back ends for hiercoll-bench that show what the hardware allows: sums of doubles, with no
 * datatypes, requests, progress or checks. */
#ifndef HC_TESTS_SPEED_BARE_H
#define HC_TESTS_SPEED_BARE_H

#include "algorithms/algorithm.h"
#include "bench/backend.h"
#include "bench/support.h"
#include "core/ops.h"

#include <string.h>

/* How a message gets to its reader: through a slot that is filled as for a near reader, or as for a
 * far one, or from where it lies. Each loop is built once for each, as FILLING. */
enum bare_filling { CACHED, STREAMED, DIRECT };

extern const struct hc_kernels *bare_kernels;
extern size_t bare_heap_used; /* by --alloc */

/* Shared by all ranks if it is called before they are forked. */
void *bare_map(size_t bytes);

static inline bool bare_serves(const bench_cell *cell, const void *send, const void *receive)
{
    return cell->mode == BENCH_BLOCKING && cell->stride == 1 && send && receive &&
           (!bench_collective_traits[cell->collective].reduces ||
            (cell->type == BENCH_DOUBLE && cell->op == BENCH_SUM));
}

static inline void bare_copy(char *to, const char *from, size_t bytes)
{
    if (bytes < 1024)
        memcpy(to, from, bytes);
    else
        bare_kernels->copy(to, from, bytes);
}

static inline void bare_share(char *slot, const char *from, size_t bytes, bool streamed)
{
    if (bytes < 1024)
        memcpy(slot, from, bytes);
    else
        bare_kernels->share[streamed](slot, from, bytes);
}

static inline void bare_add(char *to, const char *left, const char *right, size_t bytes)
{
    bare_kernels->reduce[HC_OP_SUM][HC_LEAF_DOUBLE](nullptr, to, (const void *[]){left, right}, 2,
                                                    bytes);
}

#endif
