/* The thread that advances requests while the host's own threads don't. */
#include "core/log.h"
#include "core/progress.h"

#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

enum {
    /* Naps in nanoseconds. They double while nothing moves, as the rank may need this core. */
    SHORTEST_NAP = 10 * 1000,
    LONGEST_EAGER_NAP = 160 * 1000,
    LONGEST_NAP = 2560 * 1000,
    /* Waking the thread is a system call, so it stays up through the gaps between requests. */
    IDLE_NAPS = 100,
};

struct hc_backstop {
    pthread_t thread;
    sem_t alarm;
    bool asleep; /* guarded by the runtime's lock */
    atomic_bool stopping;
};

enum outcome { IDLE, POLLED, STUCK, MOVED };

static enum outcome take_turn(hiercoll_runtime *runtime, bool may_sleep)
{
    if (atomic_exchange_explicit(&runtime->polled, false, memory_order_relaxed))
        return POLLED;
    if (!atomic_load_explicit(&runtime->pending, memory_order_relaxed) && !may_sleep)
        return IDLE;
    if (pthread_mutex_trylock(&runtime->lock))
        return POLLED;
    bool hosted = runtime->flags & HIERCOLL_THREADS;
    bool moved = hc_progress_locked(runtime, 0, hosted);
    bool callbacks = hosted && runtime->finished;
    bool sleeping = runtime->backstop->asleep = may_sleep && !atomic_load(&runtime->pending);
    pthread_mutex_unlock(&runtime->lock);
    if (callbacks)
        hc_progress(runtime, 0);
    if (sleeping)
        sem_wait(&runtime->backstop->alarm);
    return moved || sleeping ? MOVED : STUCK;
}

static void *run(void *argument)
{
    hiercoll_runtime *runtime = argument;
    prctl(PR_SET_NAME, "hiercoll");
    long longest = runtime->settings.progress_thread ? LONGEST_EAGER_NAP : LONGEST_NAP;
    long nap = longest;
    for (int idle = 0; !atomic_load(&runtime->backstop->stopping);) {
        if (nap)
            nanosleep(&(struct timespec){.tv_nsec = nap}, nullptr);
        enum outcome outcome = take_turn(runtime, idle >= IDLE_NAPS);
        idle = outcome == IDLE ? idle + 1 : 0;
        if (outcome == MOVED)
            nap = 0;
        else if (outcome == STUCK && nap < longest)
            nap = nap ? 2 * nap : SHORTEST_NAP;
        else
            nap = longest;
    }
    return nullptr;
}

/* A program with no nonblocking collectives never gets the thread. */
[[gnu::cold]] static void start(hiercoll_runtime *runtime)
{
    struct hc_backstop *backstop = runtime->backstop = calloc(1, sizeof *backstop);
    if (backstop) {
        /* The program's signals are not for this thread. */
        sigset_t all, before;
        sigfillset(&all);
        sem_init(&backstop->alarm, 0, 0);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        int error = pthread_create(&backstop->thread, nullptr, run, runtime);
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
        if (!error)
            return;
    }
    hc_log("can't start a progress thread yet; requests advance only while they are polled");
    free(backstop);
    runtime->backstop = nullptr;
}

void hc_backstop_alert(hiercoll_runtime *runtime)
{
    struct hc_backstop *backstop = runtime->backstop;
    if (backstop && backstop->asleep) {
        backstop->asleep = false;
        sem_post(&backstop->alarm);
    } else if (!backstop &&
               ((runtime->flags & HIERCOLL_BACKSTOP) || runtime->settings.progress_thread)) {
        start(runtime);
    }
}

void hc_backstop_stop(hiercoll_runtime *runtime)
{
    struct hc_backstop *backstop = runtime->backstop;
    if (!backstop)
        return;
    atomic_store(&backstop->stopping, true);
    sem_post(&backstop->alarm);
    pthread_join(backstop->thread, nullptr);
    sem_destroy(&backstop->alarm);
    free(backstop);
    runtime->backstop = nullptr;
}
