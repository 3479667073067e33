/* HIERCOLL_CHECK, HIERCOLL_TIMEOUT, and ranks that can't work together. */
#include "tests/safety/observe.h"
#include "tests/safety/work.h"
#include "tests/support/job.h"
#include "tests/unit/unit.h"

#include <stdatomic.h>
#include <string.h>

static void await_count(struct test_rank *self, atomic_int *counter, int count)
{
    hiercoll_host host = fabric_host(self->fabric, self->rank);
    for (; *counter < count; sleep_milliseconds(1))
        host.progress(host.self);
}

static hiercoll_status make_call(hiercoll_context *context, const hiercoll_call *call,
                                 bool nonblocking)
{
    hiercoll_request *request;
    if (!nonblocking)
        return hiercoll_run(context, call);
    REQUIRE(hiercoll_start(context, call, &request) == HIERCOLL_OK);
    return work_await(request);
}

struct mismatch {
    hiercoll_collective collective;
    bool nonblocking;
    hiercoll_call odd; /* what differs on the last rank, where it is not zero */
    const char *line;
};

static void call_differently(struct test_rank *self)
{
    const struct mismatch *mismatch = self->user;
    const hiercoll_call *odd = self->rank == self->size - 1 ? &mismatch->odd : &(hiercoll_call){};
    int64_t send[8] = {1}, receive[8] = {};
    REQUIRE(work_run((struct work){self->world, HIERCOLL_ALLTOALL, .count = 3}) == HIERCOLL_OK);
    hiercoll_call call = {odd->collective ? odd->collective : mismatch->collective,
                          odd->root,
                          odd->op ? odd->op : HIERCOLL_SUM,
                          {.data = send},
                          {receive, 4 + odd->receive.count,
                           .type = odd->receive.type ? odd->receive.type : HIERCOLL_INT64}};
    REQUIRE(make_call(self->world, &call, mismatch->nonblocking) == HIERCOLL_ERR_MISMATCH);
    REQUIRE(receive[0] == 0);
    REQUIRE(hiercoll_barrier(self->world) == HIERCOLL_ERR_MISMATCH);
}

TEST(a_mismatch_is_one_line_on_every_rank)
{
    struct mismatch mismatches[] = {
        {HIERCOLL_ALLREDUCE, .odd = {.receive.count = 1},
         .line = "allreduce: mismatch: rank 0 has 32 bytes but rank 2 has 40 bytes"},
        {HIERCOLL_BCAST, .odd = {.root = 1},
         .line = "bcast: mismatch: rank 0 has root 0 but rank 2 has root 1"},
        {HIERCOLL_REDUCE, .odd = {.op = HIERCOLL_MAX},
         .line = "reduce: mismatch: rank 0 has sum but rank 2 has max"},
        {HIERCOLL_ALLREDUCE, .odd = {.collective = HIERCOLL_SCAN},
         .line = "mismatch: rank 0 has allreduce but rank 2 has scan"},
        {HIERCOLL_SCAN, .odd = {.receive.type = HIERCOLL_DOUBLE},
         .line = "scan: mismatch: rank 0 has element type"},
    };
    for (size_t i = 0; i < 4 * sizeof mismatches / sizeof *mismatches; i++) {
        struct mismatch *mismatch = &mismatches[i / 4];
        mismatch->nonblocking = i & 1;
        messages_forget();
        test_run_job(&(struct test_job){.nodes = i & 2 ? "aab" : "aaa",
                                        .settings = (const char *[]){"HIERCOLL_CHECK=1", nullptr},
                                        .user = mismatch},
                     call_differently);
        require_messages(3, mismatch->line);
        require_messages(3, "");
    }
}

/* Rank 0 alone has a time-out, and comes last of the ranks below `present`. */
struct stall {
    const char *nodes;
    int present;
    const char *line;
    bool nonblocking;
    atomic_int started, failed;
};

static void time_rank_0(struct test_rank *self, hiercoll_runtime_options *options)
{
    static const char *const settings[] = {"HIERCOLL_TIMEOUT=2", nullptr};
    options->settings = self->rank == 0 ? settings : nullptr;
}

