/* Every predefined op on every type and instruction set, bit for bit against plain scalar code. */
#include "core/ops.h"
#include "tests/support/random.h"
#include "tests/unit/arena.h"
#include "tests/unit/unit.h"

#include <float.h>
#include <math.h>
#include <string.h>

#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
__extension__ typedef __float128 quad;
#endif

enum family { NONE, BYTE, BOOL, SIGNED, UNSIGNED, REAL, COMPLEX, PAIR };
enum { OPERANDS = 5, MOST_BYTES = 1024, GUARD = 64 };

/* `first` and `second` are the leaves of a complex number's or a pair's two parts. */
static const struct {
    enum family family;
    enum hc_leaf first, second;
} leaves[HC_PREDEFINED_TYPES] = {
    [HC_LEAF_BYTE] = {.family = BYTE},
    [HC_LEAF_INT8] = {.family = SIGNED},
    [HC_LEAF_INT16] = {.family = SIGNED},
    [HC_LEAF_INT32] = {.family = SIGNED},
    [HC_LEAF_INT64] = {.family = SIGNED},
    [HC_LEAF_UINT8] = {.family = UNSIGNED},
    [HC_LEAF_UINT16] = {.family = UNSIGNED},
    [HC_LEAF_UINT32] = {.family = UNSIGNED},
    [HC_LEAF_UINT64] = {.family = UNSIGNED},
    [HC_LEAF_BOOL] = {.family = BOOL},
    [HC_LEAF_FLOAT16] = {.family = REAL},
    [HC_LEAF_BFLOAT16] = {.family = REAL},
    [HC_LEAF_FLOAT] = {.family = REAL},
    [HC_LEAF_DOUBLE] = {.family = REAL},
    [HC_LEAF_LONG_DOUBLE] = {.family = REAL},
    [HC_LEAF_FLOAT128] = {.family = REAL},
    [HC_LEAF_FLOAT_COMPLEX] = {COMPLEX, HC_LEAF_FLOAT, HC_LEAF_FLOAT},
    [HC_LEAF_DOUBLE_COMPLEX] = {COMPLEX, HC_LEAF_DOUBLE, HC_LEAF_DOUBLE},
    [HC_LEAF_LONG_DOUBLE_COMPLEX] = {COMPLEX, HC_LEAF_LONG_DOUBLE, HC_LEAF_LONG_DOUBLE},
    [HC_LEAF_FLOAT128_COMPLEX] = {COMPLEX, HC_LEAF_FLOAT128, HC_LEAF_FLOAT128},
    [HC_LEAF_INT16_INT32] = {PAIR, HC_LEAF_INT16, HC_LEAF_INT32},
    [HC_LEAF_INT32_INT32] = {PAIR, HC_LEAF_INT32, HC_LEAF_INT32},
    [HC_LEAF_INT64_INT32] = {PAIR, HC_LEAF_INT64, HC_LEAF_INT32},
    [HC_LEAF_FLOAT_INT32] = {PAIR, HC_LEAF_FLOAT, HC_LEAF_INT32},
    [HC_LEAF_DOUBLE_INT32] = {PAIR, HC_LEAF_DOUBLE, HC_LEAF_INT32},
    [HC_LEAF_LONG_DOUBLE_INT32] = {PAIR, HC_LEAF_LONG_DOUBLE, HC_LEAF_INT32},
    [HC_LEAF_FLOAT_FLOAT] = {PAIR, HC_LEAF_FLOAT, HC_LEAF_FLOAT},
    [HC_LEAF_DOUBLE_DOUBLE] = {PAIR, HC_LEAF_DOUBLE, HC_LEAF_DOUBLE},
};

static const struct hc_kernels *sets[8];

static size_t size_of(enum hc_leaf leaf) { return hc_predefined_types[leaf].size; }

static bool allowed(enum hc_op_number op, enum family family)
{
    bool integer = family == SIGNED || family == UNSIGNED;
    if (op >= HC_OP_MINLOC)
        return family == PAIR;
    if (op >= HC_OP_BAND)
        return integer || family == BYTE;
    if (op >= HC_OP_LAND)
        return integer || family == BOOL;
    return op && (integer || family == REAL || (family == COMPLEX && op <= HC_OP_PROD));
}

/* Not a union: GCC may move one through x87 registers, which hold 10 of its 16 bytes. */
struct value {
    uint64_t bits;
    float as_float;
    double as_double;
    long double as_extended;
    quad as_quad;
};

