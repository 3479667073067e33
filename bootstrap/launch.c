/* Checks a launch's options and chooses its bootstrap. */
#include "bootstrap/launch.h"

#include "core/log.h"

#include <stdlib.h>

/* Forking under such a launcher would silently run several separate jobs. */
static bool launched_without_pmix(void)
{
    static const char *const job_sizes[] = {"PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < sizeof job_sizes / sizeof *job_sizes; i++) {
        const char *size = getenv(job_sizes[i]);
        if (size && strtol(size, nullptr, 10) > 1)
            return true;
    }
    return false;
}

static int refuse(const char *reason)
{
    hc_log("launch: %s", reason);
    return EXIT_FAILURE;
}

int hiercoll_launch(const hiercoll_launch_options *options, hiercoll_rank_function function,
                    void *argument)
{
    hc_job job = {.function = function, .argument = argument};
    if (!function)
        return refuse("the function is NULL");
    if (options && options->struct_size < sizeof *options)
        return refuse("struct_size is not the size of the options");
    if (options)
        job.options = *options;
    if (job.options.local_ranks < 0 || job.options.local_ranks > HIERCOLL_LOCAL_RANK_LIMIT) {
        hc_log("launch: %d local ranks; from 1 to %d are allowed, or 0 for one per core",
               job.options.local_ranks, HIERCOLL_LOCAL_RANK_LIMIT);
        return EXIT_FAILURE;
    }
    if (getenv("PMIX_NAMESPACE") && getenv("PMIX_RANK"))
        return hc_launch_pmix(&job);
    if (launched_without_pmix())
        return refuse("this launcher offers no PMIx; use Open MPI's mpirun or srun --mpi=pmix");
    return hc_launch_local(&job);
}
