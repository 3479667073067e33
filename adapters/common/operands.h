/* What a translated call points to: its arrays, its user op and the handles that it holds. */
#ifndef HC_ADAPTERS_OPERANDS_H
#define HC_ADAPTERS_OPERANDS_H

#include "common/process.h"

#pragma GCC visibility push(hidden)

enum hc_side { HC_SEND, HC_RECEIVE };

/* Starts zeroed, must not move, and is reused from call to call so that none allocates. */
struct hc_operands {
    int ranks; /* that the arrays have room for */
    struct hc_arrays {
        size_t *counts;
        ptrdiff_t *displacements;
        const hiercoll_type **types;
    } arrays[2]; /* by hc_side */

    /* These apply `op` to `type` through the host, which knows the function's language. */
    const hiercoll_op *user_ops[2]; /* by commutativity */
    MPI_Op op;
    MPI_Datatype type;

    bool holds_op;
    size_t held_count, held_room;
    MPI_Datatype *held;
};

/* These return MPI error codes. */
HC_COLD int hc_operands_grow(struct hc_operands *operands, int ranks);
int hc_operands_user_op(struct hc_operands *operands, MPI_Op op, MPI_Datatype type,
                        const hiercoll_op **result);
int hc_operands_hold_type(struct hc_operands *operands, MPI_Datatype type);
int hc_operands_hold_user_op(struct hc_operands *operands);

void hc_operands_release_held(struct hc_operands *operands);

/* Call when the collective is over. */
static inline void hc_operands_release(struct hc_operands *operands)
{
    if (HC_UNLIKELY(operands->held_count))
        hc_operands_release_held(operands);
}

void hc_operands_free(struct hc_operands *operands);

#pragma GCC visibility pop

#endif
