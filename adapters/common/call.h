/* From an MPI collective's arguments to hiercoll's call. A blocking entry point inlines all of it,
 * so that the compiler drops whatever its collective does not need. */
#ifndef HC_ADAPTERS_CALL_H
#define HC_ADAPTERS_CALL_H

#include "common/communicator.h"
#include "common/provided.h"
#include "common/types.h"

#pragma GCC visibility push(hidden)

enum hc_form { HC_ONE_BLOCK, HC_COUNTS, HC_COUNTS_AND_OFFSETS, HC_TYPES_TOO };

struct hc_mpi_buffer {
    const void *data;
    MPI_Count count;
    MPI_Datatype type;
    enum hc_form form;
    const void *counts, *offsets;
    const MPI_Datatype *types;
};

/* As in hiercoll_call, a bcast or a reduction keeps its count and type in `receive`. The sides lie
 * apart because GCC would clear one big struct with a slow string instruction. */
struct hc_mpi_call {
    const char *name;
    hiercoll_collective collective;
    bool large; /* the arrays hold MPI_Count and MPI_Aint rather than int */
    bool rooted, reduces;
    int root;
    MPI_Op op;
    const struct hc_mpi_buffer *send, *receive;
};

/* The hc_mpi_call of an entry point whose parameters come from HC_PARAMETERS. */
// clang-format off
#define HC_DESCRIBE(lower_case_name, ID, SHAPE, C) \
    (&(const struct hc_mpi_call){.name = #lower_case_name, .collective = HIERCOLL_##ID, \
                                 .large = sizeof(C) > sizeof(int), HC_FIELDS_##SHAPE})

#define HC_BUFFER(side, ...) .side = &(const struct hc_mpi_buffer){.data = side, __VA_ARGS__}
#define HC_BLOCK(side) HC_BUFFER(side, .count = side##_count, .type = side##_type)
#define HC_BLOCKS(side) HC_BUFFER(side, .counts = side##_counts, .offsets = side##_offsets, \
                                  .type = side##_type, .form = HC_COUNTS_AND_OFFSETS)
#define HC_TYPED_BLOCKS(side) HC_BUFFER(side, .counts = side##_counts, .offsets = side##_offsets, \
                                        .types = side##_types, .form = HC_TYPES_TOO)
#define HC_UNUSED(side) .side = &(const struct hc_mpi_buffer){}
#define HC_ELEMENTS HC_BUFFER(receive, .count = count, .type = type)
#define HC_ROOT .rooted = true, .root = root
#define HC_OP .reduces = true, .op = op, HC_BUFFER(send, )

#define HC_FIELDS_BARE HC_UNUSED(send), HC_UNUSED(receive)
#define HC_FIELDS_ONE_BUFFER HC_ROOT, HC_UNUSED(send), HC_ELEMENTS
#define HC_FIELDS_ROOTED_REDUCTION HC_ROOT, HC_OP, HC_ELEMENTS
#define HC_FIELDS_REDUCTION HC_OP, HC_ELEMENTS
#define HC_FIELDS_REDUCTION_V \
    HC_OP, HC_BUFFER(receive, .counts = counts, .type = type, .form = HC_COUNTS)
#define HC_FIELDS_ROOTED HC_ROOT, HC_BLOCK(send), HC_BLOCK(receive)
#define HC_FIELDS_TO_ROOT_V HC_ROOT, HC_BLOCK(send), HC_BLOCKS(receive)
#define HC_FIELDS_FROM_ROOT_V HC_ROOT, HC_BLOCKS(send), HC_BLOCK(receive)
#define HC_FIELDS_ALL HC_BLOCK(send), HC_BLOCK(receive)
#define HC_FIELDS_TO_ALL_V HC_BLOCK(send), HC_BLOCKS(receive)
#define HC_FIELDS_ALL_V HC_BLOCKS(send), HC_BLOCKS(receive)
#define HC_FIELDS_ALL_W HC_TYPED_BLOCKS(send), HC_TYPED_BLOCKS(receive)
// clang-format on

#define HC_NEIGHBOR_REASON "neighbourhood collective"
#define HC_INVALID_REASON "invalid arguments"

/* One translation. Each step returns MPI_SUCCESS, HC_TO_HOST for bad arguments, or an error. */
struct hc_translation {
    const struct hc_comm *comm;
    const struct hc_mpi_call *from;
    struct hc_operands *operands;
    bool outlives_call; /* so handles that it needs must be held */
};

/* Hosts differ on whether no data needs a valid type. Leaving the call to one that accepts it would
 * split the ranks. */
HC_INLINE int hc_translate_type(struct hc_translation t, MPI_Datatype handle, bool has_data,
                                const hiercoll_type **type)
{
    const struct hc_mpi_type *known;
    int code = hc_type_find(handle, &known);
    if (HC_UNLIKELY(code)) {
        *type = HIERCOLL_BYTE;
        return code == HC_TO_HOST && !has_data ? MPI_SUCCESS : code;
    }
    *type = known->type;
    if (t.outlives_call && HC_UNLIKELY(known->opaque))
        return hc_operands_hold_type(t.operands, handle);
    return MPI_SUCCESS;
}

/* Leaves `to->count` nonzero if any rank has data. */
HC_INLINE int hc_translate_counts(struct hc_translation t, const struct hc_mpi_buffer *from,
                                  enum hc_side side, hiercoll_buffer *to)
{
    if (from->form == HC_ONE_BLOCK) {
        to->count = (size_t)from->count;
        return HC_UNLIKELY(from->count < 0) ? HC_TO_HOST : MPI_SUCCESS;
    }
    int ranks = t.comm->size;
    if (HC_UNLIKELY(!from->counts || (from->form != HC_COUNTS && !from->offsets)))
        return HC_TO_HOST;
    if (HC_UNLIKELY(t.operands->ranks < ranks) && hc_operands_grow(t.operands, ranks))
        return MPI_ERR_NO_MEM;
    struct hc_arrays arrays = t.operands->arrays[side];
    MPI_Count all_bits = 0;
    for (int i = 0; i < ranks; i++) {
        MPI_Count count =
            t.from->large ? ((const MPI_Count *)from->counts)[i] : ((const int *)from->counts)[i];
        all_bits |= count;
        arrays.counts[i] = (size_t)count;
        if (from->form != HC_COUNTS)
            arrays.displacements[i] = t.from->large ? ((const MPI_Aint *)from->offsets)[i]
                                                    : ((const int *)from->offsets)[i];
    }
    to->count = all_bits != 0;
    to->counts = arrays.counts;
    to->displacements = from->form == HC_COUNTS ? nullptr : arrays.displacements;
    return HC_UNLIKELY(all_bits < 0) ? HC_TO_HOST : MPI_SUCCESS;
}

HC_INLINE int hc_translate_side(struct hc_translation t, const struct hc_mpi_buffer *from,
                                enum hc_side side, hiercoll_buffer *to)
{
    int code = hc_translate_counts(t, from, side, to);
    if (HC_UNLIKELY(code))
        return code;
    if (from->form != HC_TYPES_TOO)
        return hc_translate_type(t, from->type, to->count != 0, &to->type);
    if (HC_UNLIKELY(!from->types))
        return HC_TO_HOST;
    const hiercoll_type **types = t.operands->arrays[side].types;
    to->types = types;
    for (int i = 0; i < t.comm->size && !code; i++)
        code = hc_translate_type(t, from->types[i], to->counts[i] != 0, &types[i]);
    return code;
}

/* MPI forbids a reduction from and to the same buffer. Where the host tolerates it, so must we, for
 * it may happen on one rank only. */
HC_COLD int hc_translate_alias(const struct hc_comm *comm, hiercoll_call *call);

HC_INLINE int hc_translate_reduction(struct hc_translation t, hiercoll_call *to)
{
    const struct hc_mpi_type *known;
    int code = hc_translate_counts(t, t.from->receive, HC_RECEIVE, &to->receive);
    if (HC_UNLIKELY(code || (code = hc_type_find(t.from->receive->type, &known))))
        return code;
    to->receive.type = known->type;
    if (HC_UNLIKELY(to->send.data == to->receive.data) && (code = hc_translate_alias(t.comm, to)))
        return code;
    to->op = hc_map_find(&hc_predefined_ops, (uintptr_t)t.from->op);
    if (!HC_UNLIKELY(!to->op))
        return known->ops & HC_OP_BIT(to->op) ? MPI_SUCCESS : HC_TO_HOST;
    code = hc_operands_user_op(t.operands, t.from->op, t.from->receive->type, &to->op);
    return t.outlives_call && !code ? hc_operands_hold_user_op(t.operands) : code;
}

/* Field by field: GCC copies a compound literal through the stack, and the loads stall. */
HC_INLINE void hc_translate_data(const void *data, hiercoll_buffer *to)
{
    to->data = data == MPI_IN_PLACE ? HIERCOLL_IN_PLACE : data;
    to->count = 0;
    to->type = nullptr;
    to->counts = nullptr;
    to->displacements = nullptr;
    to->types = nullptr;
}

/* Arguments that MPI ignores on this rank are not looked at. */
HC_INLINE int hc_translate(struct hc_translation t, hiercoll_call *to)
{
    const struct hc_mpi_call *from = t.from;
    hiercoll_collective id = from->collective;
    to->collective = id;
    to->root = from->root;
    to->op = nullptr;
    hc_translate_data(from->send->data, &to->send);
    hc_translate_data(from->receive->data, &to->receive);
    if (id == HIERCOLL_BARRIER)
        return MPI_SUCCESS;
    if (from->rooted && HC_UNLIKELY((unsigned)from->root >= (unsigned)t.comm->size))
        return HC_TO_HOST;
    if (from->reduces)
        return hc_translate_reduction(t, to);

    bool is_root = from->root == t.comm->rank;
    bool gathers = id == HIERCOLL_GATHER || id == HIERCOLL_GATHERV;
    bool scatters = id == HIERCOLL_SCATTER || id == HIERCOLL_SCATTERV;
    bool send_in_place = from->send->data == MPI_IN_PLACE && (is_root || !gathers);
    bool receive_in_place = from->receive->data == MPI_IN_PLACE && is_root;
    bool sends = scatters ? is_root : id != HIERCOLL_BCAST && !send_in_place;
    bool receives = gathers ? is_root : !(scatters && receive_in_place);
    int code = sends ? hc_translate_side(t, from->send, HC_SEND, &to->send) : MPI_SUCCESS;
    if (receives && !HC_UNLIKELY(code))
        code = hc_translate_side(t, from->receive, HC_RECEIVE, &to->receive);
    return code;
}

/* Report why a call could not be translated or was not run, and return HC_TO_HOST or an error. */
HC_COLD int hc_untranslated(const char *name, int code, const hiercoll_call *call);
HC_COLD int hc_not_run(const char *name, hiercoll_status status);

/* Runs a blocking collective. Returns an MPI error code, or HC_TO_HOST with nothing touched. */
HC_INLINE int hc_run(struct hc_comm *comm, const struct hc_mpi_call *from)
{
    if (HC_UNLIKELY(comm->refusal))
        return hc_decline(from->name, comm->refusal);
    hiercoll_call call;
    int code = hc_translate((struct hc_translation){comm, from, &comm->operands, false}, &call);
    if (HC_UNLIKELY(code))
        return hc_untranslated(from->name, code, &call);
    if (HC_UNLIKELY(!comm->open) && (code = hc_comm_admit(comm, from->name, HC_BLOCKING, &call)))
        return code;
    hiercoll_status status = hiercoll_run(comm->context, &call);
    return HC_UNLIKELY(status) ? hc_not_run(from->name, status) : MPI_SUCCESS;
}

/* Starts or prepares a collective, and returns as hc_run does. After success `operands` belongs to
 * the request, and is to be released when that is freed. */
int hc_begin(struct hc_comm *comm, const struct hc_mpi_call *from, enum hc_mode mode,
             struct hc_operands *operands, hiercoll_request **request);

#pragma GCC visibility pop

#endif
