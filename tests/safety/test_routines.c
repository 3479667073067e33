/* A routine must serve only the call that it was made for. */
#include "core/context.h"
#include "tests/safety/work.h"
#include "tests/support/job.h"
#include "tests/unit/unit.h"

enum { RANKS = 3, UNTIL_LEARNED = 20 };

static bool has_routine(hiercoll_context *context, const hiercoll_call *call)
{
    return hc_routine_find(&context->executor.routines, call, HC_BLOCKING);
}

static void learn(hiercoll_context *context, const hiercoll_call *call)
{
    for (int i = 0; i < UNTIL_LEARNED; i++)
        REQUIRE(hiercoll_run(context, call) == HIERCOLL_OK);
    REQUIRE(has_routine(context, call));
}

static void on_one_node_and_two(void (*body)(struct test_rank *self))
{
    test_run_job(&(struct test_job){.nodes = "aaa", .flags = HIERCOLL_QUIET_ARGUMENTS}, body);
    test_run_job(&(struct test_job){.nodes = "aab", .flags = HIERCOLL_QUIET_ARGUMENTS}, body);
}

static void change_arrays(struct test_rank *self)
{
    int32_t mine[RANKS], all[4 * RANKS];
    size_t counts[RANKS] = {1, 1, 1};
    ptrdiff_t steps[RANKS] = {0, 1, 2}, places[RANKS] = {0, 1, 2};
    for (int peer = 0; peer < RANKS; peer++)
        mine[peer] = 10 * self->rank + peer;
    hiercoll_call call = {HIERCOLL_ALLTOALLV,
                          .send = {mine, 0, HIERCOLL_INT32, counts, steps, nullptr},
                          .receive = {all + 2 * RANKS, 0, HIERCOLL_INT32, counts, places, nullptr}};
    for (ptrdiff_t stride = -2; stride <= 2; stride += 2) {
        learn(self->world, &call);
        for (int peer = 0; peer < RANKS; peer++)
            places[peer] = peer * (stride ? stride : -1);
        memset(all, 0xff, sizeof all);
        REQUIRE(!has_routine(self->world, &call));
        REQUIRE(hiercoll_run(self->world, &call) == HIERCOLL_OK);
        for (int peer = 0; peer < RANKS; peer++)
            REQUIRE(all[2 * RANKS + places[peer]] == 10 * peer + self->rank);
    }
}

TEST(the_same_arrays_may_hold_other_numbers) { on_one_node_and_two(change_arrays); }

static void change_addresses(struct test_rank *self)
{
    int64_t mine = self->rank + 1, sum, other = 10 * mine, other_sum;
    hiercoll_call call = {HIERCOLL_ALLREDUCE, 0, HIERCOLL_SUM, .send.data = &mine,
                          .receive = {&sum, 1, HIERCOLL_INT64, nullptr, nullptr, nullptr}};
    learn(self->world, &call);
    call.send.data = &other;
    call.receive.data = &other_sum;
    REQUIRE(has_routine(self->world, &call));
    REQUIRE(hiercoll_run(self->world, &call) == HIERCOLL_OK && other_sum == 60 && sum == 6);
    call.send.data = nullptr;
    REQUIRE(hiercoll_run(self->world, &call) == HIERCOLL_ERR_ARGUMENT);
    call.send.data = HIERCOLL_IN_PLACE;
    REQUIRE(hiercoll_run(self->world, &call) == HIERCOLL_OK && other_sum == 180);
}

TEST(buffers_may_move_but_are_still_checked) { on_one_node_and_two(change_addresses); }

static void outlive_the_plan(struct test_rank *self)
{
    hiercoll_call barrier = {.collective = HIERCOLL_BARRIER};
    learn(self->world, &barrier);
    for (size_t count = 1; count < 8 * HC_PLANS; count++)
        REQUIRE(work_run((struct work){self->world, HIERCOLL_BCAST, .count = count}) ==
                HIERCOLL_OK);
    REQUIRE(!has_routine(self->world, &barrier));
    learn(self->world, &barrier);
}

TEST(a_routine_goes_with_its_plan) { on_one_node_and_two(outlive_the_plan); }

static void mix_mailboxes(struct test_rank *self)
{
    hiercoll_context *pair, *mixed;
    for (int i = 0; i < 20; i++)
        REQUIRE(hiercoll_context_split(self->world, self->rank == 2, 0, &pair) == HIERCOLL_OK);
    REQUIRE(hiercoll_context_split(self->world, 0, 0, &mixed) == HIERCOLL_OK);
    REQUIRE(mixed->channel.ring.slot_bytes == (self->rank == 2 ? HC_WIDE_SLOT : HC_NARROW_SLOT));
    for (size_t count = 1; count < 300; count += count < 40 || count > 270 ? 1 : 23)
        for (int i = 0; i < 4; i++)
            REQUIRE(work_run((struct work){mixed, i ? HIERCOLL_ALLGATHER : HIERCOLL_SCAN,
                                           .count = count}) == HIERCOLL_OK);
}

TEST(wide_and_narrow_mailboxes_meet)
{
    test_run_job(&(struct test_job){.ranks = RANKS}, mix_mailboxes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_same_arrays_may_hold_other_numbers),
        cmocka_unit_test(buffers_may_move_but_are_still_checked),
        cmocka_unit_test(a_routine_goes_with_its_plan),
        cmocka_unit_test(wide_and_narrow_mailboxes_meet),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
