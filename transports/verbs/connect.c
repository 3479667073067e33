/* Either rank may call first, or both at once. Each repeats its hello until it knows that the
 * other's queue pair can receive, and answers every hello from a rank that doesn't know that yet.
 */
#include "core/log.h"
#include "transports/verbs/verbs.h"

#include <string.h>

enum {
    FIRST_HELLO_MICROSECONDS = 10000,
    LAST_HELLO_MICROSECONDS = 320000,
    /* A hello needs the peer's CPU, an acknowledgement only its device. Real devices give up on the
     * latter by themselves, but Soft-RoCE retries for ever. */
    HELLO_SECONDS = 60,
    ACKNOWLEDGEMENT_SECONDS = 15,
    /* Exponents: 4.096 us * 2^n before a packet is sent again. Large fabrics stall for longer. */
    SHORT_TIMEOUT = 14,
    LONG_TIMEOUT = 18,
    SMALL_JOB = 16,
    MOST_RETRIES = 7,
    RECEIVER_PAUSE = 12, /* the code for 0.64 ms */
    PACKET_NUMBER_MASK = (1 << 24) - 1,
};

struct hello {
    uint64_t ring;
    uint32_t ring_key, slots, qp, connection;
};

static void set_connection(struct hc_verbs *verbs, struct hc_peer *peer, enum hc_connection next)
{
    if (peer->connection == HC_UNCONNECTED)
        LIST_INSERT_HEAD(&verbs->calling, peer, calling);
    if (peer->connection != HC_CONNECTED && next == HC_CONNECTED)
        LIST_REMOVE(peer, calling);
    peer->connection = next;
    peer->silent_seconds = 0;
}

void hc_peer_fail(struct hc_verbs *verbs, struct hc_peer *peer, hiercoll_status status,
                  const char *reason)
{
    if (peer->failure != HIERCOLL_OK)
        return;
    if (!verbs->quiet)
        hc_log("rank %d lost its verbs connection to rank %d: %s", verbs->setup->rank, peer->rank,
               reason);
    peer->failure = status;
    verbs->any_failed = true;
    set_connection(verbs, peer, HC_CONNECTED); /* ends the calling */
    if (peer->qp)                              /* gives back the buffers of its sends */
        ibv_modify_qp(peer->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_ERR}, IBV_QP_STATE);
}

static void say_hello(struct hc_verbs *verbs, struct hc_peer *peer)
{
    struct hc_record *record = hc_send_buffer(verbs);
    if (!record)
        return; /* as good as lost */
    struct hello hello = {(uintptr_t)peer->ring, peer->ring_key, verbs->slots, peer->qp->qp_num,
                          peer->connection};
    *record = (struct hc_record){.kind = HC_HELLO, .length = sizeof hello};
    memcpy(record->data, &hello, sizeof hello);
    hc_post_datagram(verbs, HC_HELLO_INBOX, peer->route,
                     hc_address_of(verbs, peer->rank)->hello_qp);
}

static bool begin_calling(struct hc_verbs *verbs, struct hc_peer *peer)
{
    char why[HC_NET_TEXT];
    if (!hc_queues_add_peer(verbs, peer, why)) {
        hc_peer_fail(verbs, peer, HIERCOLL_ERR_TRANSPORT, why);
        return false;
    }
    set_connection(verbs, peer, HC_CALLING);
    peer->hello_interval = FIRST_HELLO_MICROSECONDS;
    peer->next_hello = hc_net_microseconds() + peer->hello_interval;
    return true;
}

void hc_connect(struct hc_verbs *verbs, struct hc_peer *peer)
{
    if (peer->connection == HC_UNCONNECTED && begin_calling(verbs, peer))
        say_hello(verbs, peer);
}

