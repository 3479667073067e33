/* Times reductions and packing against a plain copy that touches the same cache lines.
 *
 *   kernel-speed [WORD]     only the rows whose names contain WORD
 *
 * A reduction of two operands into a third buffer is set against memcpy of one and a half buffers;
 * packing, against memcpy of half its strided span and packed bytes together. The two take turns,
 * and each figure is the best of several rounds. */
#include "core/ops.h"
#include "tests/support/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 7, ROUND_BYTES = 4 << 20, POOL_BYTES = 100 << 20 };

static const size_t sizes[] = {8 << 10, 96 << 10, 3 << 20, 30 << 20};

static const char *const op_names[] = {"",     "sum",  "prod", "min",  "max",    "land",  "lor",
                                       "lxor", "band", "bor",  "bxor", "minloc", "maxloc"};
static const char *const leaf_names[HC_PREDEFINED_TYPES] = {"",
                                                            "byte",
                                                            "int8",
                                                            "int16",
                                                            "int32",
                                                            "int64",
                                                            "uint8",
                                                            "uint16",
                                                            "uint32",
                                                            "uint64",
                                                            "bool",
                                                            "fp16",
                                                            "bf16",
                                                            "float",
                                                            "double",
                                                            "long_double",
                                                            "float128",
                                                            "float_complex",
                                                            "double_complex",
                                                            "long_double_complex",
                                                            "float128_complex",
                                                            "int16_int32",
                                                            "int32_int32",
                                                            "int64_int32",
                                                            "float_int32",
                                                            "double_int32",
                                                            "long_double_int32",
                                                            "float_float",
                                                            "double_double"};

static const char *filter = "";
static const struct hc_kernels *kernels;
static char *pool;

struct work {
    void (*run)(const struct work *work, size_t bytes);
    double touched; /* bytes of cache lines for each of `bytes` */
    size_t unit;
    struct hc_reducer reducer;
    const hiercoll_type *type;
};

/* Buffers follow each other, a little apart so that they don't share cache sets. */
static char *after(char *buffer, size_t bytes)
{
    return buffer + (bytes + 4095) / 4096 * 4096 + 320;
}

static char *result_after(const struct work *work, size_t bytes)
{
    return after(pool, (size_t)((work->touched - 1) * (double)bytes) + 4096);
}

static void copy(const struct work *work, size_t bytes)
{
    size_t half = (size_t)(work->touched * (double)bytes / 2);
    memcpy(after(pool, half), pool, half);
}

static void reduce(const struct work *work, size_t bytes)
{
    const void *operands[] = {pool, after(pool, bytes)};
    work->reducer.kernel(&work->reducer, after(after(pool, bytes), bytes), operands, 2, bytes);
}

static void widen(const struct work *work, size_t bytes)
{
    kernels->widen(work->reducer.type->leaf, after(pool, bytes), pool, bytes / 2);
}

static void narrow(const struct work *work, size_t bytes)
{
    kernels->narrow(work->reducer.type->leaf, result_after(work, bytes), pool, bytes / 2);
}

static void pack(const struct work *work, size_t bytes)
{
    hc_type_pack(hc_type_resolve(work->type), pool, 0, bytes, result_after(work, bytes));
}

