/* The life of a send or a receive, whichever way its bytes travel. */
#include "core/log.h"
#include "transports/verbs/verbs.h"

#include <stdlib.h>
#include <string.h>

struct hc_transfer *hc_transfer_begin(struct hc_verbs *verbs, struct hc_peer *peer, int tag,
                                      const void *data, size_t bytes)
{
    struct hc_transfer *transfer = LIST_FIRST(&verbs->idle);
    if (transfer)
        LIST_REMOVE(transfer, owned);
    else
        transfer = malloc(sizeof *transfer);
    if (!transfer) {
        hc_log("no memory for a transfer");
        return nullptr;
    }
    *transfer = (struct hc_transfer){
        .peer = peer, .tag = (uint32_t)tag, .data = (char *)data, .bytes = (uint32_t)bytes};
    LIST_INSERT_HEAD(&verbs->live, transfer, owned);
    if (peer)
        peer->transfers++;
    return transfer;
}

void hc_transfer_move(struct hc_transfer *transfer, struct hc_transfers *list)
{
    if (transfer->list)
        TAILQ_REMOVE(transfer->list, transfer, link);
    if (list)
        TAILQ_INSERT_TAIL(list, transfer, link);
    transfer->list = list;
}

void hc_transfer_end(struct hc_transfer *transfer, hiercoll_status status)
{
    hc_transfer_move(transfer, nullptr);
    hc_writer_withdraw(&transfer->writer);
    if (transfer->peer && !transfer->done)
        transfer->peer->transfers--;
    transfer->status = status;
    transfer->done = true;
}

void hc_transfer_pack(struct hc_transfer *transfer, struct hc_record *record, uint32_t most)
{
    uint32_t left = transfer->bytes - transfer->moved;
    record->tag = transfer->tag;
    record->total = transfer->bytes;
    record->length = (uint16_t)(left < most ? left : most);
    if (left > 0)
        memcpy(record->data, transfer->data + transfer->moved, record->length);
    transfer->moved += record->length;
    if (transfer->moved == transfer->bytes)
        hc_transfer_end(transfer, HIERCOLL_OK);
}

void hc_transfer_unpack(const struct hc_verbs *verbs, struct hc_transfer *transfer,
                        const struct hc_record *record)
{
    if (record->total != transfer->bytes || record->length > transfer->bytes - transfer->moved) {
        hc_log("rank %d sent %u bytes where rank %d expected %u", transfer->peer->rank,
               record->total, verbs->setup->rank, transfer->bytes);
        hc_transfer_end(transfer, HIERCOLL_ERR_MISMATCH);
        return;
    }
    if (record->length > 0)
        memcpy(transfer->data + transfer->moved, record->data, record->length);
    transfer->moved += record->length;
    if (transfer->moved == transfer->bytes)
        hc_transfer_end(transfer, HIERCOLL_OK);
}

void hc_transfer_cancel(struct hc_net *net, void *pending)
{
    struct hc_verbs *verbs = (struct hc_verbs *)net;
    struct hc_transfer *transfer = pending;
    hc_transfer_end(transfer, transfer->status);
    LIST_REMOVE(transfer, owned);
    LIST_INSERT_HEAD(&verbs->idle, transfer, owned);
}

hiercoll_status hc_transfer_test(struct hc_net *net, void *pending, bool *done)
{
    struct hc_transfer *transfer = pending;
    if (!transfer->done && transfer->peer && transfer->peer->failure != HIERCOLL_OK)
        hc_transfer_end(transfer, transfer->peer->failure);
    *done = transfer->done;
    if (*done)
        hc_transfer_cancel(net, transfer);
    return transfer->status;
}

hiercoll_status hc_transfer_start(struct hc_verbs *verbs, struct hc_transfer *transfer,
                                  void **pending)
{
    bool done;
    hc_ring_send(verbs);
    hiercoll_status status = hc_transfer_test(&verbs->net, transfer, &done);
    *pending = done ? nullptr : transfer;
    return status;
}

void hc_transfers_destroy(struct hc_verbs *verbs)
{
    while (!LIST_EMPTY(&verbs->live))
        hc_transfer_cancel(&verbs->net, LIST_FIRST(&verbs->live));
    for (struct hc_transfer *transfer = LIST_FIRST(&verbs->idle), *next; transfer;
         transfer = next) {
        next = LIST_NEXT(transfer, owned);
        free(transfer);
    }
}
