/* hiercoll: hierarchical collectives over shared memory, UCX and RDMA verbs.
 * SPDX-License-Identifier: BSD-3-Clause
 *
 * A "collective" function must be called by every rank of its group, in the same order on each.
 * Option structs begin with their own size: zero them, then set struct_size = sizeof.
 */
#ifndef HIERCOLL_H
#define HIERCOLL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HIERCOLL_API __attribute__((visibility("default")))

typedef struct hiercoll_runtime hiercoll_runtime; /* the library's state in one rank */
typedef struct hiercoll_context hiercoll_context; /* one group of ranks */
typedef struct hiercoll_request hiercoll_request; /* a nonblocking or persistent collective */
typedef struct hiercoll_type hiercoll_type;
typedef struct hiercoll_op hiercoll_op;

/* ---- Status ---- */

typedef enum hiercoll_status {
    HIERCOLL_OK = 0,
    /* Every rank got this answer and no buffer was touched: run your own collective instead. */
    HIERCOLL_NOT_SUPPORTED,
    /* Refused on this rank before anything happened. The context is as it was. */
    HIERCOLL_ERR_ARGUMENT,
    /* When a collective fails with one of these, later ones on its context fail too. */
    HIERCOLL_ERR_NO_MEMORY,
    HIERCOLL_ERR_LIMIT,
    HIERCOLL_ERR_SETTING,
    HIERCOLL_ERR_TRANSPORT,
    HIERCOLL_ERR_MISMATCH,
    HIERCOLL_ERR_TIMEOUT,
    HIERCOLL_ERR_PEER_LOST,
} hiercoll_status;

/* Both return static text. */
HIERCOLL_API const char *hiercoll_status_string(hiercoll_status status);
HIERCOLL_API const char *hiercoll_version(void);

/* ---- Datatypes ----
 * Types and ops belong to no runtime, never change, and may be shared between threads. */

#define HIERCOLL_PREDEFINED_TYPE(number) ((const hiercoll_type *)(number))
#define HIERCOLL_BYTE HIERCOLL_PREDEFINED_TYPE(1)
#define HIERCOLL_INT8 HIERCOLL_PREDEFINED_TYPE(2)
#define HIERCOLL_INT16 HIERCOLL_PREDEFINED_TYPE(3)
#define HIERCOLL_INT32 HIERCOLL_PREDEFINED_TYPE(4)
#define HIERCOLL_INT64 HIERCOLL_PREDEFINED_TYPE(5)
#define HIERCOLL_UINT8 HIERCOLL_PREDEFINED_TYPE(6)
#define HIERCOLL_UINT16 HIERCOLL_PREDEFINED_TYPE(7)
#define HIERCOLL_UINT32 HIERCOLL_PREDEFINED_TYPE(8)
#define HIERCOLL_UINT64 HIERCOLL_PREDEFINED_TYPE(9)
#define HIERCOLL_BOOL HIERCOLL_PREDEFINED_TYPE(10)
#define HIERCOLL_FLOAT16 HIERCOLL_PREDEFINED_TYPE(11)  /* reduced as float, rounded once */
#define HIERCOLL_BFLOAT16 HIERCOLL_PREDEFINED_TYPE(12) /* likewise */
#define HIERCOLL_FLOAT HIERCOLL_PREDEFINED_TYPE(13)
#define HIERCOLL_DOUBLE HIERCOLL_PREDEFINED_TYPE(14)
#define HIERCOLL_LONG_DOUBLE HIERCOLL_PREDEFINED_TYPE(15)
#define HIERCOLL_FLOAT128 HIERCOLL_PREDEFINED_TYPE(16) /* IEEE binary128: Fortran's REAL*16 */
#define HIERCOLL_FLOAT_COMPLEX HIERCOLL_PREDEFINED_TYPE(17)
#define HIERCOLL_DOUBLE_COMPLEX HIERCOLL_PREDEFINED_TYPE(18)
#define HIERCOLL_LONG_DOUBLE_COMPLEX HIERCOLL_PREDEFINED_TYPE(19)
#define HIERCOLL_FLOAT128_COMPLEX HIERCOLL_PREDEFINED_TYPE(20)
/* Pairs for MINLOC and MAXLOC, laid out as struct { value; index; }. */
#define HIERCOLL_INT16_INT32 HIERCOLL_PREDEFINED_TYPE(21)
#define HIERCOLL_INT32_INT32 HIERCOLL_PREDEFINED_TYPE(22)
#define HIERCOLL_INT64_INT32 HIERCOLL_PREDEFINED_TYPE(23)
#define HIERCOLL_FLOAT_INT32 HIERCOLL_PREDEFINED_TYPE(24)
#define HIERCOLL_DOUBLE_INT32 HIERCOLL_PREDEFINED_TYPE(25)
#define HIERCOLL_LONG_DOUBLE_INT32 HIERCOLL_PREDEFINED_TYPE(26)
#define HIERCOLL_FLOAT_FLOAT HIERCOLL_PREDEFINED_TYPE(27)
#define HIERCOLL_DOUBLE_DOUBLE HIERCOLL_PREDEFINED_TYPE(28)

