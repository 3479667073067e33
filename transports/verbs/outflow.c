/* The sending end of multicast. A send is complete once its last piece is in the window. */
#include "core/log.h"
#include "transports/verbs/multicast.h"

#include <stdlib.h>
#include <string.h>

/* The pause before a probe. A probe costs a message per receiver, so it must be rare. */
enum { BLOCKED_MICROSECONDS = 1000, IDLE_MICROSECONDS = 10000 };

enum { IDLE_FLOWS = 64 }; /* that stay open */

struct member {
    struct hc_writer writer;
    struct hc_outflow *flow;
    struct hc_peer *peer;
    uint32_t consumed;
    uint32_t covered; /* it has every piece before this one, or will get it through its ring */
    uint32_t repairs; /* pieces to write to it, as hc_piece_bit */
    bool invited, ready, probe_due;
};

struct hc_outflow {
    LIST_ENTRY(hc_outflow) link, busy_link;
    struct hc_outflow *successor; /* for this tag, with other ranks */
    struct hc_transfers sends;
    uint32_t tag, id;
    bool busy, open, closing;
    hiercoll_status failure;
    uint32_t oldest, next, probed;
    int64_t last_sent;
    struct {
        struct hc_record *piece;
        int wanted_by;
    } window[HC_WINDOW];
    int count;
    int unready; /* members that have not answered the OPEN, or not been sent the CLOSE */
    struct member members[];
};

/* ---- What goes through a member's ring ---- */

static void write_to_member(struct hc_verbs *verbs, struct hc_writer *writer,
                            struct hc_record *record)
{
    struct member *member = (struct member *)writer;
    struct hc_outflow *flow = member->flow;
    *record = (struct hc_record){
        .kind = HC_PROBE, .tag = flow->tag, .id = flow->id, .sequence = flow->probed};
    if (flow->closing) {
        record->kind = HC_CLOSE;
        flow->unready--;
        return;
    }
    if (!member->invited) {
        member->invited = true;
        record->kind = HC_OPEN;
        record->sequence = (uint32_t)(member - flow->members);
    } else if (member->repairs) {
        uint32_t sequence = member->consumed;
        while (!(member->repairs & hc_piece_bit(sequence)))
            sequence++;
        member->repairs &= ~hc_piece_bit(sequence);
        const struct hc_record *piece = flow->window[sequence % HC_WINDOW].piece;
        memcpy(record, piece, hc_record_size(piece));
    } else {
        member->probe_due = false;
    }
    if (member->repairs || member->probe_due)
        hc_writer_queue(verbs, member->peer, writer);
}

static void note_consumed(struct hc_outflow *flow, struct member *member, uint32_t consumed)
{
    for (; hc_precedes(member->consumed, consumed); member->consumed++) {
        member->repairs &= ~hc_piece_bit(member->consumed);
        flow->window[member->consumed % HC_WINDOW].wanted_by--;
    }
    for (; flow->oldest != flow->next && flow->window[flow->oldest % HC_WINDOW].wanted_by == 0;
         flow->oldest++)
        free(flow->window[flow->oldest % HC_WINDOW].piece);
}

void hc_outflow_state(struct hc_verbs *verbs, const struct hc_record *record)
{
    struct hc_flow_state state;
    memcpy(&state, record->data, sizeof state);
    struct hc_outflow *flow = LIST_FIRST(&verbs->multicast->busy);
    while (flow && flow->id != record->id)
        flow = LIST_NEXT(flow, busy_link);
    if (!flow || flow->closing || state.member >= (uint32_t)flow->count ||
        hc_precedes(flow->next, state.known) || hc_precedes(state.known, state.consumed))
        return;
    struct member *member = &flow->members[state.member];
    flow->unready -= !member->ready;
    member->ready = true;
    note_consumed(flow, member, state.consumed);

    if (hc_precedes(member->covered, member->consumed))
        member->covered = member->consumed;
    for (; hc_precedes(member->covered, state.known); member->covered++)
        member->repairs |= hc_piece_bit(member->covered) & ~state.held;
    if (member->repairs)
        hc_writer_queue(verbs, member->peer, &member->writer);
    else if (!member->probe_due)
        hc_writer_withdraw(&member->writer);
}

