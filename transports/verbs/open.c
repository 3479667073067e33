#include "core/settings.h"
#include "transports/verbs/multicast.h"

#include <arpa/inet.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum {
    TICK_MICROSECONDS = 500,
    REACH_MILLISECONDS = 10000,
    LINGER_MILLISECONDS = 1000,
    HELLO_KEY = 0x68636f6c,
};

void hc_verbs_progress(struct hc_net *net)
{
    struct hc_verbs *verbs = (struct hc_verbs *)net;
    hc_queues_poll(verbs);
    int64_t now = hc_net_microseconds();
    if (verbs->multicast)
        hc_outflows_progress(verbs, now);
    if (now >= verbs->next_tick) {
        verbs->next_tick = now + TICK_MICROSECONDS;
        hc_connect_tick(verbs, now);
    }
    hc_ring_send(verbs);
}

bool hc_verbs_wait(struct hc_verbs *verbs, bool (*ready)(const struct hc_verbs *verbs),
                   int milliseconds)
{
    int64_t deadline = hc_net_microseconds() + milliseconds * 1000;
    for (bool late = false; !late && !ready(verbs); sched_yield()) {
        late = hc_net_microseconds() > deadline;
        hc_verbs_progress(&verbs->net);
    }
    return ready(verbs);
}

static void destroy(struct hc_verbs *verbs)
{
    hc_transfers_destroy(verbs);
    hc_multicast_close(verbs);
    hc_messages_destroy(verbs);
    hc_queues_destroy(verbs);
    if (verbs->device.context)
        ibv_close_device(verbs->device.context);
    free(verbs->addresses);
    free(verbs->peers);
    free(verbs);
}

static bool has_sent_everything(const struct hc_verbs *verbs)
{
    return verbs->free_count == HC_SEND_BUFFERS &&
           (!verbs->multicast || LIST_EMPTY(&verbs->multicast->busy));
}

/* A rank that gets here has all that it wanted, so after the barrier nothing is needed any more. */
void hc_verbs_close(struct hc_net *net, bool orderly)
{
    struct hc_verbs *verbs = (struct hc_verbs *)net;
    char why[HC_NET_TEXT] = "";
    verbs->quiet = true;
    if (!orderly || hc_net_agree(verbs->setup, true, why, net) != HIERCOLL_OK)
        hc_verbs_wait(verbs, has_sent_everything, LINGER_MILLISECONDS);
    destroy(verbs);
}

static void init_peer(struct hc_peer *peer, int rank)
{
    *peer = (struct hc_peer){.rank = rank};
    TAILQ_INIT(&peer->writers);
    TAILQ_INIT(&peer->posted_receives);
    TAILQ_INIT(&peer->accepted);
    TAILQ_INIT(&peer->offered);
    TAILQ_INIT(&peer->early);
}

/* `text` names the device, or says what failed. */
static struct hc_verbs *create(const struct hc_net_setup *setup, bool multicast,
                               char text[HC_NET_TEXT])
{
    if (setup->size > 1 << HC_VERBS_RANK_BITS) {
        hc_net_because(text, "more than %d ranks", 1 << HC_VERBS_RANK_BITS);
        return nullptr;
    }
    struct hc_verbs *verbs = malloc(sizeof *verbs);
    struct hc_peer *peers = malloc((size_t)setup->size * sizeof *peers);
    if (!verbs || !peers) {
        free(verbs);
        free(peers);
        hc_net_because(text, "out of memory");
        return nullptr;
    }
    *verbs =
        (struct hc_verbs){.net = hc_verbs_methods, .setup = setup, .peers = peers, .quiet = true};
    TAILQ_INIT(&verbs->turns);
    for (int rank = 0; rank < setup->size; rank++)
        init_peer(&peers[rank], rank);
    if (hc_device_open(setup->settings, &verbs->device, text) &&
        hc_queues_create(verbs, multicast, text) &&
        hc_inbox_create(verbs, HC_HELLO_INBOX, HELLO_KEY, text))
        return verbs;
    destroy(verbs);
    return nullptr;
}

