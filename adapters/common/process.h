/* An adapter's state in one process: the host MPI's functions and the one runtime. */
#ifndef HC_ADAPTERS_PROCESS_H
#define HC_ADAPTERS_PROCESS_H

#ifdef HC_STANDARD_ABI
#include <mpi_abi.h>
#else
#include <mpi.h>
#endif

#include <hiercoll.h>
#include <pthread.h>

#include "common/functions.h"

#pragma GCC visibility push(hidden)

#define HC_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HC_COLD [[gnu::cold, gnu::noinline]]
#define HC_INLINE [[gnu::always_inline]] static inline
#define HC_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Adapters pass MPI error codes around, and this one: the host must run the call. */
enum { HC_TO_HOST = -1 };

/* The host's own versions of functions whose PMPI_ names may lead back to a shim. */
struct hc_host {
#define HC_HOST_FIELD(Name, parameters, arguments) int(*Name) parameters; // NOLINT: a declarator
    HC_OTHER_FUNCTIONS(HC_HOST_FIELD)
#undef HC_HOST_FIELD
    int (*Allreduce)(HC_PARAMETERS(BLOCKING, REDUCTION, int, int));
    int (*Iallgather)(HC_PARAMETERS(NONBLOCKING, ALL, int, int));
};

struct hc_process {
    hiercoll_runtime *runtime; /* NULL when every call goes to the host */
    bool threads;              /* MPI_THREAD_MULTIPLE */
    bool hooked;               /* the host calls hiercoll_progress while it waits */
    bool polling;              /* it does not, or no longer does, so the shim must */
    bool unreachable;          /* not hooked, and on some rank hiercoll's thread may not call it */
    MPI_Comm channel;          /* a private copy of MPI_COMM_WORLD that returns its errors */
    void *library;             /* the host, for dlsym */
    pthread_mutex_t mutex;
};

extern struct hc_host hc_host;
extern struct hc_process hc_process;

/* Guards the adapter's own tables. Never held across a call to the host or to hiercoll. */
static inline void hc_lock(void)
{
    if (HC_UNLIKELY(hc_process.threads))
        pthread_mutex_lock(&hc_process.mutex);
}

static inline void hc_unlock(void)
{
    if (HC_UNLIKELY(hc_process.threads))
        pthread_mutex_unlock(&hc_process.mutex);
}

/* Collective, at the end of MPI_Init. If it returns true, the runtime lasts until MPI_Finalize has
 * deleted the program's attributes on MPI_COMM_SELF. */
bool hc_process_start(void *library);

/* The host's function of that name after "PMPI_" or "PMPIX_", or NULL. */
void *hc_host_function(const char *name);

/* Reports a call as left to the host, and returns HC_TO_HOST. */
HC_COLD int hc_decline(const char *name, const char *reason);

static inline int hc_error_code(hiercoll_status status)
{
    if (status == HIERCOLL_OK)
        return MPI_SUCCESS;
    return status == HIERCOLL_ERR_NO_MEMORY ? MPI_ERR_NO_MEM : MPI_ERR_OTHER;
}

#pragma GCC visibility pop

#endif
