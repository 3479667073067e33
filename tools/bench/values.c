#include "values.h"

#include "support.h"

#include <string.h>

typedef struct value {
    int64_t number;
    int rank;
} value;

/* No sum overflows, since some MPI libraries saturate instead of wrapping. */
static int64_t draw_summand(const bench_data *data, int rank, uint64_t bits)
{
    size_t size = bench_type_size(data->cell->type);
    int largest_sum = size == 1 ? INT8_MAX : size == 2 ? INT16_MAX : 1 << 24;
    int share = largest_sum / data->ranks + (rank < largest_sum % data->ranks);
    return (int64_t)(bits % ((uint64_t)share + 1));
}

static int64_t draw_number(const bench_data *data, int rank, size_t element)
{
    uint64_t bits =
        bench_hash(bench_hash((uint64_t)rank << 32 | element % data->period) + data->version);
    if (!bench_collective_traits[data->cell->collective].reduces)
        return (int64_t)(bits % 128);
    switch (data->cell->op) {
    case BENCH_SUM:
        return draw_summand(data, rank, bits);
    case BENCH_PROD:
        return rank < 4 ? (int64_t)(1 + bits % 3) : 1;
    case BENCH_LAND:
        return bits % (2 * (uint64_t)data->ranks) != 0;
    case BENCH_LOR:
        return bits % (2 * (uint64_t)data->ranks) == 0;
    case BENCH_LXOR:
        return (int64_t)(bits % 2);
    default:
        return (int64_t)(bits % 128);
    }
}

static value combine(bench_op op, value left, value right)
{
    switch (op) {
    case BENCH_SUM:
        return (value){.number = left.number + right.number};
    case BENCH_PROD:
        return (value){.number = left.number * right.number};
    case BENCH_MIN:
    case BENCH_MINLOC:
        return right.number < left.number ? right : left;
    case BENCH_MAX:
    case BENCH_MAXLOC:
        return right.number > left.number ? right : left;
    case BENCH_LAND:
    case BENCH_BAND:
        return (value){.number = left.number & right.number};
    case BENCH_LOR:
    case BENCH_BOR:
        return (value){.number = left.number | right.number};
    default:
        return (value){.number = left.number ^ right.number};
    }
}

static void encode(bench_type type, value from, void *element)
{
    union {
        int8_t int8;
        int16_t int16;
        int32_t int32[2];
        int64_t int64;
        float single[2];
        double real[2];
    } to = {.real = {0, 0}};
    size_t size = bench_type_size(type);
    if (type == BENCH_FLOAT || type == BENCH_FLOAT_COMPLEX || type == BENCH_FLOAT_INT32)
        to.single[0] = (float)from.number;
    else if (type == BENCH_DOUBLE || type == BENCH_DOUBLE_COMPLEX)
        to.real[0] = (double)from.number;
    else if (size == 4 || type == BENCH_INT32_INT32)
        to.int32[0] = (int32_t)from.number;
    else if (size == 8)
        to.int64 = from.number;
    else if (size == 2)
        to.int16 = (int16_t)from.number;
    else
        to.int8 = (int8_t)from.number;
    if (type >= BENCH_INT32_INT32)
        to.int32[1] = from.rank;
    memcpy(element, &to, size);
}

void bench_values_make(const bench_data *data, bench_source source, size_t count, void *elements)
{
    size_t size = bench_type_size(data->cell->type);
    for (size_t i = 0; i < count; i++) {
        size_t element = source.first_element + i;
        value result = {draw_number(data, source.first_rank, element), source.first_rank};
        for (int rank = source.first_rank + 1; rank < source.first_rank + source.ranks; rank++)
            result =
                combine(data->cell->op, result, (value){draw_number(data, rank, element), rank});
        encode(data->cell->type, result, (char *)elements + i * size);
    }
}
