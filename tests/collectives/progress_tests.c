/* Who must make progress for whom. A fault here is a hang, which the watchdog reports. */
#include "tests/collectives/suite.h"
#include "tests/support/footprint.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MESSAGE_BYTES = 1 << 19 }; /* too long for any host to buffer */

/* A count that all ranks share without calling hiercoll or the host: the length of a file. */
static int open_counter(struct group *world)
{
    char path[] = "/tmp/hiercoll-test-XXXXXX";
    if (world->rank == 0)
        close(mkstemp(path));
    plain_bcast(world, path, sizeof path, 0);
    int counter = open(path, O_WRONLY | O_APPEND);
    REQUIRE(counter >= 0);
    plain_barrier(world);
    if (world->rank == 0)
        unlink(path);
    return counter;
}

static void count_one(int counter) { REQUIRE(write(counter, "", 1) == 1); }

static off_t count_of(int counter)
{
    struct stat status;
    REQUIRE(fstat(counter, &status) == 0);
    return status.st_size;
}

static void await_count(int counter, off_t count)
{
    while (count_of(counter) < count)
        usleep(50);
}

static struct trial *create_varied(struct group *group, struct spec spec, struct random *random)
{
    spec = vary(group, spec, random);
    return trial_create(group, &spec);
}

static void finish_and_destroy(struct trial *trial)
{
    trial_finish(trial);
    trial_destroy(trial);
}

static void barrier_holds_everyone(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    int counter = open_counter(world);
    for (int round = 0; round < world->size * MODES; round++) {
        struct trial *trial = create_varied(
            world, (struct spec){HIERCOLL_BARRIER, .mode = (enum mode)(round % MODES)}, &random);
        if (world->rank == round / MODES)
            usleep(3000);
        count_one(counter);
        trial_start(trial);
        finish_and_destroy(trial);
        REQUIRE(count_of(counter) >= (off_t)(round + 1) * world->size);
    }
    close(counter);
}

/* Rank 0 enters with a transfer pending, which the last rank completes before it enters. */
static void collective_drives_pending_messages(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    int last = world->size - 1;
    char *data = test_allocate(1, MESSAGE_BYTES);
    EACH_COLLECTIVE (collective, options)
        for (int sends = 0; sends < (world->is_slow && collective ? 0 : 2) && last > 0; sends++) {
            struct trial *trial = create_varied(
                world, (struct spec){collective, .element = INT32, .count = sends ? 1 : 40000},
                &random);
            struct message *pending = nullptr;
            if (world->rank == 0)
                pending = sends ? message_send(world, last, data, MESSAGE_BYTES)
                                : message_receive(world, last, data, MESSAGE_BYTES);
            if (world->rank == last) {
                usleep(500);
                message_wait(sends ? message_receive(world, 0, data, MESSAGE_BYTES)
                                   : message_send(world, 0, data, MESSAGE_BYTES));
            }
            trial_start(trial);
            finish_and_destroy(trial);
            if (pending)
                message_wait(pending);
        }
    free(data);
}

/* All ranks but one block in a receive that it serves only after its collective is complete. */
static void receive_drives_pending_collective(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options)
        for (int i = 0; i < (world->is_slow ? 1 : 2); i++) {
            int sender = random_between(&random, 0, world->size - 1), token = 0;
            struct spec spec = {collective, random_one_in(&random, 2) ? NONBLOCKING : PERSISTENT,
                                INT32, .count = i ? 2 : 100000};
            spec.op = random_one_in(&random, 3) ? BLEND : SUM;
            struct trial *trial = create_varied(world, spec, &random);
            if (world->rank == sender)
                usleep(500);
            trial_start(trial);
            if (world->rank != sender)
                message_receive_blocking(world, sender, &token, sizeof token);
            finish_and_destroy(trial);
            for (int to = 0; to < world->size && world->rank == sender; to++)
                if (to != sender)
                    message_wait(message_send(world, to, &token, sizeof token));
        }
}

