/* Tagged messages on plain sockets: one connection for each pair of ranks that talk, made by the
 * lower. A message is a header and its bytes, with no handshake at any size. A socket is read only
 * while something is awaited from it, so most messages go straight into their place. */
#ifndef HC_TRANSPORTS_TCP_H
#define HC_TRANSPORTS_TCP_H

#include "transports/driver.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/queue.h>

enum { HC_TCP_SECRET = 16, HC_TCP_RECEIPT = -1, HC_TCP_STAGE = 8 << 10 };

/* A caller proves that it belongs to the job by quoting the secret. */
struct hc_tcp_card {
    struct sockaddr_in address;
    unsigned char secret[HC_TCP_SECRET];
};

struct hc_tcp_header {
    int32_t tag; /* or HC_TCP_RECEIPT */
    uint32_t bytes;
    uint32_t consumed; /* all that this side has received from the other, as charged */
    uint32_t ticket;   /* if not 0, the send lasts until a receipt quotes it */
    /* The kernel copies a message to the start of a page. On some processors that takes five times
     * as long if a page-aligned payload lands a few bytes further on than it began. */
    char padding[48];
};

/* A send, a receive, or a message that came before its receive. */
struct hc_tcp_transfer {
    TAILQ_ENTRY(hc_tcp_transfer) link;
    struct hc_tcp_list *list; /* NULL once it has ended, and while it is being read */
    struct hc_tcp_peer *peer;
    struct hc_tcp_header header;
    char *data;   /* NULL for bytes that nobody wants */
    size_t moved; /* when writing, the header counts too */
    bool early, done;
    hiercoll_status status;
};

TAILQ_HEAD(hc_tcp_list, hc_tcp_transfer);

struct hc_tcp_peer {
    int rank;
    int socket; /* or -1 */
    bool introduced;
    int probe; /* a socket that only asks whether a lower rank is alive, or -1 */
    int64_t next_probe;
    int error; /* an errno value, once the connection is lost */
    bool busy, mourned;
    LIST_ENTRY(hc_tcp_peer) link;

    struct hc_tcp_list writing, unanswered, posted, early;
    struct hc_tcp_transfer *reading;
    struct hc_tcp_header header; /* the next, as far as it has come */
    size_t header_bytes;
    uint32_t sent, acknowledged, consumed, tickets;
};

struct hc_tcp {
    struct hc_net net;
    const struct hc_net_setup *setup;
    bool quiet;
    int listener;
    int64_t next_accept;
    int *callers; /* accepted, but not yet introduced; oldest first */
    int caller_count;
    char *cards;
    size_t card_stride;
    struct hc_tcp_peer **peers;    /* by rank; made on first need */
    LIST_HEAD(, hc_tcp_peer) busy; /* those that may have transfers pending */
    struct pollfd *polled;
    struct hc_tcp_list idle;
    char stage[HC_TCP_STAGE];
};

static inline const struct hc_tcp_card *hc_tcp_card_of(const struct hc_tcp *tcp, int rank)
{
    return (const struct hc_tcp_card *)(tcp->cards + (size_t)rank * tcp->card_stride);
}

/* Each rank calls once, and the rest may be strangers. */
static inline int hc_tcp_most_callers(int ranks) { return ranks + 64; }

/* connect.c. A nonblocking socket, or -1 with errno set. */
int hc_tcp_socket(void);
/* NULL if memory ran out. */
struct hc_tcp_peer *hc_tcp_peer(struct hc_tcp *tcp, int rank);
/* Takes the next step towards a connection. True once it is there. */
bool hc_tcp_connect(struct hc_tcp *tcp, struct hc_tcp_peer *peer);
void hc_tcp_accept(struct hc_tcp *tcp);
void hc_tcp_hang_up(struct hc_tcp_peer *peer);

/* stream.c */
struct hc_tcp_transfer *hc_tcp_take(struct hc_tcp *tcp, struct hc_tcp_peer *peer);
/* Takes it out of its list too. */
void hc_tcp_give(struct hc_tcp *tcp, struct hc_tcp_transfer *transfer);
void hc_tcp_move(struct hc_tcp_transfer *transfer, struct hc_tcp_list *list);
void hc_tcp_write(struct hc_tcp *tcp, struct hc_tcp_peer *peer);
void hc_tcp_read(struct hc_tcp *tcp, struct hc_tcp_peer *peer);
/* Gives a receive the message with this header, which may be an `early` one. */
void hc_tcp_match(struct hc_tcp *tcp, struct hc_tcp_transfer *receive, struct hc_tcp_header header,
                  struct hc_tcp_transfer *early);
/* Ends the connection, and all that is pending on it. */
void hc_tcp_lose(struct hc_tcp *tcp, struct hc_tcp_peer *peer, int error);

static inline bool hc_tcp_awaits(const struct hc_tcp_peer *peer)
{
    return !TAILQ_EMPTY(&peer->posted) || !TAILQ_EMPTY(&peer->unanswered) ||
           (peer->reading && !peer->reading->early);
}

/* transfer.c and open.c */
extern const struct hc_net hc_tcp_methods;
void hc_tcp_close(struct hc_net *net, bool orderly);

#endif