/* ---- A flow's life ---- */

static void set_busy(struct hc_verbs *verbs, struct hc_outflow *flow, bool busy)
{
    if (busy && !flow->busy)
        LIST_INSERT_HEAD(&verbs->multicast->busy, flow, busy_link);
    if (!busy && flow->busy)
        LIST_REMOVE(flow, busy_link);
    flow->busy = busy;
}

/* Sends OPEN, or CLOSE. */
static void announce(struct hc_verbs *verbs, struct hc_outflow *flow)
{
    flow->open = true;
    flow->unready = flow->count;
    set_busy(verbs, flow, true);
    for (int i = 0; i < flow->count; i++)
        hc_writer_queue(verbs, flow->members[i].peer, &flow->members[i].writer);
}

static void destroy_flow(struct hc_verbs *verbs, struct hc_outflow *flow)
{
    for (int i = 0; i < flow->count; i++)
        hc_writer_withdraw(&flow->members[i].writer);
    for (; flow->oldest != flow->next; flow->oldest++)
        free(flow->window[flow->oldest % HC_WINDOW].piece);
    set_busy(verbs, flow, false);
    LIST_REMOVE(flow, link);
    free(flow);
}

static bool can_send_piece(const struct hc_verbs *verbs, const struct hc_outflow *flow)
{
    return flow->open && flow->unready == 0 && flow->next - flow->oldest < HC_WINDOW &&
           verbs->free_count > HC_SEND_BUFFERS / 4; /* the rest is for the rings */
}

static void send_piece(struct hc_verbs *verbs, struct hc_outflow *flow, struct hc_transfer *send)
{
    uint32_t most = (128U << verbs->mtu) - (uint32_t)sizeof(struct hc_record);
    uint32_t left = send->bytes - send->moved;
    struct hc_record *piece = malloc(sizeof *piece + (left < most ? left : most));
    if (!piece) {
        flow->failure = HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory to multicast");
        return;
    }
    *piece = (struct hc_record){.kind = HC_PIECE, .id = flow->id, .sequence = flow->next};
    hc_transfer_pack(send, piece, most);
    flow->window[flow->next % HC_WINDOW].piece = piece;
    flow->window[flow->next++ % HC_WINDOW].wanted_by = flow->count;
    memcpy(hc_send_buffer(verbs), piece, hc_record_size(piece));
    hc_multicast_post(verbs);
    flow->last_sent = hc_net_microseconds();
}

static void send_pieces(struct hc_verbs *verbs, struct hc_outflow *flow)
{
    for (int i = 0; verbs->any_failed && flow->failure == HIERCOLL_OK && i < flow->count; i++)
        flow->failure = flow->members[i].peer->failure;
    while (!TAILQ_EMPTY(&flow->sends)) {
        if (flow->failure != HIERCOLL_OK)
            hc_transfer_end(TAILQ_FIRST(&flow->sends), flow->failure);
        else if (can_send_piece(verbs, flow))
            send_piece(verbs, flow, TAILQ_FIRST(&flow->sends));
        else
            break;
    }
}

static void probe_if_stalled(struct hc_verbs *verbs, struct hc_outflow *flow, int64_t now)
{
    bool blocked = !TAILQ_EMPTY(&flow->sends) || flow->successor;
    if (now - flow->last_sent < (blocked ? BLOCKED_MICROSECONDS : IDLE_MICROSECONDS))
        return;
    /* A probe that overtook a datagram would have it sent twice. */
    bool due = flow->probed != flow->next && verbs->datagrams_posted == 0;
    if (due)
        flow->probed = flow->next;
    for (struct member *member = flow->members; member < flow->members + flow->count; member++) {
        if (member->ready && member->consumed == flow->next)
            continue;
        member->peer->awaited |= blocked;
        member->probe_due |= due;
        if (due)
            hc_writer_queue(verbs, member->peer, &member->writer);
    }
}

