/* Each record is an RDMA write with immediate data into the next slot of the peer's ring. The peer
 * reads the slot only once it has the completion, since the specification promises no order among
 * the bytes of a write. The immediate data, the notice, names the sender and carries its credits:
 *
 *     | sender: 20 bits | has a record: 1 | eager messages matched: 5 | slots freed: 6 |
 */
#include "transports/verbs/multicast.h"

#include <arpa/inet.h>
#include <string.h>

enum { MATCHED_SHIFT = 6, RECORD_SHIFT = 11, SENDER_SHIFT = 32 - HC_VERBS_RANK_BITS };

static_assert(HC_MOST_SLOTS < 1 << MATCHED_SHIFT, "the slots freed must fit");
static_assert(HC_EAGER_LIMIT < 1 << (RECORD_SHIFT - MATCHED_SHIFT), "the messages must fit");

void hc_ring_give_turn(struct hc_verbs *verbs, struct hc_peer *peer)
{
    if (!peer->has_turn)
        TAILQ_INSERT_TAIL(&verbs->turns, peer, turn);
    peer->has_turn = true;
}

void hc_writer_queue(struct hc_verbs *verbs, struct hc_peer *peer, struct hc_writer *writer)
{
    if (!writer->queued_at)
        TAILQ_INSERT_TAIL(&peer->writers, writer, link);
    writer->queued_at = peer;
    hc_connect(verbs, peer);
    hc_ring_give_turn(verbs, peer);
}

void hc_writer_withdraw(struct hc_writer *writer)
{
    if (writer->queued_at)
        TAILQ_REMOVE(&writer->queued_at->writers, writer, link);
    writer->queued_at = nullptr;
}

static bool can_post(const struct hc_verbs *verbs, const struct hc_peer *peer)
{
    return peer->connection == HC_CONNECTED && peer->failure == HIERCOLL_OK &&
           peer->posted < verbs->send_depth;
}

static void post_write(struct hc_verbs *verbs, struct hc_peer *peer, struct ibv_send_wr request,
                       size_t bytes)
{
    request.wr.rdma.remote_addr = peer->remote_ring + (uint64_t)peer->next_write * HC_SLOT;
    request.wr.rdma.rkey = peer->remote_key;
    int error = hc_post(verbs, peer, peer->qp, request, bytes);
    if (error)
        hc_peer_fail(verbs, peer, HIERCOLL_ERR_TRANSPORT, strerror(error));
}

static void post_notice(struct hc_verbs *verbs, struct hc_peer *peer, size_t bytes)
{
    uint32_t notice = (uint32_t)verbs->setup->rank << SENDER_SHIFT |
                      (uint32_t)(bytes > 0) << RECORD_SHIFT | peer->matched << MATCHED_SHIFT |
                      peer->freed;
    peer->matched = peer->freed = 0;
    post_write(
        verbs, peer,
        (struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .imm_data = htonl(notice)},
        bytes);
}

void hc_ring_knock(struct hc_verbs *verbs, struct hc_peer *peer)
{
    if (can_post(verbs, peer) && hc_send_buffer(verbs))
        post_write(verbs, peer, (struct ibv_send_wr){.opcode = IBV_WR_RDMA_WRITE}, 0);
}

static bool owes_credits(const struct hc_verbs *verbs, const struct hc_peer *peer)
{
    return peer->freed >= verbs->slots / 2 || peer->matched > HC_EAGER_LIMIT / 2;
}

/* Sends one thing, if it can. */
static bool take_turn(struct hc_verbs *verbs, struct hc_peer *peer, struct hc_record *record)
{
    if (!can_post(verbs, peer))
        return false;
    struct hc_writer *writer = TAILQ_FIRST(&peer->writers);
    if (writer && peer->credits > 0) {
        hc_writer_withdraw(writer);
        writer->write(verbs, writer, record);
        post_notice(verbs, peer, hc_record_size(record));
        peer->credits--;
        if (++peer->next_write == peer->remote_slots)
            peer->next_write = 0;
        return true;
    }
    if (!owes_credits(verbs, peer))
        return false;
    post_notice(verbs, peer, 0);
    return true;
}

/* A peer that can't send leaves the queue, and whatever unblocks it gives it a turn again. */
void hc_ring_send(struct hc_verbs *verbs)
{
    while (!TAILQ_EMPTY(&verbs->turns) && verbs->free_count > 0) {
        struct hc_peer *peer = TAILQ_FIRST(&verbs->turns);
        TAILQ_REMOVE(&verbs->turns, peer, turn);
        peer->has_turn = false;
        if (take_turn(verbs, peer, hc_send_buffer(verbs)))
            hc_ring_give_turn(verbs, peer);
    }
}

static void read_record(struct hc_verbs *verbs, struct hc_peer *peer)
{
    const struct hc_record *record =
        (const struct hc_record *)(peer->ring + (size_t)peer->next_read * HC_SLOT);
    if (record->length > HC_RECORD_DATA)
        hc_peer_fail(verbs, peer, HIERCOLL_ERR_TRANSPORT, "it sent a damaged record");
    else if (record->kind < HC_HELLO)
        hc_message_record(verbs, peer, record);
    else
        hc_multicast_record(verbs, peer, record);
    if (++peer->next_read == verbs->slots)
        peer->next_read = 0;
    peer->freed++;
}

void hc_ring_notice(struct hc_verbs *verbs, uint32_t notice)
{
    uint32_t sender = notice >> SENDER_SHIFT;
    if (sender >= (uint32_t)verbs->setup->size)
        return;
    struct hc_peer *peer = &verbs->peers[sender];
    if (peer->connection < HC_LISTENING || peer->failure != HIERCOLL_OK)
        return;
    peer->credits += notice & ((1 << MATCHED_SHIFT) - 1);
    peer->eager_credits += (notice & ((1 << RECORD_SHIFT) - 1)) >> MATCHED_SHIFT;
    if (notice >> RECORD_SHIFT & 1)
        read_record(verbs, peer);
    hc_ring_give_turn(verbs, peer);
}
