/* What is particular to Open MPI, for the component and the shim alike. */
#include <stdatomic.h>

#include "common/provided.h"

/* The same in 4 and 5, and exported even where no header for them is installed. */
void opal_progress(void);
bool opal_progress_set_yield_when_idle(bool yield); /* returns what it was */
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

/* On shared cores Open MPI yields in each fruitless test. hiercoll yields after all of a pass, and
 * any other yield would give up a turn without a look. Threads would race for the switch. */
static bool stop_yielding(void)
{
    return !hc_process.threads && opal_progress_set_yield_when_idle(false);
}

static void resume_yielding(bool stopped)
{
    if (stopped)
        opal_progress_set_yield_when_idle(true);
}

void hc_family_progress(void)
{
    bool stopped = stop_yielding();
    opal_progress();
    resume_yielding(stopped);
}

int hc_family_test(MPI_Request *request, int *done)
{
    bool stopped = stop_yielding();
    int code = hc_host.Test(request, done, MPI_STATUS_IGNORE);
    resume_yielding(stopped);
    return code;
}

bool hc_family_may_be_comm(MPI_Comm comm) { return comm && comm != MPI_COMM_NULL; }

bool hc_family_may_be_op(MPI_Op op) { return op; }

bool hc_family_refuses_alias(hiercoll_collective collective, size_t count)
{
    return collective == HIERCOLL_REDUCE || (collective == HIERCOLL_ALLREDUCE && count > 1);
}
