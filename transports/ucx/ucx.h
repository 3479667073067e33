/* The UCX transport: UCP's tag matching on one worker. */
#ifndef HC_TRANSPORTS_UCX_UCX_H
#define HC_TRANSPORTS_UCX_UCX_H

#include "transports/driver.h"

#include <sys/queue.h>
#include <ucp/api/ucp.h>

struct hc_ucx;

struct hc_ucx_peer {
    struct hc_ucx *ucx;
    ucp_ep_h endpoint;       /* made on first need */
    hiercoll_status failure; /* of every transfer with it, from now on */
    int64_t allowance;       /* what may be sent before a send waits for its receive */
    void *ping;              /* the request of a ping that has not left yet */
    unsigned pinged;         /* the last look in which it was */
    bool waits_for_me;       /* it has pinged me, and has not been told of a lost rank */
};

struct hc_ucx_transfer {
    LIST_ENTRY(hc_ucx_transfer) link;
    void *request; /* NULL if the worker went first */
    size_t bytes;
    int rank;
    unsigned since; /* the look after which it began */
    bool receiving;
};

struct hc_ucx {
    struct hc_net net;
    const struct hc_net_setup *setup;
    ucp_context_h context;
    ucp_worker_h worker;
    char *addresses;
    size_t address_stride;
    struct hc_ucx_peer *peers;
    LIST_HEAD(, hc_ucx_transfer) pending, idle;
    int64_t next_look; /* for lost ranks */
    unsigned looks;
    unsigned seed;
    int lost; /* a rank known to be gone, or -1 */
    bool closing;
};

enum hc_ucx_kind { HC_UCX_DATA, HC_UCX_PING, HC_UCX_LOSS };
enum { HC_UCX_KIND_SHIFT = 62, HC_UCX_SENDER_SHIFT = 31 };

/* A UCP tag: two bits of kind, the sender, and a value: the tag of data, or the rank lost. */
static inline ucp_tag_t hc_ucx_tag(enum hc_ucx_kind kind, int sender, int value)
{
    return (ucp_tag_t)kind << HC_UCX_KIND_SHIFT | (ucp_tag_t)sender << HC_UCX_SENDER_SHIFT |
           (ucp_tag_t)value;
}

/* transfer.c */
extern const struct hc_net hc_ucx_methods;
/* Progresses until the request is complete, for a second at most. Frees nothing. */
bool hc_ucx_await(struct hc_ucx *ucx, void *request);

/* peer.c */
/* NULL if the peer has failed. */
ucp_ep_h hc_ucx_endpoint(struct hc_ucx *ucx, int rank);
hiercoll_status hc_ucx_fail(struct hc_ucx *ucx, int rank, ucs_status_t cause);
void hc_ucx_disconnect(struct hc_ucx *ucx, struct hc_ucx_peer *peer, bool flush);
void hc_ucx_look_for_losses(struct hc_ucx *ucx);

/* open.c */
void hc_ucx_destroy_worker(struct hc_ucx *ucx);
void hc_ucx_close(struct hc_net *net, bool orderly);

#endif
