/* hiercoll-tune as an MPI program. Like an adapter, it offers hiercoll the MPI's send and receive.
 * MPI's default error handler ends the job on any failure. */
#include "bench/support.h"
#include "command.h"
#include "options.h"
#include "session.h"

#include <mpi.h>
#include <stdlib.h>

static MPI_Request *new_request(void **pending)
{
    return *pending = bench_allocate(1, sizeof(MPI_Request));
}

static int allgather(void *self, const void *mine, void *all, size_t bytes, void **pending)
{
    (void)self;
    return MPI_Iallgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD,
                          new_request(pending));
}

static int send_to(void *self, int rank, int tag, const void *data, size_t bytes, void **pending)
{
    (void)self;
    return MPI_Isend(data, (int)bytes, MPI_BYTE, rank, tag, MPI_COMM_WORLD, new_request(pending));
}

static int receive_from(void *self, int rank, int tag, void *data, size_t bytes, void **pending)
{
    (void)self;
    return MPI_Irecv(data, (int)bytes, MPI_BYTE, rank, tag, MPI_COMM_WORLD, new_request(pending));
}

static int test(void *self, void *pending, bool *done)
{
    (void)self;
    int flag = 0, code = MPI_Test(pending, &flag, MPI_STATUS_IGNORE);
    *done = flag;
    if (flag)
        free(pending);
    return code;
}

static void progress(void *self)
{
    (void)self;
    int flag;
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    tune_options options;
    int status = tune_options_parse(&options, argc, argv);
    if (status != COMMAND_PROCEED)
        return status;
    MPI_Init(NULL, NULL);
    hiercoll_runtime_options setup = {
        .struct_size = sizeof setup,
        .exchange.allgather = allgather,
        .host = {.progress = progress, .send = send_to, .receive = receive_from, .test = test},
    };
    MPI_Comm_rank(MPI_COMM_WORLD, &setup.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &setup.size);
    hiercoll_runtime *runtime;
    status = EXIT_FAILURE;
    if (hiercoll_runtime_create(&setup, &runtime) == HIERCOLL_OK) {
        status = tune_session(hiercoll_runtime_world(runtime), &options);
        hiercoll_runtime_destroy(runtime);
    }
    MPI_Finalize();
    return status;
}
