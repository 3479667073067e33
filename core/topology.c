#include "core/topology.h"

#include "core/hash.h"

#include <hwloc.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static uint64_t mix_namespace(uint64_t hash, const char *path)
{
    struct stat namespace = {};
    (void)stat(path, &namespace);
    return hc_hash(hash, &namespace.st_ino, sizeof namespace.st_ino);
}

static void identify(struct hc_site *site, const char *node_name)
{
    char boot[64] = "", host[HOST_NAME_MAX + 1] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file) {
        if (!fgets(boot, sizeof boot, file))
            boot[0] = '\0';
        (void)fclose(file);
    }
    (void)gethostname(host, sizeof host - 1);
    site->machine = hc_hash(HC_HASH_START, boot, strlen(boot));
    /* Clones of one virtual machine can share a boot id. */
    site->machine = hc_hash(site->machine, host, strlen(host));

    uid_t user = geteuid();
    site->domain = hc_hash(site->machine, &user, sizeof user);
    site->domain = mix_namespace(site->domain, "/proc/self/ns/pid");
    site->domain = mix_namespace(site->domain, "/proc/self/ns/user");
    if (node_name)
        site->domain = hc_hash(site->domain, node_name, strlen(node_name) + 1);
}

/* The one object of a type that holds the whole binding, numbered by its first processor: logical
 * numbers differ between ranks that are allowed different parts of the machine. */
static int covering(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_const_cpuset_t binding)
{
    for (hwloc_obj_t object = nullptr;
         (object = hwloc_get_next_obj_by_type(topology, type, object));)
        if (hwloc_bitmap_isincluded(binding, object->cpuset))
            return hwloc_bitmap_first(object->complete_cpuset);
    return -1;
}

static void place(struct hc_site *site, hwloc_topology_t topology, hwloc_cpuset_t binding)
{
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
    /* Otherwise every rank would visit every core to run cpuid there. */
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (hwloc_topology_load(topology) || hwloc_get_cpubind(topology, binding, HWLOC_CPUBIND_THREAD))
        return;
    site->package = covering(topology, HWLOC_OBJ_PACKAGE, binding);
    site->numa = covering(topology, HWLOC_OBJ_NUMANODE, binding);
    site->cache = covering(topology, HWLOC_OBJ_L3CACHE, binding);
    site->first_cpu = hwloc_bitmap_first(binding);
    site->last_cpu = hwloc_bitmap_last(binding);
    site->cpus = hwloc_bitmap_weight(binding);
}

void hc_site_find(struct hc_site *site, const char *node_name)
{
    *site = (struct hc_site){0, 0, -1, -1, -1, -1, -1, -1};
    identify(site, node_name);
    hwloc_topology_t topology;
    hwloc_cpuset_t binding = hwloc_bitmap_alloc();
    if (binding && !hwloc_topology_init(&topology)) {
        place(site, topology, binding);
        hwloc_topology_destroy(topology);
    }
    hwloc_bitmap_free(binding);
}

bool hc_site_crowded(const struct hc_site *sites, int size, int rank)
{
    const struct hc_site *mine = &sites[rank];
    int rivals = 0;
    for (const struct hc_site *site = sites; site < sites + size; site++)
        rivals += site->machine == mine->machine && site->first_cpu >= mine->first_cpu &&
                  site->last_cpu <= mine->last_cpu;
    return mine->cpus > 0 && rivals > mine->cpus;
}