/* The constructors follow MPI's, with every stride and displacement in bytes and no alignment
 * padding added. They copy their arrays, and the parts may be freed at once. The caller frees the
 * result, even while a collective that uses it is pending. */
HIERCOLL_API hiercoll_status hiercoll_type_contiguous(size_t count, const hiercoll_type *part,
                                                      const hiercoll_type **type);
HIERCOLL_API hiercoll_status hiercoll_type_vector(size_t count, size_t length, ptrdiff_t stride,
                                                  const hiercoll_type *part,
                                                  const hiercoll_type **type);
HIERCOLL_API hiercoll_status hiercoll_type_indexed(size_t count, const size_t *lengths,
                                                   const ptrdiff_t *displacements,
                                                   const hiercoll_type *part,
                                                   const hiercoll_type **type);
HIERCOLL_API hiercoll_status hiercoll_type_struct(size_t count, const size_t *lengths,
                                                  const ptrdiff_t *displacements,
                                                  const hiercoll_type *const *parts,
                                                  const hiercoll_type **type);
HIERCOLL_API hiercoll_status hiercoll_type_resized(const hiercoll_type *part, ptrdiff_t lower_bound,
                                                   ptrdiff_t extent, const hiercoll_type **type);
/* The last dimension varies fastest, as in C. Sizes and starts count parts. */
HIERCOLL_API hiercoll_status hiercoll_type_subarray(size_t dimensions, const size_t *sizes,
                                                    const size_t *subsizes, const size_t *starts,
                                                    const hiercoll_type *part,
                                                    const hiercoll_type **type);

/* A layout that only the caller can pack. The callbacks move whole elements and return 0 on
 * success; `elements` is the origin of the first one. They must copy bytes unchanged, and may be
 * given hiercoll's own memory as `elements`. */
typedef struct hiercoll_opaque_layout {
    size_t struct_size;
    size_t size; /* packed bytes of one element */
    ptrdiff_t extent;
    ptrdiff_t true_lower_bound, true_extent; /* the bytes that one element touches */
    int (*pack)(void *user, const void *elements, size_t count, void *packed);
    int (*unpack)(void *user, const void *packed, size_t count, void *elements);
    void (*release)(void *user); /* optional: called once nothing uses the type */
    void *user;
} hiercoll_opaque_layout;

HIERCOLL_API hiercoll_status hiercoll_type_opaque(const hiercoll_opaque_layout *layout,
                                                  const hiercoll_type **type);
/* Learns the layout at once, by packing stand-ins. The type never needs the callbacks again, and
 * `unpack` and `release` are not used. */
HIERCOLL_API hiercoll_status hiercoll_type_learn(const hiercoll_opaque_layout *layout,
                                                 const hiercoll_type **type);