static void stall_rank(struct test_rank *self)
{
    struct stall *stall = self->user;
    struct work work = {self->world, HIERCOLL_ALLREDUCE, .count = 2};
    hiercoll_request *request;
    hiercoll_status status;
    work_begin(&work);
    if (self->rank == 0) {
        await_count(self, &stall->started, stall->present - 1);
        status = make_call(self->world, &work.call, stall->nonblocking);
    } else if (self->rank < stall->present) {
        REQUIRE(hiercoll_start(self->world, &work.call, &request) == HIERCOLL_OK);
        stall->started++;
        status = work_await(request);
    } else {
        /* What the others left may complete this call, but not the next. */
        await_count(self, &stall->failed, stall->present);
        status = hiercoll_run(self->world, &work.call);
        REQUIRE(hiercoll_barrier(self->world) == HIERCOLL_ERR_TIMEOUT);
    }
    REQUIRE(work_end(&work, status) == HIERCOLL_ERR_TIMEOUT || self->rank >= stall->present);
    stall->failed++;
    await_count(self, &stall->failed, self->size);
}

TEST(a_time_out_names_the_missing_and_reaches_everyone)
{
    for (int nonblocking = 0; nonblocking < 2; nonblocking++) {
        struct stall stalls[] = {
            {"aaaa", 2, .line = "allreduce: timed out after 2 s: rank 0 waits for ranks 2, 3"},
            {"aab", 2, .line = "allreduce: timed out after 2 s: rank 0 waits for rank 2"},
            {"ab", 1, .line = "allreduce: timed out after 2 s: rank 0 waits for rank 1"},
        };
        for (struct stall *stall = stalls; stall < stalls + 3; stall++) {
            stall->nonblocking = nonblocking;
            messages_forget();
            test_run_job(
                &(struct test_job){
                    .nodes = stall->nodes, .faulty = true, .adjust = time_rank_0, .user = stall},
                stall_rank);
            require_messages(1, stall->line);
            require_messages((int)strlen(stall->nodes) - 1, "gives up, as rank");
        }
    }
}

static void create_alone(struct test_rank *self)
{
    struct fabric_group group = {self->fabric, self->rank, self->size, .id = 1};
    hiercoll_context_options options = {sizeof options, 2, (int[]){0, 1}, fabric_exchange(&group)};
    hiercoll_context *context;
    if (self->rank != 0)
        return;
    REQUIRE(hiercoll_context_create(self->runtime, &options, &context) == HIERCOLL_OK);
    REQUIRE(hiercoll_barrier(context) == HIERCOLL_ERR_TIMEOUT);
    REQUIRE(hiercoll_progress(self->runtime) == 0);
}

TEST(a_context_that_a_rank_never_creates_times_out)
{
    messages_forget();
    test_run_job(&(struct test_job){.ranks = 2, .faulty = true, .adjust = time_rank_0},
                 create_alone);
    require_messages(1, "barrier: timed out after 2 s: rank 0 waits for all ranks to create");
}

static void fail_one_context(struct test_rank *self)
{
    hiercoll_context *failing;
    REQUIRE(hiercoll_context_split(self->world, 0, 0, &failing) == HIERCOLL_OK);
    if (self->rank == 1) {
        const hiercoll_type *type = self->user;
        REQUIRE(hiercoll_bcast(failing, &(int){}, 1, type, 1) == HIERCOLL_ERR_TRANSPORT);
        sleep_milliseconds(100);
    }
    REQUIRE(work_run((struct work){self->world, HIERCOLL_ALLREDUCE, .count = 5}) == HIERCOLL_OK);
    REQUIRE(hiercoll_barrier(failing) == HIERCOLL_ERR_TRANSPORT);
    REQUIRE(work_run((struct work){self->world, HIERCOLL_ALLGATHER, .count = 5}) == HIERCOLL_OK);
}

static int refuse_to_pack(void *, const void *, size_t, void *) { return 1; }

TEST(a_failure_stays_in_its_context)
{
    const hiercoll_type *type;
    hiercoll_opaque_layout layout = {sizeof layout,  4,       4,      0, 4, refuse_to_pack,
                                     refuse_to_pack, nullptr, nullptr};
    assert_ok(hiercoll_type_opaque(&layout, &type));
    for (int nodes = 1; nodes <= 2; nodes++)
        test_run_job(&(struct test_job){.nodes = nodes == 1 ? "aa" : "ab",
                                        .faulty = true,
                                        .user = (void *)type},
                     fail_one_context);
    hiercoll_type_free(type);
}

