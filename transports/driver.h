/* What hc_net_open needs from each transport. A plugin exports one of these as hiercoll_net_driver,
 * and needs no symbol from the library. */
#ifndef HC_TRANSPORTS_DRIVER_H
#define HC_TRANSPORTS_DRIVER_H

#include "transports/net.h"

#include <time.h>

struct hc_net_outcome {
    struct hc_net *net;
    bool rdma;                      /* this rank's transport runs on an RDMA device */
    char text[HC_NET_TEXT];         /* what it runs on, or why it didn't open */
    char no_multicast[HC_NET_TEXT]; /* why multicast was asked for in vain */
};

struct hc_net_driver {
    const char
        *version; /* HC_VERSION: the structs shared with a plugin may change in any release */
    /* Local, as hc_net_probe. */
    bool (*probe)(const struct hc_settings *settings, char text[HC_NET_TEXT]);
    /* Collective. HIERCOLL_NOT_SUPPORTED on all ranks if any can't; other errors are those of the
     * out-of-band exchange. */
    hiercoll_status (*open)(const struct hc_net_setup *setup, bool multicast,
                            struct hc_net_outcome *outcome);
};

HIERCOLL_API extern const struct hc_net_driver hiercoll_net_driver;
extern const struct hc_net_driver hc_host_driver;

/* Loads a plugin for good, or says why it can't. */
const struct hc_net_driver *hc_net_load(const char *name, char why[HC_NET_TEXT]);

/* Wraps a transport so that a thread advances it whenever its rank has stopped calling. What a
 * complete transfer leaves behind, such as a socket's backlog or a lost datagram, then still
 * arrives. NULL if it can't; otherwise closing the result closes `inner`. */
struct hc_net *hc_net_keep(struct hc_net *inner);

static inline int64_t hc_net_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* What a message that has no receive yet counts for: even the shortest may take a whole buffer. */
static inline size_t hc_net_charge(size_t bytes) { return bytes + (8 << 10); }

/* Writes a reason, and returns false. */
[[gnu::format(printf, 2, 3)]] bool hc_net_because(char why[HC_NET_TEXT], const char *format, ...);

/* Collective. HIERCOLL_OK if every rank is `able`. Otherwise HIERCOLL_NOT_SUPPORTED, and `why`
 * becomes the reason given by the first rank that isn't. `waiting` is as for the allgather. */
hiercoll_status hc_net_agree(const struct hc_net_setup *setup, bool able, char why[HC_NET_TEXT],
                             struct hc_net *waiting);

/* Collective. Agrees as above, then gathers a record from each rank into *all, for free(). Ranks
 * may give different sizes: records lie *stride bytes apart. */
hiercoll_status hc_net_share(const struct hc_net_setup *setup, bool able, char why[HC_NET_TEXT],
                             const void *mine, size_t bytes, void **all, size_t *stride);

/* Collective, and agreed as above. Connections are made on first need, when it is too late to step
 * down. A ring of them shows whether these ranks have a way to each other at all. */
hiercoll_status hc_net_check_reach(const struct hc_net_setup *setup, struct hc_net *net,
                                   char why[HC_NET_TEXT]);

#endif
