/* Placements of ranks, with the hierarchy that each rank sees. */
#ifndef HC_TESTS_CHECKER_WORLD_H
#define HC_TESTS_CHECKER_WORLD_H

#include "algorithms/hierarchy.h"

#include <stddef.h>
#include <stdint.h>

struct checker_world {
    char name[64];
    int size;
    struct hc_location *locations;
    struct hc_hierarchy **hierarchies; /* per rank */
};

struct checker_grid {
    int nodes, packages, caches, cores; /* each within the one before */
    int fan;
    int ranks;  /* if not 0, only this many of the first ranks take part */
    bool dealt; /* ranks go to the nodes in turn, rather than in blocks */
};

struct checker_world *checker_world_grid(struct checker_grid grid);
/* Unequal nodes, packages and caches, some ranks unbound, in order or shuffled. */
struct checker_world *checker_world_random(uint64_t seed, int most_ranks);
void checker_world_free(struct checker_world *world);

/* splitmix64's finalizer. */
static inline uint64_t checker_mix(uint64_t x)
{
    x += 0x9e3779b97f4a7c15U;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

/* A number below `limit`. */
static inline int checker_draw(uint64_t *state, int limit)
{
    *state = checker_mix(*state);
    return (int)((*state >> 16) % (uint64_t)limit);
}

#endif
