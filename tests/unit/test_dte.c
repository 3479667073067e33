#include "core/dte.h"
#include "tests/support/random.h"
#include "tests/unit/type_model.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int log_file, real_stderr;

static void capture_log(void)
{
    log_file = memfd_create("log", 0);
    real_stderr = dup(STDERR_FILENO);
    assert_int_equal(dup2(log_file, STDERR_FILENO), STDERR_FILENO);
}

static void expect_logged(hiercoll_status status, hiercoll_status expected, const char *words)
{
    char text[512] = "";
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    ssize_t bytes = pread(log_file, text, sizeof text - 1, 0);
    close(log_file);
    assert_int_equal(status, expected);
    if (bytes <= 0 || !strstr(text, words) || strchr(text, '\n') != text + bytes - 1)
        fail_msg("wanted one line with \"%s\", got \"%s\"", words, text);
}

#define assert_refused(call, kind, words)                                                          \
    (capture_log(), expect_logged(call, HIERCOLL_ERR_##kind, words))

TEST(random_types_match_the_model)
{
    for (uint64_t seed = 0; seed < 1500; seed++) {
        struct random random = random_for(seed, 0, 0);
        uint8_t script[1024];
        for (size_t i = 0; i < sizeof script; i++)
            script[i] = (uint8_t)random_next(&random);
        const char *fault = type_model_check(script, sizeof script);
        if (fault)
            fail_msg("seed %d: %s", (int)seed, fault);
    }
    assert_true(type_model_ranges() > 30000);
}

#define assert_pair(handle, value_type, index_type)                                                \
    do {                                                                                           \
        struct {                                                                                   \
            value_type value;                                                                      \
            index_type index;                                                                      \
        } pairs[2] = {{1, 2}, {3, 4}};                                                             \
        char packed[2][sizeof(value_type) + sizeof(index_type)];                                   \
        assert_int_equal(hiercoll_type_size(handle), sizeof *packed);                              \
        assert_int_equal(hiercoll_type_extent(handle), sizeof *pairs);                             \
        assert_ok(hiercoll_type_pack(handle, pairs, 0, sizeof packed, packed));                    \
        assert_memory_equal(packed[1], &pairs[1].value, sizeof(value_type));                       \
        assert_memory_equal(packed[1] + sizeof(value_type), &pairs[1].index, sizeof(index_type));  \
    } while (0)

TEST(pairs_are_laid_out_as_structs)
{
    assert_pair(HIERCOLL_INT16_INT32, int16_t, int32_t);
    assert_pair(HIERCOLL_INT32_INT32, int32_t, int32_t);
    assert_pair(HIERCOLL_INT64_INT32, int64_t, int32_t);
    assert_pair(HIERCOLL_FLOAT_INT32, float, int32_t);
    assert_pair(HIERCOLL_DOUBLE_INT32, double, int32_t);
    assert_pair(HIERCOLL_LONG_DOUBLE_INT32, long double, int32_t);
    assert_pair(HIERCOLL_FLOAT_FLOAT, float, float);
    assert_pair(HIERCOLL_DOUBLE_DOUBLE, double, double);
}

static void expect_kind(const hiercoll_type *type, bool dense, enum hc_leaf leaf)
{
    assert_int_equal(type->dense, dense);
    assert_int_equal(type->leaf, leaf);
    hiercoll_type_free(type);
}

TEST(density_and_leaf_do_not_depend_on_the_spelling)
{
    const hiercoll_type *type, *parts[] = {HIERCOLL_DOUBLE, HIERCOLL_INT32, HIERCOLL_FLOAT};
    assert_ok(hiercoll_type_vector(5, 3, 24, HIERCOLL_DOUBLE, &type));
    expect_kind(type, true, HC_LEAF_DOUBLE);
    assert_ok(hiercoll_type_subarray(2, (size_t[]){3, 4}, (size_t[]){3, 4}, (size_t[]){0, 0},
                                     HIERCOLL_FLOAT16, &type));
    expect_kind(type, true, HC_LEAF_FLOAT16);
    assert_ok(hiercoll_type_struct(3, (size_t[]){1, 1, 1}, (ptrdiff_t[]){-8, 0, 4}, parts, &type));
    expect_kind(type, true, HC_LEAF_NONE);
    assert_ok(hiercoll_type_struct(3, (size_t[]){0, 2, 0}, (ptrdiff_t[]){99, 0, 4}, parts, &type));
    expect_kind(type, true, HC_LEAF_INT32);
    assert_ok(hiercoll_type_indexed(2, (size_t[]){1, 1}, (ptrdiff_t[]){4, 0}, parts[1], &type));
    expect_kind(type, false, HC_LEAF_INT32); /* no gap, but out of order */
    assert_ok(hiercoll_type_indexed(0, nullptr, nullptr, HIERCOLL_INT32, &type));
    expect_kind(type, true, HC_LEAF_INT32);
}

TEST(huge_regular_types_stay_small)
{
    const size_t billion = 1000000000;
    const hiercoll_type *row, *type;
    assert_ok(hiercoll_type_vector(billion, 1, 16, HIERCOLL_DOUBLE, &row));
    assert_ok(hiercoll_type_vector(100000000, 1, 16 * (ptrdiff_t)billion + 8, row, &type));
    assert_int_equal(type->piece.body->count, 1);
    assert_int_equal(type->piece.body->depth, 2);
    double values[] = {1, 2, 3}, packed[2];
    uintptr_t origin = (uintptr_t)values - 99999999 * (16 * billion + 8) - 16 * (billion - 2);
    assert_ok(hiercoll_type_pack(type, (void *)origin, type->size - 16, 16, packed));
    assert_true(packed[0] == 1 && packed[1] == 3);
    hiercoll_type_free(row);
    hiercoll_type_free(type);
}

TEST(absolute_addresses_need_no_base)
{
    static int global = 7;
    int local = 8, packed[2];
    const hiercoll_type *type;
    ptrdiff_t addresses[] = {(ptrdiff_t)&local, (ptrdiff_t)&global};
    assert_ok(hiercoll_type_indexed(2, (size_t[]){1, 1}, addresses, HIERCOLL_INT32, &type));
    assert_ok(hiercoll_type_pack(type, nullptr, 0, sizeof packed, packed));
    assert_true(packed[0] == 8 && packed[1] == 7);
    assert_ok(hiercoll_type_unpack(type, nullptr, 0, sizeof packed, (int[]){1, 2}));
    assert_true(local == 1 && global == 2);
    hiercoll_type_free(type);
}

/* Two ints at absolute addresses. */
struct far_apart {
    uintptr_t addresses[2];
    atomic_int calls;
    int error, added;
};

static int pack_far(void *user, const void *elements, size_t count, void *packed)
{
    struct far_apart *far = user;
    for (size_t i = 0; i < 2 * count; i++)
        ((int *)packed)[i] = *(int *)((uintptr_t)elements + far->addresses[i % 2]) ^ far->added;
    far->calls++;
    return far->error;
}

static int unpack_fails(void *, const void *, size_t, void *) { return 42; }

static hiercoll_opaque_layout far_layout(struct far_apart *far)
{
    return (hiercoll_opaque_layout){
        .struct_size = sizeof(hiercoll_opaque_layout),
        .size = 8,
        .true_lower_bound = (ptrdiff_t)far->addresses[1],
        .true_extent = (ptrdiff_t)(far->addresses[0] + 4 - far->addresses[1]),
        .pack = pack_far,
        .unpack = unpack_fails,
        .user = far,
    };
}

TEST(part_of_an_opaque_element_touches_nothing_else)
{
    size_t span = (size_t)5 << 30, page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(nullptr, span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(memory, page, PROT_READ | PROT_WRITE), 0);
    struct far_apart far = {.addresses = {(uintptr_t)memory + span - 4, (uintptr_t)memory}};
    hiercoll_opaque_layout layout = far_layout(&far);
    const hiercoll_type *type;
    assert_ok(hiercoll_type_opaque(&layout, &type));
    assert_ok(hiercoll_type_unpack(type, nullptr, 5, 2, "ab"));
    assert_memory_equal(memory, "\0ab\0", 4);
    int calls = far.calls;
    char packed[4];
    assert_ok(hiercoll_type_pack(type, nullptr, 4, 4, packed));
    assert_memory_equal(packed, "\0ab\0", 4);
    assert_int_equal(far.calls, calls); /* the map is learnt once */
    hiercoll_type_free(type);
    munmap(memory, span);
}

TEST(failing_opaque_callbacks_are_errors)
{
    int values[3] = {}, packed[2];
    struct far_apart far = {.addresses = {8, 0}, .error = 5};
    hiercoll_opaque_layout layout = far_layout(&far);
    const hiercoll_type *type;
    assert_ok(hiercoll_type_opaque(&layout, &type));
    assert_refused(hiercoll_type_pack(type, values, 0, 8, packed), TRANSPORT, "returned 5");
    assert_refused(hiercoll_type_pack(type, values, 1, 8, packed), TRANSPORT, "returned 5");
    assert_refused(hiercoll_type_unpack(type, values, 0, 8, packed), TRANSPORT, "returned 42");
    far = (struct far_apart){.addresses = {8, 0}, .added = 0x01010101};
    assert_refused(hiercoll_type_unpack(type, values, 1, 2, packed), TRANSPORT, "does not copy");
    hiercoll_type_free(type);
}

TEST(bad_arguments_are_named)
{
    const hiercoll_type *type, *part = HIERCOLL_INT32;
    size_t one[] = {1}, two[] = {2}, most[] = {SIZE_MAX};
    ptrdiff_t zero[] = {};
    char bytes[4] = "";
    assert_refused(hiercoll_type_contiguous(1, nullptr, &type), ARGUMENT, "part is NULL");
    assert_null(type);
    assert_refused(hiercoll_type_vector(1, 1, 1, part, nullptr), ARGUMENT, "result is NULL");
    assert_refused(hiercoll_type_indexed(1, one, nullptr, part, &type), ARGUMENT, "array is NULL");
    assert_refused(hiercoll_type_indexed(0, one, zero, nullptr, &type), ARGUMENT, "part is NULL");
    assert_refused(hiercoll_type_struct(1, one, zero, nullptr, &type), ARGUMENT, "array is NULL");
    assert_refused(hiercoll_type_resized(nullptr, 0, 1, &type), ARGUMENT, "part is NULL");
    assert_refused(hiercoll_type_subarray(0, two, one, one, part, &type), ARGUMENT, "dimensions");
    assert_refused(hiercoll_type_subarray(1, two, two, one, part, &type), ARGUMENT, "reach past");
    assert_refused(hiercoll_type_subarray(1, two, one, most, part, &type), ARGUMENT, "reach past");
    assert_refused(hiercoll_type_subarray(1, two, one, one, part, nullptr), ARGUMENT, "result");
    assert_refused(hiercoll_type_opaque(nullptr, &type), ARGUMENT, "layout is NULL");
    hiercoll_opaque_layout layout = {.struct_size = sizeof layout};
    assert_refused(hiercoll_type_opaque(&layout, &type), ARGUMENT, "unpack is NULL");
    assert_refused(hiercoll_type_pack(nullptr, bytes, 0, 4, bytes), ARGUMENT, "type is NULL");
    assert_refused(hiercoll_type_pack(part, nullptr, 0, 4, bytes), ARGUMENT, "buffer is NULL");
    assert_refused(hiercoll_type_unpack(part, bytes, 0, 4, nullptr), ARGUMENT, "buffer is NULL");
    assert_ok(hiercoll_type_contiguous(0, part, &type));
    assert_ok(hiercoll_type_pack(type, nullptr, 0, 0, nullptr));
    assert_refused(hiercoll_type_pack(type, bytes, 0, 1, bytes), ARGUMENT, "empty type");
    hiercoll_type_free(type);
    hiercoll_type_free(nullptr);
    hiercoll_type_free(part);
}

TEST(overflow_is_refused)
{
    const hiercoll_type *type, *part = HIERCOLL_INT32;
    size_t ones[] = {1, 1}, huge[] = {(size_t)1 << 31, (size_t)1 << 31};
    ptrdiff_t ends[] = {PTRDIFF_MIN, PTRDIFF_MAX - 4};
    assert_refused(hiercoll_type_contiguous(SIZE_MAX, HIERCOLL_BYTE, &type), LIMIT, "beyond");
    assert_refused(hiercoll_type_vector(huge[0], huge[0], 0, part, &type), LIMIT, "beyond");
    assert_refused(hiercoll_type_vector(3, 1, PTRDIFF_MIN, part, &type), LIMIT, "beyond");
    assert_refused(hiercoll_type_indexed(2, ones, ends, part, &type), LIMIT, "beyond");
    assert_refused(hiercoll_type_indexed(SIZE_MAX, ones, ends, part, &type), LIMIT, "beyond");
    assert_refused(hiercoll_type_resized(part, 1, PTRDIFF_MAX, &type), LIMIT, "beyond");
    assert_refused(hiercoll_type_subarray(2, huge, ones, ones, part, &type), LIMIT, "beyond");
    assert_refused(hiercoll_type_pack(part, ones, SIZE_MAX, 2, ends), LIMIT, "beyond");
    assert_ok(hiercoll_type_contiguous(PTRDIFF_MAX, HIERCOLL_BYTE, &type));
    hiercoll_type_free(type);
}

/* Nine pieces that can't be merged, so that each level stays a level. */
static hiercoll_status nest(const hiercoll_type **type)
{
    const hiercoll_type *inner = *type, *parts[9];
    size_t lengths[9];
    ptrdiff_t displacements[9];
    for (int i = 0; i < 9; i++) {
        parts[i] = i ? HIERCOLL_BYTE : inner;
        lengths[i] = 1 + (size_t)i;
        displacements[i] = i * 16;
    }
    hiercoll_status status = hiercoll_type_struct(9, lengths, displacements, parts, type);
    hiercoll_type_free(inner);
    return status;
}

TEST(depth_is_limited)
{
    const hiercoll_type *type = HIERCOLL_BYTE;
    for (int depth = 0; depth < HC_LAYOUT_DEPTH_LIMIT; depth++)
        assert_ok(nest(&type));
    char element[160] = {'x'}, packed = 0;
    assert_ok(hiercoll_type_pack(type, element, 0, 1, &packed));
    assert_int_equal(packed, 'x');
    assert_refused(nest(&type), LIMIT, "128 levels");
}

TEST(wrappers_add_no_depth)
{
    const hiercoll_type *type, *inner;
    assert_ok(hiercoll_type_vector(3, 1, 16, HIERCOLL_INT16_INT32, &type));
    for (int i = 0; i < 1000; i++) {
        inner = type;
        assert_ok(i % 2 ? hiercoll_type_contiguous(1, inner, &type)
                        : hiercoll_type_resized(inner, 0, 100 + i, &type));
        hiercoll_type_free(inner);
    }
    assert_int_equal(type->piece.body->depth, 2);
    hiercoll_type_free(type);
}

/* Returns NULL on a fault. */
static void *share_type(void *part)
{
    for (int i = 0; i < 2000 && part; i++) {
        const hiercoll_type *type;
        int values[] = {i, 0, 7}, packed = 0;
        hc_type_retain(part);
        bool good = !hiercoll_type_contiguous(2, part, &type) &&
                    !hiercoll_type_pack(type, values, 4, 4, &packed) && packed == i;
        hiercoll_type_free(type);
        hiercoll_type_free(part);
        part = good ? part : nullptr;
    }
    return part;
}

TEST(threads_share_types)
{
    static struct far_apart far = {.addresses = {8, 0}};
    hiercoll_opaque_layout layout = far_layout(&far);
    const hiercoll_type *type;
    assert_ok(hiercoll_type_opaque(&layout, &type));
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], nullptr, share_type, (void *)type), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    assert_int_equal(type->references, 1);
    assert_int_equal(type->piece.body->references, 1);
    hiercoll_type_free(type);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_types_match_the_model),
        cmocka_unit_test(pairs_are_laid_out_as_structs),
        cmocka_unit_test(density_and_leaf_do_not_depend_on_the_spelling),
        cmocka_unit_test(huge_regular_types_stay_small),
        cmocka_unit_test(absolute_addresses_need_no_base),
        cmocka_unit_test(part_of_an_opaque_element_touches_nothing_else),
        cmocka_unit_test(failing_opaque_callbacks_are_errors),
        cmocka_unit_test(bad_arguments_are_named),
        cmocka_unit_test(overflow_is_refused),
        cmocka_unit_test(depth_is_limited),
        cmocka_unit_test(wrappers_add_no_depth),
        cmocka_unit_test(threads_share_types),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