/* Each rank starts only after the one before it has returned, first use of a group included. */
static void starting_waits_for_nobody(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    int counter = open_counter(world);
    struct group *fresh = group_dup(world);
    off_t turns = 0;
    EACH_COLLECTIVE (collective, options)
        for (int i = 0; i < 2; i++, turns += world->size) {
            struct trial *trial = create_varied(
                i ? world : fresh,
                (struct spec){collective, NONBLOCKING, INT32, .count = collective % 2 ? 40000 : 1},
                &random);
            plain_barrier(world);
            await_count(counter, turns + world->rank);
            trial_start(trial);
            count_one(counter);
            finish_and_destroy(trial);
        }
    group_free(fresh);
    close(counter);
}

/* Every rank falls silent on return, until all have returned. */
static void silence_after_return(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    int counter = open_counter(world);
    off_t returns = 0;
    EACH_COLLECTIVE (collective, options)
        for (int i = 0; i < 3; i++) {
            struct spec spec = {collective, i == 1 ? NONBLOCKING : BLOCKING, INT32,
                                .count = i == 0   ? 2
                                         : i == 1 ? 1500
                                                  : 70000};
            int late = random_between(&random, 0, world->size - 1);
            struct trial *trial = create_varied(world, spec, &random);
            if (world->rank == late)
                usleep(300);
            trial_start(trial);
            trial_finish(trial);
            count_one(counter);
            await_count(counter, returns += world->size);
            trial_destroy(trial);
        }
    close(counter);
}

/* A trial overwrites its buffers when it finishes, and its next run fills them anew. */
static void buffers_reused_behind_slow_reader(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options)
        for (size_t count = 3; count < 100000; count *= 150) {
            int slow = random_between(&random, 0, world->size - 1);
            struct trial *trial =
                create_varied(world,
                              (struct spec){collective, count % 2 ? BLOCKING : NONBLOCKING, INT32,
                                            .count = count},
                              &random);
            for (int run = 0; run < 2; run++) {
                if (world->rank == slow && run == 0)
                    usleep(1000);
                trial_start(trial);
                if (world->rank == slow && run == 1)
                    usleep(1000);
                trial_finish(trial);
            }
            trial_destroy(trial);
        }
}

static void run_ahead(struct group *world, hiercoll_collective collective, size_t count, int calls)
{
    /* The slow rank is one that receives. */
    int last = world->size - 1, root = collective == HIERCOLL_REDUCE ? last : 0;
    int64_t *in = test_allocate(count, sizeof *in), *out = test_allocate(count, sizeof *out);
    struct footprint before = footprint_now();
    for (int call = 0; call < calls; call++) {
        if (world->rank == last && call % (calls / 4) == 1) {
            usleep(15000);
            footprint_require_flat(before, footprint_now(), 16 << 10);
        }
        in[0] = in[count - 1] = call;
        out[0] = out[count - 1] = world->rank == root && collective == HIERCOLL_BCAST ? call : -1;
        plain_call(world,
                   (hiercoll_call){collective, root, .send = {.data = in},
                                   .receive = {.data = out, .count = count}},
                   INT64, MAX);
        if (collective == HIERCOLL_BCAST || world->rank == root)
            REQUIRE(out[0] == call && out[count - 1] == call);
    }
    free(in);
    free(out);
}

static void root_runs_ahead(struct group *world, const struct options *options)
{
    int calls = options->thorough ? 20000 : 2000;
    run_ahead(world, HIERCOLL_BCAST, 1, calls);
    run_ahead(world, HIERCOLL_BCAST, 1000, calls);
    run_ahead(world, HIERCOLL_REDUCE, 500, calls);
}

static struct spec small_spec(const struct group *group, struct random *random)
{
    struct spec spec = {(hiercoll_collective)random_below(random, HIERCOLL_COLLECTIVE_COUNT),
                        NONBLOCKING, .element = INT32};
    spec.count = random_one_in(random, 10) ? 20000 : (size_t)random_between(random, 1, 50);
    return vary(group, spec, random);
}

