#include "tune/verdict.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void only_a_gain_above_the_noise_counts(void **)
{
    assert_true(tune_judge((double[]){.81, .80, .79, .80, .82, .78, .80}) == .80);
    assert_true(tune_judge((double[]){.81, .80, .79, 3.0, .10, .78, .80}) == .80);
    assert_true(tune_judge((double[]){.96, .96, .96, .96, .96, .96, .96}) == 1);
    assert_true(tune_judge((double[]){.50, .60, .70, .80, .90, .95, .99}) == 1);
    assert_true(tune_judge((double[]){.50, .50, .50, .50, .50, 1.0, 1.0}) == 1);
}

/* The default takes 1 second, and "ring" so many; it wins below 0.9, and 0 is not timed. */
static void assert_rules(const double ring[5], const char *expected)
{
    static tune_cell cells[5];
    for (size_t i = 0; i < 5; i++)
        cells[i] = (tune_cell){HIERCOLL_ALLREDUCE,
                               .bytes = (size_t)8 << 2 * i,
                               .candidates = {{"tree", 1, 1}, {"ring", 1, ring[i]}},
                               .count = 2,
                               .winner = ring[i] > 0 && ring[i] < 0.9 ? "ring" : nullptr,
                               .ratio = ring[i]};
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    tune_print_rules(out, cells, 5);
    assert_int_equal(fclose(out), 0);
    assert_string_equal(text, expected);
    free(text);
}

static void rules_reach_only_as_far_as_the_evidence(void **)
{
    assert_rules((double[]){1, 1.2, 2, 0, 0.95}, "");
    assert_rules((double[]){2, 1.1, 0.5, 0, 2}, "allreduce 128-128 = ring  # 2.00x tree at 128\n");
    assert_rules((double[]){2, 1, 0.5, 0.8, 0.95},
                 "allreduce 65-1024 = ring  # 2.00x tree at 128, 1.25x tree at 512\n");
    assert_rules((double[]){0.5, 2, 2, 2, 0.5},
                 "allreduce 0-8 = ring  # 2.00x tree at 8\n"
                 "allreduce 2048-2048 = ring  # 2.00x tree at 2048\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_gain_above_the_noise_counts),
        cmocka_unit_test(rules_reach_only_as_far_as_the_evidence),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
