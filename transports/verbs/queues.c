#include "core/log.h"
#include "transports/verbs/multicast.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    MOST_NOTICES = 4096,
    SPARE_SENDS = 8, /* per queue pair, for credits */
    WANTED_INLINE = 256,
    QUEUE_PAIR_BYTES = 32 << 10, /* a guess at what a driver locks for one */
    BATCH = 16,
    SMALL_JOB = 64,
};

static const struct {
    uint32_t count, size;
} inbox_shapes[HC_INBOXES] = {[HC_HELLO_INBOX] = {256, 128},
                              [HC_GROUP_INBOX] = {512, HC_SLOT + 64}};

/* The high half of a work request's id is one of these, or the kind of an inbox. */
enum { SEND = HC_INBOXES, NOTICE };

static uint64_t request_id(int kind, uint32_t index) { return (uint64_t)kind << 32 | index; }

static uint32_t at_most(uint32_t wanted, int limit)
{
    return wanted < (uint32_t)limit ? wanted : (uint32_t)limit;
}

static bool call_failed(const char *call, char why[HC_NET_TEXT])
{
    return hc_net_because(why, "%s: %s", call, strerror(errno));
}

/* ---- Memory ---- */

static bool region_create(struct hc_verbs *verbs, struct hc_region *region, size_t bytes,
                          int access, char why[HC_NET_TEXT])
{
    void *base = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return call_failed("mmap", why);
    /* After a fork, older kernels would move this rank to copies that the device doesn't see. */
    madvise(base, bytes, MADV_DONTFORK);
    struct ibv_mr *registration =
        ibv_reg_mr(verbs->domain, base, bytes, (unsigned)access | IBV_ACCESS_LOCAL_WRITE);
    if (!registration) {
        hc_net_because(why, "%zu KiB can't be registered: %s; see the memlock limit (ulimit -l)",
                       bytes >> 10, strerror(errno));
        munmap(base, bytes);
        return false;
    }
    *region = (struct hc_region){base, bytes, registration};
    return true;
}

static void region_destroy(struct hc_region *region)
{
    if (region->base) {
        ibv_dereg_mr(region->registration);
        munmap(region->base, region->bytes);
    }
}

/* Rings are registered as peers connect, too late to step down. So they are made small enough for
 * all of them to fit. */
static bool size_rings(struct hc_verbs *verbs, bool multicast, char why[HC_NET_TEXT])
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t fixed = (size_t)HC_SEND_BUFFERS * HC_SLOT, needed = 0;
    for (int kind = 0; kind < (multicast ? HC_INBOXES : HC_GROUP_INBOX); kind++)
        fixed += (size_t)inbox_shapes[kind].count * inbox_shapes[kind].size + 8 * QUEUE_PAIR_BYTES;
    uint32_t slots = verbs->setup->size <= SMALL_JOB ? HC_MOST_SLOTS : HC_MOST_SLOTS / 2;
    for (; slots >= HC_FEWEST_SLOTS; slots /= 2) {
        needed = fixed + (size_t)verbs->setup->size * (slots * HC_SLOT + QUEUE_PAIR_BYTES);
        verbs->slots = slots;
        if (needed <= limit.rlim_cur)
            return true;
    }
    return hc_net_because(why,
                          "the memlock limit (ulimit -l) is %zu KiB, and %d ranks need %zu KiB",
                          (size_t)limit.rlim_cur >> 10, verbs->setup->size, needed >> 10);
}

/* The region that holds the next ring. */
static struct hc_region *ring_region(struct hc_verbs *verbs, char why[HC_NET_TEXT])
{
    struct hc_region *region = &verbs->ring_regions[verbs->rings / HC_RINGS_PER_REGION];
    size_t bytes = (size_t)at_most(HC_RINGS_PER_REGION, verbs->setup->size - verbs->rings) *
                   verbs->slots * HC_SLOT;
    return region->base || region_create(verbs, region, bytes, IBV_ACCESS_REMOTE_WRITE, why)
               ? region
               : nullptr;
}

/* ---- Queues ---- */

