#include "common/provided.h"
#include "shim/requests.h"

__attribute__((visibility("default"))) hc_attach hiercoll_shim_attach;

bool hiercoll_shim_attach(void *library, hc_intercept *intercept)
{
    if (!hc_process_start(library))
        return false;
    hc_handles_attach(intercept);
    hc_collectives_attach(intercept);
    hc_completion_attach(intercept);
    if (!hc_process.hooked)
        hc_point_to_point_attach(intercept);
    return true;
}

void hc_adapter_stop(void)
{
    hc_requests_close();
    hc_handles_close();
}
