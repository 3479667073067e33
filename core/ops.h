/* Reduction ops, bound to a datatype. They work on packed streams, at any alignment. */
#ifndef HC_CORE_OPS_H
#define HC_CORE_OPS_H

#include "core/dte.h"

/* The numbers in the public handles of the predefined ops. */
enum hc_op_number {
    HC_OP_NONE,
    HC_OP_SUM,
    HC_OP_PROD,
    HC_OP_MIN,
    HC_OP_MAX,
    HC_OP_LAND,
    HC_OP_LOR,
    HC_OP_LXOR,
    HC_OP_BAND,
    HC_OP_BOR,
    HC_OP_BXOR,
    HC_OP_MINLOC,
    HC_OP_MAXLOC,
};

enum { HC_PREDEFINED_OPS = HC_OP_MAXLOC + 1 };

struct hc_reducer;

/* result = ((operands[0] op operands[1]) op operands[2]) ..., for count >= 2. `result` may be the
 * same memory as any operand. The bits depend on the operands alone: not on the instruction set,
 * the alignment or an element's position. */
typedef hiercoll_status (*hc_kernel)(const struct hc_reducer *reducer, void *result,
                                     const void *const *operands, size_t count, size_t bytes);

struct hc_reducer {
    hc_kernel kernel;
    size_t unit; /* the kernel takes multiples of this many bytes */
    bool commutative;
    /* The type is fp16 or bf16, but the kernel and unit are float's: see hc_kernels.widen. */
    bool widened;
    const struct hiercoll_op *op;
    const struct hiercoll_type *type;
};

typedef void (*hc_copier)(void *to, const void *from, size_t bytes);

enum { HC_LEAST_BULK = 128 }; /* for less, memcpy is faster than a copier */

/* All that is built once per instruction set. */
struct hc_kernels {
    const char *name;
    hc_kernel reduce[HC_PREDEFINED_OPS][HC_PREDEFINED_TYPES]; /* else see hc_scalar_kernels */
    /* Between `count` values of the leaf type fp16 or bf16 and floats, in separate memory. */
    void (*widen)(uint8_t leaf, void *floats, const void *halves, size_t count);
    void (*narrow)(uint8_t leaf, void *halves, const void *floats, size_t count);
    /* memcpy, for at least 64 bytes. `stream` stores around the cache where the processor can, and
     * later stores are ordered after its own as usual. */
    hc_copier copy, stream;
    hc_copier share[2]; /* the same into lines that another core has read: near, or far */
};

/* For the types that gain nothing from vectors. An op that is in neither table has no meaning. */
extern const hc_kernel hc_scalar_kernels[HC_PREDEFINED_OPS][HC_PREDEFINED_TYPES];

/* The sets that this processor runs, widest first, and then NULL. Slow: keep the answer. */
const struct hc_kernels *hc_kernels_usable(size_t index);
static inline const struct hc_kernels *hc_kernels_best(void) { return hc_kernels_usable(0); }

static inline bool hc_op_is_predefined(const hiercoll_op *handle)
{
    return (uintptr_t)handle < HC_PREDEFINED_OPS;
}

void hc_reducer_bind_user(struct hc_reducer *reducer, const hiercoll_op *op,
                          const struct hiercoll_type *type);

/* On the path of every small reduction. False if the op has no meaning for the resolved type. */
static inline bool hc_reducer_bind(struct hc_reducer *reducer, const struct hc_kernels *kernels,
                                   const hiercoll_op *handle, const struct hiercoll_type *type)
{
    if (!hc_op_is_predefined(handle)) {
        hc_reducer_bind_user(reducer, handle, type);
        return true;
    }
    bool widened = type->leaf == HC_LEAF_FLOAT16 || type->leaf == HC_LEAF_BFLOAT16;
    size_t leaf = widened ? HC_LEAF_FLOAT : type->leaf;
    hc_kernel kernel = kernels->reduce[(uintptr_t)handle][leaf];
    *reducer = (struct hc_reducer){
        .kernel = kernel ? kernel : hc_scalar_kernels[(uintptr_t)handle][leaf],
        .unit = hc_predefined_types[leaf].size,
        .commutative = true,
        .widened = widened,
        .op = handle,
        .type = type,
    };
    return reducer->kernel != nullptr;
}

/* Takes a public handle. Undone by hiercoll_op_free. */
void hc_op_retain(const hiercoll_op *handle);

#endif
