/* The bare loop for ranks that share cores: a ring for each pair, and a yield whenever nothing
 * moves. It has the collectives in which each byte has one reader. DIRECT is process_vm_readv.
 * With BARE_SESSIONS set, each rank is a session of its own, as under MPICH's launcher. */
#include "tests/speed/bare.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_RANKS = 16, SLOTS = 64, IN_LINE = 4 << 10, BLOCKS = 4, BLOCK = 64 << 10 };

static const enum bare_filling filling = FILLING;

struct ring {
    alignas(256) _Atomic uint64_t sent;
    alignas(256) _Atomic uint64_t read;
    pid_t writer;
    alignas(4096) char small[SLOTS][IN_LINE];
    char large[BLOCKS][BLOCK];
};

static struct ring (*rings)[MOST_RANKS]; /* by writer and reader */

/* A pointer is NULL if there is no such message. */
struct bench_call {
    int rank, size;
    const char *outgoing[MOST_RANKS], *own_from;
    char *incoming[MOST_RANKS], *own_to;
    size_t bytes;
    bool adds;
};

__attribute__((constructor)) static void map_rings(void)
{
    rings = bare_map(MOST_RANKS * sizeof *rings);
}

bench_call *bench_call_create(const bench_group *group, const bench_cell *cell, int root,
                              void *send, void *receive)
{
    hiercoll_collective collective = (hiercoll_collective)cell->collective;
    bool gathers = hc_among(collective, HC_GATHERS), scatters = hc_among(collective, HC_SCATTERS);
    bool adds = hc_among(collective, HC_REDUCE_SCATTERS);
    if (group->size > MOST_RANKS || !bare_serves(cell, send, receive) ||
        !(gathers || scatters || hc_among(collective, HC_ALLTOALLS) || (adds && filling != DIRECT)))
        return NULL;
    if (getenv("BARE_SESSIONS"))
        setsid();
    bench_call *call = bench_allocate(1, sizeof *call);
    int me = group->rank;
    size_t bytes = cell->count * bench_type_size(cell->type);
    *call = (bench_call){.rank = me, .size = group->size, .bytes = bytes, .adds = adds};
    for (int peer = 0; peer < group->size; peer++) {
        const char *from = (char *)send + (gathers ? 0 : (size_t)peer * bytes);
        char *to = (char *)receive + (scatters || adds ? 0 : (size_t)peer * bytes);
        rings[me][peer].writer = getpid();
        if (gathers ? peer == root : !scatters || me == root)
            *(peer == me ? &call->own_from : &call->outgoing[peer]) = from;
        if (gathers ? me == root : !scatters || peer == root)
            *(peer == me ? &call->own_to : &call->incoming[peer]) = to;
    }
    return call;
}

static bool is_direct(const bench_call *call) { return filling == DIRECT && call->bytes > IN_LINE; }

static char *payload(const bench_call *call, struct ring *ring, uint64_t number)
{
    return call->bytes <= IN_LINE || is_direct(call) ? ring->small[number % SLOTS]
                                                     : ring->large[number % BLOCKS];
}

/* These two return how many bytes they moved. */
static size_t send_some(const bench_call *call, int peer, size_t at)
{
    struct ring *ring = &rings[call->rank][peer];
    uint64_t sent = ring->sent;
    size_t bytes = hc_clip(call->bytes, at, is_direct(call) ? SIZE_MAX : BLOCK);
    if (!bytes || sent - ring->read >= (call->bytes <= IN_LINE ? SLOTS : BLOCKS))
        return 0;
    if (is_direct(call))
        *(const char **)payload(call, ring, sent) = call->outgoing[peer];
    else
        bare_copy(payload(call, ring, sent), call->outgoing[peer] + at, bytes,
                  filling == STREAMED && call->bytes > IN_LINE);
    atomic_store_explicit(&ring->sent, sent + 1, memory_order_release);
    return bytes;
}

static size_t receive_some(const bench_call *call, int peer, size_t at)
{
    struct ring *ring = &rings[peer][call->rank];
    uint64_t read = ring->read;
    size_t bytes = hc_clip(call->bytes, at, is_direct(call) ? SIZE_MAX : BLOCK);
    if (!bytes || ring->sent == read)
        return 0;
    char *from = payload(call, ring, read), *to = call->incoming[peer] + at;
    if (is_direct(call)) {
        from = *(char **)from;
        if (process_vm_readv(ring->writer, &(struct iovec){to, bytes}, 1,
                             &(struct iovec){from, bytes}, 1, 0) != (ssize_t)bytes)
            abort();
    } else if (call->adds) {
        bare_add(to, to, from, bytes);
    } else {
        bare_copy(to, from, bytes, false);
    }
    atomic_store_explicit(&ring->read, read + 1, memory_order_release);
    return bytes;
}

bool bench_call_run(bench_call *call)
{
    size_t sent[MOST_RANKS] = {0}, received[MOST_RANKS] = {0};
    bool own = call->own_from && call->own_to, own_first = call->incoming[!call->rank];
    if (own && own_first)
        bare_copy(call->own_to, call->own_from, call->bytes, false);
    for (bool done = false; !done;) {
        size_t moved = 0, step;
        done = true;
        for (int turn = 1; turn < call->size; turn++) {
            int peer = (call->rank + turn) % call->size;
            const struct ring *ring = &rings[call->rank][peer];
            for (; call->outgoing[peer] && (step = send_some(call, peer, sent[peer])); moved++)
                sent[peer] += step;
            for (; call->incoming[peer] && (step = receive_some(call, peer, received[peer]));
                 moved++)
                received[peer] += step;
            done &= (!call->outgoing[peer] || sent[peer] == call->bytes) &&
                    (!call->incoming[peer] || received[peer] == call->bytes) &&
                    (!is_direct(call) || ring->read == ring->sent);
        }
        if (!done && !moved)
            sched_yield();
    }
    if (own && !own_first)
        bare_copy(call->own_to, call->own_from, call->bytes, false);
    return true;
}