/* Does nothing for NULL and predefined types. */
HIERCOLL_API void hiercoll_type_free(const hiercoll_type *type);
HIERCOLL_API size_t hiercoll_type_size(const hiercoll_type *type);
HIERCOLL_API ptrdiff_t hiercoll_type_extent(const hiercoll_type *type);

/* Move bytes [offset, offset + bytes) of the packed stream of the elements at `elements`. */
HIERCOLL_API hiercoll_status hiercoll_type_pack(const hiercoll_type *type, const void *elements,
                                                size_t offset, size_t bytes, void *packed);
HIERCOLL_API hiercoll_status hiercoll_type_unpack(const hiercoll_type *type, void *elements,
                                                  size_t offset, size_t bytes, const void *packed);

/* ---- Ops ----
 * A predefined op also works on a derived type that is made of one predefined type. Where it has
 * no meaning for the type, the collective returns HIERCOLL_NOT_SUPPORTED. */

#define HIERCOLL_PREDEFINED_OP(number) ((const hiercoll_op *)(number))
#define HIERCOLL_SUM HIERCOLL_PREDEFINED_OP(1)
#define HIERCOLL_PROD HIERCOLL_PREDEFINED_OP(2)
#define HIERCOLL_MIN HIERCOLL_PREDEFINED_OP(3)
#define HIERCOLL_MAX HIERCOLL_PREDEFINED_OP(4)
#define HIERCOLL_LAND HIERCOLL_PREDEFINED_OP(5)
#define HIERCOLL_LOR HIERCOLL_PREDEFINED_OP(6)
#define HIERCOLL_LXOR HIERCOLL_PREDEFINED_OP(7)
#define HIERCOLL_BAND HIERCOLL_PREDEFINED_OP(8)
#define HIERCOLL_BOR HIERCOLL_PREDEFINED_OP(9)
#define HIERCOLL_BXOR HIERCOLL_PREDEFINED_OP(10)
#define HIERCOLL_MINLOC HIERCOLL_PREDEFINED_OP(11)
#define HIERCOLL_MAXLOC HIERCOLL_PREDEFINED_OP(12)

/* right[i] = left[i] op right[i], for `count` elements laid out as the call's type says. */
typedef void (*hiercoll_op_function)(const void *left, void *right, size_t count, void *user);

/* `release`, if given, gets `user` once the op is freed and no collective uses it any more. */
HIERCOLL_API hiercoll_status hiercoll_op_create(hiercoll_op_function function, bool commutative,
                                                void *user, void (*release)(void *user),
                                                const hiercoll_op **op);
HIERCOLL_API void hiercoll_op_free(const hiercoll_op *op);

/* ---- The host: whatever embeds hiercoll ----
 * Callbacks return 0 on success. One that starts an operation sets *pending to NULL if it is
 * already complete, and otherwise to a handle for hiercoll_host.test. */

/* Out-of-band exchange in a group: `all` gets `bytes` from each rank, in rank order. */
typedef struct hiercoll_exchange {
    int (*allgather)(void *self, const void *mine, void *all, size_t bytes, void **pending);
    void *self;
} hiercoll_exchange;

#define HIERCOLL_TAG_LIMIT (1 << 18) /* every tag is below this */

/* Every callback is optional, but send, receive and test go together. */
typedef struct hiercoll_host {
    void *self;
    /* Advances the host's own communication, without waiting. It may call hiercoll_progress. */
    void (*progress)(void *self);
    /* Point to point between the runtime's ranks. Messages with one sender, receiver and tag match
     * in order. Both sides give the same size, which may be 0 and is at most 1 GiB. */
    int (*send)(void *self, int rank, int tag, const void *data, size_t bytes, void **pending);
    int (*receive)(void *self, int rank, int tag, void *data, size_t bytes, void **pending);
    /* Once it sets *done or fails, the handle is spent. A transfer that fails keeps its place in
     * the order: no later one may take its match. */
    int (*test)(void *self, void *pending, bool *done);
    /* Gives up a pending operation. Without it, a collective that fails on one node leaves the
     * other nodes waiting in the host's transport, and its buffers may still be in use. */
    void (*cancel)(void *self, void *pending);
    /* Replaces hiercoll's own yielding and sleeping, for hosts that schedule their ranks. */
    void (*idle)(void *self);
} hiercoll_host;

