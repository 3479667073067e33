#include "core/log.h"
#include "transports/tcp/tcp.h"

#include <errno.h>

enum {
    /* Past so much that a peer has not received, each send waits for its receive. It is more than
     * sockets hold, or word of what was received would always come too late. */
    MOST_AHEAD = 12 << 20,
    MOST_UNPOLLED = 1, /* peers that it is faster to try than to ask about */
    ACCEPT_MICROSECONDS = 10000,
};

static bool has_work(const struct hc_tcp_peer *peer)
{
    return hc_tcp_awaits(peer) || !TAILQ_EMPTY(&peer->writing);
}

static hiercoll_status tcp_test(struct hc_net *net, void *pending, bool *done)
{
    struct hc_tcp_transfer *transfer = pending;
    *done = transfer->done;
    if (!*done)
        return HIERCOLL_OK;
    hc_tcp_give((struct hc_tcp *)net, transfer);
    return transfer->status;
}

static struct hc_tcp_transfer *create(struct hc_tcp *tcp, int rank, int tag, void *data,
                                      size_t bytes)
{
    struct hc_tcp_peer *peer = hc_tcp_peer(tcp, rank);
    struct hc_tcp_transfer *transfer = peer ? hc_tcp_take(tcp, peer) : nullptr;
    if (transfer) {
        transfer->header = (struct hc_tcp_header){.tag = tag, .bytes = (uint32_t)bytes};
        transfer->data = data;
    }
    return transfer;
}

static hiercoll_status start(struct hc_tcp *tcp, struct hc_tcp_transfer *transfer, void **pending)
{
    struct hc_tcp_peer *peer = transfer->peer;
    if (peer->error)
        hc_tcp_lose(tcp, peer, peer->error);
    else if (hc_tcp_connect(tcp, peer) && TAILQ_FIRST(&peer->writing) == transfer)
        hc_tcp_write(tcp, peer);
    if (!peer->busy && has_work(peer)) {
        peer->busy = true;
        LIST_INSERT_HEAD(&tcp->busy, peer, link);
    }
    bool done;
    hiercoll_status status = tcp_test(&tcp->net, transfer, &done);
    *pending = done ? nullptr : transfer;
    return status;
}

static hiercoll_status tcp_send(struct hc_net *net, int rank, int tag, const void *data,
                                size_t bytes, void **pending)
{
    struct hc_tcp *tcp = (struct hc_tcp *)net;
    struct hc_tcp_transfer *transfer = create(tcp, rank, tag, (void *)data, bytes);
    if (!transfer)
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory to send to rank %d", rank);
    struct hc_tcp_peer *peer = transfer->peer;
    peer->sent += (uint32_t)hc_net_charge(bytes);
    if (peer->sent - peer->acknowledged > MOST_AHEAD)
        transfer->header.ticket = peer->tickets++ << 1 | 1;
    hc_tcp_move(transfer, &peer->writing);
    return start(tcp, transfer, pending);
}

static hiercoll_status tcp_receive(struct hc_net *net, int rank, int tag, void *data, size_t bytes,
                                   void **pending)
{
    struct hc_tcp *tcp = (struct hc_tcp *)net;
    struct hc_tcp_transfer *transfer = create(tcp, rank, tag, data, bytes), *early;
    if (!transfer)
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory to receive from rank %d", rank);
    TAILQ_FOREACH (early, &transfer->peer->early, link)
        if (early->header.tag == tag)
            break;
    if (early)
        hc_tcp_match(tcp, transfer, early->header, early);
    else
        hc_tcp_move(transfer, &transfer->peer->posted);
    return start(tcp, transfer, pending);
}

/* A stream can't go on without the rest of a message that has begun. */
static void tcp_cancel(struct hc_net *net, void *pending)
{
    struct hc_tcp *tcp = (struct hc_tcp *)net;
    struct hc_tcp_transfer *transfer = pending;
    struct hc_tcp_peer *peer = transfer->peer;
    if (transfer == peer->reading || (transfer->list == &peer->writing && transfer->moved))
        hc_tcp_lose(tcp, peer, ECANCELED);
    hc_tcp_give(tcp, transfer);
}

static void serve(struct hc_tcp *tcp, struct hc_tcp_peer *peer, int events)
{
    if (events & ~POLLOUT)
        hc_tcp_read(tcp, peer);
    hc_tcp_write(tcp, peer);
}

static void tcp_progress(struct hc_net *net)
{
    struct hc_tcp *tcp = (struct hc_tcp *)net;
    int64_t now = hc_net_microseconds();
    if (now >= tcp->next_accept) {
        tcp->next_accept = now + ACCEPT_MICROSECONDS;
        hc_tcp_accept(tcp);
    }
    nfds_t count = 0;
    for (struct hc_tcp_peer *peer = LIST_FIRST(&tcp->busy), *next; peer; peer = next) {
        next = LIST_NEXT(peer, link);
        peer->busy = has_work(peer);
        if (!peer->busy) {
            LIST_REMOVE(peer, link);
            continue;
        }
        int events =
            (hc_tcp_awaits(peer) ? POLLIN : 0) | (TAILQ_EMPTY(&peer->writing) ? 0 : POLLOUT);
        /* Trying a full socket again and again would keep its lock from the kernel. */
        tcp->polled[count++] = (struct pollfd){hc_tcp_connect(tcp, peer) ? peer->socket : -1,
                                               (short)events, events == POLLIN ? POLLIN : 0};
    }
    if (count && (count > MOST_UNPOLLED || !tcp->polled->revents) &&
        poll(tcp->polled, count, 0) <= 0)
        return;
    const struct pollfd *polled = tcp->polled;
    for (struct hc_tcp_peer *peer = LIST_FIRST(&tcp->busy); peer;
         peer = LIST_NEXT(peer, link), polled++)
        if (polled->revents && polled->fd >= 0)
            serve(tcp, peer, polled->revents);
}

const struct hc_net hc_tcp_methods = {.name = "tcp",
                                      .send = tcp_send,
                                      .receive = tcp_receive,
                                      .test = tcp_test,
                                      .cancel = tcp_cancel,
                                      .progress = tcp_progress,
                                      .close = hc_tcp_close};
