/* The MPI functions that adapters stand in for, as lists to stamp entry points from.
 * The includer provides the MPI types. */
#ifndef HC_ADAPTERS_FUNCTIONS_H
#define HC_ADAPTERS_FUNCTIONS_H

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names in declarations

/* ---- Shapes: a collective's parameters and their names. C is a count, D a displacement. ---- */

#define HC_PARAMETERS_BARE(C, D) MPI_Comm comm
#define HC_ARGUMENTS_BARE comm

#define HC_PARAMETERS_ONE_BUFFER(C, D) \
    void *receive, C count, MPI_Datatype type, int root, MPI_Comm comm
#define HC_ARGUMENTS_ONE_BUFFER receive, count, type, root, comm

#define HC_PARAMETERS_ROOTED_REDUCTION(C, D) \
    const void *send, void *receive, C count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm
#define HC_ARGUMENTS_ROOTED_REDUCTION send, receive, count, type, op, root, comm

#define HC_PARAMETERS_REDUCTION(C, D) \
    const void *send, void *receive, C count, MPI_Datatype type, MPI_Op op, MPI_Comm comm
#define HC_ARGUMENTS_REDUCTION send, receive, count, type, op, comm

#define HC_PARAMETERS_REDUCTION_V(C, D) \
    const void *send, void *receive, const C *counts, MPI_Datatype type, MPI_Op op, MPI_Comm comm
#define HC_ARGUMENTS_REDUCTION_V send, receive, counts, type, op, comm

/* The other shapes pair two sides: one block, a block per rank (V), or a type per rank too (W). */
#define HC_SIDE(side, C, D) void *side, C side##_count, MPI_Datatype side##_type
#define HC_SIDE_NAMES(side) side, side##_count, side##_type
#define HC_SIDE_V(side, C, D) \
    void *side, const C *side##_counts, const D *side##_offsets, MPI_Datatype side##_type
#define HC_SIDE_V_NAMES(side) side, side##_counts, side##_offsets, side##_type
#define HC_SIDE_W(side, C, D) \
    void *side, const C *side##_counts, const D *side##_offsets, const MPI_Datatype *side##_types
#define HC_SIDE_W_NAMES(side) side, side##_counts, side##_offsets, side##_types

#define HC_PARAMETERS_ROOTED(C, D) \
    const HC_SIDE(send, C, D), HC_SIDE(receive, C, D), int root, MPI_Comm comm
#define HC_ARGUMENTS_ROOTED HC_SIDE_NAMES(send), HC_SIDE_NAMES(receive), root, comm

#define HC_PARAMETERS_TO_ROOT_V(C, D) \
    const HC_SIDE(send, C, D), HC_SIDE_V(receive, C, D), int root, MPI_Comm comm
#define HC_ARGUMENTS_TO_ROOT_V HC_SIDE_NAMES(send), HC_SIDE_V_NAMES(receive), root, comm

#define HC_PARAMETERS_FROM_ROOT_V(C, D) \
    const HC_SIDE_V(send, C, D), HC_SIDE(receive, C, D), int root, MPI_Comm comm
#define HC_ARGUMENTS_FROM_ROOT_V HC_SIDE_V_NAMES(send), HC_SIDE_NAMES(receive), root, comm

#define HC_PARAMETERS_ALL(C, D) const HC_SIDE(send, C, D), HC_SIDE(receive, C, D), MPI_Comm comm
#define HC_ARGUMENTS_ALL HC_SIDE_NAMES(send), HC_SIDE_NAMES(receive), comm

#define HC_PARAMETERS_TO_ALL_V(C, D) \
    const HC_SIDE(send, C, D), HC_SIDE_V(receive, C, D), MPI_Comm comm
#define HC_ARGUMENTS_TO_ALL_V HC_SIDE_NAMES(send), HC_SIDE_V_NAMES(receive), comm

#define HC_PARAMETERS_ALL_V(C, D) \
    const HC_SIDE_V(send, C, D), HC_SIDE_V(receive, C, D), MPI_Comm comm
#define HC_ARGUMENTS_ALL_V HC_SIDE_V_NAMES(send), HC_SIDE_V_NAMES(receive), comm

#define HC_PARAMETERS_ALL_W(C, D) \
    const HC_SIDE_W(send, C, D), HC_SIDE_W(receive, C, D), MPI_Comm comm
#define HC_ARGUMENTS_ALL_W HC_SIDE_W_NAMES(send), HC_SIDE_W_NAMES(receive), comm

#define HC_PARAMETERS_NEIGHBOR_W(C, D) HC_PARAMETERS_ALL_W(C, MPI_Aint)
#define HC_ARGUMENTS_NEIGHBOR_W HC_ARGUMENTS_ALL_W