/* ---- Runtimes ---- */

enum {
    /* Different threads use different contexts at once; the host's callbacks allow that too. */
    HIERCOLL_THREADS = 1 << 0,
    /* The host can't call hiercoll_progress while it waits. A thread of hiercoll's then advances
     * requests that have gone unpolled. Without HIERCOLL_THREADS it runs no callback, so it leaves
     * alone what needs the host's transport, a user's op or an opaque type. It reads a pending
     * exchange's buffer, so the host need only go on filling that. */
    HIERCOLL_BACKSTOP = 1 << 1,
    /* Return HIERCOLL_ERR_ARGUMENT from collectives without a message: the host reports it. */
    HIERCOLL_QUIET_ARGUMENTS = 1 << 2,
    /* This rank might be handed device memory. If any rank says so, the runtime is not supported,
     * unless the HIERCOLL_HOST_BUFFERS setting is on. */
    HIERCOLL_DEVICE_BUFFERS = 1 << 3,
};

typedef struct hiercoll_runtime_options {
    size_t struct_size;
    int rank, size;
    unsigned flags;
    hiercoll_exchange exchange; /* among all ranks; used until the runtime is destroyed */
    hiercoll_host host;
    /* Optional "HIERCOLL_NAME=value" strings, ended by NULL. They override the environment. */
    const char *const *settings;
    /* Optional. Ranks that give different names never share memory. */
    const char *node_name;
} hiercoll_runtime_options;

/* Collective. Succeeds on all ranks or on none; HIERCOLL_NOT_SUPPORTED says that they can't work
 * together, with the reason on standard error. */
HIERCOLL_API hiercoll_status hiercoll_runtime_create(const hiercoll_runtime_options *options,
                                                     hiercoll_runtime **runtime);
/* Collective. Also destroys the contexts that are left, with their requests. */
HIERCOLL_API void hiercoll_runtime_destroy(hiercoll_runtime *runtime);
/* The context of all ranks. It belongs to the runtime. */
HIERCOLL_API hiercoll_context *hiercoll_runtime_world(hiercoll_runtime *runtime);
/* Whether the host's send and receive may carry collectives on `context`: equal on its ranks. */
HIERCOLL_API bool hiercoll_context_uses_host(const hiercoll_context *context);

/* Advances every pending request without waiting, and returns how many are still pending.
 * It costs one load when there are none, and may be re-entered from the host's callbacks. */
HIERCOLL_API size_t hiercoll_progress(hiercoll_runtime *runtime);

/* Counts a call that the host ran without offering it, for HIERCOLL_REPORT. `name` is the
 * lower-case MPI name. Both strings must outlive the runtime. */
HIERCOLL_API void hiercoll_report_declined(hiercoll_runtime *runtime, const char *name,
                                           const char *reason);

/* Local. Memory, aligned to 64 bytes, that the node's other ranks can read where it lies, so that
 * sending from it saves a copy. Ranks may mix it with other buffers. A forked child shares it.
 * Where none can be had it is ordinary memory. Free it before the runtime is destroyed. */
HIERCOLL_API hiercoll_status hiercoll_alloc(hiercoll_runtime *runtime, size_t bytes, void **memory);
HIERCOLL_API void hiercoll_free(hiercoll_runtime *runtime, void *memory);

/* ---- Contexts ---- */

typedef struct hiercoll_context_options {
    size_t struct_size;
    int size;
    const int *ranks;           /* each member's rank in the runtime, this one's included; copied */
    hiercoll_exchange exchange; /* among the members; called once, before create returns */
} hiercoll_context_options;