static void *member(struct value *value, enum hc_leaf leaf)
{
    return leaf == HC_LEAF_FLOAT         ? (void *)&value->as_float
           : leaf == HC_LEAF_DOUBLE      ? (void *)&value->as_double
           : leaf == HC_LEAF_LONG_DOUBLE ? (void *)&value->as_extended
           : leaf == HC_LEAF_FLOAT128    ? (void *)&value->as_quad
                                         : (void *)&value->bits;
}

static struct value load(enum hc_leaf leaf, const unsigned char *from)
{
    struct value value = {};
    memcpy(member(&value, leaf), from, size_of(leaf));
    return value;
}

/* binary128 holds every real and every integer exactly. */
static quad number(enum hc_leaf leaf, const unsigned char *from)
{
    struct value value = load(leaf, from);
    unsigned spare = 64 - 8 * (unsigned)size_of(leaf);
    if (leaves[leaf].family != REAL)
        return leaves[leaf].family == SIGNED ? (quad)((int64_t)(value.bits << spare) >> spare)
                                             : (quad)value.bits;
    return leaf == HC_LEAF_FLOAT      ? (quad)value.as_float
           : leaf == HC_LEAF_DOUBLE   ? (quad)value.as_double
           : leaf == HC_LEAF_FLOAT128 ? value.as_quad
                                      : (quad)value.as_extended;
}

static void clear_padding(enum hc_leaf leaf, unsigned char *value)
{
    if (leaf == HC_LEAF_LONG_DOUBLE && LDBL_MANT_DIG == 64)
        memset(value + 10, 0, 6);
}

static void store_real(enum hc_leaf leaf, unsigned char *to, quad real)
{
    quad settled = isnan((double)real) ? (quad)NAN : real;
    struct value value = {0, (float)settled, (double)settled, (long double)settled, settled};
    memcpy(to, member(&value, leaf), size_of(leaf));
    clear_padding(leaf, to);
}

/* Rounding through binary128 is harmless for float and double, but not for x87's 64 bits. */
static quad arithmetic(enum hc_leaf leaf, bool multiply, quad a, quad b)
{
    if (leaf == HC_LEAF_LONG_DOUBLE)
        return multiply ? (long double)a * (long double)b : (long double)a + (long double)b;
    quad exact = multiply ? a * b : a + b;
    return leaf == HC_LEAF_FLOAT ? (float)exact : leaf == HC_LEAF_DOUBLE ? (double)exact : exact;
}

static quad real_op(enum hc_op_number op, enum hc_leaf leaf, quad a, quad b)
{
    if (op <= HC_OP_PROD)
        return arithmetic(leaf, op == HC_OP_PROD, a, b);
    if (isunordered(a, b))
        return NAN;
    bool less = a == b ? signbit((double)a) != 0 : a < b;
    return less == (op == HC_OP_MIN) ? a : b;
}

static void complex_op(enum hc_op_number op, enum hc_leaf part, unsigned char *left,
                       const unsigned char *right)
{
    size_t size = size_of(part);
    quad a = number(part, left), b = number(part, left + size);
    quad c = number(part, right), d = number(part, right + size);
    quad terms[] = {a, c, b, d};
    if (op == HC_OP_PROD) {
        terms[0] = arithmetic(part, true, a, c), terms[1] = -arithmetic(part, true, b, d);
        terms[2] = arithmetic(part, true, a, d), terms[3] = arithmetic(part, true, b, c);
    }
    store_real(part, left, arithmetic(part, false, terms[0], terms[1]));
    store_real(part, left + size, arithmetic(part, false, terms[2], terms[3]));
}

static void pair_op(enum hc_op_number op, enum hc_leaf leaf, unsigned char *left,
                    const unsigned char *right)
{
    enum hc_leaf value = leaves[leaf].first, index = leaves[leaf].second;
    quad a = number(value, left), b = number(value, right);
    quad i = number(index, left + size_of(value)), j = number(index, right + size_of(value));
    bool a_nan = isnan((double)a), b_nan = isnan((double)b),
         tied = a_nan == b_nan && !islessgreater(a, b);
    bool take = a_nan != b_nan ? b_nan : tied ? j < i : (b < a) == (op == HC_OP_MINLOC);
    for (size_t k = 0; k < size_of(leaf); k++)
        left[k] = take ? right[k] : tied && !islessgreater(i, j) ? left[k] | right[k] : left[k];
}

static void integer_op(enum hc_op_number op, enum hc_leaf leaf, unsigned char *left,
                       const unsigned char *right)
{
    uint64_t a = load(leaf, left).bits, b = load(leaf, right).bits;
    bool less = number(leaf, left) < number(leaf, right);
    uint64_t results[] = {0,      a + b,    a * b, less ? a : b, less ? b : a, a && b,
                          a || b, !a != !b, a & b, a | b,        a ^ b};
    memcpy(left, &results[op], size_of(leaf));
}

