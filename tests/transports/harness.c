#include "tests/transports/harness.h"

#include "tests/support/fabric.h"
#include "tests/support/random.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RANKS = 32, GUARD = 64, GUARD_BYTE = 0xa5, HANG_SECONDS = 120 };

struct net_world {
    const struct net_job *job;
    struct fabric *fabric;
    pthread_barrier_t pause;
    atomic_int arrivals;
    const void *offers[MOST_RANKS];
};

void *net_user(const struct net_rank *self) { return self->world->job->user; }

void net_pause(struct net_rank *self)
{
    pthread_barrier_wait(&self->world->pause);
    test_watch(HANG_SECONDS);
}

static void meet(const struct net_rank *self, struct hc_net *waiting)
{
    int goal = (atomic_fetch_add(&self->world->arrivals, 1) / self->size + 1) * self->size;
    while (atomic_load(&self->world->arrivals) < goal) {
        if (waiting)
            waiting->progress(waiting);
        usleep(500);
    }
}

void net_meet(struct net_rank *self) { meet(self, self->net); }

static hiercoll_status allgather(const struct hc_net_setup *setup, const void *mine, void *all,
                                 size_t bytes, struct hc_net *waiting)
{
    const struct net_rank *self = (const struct net_rank *)setup;
    self->world->offers[self->rank] = mine;
    meet(self, waiting);
    for (int rank = 0; rank < self->size; rank++)
        memcpy((char *)all + (size_t)rank * bytes, self->world->offers[rank], bytes);
    meet(self, waiting);
    return HIERCOLL_OK;
}

static void *run_rank(void *argument)
{
    struct net_rank *self = argument;
    const struct net_job *job = self->world->job;
    char message[1024];
    test_note("rank %d opening", self->rank);
    test_watch(HANG_SECONDS);
    if (hc_settings_load(&self->settings, job->settings, message, sizeof message) != HIERCOLL_OK)
        test_fail("%s", message);
    self->host = fabric_host(self->world->fabric, self->rank);
    self->setup = (struct hc_net_setup){.rank = self->rank,
                                        .size = self->size,
                                        .settings = &self->settings,
                                        .host = &self->host,
                                        .allgather = allgather};
    if (job->adjust)
        job->adjust(self);
    bool rdma;
    self->status = hc_net_open(&self->setup, job->one_node, &self->net, &rdma);
    job->body(self);
    test_note("rank %d closing", self->rank);
    if (self->net)
        self->net->close(self->net, self->orderly);
    hc_settings_release(&self->settings);
    test_watch(0);
    return nullptr;
}

void net_run(const struct net_job *job)
{
    REQUIRE(job->ranks <= MOST_RANKS);
    struct net_world world = {.job = job, .fabric = fabric_create(job->ranks, false)};
    struct net_rank *ranks = test_allocate((size_t)job->ranks, sizeof *ranks);
    pthread_t threads[MOST_RANKS];
    pthread_barrier_init(&world.pause, nullptr, (unsigned)job->ranks);
    for (int rank = 0; rank < job->ranks; rank++) {
        ranks[rank] =
            (struct net_rank){.rank = rank, .size = job->ranks, .orderly = true, .world = &world};
        REQUIRE(pthread_create(&threads[rank], nullptr, run_rank, &ranks[rank]) == 0);
    }
    for (int rank = 0; rank < job->ranks; rank++)
        pthread_join(threads[rank], nullptr);
    pthread_barrier_destroy(&world.pause);
    free(ranks);
    REQUIRE(fabric_destroy(world.fabric) == 0);
}

/* ---- Messages ---- */

static struct message prepare(size_t bytes, uint64_t seed, bool incoming)
{
    struct message message = {test_allocate(bytes + GUARD, 1), bytes, seed, nullptr, incoming};
    struct random random = {seed};
    for (size_t at = 0; !incoming && at < bytes; at += sizeof(uint64_t))
        memcpy(message.data + at, &(uint64_t){random_next(&random)}, sizeof(uint64_t));
    memset(message.data + bytes, GUARD_BYTE, GUARD);
    return message;
}

struct message net_send(struct net_rank *self, int to, int tag, size_t bytes, uint64_t seed)
{
    struct message message = prepare(bytes, seed, false);
    REQUIRE(self->net->send(self->net, to, tag, message.data, bytes, &message.pending) == 0);
    return message;
}

struct message net_receive(struct net_rank *self, int from, int tag, size_t bytes, uint64_t seed)
{
    struct message message = prepare(bytes, seed, true);
    REQUIRE(self->net->receive(self->net, from, tag, message.data, bytes, &message.pending) == 0);
    return message;
}

struct message net_multicast(struct net_rank *self, const int *ranks, int count, int tag,
                             size_t bytes, uint64_t seed)
{
    struct message message = prepare(bytes, seed, false);
    REQUIRE(self->net->multicast(self->net, ranks, count, tag, message.data, bytes,
                                 &message.pending) == 0);
    return message;
}

struct message net_receive_multicast(struct net_rank *self, int from, int tag, size_t bytes,
                                     uint64_t seed)
{
    struct message message = prepare(bytes, seed, true);
    REQUIRE(self->net->receive_multicast(self->net, from, tag, message.data, bytes,
                                         &message.pending) == 0);
    return message;
}

hiercoll_status net_poll(struct net_rank *self, struct message *message)
{
    bool done = false;
    if (!message->pending)
        return HIERCOLL_OK;
    self->net->progress(self->net);
    hiercoll_status status = self->net->test(self->net, message->pending, &done);
    if (done || status != HIERCOLL_OK)
        message->pending = nullptr;
    else
        sched_yield();
    return status;
}

hiercoll_status net_outcome(struct net_rank *self, struct message message)
{
    hiercoll_status status = HIERCOLL_OK;
    while (message.pending)
        status = net_poll(self, &message);
    struct message expected = prepare(message.bytes, message.seed, false);
    size_t from = status == HIERCOLL_OK ? 0 : message.bytes;
    REQUIRE(memcmp(message.data + from, expected.data + from, message.bytes + GUARD - from) == 0);
    free(expected.data);
    memset(message.data, 0, message.bytes); /* a sender may reuse its buffer at once */
    free(message.data);
    return status;
}

void net_finish(struct net_rank *self, struct message message)
{
    REQUIRE(net_outcome(self, message) == HIERCOLL_OK);
}