static void arrive_late(struct test_rank *self)
{
    for (int late = 0; late < self->size; late++) {
        sleep_milliseconds(self->rank == late ? 60 : 0);
        REQUIRE(work_run((struct work){self->world, HIERCOLL_ALLTOALL, .count = 5}) == HIERCOLL_OK);
    }
}

/* The job would also fail for a receive that is left posted. */
TEST(a_long_wait_is_no_failure)
{
    messages_forget();
    test_run_job(&(struct test_job){.nodes = "aabc", .unbuffered = true}, arrive_late);
    require_messages(0, "");
}

/* How rank 1 differs. */
struct oddity {
    const char *setting;
    unsigned flags;
    bool other_version;
    const char *everyones_setting;
    hiercoll_status status;
    const char *line;
    hiercoll_exchange exchange;
    const char *settings[3];
};

static int greet_as_other_version(void *self, const void *mine, void *all, size_t bytes,
                                  void **pending)
{
    const hiercoll_exchange *exchange = self;
    char greeting[256];
    if (bytes > 8 && bytes <= sizeof greeting && memcmp(mine, "version ", 8) == 0) {
        mine = memcpy(greeting, mine, bytes);
        greeting[8] = '9';
    }
    return exchange->allgather(exchange->self, mine, all, bytes, pending);
}

static void make_odd(struct test_rank *self, hiercoll_runtime_options *options)
{
    struct oddity *oddity = self->user;
    if (self->rank != 1)
        return;
    oddity->settings[0] = oddity->setting ? oddity->setting : oddity->everyones_setting;
    options->settings = oddity->settings;
    options->flags = oddity->flags;
    oddity->exchange = options->exchange;
    if (oddity->other_version)
        options->exchange = (hiercoll_exchange){greet_as_other_version, &oddity->exchange};
}

static void expect_set_up(struct test_rank *self)
{
    const struct oddity *oddity = self->user;
    REQUIRE(self->status == oddity->status);
    if (self->runtime)
        REQUIRE(work_run((struct work){self->world, HIERCOLL_SCAN, .count = 5}) == HIERCOLL_OK);
}

TEST(ranks_that_differ_agree_on_the_outcome)
{
    struct oddity oddities[] = {
        {"HIERCOLL_CHECK=yes", .status = HIERCOLL_NOT_SUPPORTED, .line = "1 has HIERCOLL_CHECK"},
        {"HIERCOLL_SHM=0", .status = HIERCOLL_NOT_SUPPORTED, .line = "1 has HIERCOLL_SHM"},
        {"HIERCOLL_FAN=many", .status = HIERCOLL_ERR_SETTING, .line = "HIERCOLL_FAN"},
        {"HIERCOLL_PROGRESS_THREAD=1", .status = HIERCOLL_OK},
        {.other_version = true, .status = HIERCOLL_NOT_SUPPORTED, .line = "rank 1 has version 9"},
        {.flags = HIERCOLL_DEVICE_BUFFERS,
         .status = HIERCOLL_NOT_SUPPORTED,
         .line = "rank 1 may pass GPU buffers"},
        {.flags = HIERCOLL_DEVICE_BUFFERS, .everyones_setting = "HIERCOLL_HOST_BUFFERS=1"},
    };
    for (size_t i = 0; i < sizeof oddities / sizeof *oddities; i++) {
        messages_forget();
        test_run_job(
            &(struct test_job){.nodes = "aab",
                               .settings = (const char *[]){oddities[i].everyones_setting, nullptr},
                               .faulty = true,
                               .adjust = make_odd,
                               .user = &oddities[i]},
            expect_set_up);
        require_messages(oddities[i].line != nullptr, oddities[i].line ? oddities[i].line : "");
        require_messages(oddities[i].line != nullptr, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mismatch_is_one_line_on_every_rank),
        cmocka_unit_test(a_time_out_names_the_missing_and_reaches_everyone),
        cmocka_unit_test(a_context_that_a_rank_never_creates_times_out),
        cmocka_unit_test(a_failure_stays_in_its_context),
        cmocka_unit_test(a_long_wait_is_no_failure),
        cmocka_unit_test(ranks_that_differ_agree_on_the_outcome),
    };
    clock_hurry(50);
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