static void reference(enum hc_op_number op, enum hc_leaf leaf, unsigned char *left,
                      const unsigned char *right)
{
    if (leaves[leaf].family == REAL)
        store_real(leaf, left, real_op(op, leaf, number(leaf, left), number(leaf, right)));
    else if (leaves[leaf].family == COMPLEX)
        complex_op(op, leaves[leaf].first, left, right);
    else if (leaves[leaf].family == PAIR)
        pair_op(op, leaf, left, right);
    else
        integer_op(op, leaf, left, right);
}

/* Few distinct values, so that there are ties, and now and then any bits at all. */
static void draw(struct random *random, enum hc_leaf leaf, unsigned char *to)
{
    static const double reals[] = {0.0, -0.0,     0.0,       1,   -1,    1,
                                   2,   INFINITY, -INFINITY, NAN, 1e-40, 3e38};
    size_t size = size_of(leaf);
    uint64_t bits[2] = {random_next(random), random_next(random)};
    if (leaves[leaf].first) {
        draw(random, leaves[leaf].first, to);
        draw(random, leaves[leaf].second, to + size_of(leaves[leaf].first));
    } else if (leaves[leaf].family != REAL) {
        uint64_t top = (uint64_t)1 << (8 * size - 1);
        uint64_t choices[] = {0, 0, 1, 2, UINT64_MAX, top, top - 1, bits[0], bits[1]};
        memcpy(to, &RANDOM_PICK(random, choices), size);
    } else if (leaf != HC_LEAF_LONG_DOUBLE && random_one_in(random, 8)) {
        memcpy(to, bits, size);
    } else {
        bool special = random_one_in(random, 2);
        store_real(leaf, to, special ? RANDOM_PICK(random, reals) : (quad)(int64_t)bits[0] / 7e17);
        if (isnan((double)number(leaf, to))) { /* a payload and a sign */
            to[0] = (unsigned char)bits[0];
            to[leaf == HC_LEAF_LONG_DOUBLE && LDBL_MANT_DIG == 64 ? 9 : size - 1] ^= bits[1] & 0x80;
        }
    }
}

struct trial {
    enum hc_op_number op;
    enum hc_leaf leaf;
    size_t count, bytes;
    unsigned char inputs[OPERANDS][MOST_BYTES], expected[MOST_BYTES];
};

static void prepare(struct random *random, struct trial *trial)
{
    size_t unit = size_of(trial->leaf);
    for (size_t at = 0; at < trial->bytes; at += unit) {
        for (size_t i = 0; i < trial->count; i++)
            draw(random, trial->leaf, trial->inputs[i] + at);
        memcpy(trial->expected + at, trial->inputs[0] + at, unit);
        for (size_t i = 1; i < trial->count; i++)
            reference(trial->op, trial->leaf, trial->expected + at, trial->inputs[i] + at);
    }
}

/* Buffers lie at any alignment, or against a guard page. The result may be one of the operands. */
static void run(struct random *random, const struct trial *trial, const struct hc_kernels *set)
{
    static unsigned char *arenas[OPERANDS + 1], untouched[GUARD];
    unsigned char *buffers[OPERANDS + 1];
    const void *operands[OPERANDS];
    size_t bytes = trial->bytes, count = trial->count, target = random_below(random, count + 1);
    bool at_guard = random_one_in(random, 2), swapped = random_one_in(random, 2);
    for (size_t i = 0; i <= count; i++) {
        arenas[i] = arenas[i] ? arenas[i] : arena_create();
        buffers[i] = at_guard ? arena_edge(arenas[i], bytes, true)
                              : arenas[i] + GUARD + random_below(random, 64);
        memset(buffers[i] - GUARD, 0, GUARD + bytes + (at_guard ? 0 : GUARD));
        if (i < count)
            operands[i < 2 ? i ^ swapped : i] = memcpy(buffers[i], trial->inputs[i], bytes);
    }
    struct hc_reducer reducer;
    assert_true(hc_reducer_bind(&reducer, set, HIERCOLL_PREDEFINED_OP((uintptr_t)trial->op),
                                &hc_predefined_types[trial->leaf]));
    assert_ok(reducer.kernel(&reducer, buffers[target], operands, count, bytes));
    for (size_t i = 0; i <= count; i++) {
        const unsigned char *wanted = i == target ? trial->expected : trial->inputs[i % count];
        if ((i < count || i == target) && memcmp(buffers[i], wanted, bytes) != 0)
            fail_msg("%s: op %d, type %d, %zu operands of %zu bytes: buffer %zu is wrong",
                     set->name, trial->op, trial->leaf, count, bytes, i);
        assert_memory_equal(buffers[i] - GUARD, untouched, GUARD);
        assert_memory_equal(buffers[i] + bytes, untouched, at_guard ? 0 : GUARD);
    }
}

