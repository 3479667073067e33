/* The bare loop for ranks that share cores: rings that are polled in any order, and a yield
 * whenever nothing moves. Sums are taken as they arrive, and a scan is a chain. DIRECT is
 * process_vm_readv. With BARE_SESSIONS set, each rank is a session of its own, as under MPICH's
 * launcher. */
#include "tests/speed/bare.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_RANKS = 16, SHORT = 2 << 10, CHUNK = 64 << 10, FEW_SLOTS = 4, MANY_SLOTS = 64 };

static const enum bare_filling filling = FILLING;

struct ring {
    alignas(4096) _Atomic uint64_t sent;
    pid_t writer;
    struct {
        alignas(128) _Atomic uint64_t count;
    } read[MOST_RANKS];
    alignas(128) char slots[FEW_SLOTS * CHUNK];
};

/* By writer and reader. The one from a rank to itself is read by all the others. */
static struct ring (*rings)[MOST_RANKS];

/* A pointer is NULL if there is no such message. */
struct bench_call {
    int rank, size;
    const char *outgoing[MOST_RANKS], *own_from;
    char *incoming[MOST_RANKS], *own_to;
    size_t bytes, chunk, slot_bytes, slots;
    bool adds, to_all, direct;
    hiercoll_collective collective;
};

[[gnu::constructor]] static void map_rings(void) { rings = bare_map(MOST_RANKS * sizeof *rings); }

static void settle_in(const bench_group *group)
{
    if (rings[group->rank]->writer)
        return;
    if (getenv("BARE_SESSIONS"))
        setsid();
    for (int rank = 0; rank < group->size; rank++) {
        madvise(rings[rank], (size_t)group->size * sizeof **rings, MADV_POPULATE_WRITE);
        rings[group->rank][rank].writer = getpid();
    }
}

static bool flows(hiercoll_collective collective, int root, int from, int to)
{
    if (hc_among(collective, HC_SCANS))
        return to == from + 1;
    if (collective == HIERCOLL_BCAST)
        return from == root && to != root;
    if (hc_among(collective, HC_GATHERS | HC_SERVES(HIERCOLL_REDUCE)))
        return to == root;
    return !hc_among(collective, HC_SCATTERS) || from == root;
}

bench_call *bench_call_create(const bench_group *group, const bench_cell *cell, int root,
                              void *send, void *receive)
{
    hiercoll_collective collective = (hiercoll_collective)cell->collective;
    bool adds = bench_collective_traits[collective].reduces, scans = hc_among(collective, HC_SCANS);
    bool deals = hc_among(collective, HC_SCATTERS | HC_ALLTOALLS | HC_REDUCE_SCATTERS);
    bool collects = hc_among(collective, HC_GATHERS | HC_ALLGATHERS | HC_ALLTOALLS);
    if (group->size > MOST_RANKS || !bare_serves(cell, send, receive) ||
        (adds && filling == DIRECT))
        return nullptr;
    settle_in(group);
    bench_call *call = bench_allocate(1, sizeof *call);
    int me = group->rank;
    size_t bytes = hc_max(1, cell->count * bench_type_size(cell->type));
    size_t slot_bytes = hc_divide_up(hc_min(bytes, CHUNK), 64) * 64;
    bool direct = filling == DIRECT && bytes > SHORT;
    *call = (bench_call){
        .rank = me,
        .size = group->size,
        .bytes = bytes,
        .chunk = direct ? bytes : CHUNK,
        .slot_bytes = slot_bytes,
        .slots = scans ? hc_min(MANY_SLOTS, FEW_SLOTS * CHUNK / slot_bytes) : FEW_SLOTS,
        .adds = adds,
        .to_all = !deals && !scans && !bench_collective_traits[collective].root_receives,
        .direct = direct,
        .collective = collective};
    for (int peer = 0; peer < group->size; peer++) {
        const char *from = collective == HIERCOLL_BCAST ? receive : send;
        from += deals ? (size_t)peer * bytes : 0;
        if (flows(collective, root, me, peer) && peer == me)
            call->own_from = from;
        else if (flows(collective, root, me, peer))
            call->outgoing[call->to_all ? me : peer] = from;
        if (flows(collective, root, peer, me))
            *(peer == me ? &call->own_to : &call->incoming[peer]) =
                (char *)receive + (collects ? (size_t)peer * bytes : 0);
    }
    if (scans)
        call->own_from = send;
    if (collective == HIERCOLL_SCAN && me == 0)
        call->own_to = receive;
    return call;
}

