/* The verbs transport, from the bottom up:
 *
 *   queues.c     registered memory, queue pairs and completions
 *   connect.c    an RC connection per peer, made on first need by datagrams
 *   ring.c       records, written into a ring at the peer, with credits
 *   message.c    tagged messages, made of records
 *   multicast.h  one-to-many messages, made of datagrams and repaired by records
 *
 * A record leaves the ring as soon as it is seen, so nothing that waits for a receive blocks it. */
#ifndef HC_TRANSPORTS_VERBS_VERBS_H
#define HC_TRANSPORTS_VERBS_VERBS_H

#include "transports/verbs/device.h"

#include <sys/queue.h>

enum {
    HC_SLOT = 4096, /* of a ring, and a send buffer; also the largest MTU */
    HC_MOST_SLOTS = 32,
    HC_FEWEST_SLOTS = 4,
    HC_RINGS_PER_REGION = 16,
    HC_SEND_BUFFERS = 192,
    HC_EAGER_LIMIT = 31, /* messages from one peer that may lie here without a receive */
    HC_VERBS_RANK_BITS = 20,
    HC_GRH = 40, /* precedes every datagram received */
};

enum hc_record_kind {
    HC_EAGER,  /* tag, total: a whole message */
    HC_OFFER,  /* tag, total, id: a message that waits at its sender */
    HC_ACCEPT, /* id: its receive is posted */
    HC_DATA,   /* id: its next piece */
    HC_HELLO,  /* a datagram of connect.c */
    /* These belong to multicast. */
    HC_PROOF,
    HC_OPEN,
    HC_PIECE,
    HC_PROBE,
    HC_STATE,
    HC_CLOSE,
};

/* The front of everything that is sent. */
struct hc_record {
    uint64_t job;    /* in datagrams, which anyone may send */
    uint32_t sender; /* likewise */
    uint32_t tag, total, id, sequence;
    uint16_t length; /* of `data` */
    uint16_t kind;
    char data[];
};

enum { HC_RECORD_DATA = HC_SLOT - sizeof(struct hc_record) };

struct hc_verbs;

/* Something with records for a peer. Writers take turns, a record at a time. */
struct hc_writer {
    TAILQ_ENTRY(hc_writer) link;
    struct hc_peer *queued_at;
    /* Fills in one record. It has left the queue, and joins it again if it has more. */
    void (*write)(struct hc_verbs *verbs, struct hc_writer *writer, struct hc_record *record);
};

TAILQ_HEAD(hc_transfers, hc_transfer);

struct hc_transfer {
    struct hc_writer writer;
    TAILQ_ENTRY(hc_transfer) link;
    struct hc_transfers *list; /* that it waits in, if any */
    LIST_ENTRY(hc_transfer) owned;
    struct hc_peer *peer; /* NULL for a multicast send */
    char *data;
    uint32_t bytes, moved, tag, id;
    hiercoll_status status;
    bool done;
};

/* An EAGER or OFFER record that came before its receive. */
struct hc_early {
    TAILQ_ENTRY(hc_early) link;
    struct hc_record *record; /* follows in the same allocation */
};

enum hc_connection {
    HC_UNCONNECTED,
    HC_CALLING,   /* I have a queue pair */
    HC_LISTENING, /* it can receive */
    HC_CONNECTED, /* so can the peer's */
};

struct hc_peer {
    int rank;
    hiercoll_status failure; /* of every transfer with it, from now on */
    int transfers;           /* pending with it */
    bool awaited;            /* by a multicast send, within the last second */

    enum hc_connection connection;
    LIST_ENTRY(hc_peer) calling;
    struct ibv_qp *qp;
    struct ibv_ah *route;
    int64_t next_hello, hello_interval;
    int silent_seconds; /* in which it owed an answer or an acknowledgement */

    char *ring; /* that it writes */
    uint32_t ring_key, next_read;
    uint32_t freed, matched; /* slots and eager messages, to be credited to it */

    uint64_t remote_ring;
    uint32_t remote_key, remote_slots, next_write;
    uint32_t credits, eager_credits;
    uint32_t posted; /* sends that have not completed */
    TAILQ_HEAD(, hc_writer) writers;
    TAILQ_ENTRY(hc_peer) turn;
    bool has_turn;

    struct hc_transfers posted_receives, accepted, offered;
    TAILQ_HEAD(, hc_early) early;
    LIST_HEAD(, hc_inflow) inflows;
};

/* What each rank tells all at set-up. */
struct hc_address {
    union ibv_gid gid;
    uint64_t job;   /* rank 0's counts */
    uint32_t group; /* likewise: an IPv4 address, or 0 */
    uint32_t hello_qp;
    uint16_t lid;
    uint8_t mtu, link_layer;
};

struct hc_region {
    char *base;
    size_t bytes;
    struct ibv_mr *registration;
};

/* A UD queue pair with its receive buffers. */
struct hc_inbox {
    struct ibv_qp *qp;
    struct hc_region buffers;
    uint32_t count, size, key;
};

enum hc_inbox_kind { HC_HELLO_INBOX, HC_GROUP_INBOX, HC_INBOXES };

struct hc_verbs {
    struct hc_net net;
    const struct hc_net_setup *setup;
    struct hc_device device;
    struct ibv_pd *domain;
    struct ibv_cq *completions;
    struct ibv_srq *notices; /* empty receives, one used per RDMA write with immediate data */
    struct hc_inbox inboxes[HC_INBOXES];
    uint32_t inline_limit;

