#include "tests/simgrid/host.h"

static MPI_Request *take_request(struct simulated_host *host, void **pending)
{
    int slot = 0;
    while (slot < host->used && host->taken[slot])
        slot++;
    if (slot == SIMULATED_TRANSFERS)
        return nullptr;
    host->used += slot == host->used;
    host->taken[slot] = true;
    *pending = &host->requests[slot];
    return *pending;
}

static int start_send(void *self, int rank, int tag, const void *data, size_t bytes, void **pending)
{
    MPI_Request *request = take_request(self, pending);
    return !request || MPI_Isend(data, (int)bytes, MPI_BYTE, rank, tag, MPI_COMM_WORLD, request);
}

static int start_receive(void *self, int rank, int tag, void *data, size_t bytes, void **pending)
{
    MPI_Request *request = take_request(self, pending);
    return !request || MPI_Irecv(data, (int)bytes, MPI_BYTE, rank, tag, MPI_COMM_WORLD, request);
}

static int test(void *self, void *pending, bool *done)
{
    struct simulated_host *host = self;
    MPI_Request *request = pending;
    *done = *request == MPI_REQUEST_NULL;
    host->taken[request - host->requests] = !*done;
    while (host->used > 0 && !host->taken[host->used - 1])
        host->used--;
    return 0;
}

static void idle(void *self)
{
    struct simulated_host *host = self;
    int which;
    MPI_Waitany(host->used, host->requests, &which, MPI_STATUS_IGNORE);
}

/* Through one rank: SimGrid's plain allgather sends a message between every pair. */
static int allgather(void *, const void *mine, void *all, size_t bytes, void **pending)
{
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    *pending = nullptr;
    return MPI_Gather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD) ||
           MPI_Bcast(all, (int)bytes * size, MPI_BYTE, 0, MPI_COMM_WORLD);
}

hiercoll_status simulated_runtime_create(struct simulated_host *host, hiercoll_runtime **runtime)
{
    static const char *const settings[] = {"HIERCOLL_NET=host", nullptr};
    char node[MPI_MAX_PROCESSOR_NAME];
    hiercoll_runtime_options options = {
        .struct_size = sizeof options,
        .exchange.allgather = allgather,
        .host = {.self = host,
                 .send = start_send,
                 .receive = start_receive,
                 .test = test,
                 .idle = idle},
        .settings = settings,
        .node_name = node,
    };
    int length;
    MPI_Get_processor_name(node, &length);
    MPI_Comm_rank(MPI_COMM_WORLD, &options.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &options.size);
    return hiercoll_runtime_create(&options, runtime);
}
