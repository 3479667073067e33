/* User ops. Their functions expect elements in the type's own layout and overwrite their right
 * operand, so the fold alternates between two temporaries. */
#include "core/ops.h"

#include "core/log.h"

#include <stdlib.h>
#include <sys/mman.h>

struct hiercoll_op {
    hiercoll_op_function function;
    bool commutative;
    void *user;
    void (*release)(void *user);
    atomic_size_t references;
};

enum {
    LINE = 64,
    BATCH_BYTES = 8 << 10,   /* of each temporary, unless one element needs more */
    SPARSE_BYTES = 32 << 20, /* from here on only the pages that are touched get memory */
};

/* Where a batch of elements lies, from the origin of the first. */
struct batch {
    size_t count;
    ptrdiff_t low;
    size_t room; /* bytes for one temporary, however it must be aligned */
};

/* A function may assign whole structs, so the padding out to the type's bounds must exist too. */
static struct batch plan_batch(const struct hiercoll_type *type)
{
    ptrdiff_t low = type->true_lower_bound, high = low + type->true_extent;
    ptrdiff_t upper_bound = type->lower_bound + type->extent;
    if (type->lower_bound < low && (size_t)low - (size_t)type->lower_bound < SPARSE_BYTES)
        low = type->lower_bound;
    if (upper_bound > high && (size_t)upper_bound - (size_t)high < SPARSE_BYTES)
        high = upper_bound;
    size_t span = (size_t)high - (size_t)low, more = 0;
    /* Elements that interleave or run backwards go one at a time. */
    if (type->extent >= type->true_extent && span < BATCH_BYTES)
        more = (BATCH_BYTES - span) / (size_t)type->extent;
    return (struct batch){1 + more, low, span + more * (size_t)type->extent + LINE};
}

static void *origin_in(void *temporary, const struct hiercoll_type *type, const struct batch *batch)
{
    uintptr_t earliest = (uintptr_t)temporary - (uintptr_t)batch->low;
    return (void *)(earliest + -(earliest + type->phase) % LINE);
}

/* The origin of packed elements that a function can use where they are, or NULL. A struct may be
 * described as bytes, so its alignment is judged by its size and not by its parts. */
static void *origin_of(const void *packed, const struct hiercoll_type *type)
{
    uintptr_t origin = (uintptr_t)packed - (uintptr_t)type->true_lower_bound;
    size_t sizes = type->size | alignof(max_align_t), alignment = sizes & -sizes;
    return type->dense && !((origin + type->phase) & (alignment - 1)) ? (void *)origin : nullptr;
}

static hiercoll_status fold_batch(const struct hc_reducer *reducer, void *const temporaries[2],
                                  char *result, const void *const *operands, size_t count,
                                  size_t at, size_t elements)
{
    const struct hiercoll_type *type = reducer->type;
    size_t bytes = elements * type->size;
    hiercoll_status status = HIERCOLL_OK;
    void *left = origin_of((const char *)operands[0] + at, type);
    void *direct = origin_of(result + at, type);
    if (!left) {
        left = temporaries[0];
        status = hc_type_unpack(type, left, 0, bytes, (const char *)operands[0] + at);
    }
    for (size_t i = 1; i < count && !status; i++) {
        bool into_result = i == count - 1 && direct && direct != left;
        void *right = into_result ? direct : temporaries[i % 2];
        if (!into_result || operands[i] != result)
            status = hc_type_unpack(type, right, 0, bytes, (const char *)operands[i] + at);
        if (!status)
            reducer->op->function(left, right, elements, reducer->op->user);
        left = right;
    }
    return status || left == direct ? status : hc_type_pack(type, left, 0, bytes, result + at);
}

static void *reserve(size_t bytes)
{
    if (bytes < SPARSE_BYTES)
        return malloc(bytes);
    void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? nullptr : memory;
}

static void unreserve(void *memory, size_t bytes)
{
    if (bytes < SPARSE_BYTES)
        free(memory);
    else if (memory)
        munmap(memory, bytes);
}

static hiercoll_status fold_user(const struct hc_reducer *reducer, void *result,
                                 const void *const *operands, size_t count, size_t bytes)
{
    if (!bytes)
        return HIERCOLL_OK;
    const struct hiercoll_type *type = reducer->type;
    struct batch batch = plan_batch(type);
    char stack[2][BATCH_BYTES + LINE];
    bool small = batch.room <= sizeof *stack;
    void *memory[2], *temporaries[2];
    for (int i = 0; i < 2; i++) {
        memory[i] = small ? stack[i] : reserve(batch.room);
        temporaries[i] = origin_in(memory[i], type, &batch);
    }
    hiercoll_status status = HIERCOLL_OK;
    if (!memory[0] || !memory[1])
        status = HC_FAIL(HIERCOLL_ERR_NO_MEMORY,
                         "no room for a user op's operands, which span %zu bytes each", batch.room);
    for (size_t at = 0, left = bytes / type->size; left && !status;) {
        size_t elements = left < batch.count ? left : batch.count;
        status = fold_batch(reducer, temporaries, result, operands, count, at, elements);
        at += elements * type->size;
        left -= elements;
    }
    for (int i = 0; i < 2 && !small; i++)
        unreserve(memory[i], batch.room);
    return status;
}

void hc_reducer_bind_user(struct hc_reducer *reducer, const hiercoll_op *op,
                          const struct hiercoll_type *type)
{
    *reducer = (struct hc_reducer){.kernel = fold_user,
                                   .unit = type->size ? type->size : 1,
                                   .commutative = op->commutative,
                                   .op = op,
                                   .type = type};
}

hiercoll_status hiercoll_op_create(hiercoll_op_function function, bool commutative, void *user,
                                   void (*release)(void *user), const hiercoll_op **op)
{
    if (op)
        *op = nullptr;
    if (!function || !op)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "hiercoll_op_create: the %s is NULL",
                       op ? "function" : "place for the result");
    hiercoll_op *made = malloc(sizeof *made);
    if (!made)
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "out of memory for an op");
    *made = (hiercoll_op){function, commutative, user, release, 1};
    *op = made;
    return HIERCOLL_OK;
}

void hc_op_retain(const hiercoll_op *handle)
{
    if (!hc_op_is_predefined(handle))
        atomic_fetch_add_explicit(&((hiercoll_op *)handle)->references, 1, memory_order_relaxed);
}

void hiercoll_op_free(const hiercoll_op *op)
{
    hiercoll_op *owned = (hiercoll_op *)op;
    if (hc_op_is_predefined(op) ||
        atomic_fetch_sub_explicit(&owned->references, 1, memory_order_acq_rel) != 1)
        return;
    if (owned->release)
        owned->release(owned->user);
    free(owned);
}
