/* What transports/net.h promises, on the transport that the environment names.
 *
 *     contract [CASE...]        with no CASE, all that suit the transport but the last two
 *
 * Between cases no rank calls its transport, so each case also shows that a complete transfer needs
 * no further call. */
#include "tests/support/random.h"
#include "tests/transports/devices.h"
#include "tests/transports/harness.h"

#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { RANKS = 4, LAST_TAG = HIERCOLL_TAG_LIMIT - 1, RECORD = 4064, AHEAD_LIMIT = 2000 };

static const int everyone[RANKS] = {0, 1, 2, 3};
static const size_t edges[] = {
    0,          1,    224,        225,   RECORD - 1,      RECORD,
    RECORD + 1, 8192, 2 * RECORD, 65537, 32 * RECORD + 1, HC_NET_MAX_MESSAGE};

static void every_size(struct net_rank *self)
{
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        int from = (self->rank + RANKS - 1) % RANKS;
        struct message out =
            net_send(self, (self->rank + 1) % RANKS, LAST_TAG, edges[i], i + (size_t)self->rank);
        net_finish(self, net_receive(self, from, LAST_TAG, edges[i], i + (size_t)from));
        net_finish(self, out);
    }
}

static size_t random_size(uint64_t seed)
{
    struct random random = {seed};
    return random_below(&random, random_one_in(&random, 8) ? 20000 : 300);
}

/* Sends go tag by tag in turn, and receives are posted one whole tag after another, backwards. */
static void every_pair(struct net_rank *self)
{
    enum { TAGS = 3, EACH = 16 };
    struct message messages[2 * RANKS * TAGS * EACH];
    size_t count = 0;
    for (int i = 0; i < RANKS * TAGS * EACH; i++) {
        int peer = i % RANKS, number = i / RANKS;
        uint64_t seed = random_for((uint64_t)number, (uint64_t)self->rank, (uint64_t)peer).state;
        if (peer != self->rank)
            messages[count++] = net_send(self, peer, number % TAGS, random_size(seed), seed);
    }
    for (int i = 0; i < RANKS * TAGS * EACH; i++) {
        int peer = i % RANKS, tag = TAGS - 1 - i / RANKS / EACH;
        int number = i / RANKS % EACH * TAGS + tag;
        uint64_t seed = random_for((uint64_t)number, (uint64_t)peer, (uint64_t)self->rank).state;
        if (peer != self->rank)
            messages[count++] = net_receive(self, peer, tag, random_size(seed), seed);
    }
    while (count > 0)
        net_finish(self, messages[--count]);
}

static void tags_pass_each_other(struct net_rank *self)
{
    enum { BACKLOG = 100, LARGE = 200000 };
    struct message backlog[BACKLOG] = {};
    for (size_t i = 0; self->rank == 0 && i < BACKLOG; i++)
        backlog[i] = net_send(self, 1, 1, i % 50 ? 100 : LARGE, i);
    for (size_t bytes = 1; self->rank < 2 && bytes < LARGE; bytes *= 300)
        net_finish(self, self->rank == 0 ? net_send(self, 1, 2, bytes, 0)
                                         : net_receive(self, 0, 2, bytes, 0));
    for (size_t i = 0; self->rank < 2 && i < BACKLOG; i++)
        net_finish(self,
                   self->rank == 0 ? backlog[i] : net_receive(self, 0, 1, i % 50 ? 100 : LARGE, i));
}

/* The receiver is late, so that buffers are full when the sender finishes and leaves. */
static void sender_leaves(struct net_rank *self)
{
    if (self->rank == 2)
        usleep(100000);
    for (size_t i = 0; self->rank >= 2 && i < 150; i++)
        net_finish(self, self->rank == 3 ? net_send(self, 2, 0, 4000, i)
                                         : net_receive(self, 3, 0, 4000, i));
}

/* Sends one message after another until one stays pending, and returns how many it started. */
static size_t run_ahead(struct net_rank *self, bool multicast, struct message *last)
{
    for (size_t count = 1; count < AHEAD_LIMIT; count++) {
        *last = multicast ? net_multicast(self, everyone, 2, 5, 8, count)
                          : net_send(self, 1, 5, 8, count);
        for (double start = test_seconds(); last->pending && test_seconds() < start + 0.2;)
            REQUIRE(net_poll(self, last) == HIERCOLL_OK);
        if (last->pending)
            return count;
        net_finish(self, *last);
    }
    test_fail("%d messages have been sent, and none received", AHEAD_LIMIT);
}

