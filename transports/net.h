/* Tagged point to point between the ranks of a runtime. The core never calls one transport from
 * two threads at once. A transport logs a failure where it finds it, naming the peer. */
#ifndef HC_TRANSPORTS_NET_H
#define HC_TRANSPORTS_NET_H

#include "hiercoll.h"

enum { HC_NET_MAX_MESSAGE = 1 << 20 }; /* the executor cuts longer transfers */

/* Messages with one sender, receiver and tag match in order. Both sides give the same size, which
 * may be 0. *pending is NULL if the transfer is already complete. Once a send is complete, the
 * message arrives even if the sender makes no further call. */
struct hc_net {
    const char *name;
    bool calls_host; /* so hiercoll's own thread may have to keep out */
    hiercoll_status (*send)(struct hc_net *net, int rank, int tag, const void *data, size_t bytes,
                            void **pending);
    hiercoll_status (*receive)(struct hc_net *net, int rank, int tag, void *data, size_t bytes,
                               void **pending);
    /* NULL on all ranks unless multicast is on. One reliable message to `ranks`, which may include
     * the sender; it gets no copy. The others call receive_multicast. These messages match among
     * themselves, in order for one sender and tag. `ranks` is not kept, and a tag
     * may be any int from 0 up. */
    hiercoll_status (*multicast)(struct hc_net *net, const int *ranks, int count, int tag,
                                 const void *data, size_t bytes, void **pending);
    hiercoll_status (*receive_multicast)(struct hc_net *net, int rank, int tag, void *data,
                                         size_t bytes, void **pending);
    /* Once it sets *done or fails, the handle is spent. No later transfer takes a failed one's
     * match. */
    hiercoll_status (*test)(struct hc_net *net, void *pending, bool *done);
    /* After an error. When it returns, the buffer is no longer touched. */
    void (*cancel)(struct hc_net *net, void *pending);
    /* Called before each pass of tests, and now and then by a rank that waits for other things. */
    void (*progress)(struct hc_net *net);
    /* Collective if `orderly`, which it is unless a peer may be gone. Frees the transport. */
    void (*close)(struct hc_net *net, bool orderly);
};

struct hc_settings;
struct hc_report;

/* What a transport may use while it opens and closes. It lasts as long as the transport. */
struct hc_net_setup {
    int rank, size;
    const struct hc_settings *settings;
    const hiercoll_host *host;
    struct hc_report *report; /* may be NULL */
    /* Blocking, among all ranks, out of band. `waiting`, if given, is called while it waits. */
    hiercoll_status (*allgather)(const struct hc_net_setup *setup, const void *mine, void *all,
                                 size_t bytes, struct hc_net *waiting);
};

/* Collective. Picks and opens the transport that the settings and the machines call for, with the
 * same result on all ranks. *rdma says whether every node has an RDMA device, for the cost model.
 * HIERCOLL_NOT_SUPPORTED if there is none; a forced one that can't be had is an error. With
 * `one_node`, nothing is probed or loaded: it gives the host's transport or none, with no message.
 */
hiercoll_status hc_net_open(const struct hc_net_setup *setup, bool one_node, struct hc_net **net,
                            bool *rdma);

/* Local, and loads nothing. */
bool hc_net_has_rdma_device(void);

enum { HC_NET_TEXT = 256 };

/* Local. Whether this machine could use a transport, given as an enum hc_net_choice other than
 * HC_NET_AUTO. `text` gets what it would run on, or why it can't. */
bool hc_net_probe(int choice, const struct hc_settings *settings, char text[HC_NET_TEXT]);

#endif
