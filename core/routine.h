/* A routine is a call that keeps coming back, with everything worked out but where its buffers
 * begin: arguments checked, plan chosen, and each step's range turned into an offset. Whether a
 * rank has one changes nothing that another rank can see. Only whoever has the executor may look.
 */
#ifndef HC_CORE_ROUTINE_H
#define HC_CORE_ROUTINE_H

#include "core/inline.h"
#include "core/lane.h"
#include "core/plan.h"

enum { HC_ROUTINE_BITS = 5, HC_ROUTINES = 1 << HC_ROUTINE_BITS };

/* A copy of the arrays that one side of a call passed. */
struct hc_arrays_seen {
    size_t blocks; /* 0 if the call did not look at them */
    struct hc_block_seen {
        size_t count;
        ptrdiff_t displacement;
        const hiercoll_type *type;
    } * block;
    bool placed, typed;
};

struct hc_routine {
    uint64_t form; /* see hc_form_of */
    const hiercoll_op *op;
    size_t send_count, receive_count;
    const hiercoll_type *send_type, *receive_type;
    bool has_arrays;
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
    struct hc_routine *routine[HC_ROUTINES];
    uint8_t misses[HC_ROUTINES];
    uint32_t expected[HC_ROUTINES]; /* of a call that gets a routine if it comes again */
};

/* Follows the beginning of a call that had no routine, and now and then makes one of it. */
void hc_routine_learn(hiercoll_context *context, const hiercoll_call *call);
/* Drops those that follow `plan`, or all if it is NULL. */
void hc_routines_forget(struct hc_routines *routines, const struct hc_plan *plan);

/* Tells the two addresses with a meaning of their own from each other, and from all the rest. */
HC_INLINE uint64_t hc_address_kind(const void *data)
{
    return (data == NULL) | (data == HIERCOLL_IN_PLACE) << 1;
}

HC_INLINE uint64_t hc_form_of(const hiercoll_call *call, enum hc_mode mode)
{
    return (uint64_t)(uint32_t)call->root << 32 | (uint64_t)call->collective << 8 | mode << 4 |
           hc_address_kind(call->send.data) << 2 | hc_address_kind(call->receive.data);
}

HC_INLINE uint64_t hc_call_hash(const hiercoll_call *call)
{
    return ((call->send.count + 3 * call->receive.count) * 1021 + (uintptr_t)call->op +
            (uintptr_t)call->receive.type * 32 + (uint64_t)call->collective * 7919) *
           0x9e3779b97f4a7c15;
}

/* Roots often take turns, so each gets the next place. */
HC_INLINE size_t hc_routine_number(const hiercoll_call *call)
{
    return ((hc_call_hash(call) >> (64 - HC_ROUTINE_BITS)) + (size_t)call->root) % HC_ROUTINES;
}

HC_INLINE bool hc_arrays_match(const struct hc_arrays_seen *seen, const hiercoll_buffer *buffer)
{
    if (!seen->blocks)
        return true;
    if (!buffer->counts || (seen->placed && !buffer->displacements) ||
        (seen->typed && !buffer->types))
        return false;
    for (size_t i = 0; i < seen->blocks; i++)
        if (seen->block[i].count != buffer->counts[i] ||
            (seen->placed && seen->block[i].displacement != buffer->displacements[i]) ||
            (seen->typed && seen->block[i].type != buffer->types[i]))
            return false;
    return true;
}

HC_INLINE struct hc_routine *hc_routine_find(const struct hc_routines *routines,
                                             const hiercoll_call *call, enum hc_mode mode)
{
    struct hc_routine *routine = routines->routine[hc_routine_number(call)];
    bool same = routine && (unsigned)call->collective < HIERCOLL_COLLECTIVE_COUNT &&
                routine->form == hc_form_of(call, mode) && routine->op == call->op &&
                routine->receive_count == call->receive.count &&
                routine->receive_type == call->receive.type &&
                routine->send_count == call->send.count && routine->send_type == call->send.type &&
                (!routine->has_arrays || (hc_arrays_match(&routine->receive, &call->receive) &&
                                          hc_arrays_match(&routine->send, &call->send)));
    return HC_LIKELY(same) ? routine : NULL;
}

#endif
