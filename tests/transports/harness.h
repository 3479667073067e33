/* Ranks as threads, each with the transport that hc_net_open gives it. */
#ifndef HC_TESTS_TRANSPORTS_HARNESS_H
#define HC_TESTS_TRANSPORTS_HARNESS_H

#include "core/settings.h"
#include "tests/support/watch.h"
#include "transports/net.h"

struct net_rank {
    struct hc_net_setup setup;
    int rank, size;
    hiercoll_status status; /* of opening */
    struct hc_net *net;     /* closed after the body, unless that sets it to NULL */
    bool orderly;           /* how */
    struct hc_settings settings;
    hiercoll_host host;
    struct net_world *world;
};

struct net_job {
    int ranks;
    const char *const *settings;
    bool one_node;
    void (*adjust)(struct net_rank *self); /* optional, before opening */
    void (*body)(struct net_rank *self);
    void *user;
};

void net_run(const struct net_job *job);
void *net_user(const struct net_rank *self);

/* Waits for all ranks, and makes no call to the transport meanwhile. */
void net_pause(struct net_rank *self);
/* Waits for all ranks, and keeps it going. */
void net_meet(struct net_rank *self);

/* A transfer with a buffer of its own, whose bytes follow from `seed`. */
struct message {
    unsigned char *data;
    size_t bytes;
    uint64_t seed;
    void *pending;
    bool incoming;
};

struct message net_send(struct net_rank *self, int to, int tag, size_t bytes, uint64_t seed);
struct message net_receive(struct net_rank *self, int from, int tag, size_t bytes, uint64_t seed);
struct message net_multicast(struct net_rank *self, const int *ranks, int count, int tag,
                             size_t bytes, uint64_t seed);
struct message net_receive_multicast(struct net_rank *self, int from, int tag, size_t bytes,
                                     uint64_t seed);

/* One pass of progress, and one test. */
hiercoll_status net_poll(struct net_rank *self, struct message *message);
/* Waits, and frees the buffer. If it succeeds, the bytes and their guard must be right. */
hiercoll_status net_outcome(struct net_rank *self, struct message message);
/* The same, and it must succeed. */
void net_finish(struct net_rank *self, struct message message);

#endif
