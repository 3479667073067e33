/* A thread that advances a transport while its rank is away. While calls keep coming, it only looks
 * at a flag. */
#include "transports/driver.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { NAP_MS = 20, DOZE_MS = 250, NAPS_BEFORE_DOZING = 50, PASSES = 4 };

struct keeper {
    struct hc_net net;
    struct hc_net *inner;
    pthread_mutex_t lock; /* around every call of `inner` */
    bool dozing;          /* under the lock */
    atomic_bool called, stopping;
    sem_t alarm;
    pthread_t thread;
};

static struct hc_net *enter(struct hc_net *net)
{
    struct keeper *keeper = (struct keeper *)net;
    pthread_mutex_lock(&keeper->lock);
    atomic_store_explicit(&keeper->called, true, memory_order_relaxed);
    if (keeper->dozing) {
        keeper->dozing = false;
        sem_post(&keeper->alarm);
    }
    return keeper->inner;
}

static hiercoll_status leave(struct hc_net *net, hiercoll_status status)
{
    pthread_mutex_unlock(&((struct keeper *)net)->lock);
    return status;
}

static hiercoll_status kept_send(struct hc_net *net, int rank, int tag, const void *data,
                                 size_t bytes, void **pending)
{
    struct hc_net *inner = enter(net);
    return leave(net, inner->send(inner, rank, tag, data, bytes, pending));
}

static hiercoll_status kept_receive(struct hc_net *net, int rank, int tag, void *data, size_t bytes,
                                    void **pending)
{
    struct hc_net *inner = enter(net);
    return leave(net, inner->receive(inner, rank, tag, data, bytes, pending));
}

static hiercoll_status kept_multicast(struct hc_net *net, const int *ranks, int count, int tag,
                                      const void *data, size_t bytes, void **pending)
{
    struct hc_net *inner = enter(net);
    return leave(net, inner->multicast(inner, ranks, count, tag, data, bytes, pending));
}

static hiercoll_status kept_receive_multicast(struct hc_net *net, int rank, int tag, void *data,
                                              size_t bytes, void **pending)
{
    struct hc_net *inner = enter(net);
    return leave(net, inner->receive_multicast(inner, rank, tag, data, bytes, pending));
}

static hiercoll_status kept_test(struct hc_net *net, void *pending, bool *done)
{
    struct hc_net *inner = enter(net);
    return leave(net, inner->test(inner, pending, done));
}

static void kept_cancel(struct hc_net *net, void *pending)
{
    struct hc_net *inner = enter(net);
    inner->cancel(inner, pending);
    leave(net, HIERCOLL_OK);
}

static void kept_progress(struct hc_net *net)
{
    struct hc_net *inner = enter(net);
    inner->progress(inner);
    leave(net, HIERCOLL_OK);
}

static void release(struct keeper *keeper)
{
    sem_destroy(&keeper->alarm);
    pthread_mutex_destroy(&keeper->lock);
    free(keeper);
}

static void kept_close(struct hc_net *net, bool orderly)
{
    struct keeper *keeper = (struct keeper *)net;
    atomic_store(&keeper->stopping, true);
    sem_post(&keeper->alarm);
    pthread_join(keeper->thread, nullptr);
    keeper->inner->close(keeper->inner, orderly);
    release(keeper);
}

static void rest(struct keeper *keeper, int milliseconds)
{
    int64_t until = hc_net_microseconds() + milliseconds * 1000;
    struct timespec time = {until / 1000000, until % 1000000 * 1000};
    sem_clockwait(&keeper->alarm, CLOCK_MONOTONIC, &time);
}

static void *keep(void *argument)
{
    struct keeper *keeper = argument;
    for (int naps = 0; !atomic_load(&keeper->stopping);) {
        if (atomic_exchange_explicit(&keeper->called, false, memory_order_relaxed)) {
            naps = 0;
        } else if (pthread_mutex_trylock(&keeper->lock) == 0) {
            naps += naps < NAPS_BEFORE_DOZING;
            keeper->dozing = naps == NAPS_BEFORE_DOZING;
            for (int pass = 0; pass < PASSES; pass++)
                keeper->inner->progress(keeper->inner);
            pthread_mutex_unlock(&keeper->lock);
        }
        rest(keeper, naps == NAPS_BEFORE_DOZING ? DOZE_MS : NAP_MS);
    }
    return nullptr;
}

struct hc_net *hc_net_keep(struct hc_net *inner)
{
    struct keeper *keeper = malloc(sizeof *keeper);
    if (!keeper)
        return nullptr;
    *keeper = (struct keeper){
        .net = {.name = inner->name,
                .send = kept_send,
                .receive = kept_receive,
                .multicast = inner->multicast ? kept_multicast : nullptr,
                .receive_multicast = inner->multicast ? kept_receive_multicast : nullptr,
                .test = kept_test,
                .cancel = kept_cancel,
                .progress = kept_progress,
                .close = kept_close},
        .inner = inner,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .called = true};
    sem_init(&keeper->alarm, 0, 0);

    /* The program's signals are for its own threads. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&keeper->thread, nullptr, keep, keeper);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (error) {
        release(keeper);
        return nullptr;
    }
    return &keeper->net;
}
