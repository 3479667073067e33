/* Groups in great numbers, and groups that are never freed. */
#include "tests/collectives/suite.h"
#include "tests/support/footprint.h"

#include <stdlib.h>

static void use_and_free(struct group *world, int groups)
{
    for (int i = 0; i < groups; i++) {
        struct group *group = i % 16 == 5 ? group_split(world, 0, -world->rank) : group_dup(world);
        /* Unused, used once, and used enough for an adapter to set it up. */
        for (int call = 0; call < (i % 4 == 3 ? 4 : i % 2); call++)
            REQUIRE(plain_sum(group, i) == (int64_t)i * world->size);
        group_free(group);
        test_watch(60);
    }
    plain_barrier(world);
}

static void dup_storm_stays_flat(struct group *world, const struct options *options)
{
    int groups = world->is_slow ? 8 : options->thorough ? 100000 : 1000;
    use_and_free(world, groups / 4);
    struct footprint before = footprint_now();
    use_and_free(world, groups);
    footprint_require_flat(before, footprint_now(), 2048);
}

static void scan_on_a_new_group(struct group *world)
{
    struct group *group = group_dup(world);
    warm_up(group);
    trial_run(group, &(struct spec){HIERCOLL_SCAN, .element = INT32, .count = 8});
    group_free(group);
}

/* The report must show one algorithm for scan: the same afterwards as before. */
static void fast_path_returns_after_many_groups(struct group *world, const struct options *options)
{
    int count = options->thorough ? 1900 : 1000;
    scan_on_a_new_group(world);
    struct group **groups = test_allocate((size_t)count, sizeof(struct group *));
    for (int i = 0; i < count; i++) {
        groups[i] = group_dup(world);
        for (int call = 0; call < 4; call++)
            REQUIRE(plain_sum(groups[i], i) == (int64_t)i * world->size);
        test_watch(60);
    }
    for (int i = 0; i < count; i++) {
        REQUIRE(plain_sum(groups[i], 1) == world->size);
        group_free(groups[i]);
    }
    free(groups);
    plain_barrier(world);
    scan_on_a_new_group(world);
}

static void groups_left_unfreed(struct group *world, const struct options *)
{
    for (int i = 0; i < 3; i++) {
        struct group *group = group_split(world, i == 2 && world->rank % 2, 0);
        if (i > 0) {
            warm_up(group);
            REQUIRE(plain_sum(group, 1) == group->size);
        }
        free(group); /* the test's own wrapper */
    }
}

const struct test life_cycle_tests[] = {
    TEST(dup_storm_stays_flat, 0),
    TEST(groups_left_unfreed, 0),
    TEST(fast_path_returns_after_many_groups, ON_DEMAND),
    {},
};
