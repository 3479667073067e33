/* A message that fits a record goes at once, while the receiver has room to keep it. Any other is
 * offered, and once accepted streams through the ring: the sender copies one piece in while the
 * device moves another and the receiver copies a third out. No user's buffer is ever registered. */
#include "transports/verbs/verbs.h"

#include <stdlib.h>
#include <string.h>

static void write_data(struct hc_verbs *verbs, struct hc_writer *writer, struct hc_record *record)
{
    struct hc_transfer *send = (struct hc_transfer *)writer;
    *record = (struct hc_record){.kind = HC_DATA, .id = send->id};
    hc_transfer_pack(send, record, HC_RECORD_DATA);
    if (!send->done)
        hc_writer_queue(verbs, send->peer, writer);
}

static void write_first(struct hc_verbs *verbs, struct hc_writer *writer, struct hc_record *record)
{
    struct hc_transfer *send = (struct hc_transfer *)writer;
    if (send->bytes <= HC_RECORD_DATA && send->peer->eager_credits > 0) {
        send->peer->eager_credits--;
        *record = (struct hc_record){.kind = HC_EAGER};
        hc_transfer_pack(send, record, HC_RECORD_DATA);
        return;
    }
    send->id = ++verbs->last_id;
    *record = (struct hc_record){
        .kind = HC_OFFER, .tag = send->tag, .total = send->bytes, .id = send->id};
    hc_transfer_move(send, &send->peer->offered);
}

static void write_accept(struct hc_verbs *, struct hc_writer *writer, struct hc_record *record)
{
    *record = (struct hc_record){.kind = HC_ACCEPT, .id = ((struct hc_transfer *)writer)->id};
}

/* An offer of the wrong size is accepted too: the sender then finishes, and the receive fails. */
static void match(struct hc_verbs *verbs, struct hc_transfer *receive,
                  const struct hc_record *record)
{
    struct hc_peer *peer = receive->peer;
    if (record->kind == HC_EAGER) {
        hc_transfer_unpack(verbs, receive, record);
        peer->matched++;
        hc_ring_give_turn(verbs, peer);
        return;
    }
    receive->id = record->id;
    receive->writer.write = write_accept;
    hc_transfer_move(receive, &peer->accepted);
    hc_writer_queue(verbs, peer, &receive->writer);
}

static void match_or_keep(struct hc_verbs *verbs, struct hc_peer *peer,
                          const struct hc_record *record)
{
    struct hc_transfer *receive = TAILQ_FIRST(&peer->posted_receives);
    while (receive && receive->tag != record->tag)
        receive = TAILQ_NEXT(receive, link);
    if (receive) {
        match(verbs, receive, record);
        return;
    }
    struct hc_early *early = malloc(sizeof *early + hc_record_size(record));
    if (!early) {
        hc_peer_fail(verbs, peer, HIERCOLL_ERR_NO_MEMORY, "no memory for its message");
        return;
    }
    early->record = memcpy(early + 1, record, hc_record_size(record));
    TAILQ_INSERT_TAIL(&peer->early, early, link);
}

/* NULL if it has been cancelled. */
static struct hc_transfer *with_id(struct hc_transfers *list, uint32_t id)
{
    struct hc_transfer *transfer = TAILQ_FIRST(list);
    while (transfer && transfer->id != id)
        transfer = TAILQ_NEXT(transfer, link);
    return transfer;
}

void hc_message_record(struct hc_verbs *verbs, struct hc_peer *peer, const struct hc_record *record)
{
    if (record->kind == HC_DATA) {
        struct hc_transfer *receive = with_id(&peer->accepted, record->id);
        if (receive)
            hc_transfer_unpack(verbs, receive, record);
    } else if (record->kind == HC_ACCEPT) {
        struct hc_transfer *send = with_id(&peer->offered, record->id);
        if (send) {
            hc_transfer_move(send, nullptr);
            send->writer.write = write_data;
            hc_writer_queue(verbs, peer, &send->writer);
        }
    } else {
        match_or_keep(verbs, peer, record);
    }
}

static hiercoll_status verbs_send(struct hc_net *net, int rank, int tag, const void *data,
                                  size_t bytes, void **pending)
{
    struct hc_verbs *verbs = (struct hc_verbs *)net;
    struct hc_transfer *send = hc_transfer_begin(verbs, &verbs->peers[rank], tag, data, bytes);
    if (!send)
        return HIERCOLL_ERR_NO_MEMORY;
    send->writer.write = write_first;
    hc_writer_queue(verbs, send->peer, &send->writer);
    return hc_transfer_start(verbs, send, pending);
}

static hiercoll_status verbs_receive(struct hc_net *net, int rank, int tag, void *data,
                                     size_t bytes, void **pending)
{
    struct hc_verbs *verbs = (struct hc_verbs *)net;
    struct hc_peer *peer = &verbs->peers[rank];
    struct hc_transfer *receive = hc_transfer_begin(verbs, peer, tag, data, bytes);
    if (!receive)
        return HIERCOLL_ERR_NO_MEMORY;
    struct hc_early *early = TAILQ_FIRST(&peer->early);
    while (early && early->record->tag != receive->tag)
        early = TAILQ_NEXT(early, link);
    if (early) {
        TAILQ_REMOVE(&peer->early, early, link);
        match(verbs, receive, early->record);
        free(early);
    } else {
        hc_transfer_move(receive, &peer->posted_receives);
    }
    return hc_transfer_start(verbs, receive, pending);
}

void hc_messages_destroy(struct hc_verbs *verbs)
{
    for (int rank = 0; rank < verbs->setup->size; rank++) {
        for (struct hc_early *early = TAILQ_FIRST(&verbs->peers[rank].early), *next; early;
             early = next) {
            next = TAILQ_NEXT(early, link);
            free(early);
        }
    }
}

const struct hc_net hc_verbs_methods = {.name = "verbs",
                                        .send = verbs_send,
                                        .receive = verbs_receive,
                                        .test = hc_transfer_test,
                                        .cancel = hc_transfer_cancel,
                                        .progress = hc_verbs_progress,
                                        .close = hc_verbs_close};