static int start_queue_pair(struct hc_verbs *verbs, struct hc_peer *peer, uint32_t remote_qp)
{
    const struct hc_address *address = hc_address_of(verbs, peer->rank);
    /* It differs between jobs, so that stray packets of an earlier one are out of sequence. */
    uint32_t first_packet = verbs->job & PACKET_NUMBER_MASK;
    struct ibv_qp_attr attributes = {
        .port_num = verbs->device.port,
        .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
        .ah_attr = hc_device_route(&verbs->device, &address->gid, address->lid),
        .path_mtu = verbs->mtu,
        .dest_qp_num = remote_qp,
        .rq_psn = first_packet,
        .sq_psn = first_packet,
        .min_rnr_timer = RECEIVER_PAUSE,
        .timeout = verbs->setup->size <= SMALL_JOB ? SHORT_TIMEOUT : LONG_TIMEOUT,
        .retry_cnt = MOST_RETRIES,
        .rnr_retry = MOST_RETRIES};
    static const struct {
        enum ibv_qp_state state;
        int fields;
    } moves[] = {
        {IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
        {IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                          IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER},
        {IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                          IBV_QP_MAX_QP_RD_ATOMIC},
    };
    int error = 0;
    for (size_t i = 0; !error && i < sizeof moves / sizeof *moves; i++) {
        attributes.qp_state = moves[i].state;
        error = ibv_modify_qp(peer->qp, &attributes, IBV_QP_STATE | moves[i].fields);
    }
    return error;
}

static bool begin_listening(struct hc_verbs *verbs, struct hc_peer *peer, const struct hello *hello)
{
    int error = start_queue_pair(verbs, peer, hello->qp);
    if (error) {
        hc_peer_fail(verbs, peer, HIERCOLL_ERR_TRANSPORT, strerror(error));
        return false;
    }
    peer->remote_ring = hello->ring;
    peer->remote_key = hello->ring_key;
    peer->credits = peer->remote_slots = hello->slots;
    peer->eager_credits = HC_EAGER_LIMIT;
    set_connection(verbs, peer, HC_LISTENING);
    return true;
}

static void confirm(struct hc_verbs *verbs, struct hc_peer *peer)
{
    set_connection(verbs, peer, HC_CONNECTED);
    hc_ring_give_turn(verbs, peer);
}

void hc_connect_hello(struct hc_verbs *verbs, struct hc_peer *peer, const struct hc_record *record)
{
    struct hello hello;
    if (record->length != sizeof hello || peer->failure != HIERCOLL_OK)
        return;
    memcpy(&hello, record->data, sizeof hello);
    if (peer->connection == HC_UNCONNECTED && !begin_calling(verbs, peer))
        return;
    if (peer->connection == HC_CALLING && !begin_listening(verbs, peer, &hello))
        return;
    if (peer->connection == HC_LISTENING && hello.connection >= HC_LISTENING)
        confirm(verbs, peer);
    if (hello.connection != HC_CONNECTED)
        say_hello(verbs, peer);
}

/* Counts looks rather than time, so that a rank that was stopped itself blames nobody. */
static void watch(struct hc_verbs *verbs, struct hc_peer *peer)
{
    if (peer->failure != HIERCOLL_OK)
        return;
    bool calling = peer->connection == HC_CALLING || peer->connection == HC_LISTENING;
    if (calling || peer->posted > 0) {
        if (++peer->silent_seconds > (calling ? HELLO_SECONDS : ACKNOWLEDGEMENT_SECONDS))
            hc_peer_fail(verbs, peer, HIERCOLL_ERR_PEER_LOST, "it does not answer");
    } else if (peer->transfers > 0 || peer->awaited) {
        hc_connect(verbs, peer);
        hc_ring_knock(verbs, peer);
    }
    peer->awaited = false;
}

void hc_connect_tick(struct hc_verbs *verbs, int64_t now)
{
    for (struct hc_peer *peer = LIST_FIRST(&verbs->calling); peer;
         peer = LIST_NEXT(peer, calling)) {
        if (now < peer->next_hello)
            continue;
        if (peer->hello_interval < LAST_HELLO_MICROSECONDS)
            peer->hello_interval *= 2;
        peer->next_hello = now + peer->hello_interval;
        say_hello(verbs, peer);
    }
    if (now < verbs->next_second)
        return;
    verbs->next_second = now + 1000000;
    for (int rank = 0; rank < verbs->setup->size; rank++)
        watch(verbs, &verbs->peers[rank]);
}
