/* The kernels for wide floats and for uneven pairs. They follow the same rules as those in
 * vector.c. */
#include "core/inline.h"
#include "core/ops.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef long double extended;
#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
__extension__ typedef __float128 quad;
#endif

/* x87 uses 10 bytes of a long double. The rest are stored as zeros, so that results are equal. */
#define USED_BYTES(value)                                                                          \
    _Generic((value), extended: LDBL_MANT_DIG == 64 ? 10 : sizeof(value), default: sizeof(value))

HC_INLINE void store_padded(char *to, const void *value, size_t used, size_t bytes)
{
    memcpy(to, value, used);
    memset(to + used, 0, bytes - used);
}

/* Defines the kernel `name` on units of `unit` bytes, with load_TYPE and store_TYPE. */
#define KERNEL(name, type, unit, expression)                                                       \
    static hiercoll_status name(const struct hc_reducer *reducer, void *result,                    \
                                const void *const *operands, size_t count, size_t bytes)           \
    {                                                                                              \
        (void)reducer;                                                                             \
        const char *first = operands[0], *second = operands[1];                                    \
        for (size_t at = 0; at < bytes; at += (unit)) {                                            \
            type a = load_##type(first + at), b = load_##type(second + at);                        \
            a = (expression);                                                                      \
            for (size_t i = 2; __builtin_expect(i < count, 0); i++) {                              \
                b = load_##type((const char *)operands[i] + at);                                   \
                a = (expression);                                                                  \
            }                                                                                      \
            store_##type((char *)result + at, a);                                                  \
        }                                                                                          \
        return HIERCOLL_OK;                                                                        \
    }

