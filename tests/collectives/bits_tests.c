/* Floating-point operands whose result depends on the order, so that only agreement is checked. */
#include "tests/collectives/suite.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const size_t counts[] = {1, 7, 300, 5000, 150000};

/* Element i is the same whatever the count. */
static double *draw_values(size_t count, int rank, bool special)
{
    static const double specials[] = {0.0, -0.0, NAN, -NAN, 0.0, -0.0, INFINITY, -1};
    double *values = test_allocate(count, sizeof *values);
    struct random random = random_for(9, (uint64_t)rank, 0);
    for (size_t i = 0; i < count; i++) {
        double digits = (double)(int64_t)random_next(&random);
        values[i] = special ? RANDOM_PICK(&random, specials)
                            : ldexp(digits, random_between(&random, -80, -46));
    }
    return values;
}

static uint64_t digest_of(const double *values, size_t count)
{
    struct random hash = {};
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        hash.state = random_next(&hash) ^ bits;
    }
    return random_next(&hash);
}

/* Returns `count` results, which the caller frees. */
static double *reduce(struct group *group, hiercoll_collective collective, enum op op, size_t count,
                      bool special)
{
    size_t blocks = collective == HIERCOLL_REDUCE_SCATTER_BLOCK ? (size_t)group->size : 1;
    double *values = draw_values(count * blocks, group->rank, special);
    double *result = test_allocate(count, sizeof *result);
    plain_call(group,
               (hiercoll_call){collective, group->size - 1, .send = {.data = values},
                               .receive = {.data = result, .count = count}},
               DOUBLE, op);
    free(values);
    return result;
}

static uint64_t digest_after(struct group *group, hiercoll_collective collective, enum op op,
                             size_t count, bool special)
{
    double *result = reduce(group, collective, op, count, special);
    uint64_t digest = digest_of(result, count);
    free(result);
    return digest;
}

static void require_same_bits(struct group *group, hiercoll_collective collective, enum op op,
                              size_t count, bool special)
{
    uint64_t first = digest_after(group, collective, op, count, special), roots = first;
    for (int late = 0; late < 2; late++) {
        if (group->rank == late * (group->size - 1))
            usleep(300); /* changes the order of arrival */
        if (digest_after(group, collective, op, count, special) != first)
            test_fail("%s %s of %zu doubles on %d ranks changed when repeated",
                      collectives[collective].name, op_names[op], count, group->size);
    }
    plain_bcast(group, &roots, sizeof roots, 0);
    if (collective == HIERCOLL_ALLREDUCE && roots != first)
        test_fail("allreduce %s of %zu doubles differs between ranks 0 and %d of %d", op_names[op],
                  count, group->rank, group->size);
}

static const hiercoll_collective reductions[] = {HIERCOLL_ALLREDUCE, HIERCOLL_REDUCE,
                                                 HIERCOLL_REDUCE_SCATTER_BLOCK, HIERCOLL_SCAN,
                                                 HIERCOLL_EXSCAN};

static void same_bits_everywhere(struct group *world, const struct options *options)
{
    /* Eight ranks also give groups of three and five. */
    struct group *groups[] = {world, group_split(world, world->rank < 3, 0)};
    warm_up(groups[1]);
    for (size_t i = 0; i < COUNT_OF(groups) * COUNT_OF(counts); i++) {
        size_t count = counts[i / 2];
        if (count > 5000 && !options->thorough)
            count = 40000;
        for (size_t k = 0; k < COUNT_OF(reductions); k++)
            require_same_bits(groups[i % 2], reductions[k], SUM, k ? count / 4 + 1 : count, false);
        for (enum op op = SUM; op <= MAX; op++)
            require_same_bits(groups[i % 2], HIERCOLL_ALLREDUCE, op, count / 4 + 1, true);
    }
    group_free(groups[1]);
}

/* For HIERCOLL_REPRODUCIBLE=1. Prints a digest that must not depend on placement or transport. */
static void reproducible_bits(struct group *world, const struct options *)
{
    uint64_t digest = 0;
    for (size_t k = 0; k < COUNT_OF(reductions); k++) {
        size_t longest = counts[COUNT_OF(counts) - 1];
        double *whole = reduce(world, reductions[k], SUM, longest, false);
        digest = 3 * digest + digest_of(whole, longest);
        /* In a reduce-scatter only rank 0's block begins at the same element whatever the count. */
        bool comparable = reductions[k] != HIERCOLL_REDUCE_SCATTER_BLOCK || world->rank == 0;
        for (size_t i = 0; counts[i] < longest; i++)
            if (digest_after(world, reductions[k], SUM, counts[i], false) !=
                    digest_of(whole, counts[i]) &&
                comparable)
                test_fail("%s gives other bits for %zu doubles than for %zu",
                          collectives[reductions[k]].name, counts[i], longest);
        free(whole);
    }
    int64_t total = plain_sum(world, (int64_t)(digest * (2 * (uint64_t)world->rank + 1) >> 16));
    if (world->rank == 0)
        printf("digest: %jx\n", (uintmax_t)total);
}

const struct test bits_tests[] = {
    TEST(same_bits_everywhere, 0),
    TEST(reproducible_bits, ON_DEMAND),
    {},
};
