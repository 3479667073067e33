#include "common/memory.h"
#include "common/provided.h"
#include "shim/requests.h"

[[gnu::visibility("default")]] hc_attach hiercoll_adapter_attach;

static hc_intercept *intercept_later;

/* MPICH dismantles its progress hook before it runs the program's delete callbacks. */
static int shim_Finalize(void)
{
    if (!hc_process.polling)
        hc_point_to_point_attach(intercept_later);
    hc_process.polling = true;
    return hc_host.Finalize();
}

bool hiercoll_adapter_attach(void *library, hc_intercept *intercept)
{
    if (!hc_process_start(library))
        return false;
    hc_memory_attach(intercept);
    hc_handles_attach(intercept);
    hc_collectives_attach(intercept);
    hc_completion_attach(intercept);
    intercept_later = intercept;
    HC_INTERCEPT(Finalize, )
    if (hc_process.polling)
        hc_point_to_point_attach(intercept);
    return true;
}

void hc_adapter_stop(void)
{
    hc_requests_close();
    hc_handles_close();
}
