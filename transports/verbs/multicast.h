/* Reliable multicast. A job has one hardware group. Within it, a flow is one sender's numbered
 * pieces for one tag and one set of ranks.
 *
 *     sender                                          each receiver
 *     OPEN   tag, id, sequence = its member number  ->
 *                                                   <-  STATE (attached, and ready)
 *     PIECE  tag, id, sequence, total               =>  one datagram for all
 *                                                   <-  STATE (at a gap, and each quarter window)
 *     PROBE  tag, id, sequence = pieces sent        ->  after a pause: the last may have been lost
 *     PIECE  again, to one that lacks it            ->
 *     CLOSE  tag, id                                ->  once it has long been idle
 *
 * Only => can lose anything; the rest goes through the rings. The sender keeps a piece until every
 * receiver has consumed it, and stops when it keeps a window of them. Sequence numbers wrap. */
#ifndef HC_TRANSPORTS_VERBS_MULTICAST_H
#define HC_TRANSPORTS_VERBS_MULTICAST_H

#include "transports/verbs/verbs.h"

#include <netinet/in.h>

enum { HC_WINDOW = 32 };

/* The data of a STATE record. */
struct hc_flow_state {
    uint32_t member;
    uint32_t consumed; /* every piece before this one */
    uint32_t known;    /* the receiver knows that every piece before this one was sent */
    uint32_t held;     /* of those between, as hc_piece_bit */
};

static inline uint32_t hc_piece_bit(uint32_t sequence) { return 1U << sequence % HC_WINDOW; }
static inline bool hc_precedes(uint32_t a, uint32_t b) { return (int32_t)(a - b) < 0; }

struct hc_multicast {
    struct rdma_event_channel *events;
    struct rdma_cm_id *membership;
    struct sockaddr_in group; /* zero until a join has begun */
    struct ibv_ah_attr path;
    struct ibv_ah *route;
    uint32_t group_qp;
    int on_port; /* how many lower ranks use my port */
    bool attached, proven;
    LIST_HEAD(, hc_outflow) outflows; /* the last used first */
    LIST_HEAD(, hc_outflow) busy;
};

/* group.c */
/* Collective. Fails as hc_net_agree does if a rank can't join. If the group turns out to deliver
 * nothing, it leaves multicast off and says so in the outcome. */
hiercoll_status hc_multicast_open(struct hc_verbs *verbs, struct hc_net_outcome *outcome);
void hc_multicast_close(struct hc_verbs *verbs);
void hc_multicast_attach(struct hc_verbs *verbs);
/* Sends the send buffer to the group. */
void hc_multicast_post(struct hc_verbs *verbs);
void hc_multicast_record(struct hc_verbs *verbs, struct hc_peer *peer,
                         const struct hc_record *record);

/* outflow.c */
hiercoll_status hc_outflow_send(struct hc_net *net, const int *ranks, int count, int tag,
                                const void *data, size_t bytes, void **pending);
void hc_outflow_state(struct hc_verbs *verbs, const struct hc_record *record);
void hc_outflows_progress(struct hc_verbs *verbs, int64_t now);
void hc_outflows_destroy(struct hc_verbs *verbs);

/* inflow.c */
hiercoll_status hc_inflow_receive(struct hc_net *net, int rank, int tag, void *data, size_t bytes,
                                  void **pending);
void hc_inflow_record(struct hc_verbs *verbs, struct hc_peer *peer, const struct hc_record *record);
void hc_inflows_destroy(struct hc_peer *peer);

#endif
