/* Times a cache line's trip between two ranks. A hypervisor may move two virtual cores between
 * dies at any moment, which changes a shared-memory collective's time severalfold. */
#ifndef BENCH_PROBE_H
#define BENCH_PROBE_H

#include "backend.h"

#include <stdint.h>

typedef struct bench_probe {
    _Atomic uint64_t *line;
    bench_group group;
    bool crowded;   /* ranks outnumber cores */
    int neighbours; /* ranks on this node, this one included */
    bool usable;    /* the ranks are on one machine, and each has a core or all share two */
} bench_probe;

/* Collective. */
void bench_probe_open(bench_probe *probe, const bench_group *group);
void bench_probe_close(bench_probe *probe);

/* Collective. Returns nanoseconds on rank 0 if usable, and otherwise 0. */
double bench_probe_trip(const bench_probe *probe);

#endif
