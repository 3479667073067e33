/* hiercoll-tune as an MPI program. Like an adapter, it offers hiercoll the MPI's send and receive.
 * MPI's default error handler ends the job on any failure. */
#include "bench/support.h"
#include "command.h"
#include "options.h"
#include "session.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static MPI_Request *new_request(void **pending)
{
    return *pending = bench_allocate(1, sizeof(MPI_Request));
}

static int allgather(void *, const void *mine, void *all, size_t bytes, void **pending)
{
    return MPI_Iallgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD,
                          new_request(pending));
}

static int send_to(void *, int rank, int tag, const void *data, size_t bytes, void **pending)
{
    return MPI_Isend(data, (int)bytes, MPI_BYTE, rank, tag, MPI_COMM_WORLD, new_request(pending));
}

static int receive_from(void *, int rank, int tag, void *data, size_t bytes, void **pending)
{
    return MPI_Irecv(data, (int)bytes, MPI_BYTE, rank, tag, MPI_COMM_WORLD, new_request(pending));
}

static int test(void *, void *pending, bool *done)
{
    int flag = 0, code = MPI_Test(pending, &flag, MPI_STATUS_IGNORE);
    *done = flag;
    if (flag)
        free(pending);
    return code;
}

static void progress(void *)
{
    int flag;
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
}

/* Under another MPI's launcher, each process may come up as a job of its own. */
static bool joined_launcher(bool speaks, int size)
{
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(library, &length);
    library[strcspn(library, ",\n")] = '\0';
    const char *launched = getenv(getenv("PMI_SIZE") ? "PMI_SIZE" : "OMPI_COMM_WORLD_SIZE");
    bool joined = size > 1 || !launched || strcmp(launched, "1") == 0;
    if (joined && speaks)
        command_log("tuning inside %s", library);
    if (!joined && speaks)
        command_log("%s can't join this launcher's %s ranks; put the launcher's own MPI library in "
                    "LD_LIBRARY_PATH, or build hiercoll with it",
                    library, launched);
    return joined;
}

int main(int argc, char **argv)
{
    tune_options options;
    int status = tune_options_parse(&options, argc, argv);
    if (status != COMMAND_PROCEED)
        return status;
    bool speaks = !command_is_later_rank(); /* MPI_Init may change the environment */
    MPI_Init(nullptr, nullptr);
    hiercoll_runtime_options setup = {
        .struct_size = sizeof setup,
        .exchange.allgather = allgather,
        .host = {.progress = progress, .send = send_to, .receive = receive_from, .test = test},
    };
    MPI_Comm_rank(MPI_COMM_WORLD, &setup.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &setup.size);
    hiercoll_runtime *runtime;
    status = EXIT_FAILURE;
    if (joined_launcher(speaks, setup.size) &&
        hiercoll_runtime_create(&setup, &runtime) == HIERCOLL_OK) {
        status = tune_session(hiercoll_runtime_world(runtime), &options);
        hiercoll_runtime_destroy(runtime);
    }
    MPI_Finalize();
    return status;
}
