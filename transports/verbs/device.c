#include "transports/verbs/device.h"

#include "core/settings.h"

#include <errno.h>
#include <hwloc.h>
#include <hwloc/openfabrics-verbs.h>
#include <netinet/in.h>
#include <string.h>

enum gid_merit { NO_GID, ROCE_V1, LINK_LOCAL, IPV6, IPV4, INFINIBAND };

enum { HOP_LIMIT = 64 };

static enum gid_merit merit_of(const struct hc_device *device, int index, union ibv_gid *gid)
{
    struct ibv_gid_entry entry;
    if (ibv_query_gid_ex(device->context, device->port, (uint32_t)index, &entry, 0) != 0)
        return NO_GID;
    *gid = entry.gid;
    if (entry.gid_type != IBV_GID_TYPE_ROCE_V2)
        return entry.gid_type == IBV_GID_TYPE_IB ? INFINIBAND : ROCE_V1;
    struct in6_addr address;
    memcpy(&address, gid, sizeof address);
    return IN6_IS_ADDR_V4MAPPED(&address)    ? IPV4
           : IN6_IS_ADDR_LINKLOCAL(&address) ? LINK_LOCAL
                                             : IPV6;
}

static enum gid_merit choose_gid(struct hc_device *device, int wanted)
{
    enum gid_merit best = NO_GID;
    for (int index = 0; index < device->port_limits.gid_tbl_len && index <= UINT8_MAX; index++) {
        union ibv_gid gid;
        enum gid_merit merit =
            wanted < 0 || wanted == index ? merit_of(device, index, &gid) : NO_GID;
        if (merit > best) {
            best = merit;
            device->gid = gid;
            device->gid_index = (uint8_t)index;
        }
        if (best >= IPV4)
            break;
    }
    return best;
}

static enum gid_merit choose_port(const struct hc_settings *settings, struct hc_device *device,
                                  char why[HC_NET_TEXT])
{
    const char *name = ibv_get_device_name(device->context->device);
    enum gid_merit best = NO_GID;
    struct hc_device trial = *device;
    hc_net_because(why,
                   settings->verbs_port < 0 ? "%s has no active port" : "%s has no active port %d",
                   name, settings->verbs_port);
    for (int port = 1; port <= device->limits.phys_port_cnt; port++) {
        trial.port = (uint8_t)port;
        if ((settings->verbs_port >= 0 && settings->verbs_port != port) ||
            ibv_query_port(trial.context, trial.port, &trial.port_limits) != 0 ||
            trial.port_limits.state != IBV_PORT_ACTIVE)
            continue;
        enum gid_merit merit = choose_gid(&trial, settings->verbs_gid);
        hc_net_because(why,
                       settings->verbs_gid < 0 ? "port %d of %s has no GID"
                                               : "port %d of %s has no GID %d",
                       port, name, settings->verbs_gid);
        if (merit > best) {
            best = merit;
            *device = trial;
        }
    }
    return best;
}

/* Leaves the device open only if it can be used. */
static enum gid_merit try_device(const struct hc_settings *settings, struct ibv_device *entry,
                                 struct hc_device *device, char why[HC_NET_TEXT])
{
    const char *name = ibv_get_device_name(entry);
    enum gid_merit merit = NO_GID;
    *device = (struct hc_device){.context = ibv_open_device(entry)};
    if (!device->context || ibv_query_device(device->context, &device->limits) != 0)
        hc_net_because(why, "%s can't be opened: %s", name, strerror(errno));
    else if (entry->transport_type != IBV_TRANSPORT_IB || device->limits.max_srq < 1)
        hc_net_because(why, "%s is not InfiniBand or RoCE with shared receive queues", name);
    else
        merit = choose_port(settings, device, why);
    if (merit == NO_GID && device->context)
        ibv_close_device(device->context);
    return merit;
}

/* NULL if there is none to be had; every device is then equally near. */
static hwloc_topology_t load_topology(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return nullptr;
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    /* Its x86 component would move this thread from core to core. */
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (hwloc_topology_load(topology) == 0)
        return topology;
    hwloc_topology_destroy(topology);
    return nullptr;
}

/* How many of this rank's CPUs are local to the device. */
static int nearness(hwloc_topology_t topology, struct ibv_device *entry)
{
    hwloc_bitmap_t mine = hwloc_bitmap_alloc(), local = hwloc_bitmap_alloc();
    bool known = topology && mine && local &&
                 hwloc_get_cpubind(topology, mine, HWLOC_CPUBIND_THREAD) == 0 &&
                 hwloc_ibv_get_device_cpuset(topology, entry, local) == 0 &&
                 hwloc_bitmap_and(local, local, mine) == 0;
    int shared = known ? hwloc_bitmap_weight(local) : 0;
    hwloc_bitmap_free(mine);
    hwloc_bitmap_free(local);
    return shared;
}

/* The kind of address counts first, so that ranks near different devices still share a fabric. */
static void choose_device(const struct hc_settings *settings, struct ibv_device **list, int count,
                          struct hc_device *device, char why[HC_NET_TEXT])
{
    const char *wanted = settings->verbs_device;
    hwloc_topology_t topology = count > 1 && !wanted[0] ? load_topology() : nullptr;
    enum gid_merit best = NO_GID;
    int nearest = 0;
    for (int i = 0; i < count; i++) {
        if (wanted[0] && strcmp(wanted, ibv_get_device_name(list[i])) != 0)
            continue;
        struct hc_device trial;
        enum gid_merit merit = try_device(settings, list[i], &trial, why);
        if (merit == NO_GID)
            continue;
        int near = nearness(topology, list[i]);
        struct ibv_context *loser = trial.context;
        if (merit > best || (merit == best && near > nearest)) {
            loser = device->context;
            *device = trial;
            best = merit;
            nearest = near;
        }
        if (loser)
            ibv_close_device(loser);
    }
    if (topology)
        hwloc_topology_destroy(topology);
}

bool hc_device_open(const struct hc_settings *settings, struct hc_device *device,
                    char text[HC_NET_TEXT])
{
    int count = 0;
    struct ibv_device **list = ibv_get_device_list(&count);
    *device = (struct hc_device){};
    hc_net_because(text, settings->verbs_device[0] ? "no RDMA device named %s" : "no RDMA device",
                   settings->verbs_device);
    if (!list)
        return false;
    choose_device(settings, list, count, device, text);
    ibv_free_device_list(list);
    if (!device->context)
        return false;
    hc_net_because(text, "%s port %d GID %d, %s, MTU %d",
                   ibv_get_device_name(device->context->device), device->port, device->gid_index,
                   device->port_limits.link_layer == IBV_LINK_LAYER_ETHERNET ? "RoCE"
                                                                             : "InfiniBand",
                   128 << device->port_limits.active_mtu);
    return true;
}

struct ibv_ah_attr hc_device_route(const struct hc_device *device, const union ibv_gid *gid,
                                   uint16_t lid)
{
    bool by_gid = device->port_limits.link_layer == IBV_LINK_LAYER_ETHERNET ||
                  device->port_limits.flags & IBV_QPF_GRH_REQUIRED ||
                  gid->global.subnet_prefix != device->gid.global.subnet_prefix;
    return (struct ibv_ah_attr){
        .grh = {.dgid = *gid, .sgid_index = device->gid_index, .hop_limit = HOP_LIMIT},
        .dlid = lid,
        .is_global = by_gid,
        .port_num = device->port};
}
