#include "tests/collectives/api_backend.h"

#include "tests/support/watch.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#define MUST(call) must(call, #call)

static void must(hiercoll_status status, const char *call)
{
    if (status != HIERCOLL_OK)
        test_fail("%s: %s", call, hiercoll_status_string(status));
}

static bool has_every_element(enum element element) { return element < ELEMENTS; }

const struct backend backend = {
    .reduces_derived_types = true, .has_large_counts = true, .has_element = has_every_element};

/* ---- Groups ---- */

static void *take_special(void *runtime, size_t bytes)
{
    void *memory;
    MUST(hiercoll_alloc(runtime, bytes, &memory));
    return memory;
}

static void give_special(void *runtime, void *memory) { hiercoll_free(runtime, memory); }

struct api_group api_world(hiercoll_context *world, struct fabric *fabric, unsigned flags)
{
    int rank = hiercoll_context_rank(world), size = hiercoll_context_size(world);
    unsigned both = HIERCOLL_THREADS | HIERCOLL_BACKSTOP;
    return (struct api_group){
        .group = {.rank = rank,
                  .size = size,
                  .has_messages = fabric != nullptr,
                  .has_threads = flags & HIERCOLL_THREADS,
                  .special = {take_special, give_special, hiercoll_context_runtime(world)}},
        .context = world,
        .members = {.fabric = fabric, .rank = rank, .size = size},
        .host_drives = (flags & both) != both};
}

static struct api_group *new_child(const struct group *parent)
{
    struct api_group *child = test_allocate(1, sizeof *child);
    *child = *(const struct api_group *)parent;
    child->group.has_messages = false;
    return child;
}

struct group *group_split(struct group *parent, int color, int key)
{
    struct api_group *child = new_child(parent);
    MUST(hiercoll_context_split(context_of(parent), color, key, &child->context));
    child->group.rank = hiercoll_context_rank(child->context);
    child->group.size = hiercoll_context_size(child->context);
    return &child->group;
}

/* A copy of the world is made as an MPI adapter makes it, by an exchange that doesn't wait. */
struct group *group_dup(struct group *parent)
{
    if (!parent->has_messages)
        return group_split(parent, 0, 0);
    struct api_group *child = new_child(parent);
    child->members.id = ++((struct api_group *)parent)->children;
    int *ranks = test_allocate((size_t)parent->size, sizeof *ranks);
    for (int rank = 0; rank < parent->size; rank++)
        ranks[rank] = rank;
    hiercoll_context_options options = {sizeof options, parent->size, ranks,
                                        fabric_exchange(&child->members)};
    MUST(hiercoll_context_create(hiercoll_context_runtime(context_of(parent)), &options,
                                 &child->context));
    free(ranks);
    return &child->group;
}

void group_free(struct group *group)
{
    hiercoll_context_destroy(context_of(group));
    free(group);
}

/* ---- Types and ops ---- */

static int pack_opaque(void *layout, const void *from, size_t count, void *packed)
{
    layout_pack(layout, from, count, packed);
    return 0;
}

static int unpack_opaque(void *layout, const void *packed, size_t count, void *to)
{
    layout_unpack(layout, packed, count, to);
    return 0;
}

static const hiercoll_type *create_opaque(const struct layout *layout)
{
    const hiercoll_type *type;
    MUST(hiercoll_type_opaque(
        &(hiercoll_opaque_layout){.struct_size = sizeof(hiercoll_opaque_layout),
                                  .size = layout_size(layout),
                                  .extent = layout->extent,
                                  .true_lower_bound = layout->first,
                                  .true_extent = layout->end - layout->first,
                                  .pack = pack_opaque,
                                  .unpack = unpack_opaque,
                                  .user = (void *)layout},
        &type));
    return type;
}

static const hiercoll_type *predefined(enum element element)
{
    return HIERCOLL_PREDEFINED_TYPE((uintptr_t)element + 1);
}

static const hiercoll_type *create_leaf(const struct layout *leaf)
{
    if (elements[leaf->element].family != COMPOSITE)
        return predefined(leaf->element);
    const hiercoll_type *fields[MOST_FIELDS], *record, *type;
    for (int i = 0; i < MOST_FIELDS; i++)
        fields[i] = predefined(element_field(leaf->element, i));
    MUST(hiercoll_type_struct(leaf->blocks, (size_t[]){1, 1, 1, 1}, leaf->displacements, fields,
                              &record));
    MUST(hiercoll_type_resized(record, 0, leaf->extent, &type));
    hiercoll_type_free(record);
    return type;
}

static hiercoll_status construct(const struct layout *layout, const hiercoll_type *part,
                                 const hiercoll_type **type)
{
    switch (layout->constructor) {
    case CONTIGUOUS:
        return hiercoll_type_contiguous(layout->length, part, type);
    case VECTOR:
        return hiercoll_type_vector(layout->blocks, layout->length, layout->stride, part, type);
    case INDEXED:
        return hiercoll_type_indexed(layout->blocks, layout->lengths, layout->displacements, part,
                                     type);
    case STRUCT:
        return hiercoll_type_struct(layout->blocks, layout->lengths, layout->displacements,
                                    (const hiercoll_type *[]){part, part, part, part}, type);
    case SUBARRAY:
        return hiercoll_type_subarray(2, layout->sizes, (size_t[]){layout->blocks, layout->length},
                                      layout->starts, part, type);
    default:
        return hiercoll_type_resized(part, layout->lower, layout->extent, type);
    }
}

static const hiercoll_type *create_tree(const struct layout *layout)
{
    if (!layout->part)
        return create_leaf(layout);
    const hiercoll_type *part = create_tree(layout->part), *type;
    MUST(construct(layout, part, &type));
    hiercoll_type_free(part);
    return type;
}

