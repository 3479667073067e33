/* What is particular to Open MPI, for the component and the shim alike. */
#include <stdatomic.h>

#include "common/provided.h"

/* The same in 4 and 5, and exported even where no header for them is installed. */
void opal_progress(void);
int opal_progress_register(int (*callback)(void));
int opal_progress_unregister(int (*callback)(void));

static atomic_bool hooked;

bool hc_family_open(void) { return true; }

static int on_progress(void)
{
    hiercoll_progress(hc_process.runtime);
    return 0;
}

void hc_family_hook(void)
{
    if (HC_UNLIKELY(!atomic_load_explicit(&hooked, memory_order_relaxed)) &&
        !atomic_exchange(&hooked, true))
        opal_progress_register(on_progress);
}

void hc_family_close(void)
{
    if (hooked)
        opal_progress_unregister(on_progress);
}

void hc_family_progress(void) { opal_progress(); }

int hc_family_test(MPI_Request *request, int *done)
{
    return hc_host.Test(request, done, MPI_STATUS_IGNORE);
}

bool hc_family_may_be_comm(MPI_Comm comm) { return comm && comm != MPI_COMM_NULL; }

bool hc_family_may_be_op(MPI_Op op) { return op; }

bool hc_family_refuses_alias(hiercoll_collective collective, size_t count)
{
    return collective == HIERCOLL_REDUCE || (collective == HIERCOLL_ALLREDUCE && count > 1);
}
