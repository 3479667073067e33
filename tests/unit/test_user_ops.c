/* Products of 2x2 matrices, which show the order of a fold, in many layouts. */
#include "core/ops.h"
#include "tests/support/random.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>

enum { OPERANDS = 5, MOST = 700 };

struct matrix {
    uint64_t at[4];
};

/* An element is `matrices` matrices, `stride` apart, with each entry at its own place. */
struct shape {
    ptrdiff_t places[4], extent, stride;
    size_t matrices;
    bool padded; /* the function writes all of an element's extent, as assigning a struct does */
};

struct user {
    struct shape shape;
    int released;
};

static struct matrix times(struct matrix a, struct matrix b)
{
    struct matrix c;
    for (int i = 0; i < 4; i++)
        c.at[i] = a.at[i & 2] * b.at[i & 1] + a.at[(i & 2) + 1] * b.at[(i & 1) + 2];
    return c;
}

static uint64_t *entry(const void *origin, const struct shape *shape, size_t matrix, int index)
{
    uintptr_t address = (uintptr_t)origin + matrix / shape->matrices * (uintptr_t)shape->extent +
                        matrix % shape->matrices * (uintptr_t)shape->stride +
                        (uintptr_t)shape->places[index];
    assert_int_equal(address % sizeof(uint64_t), 0);
    return (uint64_t *)address;
}

static void multiply(const void *left, void *right, size_t count, void *user)
{
    const struct shape *shape = &((struct user *)user)->shape;
    assert_ptr_not_equal(left, right);
    for (size_t m = 0; m < count * shape->matrices; m++) {
        struct matrix a, b;
        for (int i = 0; i < 4; i++)
            a.at[i] = *entry(left, shape, m, i), b.at[i] = *entry(right, shape, m, i);
        if (shape->padded)
            memset((char *)right + m * shape->extent, 0xee, (size_t)shape->extent);
        for (int i = 0; i < 4; i++)
            *entry(right, shape, m, i) = times(a, b).at[i];
    }
}

static void release(void *user) { ((struct user *)user)->released++; }

static const hiercoll_type *type_for(const struct shape *shape)
{
    const hiercoll_type *matrix, *row, *type;
    size_t ones[] = {1, 1, 1, 1};
    assert_ok(hiercoll_type_indexed(4, ones, shape->places, HIERCOLL_UINT64, &matrix));
    assert_ok(hiercoll_type_vector(shape->matrices, 1, shape->stride, matrix, &row));
    assert_ok(hiercoll_type_resized(row, 0, shape->extent, &type));
    hiercoll_type_free(matrix);
    hiercoll_type_free(row);
    return type;
}

static void check_fold(struct random *random, const struct hc_reducer *reducer, size_t elements)
{
    static struct matrix inputs[OPERANDS][MOST], expected[MOST];
    size_t count = (size_t)random_between(random, 2, OPERANDS), bytes = elements * reducer->unit;
    size_t target = random_below(random, count + 1);
    char *memory[OPERANDS + 1], *buffers[OPERANDS + 1];
    for (size_t m = 0; m < bytes / sizeof(struct matrix); m++)
        for (size_t i = 0; i < count; i++) {
            for (int j = 0; j < 4; j++)
                inputs[i][m].at[j] = random_next(random);
            expected[m] = i ? times(expected[m], inputs[i][m]) : inputs[i][m];
        }
    for (size_t i = 0; i <= count; i++) {
        size_t skew = random_one_in(random, 2) ? 16 : 1 + random_below(random, 16);
        memory[i] = malloc(skew + bytes);
        buffers[i] = memcpy(memory[i] + skew, inputs[i % count], bytes);
    }
    assert_ok(reducer->kernel(reducer, buffers[target], (const void **)buffers, count, bytes));
    for (size_t i = 0; i <= count; i++) {
        assert_memory_equal(buffers[i], i == target ? expected : inputs[i % count], bytes);
        free(memory[i]);
    }
}

