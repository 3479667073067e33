/* The receiving end of multicast. */
#include "core/log.h"
#include "transports/verbs/multicast.h"

#include <stdlib.h>
#include <string.h>

/* One per sender and tag. The sender opens a new flow only when the last has been consumed. */
struct hc_inflow {
    struct hc_writer writer;
    LIST_ENTRY(hc_inflow) link;
    struct hc_transfers receives;
    uint32_t tag;
    uint32_t id; /* 0 before the first flow */
    struct hc_flow_state state;
    uint32_t told;   /* the `consumed` that the sender knows */
    uint32_t probed; /* the sender wants to hear when `consumed` gets here */
    struct hc_record *held[HC_WINDOW];
};

static void write_state(struct hc_verbs *, struct hc_writer *writer, struct hc_record *record)
{
    struct hc_inflow *flow = (struct hc_inflow *)writer;
    *record = (struct hc_record){.kind = HC_STATE, .id = flow->id, .length = sizeof flow->state};
    memcpy(record->data, &flow->state, sizeof flow->state);
    flow->told = flow->state.consumed;
}

static struct hc_inflow *find(struct hc_peer *peer, uint32_t tag)
{
    struct hc_inflow *flow = LIST_FIRST(&peer->inflows);
    while (flow && flow->tag != tag)
        flow = LIST_NEXT(flow, link);
    return flow;
}

static struct hc_inflow *find_or_add(struct hc_verbs *verbs, struct hc_peer *peer, uint32_t tag)
{
    struct hc_inflow *flow = find(peer, tag);
    if (flow)
        return flow;
    flow = malloc(sizeof *flow);
    if (!flow) {
        hc_peer_fail(verbs, peer, HIERCOLL_ERR_NO_MEMORY, "no memory for its multicast");
        return nullptr;
    }
    *flow = (struct hc_inflow){.writer.write = write_state, .tag = tag};
    TAILQ_INIT(&flow->receives);
    LIST_INSERT_HEAD(&peer->inflows, flow, link);
    return flow;
}

static void drop(struct hc_inflow *flow, uint32_t sequence)
{
    free(flow->held[sequence % HC_WINDOW]);
    flow->held[sequence % HC_WINDOW] = nullptr;
    flow->state.held &= ~hc_piece_bit(sequence);
}

static void drop_all(struct hc_inflow *flow)
{
    for (uint32_t sequence = 0; sequence < HC_WINDOW; sequence++)
        drop(flow, sequence);
}

static void consume(struct hc_verbs *verbs, struct hc_peer *peer, struct hc_inflow *flow,
                    const struct hc_record *piece)
{
    hc_transfer_unpack(verbs, TAILQ_FIRST(&flow->receives), piece);
    drop(flow, flow->state.consumed++);
    if (flow->state.consumed - flow->told >= HC_WINDOW / 4 || flow->state.consumed == flow->probed)
        hc_writer_queue(verbs, peer, &flow->writer);
}

static void consume_held(struct hc_verbs *verbs, struct hc_peer *peer, struct hc_inflow *flow)
{
    while (!TAILQ_EMPTY(&flow->receives) && flow->held[flow->state.consumed % HC_WINDOW])
        consume(verbs, peer, flow, flow->held[flow->state.consumed % HC_WINDOW]);
}

static void take_piece(struct hc_verbs *verbs, struct hc_peer *peer, struct hc_inflow *flow,
                       const struct hc_record *piece)
{
    struct hc_flow_state *state = &flow->state;
    if (piece->sequence - state->consumed >= HC_WINDOW || flow->held[piece->sequence % HC_WINDOW])
        return; /* a duplicate */
    if (hc_precedes(state->known, piece->sequence))
        hc_writer_queue(verbs, peer, &flow->writer);
    if (!hc_precedes(piece->sequence, state->known))
        state->known = piece->sequence + 1;

    if (piece->sequence == state->consumed && !TAILQ_EMPTY(&flow->receives)) {
        consume(verbs, peer, flow, piece);
        consume_held(verbs, peer, flow);
        return;
    }
    struct hc_record *copy = malloc(hc_record_size(piece));
    if (!copy) {
        hc_peer_fail(verbs, peer, HIERCOLL_ERR_NO_MEMORY, "no memory for its multicast");
        return;
    }
    flow->held[piece->sequence % HC_WINDOW] = memcpy(copy, piece, hc_record_size(piece));
    state->held |= hc_piece_bit(piece->sequence);
}

static void destroy_flow(struct hc_inflow *flow)
{
    LIST_REMOVE(flow, link);
    hc_writer_withdraw(&flow->writer);
    drop_all(flow);
    free(flow);
}

static void open_flow(struct hc_verbs *verbs, struct hc_peer *peer, const struct hc_record *record)
{
    struct hc_inflow *flow = find_or_add(verbs, peer, record->tag);
    if (!flow)
        return;
    drop_all(flow);
    flow->id = record->id;
    flow->state = (struct hc_flow_state){.member = record->sequence};
    flow->told = flow->probed = 0;
    hc_multicast_attach(verbs);
    hc_writer_queue(verbs, peer, &flow->writer);
}

void hc_inflow_record(struct hc_verbs *verbs, struct hc_peer *peer, const struct hc_record *record)
{
    if (record->kind == HC_OPEN) {
        open_flow(verbs, peer, record);
        return;
    }
    struct hc_inflow *flow = find(peer, record->tag);
    if (!flow || flow->id != record->id)
        return; /* for other ranks, or late */
    if (record->kind == HC_PIECE) {
        take_piece(verbs, peer, flow, record);
        return;
    }
    if (record->kind == HC_CLOSE) {
        if (TAILQ_EMPTY(&flow->receives))
            destroy_flow(flow);
        return;
    }
    flow->probed = record->sequence;
    if (hc_precedes(flow->state.known, flow->probed))
        flow->state.known = flow->probed;
    hc_writer_queue(verbs, peer, &flow->writer);
}

hiercoll_status hc_inflow_receive(struct hc_net *net, int rank, int tag, void *data, size_t bytes,
                                  void **pending)
{
    struct hc_verbs *verbs = (struct hc_verbs *)net;
    struct hc_peer *peer = &verbs->peers[rank];
    struct hc_inflow *flow = find_or_add(verbs, peer, (uint32_t)tag);
    struct hc_transfer *receive = flow ? hc_transfer_begin(verbs, peer, tag, data, bytes) : nullptr;
    if (!receive)
        return HIERCOLL_ERR_NO_MEMORY;
    hc_transfer_move(receive, &flow->receives);
    consume_held(verbs, peer, flow);
    return hc_transfer_start(verbs, receive, pending);
}

void hc_inflows_destroy(struct hc_peer *peer)
{
    for (struct hc_inflow *flow = LIST_FIRST(&peer->inflows), *next; flow; flow = next) {
        next = LIST_NEXT(flow, link);
        destroy_flow(flow);
    }
}