/* Trying is the only way to learn how much a device sends inline. */
static struct ibv_qp *create_queue_pair(struct hc_verbs *verbs, struct ibv_qp_init_attr wanted)
{
    wanted.send_cq = wanted.recv_cq = verbs->completions;
    wanted.cap.max_send_sge = wanted.cap.max_recv_sge = 1;
    wanted.sq_sig_all = 1;
    for (uint32_t bytes = verbs->inline_limit;; bytes /= 2) {
        struct ibv_qp_init_attr attributes = wanted;
        attributes.cap.max_inline_data = bytes;
        struct ibv_qp *qp = ibv_create_qp(verbs->domain, &attributes);
        if (qp)
            verbs->inline_limit = bytes;
        if (qp || bytes == 0)
            return qp;
    }
}

static int post_inbox_buffer(struct hc_verbs *verbs, int kind, uint32_t index)
{
    struct hc_inbox *inbox = &verbs->inboxes[kind];
    struct ibv_sge buffer = {(uintptr_t)inbox->buffers.base + (size_t)index * inbox->size,
                             inbox->size, inbox->buffers.registration->lkey};
    struct ibv_recv_wr request = {
        .wr_id = request_id(kind, index), .sg_list = &buffer, .num_sge = 1};
    struct ibv_recv_wr *refused;
    return ibv_post_recv(inbox->qp, &request, &refused);
}

static int post_notice(struct hc_verbs *verbs)
{
    struct ibv_recv_wr request = {.wr_id = request_id(NOTICE, 0)}, *refused;
    return ibv_post_srq_recv(verbs->notices, &request, &refused);
}

static int start_inbox(struct hc_verbs *verbs, enum hc_inbox_kind kind)
{
    struct hc_inbox *inbox = &verbs->inboxes[kind];
    struct ibv_qp_attr init = {
        .qp_state = IBV_QPS_INIT, .port_num = verbs->device.port, .qkey = inbox->key};
    int error = ibv_modify_qp(inbox->qp, &init,
                              IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
    for (uint32_t index = 0; !error && index < inbox->count; index++)
        error = post_inbox_buffer(verbs, kind, index);
    if (!error)
        error =
            ibv_modify_qp(inbox->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTR}, IBV_QP_STATE);
    if (!error)
        error = ibv_modify_qp(inbox->qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS},
                              IBV_QP_STATE | IBV_QP_SQ_PSN);
    return error;
}

bool hc_inbox_create(struct hc_verbs *verbs, enum hc_inbox_kind kind, uint32_t key,
                     char why[HC_NET_TEXT])
{
    struct hc_inbox *inbox = &verbs->inboxes[kind];
    inbox->count = at_most(inbox_shapes[kind].count, verbs->device.limits.max_qp_wr);
    inbox->size = inbox_shapes[kind].size;
    inbox->key = key;
    if (!region_create(verbs, &inbox->buffers, (size_t)inbox->count * inbox->size, 0, why))
        return false;
    inbox->qp =
        create_queue_pair(verbs, (struct ibv_qp_init_attr){.qp_type = IBV_QPT_UD,
                                                           .cap = {.max_send_wr = HC_SEND_BUFFERS,
                                                                   .max_recv_wr = inbox->count}});
    if (!inbox->qp)
        return call_failed("ibv_create_qp", why);
    errno = start_inbox(verbs, kind);
    return errno == 0 || call_failed("starting a UD queue pair", why);
}

bool hc_queues_add_peer(struct hc_verbs *verbs, struct hc_peer *peer, char why[HC_NET_TEXT])
{
    struct hc_region *region = ring_region(verbs, why);
    if (!region)
        return false;
    peer->ring =
        region->base + (size_t)(verbs->rings++ % HC_RINGS_PER_REGION) * verbs->slots * HC_SLOT;
    peer->ring_key = region->registration->rkey;
    peer->qp =
        create_queue_pair(verbs, (struct ibv_qp_init_attr){.qp_type = IBV_QPT_RC,
                                                           .srq = verbs->notices,
                                                           .cap.max_send_wr = verbs->send_depth});
    if (!peer->qp)
        return call_failed("ibv_create_qp", why);
    const struct hc_address *address = hc_address_of(verbs, peer->rank);
    struct ibv_ah_attr route = hc_device_route(&verbs->device, &address->gid, address->lid);
    peer->route = ibv_create_ah(verbs->domain, &route);
    return peer->route || call_failed("ibv_create_ah", why);
}