TEST(folds_go_in_order_in_any_layout)
{
    const ptrdiff_t far = (ptrdiff_t)1 << 32, absolute = (ptrdiff_t)0x7f1234567800;
    const struct shape shapes[] = {
        {{0, 8, 16, 24}, 32, 0, 1, true},
        {{-40, -32, -24, -16}, 32, 0, 1, false},
        {{4, 12, 20, 28}, 32, 0, 1, false},         /* aligned only if the origin is not */
        {{24, 16, 8, 0}, 32, 0, 1, false},          /* no gaps, but out of order */
        {{16, 32, 40, 64}, 200, 0, 1, true},        /* padding at both ends */
        {{0, 8, 16, 24}, -48, 0, 1, false},         /* backwards */
        {{0, 8, 16, 24}, 32, 32768, 3, false},      /* columns, which interleave */
        {{0, 8, 16, 24}, 300 * 32, 32, 300, false}, /* too large for the stack */
        {{absolute, absolute + 8, absolute + 16, absolute + 24}, 32, 0, 1, false},
        {{absolute, absolute - far, absolute + 8, absolute + far}, 1, 0, 1, false},
    };
    for (size_t s = 0; s < COUNT_OF(shapes); s++) {
        struct random random = random_for(3, s, 0);
        struct user user = {.shape = shapes[s]};
        const hiercoll_type *type = type_for(&shapes[s]);
        const hiercoll_op *op;
        struct hc_reducer reducer;
        assert_ok(hiercoll_op_create(multiply, false, &user, nullptr, &op));
        assert_true(hc_reducer_bind(&reducer, hc_kernels_best(), op, type));
        assert_true(reducer.unit == type->size && !reducer.commutative && !reducer.widened);
        size_t most = type->true_extent > far ? 1 : MOST / shapes[s].matrices;
        for (size_t round = 0; round < (most > 1 ? 60U : 4U); round++)
            check_fold(&random, &reducer, round % 2 ? 1 : random_below(&random, most + 1));
        hiercoll_op_free(op);
        hiercoll_type_free(type);
    }
}

TEST(operands_too_wide_for_the_address_space_are_an_error)
{
    struct user user = {.shape = {{0, 8, 16, (ptrdiff_t)1 << 60}, 32, 0, 1, false}};
    const hiercoll_type *type = type_for(&user.shape);
    const hiercoll_op *op;
    struct hc_reducer reducer;
    struct matrix matrix = {{0}};
    assert_ok(hiercoll_op_create(multiply, true, &user, nullptr, &op));
    hc_reducer_bind_user(&reducer, op, type);
    assert_int_equal(reducer.kernel(&reducer, &matrix, (const void *[]){&matrix, &matrix}, 2, 32),
                     HIERCOLL_ERR_NO_MEMORY);
    hiercoll_op_free(op);
    hiercoll_type_free(type);
}

TEST(an_op_is_released_by_its_last_user)
{
    struct user user = {.released = 0};
    const hiercoll_op *op;
    assert_int_equal(hiercoll_op_create(nullptr, true, &user, release, &op), HIERCOLL_ERR_ARGUMENT);
    assert_int_equal(hiercoll_op_create(multiply, true, &user, release, nullptr),
                     HIERCOLL_ERR_ARGUMENT);
    assert_ok(hiercoll_op_create(multiply, true, &user, release, &op));
    hc_op_retain(op);
    hiercoll_op_free(op);
    assert_int_equal(user.released, 0);
    hiercoll_op_free(op);
    assert_int_equal(user.released, 1);
    hiercoll_op_free(nullptr);
    hiercoll_op_free(HIERCOLL_SUM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folds_go_in_order_in_any_layout),
        cmocka_unit_test(operands_too_wide_for_the_address_space_are_an_error),
        cmocka_unit_test(an_op_is_released_by_its_last_user),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
