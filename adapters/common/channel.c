#include "common/channel.h"

#include <stdlib.h>

#include "common/provided.h"

/* A pending handle is a request shifted left, or the address of one of these with bit 0 set. */
struct adopted {
    MPI_Request request;
    /* Never started. Open MPI's own nonblocking collectives do not keep their communicator. */
    MPI_Request anchor;
};

static void *pack_request(MPI_Request request) { return (void *)((uintptr_t)request << 1); }

static MPI_Request unpack_request(void *pending) { return (MPI_Request)((uintptr_t)pending >> 1); }

static struct adopted *as_adopted(void *pending)
{
    return (uintptr_t)pending & 1 ? (struct adopted *)((char *)pending - 1) : nullptr;
}

void *hc_channel_adopt(MPI_Request request, MPI_Comm comm)
{
    struct adopted *adopted = malloc(sizeof *adopted);
    if (!adopted || PMPI_Recv_init(nullptr, 0, MPI_BYTE, 0, 0, comm, &adopted->anchor)) {
        free(adopted);
        return nullptr;
    }
    adopted->request = request;
    return (char *)adopted + 1;
}

static void free_adopted(struct adopted *adopted)
{
    hc_host.Request_free(&adopted->anchor);
    free(adopted);
}

static void channel_progress(void *) { hc_family_progress(); }

/* Hosts queue eager messages without limit, so now and then a send waits for its receive. The
 * intervals vary, so that no regular pattern of peers escapes. */
static bool must_wait(size_t bytes)
{
    /* A host on UCX keeps even the shortest message in a buffer of 8 KiB, and over TCP one of
     * more than 1 KiB in a buffer of 64 KiB. Those come 128 at a time, and one batch is enough. */
    enum { INTERVAL = 2 << 20, SHORT = 1000, CHARGE = 8 << 10, LONG_CHARGE = 2 * INTERVAL / 128 };
    static thread_local size_t sent;
    static thread_local unsigned seed;
    sent += bytes > SHORT && CHARGE + bytes < LONG_CHARGE ? LONG_CHARGE : CHARGE + bytes;
    if (sent < 2 * INTERVAL)
        return false;
    sent = (size_t)rand_r(&seed) % INTERVAL;
    return true;
}

static int channel_send(void *, int rank, int tag, const void *data, size_t bytes, void **pending)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int code = (must_wait(bytes) ? PMPI_Issend : PMPI_Isend)(data, (int)bytes, MPI_BYTE, rank, tag,
                                                             hc_process.channel, &request);
    *pending = pack_request(request);
    return code;
}

static int channel_receive(void *, int rank, int tag, void *data, size_t bytes, void **pending)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int code = PMPI_Irecv(data, (int)bytes, MPI_BYTE, rank, tag, hc_process.channel, &request);
    *pending = pack_request(request);
    return code;
}

static int channel_test(void *, void *pending, bool *done)
{
    struct adopted *adopted = as_adopted(pending);
    MPI_Request request = adopted ? adopted->request : unpack_request(pending);
    int flag = 0;
    int code = hc_family_test(&request, &flag);
    *done = flag;
    if (adopted && (flag || code))
        free_adopted(adopted);
    return code;
}

/* MPI can take back a receive that has not matched. Anything else is left to finish by itself. */
static void channel_cancel(void *, void *pending)
{
    struct adopted *adopted = as_adopted(pending);
    if (adopted) {
        free(adopted);
        return;
    }
    MPI_Request request = unpack_request(pending);
    int flag = 0;
    hc_host.Cancel(&request);
    if (hc_family_test(&request, &flag) == MPI_SUCCESS && !flag)
        hc_host.Request_free(&request);
}

hiercoll_host hc_channel_host(void)
{
    return (hiercoll_host){.progress = channel_progress,
                           .send = channel_send,
                           .receive = channel_receive,
                           .test = channel_test,
                           .cancel = channel_cancel};
}

static int channel_allgather(void *, const void *mine, void *all, size_t bytes, void **pending)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int code = hc_host.Iallgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE,
                                  hc_process.channel, &request);
    *pending = pack_request(request);
    return code;
}

hiercoll_exchange hc_channel_exchange(void)
{
    return (hiercoll_exchange){.allgather = channel_allgather};
}