static bool create_shared_queues(struct hc_verbs *verbs, char why[HC_NET_TEXT])
{
    const struct ibv_device_attr *limits = &verbs->device.limits;
    int others = HC_SEND_BUFFERS + (int)(inbox_shapes[0].count + inbox_shapes[1].count);
    if (limits->max_qp_wr < HC_SEND_BUFFERS || limits->max_cqe < 2 * others ||
        limits->max_qp < verbs->setup->size + HC_INBOXES ||
        verbs->device.port_limits.max_msg_sz < HC_SLOT)
        return hc_net_because(why, "the device's queues are too few or too small for %d ranks",
                              verbs->setup->size);
    uint32_t notices = at_most(at_most(MOST_NOTICES, limits->max_srq_wr), limits->max_cqe - others);
    verbs->completions =
        ibv_create_cq(verbs->device.context, (int)notices + others, nullptr, nullptr, 0);
    if (!verbs->completions)
        return call_failed("ibv_create_cq", why);
    verbs->notices = ibv_create_srq(
        verbs->domain, &(struct ibv_srq_init_attr){.attr = {.max_wr = notices, .max_sge = 1}});
    if (!verbs->notices)
        return call_failed("ibv_create_srq", why);
    for (uint32_t i = 0; i < notices; i++) {
        errno = post_notice(verbs);
        if (errno)
            return call_failed("ibv_post_srq_recv", why);
    }
    return true;
}

static int region_count(const struct hc_verbs *verbs)
{
    return verbs->setup->size / HC_RINGS_PER_REGION + 1;
}

bool hc_queues_create(struct hc_verbs *verbs, bool multicast, char why[HC_NET_TEXT])
{
    if (!size_rings(verbs, multicast, why))
        return false;
    verbs->send_depth = verbs->slots + SPARE_SENDS;
    verbs->inline_limit = WANTED_INLINE;
    for (int i = 0; i < HC_SEND_BUFFERS; i++)
        verbs->free_buffers[verbs->free_count++] = i;
    verbs->ring_regions = calloc((size_t)region_count(verbs), sizeof *verbs->ring_regions);
    if (!verbs->ring_regions)
        return hc_net_because(why, "out of memory");
    verbs->domain = ibv_alloc_pd(verbs->device.context);
    if (!verbs->domain)
        return call_failed("ibv_alloc_pd", why);
    return create_shared_queues(verbs, why) &&
           region_create(verbs, &verbs->send_buffers, (size_t)HC_SEND_BUFFERS * HC_SLOT, 0, why) &&
           ring_region(verbs, why);
}

void hc_queues_destroy(struct hc_verbs *verbs)
{
    for (int rank = 0; rank < verbs->setup->size; rank++) {
        if (verbs->peers[rank].qp)
            ibv_destroy_qp(verbs->peers[rank].qp);
        if (verbs->peers[rank].route)
            ibv_destroy_ah(verbs->peers[rank].route);
    }
    for (int kind = 0; kind < HC_INBOXES; kind++) {
        if (verbs->inboxes[kind].qp)
            ibv_destroy_qp(verbs->inboxes[kind].qp);
        region_destroy(&verbs->inboxes[kind].buffers);
    }
    for (int i = 0; verbs->ring_regions && i < region_count(verbs); i++)
        region_destroy(&verbs->ring_regions[i]);
    free(verbs->ring_regions);
    region_destroy(&verbs->send_buffers);
    if (verbs->notices)
        ibv_destroy_srq(verbs->notices);
    if (verbs->completions)
        ibv_destroy_cq(verbs->completions);
    if (verbs->domain)
        ibv_dealloc_pd(verbs->domain);
}

/* ---- Sending ---- */

struct hc_record *hc_send_buffer(const struct hc_verbs *verbs)
{
    if (verbs->free_count == 0)
        return nullptr;
    size_t index = (size_t)verbs->free_buffers[verbs->free_count - 1];
    return (struct hc_record *)(verbs->send_buffers.base + index * HC_SLOT);
}

int hc_post(struct hc_verbs *verbs, struct hc_peer *peer, struct ibv_qp *qp,
            struct ibv_send_wr request, size_t bytes)
{
    int index = verbs->free_buffers[verbs->free_count - 1];
    struct ibv_sge source = {(uintptr_t)hc_send_buffer(verbs), (uint32_t)bytes,
                             verbs->send_buffers.registration->lkey};
    request.wr_id = request_id(SEND, (uint32_t)index);
    request.sg_list = &source;
    request.num_sge = bytes > 0;
    request.send_flags = bytes > 0 && bytes <= verbs->inline_limit ? IBV_SEND_INLINE : 0;
    struct ibv_send_wr *refused;
    int error = ibv_post_send(qp, &request, &refused);
    if (error)
        return error;
    verbs->free_count--;
    verbs->buffer_peer[index] = peer;
    if (peer)
        peer->posted++;
    else
        verbs->datagrams_posted++;
    return 0;
}

