/* Moves messages between one connection and its transfers. */
#include "core/log.h"
#include "transports/tcp/tcp.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

enum { HEADER = sizeof(struct hc_tcp_header) };

void hc_tcp_move(struct hc_tcp_transfer *transfer, struct hc_tcp_list *list)
{
    if (transfer->list)
        TAILQ_REMOVE(transfer->list, transfer, link);
    transfer->list = list;
    if (list)
        TAILQ_INSERT_TAIL(list, transfer, link);
}

struct hc_tcp_transfer *hc_tcp_take(struct hc_tcp *tcp, struct hc_tcp_peer *peer)
{
    struct hc_tcp_transfer *transfer = TAILQ_LAST(&tcp->idle, hc_tcp_list);
    if (transfer)
        hc_tcp_move(transfer, nullptr);
    else if (!(transfer = malloc(sizeof *transfer)))
        return nullptr;
    *transfer = (struct hc_tcp_transfer){.peer = peer};
    return transfer;
}

void hc_tcp_give(struct hc_tcp *tcp, struct hc_tcp_transfer *transfer)
{
    if (transfer->early)
        free(transfer->data);
    hc_tcp_move(transfer, &tcp->idle);
}

static void end(struct hc_tcp_transfer *transfer)
{
    hc_tcp_move(transfer, nullptr);
    transfer->done = true;
}

static void abandon(struct hc_tcp *tcp, struct hc_tcp_transfer *transfer)
{
    const struct hc_tcp_peer *peer = transfer->peer;
    bool gone = peer->error == ECONNRESET || peer->error == ECONNREFUSED || peer->error == EPIPE ||
                peer->error == ETIMEDOUT || peer->error == EHOSTUNREACH;
    transfer->status = gone ? HIERCOLL_ERR_PEER_LOST : HIERCOLL_ERR_TRANSPORT;
    end(transfer);
    if (!peer->mourned && !tcp->quiet)
        hc_log("tcp: rank %d has lost its connection to rank %d: %s", tcp->setup->rank, peer->rank,
               strerror(peer->error));
    transfer->peer->mourned = true;
}

void hc_tcp_lose(struct hc_tcp *tcp, struct hc_tcp_peer *peer, int error)
{
    peer->error = error;
    hc_tcp_hang_up(peer);
    if (peer->reading)
        (peer->reading->early ? hc_tcp_give : abandon)(tcp, peer->reading);
    peer->reading = nullptr;
    struct hc_tcp_list *lists[] = {&peer->writing, &peer->unanswered, &peer->posted};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) // NOLINT(bugprone-sizeof-expression)
        while (!TAILQ_EMPTY(lists[i]))
            abandon(tcp, TAILQ_FIRST(lists[i]));
}

void hc_tcp_write(struct hc_tcp *tcp, struct hc_tcp_peer *peer)
{
    for (struct hc_tcp_transfer *next; (next = TAILQ_FIRST(&peer->writing));) {
        if (!next->moved)
            next->header.consumed = peer->consumed;
        size_t of_header = next->moved < HEADER ? next->moved : HEADER;
        size_t of_data = next->moved - of_header;
        struct iovec parts[] = {
            {(char *)&next->header + of_header, HEADER - of_header},
            {of_data ? next->data + of_data : next->data, next->header.bytes - of_data}};
        ssize_t written = sendmsg(peer->socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2},
                                  MSG_NOSIGNAL);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            hc_tcp_lose(tcp, peer, errno);
        if (written < 0 || (next->moved += (size_t)written) < HEADER + next->header.bytes)
            return;
        if (next->header.ticket && next->header.tag != HC_TCP_RECEIPT)
            hc_tcp_move(next, &peer->unanswered);
        else
            end(next);
    }
}

/* A receive that owes a receipt lasts until that is written: nothing may be left for later. */
static void deliver(struct hc_tcp_transfer *receive)
{
    struct hc_tcp_peer *peer = receive->peer;
    peer->consumed += (uint32_t)hc_net_charge(receive->header.bytes);
    if (!receive->header.ticket || peer->error) {
        end(receive);
        return;
    }
    receive->header.tag = HC_TCP_RECEIPT;
    receive->header.bytes = 0;
    receive->moved = 0;
    hc_tcp_move(receive, &peer->writing);
}

