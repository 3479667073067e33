/* Reduction ops, bound to a datatype. They work on packed streams, at any alignment. */
#ifndef HC_CORE_OPS_H
#define HC_CORE_OPS_H

#include "core/dte.h"

enum { HC_PREDEFINED_OPS = 13 }; /* public handles below this are numbers; 0 is none */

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

/* All that is built once per instruction set. */
struct hc_kernels {
    const char *name;
    hc_kernel reduce[HC_PREDEFINED_OPS][HC_PREDEFINED_TYPES]; /* NULL where there is no meaning */
    /* Between `count` values of the leaf type fp16 or bf16 and floats, in separate memory. */
    void (*widen)(uint8_t leaf, void *floats, const void *halves, size_t count);
    void (*narrow)(uint8_t leaf, void *halves, const void *floats, size_t count);
};

/* The widest set that this processor runs. */
const struct hc_kernels *hc_kernels_best(void);

static inline bool hc_op_is_predefined(const hiercoll_op *handle)
{
    return (uintptr_t)handle < HC_PREDEFINED_OPS;
}

/* On the path of every small reduction. False if the op has no meaning for the resolved type. */
bool hc_reducer_bind(struct hc_reducer *reducer, const struct hc_kernels *kernels,
                     const hiercoll_op *handle, const struct hiercoll_type *type);

/* Takes a public handle. Undone by hiercoll_op_free. */
void hc_op_retain(const hiercoll_op *handle);

#endif
