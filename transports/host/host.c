/* The host's own send and receive. */
#include "core/log.h"
#include "transports/driver.h"

#include <stdlib.h>

/* Remembers the peer of a pending operation, so that a failure can name it. */
struct transfer {
    void *pending;
    int peer;
    struct transfer *next_idle;
};

struct host_net {
    struct hc_net net;
    const hiercoll_host *host;
    struct transfer *idle;
};

static struct transfer *take_transfer(struct host_net *self, int peer)
{
    struct transfer *transfer = self->idle ? self->idle : calloc(1, sizeof *transfer);
    if (transfer) {
        self->idle = transfer->next_idle;
        *transfer = (struct transfer){.peer = peer};
    }
    return transfer;
}

static hiercoll_status retire(struct host_net *self, struct transfer *transfer, int error)
{
    transfer->next_idle = self->idle;
    self->idle = transfer;
    if (error)
        return HC_FAIL(HIERCOLL_ERR_TRANSPORT, "the host's transfer with rank %d failed: error %d",
                       transfer->peer, error);
    return HIERCOLL_OK;
}

static hiercoll_status started(struct host_net *self, struct transfer *transfer, int error,
                               void **pending)
{
    *pending = !error && transfer->pending ? transfer : nullptr;
    return *pending ? HIERCOLL_OK : retire(self, transfer, error);
}

static hiercoll_status host_send(struct hc_net *net, int rank, int tag, const void *data,
                                 size_t bytes, void **pending)
{
    struct host_net *self = (struct host_net *)net;
    struct transfer *transfer = take_transfer(self, rank);
    if (!transfer)
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory to send to rank %d", rank);
    int error = self->host->send(self->host->self, rank, tag, data, bytes, &transfer->pending);
    return started(self, transfer, error, pending);
}

static hiercoll_status host_receive(struct hc_net *net, int rank, int tag, void *data, size_t bytes,
                                    void **pending)
{
    struct host_net *self = (struct host_net *)net;
    struct transfer *transfer = take_transfer(self, rank);
    if (!transfer)
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory to receive from rank %d", rank);
    int error = self->host->receive(self->host->self, rank, tag, data, bytes, &transfer->pending);
    return started(self, transfer, error, pending);
}

static hiercoll_status host_test(struct hc_net *net, void *pending, bool *done)
{
    struct host_net *self = (struct host_net *)net;
    struct transfer *transfer = pending;
    *done = false;
    int error = self->host->test(self->host->self, transfer->pending, done);
    return error || *done ? retire(self, transfer, error) : HIERCOLL_OK;
}

static void host_cancel(struct hc_net *net, void *pending)
{
    struct host_net *self = (struct host_net *)net;
    struct transfer *transfer = pending;
    if (self->host->cancel)
        self->host->cancel(self->host->self, transfer->pending);
    retire(self, transfer, 0);
}

/* The core drives the host itself while it waits. */
static void host_progress(struct hc_net *) {}

static void host_close(struct hc_net *net, bool)
{
    struct host_net *self = (struct host_net *)net;
    while (self->idle) {
        struct transfer *transfer = self->idle;
        self->idle = transfer->next_idle;
        free(transfer);
    }
    free(self);
}

static bool host_probe(const struct hc_settings *, char text[HC_NET_TEXT])
{
    hc_net_because(text, "the host's own point to point, where there is a host");
    return true;
}

static hiercoll_status host_open(const struct hc_net_setup *setup, bool,
                                 struct hc_net_outcome *outcome)
{
    const hiercoll_host *host = setup->host;
    bool offered = host && host->send && host->receive && host->test;
    struct host_net *self = offered ? malloc(sizeof *self) : nullptr;
    hc_net_because(outcome->text, offered ? "out of memory" : "no host offers send and receive");
    hiercoll_status status = hc_net_agree(setup, self != nullptr, outcome->text, nullptr);
    if (status != HIERCOLL_OK || !self) {
        free(self);
        return status;
    }
    *self = (struct host_net){.net = {.name = "host",
                                      .calls_host = true,
                                      .send = host_send,
                                      .receive = host_receive,
                                      .test = host_test,
                                      .cancel = host_cancel,
                                      .progress = host_progress,
                                      .close = host_close},
                              .host = host};
    outcome->net = &self->net;
    outcome->text[0] = '\0';
    return HIERCOLL_OK;
}

const struct hc_net_driver hc_host_driver = {HC_VERSION, host_probe, host_open};
