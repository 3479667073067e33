#include "core/settings.h"
#include "transports/ucx/ucx.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { LEAST_MEMLOCK = 512 << 20 };

static bool succeeded(ucs_status_t status, const char *call, char why[HC_NET_TEXT])
{
    return status == UCS_OK || hc_net_because(why, "%s: %s", call, ucs_status_string(status));
}

/* `transports`, if given, replaces UCX's own choice. */
static bool start_ucp(const char *transports, int ranks, ucp_context_h *context,
                      char why[HC_NET_TEXT])
{
    ucp_config_t *config;
    if (!succeeded(ucp_config_read("HIERCOLL", nullptr, &config), "ucp_config_read", why))
        return false;
    if (transports)
        ucp_config_modify(config, "TLS", transports);
    /* Over TCP a copy costs less than a rendezvous up to about here, and not only up to 20 KiB. */
    if (!hc_net_has_rdma_device() && !getenv("UCX_RNDV_THRESH") &&
        !getenv("HIERCOLL_UCX_RNDV_THRESH"))
        ucp_config_modify(config, "RNDV_THRESH", "300K");
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES |
                                         UCP_PARAM_FIELD_TAG_SENDER_MASK |
                                         UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
                           .features = UCP_FEATURE_TAG,
                           .tag_sender_mask = hc_ucx_tag(HC_UCX_DATA, INT32_MAX, 0),
                           .estimated_num_eps = (size_t)ranks};
    ucp_context_h created;
    ucs_status_t status = ucp_init(&params, config, &created);
    ucp_config_release(config);
    if (status == UCS_OK)
        *context = created;
    return succeeded(status, "ucp_init", why);
}

/* Names the first RDMA resource, or else TCP. UCP tells which ones it uses only as text, in lines
 * that end "transport/device". */
static bool describe(ucp_context_h context, char text[HC_NET_TEXT])
{
    static const char *const rdma_transports[] = {" rc_", " dc_", " ud_", " srd/"};
    char *info = nullptr;
    size_t length;
    FILE *stream = open_memstream(&info, &length);
    if (stream) {
        ucp_context_print_info(context, stream);
        (void)fclose(stream);
    }
    const char *found = nullptr;
    for (size_t i = 0; info && !found && i < sizeof rdma_transports / sizeof *rdma_transports; i++)
        found = strstr(info, rdma_transports[i]);
    const char *resource = found ? found : " on no RDMA device";
    hc_net_because(text, "UCX %s%.*s", ucp_get_version_string(), (int)strcspn(resource, "\n"),
                   resource);
    free(info);
    return found != nullptr;
}

/* UCX registers memory as it goes, and once that fails it retries for ever. So under a low memlock
 * limit it must keep off RDMA devices. The outcome gets the description, or the reason. */
static bool create_context(const struct hc_settings *settings, int ranks, ucp_context_h *context,
                           struct hc_net_outcome *outcome)
{
    bool chosen = getenv("UCX_TLS") || getenv("HIERCOLL_UCX_TLS");
    if (!start_ucp(chosen || settings->shm ? nullptr : "^sm", ranks, context, outcome->text))
        return false;
    outcome->rdma = describe(*context, outcome->text);
    struct rlimit limit;
    if (!outcome->rdma || getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur >= LEAST_MEMLOCK)
        return true;
    ucp_cleanup(*context);
    *context = nullptr;
    outcome->rdma = false;
    bool started =
        !chosen && start_ucp(settings->shm ? "^ib" : "^ib,sm", ranks, context, outcome->text);
    hc_net_because(outcome->text,
                   "the memlock limit (ulimit -l) is %zu KiB, and UCX needs %d KiB to use RDMA",
                   (size_t)limit.rlim_cur >> 10, LEAST_MEMLOCK >> 10);
    return started;
}

static bool ucx_probe(const struct hc_settings *settings, char text[HC_NET_TEXT])
{
    ucp_context_h context = nullptr;
    struct hc_net_outcome outcome;
    bool usable = create_context(settings, 1, &context, &outcome);
    if (usable)
        ucp_cleanup(context);
    hc_net_because(text, "%s", outcome.text);
    return usable;
}

static bool create_worker(struct hc_ucx *ucx, char why[HC_NET_TEXT])
{
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucp_worker_h worker;
    if (!succeeded(ucp_worker_create(ucx->context, &params, &worker), "ucp_worker_create", why))
        return false;
    ucx->worker = worker;
    return true;
}

