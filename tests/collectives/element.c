#include "tests/collectives/element.h"

#include <float.h>
#include <math.h>
#include <string.h>

#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
typedef __float128 quad;
#endif

const struct element_info elements[ELEMENTS] = {
    [BYTE] = {"byte", 1, BITS, 1, {0}},
    [INT8] = {"int8", 1, SIGNED, 1, {0}},
    [INT16] = {"int16", 2, SIGNED, 1, {0}},
    [INT32] = {"int32", 4, SIGNED, 1, {0}},
    [INT64] = {"int64", 8, SIGNED, 1, {0}},
    [UINT8] = {"uint8", 1, UNSIGNED, 1, {0}},
    [UINT16] = {"uint16", 2, UNSIGNED, 1, {0}},
    [UINT32] = {"uint32", 4, UNSIGNED, 1, {0}},
    [UINT64] = {"uint64", 8, UNSIGNED, 1, {0}},
    [BOOL] = {"bool", 1, TRUTH, 1, {0}},
    [FLOAT16] = {"float16", 2, REAL, 1, {0}},
    [BFLOAT16] = {"bfloat16", 2, REAL, 1, {0}},
    [FLOAT] = {"float", 4, REAL, 1, {0}},
    [DOUBLE] = {"double", 8, REAL, 1, {0}},
    [LONG_DOUBLE] = {"long double", 16, REAL, 1, {0}},
    [FLOAT128] = {"float128", 16, REAL, 1, {0}},
    [FLOAT_COMPLEX] = {"float complex", 8, COMPLEX, 2, {FLOAT, FLOAT}},
    [DOUBLE_COMPLEX] = {"double complex", 16, COMPLEX, 2, {DOUBLE, DOUBLE}},
    [LONG_DOUBLE_COMPLEX] = {"long double complex", 32, COMPLEX, 2, {LONG_DOUBLE, LONG_DOUBLE}},
    [FLOAT128_COMPLEX] = {"float128 complex", 32, COMPLEX, 2, {FLOAT128, FLOAT128}},
    [INT16_INT32] = {"int16+int32", 6, PAIR, 2, {INT16, INT32}},
    [INT32_INT32] = {"int32+int32", 8, PAIR, 2, {INT32, INT32}},
    [INT64_INT32] = {"int64+int32", 12, PAIR, 2, {INT64, INT32}},
    [FLOAT_INT32] = {"float+int32", 8, PAIR, 2, {FLOAT, INT32}},
    [DOUBLE_INT32] = {"double+int32", 12, PAIR, 2, {DOUBLE, INT32}},
    [LONG_DOUBLE_INT32] = {"long double+int32", 20, PAIR, 2, {LONG_DOUBLE, INT32}},
    [FLOAT_FLOAT] = {"float+float", 8, PAIR, 2, {FLOAT, FLOAT}},
    [DOUBLE_DOUBLE] = {"double+double", 16, PAIR, 2, {DOUBLE, DOUBLE}},
    [RECORD] = {"record", 15, COMPOSITE, 4, {INT16, DOUBLE, INT32, UINT8}},
    [MATRIX] = {"matrix", 16, COMPOSITE, 4, {UINT32, UINT32, UINT32, UINT32}},
};

const char *const op_names[OPS] = {"sum",    "prod",   "min",   "max",    "land",
                                   "lor",    "lxor",   "band",  "bor",    "bxor",
                                   "minloc", "maxloc", "blend", "affine", "multiply"};

bool op_applies(enum op op, enum element element)
{
    enum family family = elements[element].family;
    bool integer = family == SIGNED || family == UNSIGNED;
    if (op <= PROD)
        return integer || family == REAL || family == COMPLEX;
    if (op <= MAX)
        return integer || family == REAL;
    if (op <= LXOR)
        return integer || family == TRUTH;
    if (op <= BXOR)
        return integer || family == BITS;
    if (op <= MAXLOC)
        return family == PAIR;
    return op != MULTIPLY || element == MATRIX;
}

/* ---- One field. Little-endian, as all of hiercoll's targets are. ---- */

static uint64_t load_integer(enum element field, const void *from)
{
    uint64_t bits = 0, sign = (uint64_t)1 << (8 * elements[field].size - 1);
    memcpy(&bits, from, elements[field].size);
    return elements[field].family == SIGNED ? (bits ^ sign) - sign : bits;
}

/* The 16-bit formats, for zero and normal numbers. */
static int fraction_bits(enum element field) { return field == FLOAT16 ? 10 : 7; }
static int exponent_bias(enum element field) { return field == FLOAT16 ? 15 : 127; }

