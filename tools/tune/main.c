/* hiercoll-tune. Between nodes an MPI job may get its MPI's own transport, so under an MPI
 * launcher this hands over to the build for that MPI. */
#include "command.h"
#include "options.h"
#include "session.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static tune_mpi launcher_mpi(void)
{
    if (getenv("OMPI_COMM_WORLD_SIZE"))
        return TUNE_OPEN_MPI;
    return getenv("PMI_SIZE") && !getenv("PMIX_RANK") ? TUNE_MPICH : TUNE_NO_MPI;
}

static int hand_over(tune_mpi mpi, char **argv)
{
    char self[PATH_MAX], program[PATH_MAX + 16] = "hiercoll-tune";
    if (realpath("/proc/self/exe", self)) {
        (void)snprintf(program, sizeof program, "%s-%s", self, tune_mpi_names[mpi]);
        execv(program, argv);
    }
    if (!command_is_later_rank())
        command_log("cannot run %s: %s; build hiercoll with that MPI, or pass --mpi none", program,
                    strerror(errno));
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    tune_options options;
    int status = tune_options_parse(&options, argc, argv);
    if (status != COMMAND_PROCEED)
        return status;
    tune_mpi mpi = options.mpi == TUNE_AUTO ? launcher_mpi() : options.mpi;
    if (mpi != TUNE_NO_MPI)
        return hand_over(mpi, argv);
    hiercoll_launch_options launch = {sizeof launch, .local_ranks = (int)options.ranks};
    return hiercoll_launch(&launch, tune_session, &options);
}