    /* Every send holds one buffer until it completes, which bounds the completions. */
    struct hc_region send_buffers;
    int free_buffers[HC_SEND_BUFFERS], free_count;
    struct hc_peer *buffer_peer[HC_SEND_BUFFERS]; /* NULL for a datagram */
    int datagrams_posted;

    uint32_t slots, send_depth; /* of each ring and queue pair */
    struct hc_region *ring_regions;
    int rings;

    uint64_t job;
    enum ibv_mtu mtu; /* the smallest of any rank */
    char *addresses;
    size_t address_stride;
    struct hc_peer *peers;
    TAILQ_HEAD(, hc_peer) turns; /* peers that may have something to be sent */
    LIST_HEAD(, hc_peer) calling;
    LIST_HEAD(, hc_transfer) live, idle;
    uint32_t last_id;
    int64_t next_tick, next_second;
    bool quiet;      /* while it opens and closes */
    bool any_failed; /* of the peers */
    struct hc_multicast *multicast;
};

static inline const struct hc_address *hc_address_of(const struct hc_verbs *verbs, int rank)
{
    return (const struct hc_address *)(verbs->addresses + (size_t)rank * verbs->address_stride);
}

static inline size_t hc_record_size(const struct hc_record *record)
{
    return sizeof *record + record->length;
}

/* queues.c. Those that take `why` leave what they made for hc_queues_destroy. */
bool hc_queues_create(struct hc_verbs *verbs, bool multicast, char why[HC_NET_TEXT]);
void hc_queues_destroy(struct hc_verbs *verbs);
bool hc_inbox_create(struct hc_verbs *verbs, enum hc_inbox_kind kind, uint32_t key,
                     char why[HC_NET_TEXT]);
bool hc_queues_add_peer(struct hc_verbs *verbs, struct hc_peer *peer, char why[HC_NET_TEXT]);
/* The buffer that the next send will use, or NULL if all are in use. */
struct hc_record *hc_send_buffer(const struct hc_verbs *verbs);
/* Both send that buffer. The first returns an errno value; a datagram may be lost anyway. */
int hc_post(struct hc_verbs *verbs, struct hc_peer *peer, struct ibv_qp *qp,
            struct ibv_send_wr request, size_t bytes);
void hc_post_datagram(struct hc_verbs *verbs, enum hc_inbox_kind kind, struct ibv_ah *route,
                      uint32_t remote_qp);
void hc_queues_poll(struct hc_verbs *verbs);

/* connect.c */
void hc_connect(struct hc_verbs *verbs, struct hc_peer *peer);
void hc_connect_hello(struct hc_verbs *verbs, struct hc_peer *peer, const struct hc_record *record);
void hc_connect_tick(struct hc_verbs *verbs, int64_t now);
void hc_peer_fail(struct hc_verbs *verbs, struct hc_peer *peer, hiercoll_status status,
                  const char *reason);

/* ring.c */
void hc_writer_queue(struct hc_verbs *verbs, struct hc_peer *peer, struct hc_writer *writer);
void hc_writer_withdraw(struct hc_writer *writer);
void hc_ring_give_turn(struct hc_verbs *verbs, struct hc_peer *peer);
void hc_ring_send(struct hc_verbs *verbs);
void hc_ring_notice(struct hc_verbs *verbs, uint32_t notice);
/* An empty write, which the peer's device acknowledges if the peer is alive. */
void hc_ring_knock(struct hc_verbs *verbs, struct hc_peer *peer);

/* message.c */
extern const struct hc_net hc_verbs_methods;
void hc_message_record(struct hc_verbs *verbs, struct hc_peer *peer,
                       const struct hc_record *record);
void hc_messages_destroy(struct hc_verbs *verbs);

/* transfer.c */
/* NULL if memory ran out, which it logs. */
struct hc_transfer *hc_transfer_begin(struct hc_verbs *verbs, struct hc_peer *peer, int tag,
                                      const void *data, size_t bytes);
/* Sends what can be sent, and hands the transfer out unless it is over already. */
hiercoll_status hc_transfer_start(struct hc_verbs *verbs, struct hc_transfer *transfer,
                                  void **pending);
/* Leaves the list that it is in, and joins `list` if given. */
void hc_transfer_move(struct hc_transfer *transfer, struct hc_transfers *list);
void hc_transfer_end(struct hc_transfer *transfer, hiercoll_status status);
/* Copies the next piece into a record, or out of one. The last piece ends the transfer. */
void hc_transfer_pack(struct hc_transfer *transfer, struct hc_record *record, uint32_t most);
void hc_transfer_unpack(const struct hc_verbs *verbs, struct hc_transfer *transfer,
                        const struct hc_record *record);
hiercoll_status hc_transfer_test(struct hc_net *net, void *pending, bool *done);
void hc_transfer_cancel(struct hc_net *net, void *pending);
void hc_transfers_destroy(struct hc_verbs *verbs);

/* open.c */
void hc_verbs_progress(struct hc_net *net);
void hc_verbs_close(struct hc_net *net, bool orderly);
/* Progresses until `ready` holds, or the time is up. */
bool hc_verbs_wait(struct hc_verbs *verbs, bool (*ready)(const struct hc_verbs *verbs),
                   int milliseconds);

#endif
