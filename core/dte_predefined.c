#include "core/dte.h"

/* `packed` bytes, of which the last lies just before `end`, in an element of `whole` bytes. */
#define TYPE(name, packed, end, whole, aligned, layout)                                            \
    [HC_LEAF_##name] = {                                                                           \
        .size = (packed),                                                                          \
        .extent = (whole),                                                                         \
        .true_extent = (end),                                                                      \
        .dense = (packed) == (whole),                                                              \
        .leaf = HC_LEAF_##name,                                                                    \
        .alignment = (aligned),                                                                    \
        .piece = {.stride = (whole), .count = 1, .bytes = (packed), .body = (layout)},             \
    }
#define PLAIN(name, bytes, aligned) TYPE(name, bytes, bytes, bytes, aligned, nullptr)
#define SCALAR(name, c_type) PLAIN(name, sizeof(c_type), alignof(c_type))
/* The index follows the value at once, and any padding comes last. */
#define PAIR(name, value, index)                                                                   \
    TYPE(name, sizeof(value) + sizeof(index), sizeof(value) + sizeof(index), sizeof(struct {       \
             value first;                                                                          \
             index second;                                                                         \
         }),                                                                                       \
         alignof(value), nullptr)

static const struct hc_piece int16_int32_pieces[] = {
    {.offset = 0, .count = 1, .bytes = 2},
    {.offset = 4, .count = 1, .bytes = 4, .start = 2},
};
static const struct hc_layout int16_int32 = {
    .depth = 1, .runs = 2, .count = 2, .pieces = (struct hc_piece *)int16_int32_pieces};

const struct hiercoll_type hc_predefined_types[HC_PREDEFINED_TYPES] = {
    SCALAR(BYTE, unsigned char),
    SCALAR(INT8, int8_t),
    SCALAR(INT16, int16_t),
    SCALAR(INT32, int32_t),
    SCALAR(INT64, int64_t),
    SCALAR(UINT8, uint8_t),
    SCALAR(UINT16, uint16_t),
    SCALAR(UINT32, uint32_t),
    SCALAR(UINT64, uint64_t),
    SCALAR(BOOL, bool),
    SCALAR(FLOAT16, uint16_t),
    SCALAR(BFLOAT16, uint16_t),
    SCALAR(FLOAT, float),
    SCALAR(DOUBLE, double),
    SCALAR(LONG_DOUBLE, long double),
    PLAIN(FLOAT128, 16, 16),
    SCALAR(FLOAT_COMPLEX, float _Complex),
    SCALAR(DOUBLE_COMPLEX, double _Complex),
    SCALAR(LONG_DOUBLE_COMPLEX, long double _Complex),
    PLAIN(FLOAT128_COMPLEX, 32, 16),
    TYPE(INT16_INT32, 6, 8, 8, 4, &int16_int32),
    PAIR(INT32_INT32, int32_t, int32_t),
    PAIR(INT64_INT32, int64_t, int32_t),
    PAIR(FLOAT_INT32, float, int32_t),
    PAIR(DOUBLE_INT32, double, int32_t),
    PAIR(LONG_DOUBLE_INT32, long double, int32_t),
    PAIR(FLOAT_FLOAT, float, float),
    PAIR(DOUBLE_DOUBLE, double, double),
};
