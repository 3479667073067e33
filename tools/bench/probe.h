/* Times a cache line's trip between ranks 0 and 1. A hypervisor may move two virtual cores between
 * dies at any moment, which changes a shared-memory collective's time severalfold. */
#ifndef BENCH_PROBE_H
#define BENCH_PROBE_H

#include "backend.h"

#include <stdint.h>

typedef struct bench_probe {
    _Atomic uint64_t *line; /* NULL on the other ranks */
    uint64_t trips;
    int rank;
    int cpu;        /* to go to for the timing, if ranks outnumber cores; otherwise -1 */
    int neighbours; /* ranks on this node, this one included */
    bool usable;    /* the ranks are on one machine, and each has a core or all share two */
} bench_probe;

/* Collective. */
void bench_probe_open(bench_probe *probe, const bench_group *group);
void bench_probe_close(bench_probe *probe);

/* Ranks 0 and 1 call it together. Returns nanoseconds on those two if usable, and otherwise 0. */
double bench_probe_trip(bench_probe *probe);

#endif