const hiercoll_type *type_create(const struct layout *layout, unsigned, enum op op)
{
    bool opaque = layout->part && layout->elements && op_is_users(op) && layout->spelling % 5 == 0;
    const hiercoll_type *type = opaque ? create_opaque(layout) : create_tree(layout);
    REQUIRE(hiercoll_type_size(type) == layout_size(layout));
    REQUIRE(hiercoll_type_extent(type) == layout->extent);
    return type;
}

void type_free(const hiercoll_type *type) { hiercoll_type_free(type); }

static void apply(const void *left, void *right, size_t count, void *user)
{
    const struct operation *operation = user;
    layout_apply(operation->layout, operation->op, left, right, count);
}

const hiercoll_op *op_create(struct operation *operation)
{
    const hiercoll_op *op = HIERCOLL_PREDEFINED_OP((uintptr_t)operation->op + 1);
    if (op_is_users(operation->op))
        MUST(hiercoll_op_create(apply, operation->op == BLEND, operation, nullptr, &op));
    return op;
}

void op_free(const hiercoll_op *op) { hiercoll_op_free(op); }
void op_forget(struct operation *) {}

/* ---- Calls ---- */

struct request {
    hiercoll_request *request;
    hiercoll_runtime *runtime;
    bool by_callback;
    atomic_int callbacks; /* in this run */
};

static void count_callback(void *user, hiercoll_status status)
{
    MUST(status);
    REQUIRE(++((struct request *)user)->callbacks == 1);
}

static void begin_run(struct request *request)
{
    request->callbacks = 0;
    if (request->by_callback)
        hiercoll_on_complete(request->request, count_callback, request);
}

/* The shorthands, where one says the same. */
static hiercoll_status run_short(hiercoll_context *context, const hiercoll_call *call)
{
    const void *send = call->send.data;
    void *receive = (void *)call->receive.data;
    size_t count = call->receive.count;
    const hiercoll_type *type = call->receive.type;
    bool alike = call->send.type == type && call->send.count == count;
    hiercoll_collective collective = call->collective;
    if (collective == HIERCOLL_BARRIER)
        return hiercoll_barrier(context);
    if (collective == HIERCOLL_BCAST)
        return hiercoll_bcast(context, receive, count, type, call->root);
    if (collective == HIERCOLL_REDUCE)
        return hiercoll_reduce(context, send, receive, count, type, call->op, call->root);
    if (collective == HIERCOLL_ALLREDUCE)
        return hiercoll_allreduce(context, send, receive, count, type, call->op);
    if (collective == HIERCOLL_GATHER && alike)
        return hiercoll_gather(context, send, receive, count, type, call->root);
    if (collective == HIERCOLL_SCATTER && alike)
        return hiercoll_scatter(context, send, receive, count, type, call->root);
    if (collective == HIERCOLL_ALLGATHER && alike)
        return hiercoll_allgather(context, send, receive, count, type);
    if (collective == HIERCOLL_ALLTOALL && alike)
        return hiercoll_alltoall(context, send, receive, count, type);
    return hiercoll_run(context, call);
}

struct request *call_make(struct group *group, const hiercoll_call *call, enum mode mode,
                          unsigned spelling)
{
    hiercoll_context *context = context_of(group);
    if (mode == BLOCKING) {
        must((spelling % 2 ? run_short : hiercoll_run)(context, call), "hiercoll_run");
        return nullptr;
    }
    struct request *request = test_allocate(1, sizeof *request);
    request->runtime = hiercoll_context_runtime(context);
    request->by_callback = spelling % 3 == 1;
    if (mode == PERSISTENT) {
        MUST(hiercoll_prepare(context, call, &request->request));
    } else {
        MUST(hiercoll_start(context, call, &request->request));
        begin_run(request);
    }
    return request;
}

void request_restart(struct request *request)
{
    MUST(hiercoll_restart(request->request));
    begin_run(request);
}

bool request_test(struct request *request)
{
    bool complete;
    if (request->by_callback) {
        hiercoll_progress(request->runtime);
        return request->callbacks;
    }
    MUST(hiercoll_test(request->request, &complete));
    return complete;
}

void request_wait(struct request *request)
{
    if (!request->by_callback)
        MUST(hiercoll_wait(request->request));
    while (request->by_callback && !request_test(request))
        sched_yield();
}

void request_free(struct request *request)
{
    hiercoll_request_free(request->request);
    free(request);
}

/* ---- The host's messages ---- */

struct message {
    const struct api_group *world;
    hiercoll_host host;
    void *pending;
};

static struct message *new_message(struct group *group)
{
    const struct api_group *world = (struct api_group *)group;
    struct message *message = test_allocate(1, sizeof *message);
    *message = (struct message){world, fabric_host(world->members.fabric, group->rank), nullptr};
    return message;
}

struct message *message_send(struct group *group, int to, const void *data, size_t bytes)
{
    struct message *message = new_message(group);
    message->host.send(message->host.self, to, HIERCOLL_TAG_LIMIT, data, bytes, &message->pending);
    return message;
}

struct message *message_receive(struct group *group, int from, void *data, size_t bytes)
{
    struct message *message = new_message(group);
    message->host.receive(message->host.self, from, HIERCOLL_TAG_LIMIT, data, bytes,
                          &message->pending);
    return message;
}

void message_wait(struct message *message)
{
    for (bool done = !message->pending; !done; sched_yield()) {
        if (message->world->host_drives)
            hiercoll_progress(hiercoll_context_runtime(message->world->context));
        message->host.test(message->host.self, message->pending, &done);
    }
    free(message);
}

void message_receive_blocking(struct group *group, int from, void *data, size_t bytes)
{
    message_wait(message_receive(group, from, data, bytes));
}
