#include "common/operands.h"

#include <limits.h>
#include <stdlib.h>

#include "common/provided.h"

static void free_arrays(struct hc_operands *operands)
{
    for (int side = HC_SEND; side <= HC_RECEIVE; side++) {
        free(operands->arrays[side].counts);
        free(operands->arrays[side].displacements);
        free(operands->arrays[side].types);
        operands->arrays[side] = (struct hc_arrays){};
    }
    operands->ranks = 0;
}

int hc_operands_grow(struct hc_operands *operands, int ranks)
{
    free_arrays(operands);
    for (int side = HC_SEND; side <= HC_RECEIVE; side++) {
        struct hc_arrays *arrays = &operands->arrays[side];
        arrays->counts = calloc((size_t)ranks, sizeof *arrays->counts);
        arrays->displacements = calloc((size_t)ranks, sizeof *arrays->displacements);
        arrays->types = calloc((size_t)ranks, sizeof(const hiercoll_type *));
        if (!arrays->counts || !arrays->displacements || !arrays->types)
            return MPI_ERR_NO_MEM;
    }
    operands->ranks = ranks;
    return MPI_SUCCESS;
}

static void apply_user_op(const void *left, void *right, size_t count, void *user)
{
    const struct hc_operands *operands = user;
    for (; count > INT_MAX; count -= INT_MAX) {
        MPI_Count lower_bound, extent;
        PMPI_Type_get_extent_x(operands->type, &lower_bound, &extent);
        PMPI_Reduce_local(left, right, INT_MAX, operands->type, operands->op);
        left = (const char *)left + extent * INT_MAX;
        right = (char *)right + extent * INT_MAX;
    }
    PMPI_Reduce_local(left, right, (int)count, operands->type, operands->op);
}

int hc_operands_user_op(struct hc_operands *operands, MPI_Op op, MPI_Datatype type,
                        const hiercoll_op **result)
{
    int commutative;
    if (op == MPI_OP_NULL || op == MPI_REPLACE || op == MPI_NO_OP || !hc_family_may_be_op(op) ||
        PMPI_Op_commutative(op, &commutative) != MPI_SUCCESS)
        return HC_TO_HOST;
    const hiercoll_op **own = &operands->user_ops[commutative != 0];
    if (!*own && hiercoll_op_create(apply_user_op, commutative, operands, nullptr, own))
        return MPI_ERR_NO_MEM;
    operands->op = op;
    operands->type = type;
    *result = *own;
    return MPI_SUCCESS;
}

int hc_operands_hold_type(struct hc_operands *operands, MPI_Datatype type)
{
    if (operands->held_count == operands->held_room) {
        size_t room = 2 * operands->held_room + 2;
        MPI_Datatype *held = reallocarray(operands->held, room, sizeof(MPI_Datatype));
        if (!held)
            return MPI_ERR_NO_MEM;
        operands->held = held;
        operands->held_room = room;
    }
    if (!hc_adapter_hold_type(type))
        return MPI_ERR_NO_MEM;
    operands->held[operands->held_count++] = type;
    return MPI_SUCCESS;
}

int hc_operands_hold_user_op(struct hc_operands *operands)
{
    int code = hc_operands_hold_type(operands, operands->type);
    if (code)
        return code;
    operands->holds_op = hc_adapter_hold_op(operands->op);
    return operands->holds_op ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}

void hc_operands_release_held(struct hc_operands *operands)
{
    if (operands->holds_op)
        hc_adapter_release_op(operands->op);
    operands->holds_op = false;
    while (operands->held_count > 0)
        hc_adapter_release_type(operands->held[--operands->held_count]);
}

void hc_operands_free(struct hc_operands *operands)
{
    hc_operands_release(operands);
    free_arrays(operands);
    free(operands->held);
    hiercoll_op_free(operands->user_ops[false]);
    hiercoll_op_free(operands->user_ops[true]);
    *operands = (struct hc_operands){};
}