void hc_post_datagram(struct hc_verbs *verbs, enum hc_inbox_kind kind, struct ibv_ah *route,
                      uint32_t remote_qp)
{
    struct hc_record *record = hc_send_buffer(verbs);
    record->job = verbs->job;
    record->sender = (uint32_t)verbs->setup->rank;
    struct ibv_send_wr request = {.opcode = IBV_WR_SEND,
                                  .wr.ud = {route, remote_qp, verbs->inboxes[kind].key}};
    hc_post(verbs, nullptr, verbs->inboxes[kind].qp, request, hc_record_size(record));
}

/* ---- Completions ---- */

static void completion_failed(struct hc_verbs *verbs, const struct ibv_wc *completion)
{
    const char *reason = ibv_wc_status_str(completion->status);
    for (int rank = 0; rank < verbs->setup->size; rank++) {
        struct hc_peer *peer = &verbs->peers[rank];
        if (peer->qp && peer->qp->qp_num == completion->qp_num) {
            hc_peer_fail(verbs, peer,
                         completion->status == IBV_WC_RETRY_EXC_ERR ? HIERCOLL_ERR_PEER_LOST
                                                                    : HIERCOLL_ERR_TRANSPORT,
                         reason);
            return;
        }
    }
    /* Otherwise a datagram was lost, which those who send them expect. */
}

static void send_completed(struct hc_verbs *verbs, uint32_t index)
{
    struct hc_peer *peer = verbs->buffer_peer[index];
    verbs->free_buffers[verbs->free_count++] = (int)index;
    if (!peer) {
        verbs->datagrams_posted--;
        return;
    }
    peer->silent_seconds = 0;
    if (peer->posted-- == verbs->send_depth)
        hc_ring_give_turn(verbs, peer);
}

static void datagram_arrived(struct hc_verbs *verbs, int kind, uint32_t index, uint32_t bytes)
{
    const struct hc_inbox *inbox = &verbs->inboxes[kind];
    const struct hc_record *record =
        (const struct hc_record *)(inbox->buffers.base + (size_t)index * inbox->size + HC_GRH);
    if (bytes < HC_GRH + sizeof *record || bytes != HC_GRH + hc_record_size(record) ||
        record->job != verbs->job || record->sender >= (uint32_t)verbs->setup->size)
        return;
    struct hc_peer *peer = &verbs->peers[record->sender];
    if (kind == HC_HELLO_INBOX && record->kind == HC_HELLO)
        hc_connect_hello(verbs, peer, record);
    else if (kind == HC_GROUP_INBOX && (record->kind == HC_PROOF || record->kind == HC_PIECE))
        hc_multicast_record(verbs, peer, record);
}

static void complete(struct hc_verbs *verbs, const struct ibv_wc *completion)
{
    int kind = (int)(completion->wr_id >> 32);
    uint32_t index = (uint32_t)completion->wr_id;
    bool good = completion->status == IBV_WC_SUCCESS;
    if (!good)
        completion_failed(verbs, completion);
    if (kind == SEND) {
        send_completed(verbs, index);
    } else if (kind == NOTICE) {
        post_notice(verbs);
        if (good)
            hc_ring_notice(verbs, ntohl(completion->imm_data));
    } else if (completion->status != IBV_WC_WR_FLUSH_ERR) {
        if (good)
            datagram_arrived(verbs, kind, index, completion->byte_len);
        post_inbox_buffer(verbs, kind, index);
    }
}

void hc_queues_poll(struct hc_verbs *verbs)
{
    struct ibv_wc completions[BATCH];
    int count = BATCH;
    for (int total = 0; count == BATCH && total < MOST_NOTICES; total += count) {
        count = ibv_poll_cq(verbs->completions, BATCH, completions);
        for (int i = 0; i < count; i++)
            complete(verbs, &completions[i]);
    }
    for (int rank = 0; count < 0 && rank < verbs->setup->size; rank++)
        hc_peer_fail(verbs, &verbs->peers[rank], HIERCOLL_ERR_TRANSPORT, "ibv_poll_cq failed");
}