/* Collective, but waits for nobody if the exchange doesn't: calls queue until it is complete. */
HIERCOLL_API hiercoll_status hiercoll_context_create(hiercoll_runtime *runtime,
                                                     const hiercoll_context_options *options,
                                                     hiercoll_context **context);
/* Collective over `parent`. Ranks of one color form a context, ordered by key and then by rank.
 * A negative color gives NULL. */
HIERCOLL_API hiercoll_status hiercoll_context_split(hiercoll_context *parent, int color, int key,
                                                    hiercoll_context **context);
/* Local, and never waits. Requests on the context stay valid, and pending ones still complete. */
HIERCOLL_API void hiercoll_context_destroy(hiercoll_context *context);
HIERCOLL_API int hiercoll_context_rank(const hiercoll_context *context);
HIERCOLL_API int hiercoll_context_size(const hiercoll_context *context);
HIERCOLL_API hiercoll_runtime *hiercoll_context_runtime(const hiercoll_context *context);

/* ---- Collectives ----
 * They mean what MPI's do, and ignore the arguments that MPI ignores. */

typedef enum hiercoll_collective {
    HIERCOLL_BARRIER,
    HIERCOLL_BCAST,
    HIERCOLL_REDUCE,
    HIERCOLL_ALLREDUCE,
    HIERCOLL_GATHER,
    HIERCOLL_GATHERV,
    HIERCOLL_SCATTER,
    HIERCOLL_SCATTERV,
    HIERCOLL_ALLGATHER,
    HIERCOLL_ALLGATHERV,
    HIERCOLL_ALLTOALL,
    HIERCOLL_ALLTOALLV,
    HIERCOLL_ALLTOALLW,
    HIERCOLL_REDUCE_SCATTER,
    HIERCOLL_REDUCE_SCATTER_BLOCK,
    HIERCOLL_SCAN,
    HIERCOLL_EXSCAN,
    HIERCOLL_COLLECTIVE_COUNT
} hiercoll_collective;

/* The lower-case MPI name, or NULL. */
HIERCOLL_API const char *hiercoll_collective_name(hiercoll_collective collective);

/* Stands for the send data, or for the receive data of a scatter's root. */
#define HIERCOLL_IN_PLACE ((void *)1)

/* One side of a call. `data` may be NULL with a derived type or displacements that hold absolute
 * addresses. The arrays have an entry per rank, and replace `count` where MPI's call has them. */
typedef struct hiercoll_buffer {
    const void *data;
    size_t count;
    const hiercoll_type *type;
    const size_t *counts;
    const ptrdiff_t *displacements;    /* in extents of `type`; in bytes for alltoallw */
    const hiercoll_type *const *types; /* alltoallw only */
} hiercoll_buffer;

/* Any collective. A bcast uses `receive` on every rank. A reduction takes its count (or counts)
 * and its type from `receive` on every rank, and only `data` from `send`. */
typedef struct hiercoll_call {
    hiercoll_collective collective;
    int root;
    const hiercoll_op *op;
    hiercoll_buffer send, receive;
} hiercoll_call;

/* Blocking. */
HIERCOLL_API hiercoll_status hiercoll_run(hiercoll_context *context, const hiercoll_call *call);

/* Nonblocking: never waits for another rank. `call` is copied; its data and arrays must last until
 * the request is complete. The caller frees the request. */
HIERCOLL_API hiercoll_status hiercoll_start(hiercoll_context *context, const hiercoll_call *call,
                                            hiercoll_request **request);

/* Persistent: preparing is collective and may wait. The request begins complete. Each restart
 * reads the buffers anew, and ranks may restart different requests in different orders. The call's
 * arrays must last, unchanged, until the request is freed. */
HIERCOLL_API hiercoll_status hiercoll_prepare(hiercoll_context *context, const hiercoll_call *call,
                                              hiercoll_request **request);
HIERCOLL_API hiercoll_status hiercoll_restart(hiercoll_request *request);

