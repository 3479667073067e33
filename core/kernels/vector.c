/* The kernels that gain from vectors. This file is compiled once per instruction set, as the table
 * HC_KERNELS. Integers are computed unsigned, so that they wrap.
 *
 * Which NaN an instruction returns depends on the processor and on the order of its operands, which
 * the compiler may swap. So every NaN result is replaced by the one positive quiet NaN. */
#include "core/kernels/copy.h"
#include "core/kernels/half.h"

#include <math.h>

/* x86 has `a < b ? a : b` as one instruction, but compilers don't find it in vector code. */
#ifdef __SSE2__
#include <immintrin.h>
#if HC_VECTOR_BYTES == 16
#define X86(name) _mm_##name
#elif HC_VECTOR_BYTES == 32
#define X86(name) _mm256_##name
#else
#define X86(name) _mm512_##name
#endif
#define LESSER(suffix, a, b) (hc_lanes) X86(min_##suffix)(a, b)
#define GREATER(suffix, a, b) (hc_lanes) X86(max_##suffix)(a, b)
#else
#define LESSER(suffix, a, b) choose((hc_lanes)((a) < (b)), (hc_lanes)(a), (hc_lanes)(b))
#define GREATER(suffix, a, b) choose((hc_lanes)((a) > (b)), (hc_lanes)(a), (hc_lanes)(b))
#endif

typedef uint8_t u8 HC_VECTOR;
typedef uint16_t u16 HC_VECTOR;
typedef uint32_t u32 HC_VECTOR;
typedef uint64_t u64 HC_VECTOR;
typedef int8_t i8 HC_VECTOR;
typedef int16_t i16 HC_VECTOR;
typedef int32_t i32 HC_VECTOR;
typedef int64_t i64 HC_VECTOR;
typedef float f32 HC_VECTOR;
typedef double f64 HC_VECTOR;

