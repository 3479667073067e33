#include "core/settings.h"
#include "transports/tcp/tcp.h"

#include <arpa/inet.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

/* The interface that is `wanted`, or else the only one that leads anywhere, or else the loopback.
 * `text` gets its name and address, or the reason why there is none. */
static bool find_address(const char *wanted, struct sockaddr_in *address, char text[HC_NET_TEXT])
{
    struct ifaddrs *all;
    const struct ifaddrs *found = nullptr, *rival = nullptr;
    if (getifaddrs(&all))
        return hc_net_because(text, "getifaddrs: %s", strerror(errno));
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        if (!one->ifa_addr || one->ifa_addr->sa_family != AF_INET ||
            !(one->ifa_flags & IFF_RUNNING) || (wanted[0] && strcmp(one->ifa_name, wanted) != 0))
            continue;
        bool leads_out = !(one->ifa_flags & IFF_LOOPBACK);
        if (!found || (leads_out && found->ifa_flags & IFF_LOOPBACK))
            found = one;
        else if (leads_out && strcmp(one->ifa_name, found->ifa_name) != 0)
            rival = one;
    }
    if (!found) {
        hc_net_because(text, "no interface%s%s is up with an IPv4 address",
                       wanted[0] ? " named " : "", wanted);
    } else if (rival) {
        hc_net_because(text, "%s and %s are both up; set HIERCOLL_TCP_INTERFACE", found->ifa_name,
                       rival->ifa_name);
    } else {
        char dotted[INET_ADDRSTRLEN];
        memcpy(address, found->ifa_addr, sizeof *address);
        hc_net_because(text, "%s (%s)", found->ifa_name,
                       inet_ntop(AF_INET, &address->sin_addr, dotted, sizeof dotted));
    }
    freeifaddrs(all);
    return found && !rival;
}

static bool tcp_probe(const struct hc_settings *settings, char text[HC_NET_TEXT])
{
    struct sockaddr_in address;
    return find_address(settings->tcp_interface, &address, text);
}

static void destroy(struct hc_tcp *tcp)
{
    tcp->quiet = true;
    for (int rank = 0; tcp->peers && rank < tcp->setup->size; rank++) {
        struct hc_tcp_peer *peer = tcp->peers[rank];
        if (!peer)
            continue;
        hc_tcp_lose(tcp, peer, ECANCELED);
        while (!TAILQ_EMPTY(&peer->early))
            hc_tcp_give(tcp, TAILQ_FIRST(&peer->early));
        free(peer);
    }
    for (struct hc_tcp_transfer *transfer = TAILQ_FIRST(&tcp->idle), *next; transfer;
         transfer = next) {
        next = TAILQ_NEXT(transfer, link);
        free(transfer);
    }
    for (int i = 0; i < tcp->caller_count; i++)
        close(tcp->callers[i]);
    if (tcp->listener >= 0)
        close(tcp->listener);
    free(tcp->callers);
    free(tcp->polled);
    free(tcp->peers);
    free(tcp->cards);
    free(tcp);
}

/* Closing a socket may throw away what it has yet to send, so nobody leaves until all are here. */
void hc_tcp_close(struct hc_net *net, bool orderly)
{
    struct hc_tcp *tcp = (struct hc_tcp *)net;
    char why[HC_NET_TEXT] = "";
    if (orderly)
        hc_net_agree(tcp->setup, true, why, net);
    destroy(tcp);
}

static bool start_listening(struct hc_tcp *tcp, struct hc_tcp_card *card, char text[HC_NET_TEXT])
{
    struct sockaddr *address = (struct sockaddr *)&card->address;
    if (!find_address(tcp->setup->settings->tcp_interface, &card->address, text))
        return false;
    tcp->listener = hc_tcp_socket();
    if (tcp->listener < 0 || bind(tcp->listener, address, sizeof card->address) ||
        listen(tcp->listener, SOMAXCONN) ||
        getsockname(tcp->listener, address, &(socklen_t){sizeof card->address}) ||
        getentropy(card->secret, sizeof card->secret))
        return hc_net_because(text, "can't listen: %s", strerror(errno));
    return true;
}

static struct hc_tcp *create(const struct hc_net_setup *setup, struct hc_tcp_card *card,
                             char text[HC_NET_TEXT])
{
    hc_net_because(text, "out of memory");
    struct hc_tcp *tcp = malloc(sizeof *tcp);
    if (!tcp)
        return nullptr;
    *tcp = (struct hc_tcp){.net = hc_tcp_methods,
                           .setup = setup,
                           .listener = -1,
                           .callers = calloc((size_t)hc_tcp_most_callers(setup->size), sizeof(int)),
                           .peers = calloc((size_t)setup->size, sizeof(struct hc_tcp_peer *)),
                           .polled = calloc((size_t)setup->size, sizeof(struct pollfd))};
    TAILQ_INIT(&tcp->idle);
    if (tcp->callers && tcp->peers && tcp->polled && start_listening(tcp, card, text))
        return tcp;
    destroy(tcp);
    return nullptr;
}

static hiercoll_status tcp_open(const struct hc_net_setup *setup, bool,
                                struct hc_net_outcome *outcome)
{
    struct hc_tcp_card card = {};
    struct hc_tcp *tcp = create(setup, &card, outcome->text);
    void *cards;
    size_t stride = 0;
    hiercoll_status status =
        hc_net_share(setup, tcp, outcome->text, &card, sizeof card, &cards, &stride);
    if (!tcp)
        return status;
    tcp->cards = cards;
    tcp->card_stride = stride;
    tcp->quiet = true;
    if (status == HIERCOLL_OK)
        status = hc_net_check_reach(setup, &tcp->net, outcome->text);
    tcp->quiet = false;
    if (status == HIERCOLL_OK)
        outcome->net = &tcp->net;
    else
        destroy(tcp);
    return status;
}

const struct hc_net_driver hiercoll_net_driver = {HC_VERSION, tcp_probe, tcp_open};
