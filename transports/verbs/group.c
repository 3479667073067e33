/* The job's hardware multicast group: joining it, and proving that it delivers. */
#include "core/log.h"
#include "transports/verbs/multicast.h"

#include <errno.h>
#include <ifaddrs.h>
#include <poll.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <string.h>

enum {
    JOIN_MILLISECONDS = 5000,
    /* Switches take a moment to learn of a group, and any datagram may be lost. */
    PROOF_ROUNDS = 20,
    PROOF_DATAGRAMS = 8,
    PROOF_MILLISECONDS = 50,
    PROVERS_PER_PORT = 2,
};

/* 239.192.0.0/14 is set aside for groups within an organisation. */
static const uint32_t first_group = 0xefc00000, group_count = 1 << 18;

/* ---- Joining ---- */

static bool is_mine(const struct hc_device *device, const struct rdma_cm_id *id,
                    const struct sockaddr_in *address)
{
    if (!id->verbs || id->port_num != device->port ||
        strcmp(id->verbs->device->name, device->context->device->name) != 0)
        return false;
    /* A RoCE port has an address for each of its VLANs, and the GID says which. */
    return device->port_limits.link_layer != IBV_LINK_LAYER_ETHERNET ||
           memcmp(device->gid.raw + 12, &address->sin_addr, 4) == 0;
}

/* librdmacm knows a port only by an IP address on it: IPoIB's, on InfiniBand. */
static bool bind_to_port(struct hc_verbs *verbs, char why[HC_NET_TEXT])
{
    struct hc_multicast *multicast = verbs->multicast;
    struct ifaddrs *interfaces;
    multicast->events = rdma_create_event_channel();
    if (!multicast->events || getifaddrs(&interfaces) != 0)
        return hc_net_because(why, "librdmacm can't start: %s", strerror(errno));
    for (struct ifaddrs *at = interfaces; at && !multicast->membership; at = at->ifa_next) {
        struct rdma_cm_id *id;
        if (!at->ifa_addr || at->ifa_addr->sa_family != AF_INET ||
            rdma_create_id(multicast->events, &id, nullptr, RDMA_PS_UDP) != 0)
            continue;
        if (rdma_bind_addr(id, at->ifa_addr) == 0 &&
            is_mine(&verbs->device, id, (struct sockaddr_in *)at->ifa_addr))
            multicast->membership = id;
        else
            rdma_destroy_id(id);
    }
    freeifaddrs(interfaces);
    return multicast->membership ||
           hc_net_because(why, "multicast needs an IPv4 address on port %d of %s",
                          verbs->device.port, verbs->device.context->device->name);
}

/* Returns an errno value. */
static int await_join(struct hc_multicast *multicast, uint32_t *key)
{
    struct pollfd readable = {.fd = multicast->events->fd, .events = POLLIN};
    int ready;
    do
        ready = poll(&readable, 1, JOIN_MILLISECONDS);
    while (ready < 0 && errno == EINTR);
    struct rdma_cm_event *event;
    if (ready <= 0 || rdma_get_cm_event(multicast->events, &event) != 0)
        return ready == 0 ? ETIMEDOUT : errno;
    int error = event->event == RDMA_CM_EVENT_MULTICAST_JOIN ? 0
                : event->status < 0                          ? -event->status
                                                             : EPROTO;
    multicast->path = event->param.ud.ah_attr;
    multicast->group_qp = event->param.ud.qp_num;
    *key = event->param.ud.qkey;
    rdma_ack_cm_event(event);
    return error;
}

static int attach(struct hc_verbs *verbs)
{
    struct hc_multicast *multicast = verbs->multicast;
    int error = ibv_attach_mcast(verbs->inboxes[HC_GROUP_INBOX].qp, &multicast->path.grh.dgid,
                                 multicast->path.dlid);
    multicast->attached = error == 0;
    return error;
}

static void detach(struct hc_verbs *verbs)
{
    struct hc_multicast *multicast = verbs->multicast;
    if (multicast->attached)
        ibv_detach_mcast(verbs->inboxes[HC_GROUP_INBOX].qp, &multicast->path.grh.dgid,
                         multicast->path.dlid);
    multicast->attached = false;
}

/* A device copies each datagram to every attached queue pair, so a rank attaches only once it is
 * sent something. One that can't gets every piece as a repair. */
void hc_multicast_attach(struct hc_verbs *verbs)
{
    struct hc_multicast *multicast = verbs->multicast;
    if (!multicast->attached && multicast->on_port < verbs->device.limits.max_mcast_qp_attach)
        attach(verbs);
}

static int lower_ranks_on_port(const struct hc_verbs *verbs)
{
    int count = 0;
    for (int rank = 0; rank < verbs->setup->rank; rank++)
        count += memcmp(&hc_address_of(verbs, rank)->gid, &verbs->device.gid,
                        sizeof verbs->device.gid) == 0;
    return count;
}

