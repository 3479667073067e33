/* A routine is a call that keeps coming back, with everything worked out but where its buffers
 * begin: arguments checked, plan chosen, and each step's range turned into an offset. Whether a
 * rank has one changes nothing that another rank can see. Only whoever has the executor may look.
 */
#ifndef HC_CORE_ROUTINE_H
#define HC_CORE_ROUTINE_H

#include "core/inline.h"
#include "core/lane.h"
#include "core/plan.h"

enum { HC_ROUTINE_BITS = 4, HC_ROUTINE_SETS = 1 << HC_ROUTINE_BITS, HC_ROUTINE_WAYS = 2 };

/* Copies of the arrays that one side of a call passed. Those that it did not use are NULL. */
struct hc_arrays_seen {
    const void *counts, *displacements, *types;
};

struct hc_routine {
    hiercoll_collective collective;
    int root;
    uint8_t mode, send_kind, receive_kind; /* see hc_address_kind */
    const hiercoll_op *op;
    size_t send_count, receive_count;
    const hiercoll_type *send_type, *receive_type;
    size_t array_length; /* 0 if there are none */
    /* By role: whether it lies in the receive buffer, and how far from that buffer's address. */
    bool in_receive[2];
    uintptr_t shift[2];
    const struct hc_plan *plan;
    const struct hc_step *steps;
    struct hc_lane lane;
    struct hc_job job; /* without its views */
    struct hc_arrays_seen send, receive;
};

struct hc_routines {
    struct hc_routine *set[HC_ROUTINE_SETS][HC_ROUTINE_WAYS]; /* the newest first */
    uint8_t misses[HC_ROUTINE_SETS];
    uint32_t expected[HC_ROUTINE_SETS]; /* of a call that gets a routine if it comes again */
};

/* Follows the beginning of a call that had no routine, and now and then makes one of it. */
void hc_routine_learn(hiercoll_context *context, const hiercoll_call *call);
/* Drops those that follow `plan`, or all if it is NULL. */
void hc_routines_forget(struct hc_routines *routines, const struct hc_plan *plan);

/* Tells the two addresses with a meaning of their own from each other, and from all the rest. */
HC_INLINE uint8_t hc_address_kind(const void *data)
{
    return (uint8_t)hc_min((uintptr_t)data, (uintptr_t)HIERCOLL_IN_PLACE + 1);
}

/* The same whether or not this rank is the root, which fills in both counts. */
HC_INLINE uint64_t hc_call_hash(const hiercoll_call *call)
{
    return ((call->send.count | call->receive.count) * 512 + (uintptr_t)call->op * 32 +
            call->collective) *
           0x9e3779b97f4a7c15;
}

/* Roots often take turns, so each gets the next set. */
HC_INLINE size_t hc_routine_set(const hiercoll_call *call)
{
    return ((hc_call_hash(call) >> (64 - HC_ROUTINE_BITS)) + (size_t)call->root) % HC_ROUTINE_SETS;
}

static_assert(sizeof(ptrdiff_t) == sizeof(size_t) && sizeof(void *) == sizeof(size_t),
              "all three arrays are compared as words");

HC_INLINE bool hc_array_matches(const void *seen, const void *array, size_t length)
{
    if (!seen || !array)
        return !seen;
#pragma GCC unroll 1
    for (size_t at = 0; at < length * sizeof(size_t); at += sizeof(size_t))
        if (memcmp((const char *)seen + at, (const char *)array + at, sizeof(size_t)) != 0)
            return false;
    return true;
}

HC_INLINE bool hc_arrays_match(const struct hc_arrays_seen *seen, const hiercoll_buffer *buffer,
                               size_t length)
{
    return !seen->counts || (hc_array_matches(seen->counts, buffer->counts, length) &&
                             hc_array_matches(seen->displacements, buffer->displacements, length) &&
                             hc_array_matches(seen->types, buffer->types, length));
}

HC_INLINE bool hc_routine_serves(const struct hc_routine *routine, const hiercoll_call *call,
                                 enum hc_mode mode)
{
    return routine && routine->collective == call->collective && routine->root == call->root &&
           routine->receive_count == call->receive.count && routine->op == call->op &&
           routine->receive_type == call->receive.type && routine->send_count == call->send.count &&
           routine->send_type == call->send.type && routine->mode == mode &&
           routine->send_kind == hc_address_kind(call->send.data) &&
           routine->receive_kind == hc_address_kind(call->receive.data) &&
           (!routine->array_length ||
            (hc_arrays_match(&routine->receive, &call->receive, routine->array_length) &&
             hc_arrays_match(&routine->send, &call->send, routine->array_length)));
}

HC_INLINE struct hc_routine *hc_routine_find(const struct hc_routines *routines,
                                             const hiercoll_call *call, enum hc_mode mode)
{
    struct hc_routine *const *set = routines->set[hc_routine_set(call)];
    for (int way = 0; way < HC_ROUTINE_WAYS; way++)
        if (HC_LIKELY(hc_routine_serves(set[way], call, mode)))
            return set[way];
    return nullptr;
}

#endif
