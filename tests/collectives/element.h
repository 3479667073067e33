/* The elements that test data is made of, and a serial reference for the ops on them. It shares no
 * code with the library. */
#ifndef HC_TESTS_COLLECTIVES_ELEMENT_H
#define HC_TESTS_COLLECTIVES_ELEMENT_H

#include "tests/support/random.h"

/* In the order of hiercoll's predefined types, and then two that are built as structs. */
enum element {
    BYTE,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    UINT16,
    UINT32,
    UINT64,
    BOOL,
    FLOAT16,
    BFLOAT16,
    FLOAT,
    DOUBLE,
    LONG_DOUBLE,
    FLOAT128,
    FLOAT_COMPLEX,
    DOUBLE_COMPLEX,
    LONG_DOUBLE_COMPLEX,
    FLOAT128_COMPLEX,
    INT16_INT32,
    INT32_INT32,
    INT64_INT32,
    FLOAT_INT32,
    DOUBLE_INT32,
    LONG_DOUBLE_INT32,
    FLOAT_FLOAT,
    DOUBLE_DOUBLE,
    RECORD,
    MATRIX,
    ELEMENTS
};

/* In the order of hiercoll's predefined ops, and then the user's. */
enum op {
    SUM,
    PROD,
    MIN,
    MAX,
    LAND,
    LOR,
    LXOR,
    BAND,
    BOR,
    BXOR,
    MINLOC,
    MAXLOC,
    BLEND,    /* commutative, on the bytes of any element */
    AFFINE,   /* not commutative, likewise */
    MULTIPLY, /* of 2x2 matrices */
    OPS
};

enum { MOST_FIELDS = 4 };

enum family { BITS, SIGNED, UNSIGNED, TRUTH, REAL, COMPLEX, PAIR, COMPOSITE };

struct element_info {
    const char *name;
    size_t size; /* packed */
    enum family family;
    int fields;
    enum element field[MOST_FIELDS]; /* unless there is only one */
};

extern const struct element_info elements[ELEMENTS];
extern const char *const op_names[OPS];

static inline enum element element_field(enum element element, int field)
{
    return elements[element].fields > 1 ? elements[element].field[field] : element;
}

static inline bool op_is_users(enum op op) { return op >= BLEND; }

/* Whether MPI allows it. */
bool op_applies(enum op op, enum element element);

/* The functions below take packed elements. */

/* Operands for which any association gives the same result, so that it can be checked exactly. */
void draw_operands(struct random *random, enum op op, enum element element, int rank, size_t count,
                   unsigned char *operands);

/* Reduces `ranks` rows of `count` elements, in rank order. */
void reduce_serially(enum op op, enum element element, const unsigned char *rows, int ranks,
                     size_t count, unsigned char *result);

/* right = left op right */
void apply_users_op(enum op op, const unsigned char *left, unsigned char *right, size_t bytes);

/* Equal as numbers: the padding of a long double and the sign of a zero may differ. `field` is the
 * type of a single field. */
bool same_number(enum element field, const void *a, const void *b);

#endif