static bool join(struct hc_verbs *verbs, char why[HC_NET_TEXT])
{
    struct hc_multicast *multicast = verbs->multicast = calloc(1, sizeof *multicast);
    if (!multicast)
        return hc_net_because(why, "out of memory");
    if (verbs->device.limits.max_mcast_qp_attach < PROVERS_PER_PORT)
        return hc_net_because(why, "%s has no multicast", verbs->device.context->device->name);
    if (!bind_to_port(verbs, why))
        return false;
    uint32_t key = 0, chosen = hc_address_of(verbs, 0)->group;
    struct sockaddr_in group = {
        .sin_family = AF_INET,
        .sin_addr.s_addr = chosen ? chosen : htonl(first_group + verbs->job % group_count)};
    bool begun =
        rdma_join_multicast(multicast->membership, (struct sockaddr *)&group, nullptr) == 0;
    if (begun)
        multicast->group = group;
    int error = begun ? await_join(multicast, &key) : errno;
    if (error)
        return hc_net_because(why, "joining a multicast group failed: %s", strerror(error));
    if (!hc_inbox_create(verbs, HC_GROUP_INBOX, key, why))
        return false;
    multicast->route = ibv_create_ah(verbs->domain, &multicast->path);
    multicast->on_port = lower_ranks_on_port(verbs);
    error = !multicast->route ? errno : multicast->on_port < PROVERS_PER_PORT ? attach(verbs) : 0;
    return !error ||
           hc_net_because(why, "attaching to a multicast group failed: %s", strerror(error));
}

/* ---- Traffic ---- */

void hc_multicast_post(struct hc_verbs *verbs)
{
    hc_post_datagram(verbs, HC_GROUP_INBOX, verbs->multicast->route, verbs->multicast->group_qp);
}

void hc_multicast_record(struct hc_verbs *verbs, struct hc_peer *peer,
                         const struct hc_record *record)
{
    if (!verbs->multicast || peer->rank == verbs->setup->rank)
        return;
    if (record->kind == HC_PROOF)
        verbs->multicast->proven = true;
    else if (record->kind == HC_STATE)
        hc_outflow_state(verbs, record);
    else
        hc_inflow_record(verbs, peer, record);
}

/* ---- The proof ---- */

static bool is_proven(const struct hc_verbs *verbs) { return verbs->multicast->proven; }

/* They are of full size, since a group's MTU may be smaller than its ports'. */
static void send_proofs(struct hc_verbs *verbs)
{
    for (int i = 0; i < PROOF_DATAGRAMS && hc_send_buffer(verbs); i++) {
        *hc_send_buffer(verbs) = (struct hc_record){
            .kind = HC_PROOF,
            .length = (uint16_t)((128U << verbs->mtu) - sizeof(struct hc_record))};
        hc_multicast_post(verbs);
    }
}

static hiercoll_status prove(struct hc_verbs *verbs, char why[HC_NET_TEXT])
{
    verbs->multicast->proven |= verbs->setup->rank == 0 || !verbs->multicast->attached;
    hiercoll_status status = HIERCOLL_NOT_SUPPORTED;
    for (int round = 0; status == HIERCOLL_NOT_SUPPORTED && round < PROOF_ROUNDS; round++) {
        if (verbs->setup->rank == 0)
            send_proofs(verbs);
        bool proven = hc_verbs_wait(verbs, is_proven, PROOF_MILLISECONDS);
        hc_net_because(why, "the multicast group does not deliver");
        status = hc_net_agree(verbs->setup, proven, why, &verbs->net);
    }
    return status;
}

hiercoll_status hc_multicast_open(struct hc_verbs *verbs, struct hc_net_outcome *outcome)
{
    char why[HC_NET_TEXT];
    hiercoll_status status = hc_net_agree(verbs->setup, join(verbs, why), why, &verbs->net);
    if (status != HIERCOLL_OK) {
        hc_net_because(outcome->text, "%s", why);
        return status;
    }
    status = prove(verbs, why);
    detach(verbs);
    if (status == HIERCOLL_OK) {
        verbs->net.multicast = hc_outflow_send;
        verbs->net.receive_multicast = hc_inflow_receive;
    } else if (status == HIERCOLL_NOT_SUPPORTED) {
        hc_net_because(outcome->no_multicast, "%s", why);
        hc_multicast_close(verbs);
        status = HIERCOLL_OK;
    }
    return status;
}

void hc_multicast_close(struct hc_verbs *verbs)
{
    struct hc_multicast *multicast = verbs->multicast;
    if (!multicast)
        return;
    hc_outflows_destroy(verbs);
    for (int rank = 0; rank < verbs->setup->size; rank++)
        hc_inflows_destroy(&verbs->peers[rank]);
    detach(verbs);
    if (multicast->route)
        ibv_destroy_ah(multicast->route);
    if (multicast->group.sin_family)
        rdma_leave_multicast(multicast->membership, (struct sockaddr *)&multicast->group);
    if (multicast->membership)
        rdma_destroy_id(multicast->membership);
    if (multicast->events)
        rdma_destroy_event_channel(multicast->events);
    free(multicast);
    verbs->multicast = nullptr;
}
