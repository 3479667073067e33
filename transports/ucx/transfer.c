#include "core/log.h"
#include "transports/ucx/ucx.h"

#include <sched.h>
#include <stdlib.h>

enum {
    LOOK_MICROSECONDS = 200000,
    AWAIT_MICROSECONDS = 1000000,
    /* UCX keeps any amount of data that has no receive yet. */
    ALLOWANCE = 2 << 20,
};

/* Taken before a transfer starts, since one that has started can't always be called back. */
static struct hc_ucx_transfer *spare_transfer(struct hc_ucx *ucx)
{
    if (LIST_EMPTY(&ucx->idle)) {
        struct hc_ucx_transfer *transfer = malloc(sizeof *transfer);
        if (transfer)
            LIST_INSERT_HEAD(&ucx->idle, transfer, link);
    }
    return LIST_FIRST(&ucx->idle);
}

static hiercoll_status track(struct hc_ucx *ucx, struct hc_ucx_transfer started, void **pending)
{
    if (UCS_PTR_IS_ERR(started.request))
        return hc_ucx_fail(ucx, started.rank, UCS_PTR_STATUS(started.request));
    if (started.request) {
        struct hc_ucx_transfer *transfer = LIST_FIRST(&ucx->idle);
        LIST_REMOVE(transfer, link);
        *transfer = started;
        transfer->since = ucx->looks;
        LIST_INSERT_HEAD(&ucx->pending, transfer, link);
        *pending = transfer;
    }
    return HIERCOLL_OK;
}

static void retire(struct hc_ucx *ucx, struct hc_ucx_transfer *transfer)
{
    if (transfer->request)
        ucp_request_free(transfer->request);
    LIST_REMOVE(transfer, link);
    LIST_INSERT_HEAD(&ucx->idle, transfer, link);
}

/* Now and then a send waits for its receive, which bounds how far this rank runs ahead. The
 * intervals vary, so that no regular pattern of tags escapes. */
static bool must_wait(struct hc_ucx *ucx, struct hc_ucx_peer *peer, size_t bytes)
{
    peer->allowance -= (int64_t)hc_net_charge(bytes);
    if (peer->allowance >= -ALLOWANCE)
        return false;
    peer->allowance = rand_r(&ucx->seed) % ALLOWANCE;
    return true;
}

static hiercoll_status ucx_send(struct hc_net *net, int rank, int tag, const void *data,
                                size_t bytes, void **pending)
{
    struct hc_ucx *ucx = (struct hc_ucx *)net;
    *pending = nullptr;
    ucp_ep_h endpoint = hc_ucx_endpoint(ucx, rank);
    if (!endpoint)
        return ucx->peers[rank].failure;
    if (!spare_transfer(ucx))
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory to send to rank %d", rank);
    ucp_tag_t full_tag = hc_ucx_tag(HC_UCX_DATA, ucx->setup->rank, tag);
    ucp_request_param_t params = {.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                  .memory_type = UCS_MEMORY_TYPE_HOST};
    void *request = must_wait(ucx, &ucx->peers[rank], bytes)
                        ? ucp_tag_send_sync_nbx(endpoint, data, bytes, full_tag, &params)
                        : ucp_tag_send_nbx(endpoint, data, bytes, full_tag, &params);
    return track(ucx, (struct hc_ucx_transfer){.request = request, .rank = rank}, pending);
}

static hiercoll_status ucx_receive(struct hc_net *net, int rank, int tag, void *data, size_t bytes,
                                   void **pending)
{
    struct hc_ucx *ucx = (struct hc_ucx *)net;
    *pending = nullptr;
    if (!ucx->worker)
        return HIERCOLL_ERR_TRANSPORT;
    if (!spare_transfer(ucx))
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory to receive from rank %d", rank);
    /* Always with a request, which has the size that arrived. */
    ucp_request_param_t params = {.op_attr_mask =
                                      UCP_OP_ATTR_FIELD_MEMORY_TYPE | UCP_OP_ATTR_FLAG_NO_IMM_CMPL,
                                  .memory_type = UCS_MEMORY_TYPE_HOST};
    void *request = ucp_tag_recv_nbx(ucx->worker, data, bytes, hc_ucx_tag(HC_UCX_DATA, rank, tag),
                                     ~(ucp_tag_t)0, &params);
    struct hc_ucx_transfer started = {
        .request = request, .bytes = bytes, .rank = rank, .receiving = true};
    return track(ucx, started, pending);
}

bool hc_ucx_await(struct hc_ucx *ucx, void *request)
{
    int64_t deadline = hc_net_microseconds() + AWAIT_MICROSECONDS;
    while (ucp_request_check_status(request) == UCS_INPROGRESS) {
        if (hc_net_microseconds() > deadline)
            return false;
        if (!ucp_worker_progress(ucx->worker))
            sched_yield();
    }
    return true;
}

/* UCX can cancel only a receive that has not been matched. Anything else ends with its endpoint,
 * or failing that with the worker. */
static void ucx_cancel(struct hc_net *net, void *pending)
{
    struct hc_ucx *ucx = (struct hc_ucx *)net;
    struct hc_ucx_transfer *transfer = pending;
    if (transfer->request && transfer->receiving)
        ucp_request_cancel(ucx->worker, transfer->request);
    if (transfer->request && ucp_request_check_status(transfer->request) == UCS_INPROGRESS) {
        hc_ucx_endpoint(ucx, transfer->rank);
        hc_ucx_disconnect(ucx, &ucx->peers[transfer->rank], false);
        if (!hc_ucx_await(ucx, transfer->request))
            hc_ucx_destroy_worker(ucx);
    }
    retire(ucx, transfer);
}

static hiercoll_status ucx_test(struct hc_net *net, void *pending, bool *done)
{
    struct hc_ucx *ucx = (struct hc_ucx *)net;
    struct hc_ucx_transfer *transfer = pending;
    int rank = transfer->rank;
    ucp_tag_recv_info_t info = {};
    ucs_status_t status = !transfer->request ? UCS_INPROGRESS
                          : transfer->receiving
                              ? ucp_tag_recv_request_test(transfer->request, &info)
                              : ucp_request_check_status(transfer->request);
    *done = status != UCS_INPROGRESS;
    if (!*done) {
        hiercoll_status failure = ucx->peers[rank].failure;
        if (failure != HIERCOLL_OK)
            ucx_cancel(net, transfer);
        return failure;
    }
    size_t expected = transfer->bytes;
    retire(ucx, transfer);
    if (status == UCS_ERR_MESSAGE_TRUNCATED || (status == UCS_OK && info.length != expected))
        return HC_FAIL(HIERCOLL_ERR_MISMATCH, "rank %d sent %zu bytes where rank %d expected %zu",
                       rank, info.length, ucx->setup->rank, expected);
    return status == UCS_OK ? HIERCOLL_OK : hc_ucx_fail(ucx, rank, status);
}

static void ucx_progress(struct hc_net *net)
{
    struct hc_ucx *ucx = (struct hc_ucx *)net;
    if (!ucx->worker || ucp_worker_progress(ucx->worker))
        return;
    int64_t now = hc_net_microseconds();
    if (now >= ucx->next_look) {
        ucx->next_look = now + LOOK_MICROSECONDS;
        hc_ucx_look_for_losses(ucx);
    }
}

const struct hc_net hc_ucx_methods = {.name = "ucx",
                                      .send = ucx_send,
                                      .receive = ucx_receive,
                                      .test = ucx_test,
                                      .cancel = ucx_cancel,
                                      .progress = ucx_progress,
                                      .close = hc_ucx_close};