static void hundreds_of_requests(struct group *world, const struct options *options)
{
    enum { GROUPS = 4, EACH = 75 };
    struct group *groups[GROUPS] = {world};
    for (int g = 1; g < GROUPS; g++) {
        groups[g] = group_dup(world);
        if (g > 1 || world->is_slow) /* one is first used in the thick of it */
            warm_up(groups[g]);
    }
    struct random own = random_for(options->seed, (uint64_t)world->rank, 0);
    struct trial *trials[GROUPS * EACH];
    int order[GROUPS * EACH], started[GROUPS] = {};
    random_order(&own, order, GROUPS * EACH);
    for (int i = 0; i < GROUPS * EACH; i++) {
        int g = order[i] % GROUPS;
        struct random common = random_for(options->seed, (uint64_t)g, (uint64_t)++started[g]);
        struct spec spec = small_spec(groups[g], &common);
        trials[i] = trial_create(groups[g], &spec);
        trial_start(trials[i]);
    }
    for (int i = 0; i < GROUPS * EACH; i++)
        finish_and_destroy(trials[order[i]]);
    for (int g = 1; g < GROUPS; g++)
        group_free(groups[g]);
}

struct worker {
    pthread_t thread;
    struct group *group;
    struct random random;
    const char *context;
    int calls;
};

static void *work(void *argument)
{
    struct worker *worker = argument;
    trial_set_context("%s, on a second thread", worker->context);
    for (int call = 0; call < worker->calls; call++) {
        struct spec spec = small_spec(worker->group, &worker->random);
        spec.mode = (enum mode)random_below(&worker->random, call < 5 ? PERSISTENT : MODES);
        spec.derived = call >= 5 && random_one_in(&worker->random, 4);
        trial_run(worker->group, &spec);
    }
    test_watch(0);
    return nullptr;
}

static void threads_on_their_own_groups(struct group *world, const struct options *options)
{
    enum { WORKERS = 3 };
    struct worker workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        workers[i] = (struct worker){.group = group_dup(world),
                                     .random = random_for(options->seed, (uint64_t)i, 0),
                                     .context = trial_context(),
                                     .calls = options->thorough ? 1000 : 40};
    test_watch(0);
    for (int i = 0; i < WORKERS; i++) {
        struct worker *worker = &workers[(i + world->rank) % WORKERS];
        REQUIRE(pthread_create(&worker->thread, nullptr, work, worker) == 0);
        usleep(2000);
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i].thread, nullptr);
    test_watch(60);
    for (int i = 0; i < WORKERS; i++)
        group_free(workers[i].group);
}

static double cpu_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

/* For more ranks than cores. A rank that spins through its time slice burns milliseconds a call.
 * CPU time, unlike wall time, hardly depends on what else the machine runs. */
static void waiting_gives_up_the_core(struct group *world, const struct options *)
{
    enum { CALLS = 200 };
    plain_barrier(world);
    double before = cpu_seconds();
    for (int call = 0; call < CALLS; call++)
        REQUIRE(plain_sum(world, call) == (int64_t)call * world->size);
    double each = (cpu_seconds() - before) / CALLS;
    if (each > 1e-3)
        test_fail("a small allreduce burnt %.0f microseconds of CPU time", each * 1e6);
}

const struct test progress_tests[] = {
    TEST(barrier_holds_everyone, 0),
    TEST(collective_drives_pending_messages, MESSAGES),
    TEST(receive_drives_pending_collective, MESSAGES),
    TEST(starting_waits_for_nobody, 0),
    TEST(silence_after_return, 0),
    TEST(buffers_reused_behind_slow_reader, 0),
    TEST(root_runs_ahead, 0),
    TEST(hundreds_of_requests, 0),
    TEST(threads_on_their_own_groups, THREADS | ON_DEMAND),
    TEST(waiting_gives_up_the_core, ON_DEMAND),
    {},
};