void hc_tcp_match(struct hc_tcp *tcp, struct hc_tcp_transfer *receive, struct hc_tcp_header header,
                  struct hc_tcp_transfer *early)
{
    struct hc_tcp_peer *peer = receive->peer;
    if (header.bytes != receive->header.bytes) {
        receive->status =
            HC_FAIL(HIERCOLL_ERR_MISMATCH, "rank %d sent %u bytes where rank %d expected %u",
                    peer->rank, header.bytes, tcp->setup->rank, receive->header.bytes);
        receive->data = nullptr;
    }
    hc_tcp_move(receive, nullptr);
    receive->header = header;
    receive->moved = early ? early->moved : 0;
    if (early && receive->moved && receive->data)
        memcpy(receive->data, early->data, receive->moved);
    if (early)
        hc_tcp_give(tcp, early);
    if (receive->moved < header.bytes)
        peer->reading = receive;
    else
        deliver(receive);
}

static void take_header(struct hc_tcp *tcp, struct hc_tcp_peer *peer)
{
    struct hc_tcp_header header = peer->header;
    struct hc_tcp_transfer *transfer;
    peer->header_bytes = 0;
    peer->acknowledged = header.consumed;
    if (header.tag == HC_TCP_RECEIPT) {
        TAILQ_FOREACH (transfer, &peer->unanswered, link)
            if (transfer->header.ticket == header.ticket) {
                end(transfer);
                return;
            }
        return;
    }
    TAILQ_FOREACH (transfer, &peer->posted, link)
        if (transfer->header.tag == header.tag) {
            hc_tcp_match(tcp, transfer, header, nullptr);
            return;
        }
    if (header.bytes > HC_NET_MAX_MESSAGE || !(transfer = hc_tcp_take(tcp, peer))) {
        hc_tcp_lose(tcp, peer, header.bytes > HC_NET_MAX_MESSAGE ? EPROTO : ENOMEM);
        return;
    }
    transfer->early = true;
    transfer->header = header;
    hc_tcp_move(transfer, &peer->early);
    peer->reading = header.bytes ? transfer : nullptr;
}

/* An early message grows as it has to: its receive usually comes before most of it is read. */
static bool make_room(struct hc_tcp *tcp, struct hc_tcp_peer *peer, size_t more)
{
    struct hc_tcp_transfer *message = peer->reading;
    if (!message->early)
        return true;
    char *room = realloc(message->data, message->moved + more);
    if (room)
        message->data = room;
    else
        hc_tcp_lose(tcp, peer, ENOMEM);
    return room;
}

static void count_read(struct hc_tcp_peer *peer, size_t bytes)
{
    struct hc_tcp_transfer *message = peer->reading;
    if ((message->moved += bytes) < message->header.bytes)
        return;
    peer->reading = nullptr;
    if (!message->early)
        deliver(message);
}

static void take_staged(struct hc_tcp *tcp, struct hc_tcp_peer *peer, size_t bytes)
{
    for (size_t at = 0, step; at < bytes && !peer->error; at += step) {
        struct hc_tcp_transfer *message = peer->reading;
        step = message ? message->header.bytes - message->moved : HEADER - peer->header_bytes;
        step = step < bytes - at ? step : bytes - at;
        if (!message) {
            memcpy((char *)&peer->header + peer->header_bytes, tcp->stage + at, step);
            if ((peer->header_bytes += step) == HEADER)
                take_header(tcp, peer);
        } else if (make_room(tcp, peer, step)) {
            if (message->data)
                memcpy(message->data + message->moved, tcp->stage + at, step);
            count_read(peer, step);
        }
    }
}

void hc_tcp_read(struct hc_tcp *tcp, struct hc_tcp_peer *peer)
{
    for (bool more = true; more && hc_tcp_awaits(peer);) {
        struct hc_tcp_transfer *message = peer->reading;
        size_t rest = message && message->data ? message->header.bytes - message->moved : 0;
        if (rest && !make_room(tcp, peer, rest))
            return;
        /* After a long message comes only the next header, in case that one is long too. */
        struct iovec parts[] = {{rest ? message->data + message->moved : nullptr, rest},
                                {tcp->stage, rest ? HEADER : sizeof tcp->stage}};
        ssize_t got = rest ? readv(peer->socket, parts, 2)
                           : recv(peer->socket, tcp->stage, sizeof tcp->stage, 0);
        if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
            hc_tcp_lose(tcp, peer, got ? errno : ECONNRESET);
        if (got <= 0)
            return;
        size_t placed = (size_t)got < rest ? (size_t)got : rest;
        if (placed)
            count_read(peer, placed);
        take_staged(tcp, peer, (size_t)got - placed);
        more = (size_t)got == rest + parts[1].iov_len;
    }
}