/* Both return the collective's status once it is complete, and leave the request to be freed. */
HIERCOLL_API hiercoll_status hiercoll_test(hiercoll_request *request, bool *complete);
HIERCOLL_API hiercoll_status hiercoll_wait(hiercoll_request *request);

/* Calls `callback` once, when the current run is complete: at once if it already is, otherwise on
 * the thread that completes it. The callback may start collectives and free the request, but must
 * not wait. */
typedef void (*hiercoll_callback)(void *user, hiercoll_status status);
HIERCOLL_API void hiercoll_on_complete(hiercoll_request *request, hiercoll_callback callback,
                                       void *user);

/* A pending request still completes. Does nothing for NULL. */
HIERCOLL_API void hiercoll_request_free(hiercoll_request *request);

/* Shorthands for hiercoll_run. Counts are per rank. */
HIERCOLL_API hiercoll_status hiercoll_barrier(hiercoll_context *context);
HIERCOLL_API hiercoll_status hiercoll_bcast(hiercoll_context *context, void *data, size_t count,
                                            const hiercoll_type *type, int root);
HIERCOLL_API hiercoll_status hiercoll_reduce(hiercoll_context *context, const void *send,
                                             void *receive, size_t count, const hiercoll_type *type,
                                             const hiercoll_op *op, int root);
HIERCOLL_API hiercoll_status hiercoll_allreduce(hiercoll_context *context, const void *send,
                                                void *receive, size_t count,
                                                const hiercoll_type *type, const hiercoll_op *op);
HIERCOLL_API hiercoll_status hiercoll_gather(hiercoll_context *context, const void *send,
                                             void *receive, size_t count, const hiercoll_type *type,
                                             int root);
HIERCOLL_API hiercoll_status hiercoll_scatter(hiercoll_context *context, const void *send,
                                              void *receive, size_t count,
                                              const hiercoll_type *type, int root);
HIERCOLL_API hiercoll_status hiercoll_allgather(hiercoll_context *context, const void *send,
                                                void *receive, size_t count,
                                                const hiercoll_type *type);
HIERCOLL_API hiercoll_status hiercoll_alltoall(hiercoll_context *context, const void *send,
                                               void *receive, size_t count,
                                               const hiercoll_type *type);

/* ---- Introspection ----
 * What a visitor is given lasts until it returns, except the names of settings and algorithms,
 * which are static. Later versions may add members to the end of an info struct. */

/* What hiercoll would do for some group of ranks. */
typedef struct hiercoll_survey hiercoll_survey;

/* Local. For an imagined job whose rank r is on node nodes[r], with the settings that a runtime
 * would have. Each node is like this machine, with its ranks bound to cores in order if they fit.
 * With 0 ranks, there is one node with a rank per core. */
typedef struct hiercoll_survey_options {
    size_t struct_size;
    int ranks;
    const int *nodes; /* NULL puts all on one */
    enum { HIERCOLL_FABRIC_AS_HERE, HIERCOLL_FABRIC_RDMA, HIERCOLL_FABRIC_TCP } fabric;
    const char *const *settings; /* as in hiercoll_runtime_options */
} hiercoll_survey_options;

HIERCOLL_API hiercoll_status hiercoll_survey_create(const hiercoll_survey_options *options,
                                                    hiercoll_survey **survey);
/* Local. For a real context, which must outlive the survey. */
HIERCOLL_API hiercoll_status hiercoll_survey_context(const hiercoll_context *context,
                                                     hiercoll_survey **survey);
HIERCOLL_API void hiercoll_survey_destroy(hiercoll_survey *survey);

typedef struct hiercoll_setting_info {
    const char *name; /* without "HIERCOLL_" */
    const char *meaning, *allowed, *default_value;
    const char *source; /* "default", "file", "environment" or "program" */
    bool agreed;        /* it must be equal on all ranks */
    char value[1024];
} hiercoll_setting_info;