static char *slot(const bench_call *call, struct ring *ring, uint64_t number)
{
    return ring->slots + number % call->slots * call->slot_bytes;
}

/* How many of the ring's messages some reader has yet to take. */
static uint64_t unread(const bench_call *call, const struct ring *ring, int peer)
{
    uint64_t least = ring->sent;
    for (int reader = 0; reader < call->size; reader++)
        if (reader != call->rank && (call->to_all || reader == peer))
            least = hc_min(least, ring->read[reader].count);
    return ring->sent - least;
}

/* These two return how many bytes they moved. */
static size_t send_some(const bench_call *call, int peer, size_t at, size_t ready)
{
    struct ring *ring = &rings[call->rank][peer];
    size_t bytes = hc_clip(ready, at, call->chunk);
    if (!bytes || unread(call, ring, peer) >= call->slots)
        return 0;
    char *to = slot(call, ring, ring->sent);
    const char *from = call->outgoing[peer] + at;
    const char *passed = call->rank > 0 ? call->incoming[call->rank - 1] : nullptr;
    if (call->direct)
        memcpy(to, &from, sizeof from);
    else if (passed && call->collective == HIERCOLL_EXSCAN)
        bare_add(to, passed + at, from, bytes);
    else
        bare_share(to, passed && call->collective == HIERCOLL_SCAN ? passed + at : from, bytes,
                   filling == STREAMED && bytes > SHORT);
    atomic_store_explicit(&ring->sent, ring->sent + 1, memory_order_release);
    return bytes;
}

static size_t receive_some(const bench_call *call, int peer, size_t at)
{
    struct ring *ring = &rings[peer][call->to_all ? peer : call->rank];
    uint64_t read = ring->read[call->rank].count;
    size_t bytes = hc_clip(call->bytes, at, call->chunk);
    if (!bytes || ring->sent == read)
        return 0;
    char *from = slot(call, ring, read), *to = call->incoming[peer] + at;
    if (call->direct) {
        from = *(char **)from;
        if (process_vm_readv(ring->writer, &(struct iovec){to, bytes}, 1,
                             &(struct iovec){from, bytes}, 1, 0) != (ssize_t)bytes)
            abort();
    } else if (call->adds && call->collective != HIERCOLL_EXSCAN) {
        bare_add(to, call->collective == HIERCOLL_SCAN ? call->own_from + at : to, from, bytes);
    } else {
        bare_copy(to, from, bytes);
    }
    atomic_store_explicit(&ring->read[call->rank].count, read + 1, memory_order_release);
    return bytes;
}

bool bench_call_run(bench_call *call)
{
    size_t sent[MOST_RANKS] = {}, received[MOST_RANKS] = {};
    bool own_first = call->incoming[!call->rank];
    bool relays = hc_among(call->collective, HC_SCANS) && call->rank > 0;
    const size_t *ready = relays ? &received[call->rank - 1] : &call->bytes;
    if (call->own_to && own_first)
        bare_copy(call->own_to, call->own_from, call->bytes);
    for (bool done = false; !done;) {
        size_t moved = 0, step;
        done = true;
        for (int turn = 0; turn < call->size; turn++) {
            int peer = (call->rank + turn) % call->size;
            for (; call->outgoing[peer] && (step = send_some(call, peer, sent[peer], *ready));
                 moved++)
                sent[peer] += step;
            for (; call->incoming[peer] && (step = receive_some(call, peer, received[peer]));
                 moved++)
                received[peer] += step;
            if (call->outgoing[peer])
                done &= sent[peer] == call->bytes &&
                        !(call->direct && unread(call, &rings[call->rank][peer], peer));
            done &= !call->incoming[peer] || received[peer] == call->bytes;
        }
        if (!done && !moved)
            sched_yield();
    }
    if (call->own_to && !own_first)
        bare_copy(call->own_to, call->own_from, call->bytes);
    return true;
}