#define REAL_KERNELS(real)                                                                         \
    typedef struct {                                                                               \
        real re, im;                                                                               \
    } complex_##real;                                                                              \
    HC_INLINE real load_##real(const char *from)                                                   \
    {                                                                                              \
        real value;                                                                                \
        memcpy(&value, from, sizeof value);                                                        \
        return value;                                                                              \
    }                                                                                              \
    HC_INLINE void store_##real(char *to, real value)                                              \
    {                                                                                              \
        real settled = isunordered(value, value) ? (real)NAN : value;                              \
        store_padded(to, &settled, USED_BYTES(settled), sizeof settled);                           \
    }                                                                                              \
    HC_INLINE complex_##real load_complex_##real(const char *from)                                 \
    {                                                                                              \
        return (complex_##real){load_##real(from), load_##real(from + sizeof(real))};              \
    }                                                                                              \
    HC_INLINE void store_complex_##real(char *to, complex_##real value)                            \
    {                                                                                              \
        store_##real(to, value.re);                                                                \
        store_##real(to + sizeof(real), value.im);                                                 \
    }                                                                                              \
    HC_INLINE real least_##real(real a, real b)                                                    \
    {                                                                                              \
        if (isunordered(a, b))                                                                     \
            return NAN;                                                                            \
        return a < b || (a == b && signbit((double)a)) ? a : b;                                    \
    }                                                                                              \
    KERNEL(sum_##real, real, sizeof(real), a + b)                                                  \
    KERNEL(prod_##real, real, sizeof(real), (a) * (b))                                             \
    KERNEL(min_##real, real, sizeof(real), least_##real(a, b))                                     \
    KERNEL(max_##real, real, sizeof(real), -least_##real(-a, -b))                                  \
    KERNEL(prod_complex_##real, complex_##real, 2 * sizeof(real),                                  \
           ((complex_##real){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}))

struct comparison {
    bool first_is_nan, second_is_nan, less, greater;
};

/* A packed value followed by an int32_t. Constant in each kernel, so that it is all inlined. */
struct pairs {
    struct comparison (*compare)(const char *a, const char *b);
    size_t used, value_bytes;
    bool least;
};

HC_INLINE int32_t index_of(struct pairs pairs, const char *pair)
{
    int32_t index;
    memcpy(&index, pair + pairs.value_bytes, sizeof index);
    return index;
}

/* One pair wins whole. A NaN beats any number, and equal values go to the lower index. Pairs that
 * are still tied, such as -0 and +0 at one index, are ORed, so that order never matters. */
HC_INLINE const char *winner(struct pairs pairs, const char *a, const char *b, char *merged)
{
    struct comparison values = pairs.compare(a, b);
    if (__builtin_expect(values.less | values.greater, 1)) {
        uintptr_t mask = -(uintptr_t)(values.less == pairs.least); /* a branch would miss often */
        return (const char *)((uintptr_t)b ^ (((uintptr_t)a ^ (uintptr_t)b) & mask));
    }
    if (values.first_is_nan != values.second_is_nan)
        return values.first_is_nan ? a : b;
    if (index_of(pairs, a) != index_of(pairs, b))
        return index_of(pairs, a) < index_of(pairs, b) ? a : b;
    for (size_t i = 0; i < pairs.value_bytes + sizeof(int32_t); i++)
        merged[i] = (char)(a[i] | b[i]);
    return merged;
}

HC_INLINE hiercoll_status fold_pairs(struct pairs pairs, char *result, const void *const *operands,
                                     size_t count, size_t bytes)
{
    const char *first = operands[0], *second = operands[1];
    char merged[sizeof(extended) + sizeof(int32_t)];
    for (size_t at = 0; at < bytes; at += pairs.value_bytes + sizeof(int32_t)) {
        const char *best = winner(pairs, first + at, second + at, merged);
        for (size_t i = 2; __builtin_expect(i < count, 0); i++)
            best = winner(pairs, best, (const char *)operands[i] + at, merged);
        int32_t index = index_of(pairs, best);
        char value[sizeof(extended)];
        memcpy(value, best, pairs.used);
        store_padded(result + at, value, pairs.used, pairs.value_bytes);
        memcpy(result + at + pairs.value_bytes, &index, sizeof index);
    }
    return HIERCOLL_OK;
}

#define PAIR_KERNEL(name, compare, type, least)                                                    \
    static hiercoll_status name(const struct hc_reducer *reducer, void *result,                    \
                                const void *const *operands, size_t count, size_t bytes)           \
    {                                                                                              \
        (void)reducer;                                                                             \
        struct pairs pairs = {compare, USED_BYTES((type)0), sizeof(type), least};                  \
        return fold_pairs(pairs, result, operands, count, bytes);                                  \
    }

#define PAIR_KERNELS(pair, type)                                                                   \
    HC_INLINE struct comparison compare_##pair(const char *a, const char *b)                       \
    {                                                                                              \
        type x, y;                                                                                 \
        memcpy(&x, a, sizeof x);                                                                   \
        memcpy(&y, b, sizeof y);                                                                   \
        return (struct comparison){isnan((double)x), isnan((double)y), x < y, y < x};              \
    }                                                                                              \
    PAIR_KERNEL(minloc_##pair, compare_##pair, type, true)                                         \
    PAIR_KERNEL(maxloc_##pair, compare_##pair, type, false)

REAL_KERNELS(extended)
REAL_KERNELS(quad)
PAIR_KERNELS(int16_int32, int16_t)
PAIR_KERNELS(int64_int32, int64_t)
PAIR_KERNELS(double_int32, double)
PAIR_KERNELS(extended_int32, extended)

#define REALS(name) [HC_LEAF_LONG_DOUBLE] = name##_extended, [HC_LEAF_FLOAT128] = name##_quad
#define COMPLEXES(name)                                                                            \
    [HC_LEAF_LONG_DOUBLE_COMPLEX] = name##_extended, [HC_LEAF_FLOAT128_COMPLEX] = name##_quad
#define PAIRS(name)                                                                                \
    [HC_LEAF_INT16_INT32] = name##_int16_int32, [HC_LEAF_INT64_INT32] = name##_int64_int32,        \
    [HC_LEAF_DOUBLE_INT32] = name##_double_int32,                                                  \
    [HC_LEAF_LONG_DOUBLE_INT32] = name##_extended_int32

const hc_kernel hc_scalar_kernels[HC_PREDEFINED_OPS][HC_PREDEFINED_TYPES] = {
    [HC_OP_SUM] = {REALS(sum), COMPLEXES(sum)},
    [HC_OP_PROD] = {REALS(prod), COMPLEXES(prod_complex)},
    [HC_OP_MIN] = {REALS(min)},
    [HC_OP_MAX] = {REALS(max)},
    [HC_OP_MINLOC] = {PAIRS(minloc)},
    [HC_OP_MAXLOC] = {PAIRS(maxloc)},
};
