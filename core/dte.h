/* The datatype engine, as the rest of the core sees it. */
#ifndef HC_CORE_DTE_H
#define HC_CORE_DTE_H

#include "core/layout.h"

/* The numbers in the public handles of the predefined types. */
enum hc_leaf {
    HC_LEAF_NONE,
    HC_LEAF_BYTE,
    HC_LEAF_INT8,
    HC_LEAF_INT16,
    HC_LEAF_INT32,
    HC_LEAF_INT64,
    HC_LEAF_UINT8,
    HC_LEAF_UINT16,
    HC_LEAF_UINT32,
    HC_LEAF_UINT64,
    HC_LEAF_BOOL,
    HC_LEAF_FLOAT16,
    HC_LEAF_BFLOAT16,
    HC_LEAF_FLOAT,
    HC_LEAF_DOUBLE,
    HC_LEAF_LONG_DOUBLE,
    HC_LEAF_FLOAT128,
    HC_LEAF_FLOAT_COMPLEX,
    HC_LEAF_DOUBLE_COMPLEX,
    HC_LEAF_LONG_DOUBLE_COMPLEX,
    HC_LEAF_FLOAT128_COMPLEX,
    HC_LEAF_INT16_INT32,
    HC_LEAF_INT32_INT32,
    HC_LEAF_INT64_INT32,
    HC_LEAF_FLOAT_INT32,
    HC_LEAF_DOUBLE_INT32,
    HC_LEAF_LONG_DOUBLE_INT32,
    HC_LEAF_FLOAT_FLOAT,
    HC_LEAF_DOUBLE_DOUBLE,
};

enum { HC_PREDEFINED_TYPES = HC_LEAF_DOUBLE_DOUBLE + 1 };

struct hiercoll_type {
    size_t size; /* packed bytes of one element */
    ptrdiff_t lower_bound, extent;
    ptrdiff_t true_lower_bound, true_extent;
    bool dense;   /* any number of elements is one run, in order, from true_lower_bound */
    bool opaque;  /* packing it calls the host */
    uint8_t leaf; /* the number of the one predefined type that it is made of, or 0 */
    /* Its most strictly aligned part lies `phase` bytes past a multiple of `alignment`. */
    uint8_t alignment, phase;
    atomic_size_t references;
    struct hc_piece piece; /* one element; running on past its count gives the following ones */
};

extern const struct hiercoll_type hc_predefined_types[HC_PREDEFINED_TYPES];

static inline bool hc_type_is_predefined(const hiercoll_type *handle)
{
    return (uintptr_t)handle < HC_PREDEFINED_TYPES;
}

static inline const struct hiercoll_type *hc_type_resolve(const hiercoll_type *handle)
{
    return hc_type_is_predefined(handle) ? &hc_predefined_types[(uintptr_t)handle] : handle;
}

static inline bool hc_type_resolves_predefined(const struct hiercoll_type *resolved)
{
    return (uintptr_t)resolved - (uintptr_t)hc_predefined_types < sizeof hc_predefined_types;
}

/* Takes a public handle. Undone by hiercoll_type_free. */
void hc_type_retain(const hiercoll_type *handle);

/* hiercoll_type_pack and _unpack for a resolved type, with no checks of the arguments. Neither
 * touches a byte of the elements that lies outside the range. */
hiercoll_status hc_type_pack(const struct hiercoll_type *type, const void *elements, size_t offset,
                             size_t bytes, void *packed);
hiercoll_status hc_type_unpack(const struct hiercoll_type *type, void *elements, size_t offset,
                               size_t bytes, const void *packed);

#endif