static long double decode_half(enum element field, unsigned bits)
{
    int width = fraction_bits(field), exponent = (int)(bits & 0x7fff) >> width;
    double digits = (bits & ((1U << width) - 1)) + (exponent ? 1U << width : 0);
    return ldexp(bits >> 15 ? -digits : digits, exponent - exponent_bias(field) - width);
}

static uint16_t encode_half(enum element field, double number)
{
    if (number == 0)
        return 0;
    int width = fraction_bits(field), exponent;
    int digits = (int)nearbyint(ldexp(frexp(fabs(number), &exponent), width + 1));
    int bits = ((exponent + exponent_bias(field) - 2) << width) + digits;
    return (uint16_t)(bits | (number < 0) << 15);
}

union number {
    uint16_t half;
    float single;
    double twice;
    long double extended;
    quad quadruple;
    int64_t integer;
};

static long double load_number(enum element field, const void *from)
{
    union number number;
    memcpy(&number, from, elements[field].size);
    switch (field) {
    case FLOAT16:
    case BFLOAT16:
        return decode_half(field, number.half);
    case FLOAT:
        return number.single;
    case DOUBLE:
        return number.twice;
    case LONG_DOUBLE:
        return number.extended;
    case FLOAT128:
        return (long double)number.quadruple;
    default:
        return (long double)(int64_t)load_integer(field, from);
    }
}

static void store_number(enum element field, long double value, void *to)
{
    union number number = {.quadruple = 0};
    if (field == FLOAT16 || field == BFLOAT16)
        number.half = encode_half(field, (double)value);
    else if (field == FLOAT)
        number.single = (float)value;
    else if (field == DOUBLE)
        number.twice = (double)value;
    else if (field == LONG_DOUBLE)
        number.extended = value;
    else if (field == FLOAT128)
        number.quadruple = value;
    else
        number.integer = (int64_t)value;
    memcpy(to, &number, elements[field].size);
}

bool same_number(enum element field, const void *a, const void *b)
{
    if (memcmp(a, b, elements[field].size) == 0)
        return true;
    if (elements[field].family != REAL)
        return false;
    long double value = load_number(field, a);
    return value == load_number(field, b) && (field == LONG_DOUBLE || value == 0);
}

/* ---- Operands ---- */

static uint64_t draw_integer(struct random *random, enum op op, enum element element)
{
    uint64_t bits = random_next(random), top = (uint64_t)1 << (8 * elements[element].size - 1);
    if (op == LAND || op == LOR || op == LXOR) {
        bool truth = random_one_in(random, 5) != (op == LAND);
        const uint64_t true_values[] = {1, 2, top, bits | 4};
        return truth && element != BOOL ? RANDOM_PICK(random, true_values) : truth;
    }
    if (op == BAND || op == BOR) {
        uint64_t sparse = bits & random_next(random);
        sparse &= random_next(random);
        return op == BAND ? ~sparse : sparse;
    }
    const uint64_t edges[] = {0, 1, top, top - 1, UINT64_MAX};
    if (random_one_in(random, 16))
        return RANDOM_PICK(random, edges);
    return op == PROD ? bits | 1 : bits;
}

/* Sums of up to 128 of these are exact, for the 16-bit formats in their float accumulator. */
static long double draw_addend(struct random *random, enum element field)
{
    int bits = field == FLOAT16 || field == BFLOAT16 ? 8 : field == FLOAT ? 16 : 45;
    int64_t limit = (int64_t)1 << bits;
    return (long double)((int64_t)random_below(random, 2 * (size_t)limit) - limit) / 4;
}

static long double draw_number(struct random *random, enum op op, enum element field, int rank)
{
    static const double factors[] = {1, -1, 2, -2, 0.5, -0.5, 1.5};
    if (op == PROD)
        return factors[random_below(random, rank < 10 ? COUNT_OF(factors) : 2)];
    if (op == MINLOC || op == MAXLOC) /* few values, so that there are ties */
        return random_between(random, -2, 2) * 1000;
    return draw_addend(random, field);
}

static void draw_operand(struct random *random, enum op op, enum element element, int rank,
                         unsigned char *to)
{
    const struct element_info *info = &elements[element];
    enum element first = element_field(element, 0);
    unsigned char *second = to + elements[first].size;
    if (op_is_users(op)) {
        for (size_t i = 0; i < info->size; i++)
            to[i] = (unsigned char)random_next(random);
    } else if (info->family < REAL) {
        memcpy(to, &(uint64_t){draw_integer(random, op, element)}, info->size);
    } else if (info->family == COMPLEX && op == PROD) {
        store_number(first, random_one_in(random, 2) ? 1 : -1, to);
        store_number(first, rank < 32 ? random_between(random, -1, 1) : 0, second);
    } else {
        store_number(first, draw_number(random, op, first, rank), to);
        if (info->family == COMPLEX)
            store_number(first, draw_addend(random, first), second);
        if (info->family == PAIR)
            store_number(info->field[1], random_between(random, -70000, 70000), second);
    }
}