static bool own_address(const struct hc_verbs *verbs, struct hc_address *address,
                        char why[HC_NET_TEXT])
{
    const struct ibv_port_attr *port = &verbs->device.port_limits;
    const char *group = verbs->setup->settings->verbs_group;
    address->gid = verbs->device.gid;
    address->hello_qp = verbs->inboxes[HC_HELLO_INBOX].qp->qp_num;
    address->lid = port->lid;
    address->mtu = (uint8_t)port->active_mtu;
    address->link_layer = port->link_layer;
    if (group[0] &&
        (inet_pton(AF_INET, group, &address->group) != 1 || !IN_MULTICAST(ntohl(address->group))))
        return hc_net_because(why, "HIERCOLL_VERBS_GROUP=%s is not an IPv4 multicast address",
                              group);
    return getrandom(&address->job, sizeof address->job, 0) == sizeof address->job ||
           hc_net_because(why, "getrandom: %s", strerror(errno));
}

static hiercoll_status share_addresses(const struct hc_net_setup *setup, struct hc_verbs *verbs,
                                       char why[HC_NET_TEXT])
{
    struct hc_address mine = {};
    void *all;
    size_t stride = 0;
    hiercoll_status status = hc_net_share(setup, verbs && own_address(verbs, &mine, why), why,
                                          &mine, sizeof mine, &all, &stride);
    if (status != HIERCOLL_OK || !verbs)
        return status;
    verbs->addresses = all;
    verbs->address_stride = stride;
    verbs->job = hc_address_of(verbs, 0)->job;
    verbs->mtu = IBV_MTU_4096;
    for (int rank = 0; rank < setup->size; rank++) {
        const struct hc_address *address = hc_address_of(verbs, rank);
        if (address->mtu < verbs->mtu)
            verbs->mtu = address->mtu;
        if (address->link_layer != mine.link_layer) {
            hc_net_because(why, "some ranks are on InfiniBand and some on RoCE");
            return HIERCOLL_NOT_SUPPORTED;
        }
    }
    return HIERCOLL_OK;
}

static struct hc_peer *neighbour(const struct hc_verbs *verbs)
{
    return &verbs->peers[(verbs->setup->rank + 1) % verbs->setup->size];
}

static bool neighbour_answered(const struct hc_verbs *verbs)
{
    return neighbour(verbs)->connection == HC_CONNECTED;
}

/* Connections are made on first need, when it is too late to step down. A ring of them shows that
 * the chosen ports are on one fabric. */
static hiercoll_status check_reach(struct hc_verbs *verbs, char text[HC_NET_TEXT])
{
    struct hc_peer *next = neighbour(verbs);
    hc_connect(verbs, next);
    bool reached = hc_verbs_wait(verbs, neighbour_answered, REACH_MILLISECONDS) &&
                   next->failure == HIERCOLL_OK;
    char why[HC_NET_TEXT];
    hc_net_because(why, "rank %d can't be reached from %s", next->rank, text);
    hiercoll_status status = hc_net_agree(verbs->setup, reached, why, &verbs->net);
    if (status != HIERCOLL_OK)
        hc_net_because(text, "%s", why);
    return status;
}

static hiercoll_status verbs_open(const struct hc_net_setup *setup, bool multicast,
                                  struct hc_net_outcome *outcome)
{
    struct hc_verbs *verbs = create(setup, multicast, outcome->text);
    hiercoll_status status = share_addresses(setup, verbs, outcome->text);
    if (!verbs)
        return status;
    if (status == HIERCOLL_OK)
        status = check_reach(verbs, outcome->text);
    if (status == HIERCOLL_OK && multicast)
        status = hc_multicast_open(verbs, outcome);
    if (status != HIERCOLL_OK) {
        destroy(verbs);
        return status;
    }
    verbs->quiet = false;
    outcome->rdma = true;
    outcome->net = &verbs->net;
    return HIERCOLL_OK;
}

static bool verbs_probe(const struct hc_settings *settings, char text[HC_NET_TEXT])
{
    struct hc_net_setup alone = {.size = 1, .settings = settings};
    struct hc_verbs *verbs = create(&alone, false, text);
    if (!verbs)
        return false;
    destroy(verbs);
    return true;
}

const struct hc_net_driver hiercoll_net_driver = {HC_VERSION, verbs_probe, verbs_open};
