/* The kernels for wide floats and for pairs. They follow the same rules as those in vector.c. */
#include "core/ops.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define INLINE __attribute__((always_inline)) static inline

typedef long double extended;
#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
__extension__ typedef __float128 quad;
#endif

/* x87 uses 10 bytes of a long double. The rest are stored as zeros, so that results are equal. */
#define USED_BYTES(value)                                                                          \
    _Generic((value), extended : LDBL_MANT_DIG == 64 ? 10 : sizeof(value), default : sizeof(value))
#define STORE(to, value)                                                                           \
    (memcpy(to, &(value), USED_BYTES(value)),                                                      \
     memset((to) + USED_BYTES(value), 0, sizeof(value) - USED_BYTES(value)))

/* Defines the kernel `name` on units of `unit` bytes, with load_TYPE and store_TYPE. */
#define KERNEL(name, type, unit, expression)                                                       \
    static hiercoll_status name(const struct hc_reducer *reducer, void *result,                    \
                                const void *const *operands, size_t count, size_t bytes)           \
    {                                                                                              \
        (void)reducer;                                                                             \
        for (size_t at = 0; at < bytes; at += (unit)) {                                            \
            type a = load_##type((const char *)operands[0] + at);                                  \
            for (size_t i = 1; i < count; i++) {                                                   \
                type b = load_##type((const char *)operands[i] + at);                              \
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
    INLINE real load_##real(const char *from)                                                      \
    {                                                                                              \
        real value;                                                                                \
        memcpy(&value, from, sizeof value);                                                        \
        return value;                                                                              \
    }                                                                                              \
    INLINE void store_##real(char *to, real value)                                                 \
    {                                                                                              \
        real settled = isunordered(value, value) ? (real)NAN : value;                              \
        STORE(to, settled);                                                                        \
    }                                                                                              \
    INLINE complex_##real load_complex_##real(const char *from)                                    \
    {                                                                                              \
        return (complex_##real){load_##real(from), load_##real(from + sizeof(real))};              \
    }                                                                                              \
    INLINE void store_complex_##real(char *to, complex_##real value)                               \
    {                                                                                              \
        store_##real(to, value.re);                                                                \
        store_##real(to + sizeof(real), value.im);                                                 \
    }                                                                                              \
    INLINE real least_##real(real a, real b)                                                       \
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

/* One pair wins whole. A NaN beats any number, and equal values go to the lower index. What is
 * still tied, such as -0 and +0 at one index, goes by its bytes, so that order never matters. */
#define PAIR_KERNELS(pair, value_type, index_type)                                                 \
    typedef struct {                                                                               \
        value_type value;                                                                          \
        index_type index;                                                                          \
        const char *bytes;                                                                         \
    } pair; /* NOLINT(bugprone-macro-parentheses) */                                               \
    enum { pair##_unit = sizeof(value_type) + sizeof(index_type) };                                \
    INLINE pair load_##pair(const char *from)                                                      \
    {                                                                                              \
        pair loaded = {.bytes = from};                                                             \
        memcpy(&loaded.value, from, sizeof loaded.value);                                          \
        memcpy(&loaded.index, from + sizeof loaded.value, sizeof loaded.index);                    \
        return loaded;                                                                             \
    }                                                                                              \
    INLINE void store_##pair(char *to, pair winner)                                                \
    {                                                                                              \
        STORE(to, winner.value);                                                                   \
        memcpy(to + sizeof winner.value, &winner.index, sizeof winner.index);                      \
    }                                                                                              \
    INLINE pair winner_##pair(pair a, pair b, bool a_better, bool b_better)                        \
    {                                                                                              \
        if (a_better || b_better)                                                                  \
            return a_better ? a : b;                                                               \
        if (isnan((double)a.value) != isnan((double)b.value))                                      \
            return isnan((double)a.value) ? a : b;                                                 \
        if (a.index < b.index || b.index < a.index)                                                \
            return a.index < b.index ? a : b;                                                      \
        return memcmp(a.bytes, b.bytes, pair##_unit) > 0 ? a : b;                                  \
    }                                                                                              \
    KERNEL(minloc_##pair, pair, pair##_unit,                                                       \
           winner_##pair(a, b, a.value < b.value, b.value < a.value))                              \
    KERNEL(maxloc_##pair, pair, pair##_unit,                                                       \
           winner_##pair(a, b, b.value < a.value, a.value < b.value))

REAL_KERNELS(extended)
REAL_KERNELS(quad)
PAIR_KERNELS(int16_int32, int16_t, int32_t)
PAIR_KERNELS(int32_int32, int32_t, int32_t)
PAIR_KERNELS(int64_int32, int64_t, int32_t)
PAIR_KERNELS(float_int32, float, int32_t)
PAIR_KERNELS(double_int32, double, int32_t)
PAIR_KERNELS(extended_int32, extended, int32_t)
PAIR_KERNELS(float_float, float, float)
PAIR_KERNELS(double_double, double, double)

#define REALS(name) [HC_LEAF_LONG_DOUBLE] = name##_extended, [HC_LEAF_FLOAT128] = name##_quad
#define COMPLEXES(name)                                                                            \
    [HC_LEAF_LONG_DOUBLE_COMPLEX] = name##_extended, [HC_LEAF_FLOAT128_COMPLEX] = name##_quad
#define PAIRS(name)                                                                                \
    [HC_LEAF_INT16_INT32] = name##_int16_int32, [HC_LEAF_INT32_INT32] = name##_int32_int32,        \
    [HC_LEAF_INT64_INT32] = name##_int64_int32, [HC_LEAF_FLOAT_INT32] = name##_float_int32,        \
    [HC_LEAF_DOUBLE_INT32] = name##_double_int32,                                                  \
    [HC_LEAF_LONG_DOUBLE_INT32] = name##_extended_int32,                                           \
    [HC_LEAF_FLOAT_FLOAT] = name##_float_float, [HC_LEAF_DOUBLE_DOUBLE] = name##_double_double

const hc_kernel hc_scalar_kernels[HC_PREDEFINED_OPS][HC_PREDEFINED_TYPES] = {
    [HC_OP_SUM] = {REALS(sum), COMPLEXES(sum)},
    [HC_OP_PROD] = {REALS(prod), COMPLEXES(prod_complex)},
    [HC_OP_MIN] = {REALS(min)},
    [HC_OP_MAX] = {REALS(max)},
    [HC_OP_MINLOC] = {PAIRS(minloc)},
    [HC_OP_MAXLOC] = {PAIRS(maxloc)},
};
