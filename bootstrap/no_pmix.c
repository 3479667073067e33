#include "bootstrap/launch.h"

#include "core/log.h"

#include <stdlib.h>

int hc_launch_pmix(const hc_job *)
{
    hc_log("launch: started by a PMIx launcher, but hiercoll was built without PMIx");
    return EXIT_FAILURE;
}