static void stay_close(struct net_rank *self, bool multicast)
{
    static size_t started;
    struct message last;
    bool sender = self->rank == 0;
    if (sender)
        started = run_ahead(self, multicast, &last);
    net_meet(self);
    if (sender)
        net_finish(self, last);
    for (size_t i = 1; self->rank == 1 && i <= started; i++)
        net_finish(self, (multicast ? net_receive_multicast : net_receive)(self, 0, 5, 8, i));
}

static void backlog_is_bounded(struct net_rank *self) { stay_close(self, false); }
static void multicast_backlog_is_bounded(struct net_rank *self) { stay_close(self, true); }

static void cancelled_receive(struct net_rank *self)
{
    static const unsigned char untouched[64];
    int partner = self->rank ^ 1;
    struct message cancelled = net_receive(self, partner, 6, sizeof untouched, 1);
    REQUIRE(cancelled.pending);
    self->net->cancel(self->net, cancelled.pending);
    net_meet(self);
    struct message out = net_send(self, partner, 6, sizeof untouched, 1);
    net_finish(self, net_receive(self, partner, 6, sizeof untouched, 1));
    net_finish(self, out);
    REQUIRE(memcmp(cancelled.data, untouched, sizeof untouched) == 0);
    free(cancelled.data);
}

static void wrong_size(struct net_rank *self)
{
    struct message in = {};
    if (self->rank % 2)
        in = net_receive(self, self->rank - 1, 7, 100, 0);
    net_meet(self);
    if (in.data)
        REQUIRE(net_outcome(self, in) == HIERCOLL_ERR_MISMATCH);
    else
        net_finish(self, net_send(self, self->rank + 1, 7, self->rank == 0 ? 99 : 101, 0));
}

/* ---- Multicast ---- */

static struct message broadcast(struct net_rank *self, const int *ranks, int count, int root,
                                int tag, size_t bytes, uint64_t seed)
{
    return self->rank == root ? net_multicast(self, ranks, count, tag, bytes, seed)
                              : net_receive_multicast(self, root, tag, bytes, seed);
}

static void multicast_sizes(struct net_rank *self)
{
    for (size_t i = 0; i + 1 < COUNT_OF(edges); i++)
        net_finish(self, broadcast(self, everyone, RANKS, (int)i % RANKS, 0, edges[i], i));
}

/* One tag of one sender serves changing sets of ranks, while all four send at once. */
static void multicast_subsets(struct net_rank *self)
{
    enum { COUNT = 24 };
    struct message messages[COUNT] = {};
    struct random random = {1};
    for (size_t i = 0; i < COUNT; i++) {
        int ranks[RANKS], count = random_between(&random, 1, RANKS);
        random_order(&random, ranks, RANKS);
        int tag = random_between(&random, 0, 1);
        for (int member = 0; member < count; member++)
            if (ranks[member] == self->rank)
                messages[i] = broadcast(self, ranks, count, ranks[0], tag, random_size(i), i);
    }
    for (size_t i = 0; i < COUNT; i++)
        if (messages[i].data)
            net_finish(self, messages[i]);
}

/* More tags than the transport keeps state for, and then the first ones again. */
static void multicast_many_tags(struct net_rank *self)
{
    for (int i = 0; i < 100; i++) {
        int tag = INT32_MAX - i % 90;
        if (self->rank < 2)
            net_finish(self, broadcast(self, everyone, 2, 0, tag, 8, (uint64_t)i));
        if (i == 80) {
            usleep(200000); /* they fall idle */
            net_meet(self);
        }
    }
}

/* Its bytes differ from job to job, so that another job's would be noticed. */
static void multicast_stream(struct net_rank *self)
{
    for (uint64_t i = 0; i < 40; i++)
        net_finish(self,
                   broadcast(self, everyone, RANKS, 0, 0, 6000, i + ((uint64_t)getpid() << 8)));
}

/* ---- A lost rank ---- */

/* Rank 3 goes without a word. Ranks 0 and 1 only wait to receive, and 1 has never talked to it. */
static void vanish(struct net_rank *self)
{
    self->orderly = false;
    if (self->rank == 3) {
        self->net->close(self->net, false);
        self->net = nullptr;
    }
    net_pause(self);
    if (self->rank == 3)
        return;
    struct message message = {test_allocate(HC_NET_MAX_MESSAGE, 1), 0, 0, nullptr, false};
    hiercoll_status status =
        self->rank == 2
            ? self->net->send(self->net, 3, 0, message.data, HC_NET_MAX_MESSAGE, &message.pending)
            : self->net->receive(self->net, 3, 0, message.data, 8, &message.pending);
    /* The verbs transport gives a rank that it has never reached a minute. */
    if (self->rank == 1 && strcmp(self->net->name, "verbs") == 0) {
        self->net->cancel(self->net, message.pending);
    } else {
        while (message.pending)
            status = net_poll(self, &message);
        REQUIRE(status == HIERCOLL_ERR_PEER_LOST || status == HIERCOLL_ERR_TRANSPORT);
    }
    free(message.data);
}

