/* Completion callbacks, and progress by the library's own thread. */
#include "tests/safety/observe.h"
#include "tests/safety/work.h"
#include "tests/support/job.h"
#include "tests/unit/unit.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { LINKS = 200, LONG = 200000 };

struct tally {
    atomic_int calls;
    hiercoll_status status;
};

static void count_call(void *user, hiercoll_status status)
{
    struct tally *tally = user;
    tally->status = status;
    tally->calls++;
}

static void drain(hiercoll_runtime *runtime)
{
    while (hiercoll_progress(runtime))
        sched_yield();
}

static void call_back_once(struct test_rank *self)
{
    struct work work = {self->world, HIERCOLL_ALLREDUCE, .count = 100};
    struct tally tally = {};
    hiercoll_request *request;
    work_begin(&work);
    REQUIRE(hiercoll_prepare(self->world, &work.call, &request) == HIERCOLL_OK);
    hiercoll_on_complete(request, count_call, &tally);
    REQUIRE(tally.calls == 1);
    for (int run = 0; run < 4; run++) {
        REQUIRE(hiercoll_restart(request) == HIERCOLL_OK);
        if (run % 2)
            hiercoll_on_complete(request, count_call, &tally);
        REQUIRE(hiercoll_wait(request) == HIERCOLL_OK && tally.calls == 1 + (run + 1) / 2);
    }
    REQUIRE(hiercoll_restart(request) == HIERCOLL_OK);
    hiercoll_on_complete(request, count_call, &tally);
    hiercoll_request_free(request);
    drain(self->runtime);
    REQUIRE(tally.calls == 4 && work_end(&work, tally.status) == HIERCOLL_OK);
}

TEST(a_callback_is_for_one_run_and_outlives_its_request)
{
    test_run_job(&(struct test_job){.nodes = "aab"}, call_back_once);
}

/* Each link's callback frees its request and starts the next. */
struct chain {
    struct work work;
    hiercoll_request *request;
    atomic_int left;
};

static void link_done(void *user, hiercoll_status status);

static void start_link(struct chain *chain)
{
    work_begin(&chain->work);
    REQUIRE(!hiercoll_start(chain->work.context, &chain->work.call, &chain->request));
    hiercoll_on_complete(chain->request, link_done, chain);
}

static void link_done(void *user, hiercoll_status status)
{
    struct chain *chain = user;
    REQUIRE(work_end(&chain->work, status) == HIERCOLL_OK);
    hiercoll_request_free(chain->request);
    if (--chain->left)
        start_link(chain);
}

static void *run_chain(void *context)
{
    struct chain chain = {{context, HIERCOLL_ALLGATHER, .count = 40}, .left = LINKS};
    for (start_link(&chain); chain.left; sched_yield())
        hiercoll_progress(hiercoll_context_runtime(context));
    return nullptr;
}

/* Like Open MPI, rank 0's host advances hiercoll from inside its own test. */
static hiercoll_host plain_host;
static _Atomic(hiercoll_runtime *) hooked;

static int test_and_progress(void *self, void *pending, bool *done)
{
    hiercoll_progress(hooked);
    return plain_host.test(self, pending, done);
}

static void hook_host(struct test_rank *self, hiercoll_runtime_options *options)
{
    if (self->rank == 0) {
        plain_host = options->host;
        options->host.test = test_and_progress;
    }
}

static void chain_beside_blocking_calls(struct test_rank *self)
{
    hiercoll_context *context;
    pthread_t thread;
    REQUIRE(hiercoll_context_split(self->world, 0, 0, &context) == HIERCOLL_OK);
    if (self->rank == 0)
        hooked = self->runtime;
    REQUIRE(pthread_create(&thread, nullptr, run_chain, context) == 0);
    for (int i = 0; i < LINKS; i++)
        REQUIRE(!work_run((struct work){self->world, HIERCOLL_ALLREDUCE, .count = 40}));
    pthread_join(thread, nullptr);
    if (self->rank == 0)
        hooked = nullptr;
}

/* Under ThreadSanitizer this also shows that locks are taken in one order. */
TEST(callbacks_free_and_start_from_inside_the_host)
{
    for (int nodes = 1; nodes <= 2; nodes++)
        test_run_job(&(struct test_job){.nodes = nodes == 1 ? "aa" : "ab",
                                        .flags = HIERCOLL_THREADS,
                                        .adjust = hook_host},
                     chain_beside_blocking_calls);
}