static void advance(struct hc_verbs *verbs, struct hc_outflow *flow, int64_t now)
{
    send_pieces(verbs, flow);
    bool drained = TAILQ_EMPTY(&flow->sends) && flow->oldest == flow->next && flow->unready == 0;
    if (!drained && flow->failure == HIERCOLL_OK) {
        if (now >= verbs->next_tick)
            probe_if_stalled(verbs, flow, now);
    } else if (flow->successor || flow->closing) {
        if (flow->successor)
            announce(verbs, flow->successor);
        destroy_flow(verbs, flow);
    } else {
        set_busy(verbs, flow, false);
    }
}

void hc_outflows_progress(struct hc_verbs *verbs, int64_t now)
{
    for (struct hc_outflow *flow = LIST_FIRST(&verbs->multicast->busy), *next; flow; flow = next) {
        next = LIST_NEXT(flow, busy_link);
        advance(verbs, flow, now);
    }
}

void hc_outflows_destroy(struct hc_verbs *verbs)
{
    for (struct hc_outflow *flow = LIST_FIRST(&verbs->multicast->outflows), *next; flow;
         flow = next) {
        next = LIST_NEXT(flow, link);
        destroy_flow(verbs, flow);
    }
}

/* ---- Sending ---- */

static bool reaches(const struct hc_outflow *flow, const int *ranks, int count, int me)
{
    int member = 0;
    for (int i = 0; i < count; i++) {
        if (ranks[i] == me)
            continue;
        if (member == flow->count || flow->members[member].peer->rank != ranks[i])
            return false;
        member++;
    }
    return member == flow->count && flow->failure == HIERCOLL_OK && !flow->closing;
}

static struct hc_outflow *create_flow(struct hc_verbs *verbs, const int *ranks, int count, int tag)
{
    struct hc_outflow *flow = calloc(1, sizeof *flow + (size_t)count * sizeof *flow->members);
    if (!flow)
        return nullptr;
    flow->tag = (uint32_t)tag;
    do
        flow->id = ++verbs->last_id;
    while (flow->id == 0);
    TAILQ_INIT(&flow->sends);
    for (int i = 0; i < count; i++)
        if (ranks[i] != verbs->setup->rank)
            flow->members[flow->count++] = (struct member){
                .writer.write = write_to_member, .flow = flow, .peer = &verbs->peers[ranks[i]]};
    LIST_INSERT_HEAD(&verbs->multicast->outflows, flow, link);
    return flow;
}

static void close_idle_flows(struct hc_verbs *verbs)
{
    int idle = 0;
    for (struct hc_outflow *flow = LIST_FIRST(&verbs->multicast->outflows); flow;
         flow = LIST_NEXT(flow, link)) {
        if (flow->open && !flow->busy && ++idle > IDLE_FLOWS) {
            flow->closing = true;
            announce(verbs, flow);
        }
    }
}

static struct hc_outflow *flow_for(struct hc_verbs *verbs, const int *ranks, int count, int tag)
{
    struct hc_outflow *last = LIST_FIRST(&verbs->multicast->outflows);
    while (last && last->tag != (uint32_t)tag)
        last = LIST_NEXT(last, link);
    if (last && last->open)
        set_busy(verbs, last, true);
    if (last && reaches(last, ranks, count, verbs->setup->rank)) {
        LIST_REMOVE(last, link);
        LIST_INSERT_HEAD(&verbs->multicast->outflows, last, link);
        return last;
    }
    close_idle_flows(verbs);
    struct hc_outflow *flow = create_flow(verbs, ranks, count, tag);
    if (last)
        last->successor = flow;
    else if (flow)
        announce(verbs, flow);
    return flow;
}

hiercoll_status hc_outflow_send(struct hc_net *net, const int *ranks, int count, int tag,
                                const void *data, size_t bytes, void **pending)
{
    struct hc_verbs *verbs = (struct hc_verbs *)net;
    *pending = nullptr;
    if (count == 0 || (count == 1 && ranks[0] == verbs->setup->rank))
        return HIERCOLL_OK;
    struct hc_outflow *flow = flow_for(verbs, ranks, count, tag);
    if (!flow)
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory to multicast");
    struct hc_transfer *send = hc_transfer_begin(verbs, nullptr, tag, data, bytes);
    if (!send)
        return HIERCOLL_ERR_NO_MEMORY;
    hc_transfer_move(send, &flow->sends);
    send_pieces(verbs, flow);
    return hc_transfer_start(verbs, send, pending);
}