/* ---- Modes: what each adds to a shape ---- */

#define HC_PARAMETERS_BLOCKING
#define HC_ARGUMENTS_BLOCKING
#define HC_PARAMETERS_NONBLOCKING , MPI_Request *request
#define HC_ARGUMENTS_NONBLOCKING , request
#define HC_PARAMETERS_PERSISTENT , MPI_Info info, MPI_Request *request
#define HC_ARGUMENTS_PERSISTENT , info, request

#define HC_PARAMETERS(MODE, SHAPE, C, D) HC_PARAMETERS_##SHAPE(C, D) HC_PARAMETERS_##MODE
#define HC_ARGUMENTS(MODE, SHAPE) HC_ARGUMENTS_##SHAPE HC_ARGUMENTS_##MODE

/* ---- Collectives. Each list calls F(Function, lower_case_name, MODE, ID, SHAPE, C, D). ---- */

#define HC_MODES(F, suffix, C, D, Name, Iname, name, ID, SHAPE) \
    F(Name##suffix, name, BLOCKING, ID, SHAPE, C, D) \
    F(Iname##suffix, i##name, NONBLOCKING, ID, SHAPE, C, D) \
    F(Name##_init##suffix, name##_init, PERSISTENT, ID, SHAPE, C, D)

#define HC_DATA_COLLECTIVES(...) \
    HC_MODES(__VA_ARGS__, Bcast, Ibcast, bcast, BCAST, ONE_BUFFER) \
    HC_MODES(__VA_ARGS__, Reduce, Ireduce, reduce, REDUCE, ROOTED_REDUCTION) \
    HC_MODES(__VA_ARGS__, Allreduce, Iallreduce, allreduce, ALLREDUCE, REDUCTION) \
    HC_MODES(__VA_ARGS__, Gather, Igather, gather, GATHER, ROOTED) \
    HC_MODES(__VA_ARGS__, Gatherv, Igatherv, gatherv, GATHERV, TO_ROOT_V) \
    HC_MODES(__VA_ARGS__, Scatter, Iscatter, scatter, SCATTER, ROOTED) \
    HC_MODES(__VA_ARGS__, Scatterv, Iscatterv, scatterv, SCATTERV, FROM_ROOT_V) \
    HC_MODES(__VA_ARGS__, Allgather, Iallgather, allgather, ALLGATHER, ALL) \
    HC_MODES(__VA_ARGS__, Allgatherv, Iallgatherv, allgatherv, ALLGATHERV, TO_ALL_V) \
    HC_MODES(__VA_ARGS__, Alltoall, Ialltoall, alltoall, ALLTOALL, ALL) \
    HC_MODES(__VA_ARGS__, Alltoallv, Ialltoallv, alltoallv, ALLTOALLV, ALL_V) \
    HC_MODES(__VA_ARGS__, Alltoallw, Ialltoallw, alltoallw, ALLTOALLW, ALL_W) \
    HC_MODES(__VA_ARGS__, Reduce_scatter, Ireduce_scatter, reduce_scatter, REDUCE_SCATTER, \
             REDUCTION_V) \
    HC_MODES(__VA_ARGS__, Reduce_scatter_block, Ireduce_scatter_block, reduce_scatter_block, \
             REDUCE_SCATTER_BLOCK, REDUCTION) \
    HC_MODES(__VA_ARGS__, Scan, Iscan, scan, SCAN, REDUCTION) \
    HC_MODES(__VA_ARGS__, Exscan, Iexscan, exscan, EXSCAN, REDUCTION)

#define HC_NEIGHBOR_MODES(F, suffix, C, D, name, SHAPE) \
    HC_MODES(F, suffix, C, D, Neighbor_##name, Ineighbor_##name, neighbor_##name, NONE, SHAPE)
#define HC_NEIGHBOR_LIST(...) \
    HC_NEIGHBOR_MODES(__VA_ARGS__, allgather, ALL) \
    HC_NEIGHBOR_MODES(__VA_ARGS__, allgatherv, TO_ALL_V) \
    HC_NEIGHBOR_MODES(__VA_ARGS__, alltoall, ALL) \
    HC_NEIGHBOR_MODES(__VA_ARGS__, alltoallv, ALL_V) \
    HC_NEIGHBOR_MODES(__VA_ARGS__, alltoallw, NEIGHBOR_W)

#define HC_COLLECTIVES(F) \
    HC_MODES(F, , int, int, Barrier, Ibarrier, barrier, BARRIER, BARE) \
    HC_DATA_COLLECTIVES(F, , int, int)
#define HC_LARGE_COLLECTIVES(F) HC_DATA_COLLECTIVES(F, _c, MPI_Count, MPI_Aint)
#define HC_NEIGHBOR_COLLECTIVES(F) HC_NEIGHBOR_LIST(F, , int, int)
#define HC_LARGE_NEIGHBOR_COLLECTIVES(F) HC_NEIGHBOR_LIST(F, _c, MPI_Count, MPI_Aint)

/* ---- Other functions. Each list calls F(Function, (parameters), (arguments)). ---- */

#define HC_ON_ANY(F, Name) \
    F(Name, (int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status), \
      (count, requests, index, flag, status))
#define HC_ON_ALL(F, Name) \
    F(Name, (int count, MPI_Request *requests, int *flag, MPI_Status *statuses), \
      (count, requests, flag, statuses))
#define HC_ON_SOME(F, Name) \
    F(Name, (int count, MPI_Request *requests, int *found, int *indices, MPI_Status *statuses), \
      (count, requests, found, indices, statuses))

#define HC_REQUEST_FUNCTIONS(F) \
    F(Wait, (MPI_Request *request, MPI_Status *status), (request, status)) \
    F(Waitall, (int count, MPI_Request *requests, MPI_Status *statuses), \
      (count, requests, statuses)) \
    F(Waitany, (int count, MPI_Request *requests, int *index, MPI_Status *status), \
      (count, requests, index, status)) \
    HC_ON_SOME(F, Waitsome) \
    F(Test, (MPI_Request *request, int *flag, MPI_Status *status), (request, flag, status)) \
    HC_ON_ALL(F, Testall) \
    HC_ON_ANY(F, Testany) \
    HC_ON_SOME(F, Testsome) \
    F(Request_get_status, (MPI_Request request, int *flag, MPI_Status *status), \
      (request, flag, status)) \
    HC_ON_ALL(F, Request_get_status_all) \
    HC_ON_ANY(F, Request_get_status_any) \
    HC_ON_SOME(F, Request_get_status_some) \
    F(Start, (MPI_Request *request), (request)) \
    F(Startall, (int count, MPI_Request *requests), (count, requests)) \
    F(Request_free, (MPI_Request *request), (request)) \
    F(Cancel, (MPI_Request *request), (request))

#define HC_HANDLE_FUNCTIONS(F) \
    F(Comm_create_from_group, \
      (MPI_Group group, const char *tag, MPI_Info info, MPI_Errhandler handler, MPI_Comm *comm), \
      (group, tag, info, handler, comm)) \
    F(Comm_free, (MPI_Comm *comm), (comm)) \
    F(Comm_disconnect, (MPI_Comm *comm), (comm)) \
    F(Type_free, (MPI_Datatype *type), (type)) \
    F(Op_free, (MPI_Op *op), (op))

#define HC_SEND_PARAMETERS const void *send, int count, MPI_Datatype type, int rank, int tag
#define HC_SEND_ARGUMENTS send, count, type, rank, tag
#define HC_RECEIVE_PARAMETERS void *receive, int limit, MPI_Datatype layout, int source, int wanted
#define HC_RECEIVE_ARGUMENTS receive, limit, layout, source, wanted

#define HC_POINT_TO_POINT_FUNCTIONS(F) \
    F(Send, (HC_SEND_PARAMETERS, MPI_Comm comm), (HC_SEND_ARGUMENTS, comm)) \
    F(Ssend, (HC_SEND_PARAMETERS, MPI_Comm comm), (HC_SEND_ARGUMENTS, comm)) \
    F(Recv, (HC_RECEIVE_PARAMETERS, MPI_Comm comm, MPI_Status *status), \
      (HC_RECEIVE_ARGUMENTS, comm, status)) \
    F(Sendrecv, (HC_SEND_PARAMETERS, HC_RECEIVE_PARAMETERS, MPI_Comm comm, MPI_Status *status), \
      (HC_SEND_ARGUMENTS, HC_RECEIVE_ARGUMENTS, comm, status)) \
    F(Probe, (int source, int tag, MPI_Comm comm, MPI_Status *status), \
      (source, tag, comm, status)) \
    F(Iprobe, (int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status), \
      (source, tag, comm, flag, status)) \
    F(Mprobe, (int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status), \
      (source, tag, comm, message, status)) \
    F(Improbe, \
      (int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status), \
      (source, tag, comm, flag, message, status))

#define HC_OTHER_FUNCTIONS(F) \
    F(Alloc_mem, (MPI_Aint bytes, MPI_Info info, void *result), (bytes, info, result)) \
    F(Free_mem, (void *memory), (memory)) \
    F(Finalize, (void), ()) HC_REQUEST_FUNCTIONS(F) HC_HANDLE_FUNCTIONS(F) HC_POINT_TO_POINT_FUNCTIONS(F)

// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

#endif
