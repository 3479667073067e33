/* The lower rank of a pair calls as soon as it has anything to send or receive. */
#include "transports/descriptor.h"
#include "transports/tcp/tcp.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PROBE_MICROSECONDS = 1000000, QUIET_SECONDS = 10, KEEPALIVE_SECONDS = 5 };

struct hello {
    unsigned char secret[HC_TCP_SECRET];
    int32_t rank;
};

/* An accepted socket inherits these options from the listener. */
int hc_tcp_socket(void)
{
    static const int options[][3] = {{IPPROTO_TCP, TCP_NODELAY, 1},
                                     {SOL_SOCKET, SO_KEEPALIVE, 1},
                                     {IPPROTO_TCP, TCP_KEEPIDLE, QUIET_SECONDS},
                                     {IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_SECONDS}};
    int made = hc_lift_descriptor(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    for (size_t i = 0; made >= 0 && i < sizeof options / sizeof *options; i++)
        setsockopt(made, options[i][0], options[i][1], &options[i][2], sizeof(int));
    return made;
}

struct hc_tcp_peer *hc_tcp_peer(struct hc_tcp *tcp, int rank)
{
    struct hc_tcp_peer *peer = tcp->peers[rank];
    if (peer || !(peer = tcp->peers[rank] = malloc(sizeof *peer)))
        return peer;
    *peer = (struct hc_tcp_peer){.rank = rank, .socket = -1, .probe = -1};
    TAILQ_INIT(&peer->writing);
    TAILQ_INIT(&peer->unanswered);
    TAILQ_INIT(&peer->posted);
    TAILQ_INIT(&peer->early);
    return peer;
}

void hc_tcp_hang_up(struct hc_tcp_peer *peer)
{
    if (peer->socket >= 0)
        close(peer->socket);
    if (peer->probe >= 0)
        close(peer->probe);
    peer->socket = peer->probe = -1;
    peer->introduced = false;
}

static void dial(struct hc_tcp *tcp, struct hc_tcp_peer *peer, int *line)
{
    const struct sockaddr_in *address = &hc_tcp_card_of(tcp, peer->rank)->address;
    *line = hc_tcp_socket();
    if (*line < 0 ||
        (connect(*line, (const struct sockaddr *)address, sizeof *address) && errno != EINPROGRESS))
        hc_tcp_lose(tcp, peer, errno);
}

static void call(struct hc_tcp *tcp, struct hc_tcp_peer *peer)
{
    if (peer->socket < 0)
        dial(tcp, peer, &peer->socket);
    if (peer->error)
        return;
    struct hello hello = {.rank = tcp->setup->rank};
    memcpy(hello.secret, hc_tcp_card_of(tcp, peer->rank)->secret, sizeof hello.secret);
    /* A new socket takes all of so short a message or none. */
    peer->introduced = send(peer->socket, &hello, sizeof hello, MSG_NOSIGNAL) > 0;
    if (!peer->introduced && errno != EAGAIN)
        hc_tcp_lose(tcp, peer, errno);
}

/* A rank that has died will never call, but its port then refuses. */
static void await_call(struct hc_tcp *tcp, struct hc_tcp_peer *peer)
{
    tcp->next_accept = 0;
    int64_t now = hc_net_microseconds();
    if (now < peer->next_probe)
        return;
    bool first = !peer->next_probe;
    peer->next_probe = now + PROBE_MICROSECONDS;
    if (peer->probe < 0 && !first) {
        dial(tcp, peer, &peer->probe);
    } else if (peer->probe >= 0 && poll(&(struct pollfd){peer->probe, POLLOUT, 0}, 1, 0) > 0) {
        int error = 0;
        getsockopt(peer->probe, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
        hc_tcp_hang_up(peer);
        if (error)
            hc_tcp_lose(tcp, peer, error);
    }
}

bool hc_tcp_connect(struct hc_tcp *tcp, struct hc_tcp_peer *peer)
{
    if (!peer->introduced && !peer->error)
        (tcp->setup->rank < peer->rank ? call : await_call)(tcp, peer);
    return peer->introduced;
}

/* Takes as long for any wrong guess as for another. */
static bool knows_secret(const struct hc_tcp *tcp, const struct hello *hello)
{
    const unsigned char *secret = hc_tcp_card_of(tcp, tcp->setup->rank)->secret;
    unsigned difference = 0;
    for (size_t i = 0; i < sizeof hello->secret; i++)
        difference |= secret[i] ^ hello->secret[i];
    return !difference;
}

/* False while the caller has yet to say who it is. */
static bool settle(struct hc_tcp *tcp, int caller)
{
    struct hello hello;
    ssize_t got = recv(caller, &hello, sizeof hello, MSG_PEEK);
    if (got < 0 ? errno == EAGAIN : got > 0 && got < (ssize_t)sizeof hello)
        return false;
    bool ours =
        got > 0 && knows_secret(tcp, &hello) && hello.rank >= 0 && hello.rank < tcp->setup->rank;
    struct hc_tcp_peer *peer = ours ? hc_tcp_peer(tcp, hello.rank) : nullptr;
    if (ours && !peer)
        return false;
    if (!peer || peer->introduced || peer->error || recv(caller, &hello, sizeof hello, 0) != got) {
        close(caller);
        return true;
    }
    hc_tcp_hang_up(peer);
    peer->socket = caller;
    peer->introduced = true;
    return true;
}

static void drop_caller(struct hc_tcp *tcp, int index)
{
    memmove(&tcp->callers[index], &tcp->callers[index + 1],
            (size_t)(--tcp->caller_count - index) * sizeof *tcp->callers);
}

void hc_tcp_accept(struct hc_tcp *tcp)
{
    int most = hc_tcp_most_callers(tcp->setup->size), caller = 0, error = 0;
    for (int taken = 0; caller >= 0 && taken < most; taken++) {
        caller = hc_lift_descriptor(
            accept4(tcp->listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
        error = caller < 0 ? errno : 0;
        if (caller < 0 || settle(tcp, caller))
            continue;
        if (tcp->caller_count == most) {
            close(tcp->callers[0]);
            drop_caller(tcp, 0);
        }
        tcp->callers[tcp->caller_count++] = caller;
    }
    for (int i = tcp->caller_count - 1; i >= 0; i--)
        if (settle(tcp, tcp->callers[i]))
            drop_caller(tcp, i);
    if (error != EMFILE && error != ENFILE)
        return;
    for (struct hc_tcp_peer *peer = LIST_FIRST(&tcp->busy); peer; peer = LIST_NEXT(peer, link))
        if (peer->socket < 0 && !peer->error)
            hc_tcp_lose(tcp, peer, error);
}