static void check_kernel(enum hc_op_number op, enum hc_leaf leaf)
{
    static struct trial trial;
    struct random random = random_for(1, op, leaf);
    size_t unit = size_of(leaf);
    for (size_t round = 0; round < 60; round++) {
        trial.op = op, trial.leaf = leaf;
        trial.count = round % 3 ? 2 : (size_t)random_between(&random, 3, OPERANDS);
        trial.bytes = unit * (round < 18 ? round : random_below(&random, MOST_BYTES / unit + 1));
        prepare(&random, &trial);
        for (const struct hc_kernels **set = sets; *set; set++)
            for (int repeat = 0; repeat < 3; repeat++)
                run(&random, &trial, *set);
    }
}

TEST(every_kernel_matches_the_reference)
{
    for (int op = 0; op < HC_PREDEFINED_OPS; op++)
        for (int leaf = 0; leaf < HC_PREDEFINED_TYPES; leaf++) {
            struct hc_reducer reducer;
            bool bound = hc_reducer_bind(&reducer, sets[0], HIERCOLL_PREDEFINED_OP((uintptr_t)op),
                                         &hc_predefined_types[leaf]);
            assert_int_equal(bound, allowed(op, leaves[leaf].family));
            if (!bound)
                continue;
            bool half = leaf == HC_LEAF_FLOAT16 || leaf == HC_LEAF_BFLOAT16;
            assert_true(reducer.commutative && reducer.widened == half);
            assert_int_equal(reducer.unit, half ? sizeof(float) : size_of(leaf));
            if (half)
                assert_true(reducer.kernel == sets[0]->reduce[op][HC_LEAF_FLOAT]);
            else
                check_kernel(op, leaf);
        }
}

TEST(long_double_padding_never_reaches_a_result)
{
    enum hc_leaf padded[] = {HC_LEAF_LONG_DOUBLE, HC_LEAF_LONG_DOUBLE_COMPLEX,
                             HC_LEAF_LONG_DOUBLE_INT32};
    for (int op = 0; op < HC_PREDEFINED_OPS; op++)
        for (size_t i = 0; i < COUNT_OF(padded); i++) {
            hc_kernel kernel = hc_scalar_kernels[op][padded[i]];
            unsigned char clean[32] = {}, dirty[32] = {}, results[2][32];
            store_real(HC_LEAF_LONG_DOUBLE, clean, 1.5);
            memcpy(dirty, clean, sizeof dirty);
            memset(dirty + 10, 0xab, LDBL_MANT_DIG == 64 ? 6 : 0);
            memset(results[0], 1, 32), memset(results[1], 2, 32);
            if (!kernel)
                continue;
            assert_ok(
                kernel(nullptr, results[0], (const void *[]){clean, clean}, 2, size_of(padded[i])));
            assert_ok(
                kernel(nullptr, results[1], (const void *[]){dirty, dirty}, 2, size_of(padded[i])));
            assert_memory_equal(results[0], results[1], size_of(padded[i]));
        }
}

/* A finite half's value by its definition. Infinity's bits give the next power of two. */
static double half_value(unsigned bits, int fraction_bits)
{
    int exponent = (int)(bits & 0x7fff) >> fraction_bits, bias = (0x4000 >> fraction_bits) - 1;
    double fraction = bits & ((1U << fraction_bits) - 1);
    double size = ldexp(fraction + (exponent ? 1 << fraction_bits : 0),
                        (exponent ? exponent : 1) - bias - fraction_bits);
    return bits & 0x8000 ? -size : size;
}

enum { HALVES = 1 << 16 };

/* In pieces of every length up to 100, so that each value meets both loops and tails. */
static void convert(void (*function)(uint8_t, void *, const void *, size_t), enum hc_leaf leaf,
                    void *to, size_t to_size, const void *from)
{
    for (size_t at = 0, count = 0; at < HALVES; at += count) {
        count = at + 100 > HALVES ? HALVES - at : count % 100 + 1;
        function(leaf, (char *)to + at * to_size, (const char *)from + at * (6 - to_size), count);
    }
}

