#include "tests/support/fabric.h"

#include "tests/support/watch.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

/* What hiercoll_host.test is given: an exchange waits for several receives. */
struct handle {
    atomic_int outstanding;
};

struct transfer {
    TAILQ_ENTRY(transfer) link;
    int sender, tag;
    void *data;
    size_t bytes;
    struct handle *handle;    /* NULL for a buffered send, whose data follows this struct */
    struct transfer *receive; /* of a matched, unbuffered send */
};

TAILQ_HEAD(transfers, transfer);

struct port {
    struct fabric *fabric;
    int rank;
    struct transfers arrived, posted; /* unmatched sends to this rank, and its unmatched receives */
    struct transfers matched;         /* sends that move when this rank next drives the host */
    atomic_bool has_matched;
    atomic_size_t bytes_sent;
};

struct fabric {
    pthread_mutex_t lock;
    int ranks;
    bool unbuffered;
    struct port ports[];
};

static void finish(struct transfer *transfer)
{
    if (transfer->handle)
        atomic_fetch_sub(&transfer->handle->outstanding, 1);
    free(transfer);
}

static void deliver(struct transfer *send, struct transfer *receive)
{
    if (send->bytes)
        memcpy(receive->data, send->data, send->bytes);
    finish(send);
    finish(receive);
}

static void match(struct fabric *fabric, struct transfer *send, struct transfer *receive)
{
    if (send->bytes != receive->bytes)
        test_fail("rank %d sent %zu bytes with tag %d, but the receiver expects %zu", send->sender,
                  send->bytes, send->tag, receive->bytes);
    if (!send->handle) {
        deliver(send, receive);
        return;
    }
    struct port *sender = &fabric->ports[send->sender];
    send->receive = receive;
    TAILQ_INSERT_TAIL(&sender->matched, send, link);
    sender->has_matched = true;
}

static struct transfer *take(struct transfers *queue, int sender, int tag)
{
    for (struct transfer *each = TAILQ_FIRST(queue); each; each = TAILQ_NEXT(each, link))
        if (each->sender == sender && each->tag == tag) {
            TAILQ_REMOVE(queue, each, link);
            return each;
        }
    return nullptr;
}

static void post_send(struct port *port, int rank, int tag, const void *data, size_t bytes,
                      struct handle *handle)
{
    struct fabric *fabric = port->fabric;
    REQUIRE(rank >= 0 && rank < fabric->ranks);
    struct transfer *send = test_allocate(1, sizeof *send + (handle ? 0 : bytes));
    *send = (struct transfer){
        .sender = port->rank, .tag = tag, .data = (void *)data, .bytes = bytes, .handle = handle};
    if (!handle && bytes)
        send->data = memcpy(send + 1, data, bytes);
    pthread_mutex_lock(&fabric->lock);
    struct transfer *receive = take(&fabric->ports[rank].posted, port->rank, tag);
    if (receive)
        match(fabric, send, receive);
    else
        TAILQ_INSERT_TAIL(&fabric->ports[rank].arrived, send, link);
    pthread_mutex_unlock(&fabric->lock);
}

static void post_receive(struct port *port, int rank, int tag, void *data, size_t bytes,
                         struct handle *handle)
{
    struct fabric *fabric = port->fabric;
    REQUIRE(rank >= 0 && rank < fabric->ranks);
    struct transfer *receive = test_allocate(1, sizeof *receive);
    *receive = (struct transfer){
        .sender = rank, .tag = tag, .data = data, .bytes = bytes, .handle = handle};
    pthread_mutex_lock(&fabric->lock);
    struct transfer *send = take(&port->arrived, rank, tag);
    if (send)
        match(fabric, send, receive);
    else
        TAILQ_INSERT_TAIL(&port->posted, receive, link);
    pthread_mutex_unlock(&fabric->lock);
}

static struct handle *new_handle(int outstanding)
{
    struct handle *handle = test_allocate(1, sizeof *handle);
    atomic_init(&handle->outstanding, outstanding);
    return handle;
}

static void host_progress(void *self)
{
    struct port *port = self;
    if (!port->has_matched)
        return;
    pthread_mutex_lock(&port->fabric->lock);
    for (struct transfer *send = TAILQ_FIRST(&port->matched), *next; send; send = next) {
        next = TAILQ_NEXT(send, link);
        deliver(send, send->receive);
    }
    TAILQ_INIT(&port->matched);
    port->has_matched = false;
    pthread_mutex_unlock(&port->fabric->lock);
}

static int host_send(void *self, int rank, int tag, const void *data, size_t bytes, void **pending)
{
    struct port *port = self;
    REQUIRE(tag >= 0 && bytes <= (size_t)1 << 30);
    if (tag < HIERCOLL_TAG_LIMIT)
        port->bytes_sent += bytes;
    *pending = port->fabric->unbuffered ? new_handle(1) : nullptr;
    post_send(port, rank, tag, data, bytes, *pending);
    return 0;
}