void draw_operands(struct random *random, enum op op, enum element element, int rank, size_t count,
                   unsigned char *operands)
{
    for (size_t i = 0; i < count; i++)
        draw_operand(random, op, element, rank, operands + i * elements[element].size);
}

/* ---- Ops ---- */

static uint64_t combine_integers(enum op op, bool is_signed, uint64_t a, uint64_t b)
{
    bool less = is_signed ? (int64_t)a < (int64_t)b : a < b;
    const uint64_t results[] = {[SUM] = a + b,        [PROD] = a * b,  [MIN] = less ? a : b,
                                [MAX] = less ? b : a, [LAND] = a && b, [LOR] = a || b,
                                [LXOR] = !a != !b,    [BAND] = a & b,  [BOR] = a | b,
                                [BXOR] = a ^ b};
    return results[op];
}

/* A real number, a complex one, or a value and its index. */
struct numbers {
    long double first, second;
};

static struct numbers combine_numbers(enum op op, struct numbers a, struct numbers b)
{
    if (op == SUM)
        return (struct numbers){a.first + b.first, a.second + b.second};
    if (op == PROD)
        return (struct numbers){a.first * b.first - a.second * b.second,
                                a.first * b.second + a.second * b.first};
    if (a.first == b.first)
        return a.second < b.second ? a : b;
    return (a.first < b.first) == (op == MIN || op == MINLOC) ? a : b;
}

static void reduce_numbers(enum op op, enum element element, const unsigned char *column,
                           size_t stride, int ranks, unsigned char *result)
{
    bool two = elements[element].fields == 2;
    enum element first = element_field(element, 0), second = element_field(element, 1);
    size_t offset = elements[first].size;
    struct numbers total = {};
    for (int rank = 0; rank < ranks; rank++, column += stride) {
        struct numbers next = {load_number(first, column),
                               two ? load_number(second, column + offset) : 0};
        total = rank ? combine_numbers(op, total, next) : next;
    }
    store_number(first, total.first, result);
    if (two)
        store_number(second, total.second, result + offset);
}

static void reduce_integers(enum op op, enum element element, const unsigned char *column,
                            size_t stride, int ranks, unsigned char *result)
{
    uint64_t total = load_integer(element, column);
    for (int rank = 1; rank < ranks; rank++)
        total = combine_integers(op, elements[element].family == SIGNED, total,
                                 load_integer(element, column + (size_t)rank * stride));
    memcpy(result, &total, elements[element].size);
}

static void multiply_matrices(const unsigned char *left, unsigned char *right)
{
    uint32_t a[4], b[4];
    memcpy(a, left, sizeof a);
    memcpy(b, right, sizeof b);
    uint32_t product[] = {a[0] * b[0] + a[1] * b[2], a[0] * b[1] + a[1] * b[3],
                          a[2] * b[0] + a[3] * b[2], a[2] * b[1] + a[3] * b[3]};
    memcpy(right, product, sizeof product);
}

/* A byte is the map x -> scale * x + shift modulo 16, with an odd scale, and a parity bit. */
static unsigned compose_maps(unsigned a, unsigned b)
{
    unsigned scale = a >> 4 | 1;
    return (scale * (b >> 4 | 1) & 14) << 4 | ((a ^ b) & 16) | ((scale * b + a) & 15);
}

void apply_users_op(enum op op, const unsigned char *left, unsigned char *right, size_t bytes)
{
    for (size_t i = 0; i < bytes; i += op == MULTIPLY ? elements[MATRIX].size : 1) {
        if (op == MULTIPLY)
            multiply_matrices(left + i, right + i);
        else if (op == AFFINE)
            right[i] = (unsigned char)compose_maps(left[i], right[i]);
        else
            right[i] = (unsigned char)(left[i] + right[i] + 1);
    }
}

void reduce_serially(enum op op, enum element element, const unsigned char *rows, int ranks,
                     size_t count, unsigned char *result)
{
    size_t size = elements[element].size, row = count * size;
    if (op_is_users(op)) {
        memcpy(result, rows + (size_t)(ranks - 1) * row, row);
        for (int rank = ranks - 2; rank >= 0; rank--)
            apply_users_op(op, rows + (size_t)rank * row, result, row);
        return;
    }
    for (size_t at = 0; at < row; at += size)
        (elements[element].family < REAL ? reduce_integers : reduce_numbers)(
            op, element, rows + at, row, ranks, result + at);
}