static void check_halves(const struct hc_kernels *set, enum hc_leaf leaf, int fraction_bits)
{
    static uint16_t halves[HALVES], back[HALVES];
    static float floats[HALVES], probes[HALVES];
    unsigned infinity = 0x7fff >> fraction_bits << fraction_bits, quiet = 1U << (fraction_bits - 1);
    for (unsigned i = 0; i < HALVES; i++)
        halves[i] = (uint16_t)i;
    convert(set->widen, leaf, floats, 4, halves);
    convert(set->narrow, leaf, back, 2, floats);
    for (unsigned i = 0; i < HALVES; i++) {
        unsigned size = i & 0x7fff;
        assert_int_equal(back[i], size > infinity ? i | quiet : i);
        assert_int_equal(signbit(floats[i]) != 0, i >> 15);
        assert_true(size < infinity    ? floats[i] == half_value(i, fraction_bits)
                    : size == infinity ? isinf(floats[i])
                                       : isnan(floats[i]));
    }
    /* Just short of, at, and just past the middle between each value and the next. */
    for (int side = -1; side <= 1; side++) {
        for (unsigned i = 0; i < HALVES; i++) {
            double middle = (half_value(i, fraction_bits) + half_value(i + 1, fraction_bits)) / 2;
            probes[i] = (i & 0x7fff) < infinity ? (float)middle : copysignf(FLT_MAX, floats[i]);
            if (side)
                probes[i] = nextafterf(probes[i], side < 0 ? 0 : 2 * probes[i]);
        }
        convert(set->narrow, leaf, back, 2, probes);
        for (unsigned i = 0; i < HALVES; i++)
            assert_int_equal(back[i], (i & 0x7fff) < infinity ? i + (side ? side > 0 : i & 1)
                                                              : (i & 0x8000) | infinity);
    }
}

TEST(halves_widen_exactly_and_narrow_to_nearest_even)
{
    for (const struct hc_kernels **set = sets; *set; set++) {
        check_halves(*set, HC_LEAF_FLOAT16, 10);
        check_halves(*set, HC_LEAF_BFLOAT16, 7);
    }
}

TEST(any_float_narrows_alike_everywhere)
{
    static uint32_t floats[HALVES];
    static uint16_t first[HALVES], other[HALVES];
    struct random random = {2};
    for (unsigned i = 0; i < HALVES; i++)
        floats[i] = i << 16 | (uint16_t)random_next(&random);
    for (int leaf = HC_LEAF_FLOAT16; leaf <= HC_LEAF_BFLOAT16; leaf++) {
        for (unsigned i = 0; i < HALVES; i++)
            sets[0]->narrow(leaf, &first[i], &floats[i], 1);
        for (const struct hc_kernels **set = sets; *set; set++) {
            convert((*set)->narrow, leaf, other, 2, floats);
            assert_memory_equal(first, other, sizeof first);
        }
    }
}

/* Sizes on either side of each change of method, at offsets that do and don't alias in a page. */
static void check_copier(hc_copier copy)
{
    enum { PAGE = 4096, ROOM = 8 * PAGE };
    static const size_t sizes[] = {64, 65, 191, 2049, 4095, 4096, 16383, 16384, 20001};
    static const size_t offsets[] = {0, 1, 16, 63, 64, 1000, PAGE - 63, PAGE - 8};
    static alignas(PAGE) char from[ROOM], to[ROOM], expected[ROOM];
    struct random random = {3};
    for (size_t i = 0; i < ROOM; i++)
        from[i] = (char)random_next(&random);
    size_t places = sizeof offsets / sizeof *offsets;
    for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++)
        for (size_t pair = 0; pair < places * places; pair++) {
            size_t target = PAGE + offsets[pair / places], source = offsets[pair % places];
            memset(to, 0, ROOM);
            memset(expected, 0, ROOM);
            memcpy(expected + target, from + source, sizes[size]);
            copy(to + target, from + source, sizes[size]);
            assert_int_equal(memcmp(to, expected, ROOM), 0);
        }
}

TEST(every_copier_moves_its_range_and_no_more)
{
    for (const struct hc_kernels **set = sets; *set; set++) {
        check_copier((*set)->copy);
        check_copier((*set)->stream);
        check_copier((*set)->share[false]);
        check_copier((*set)->share[true]);
    }
}

int main(void)
{
    size_t count = 0;
    for (; (sets[count] = hc_kernels_usable(count)); count++)
        print_message("testing %s\n", sets[count]->name);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_matches_the_reference),
        cmocka_unit_test(long_double_padding_never_reaches_a_result),
        cmocka_unit_test(halves_widen_exactly_and_narrow_to_nearest_even),
        cmocka_unit_test(any_float_narrows_alike_everywhere),
        cmocka_unit_test(every_copier_moves_its_range_and_no_more),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
