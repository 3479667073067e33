/* Endpoints, and finding out that a rank is gone.
 *
 * UCX reports a dead rank only to those that send to it. So a rank that has waited for a while
 * pings the one it waits for. A rank that knows of a loss answers pings with the news, since it may
 * have given up the collective that the other is waiting in. */
#include "core/log.h"
#include "transports/ucx/ucx.h"

enum { LOOKS_BEFORE_PING = 4 };

static bool is_loss(ucs_status_t cause)
{
    return UCS_IS_ENDPOINT_ERROR(cause) || UCS_IS_LINK_ERROR(cause) ||
           cause == UCS_ERR_CONNECTION_RESET || cause == UCS_ERR_NOT_CONNECTED ||
           cause == UCS_ERR_UNREACHABLE;
}

hiercoll_status hc_ucx_fail(struct hc_ucx *ucx, int rank, ucs_status_t cause)
{
    struct hc_ucx_peer *peer = &ucx->peers[rank];
    if (peer->failure != HIERCOLL_OK)
        return peer->failure;
    peer->failure = is_loss(cause) ? HIERCOLL_ERR_PEER_LOST : HIERCOLL_ERR_TRANSPORT;
    if (ucx->lost < 0)
        ucx->lost = rank;
    if (!ucx->closing)
        hc_log("rank %d lost its UCX connection to rank %d: %s", ucx->setup->rank, rank,
               ucs_status_string(cause));
    return peer->failure;
}

static void endpoint_failed(void *argument, ucp_ep_h, ucs_status_t cause)
{
    struct hc_ucx_peer *peer = argument;
    hc_ucx_fail(peer->ucx, (int)(peer - peer->ucx->peers), cause);
}

ucp_ep_h hc_ucx_endpoint(struct hc_ucx *ucx, int rank)
{
    struct hc_ucx_peer *peer = &ucx->peers[rank];
    if (!peer->endpoint && peer->failure == HIERCOLL_OK) {
        peer->ucx = ucx;
        ucp_ep_params_t params = {
            .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                          UCP_EP_PARAM_FIELD_ERR_HANDLER,
            .address = (ucp_address_t *)(ucx->addresses + (size_t)rank * ucx->address_stride),
            .err_mode = UCP_ERR_HANDLING_MODE_PEER,
            .err_handler = {endpoint_failed, peer}};
        ucp_ep_h endpoint;
        ucs_status_t status = ucp_ep_create(ucx->worker, &params, &endpoint);
        if (status == UCS_OK)
            peer->endpoint = endpoint;
        else
            hc_ucx_fail(ucx, rank, status);
    }
    return peer->failure == HIERCOLL_OK ? peer->endpoint : nullptr;
}

void hc_ucx_disconnect(struct hc_ucx *ucx, struct hc_ucx_peer *peer, bool flush)
{
    if (!peer->endpoint)
        return;
    ucp_request_param_t params = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                  .flags = flush ? 0 : UCP_EP_CLOSE_FLAG_FORCE};
    void *request = ucp_ep_close_nbx(peer->endpoint, &params);
    peer->endpoint = nullptr;
    if (peer->failure == HIERCOLL_OK)
        peer->failure = HIERCOLL_ERR_TRANSPORT;
    if (UCS_PTR_IS_PTR(request)) {
        hc_ucx_await(ucx, request);
        ucp_request_free(request);
    }
    if (peer->ping)
        ucp_request_free(peer->ping);
    peer->ping = nullptr;
}

/* Returns the request, if it is pending. */
static void *signal_peer(struct hc_ucx *ucx, int rank, enum hc_ucx_kind kind, int value)
{
    ucp_ep_h endpoint = hc_ucx_endpoint(ucx, rank);
    if (!endpoint)
        return nullptr;
    void *request = ucp_tag_send_nbx(
        endpoint, nullptr, 0, hc_ucx_tag(kind, ucx->setup->rank, value), &(ucp_request_param_t){});
    if (UCS_PTR_IS_ERR(request))
        hc_ucx_fail(ucx, rank, UCS_PTR_STATUS(request));
    return UCS_PTR_IS_PTR(request) ? request : nullptr;
}

static void ping(struct hc_ucx *ucx, int rank)
{
    struct hc_ucx_peer *peer = &ucx->peers[rank];
    if (ucx->looks - peer->pinged < LOOKS_BEFORE_PING)
        return;
    if (peer->ping && ucp_request_check_status(peer->ping) == UCS_INPROGRESS)
        return;
    if (peer->ping)
        ucp_request_free(peer->ping);
    peer->pinged = ucx->looks;
    peer->ping = signal_peer(ucx, rank, HC_UCX_PING, 0);
}

static bool take_signal(struct hc_ucx *ucx, enum hc_ucx_kind kind, int *sender, int *value)
{
    ucp_tag_recv_info_t info;
    ucp_tag_message_h message = ucp_tag_probe_nb(ucx->worker, hc_ucx_tag(kind, 0, 0),
                                                 (ucp_tag_t)3 << HC_UCX_KIND_SHIFT, 1, &info);
    if (!message)
        return false;
    void *request =
        ucp_tag_msg_recv_nbx(ucx->worker, nullptr, 0, message, &(ucp_request_param_t){});
    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
    *sender = (int)(info.sender_tag >> HC_UCX_SENDER_SHIFT & INT32_MAX);
    *value = (int)(info.sender_tag & INT32_MAX);
    return *sender < ucx->setup->size;
}

static void hear_of_loss(struct hc_ucx *ucx, int teller, int lost)
{
    if (ucx->lost < 0 && !ucx->closing)
        hc_log("rank %d waits for rank %d, which has lost rank %d", ucx->setup->rank, teller, lost);
    if (ucx->lost < 0)
        ucx->lost = lost;
    if (ucx->peers[teller].failure == HIERCOLL_OK)
        ucx->peers[teller].failure = HIERCOLL_ERR_PEER_LOST;
}

static void tell_of_loss(struct hc_ucx *ucx)
{
    for (int rank = 0; rank < ucx->setup->size; rank++) {
        if (!ucx->peers[rank].waits_for_me)
            continue;
        ucx->peers[rank].waits_for_me = false;
        void *request = signal_peer(ucx, rank, HC_UCX_LOSS, ucx->lost);
        if (request)
            ucp_request_free(request);
    }
}

void hc_ucx_look_for_losses(struct hc_ucx *ucx)
{
    int sender, value;
    ucx->looks++;
    while (take_signal(ucx, HC_UCX_PING, &sender, &value))
        ucx->peers[sender].waits_for_me = true;
    while (take_signal(ucx, HC_UCX_LOSS, &sender, &value))
        hear_of_loss(ucx, sender, value);
    if (ucx->closing)
        return;
    if (ucx->lost >= 0)
        tell_of_loss(ucx);
    for (struct hc_ucx_transfer *transfer = LIST_FIRST(&ucx->pending); transfer;
         transfer = LIST_NEXT(transfer, link))
        if (ucx->looks - transfer->since > LOOKS_BEFORE_PING &&
            ucp_request_check_status(transfer->request) == UCS_INPROGRESS)
            ping(ucx, transfer->rank);
}
