/* A back end for hiercoll-bench that shows what the hardware allows: two ranks, sums of doubles,
 * one ring of shared slots each, and no datatypes, requests, progress or checks. It is built three
 * times: filling slots with ordinary stores, with non-temporal ones, and not at all. The last reads
 * the other rank's buffer where it lies, and so needs --alloc. */
#include "algorithms/algorithm.h"
#include "bench/backend.h"
#include "bench/support.h"
#include "core/ops.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SLOTS = 16, IN_LINE = 240, ONE_WAY_CHUNKS = 8, SHORTEST = 8 << 10, LONGEST = 64 << 10 };

static const enum { CACHED, STREAMED, DIRECT } filling = FILLING;

#define HEAP_BYTES ((size_t)1 << 30)

struct ring {
    struct {
        alignas(256) _Atomic uint64_t sent;
        alignas(16) char small[IN_LINE];
    } slots[SLOTS];
    alignas(256) _Atomic uint64_t read;
    alignas(4096) char large[SLOTS][LONGEST];
};

static struct ring *rings;
static char *heaps;
static size_t heap_used;
static const struct hc_kernels *kernels;
static uint64_t sent, received, acknowledged;

/* Each pointer is NULL if this rank has no such part. What it receives is added to `addend`. */
struct bench_call {
    struct ring *mine, *theirs;
    const char *outgoing, *addend, *own_from;
    char *incoming, *own_to;
    size_t bytes, chunk;
    bool own_apart; /* a root copies its own block when the other rank is not waiting for it */
};

/* Before the ranks are forked. */
__attribute__((constructor)) static void map_rings(void)
{
    rings = mmap(NULL, 2 * sizeof *rings, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    heaps = mmap(NULL, 2 * HEAP_BYTES, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (rings == MAP_FAILED || heaps == MAP_FAILED)
        abort();
    kernels = hc_kernels_best();
}

void bench_share(const bench_group *group, const void *mine, void *all, size_t bytes)
{
    if (hiercoll_allgather(group->context, mine, all, bytes, HIERCOLL_BYTE))
        abort();
}

void *bench_special_create(const bench_group *group, size_t bytes)
{
    if (group->size != 2 || (heap_used += bytes) > HEAP_BYTES)
        return NULL;
    return heaps + (size_t)group->rank * HEAP_BYTES + heap_used - bytes;
}

void bench_special_destroy(const bench_group *group, void *buffer) { (void)group, (void)buffer; }

bench_call *bench_call_create(const bench_group *group, const bench_cell *cell, int root,
                              void *send, void *receive)
{
    const bench_traits *traits = &bench_collective_traits[cell->collective];
    hiercoll_collective collective = (hiercoll_collective)cell->collective;
    if (group->size != 2 || cell->mode != BENCH_BLOCKING || cell->stride != 1 || !send ||
        !receive || (filling == DIRECT && !heap_used) ||
        (traits->reduces && (cell->type != BENCH_DOUBLE || cell->op != BENCH_SUM)))
        return NULL;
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
    call->outgoing = sends ? in + in_row * theirs : NULL;
    call->incoming = receives ? (char *)receive + out_row * theirs : NULL;
    call->addend = traits->reduces && collective != HIERCOLL_EXSCAN ? in + in_row * mine : NULL;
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

void bench_call_destroy(bench_call *call) { free(call); }

static void copy(char *to, const char *from, size_t bytes, bool streamed)
{
    if (bytes < 1024)
        memcpy(to, from, bytes);
    else
        (streamed ? kernels->stream : kernels->copy)(to, from, bytes);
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
        copy(payload(call->mine, sent, bytes), from, bytes, filling == STREAMED);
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
        kernels->reduce[HC_OP_SUM][HC_LEAF_DOUBLE](
            NULL, call->incoming + at, (const void *[]){from, call->addend + at}, 2, bytes);
    else
        copy(call->incoming + at, from, bytes, false);
    atomic_store_explicit(&call->mine->read, received, memory_order_release);
}

/* Receiving runs one chunk behind sending. */
bool bench_call_run(bench_call *call)
{
    if (call->own_to && call->own_apart && call->incoming)
        copy(call->own_to, call->own_from, call->bytes, false);
    for (size_t at = 0, behind = 0;; at += call->chunk) {
        size_t bytes = hc_clip(call->bytes, at, call->chunk);
        if (call->outgoing && (bytes || !at))
            send_chunk(call, at, bytes);
        if (call->own_to && bytes && !call->own_apart)
            copy(call->own_to + at, call->own_from + at, bytes, false);
        if (call->incoming && at)
            receive_chunk(call, at - call->chunk, behind);
        if (at && !bytes)
            break;
        behind = bytes;
    }
    if (call->own_to && call->own_apart && call->outgoing)
        copy(call->own_to, call->own_from, call->bytes, false);
    while (filling == DIRECT && acknowledged != sent)
        acknowledged = atomic_load_explicit(&call->theirs->read, memory_order_acquire);
    return true;
}

void bench_call_start(bench_call *call) { bench_call_run(call); }
void bench_call_wait(bench_call *call) { (void)call; }