struct overlap {
    atomic_int started, finished;
};

/* Rank 0 makes no call from its start until the others have their results, which need its folds. */
static void leave_it_to_the_thread(struct test_rank *self)
{
    struct overlap *overlap = self->user;
    for (int round = 0; round < 2; round++) {
        struct work work = {self->world, HIERCOLL_ALLREDUCE, .count = LONG};
        hiercoll_request *request;
        struct tally tally = {};
        work_begin(&work);
        while (self->rank != 0 && overlap->started == round)
            sleep_milliseconds(1);
        REQUIRE(hiercoll_start(self->world, &work.call, &request) == HIERCOLL_OK);
        hiercoll_on_complete(request, count_call, &tally);
        if (self->rank == 0) {
            overlap->started++;
            while (overlap->finished < (round + 1) * (self->size - 1))
                sleep_milliseconds(1);
            bool threads = self->job->flags & HIERCOLL_THREADS;
            while (threads && !tally.calls)
                sleep_milliseconds(1);
            REQUIRE(tally.calls == threads);
        }
        REQUIRE(work_end(&work, work_await(request)) == HIERCOLL_OK);
        while (!tally.calls)
            sched_yield();
        overlap->finished += self->rank != 0;
        /* Long enough for the thread to go to sleep, so that the next start has to wake it. */
        sleep_milliseconds(round ? 0 : 400);
    }
}

TEST(a_request_finishes_while_its_rank_is_away)
{
    const char *const eager[] = {"HIERCOLL_PROGRESS_THREAD=1", nullptr};
    const struct test_job jobs[] = {
        {"aaa", .flags = HIERCOLL_BACKSTOP},
        {"aa", .settings = eager},
        {"aab", .flags = HIERCOLL_BACKSTOP | HIERCOLL_THREADS, .unbuffered = true},
    };
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        struct test_job job = jobs[i];
        job.user = &(struct overlap){};
        test_run_job(&job, leave_it_to_the_thread);
    }
}

static thread_local bool is_hosts_thread;

static int send_on_own_thread(void *self, int rank, int tag, const void *data, size_t bytes,
                              void **pending)
{
    REQUIRE(is_hosts_thread);
    return plain_host.send(self, rank, tag, data, bytes, pending);
}

static int test_on_own_thread(void *self, void *pending, bool *done)
{
    REQUIRE(is_hosts_thread);
    return plain_host.test(self, pending, done);
}

static void guard_host(struct test_rank *self, hiercoll_runtime_options *options)
{
    is_hosts_thread = true;
    if (self->rank == 0) {
        plain_host = options->host;
        options->host.send = send_on_own_thread;
        options->host.test = test_on_own_thread;
    }
}

static void add_on_own_thread(const void *left, void *right, size_t count, void *)
{
    REQUIRE(is_hosts_thread);
    for (size_t i = 0; i < count; i++)
        ((int64_t *)right)[i] += ((const int64_t *)left)[i];
}

static void start_and_stay_away(struct test_rank *self)
{
    struct work work = {self->world, HIERCOLL_ALLREDUCE, .count = LONG / 10};
    hiercoll_request *request;
    work_begin(&work);
    work.call.op = self->user;
    sleep_milliseconds(self->rank ? 10 : 0);
    REQUIRE(hiercoll_start(self->world, &work.call, &request) == HIERCOLL_OK);
    sleep_milliseconds(50);
    REQUIRE(work_end(&work, work_await(request)) == HIERCOLL_OK);
}

TEST(the_thread_keeps_out_of_a_host_without_threads)
{
    const hiercoll_op *op;
    assert_ok(hiercoll_op_create(add_on_own_thread, true, nullptr, nullptr, &op));
    for (int nodes = 1; nodes <= 2; nodes++)
        test_run_job(&(struct test_job){.nodes = nodes == 1 ? "aa" : "aab",
                                        .flags = HIERCOLL_BACKSTOP,
                                        .adjust = guard_host,
                                        .user = (void *)(nodes == 1 ? op : HIERCOLL_SUM)},
                     start_and_stay_away);
    hiercoll_op_free(op);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_callback_is_for_one_run_and_outlives_its_request),
        cmocka_unit_test(callbacks_free_and_start_from_inside_the_host),
        cmocka_unit_test(a_request_finishes_while_its_rank_is_away),
        cmocka_unit_test(the_thread_keeps_out_of_a_host_without_threads),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