void hc_ucx_destroy_worker(struct hc_ucx *ucx)
{
    if (!ucx->worker)
        return;
    for (int rank = 0; rank < ucx->setup->size; rank++) {
        hc_ucx_disconnect(ucx, &ucx->peers[rank], false);
        if (ucx->peers[rank].failure == HIERCOLL_OK)
            ucx->peers[rank].failure = HIERCOLL_ERR_TRANSPORT;
    }
    for (struct hc_ucx_transfer *transfer = LIST_FIRST(&ucx->pending); transfer;
         transfer = LIST_NEXT(transfer, link)) {
        ucp_request_free(transfer->request);
        transfer->request = nullptr;
    }
    ucp_worker_destroy(ucx->worker);
    ucx->worker = nullptr;
}

static void destroy(struct hc_ucx *ucx)
{
    ucx->closing = true;
    while (!LIST_EMPTY(&ucx->pending))
        ucx->net.cancel(&ucx->net, LIST_FIRST(&ucx->pending));
    if (ucx->worker)
        hc_ucx_look_for_losses(ucx); /* UCX warns of pings that nobody took */
    hc_ucx_destroy_worker(ucx);
    if (ucx->context)
        ucp_cleanup(ucx->context);
    for (struct hc_ucx_transfer *transfer = LIST_FIRST(&ucx->idle), *next; transfer;
         transfer = next) {
        next = LIST_NEXT(transfer, link);
        free(transfer);
    }
    free(ucx->addresses);
    free(ucx->peers);
    free(ucx);
}

/* Closing an endpoint takes an answer from its peer, so nobody leaves until all have closed. */
void hc_ucx_close(struct hc_net *net, bool orderly)
{
    struct hc_ucx *ucx = (struct hc_ucx *)net;
    char why[HC_NET_TEXT] = "";
    ucx->closing = true;
    if (orderly && hc_net_agree(ucx->setup, true, why, net) == HIERCOLL_OK) {
        for (int rank = 0; rank < ucx->setup->size; rank++)
            hc_ucx_disconnect(ucx, &ucx->peers[rank], ucx->peers[rank].failure == HIERCOLL_OK);
        hc_net_agree(ucx->setup, true, why, net);
    }
    destroy(ucx);
}

static struct hc_ucx *create(const struct hc_net_setup *setup, struct hc_net_outcome *outcome)
{
    struct hc_ucx *ucx = malloc(sizeof *ucx);
    struct hc_ucx_peer *peers = calloc((size_t)setup->size, sizeof *peers);
    if (!ucx || !peers) {
        free(ucx);
        free(peers);
        hc_net_because(outcome->text, "out of memory");
        return nullptr;
    }
    *ucx = (struct hc_ucx){.net = hc_ucx_methods, .setup = setup, .peers = peers, .lost = -1};
    if (create_context(setup->settings, setup->size, &ucx->context, outcome) &&
        create_worker(ucx, outcome->text))
        return ucx;
    destroy(ucx);
    return nullptr;
}

static hiercoll_status share_addresses(const struct hc_net_setup *setup, struct hc_ucx *ucx,
                                       char why[HC_NET_TEXT])
{
    ucp_address_t *address = nullptr;
    size_t length = 0, stride = 0;
    bool able = ucx && succeeded(ucp_worker_get_address(ucx->worker, &address, &length),
                                 "ucp_worker_get_address", why);
    void *addresses;
    hiercoll_status status = hc_net_share(setup, able, why, address, length, &addresses, &stride);
    if (able) {
        ucp_worker_release_address(ucx->worker, address);
        ucx->addresses = addresses;
        ucx->address_stride = stride;
    }
    return status;
}

static hiercoll_status ucx_open(const struct hc_net_setup *setup, bool,
                                struct hc_net_outcome *outcome)
{
    struct hc_ucx *ucx = create(setup, outcome);
    hiercoll_status status = share_addresses(setup, ucx, outcome->text);
    if (!ucx)
        return status;
    ucx->closing = true; /* for silence */
    if (status == HIERCOLL_OK)
        status = hc_net_check_reach(setup, &ucx->net, outcome->text);
    ucx->closing = false;
    if (status != HIERCOLL_OK) {
        destroy(ucx);
        return status;
    }
    outcome->net = &ucx->net;
    return HIERCOLL_OK;
}

const struct hc_net_driver hiercoll_net_driver = {HC_VERSION, ucx_probe, ucx_open};
