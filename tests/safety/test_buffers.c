/* Buffers from hiercoll_alloc, which other ranks read where they lie. */
#include "tests/safety/observe.h"
#include "tests/safety/work.h"
#include "tests/support/job.h"
#include "tests/support/random.h"
#include "tests/unit/unit.h"

#include <stdatomic.h>
#include <string.h>

/* A buffer of this many integers is lent however far apart the cores are. */
enum { ALWAYS_LENT = 4 << 20, LENT_IF_NEAR = 70000, ROUNDS = 24 };

/* In each round one rank is slow, and some have ordinary buffers. */
static void mix_buffers(struct test_rank *self)
{
    static const hiercoll_collective collectives[] = {
        HIERCOLL_BCAST,     HIERCOLL_REDUCE,   HIERCOLL_ALLREDUCE,
        HIERCOLL_GATHER,    HIERCOLL_SCATTER,  HIERCOLL_SCAN,
        HIERCOLL_ALLGATHER, HIERCOLL_ALLTOALL, HIERCOLL_REDUCE_SCATTER_BLOCK};
    for (uint64_t round = 0; round < ROUNDS; round++) {
        struct random random = random_for(1, round, (uint64_t)self->size);
        struct work work = {self->world, collectives[round % 9],
                            .count = LENT_IF_NEAR + random_below(&random, 9999),
                            .special = (random_next(&random) | (round < 9)) >> self->rank & 1};
        bool slow = random_between(&random, 0, self->size - 1) == self->rank;
        hiercoll_request *request;
        work_begin(&work);
        sleep_milliseconds(slow ? 3 : 0);
        REQUIRE(hiercoll_start(self->world, &work.call, &request) == HIERCOLL_OK);
        sleep_milliseconds(slow ? 3 : 0);
        hiercoll_status status = work_await(request);
        work_spoil_input(&work);
        REQUIRE(work_end(&work, status) == HIERCOLL_OK);
    }
}

TEST(ranks_mix_them_with_ordinary_buffers)
{
    test_run_job(&(struct test_job){.nodes = "aa"}, mix_buffers);
    test_run_job(&(struct test_job){.nodes = "aaaaa",
                                    .settings = (const char *[]){"HIERCOLL_FAN=2", nullptr}},
                 mix_buffers);
    test_run_job(&(struct test_job){.nodes = "abaab", .unbuffered = true}, mix_buffers);
}

static void overwrite_at_once(struct test_rank *self)
{
    struct work work = {self->world, HIERCOLL_BCAST, .count = ALWAYS_LENT,
                        .special = self->rank == 0};
    hiercoll_request *request;
    bool complete = false;
    work_begin(&work);
    REQUIRE(hiercoll_start(self->world, &work.call, &request) == HIERCOLL_OK);
    while (self->rank == 2 && !complete) {
        sleep_milliseconds(5);
        REQUIRE(hiercoll_test(request, &complete) == HIERCOLL_OK);
    }
    hiercoll_status status = work_await(request);
    work_spoil_input(&work);
    REQUIRE(work_end(&work, status) == HIERCOLL_OK);
}

TEST(a_lender_outlasts_a_slow_reader)
{
    test_run_job(&(struct test_job){.ranks = 3}, overwrite_at_once);
}

/* The root gives up with all of its messages out, and takes its buffer back. The reader must get
 * an error, or else the right data. */
static void read_after_the_lender_failed(struct test_rank *self)
{
    atomic_int *stage = self->user;
    struct work work = {self->world, HIERCOLL_BCAST, .count = ALWAYS_LENT, .special = true};
    work_begin(&work);
    while (*stage < self->rank)
        sleep_milliseconds(1);
    hiercoll_status status = hiercoll_run(self->world, &work.call);
    REQUIRE(status == HIERCOLL_ERR_TIMEOUT || self->rank == 1);
    work_spoil_input(&work);
    for (++*stage; *stage < self->size;)
        sleep_milliseconds(1);
    work_end(&work, status);
}

TEST(a_buffer_is_not_read_once_its_lender_has_failed)
{
    atomic_int stage = 0;
    const char *settings[] = {"HIERCOLL_TIMEOUT=50ms", "HIERCOLL_CHUNK=4M", "HIERCOLL_SEGMENT=16M",
                              nullptr};
    test_run_job(&(struct test_job){.ranks = 2, .settings = settings, .user = &stage},
                 read_after_the_lender_failed);
}

static void allocate_at_random(struct test_rank *self)
{
    enum { KEPT = 16 };
    struct random random = random_for(2, (uint64_t)self->rank, 0);
    struct {
        unsigned char *memory;
        size_t bytes;
    } kept[KEPT] = {};
    for (size_t turn = 0; turn < 300 + KEPT; turn++) {
        size_t i = turn < 300 ? random_below(&random, KEPT) : turn - 300;
        for (size_t at = 0; at < kept[i].bytes; at += 61)
            REQUIRE(kept[i].memory[at] == i + 1);
        hiercoll_free(self->runtime, kept[i].memory);
        if (turn >= 300)
            continue;
        kept[i].bytes = random_below(&random, (size_t)1 << random_between(&random, 0, 17));
        void *memory;
        REQUIRE(!hiercoll_alloc(self->runtime, kept[i].bytes, &memory));
        REQUIRE(memory && (uintptr_t)memory % 64 == 0);
        kept[i].memory = memset(memory, (int)i + 1, kept[i].bytes);
    }
}

TEST(they_are_aligned_and_never_overlap)
{
    test_run_job(&(struct test_job){.nodes = "aab"}, allocate_at_random);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_mix_them_with_ordinary_buffers),
        cmocka_unit_test(a_lender_outlasts_a_slow_reader),
        cmocka_unit_test(a_buffer_is_not_read_once_its_lender_has_failed),
        cmocka_unit_test(they_are_aligned_and_never_overlap),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