typedef void (*hiercoll_setting_visitor)(void *user, const hiercoll_setting_info *setting);
HIERCOLL_API void hiercoll_survey_settings(const hiercoll_survey *survey,
                                           hiercoll_setting_visitor visit, void *user);

typedef enum hiercoll_topic {
    HIERCOLL_TOPIC_MACHINE,    /* this one: its processors and instruction set */
    HIERCOLL_TOPIC_TRANSPORTS, /* loads each plugin, to ask whether it could run */
    HIERCOLL_TOPIC_LAYOUT,     /* "ranks", "nodes", a context's "transport", levels and links */
    HIERCOLL_TOPIC_RULES,      /* in order: the layout that each is for, and its text */
} hiercoll_topic;

/* Facts are text for people. */
typedef void (*hiercoll_fact_visitor)(void *user, const char *name, const char *value);
HIERCOLL_API void hiercoll_survey_facts(const hiercoll_survey *survey, hiercoll_topic topic,
                                        hiercoll_fact_visitor visit, void *user);

typedef struct hiercoll_question {
    size_t struct_size;
    hiercoll_collective collective;
    size_t bytes; /* in each rank's block */
    size_t unit;  /* bytes in an element of a reduction; 0 is the most, up to 8, that fits */
    bool noncommutative;
} hiercoll_question;

typedef struct hiercoll_algorithm_info {
    const char *name;
    const char *medium;   /* "shared memory", "network" or "hierarchical" */
    const char *obstacle; /* the precondition that fails, or NULL */
    double seconds;       /* by the cost model, if there is no obstacle */
    bool by_default;      /* it is chosen where no rule applies */
    bool chosen;
    const char *rule;   /* the first that asks for it in this call, or NULL */
    const char *phases; /* this rank's, if it is chosen; otherwise NULL */
} hiercoll_algorithm_info;

/* Visits every algorithm of the question's collective. */
typedef void (*hiercoll_algorithm_visitor)(void *user, const hiercoll_algorithm_info *algorithm);
HIERCOLL_API hiercoll_status hiercoll_survey_algorithms(const hiercoll_survey *survey,
                                                        const hiercoll_question *question,
                                                        hiercoll_algorithm_visitor visit,
                                                        void *user);

/* For timing algorithms: from now on the context uses this one for `collective` wherever it can,
 * ahead of any rule. It replaces the last preference, for whichever collective; NULL leaves none.
 * Every rank must make the same call, while the context has no pending request. */
HIERCOLL_API hiercoll_status hiercoll_context_prefer(hiercoll_context *context,
                                                     hiercoll_collective collective,
                                                     const char *algorithm);

/* ---- Launching without a host ---- */

#define HIERCOLL_LOCAL_RANK_LIMIT 1024

/* One rank's work. It returns an exit status: 0 for success. */
typedef int (*hiercoll_rank_function)(hiercoll_context *world, void *argument);

typedef struct hiercoll_launch_options {
    size_t struct_size;
    int local_ranks; /* how many to fork; 0 is one per core. A PMIx launcher overrides it */
    bool unbound;    /* leave local ranks unbound even when each could have a core */
    unsigned flags;  /* as in hiercoll_runtime_options */
    const char *const *settings; /* likewise */
    /* Optional. Runs in each rank before its runtime is made, and may set the rank's environment.
     * It returns an exit status, and any but 0 ends the launch. */
    int (*before_runtime)(int rank, int size, void *argument);
} hiercoll_launch_options;

/* Runs `function` as this process's one rank under a PMIx launcher (mpirun, srun --mpi=pmix), and
 * otherwise on forked local ranks, so call it before starting threads. `options` may be NULL.
 * Returns 0 if every rank did, and otherwise the status of the first rank to fail, or 128 plus its
 * signal. Ranks that are still running a few seconds after a failure are killed. */
HIERCOLL_API int hiercoll_launch(const hiercoll_launch_options *options,
                                 hiercoll_rank_function function, void *argument);

#ifdef __cplusplus
}
#endif

#endif