static int host_receive(void *self, int rank, int tag, void *data, size_t bytes, void **pending)
{
    REQUIRE(tag >= 0);
    struct handle *handle = new_handle(1);
    post_receive(self, rank, tag, data, bytes, handle);
    *pending = handle->outstanding ? handle : nullptr;
    if (!*pending)
        free(handle);
    return 0;
}

static int host_test(void *self, void *pending, bool *done)
{
    struct handle *handle = pending;
    host_progress(self);
    *done = handle->outstanding == 0;
    if (*done)
        free(handle);
    return 0;
}

/* Drops the transfers of `handle`, or all for NULL. A matched pair is delivered instead. */
static size_t drop(struct transfers *queue, const struct handle *handle)
{
    size_t dropped = 0;
    for (struct transfer *each = TAILQ_FIRST(queue), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        if (handle && each->handle != handle && !(each->receive && each->receive->handle == handle))
            continue;
        TAILQ_REMOVE(queue, each, link);
        if (handle && each->receive)
            deliver(each, each->receive);
        else
            free(each);
        dropped++;
    }
    return dropped;
}

static size_t drop_everywhere(struct fabric *fabric, const struct handle *handle)
{
    size_t dropped = 0;
    pthread_mutex_lock(&fabric->lock);
    for (struct port *port = fabric->ports; port < fabric->ports + fabric->ranks; port++)
        dropped += drop(&port->arrived, handle) + drop(&port->posted, handle) +
                   drop(&port->matched, handle);
    pthread_mutex_unlock(&fabric->lock);
    return dropped;
}

static void host_cancel(void *self, void *pending)
{
    drop_everywhere(((struct port *)self)->fabric, pending);
    free(pending);
}

static bool cut_queue(struct transfers *queue, const struct handle *handle)
{
    const struct transfer *first = TAILQ_FIRST(queue);
    while (first && first->handle != handle)
        first = TAILQ_NEXT(first, link);
    if (!first)
        return false;
    for (struct transfer *each = TAILQ_NEXT(first, link), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        if (each->sender == first->sender && each->tag == first->tag) {
            TAILQ_REMOVE(queue, each, link);
            free(each);
        }
    }
    return true;
}

void fabric_cut(const hiercoll_host *host, const void *pending)
{
    struct fabric *fabric = ((struct port *)host->self)->fabric;
    pthread_mutex_lock(&fabric->lock);
    for (struct port *port = fabric->ports; port < fabric->ports + fabric->ranks; port++)
        if (cut_queue(&port->arrived, pending) || cut_queue(&port->posted, pending))
            break;
    pthread_mutex_unlock(&fabric->lock);
}

static int allgather(void *self, const void *mine, void *all, size_t bytes, void **pending)
{
    const struct fabric_group *group = self;
    struct port *port = &group->fabric->ports[group->rank];
    struct handle *handle = new_handle(group->size);
    int tag = -1 - group->id;
    for (int i = 0; i < group->size; i++)
        post_send(port, group->members ? group->members[i] : i, tag, mine, bytes, nullptr);
    for (int i = 0; i < group->size; i++)
        post_receive(port, group->members ? group->members[i] : i, tag,
                     (char *)all + (size_t)i * bytes, bytes, handle);
    *pending = handle;
    if (group->blocking) {
        for (; handle->outstanding; sched_yield())
            host_progress(port);
        free(handle);
        *pending = nullptr;
    }
    return 0;
}

struct fabric *fabric_create(int ranks, bool unbuffered)
{
    struct fabric *fabric = test_allocate(1, sizeof *fabric + (size_t)ranks * sizeof(struct port));
    pthread_mutex_init(&fabric->lock, nullptr);
    fabric->ranks = ranks;
    fabric->unbuffered = unbuffered;
    for (int rank = 0; rank < ranks; rank++) {
        struct port *port = &fabric->ports[rank];
        port->fabric = fabric;
        port->rank = rank;
        TAILQ_INIT(&port->arrived);
        TAILQ_INIT(&port->posted);
        TAILQ_INIT(&port->matched);
    }
    return fabric;
}

size_t fabric_destroy(struct fabric *fabric)
{
    size_t unmatched = drop_everywhere(fabric, nullptr);
    pthread_mutex_destroy(&fabric->lock);
    free(fabric);
    return unmatched;
}

hiercoll_host fabric_host(struct fabric *fabric, int rank)
{
    return (hiercoll_host){.self = &fabric->ports[rank],
                           .progress = host_progress,
                           .send = host_send,
                           .receive = host_receive,
                           .test = host_test,
                           .cancel = host_cancel};
}

size_t fabric_bytes_sent(struct fabric *fabric, int rank) { return fabric->ports[rank].bytes_sent; }

hiercoll_exchange fabric_exchange(struct fabric_group *group)
{
    return (hiercoll_exchange){.allgather = allgather, .self = group};
}