/* ---- Callers that are not of the job ---- */

enum { STRANGERS = 80 }; /* more than a listener keeps waiting */

/* Silence, a little noise, or a greeting from "rank 0" with the wrong secret. */
static int call_as_stranger(const struct sockaddr_in *address, int number)
{
    static const char zeros[100];
    int line = socket(AF_INET, SOCK_STREAM, 0);
    REQUIRE(line >= 0 && !connect(line, (const struct sockaddr *)address, sizeof *address));
    REQUIRE(write(line, zeros, (size_t[]){0, 0, 0, 0, 0, 0, 3, 3, 3, sizeof zeros}[number % 10]) >=
            0);
    return line;
}

/* The ranks are threads, so their listeners are among this process's descriptors. */
static void strangers(struct net_rank *self)
{
    int lines[RANKS * STRANGERS], count = 0;
    for (int listener = 0; self->rank == 0 && listener < 64; listener++) {
        struct sockaddr_in address = {};
        int listening = 0;
        getsockopt(listener, SOL_SOCKET, SO_ACCEPTCONN, &listening, &(socklen_t){sizeof(int)});
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
        if (!listening || address.sin_family != AF_INET)
            continue;
        REQUIRE(address.sin_addr.s_addr == htonl(INADDR_LOOPBACK) && count < RANKS * STRANGERS);
        for (int i = 0; i < STRANGERS; i++)
            lines[count++] = call_as_stranger(&address, i);
    }
    REQUIRE(self->rank > 0 || count == RANKS * STRANGERS);
    net_meet(self);
    every_pair(self);
    while (count > 0)
        close(lines[--count]);
}

/* ---- Running ---- */

enum need { ANY, PLUGIN, MULTICAST, ASKED };

static const struct {
    const char *name;
    void (*run)(struct net_rank *self);
    enum need need;
} cases[] = {
    {"every_size", every_size, ANY},
    {"every_pair", every_pair, ANY},
    {"tags_pass_each_other", tags_pass_each_other, ANY},
    {"sender_leaves", sender_leaves, ANY},
    {"cancelled_receive", cancelled_receive, ANY},
    {"backlog_is_bounded", backlog_is_bounded, PLUGIN},
    {"wrong_size", wrong_size, PLUGIN},
    {"multicast_sizes", multicast_sizes, MULTICAST},
    {"multicast_subsets", multicast_subsets, MULTICAST},
    {"multicast_many_tags", multicast_many_tags, MULTICAST},
    {"multicast_stream", multicast_stream, MULTICAST},
    {"multicast_backlog_is_bounded", multicast_backlog_is_bounded, MULTICAST},
    {"vanish", vanish, ASKED},
    {"strangers", strangers, ASKED},
};

static void run_case(struct net_rank *self, size_t index)
{
    double start = test_seconds();
    test_note("rank %d in %s", self->rank, cases[index].name);
    REQUIRE(cases[index].need != MULTICAST || self->net->multicast);
    cases[index].run(self);
    net_pause(self);
    if (self->rank == 0)
        printf("ok %s over %s (%.2f s)\n", cases[index].name, self->net->name,
               test_seconds() - start);
}

static void run_cases(struct net_rank *self)
{
    REQUIRE(self->status == HIERCOLL_OK);
    char **names = net_user(self);
    enum need most = self->settings.multicast ? MULTICAST : self->net->calls_host ? ANY : PLUGIN;
    for (size_t index = 0; !names[0] && index < COUNT_OF(cases); index++)
        if (cases[index].need <= most)
            run_case(self, index);
    for (; *names; names++) {
        size_t index = 0;
        while (strcmp(cases[index].name, *names) != 0)
            if (++index == COUNT_OF(cases))
                test_fail("there is no case named %s", *names);
        run_case(self, index);
    }
}

static void pick_device(struct net_rank *self)
{
    test_device_of(self->rank, self->settings.verbs_device, sizeof self->settings.verbs_device);
}

int main(int, char **arguments)
{
    (void)setvbuf(stdout, nullptr, _IOLBF, 0);
    net_run(&(struct net_job){
        .ranks = RANKS, .adjust = pick_device, .body = run_cases, .user = arguments + 1});
    return 0;
}
