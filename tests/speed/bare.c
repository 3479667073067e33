/* The bare loop for two ranks, with one ring of shared slots each. DIRECT needs --alloc. */
#include "tests/speed/bare.h"

enum { SLOTS = 16, IN_LINE = 240, ONE_WAY_CHUNKS = 8, SHORTEST = 8 << 10, LONGEST = 64 << 10 };

static const enum bare_filling filling = FILLING;

struct ring {
    struct {
        alignas(256) _Atomic uint64_t sent;
        alignas(16) char small[IN_LINE];
    } slots[SLOTS];
    alignas(256) _Atomic uint64_t read;
    alignas(4096) char large[SLOTS][LONGEST];
};

static struct ring *rings;
static uint64_t sent, received, acknowledged;

/* Each pointer is NULL if this rank has no such part. What it receives is added to `addend`. */
struct bench_call {
    struct ring *mine, *theirs;
    const char *outgoing, *addend, *own_from;
    char *incoming, *own_to;
    size_t bytes, chunk;
    bool own_apart; /* a root copies its own block when the other rank is not waiting for it */
};

[[gnu::constructor]] static void map_rings(void)
{
    rings = memset(bare_map(2 * sizeof *rings), 0, 2 * sizeof *rings);
}

bench_call *bench_call_create(const bench_group *group, const bench_cell *cell, int root,
                              void *send, void *receive)
{
    const bench_traits *traits = &bench_collective_traits[cell->collective];
    hiercoll_collective collective = (hiercoll_collective)cell->collective;
    if (group->size != 2 || !bare_serves(cell, send, receive) ||
        (filling == DIRECT && !bare_heap_used))
        return nullptr;
    int me = group->rank;
    size_t bytes = collective == HIERCOLL_BARRIER ? 0 : cell->count * bench_type_size(cell->type);
    size_t mine = (size_t)me * bytes, theirs = bytes - mine;
    bool scans = hc_among(collective, HC_SCANS);
    bool sends = scans                ? me == 0
                 : traits->root_sends ? me == root
                                      : !traits->root_receives || me != root;
    bool receives = scans || traits->root_sends || traits->root_receives ? !sends : true;
    size_t in_row = hc_block_per_rank(collective, HC_IN),
           out_row = hc_block_per_rank(collective, HC_OUT);
    const char *in = collective == HIERCOLL_BCAST ? receive : send;

    bench_call *call = bench_allocate(1, sizeof *call);
    *call =
        (bench_call){.mine = &rings[me], .theirs = &rings[!me], .bytes = bytes, .chunk = LONGEST};
    call->outgoing = sends ? in + in_row * theirs : nullptr;
    call->incoming = receives ? (char *)receive + out_row * theirs : nullptr;
    call->addend = traits->reduces && collective != HIERCOLL_EXSCAN ? in + in_row * mine : nullptr;
    if (traits->reduces ? collective == HIERCOLL_SCAN && sends
                        : (in_row && sends) || (out_row && receives)) {
        call->own_from = in + in_row * mine;
        call->own_to = (char *)receive + out_row * mine;
    }
    call->own_apart = sends != receives && !scans;
    while (sends != receives && call->chunk > SHORTEST && call->chunk * ONE_WAY_CHUNKS > bytes)
        call->chunk /= 2;
    return call;
}

static char *payload(struct ring *ring, uint64_t number, size_t bytes)
{
    return bytes <= IN_LINE ? ring->slots[number % SLOTS].small : ring->large[number % SLOTS];
}

static void send_chunk(const bench_call *call, size_t at, size_t bytes)
{
    for (sent++; acknowledged + SLOTS < sent;)
        acknowledged = atomic_load_explicit(&call->theirs->read, memory_order_acquire);
    const char *from = call->outgoing + at;
    if (filling == DIRECT)
        memcpy(call->mine->slots[sent % SLOTS].small, &from, sizeof from);
    else
        bare_share(payload(call->mine, sent, bytes), from, bytes, filling == STREAMED);
    atomic_store_explicit(&call->mine->slots[sent % SLOTS].sent, sent, memory_order_release);
}

static void receive_chunk(const bench_call *call, size_t at, size_t bytes)
{
    received++;
    while (atomic_load_explicit(&call->theirs->slots[received % SLOTS].sent,
                                memory_order_acquire) != received)
        ;
    const char *from = payload(call->theirs, received, bytes);
    if (filling == DIRECT)
        memcpy(&from, call->theirs->slots[received % SLOTS].small, sizeof from);
    if (call->addend)
        bare_add(call->incoming + at, from, call->addend + at, bytes);
    else
        bare_copy(call->incoming + at, from, bytes);
    atomic_store_explicit(&call->mine->read, received, memory_order_release);
}

/* Receiving runs one chunk behind sending. */
bool bench_call_run(bench_call *call)
{
    if (call->own_to && call->own_apart && call->incoming)
        bare_copy(call->own_to, call->own_from, call->bytes);
    for (size_t at = 0, behind = 0;; at += call->chunk) {
        size_t bytes = hc_clip(call->bytes, at, call->chunk);
        if (call->outgoing && (bytes || !at))
            send_chunk(call, at, bytes);
        if (call->own_to && bytes && !call->own_apart)
            bare_copy(call->own_to + at, call->own_from + at, bytes);
        if (call->incoming && at)
            receive_chunk(call, at - call->chunk, behind);
        if (at && !bytes)
            break;
        behind = bytes;
    }
    if (call->own_to && call->own_apart && call->outgoing)
        bare_copy(call->own_to, call->own_from, call->bytes);
    while (filling == DIRECT && acknowledged != sent)
        acknowledged = atomic_load_explicit(&call->theirs->read, memory_order_acquire);
    return true;
}