/* EACH_PAIR(f) is f(0), f(2), ... for the even lanes of 32 or 64 bits. */
#define TWO(f, at) f(at), f((at) + 2)
#define FOUR(f, at) TWO(f, at), TWO(f, (at) + 4)
#if HC_VECTOR_BYTES == 16
#define EACH_PAIR_32(f) TWO(f, 0)
#define EACH_PAIR_64(f) f(0)
#elif HC_VECTOR_BYTES == 32
#define EACH_PAIR_32(f) FOUR(f, 0)
#define EACH_PAIR_64(f) TWO(f, 0)
#else
#define EACH_PAIR_32(f) FOUR(f, 0), FOUR(f, 8)
#define EACH_PAIR_64(f) FOUR(f, 0)
#endif
#define FIRSTS(at) (at), (at)
#define SECONDS(at) (at) + 1, (at) + 1
#define SWAPPED(at) (at) + 1, (at)
#define NEGATE_FIRST(at) -0.0F, 0.0F
#define SHUFFLE(bits, vector, order)                                                               \
    __builtin_shufflevector(vector, vector, EACH_PAIR_##bits(order))

#define IS_NAN(vector) ((vector) != (vector)) /* NOLINT(misc-redundant-expression) */

HC_INLINE hc_lanes unchanged(hc_lanes lanes) { return lanes; }

HC_INLINE hc_lanes choose(hc_lanes mask, hc_lanes yes, hc_lanes no)
{
    return (yes & mask) | (no & ~mask);
}

/* Defines the kernel `name` from an expression in `a` and `b`, which are vectors of `type`. */
#define KERNEL(name, type, lanes_per_unit, finish, expression)                                     \
    HC_INLINE hc_lanes name##_lanes(hc_lanes left, hc_lanes right)                                 \
    {                                                                                              \
        type a = (type)left, b = (type)right;                                                      \
        return (hc_lanes)(expression);                                                             \
    }                                                                                              \
    static hiercoll_status name(const struct hc_reducer *reducer, void *result,                    \
                                const void *const *operands, size_t count, size_t bytes)           \
    {                                                                                              \
        (void)reducer;                                                                             \
        struct hc_fold fold = {name##_lanes, finish, (lanes_per_unit) * sizeof((type){}[0])};      \
        hc_fold(fold, result, operands, count, bytes);                                             \
        return HIERCOLL_OK;                                                                        \
    }

/* Lane by lane, because that is the form in which compilers recognise a minimum. */
#define ORDERED_KERNELS(type)                                                                      \
    HC_INLINE type extreme_##type(type a, type b, bool least)                                      \
    {                                                                                              \
        for (size_t i = 0; i < sizeof a / sizeof a[0]; i++)                                        \
            a[i] = least ? (a[i] < b[i] ? a[i] : b[i]) : (a[i] > b[i] ? a[i] : b[i]);              \
        return a;                                                                                  \
    }                                                                                              \
    KERNEL(min_##type, type, 1, unchanged, extreme_##type(a, b, true))                             \
    KERNEL(max_##type, type, 1, unchanged, extreme_##type(a, b, false))

/* Logical ops work on "is zero", which every instruction set can compare. */
#define INTEGER_KERNELS(bits)                                                                      \
    KERNEL(sum_u##bits, u##bits, 1, unchanged, a + b)                                              \
    KERNEL(prod_u##bits, u##bits, 1, unchanged, (a) * (b))                                         \
    KERNEL(land_u##bits, u##bits, 1, unchanged, ((a == 0) | (b == 0)) + 1)                         \
    KERNEL(lor_u##bits, u##bits, 1, unchanged, ((a | b) == 0) + 1)                                 \
    KERNEL(lxor_u##bits, u##bits, 1, unchanged, ((a == 0) ^ (b == 0)) & 1)                         \
    ORDERED_KERNELS(u##bits)                                                                       \
    ORDERED_KERNELS(i##bits)

/* The two orders of a comparison differ only for a NaN and for zeros. ORing them keeps a NaN a NaN
 * and prefers -0; ANDing them prefers +0. */
#define REAL_KERNELS(bits, suffix)                                                                 \
    HC_INLINE hc_lanes unless_nan_f##bits(hc_lanes tested, hc_lanes result)                        \
    {                                                                                              \
        return choose((hc_lanes)IS_NAN((f##bits)tested), (hc_lanes)(NAN - (f##bits){}), result);   \
    }                                                                                              \
    HC_INLINE hc_lanes settle_f##bits(hc_lanes lanes) { return unless_nan_f##bits(lanes, lanes); } \
    HC_INLINE hc_lanes greatest_f##bits(f##bits a, f##bits b)                                      \
    {                                                                                              \
        hc_lanes one = GREATER(suffix, a, b), other = GREATER(suffix, b, a);                       \
        return unless_nan_f##bits(one | other, one & other);                                       \
    }                                                                                              \
    HC_INLINE f##bits times_c##bits(f##bits a, f##bits b)                                          \
    {                                                                                              \
        f##bits crossed = SHUFFLE(bits, a, SWAPPED) * SHUFFLE(bits, b, SECONDS);                   \
        u##bits signs = (u##bits)(f##bits){EACH_PAIR_##bits(NEGATE_FIRST)};                        \
        return a * SHUFFLE(bits, b, FIRSTS) + (f##bits)((u##bits)crossed ^ signs);                 \
    }                                                                                              \
    KERNEL(sum_f##bits, f##bits, 1, settle_f##bits, a + b)                                         \
    KERNEL(prod_f##bits, f##bits, 1, settle_f##bits, (a) * (b))                                    \
    KERNEL(min_f##bits, f##bits, 1, settle_f##bits, LESSER(suffix, a, b) | LESSER(suffix, b, a))   \
    KERNEL(max_f##bits, f##bits, 1, unchanged, greatest_f##bits(a, b))                             \
    KERNEL(prod_c##bits, f##bits, 2, settle_f##bits, times_c##bits(a, b))

/* Pairs whose halves are equally wide. scalar.c states the rules. */
#define PAIR_KERNELS(pair, bits, value, index)                                                     \
    HC_INLINE i##bits winner_##pair(i##bits a, i##bits b, bool least)                              \
    {                                                                                              \
        value x = (value)SHUFFLE(bits, a, FIRSTS), y = (value)SHUFFLE(bits, b, FIRSTS);            \
        index i = (index)SHUFFLE(bits, a, SECONDS), j = (index)SHUFFLE(bits, b, SECONDS);          \
        i##bits a_ahead = (least ? x < y : y < x) | (IS_NAN(x) & ~IS_NAN(y));                      \
        i##bits b_ahead = (least ? y < x : x < y) | (IS_NAN(y) & ~IS_NAN(x));                      \
        i##bits a_wins = a_ahead | (~b_ahead & (i < j)), b_wins = b_ahead | (~a_ahead & (j < i));  \
        return (a & ~b_wins) | (b & ~a_wins);                                                      \
    }                                                                                              \
    KERNEL(minloc_##pair, i##bits, 2, unchanged, winner_##pair(a, b, true))                        \
    KERNEL(maxloc_##pair, i##bits, 2, unchanged, winner_##pair(a, b, false))

KERNEL(band, u8, 1, unchanged, (a) & (b))
KERNEL(bor, u8, 1, unchanged, a | b)
KERNEL(bxor, u8, 1, unchanged, a ^ b)
INTEGER_KERNELS(8)
INTEGER_KERNELS(16)
INTEGER_KERNELS(32)
INTEGER_KERNELS(64)
REAL_KERNELS(32, ps)
REAL_KERNELS(64, pd)
PAIR_KERNELS(int32_int32, 32, i32, i32)
PAIR_KERNELS(float_int32, 32, f32, i32)
PAIR_KERNELS(float_float, 32, f32, f32)
PAIR_KERNELS(double_double, 64, f64, f64)

#define INTEGERS(as_signed, as_unsigned)                                                           \
    [HC_LEAF_INT8] = as_signed##8, [HC_LEAF_UINT8] = as_unsigned##8,                               \
    [HC_LEAF_INT16] = as_signed##16, [HC_LEAF_UINT16] = as_unsigned##16,                           \
    [HC_LEAF_INT32] = as_signed##32, [HC_LEAF_UINT32] = as_unsigned##32,                           \
    [HC_LEAF_INT64] = as_signed##64, [HC_LEAF_UINT64] = as_unsigned##64
#define REALS(name) [HC_LEAF_FLOAT] = name##32, [HC_LEAF_DOUBLE] = name##64
#define COMPLEXES(name) [HC_LEAF_FLOAT_COMPLEX] = name##32, [HC_LEAF_DOUBLE_COMPLEX] = name##64
#define LOGICALS(name) INTEGERS(name, name), [HC_LEAF_BOOL] = name##8
#define PAIRS(name)                                                                                \
    [HC_LEAF_INT32_INT32] = name##_int32_int32, [HC_LEAF_FLOAT_INT32] = name##_float_int32,        \
    [HC_LEAF_FLOAT_FLOAT] = name##_float_float, [HC_LEAF_DOUBLE_DOUBLE] = name##_double_double
/* BYTE and the eight integer types, which follow it. */
#define BITS(name)                                                                                 \
    [HC_LEAF_BYTE] = (name), (name), (name), (name), (name), (name), (name), (name), (name)
// clang-format off
#define ARITHMETIC \
    .reduce = { \
        [HC_OP_SUM] = {INTEGERS(sum_u, sum_u), REALS(sum_f), COMPLEXES(sum_f)}, \
        [HC_OP_PROD] = {INTEGERS(prod_u, prod_u), REALS(prod_f), COMPLEXES(prod_c)}, \
        [HC_OP_MIN] = {INTEGERS(min_i, min_u), REALS(min_f)}, \
        [HC_OP_MAX] = {INTEGERS(max_i, max_u), REALS(max_f)}, \
        [HC_OP_LAND] = {LOGICALS(land_u)}, \
        [HC_OP_LOR] = {LOGICALS(lor_u)}, \
        [HC_OP_LXOR] = {LOGICALS(lxor_u)}, \
        [HC_OP_BAND] = {BITS(band)}, \
        [HC_OP_BOR] = {BITS(bor)}, \
        [HC_OP_BXOR] = {BITS(bxor)}, \
        [HC_OP_MINLOC] = {PAIRS(minloc)}, \
        [HC_OP_MAXLOC] = {PAIRS(maxloc)}, \
    }, .widen = hc_widen, .narrow = hc_narrow
// clang-format on

extern const struct hc_kernels HC_KERNELS;
const struct hc_kernels HC_KERNELS = {HC_INSTRUCTION_SET, ARITHMETIC, .copy = hc_copy_cached,
                                      .stream = hc_copy_streamed,
                                      .share = {hc_copy_cached, hc_copy_streamed}};

#ifdef __AVX512F__
extern const struct hc_kernels hc_kernels_strings;
const struct hc_kernels hc_kernels_strings = {
    HC_INSTRUCTION_SET "+strings", ARITHMETIC, .copy = hc_copy_string_own,
    .stream = hc_copy_streamed, .share = {hc_copy_string_near, hc_copy_string_far}};
#endif
