/* Where a rank runs, as hwloc and the kernel see it. */
#ifndef HC_CORE_TOPOLOGY_H
#define HC_CORE_TOPOLOGY_H

#include "algorithms/hierarchy.h"

#include <stddef.h>
#include <stdint.h>

struct hc_site {
    uint64_t machine;             /* equal for ranks that compete for processors */
    uint64_t domain;              /* equal for ranks that can open each other's shared memory */
    int32_t package, numa, cache; /* as in hc_location */
    int32_t first_cpu, last_cpu, cpus; /* of the binding */
};

/* For the calling thread. `node_name` may be NULL. What can't be found out stays -1. */
void hc_site_find(struct hc_site *site, const char *node_name);

/* Whether more ranks are confined to the processors of sites[rank] than there are processors. */
bool hc_site_crowded(const struct hc_site *sites, int size, int rank);

/* The `fan` for hc_hierarchy_create, given the setting. */
static inline int hc_topology_fan(size_t setting, bool crowded)
{
    /* Each level costs ranks that share cores another turn of the scheduler. */
    return setting ? (int)setting : crowded ? 16 : 8;
}

#endif
