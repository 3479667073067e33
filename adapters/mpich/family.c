/* What is particular to MPICH and its kin, and safe to assume of the standard ABI. */
#include <stdatomic.h>

#include "common/provided.h"

/* MPICH 4.3's asynchronous tasks, which older headers lack. */
enum { ASYNC_PENDING = 0, ASYNC_DONE = 1, STREAM_NULL = 0x3c000000 };
static int (*async_start)(int (*poll)(void *task), void *state, int stream);
static int (*request_is_complete)(MPI_Request request);

/* Our task slows every wait of the host, so it ends when idle; but it lingers between requests. */
enum { IDLE_POLLS = 10000 };
static atomic_bool task_running;

/* The host's progress engine must not be entered from within its own hook. */
static thread_local bool inside_hook;

bool hc_family_open(void)
{
#ifndef HC_STANDARD_ABI
    async_start = hc_host_function("Async_start");
    request_is_complete = hc_host_function("Request_is_complete");
#endif
    return async_start && request_is_complete;
}

static bool has_pending_requests(void)
{
    inside_hook = true;
    bool pending = hiercoll_progress(hc_process.runtime) > 0;
    inside_hook = false;
    return pending;
}

static int on_progress(void *)
{
    static unsigned idle_polls; /* the host polls its tasks under a lock */
    if (hc_process.polling)     /* MPI_Finalize begins by waiting for all tasks */
        return ASYNC_DONE;
    idle_polls = has_pending_requests() ? 0 : idle_polls + 1;
    if (idle_polls < IDLE_POLLS)
        return ASYNC_PENDING;
    idle_polls = 0;
    task_running = false;
    atomic_thread_fence(memory_order_seq_cst); /* either we see a new request or it sees this */
    bool resume = has_pending_requests() && !atomic_exchange(&task_running, true);
    return resume ? ASYNC_PENDING : ASYNC_DONE;
}

void hc_family_hook(void)
{
    if (hc_process.polling)
        return;
    if (hc_process.threads)
        atomic_thread_fence(memory_order_seq_cst);
    if (HC_UNLIKELY(!atomic_load_explicit(&task_running, memory_order_relaxed)) &&
        !atomic_exchange(&task_running, true))
        async_start(on_progress, nullptr, STREAM_NULL);
}

void hc_family_close(void) {}

void hc_family_progress(void)
{
    int found;
    if (!inside_hook)
        hc_host.Iprobe(MPI_ANY_SOURCE, HIERCOLL_TAG_LIMIT, hc_process.channel, &found,
                       MPI_STATUS_IGNORE);
}

int hc_family_test(MPI_Request *request, int *done)
{
    if (!inside_hook)
        return hc_host.Test(request, done, MPI_STATUS_IGNORE);
    *done = request_is_complete(*request);
    return *done ? hc_host.Wait(request, MPI_STATUS_IGNORE) : MPI_SUCCESS;
}

#ifdef HC_STANDARD_ABI
/* The first page holds the predefined handles, and no others. */
enum { FIRST_USER_HANDLE = 4096 };

bool hc_family_may_be_comm(MPI_Comm comm)
{
    return comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF || (uintptr_t)comm >= FIRST_USER_HANDLE;
}

bool hc_family_may_be_op(MPI_Op op) { return (uintptr_t)op >= FIRST_USER_HANDLE; }
#else
/* A handle's top two bits are 0 if it is null, and the next four say what it names. */
static bool is_live_kind_of(int handle, int null_handle)
{
    return (handle & 0x3c000000) == null_handle && (unsigned)handle >> 30 != 0;
}

bool hc_family_may_be_comm(MPI_Comm comm) { return is_live_kind_of(comm, MPI_COMM_NULL); }

bool hc_family_may_be_op(MPI_Op op) { return is_live_kind_of(op, MPI_OP_NULL); }
#endif

bool hc_family_refuses_alias(hiercoll_collective, size_t) { return true; }