static void unpack(const struct work *work, size_t bytes)
{
    hc_type_unpack(hc_type_resolve(work->type), pool, 0, bytes, result_after(work, bytes));
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

/* Bits that are ordinary numbers in every type, since subnormals are slow on some processors. */
static void fill(size_t bytes)
{
    struct random random = {1};
    for (uint64_t *word = (uint64_t *)pool; (char *)word < pool + bytes; word++)
        *word = (random_next(&random) & 0x803f803f803f803f) | 0x3fc03fc03fc03fc0;
}

static double time_once(void (*run)(const struct work *, size_t), const struct work *work,
                        size_t bytes)
{
    size_t repeats = ROUND_BYTES / (bytes + 256) + 1;
    double start = now();
    for (size_t i = 0; i < repeats; i++) {
        run(work, bytes);
        __asm__ volatile("" ::: "memory");
    }
    return (now() - start) / (double)repeats;
}

static void best_times(const struct work *work, size_t bytes, double *mine, double *plain)
{
    *mine = *plain = 1e18;
    for (int round = 0; round < ROUNDS; round++) {
        double time = time_once(work->run, work, bytes);
        *mine = time < *mine ? time : *mine;
        time = time_once(copy, work, bytes);
        *plain = time < *plain ? time : *plain;
    }
}

static void row(const char *verb, const char *noun, struct work work)
{
    char name[64];
    (void)snprintf(name, sizeof name, "%s %s", verb, noun);
    if (!strstr(name, filter))
        return;
    double mine, plain;
    best_times(&work, work.unit < 8 ? 8 : work.unit, &mine, &plain);
    printf("%-28s %7.1f", name, mine);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t bytes = (size_t)((double)sizes[i] * 3 / work.touched) / work.unit * work.unit;
        fill(i + 1 < COUNT_OF(sizes) ? 4 * sizes[i] : 0); /* results have landed on later inputs */
        best_times(&work, bytes, &mine, &plain);
        printf(" %7.2f", mine / plain);
    }
    printf("\n");
}

static void reduction_rows(void)
{
    for (uintptr_t leaf = 1; leaf < HC_PREDEFINED_TYPES; leaf++)
        for (uintptr_t op = 1; op < HC_PREDEFINED_OPS; op++) {
            struct work work = {.run = reduce, .touched = 3};
            if (!hc_reducer_bind(&work.reducer, kernels, HIERCOLL_PREDEFINED_OP(op),
                                 &hc_predefined_types[leaf]))
                continue;
            work.unit = work.reducer.unit;
            if (work.reducer.widened) {
                work.run = widen;
                row("widen", leaf_names[leaf], work);
                work.run = narrow;
                row("narrow", leaf_names[leaf], work);
                break;
            }
            if (!hc_scalar_kernels[op][leaf] || leaf >= HC_LEAF_INT16_INT32)
                row(op_names[op], leaf_names[leaf], work);
        }
}

/* Frees the type. */
static void packing_rows(const char *name, const hiercoll_type *type, double touched)
{
    row("pack", name, (struct work){.run = pack, .touched = touched, .unit = 8, .type = type});
    row("unpack", name, (struct work){.run = unpack, .touched = touched, .unit = 8, .type = type});
    hiercoll_type_free(type);
}

static void strided_rows(void)
{
    static const size_t shapes[][2] = {{4, 8},   {8, 16},  {8, 24}, {8, 64},
                                       {16, 32}, {24, 48}, {40, 64}};
    const hiercoll_type *type, *part;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        size_t block = shapes[i][0], stride = shapes[i][1];
        char name[32];
        (void)snprintf(name, sizeof name, "%zu of every %zu", block, stride);
        hiercoll_type_vector(1000000000, block, (ptrdiff_t)stride, HIERCOLL_BYTE, &type);
        packing_rows(name, type, 1 + (double)stride / (double)block);
    }
    hiercoll_type_resized(HIERCOLL_DOUBLE, 0, 16, &type);
    packing_rows("resized double", type, 3);
    hiercoll_type_vector(3, 1, 16, HIERCOLL_DOUBLE, &part);
    packing_rows("short vectors", part, 1 + 40 / 24.0);
    packing_rows("double_int32", HIERCOLL_DOUBLE_INT32, 1 + 16 / 12.0);
    packing_rows("int16_int32", HIERCOLL_INT16_INT32, 1 + 8 / 6.0);
}

int main(int argc, char **argv)
{
    filter = argc > 1 ? argv[1] : "";
    kernels = hc_kernels_best();
    pool = aligned_alloc(4096, POOL_BYTES);
    if (!pool)
        return 1;
    fill(POOL_BYTES);
    printf("%s: ns for the least size, then time over a copy's, by KiB touched\n%-28s %7s",
           kernels->name, "", "ns");
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        printf(" %7zu", 3 * sizes[i] >> 10);
    printf("\n");
    reduction_rows();
    strided_rows();
    free(pool);
    return 0;
}
