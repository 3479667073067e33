#include "tests/safety/inject.h"

#include "tests/support/fabric.h"
#include "tests/support/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <hwloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static thread_local struct fault *armed;
static atomic_long outstanding;

void inject(struct fault *fault) { armed = fault; }
long outstanding_allocations(void) { return outstanding; }

static bool fails(const char *call, bool wants_memory)
{
    if (!armed || (armed->call ? !(armed->lasting && wants_memory) : --armed->countdown > 0))
        return false;
    armed->call = armed->call ? armed->call : call;
    errno = ENOMEM;
    return true;
}

/* ---- The C library and hwloc; meson.build has the same list ---- */

#define DECLARE(type, name, parameters)                                                            \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters

/* `taken` says from `result` whether there is one more thing to give back. */
#define WRAP(type, name, parameters, arguments, wants_memory, failure, taken)                      \
    DECLARE(type, name, parameters)                                                                \
    {                                                                                              \
        if (fails(#name, wants_memory))                                                            \
            return failure;                                                                        \
        type result = __real_##name arguments;                                                     \
        outstanding += (taken);                                                                    \
        return result;                                                                             \
    }

/* clang-format off */
WRAP(void *, malloc, (size_t n), (n), true, nullptr, result != nullptr)
WRAP(void *, calloc, (size_t n, size_t m), (n, m), true, nullptr, result != nullptr)
WRAP(void *, realloc, (void *p, size_t n), (p, n), true, nullptr, result && !p)
WRAP(void *, reallocarray, (void *p, size_t n, size_t m), (p, n, m), true, nullptr, result && !p)
WRAP(void *, aligned_alloc, (size_t a, size_t n), (a, n), true, nullptr, result != nullptr)
WRAP(int, posix_memalign, (void **p, size_t a, size_t n), (p, a, n), true, ENOMEM, !result)
WRAP(char *, strdup, (const char *s), (s), true, nullptr, result != nullptr)
WRAP(int, posix_fallocate64, (int f, off_t o, off_t n), (f, o, n), true, ENOSPC, 0)
WRAP(int, fallocate64, (int f, int m, off_t o, off_t n), (f, m, o, n), false, -1, 0)
WRAP(int, madvise, (void *p, size_t n, int a), (p, n, a), false, -1, 0)
WRAP(int, memfd_create, (const char *s, unsigned f), (s, f), true, -1, 0)
WRAP(int, fchmod, (int f, mode_t m), (f, m), false, -1, 0)
WRAP(int, fstat64, (int f, struct stat *b), (f, b), false, -1, 0)
WRAP(int, stat64, (const char *s, struct stat *b), (s, b), false, -1, 0)
WRAP(int, open64, (const char *s, int f, mode_t m), (s, f, m), false, -1, 0)
WRAP(FILE *, fopen64, (const char *s, const char *m), (s, m), true, nullptr, 0)
WRAP(int, pthread_create, (pthread_t *t, const pthread_attr_t *a, void *(*f)(void *), void *p),
     (t, a, f, p), true, EAGAIN, 0)
WRAP(hwloc_bitmap_t, hwloc_bitmap_alloc, (void), (), true, nullptr, 0)
WRAP(int, hwloc_topology_init, (hwloc_topology_t *t), (t), true, -1, 0)
WRAP(int, hwloc_topology_load, (hwloc_topology_t t), (t), true, -1, 0)
/* clang-format on */

/* Anonymous mappings are the test's own. */
DECLARE(void *, mmap64, (void *at, size_t bytes, int access, int flags, int file, off_t offset))
{
    if (file >= 0 && fails("mmap", true))
        return MAP_FAILED;
    void *result = __real_mmap64(at, bytes, access, flags, file, offset);
    outstanding += result != MAP_FAILED;
    return result;
}

DECLARE(int, munmap, (void *at, size_t bytes))
{
    outstanding--;
    return __real_munmap(at, bytes);
}

DECLARE(void, free, (void *memory))
{
    outstanding -= memory != nullptr;
    __real_free(memory);
}

/* ---- The host ---- */

/* The host's own allocations are not the library's. */
#define UNARMED(statement)                                                                         \
    do {                                                                                           \
        struct fault *paused = armed;                                                              \
        armed = nullptr;                                                                           \
        statement;                                                                                 \
        armed = paused;                                                                            \
    } while (0)

struct handle {
    void *inner;
    bool is_exchange, tested;
};

static void wrap_handle(void **pending, bool is_exchange)
{
    if (!*pending)
        return;
    struct handle *handle;
    UNARMED(handle = test_allocate(1, sizeof *handle));
    *handle = (struct handle){*pending, is_exchange, false};
    *pending = handle;
}

static void host_progress(void *self)
{
    const hiercoll_host *host = &((struct faulty *)self)->host;
    host->progress(host->self);
}

static int host_send(void *self, int rank, int tag, const void *data, size_t bytes, void **pending)
{
    const hiercoll_host *host = &((struct faulty *)self)->host;
    if (fails("send", false))
        return -1;
    UNARMED(host->send(host->self, rank, tag, data, bytes, pending));
    wrap_handle(pending, false);
    return 0;
}

static int host_receive(void *self, int rank, int tag, void *data, size_t bytes, void **pending)
{
    const hiercoll_host *host = &((struct faulty *)self)->host;
    if (fails("receive", false))
        return -1;
    UNARMED(host->receive(host->self, rank, tag, data, bytes, pending));
    wrap_handle(pending, false);
    return 0;
}

static void host_cancel(void *self, void *pending)
{
    const hiercoll_host *host = &((struct faulty *)self)->host;
    host->cancel(host->self, ((struct handle *)pending)->inner);
    usleep(300); /* so that peers meet what is still posted */
    free(pending);
}

/* Only a handle's first test counts, since how many follow is up to the scheduler. */
static int host_test(void *self, void *pending, bool *done)
{
    struct faulty *faulty = self;
    struct handle *handle = pending;
    bool failed = !handle->tested && fails(handle->is_exchange ? "exchange" : "test", false);
    bool lost = handle->is_exchange && faulty->fault->exchange_lost;
    handle->tested = true;
    if (!failed)
        faulty->host.test(faulty->host.self, handle->inner, done);
    if (!failed && *done) {
        free(handle);
    } else if (failed || lost) {
        if (handle->is_exchange)
            faulty->fault->exchange_lost = true;
        else
            fabric_cut(&faulty->host, handle->inner);
        host_cancel(self, handle);
        return -1;
    }
    return 0;
}

static int allgather(void *self, const void *mine, void *all, size_t bytes, void **pending)
{
    struct faulty *faulty = self;
    if (faulty->fault->exchange_lost || fails("exchange", false)) {
        faulty->fault->exchange_lost = true;
        return -1;
    }
    UNARMED(faulty->exchange.allgather(faulty->exchange.self, mine, all, bytes, pending));
    wrap_handle(pending, true);
    return 0;
}

hiercoll_host faulty_host(struct faulty *self)
{
    return (hiercoll_host){self,      host_progress, host_send, host_receive,
                           host_test, host_cancel,   nullptr};
}

hiercoll_exchange faulty_exchange(struct faulty *self)
{
    return (hiercoll_exchange){allgather, self};
}
