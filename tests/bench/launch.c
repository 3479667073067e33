/* hiercoll_launch on forked ranks: what they are given, and how a job ends when one goes wrong. */
#include "bootstrap/board.h"

#include <errno.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static int launch(hiercoll_launch_options options, hiercoll_rank_function function, void *argument)
{
    options.struct_size = sizeof options;
    int status = hiercoll_launch(&options, function, argument);
    assert_true(waitpid(-1, nullptr, WNOHANG) == -1 && errno == ECHILD);
    return status;
}

static int launch_ranks(int ranks, hiercoll_rank_function function, void *argument)
{
    return launch((hiercoll_launch_options){.local_ranks = ranks}, function, argument);
}

static int count_ranks(hiercoll_context *world, void *expected)
{
    int32_t count = 1;
    return hiercoll_allreduce(world, HIERCOLL_IN_PLACE, &count, 1, HIERCOLL_INT32, HIERCOLL_SUM) ||
           count != *(int *)expected;
}

static void ranks_share_a_world(void **)
{
    for (int ranks = 1; ranks <= 5; ranks += 2)
        assert_int_equal(launch_ranks(ranks, count_ranks, &ranks), 0);
    assert_int_equal(launch_ranks(2, count_ranks, &(int){3}), 1);
}

static int return_on_last_rank(hiercoll_context *world, void *status)
{
    return hiercoll_context_rank(world) + 1 == hiercoll_context_size(world) ? *(int *)status : 0;
}

static void a_failure_is_the_status(void **)
{
    assert_int_equal(launch_ranks(3, return_on_last_rank, &(int){7}), 7);
    assert_int_equal(launch_ranks(2, return_on_last_rank, &(int){256}), 1);
    (void)signal(SIGCHLD, SIG_IGN);
    assert_int_equal(launch_ranks(2, return_on_last_rank, &(int){9}), 9);
    assert_true(signal(SIGCHLD, SIG_DFL) == SIG_IGN);
}

static int die_before_runtime(int rank, int size, void *)
{
    return rank + 1 == size ? raise(SIGKILL) : 0;
}

static int die_before_barrier(hiercoll_context *world, void *)
{
    if (hiercoll_context_rank(world) == 1)
        (void)raise(SIGKILL);
    return hiercoll_barrier(world) != HIERCOLL_OK;
}

static int fail_while_others_are_stuck(hiercoll_context *world, void *)
{
    return hiercoll_context_rank(world) == 0 ? 5 : pause();
}

static void a_lost_rank_ends_the_job(void **)
{
    hiercoll_launch_options early = {.local_ranks = 3, .before_runtime = die_before_runtime};
    assert_int_equal(launch(early, count_ranks, &(int){3}), 128 + SIGKILL);
    assert_int_equal(launch_ranks(3, die_before_barrier, nullptr), 128 + SIGKILL);
    assert_int_equal(launch_ranks(2, fail_while_others_are_stuck, nullptr), 5);
}

static int announce_and_wait(hiercoll_context *, void *descriptor)
{
    return write(*(int *)descriptor, "", 1) == 1 ? pause() : 1;
}

static void ranks_die_with_their_parent(void **)
{
    int ends[2], how;
    char byte;
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    pid_t parent = fork();
    assert_true(parent >= 0);
    if (parent == 0)
        _exit(launch_ranks(2, announce_and_wait, &ends[1]));
    close(ends[1]);
    assert_true(read(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1);
    kill(parent, SIGKILL);
    for (int process = 0; process < 3; process++)
        assert_true(wait(&how) > 0 && WIFSIGNALED(how));
    close(ends[0]);
}

static int cpus_allowed(cpu_set_t *cpus)
{
    CPU_ZERO(cpus);
    sched_getaffinity(0, sizeof *cpus, cpus);
    return CPU_COUNT(cpus);
}

static int check_no_shared_cpu(hiercoll_context *world, void *)
{
    cpu_set_t cpus;
    int32_t total = cpus_allowed(&cpus);
    return hiercoll_allreduce(world, HIERCOLL_IN_PLACE, &total, 1, HIERCOLL_INT32, HIERCOLL_SUM) ||
           hiercoll_allreduce(world, HIERCOLL_IN_PLACE, &cpus, sizeof cpus, HIERCOLL_UINT8,
                              HIERCOLL_BOR) ||
           total != CPU_COUNT(&cpus);
}

static int check_unbound(hiercoll_context *, void *parents)
{
    cpu_set_t cpus;
    cpus_allowed(&cpus);
    return !CPU_EQUAL(&cpus, (cpu_set_t *)parents);
}

static void ranks_are_bound_when_they_fit(void **)
{
    cpu_set_t cpus;
    int count = cpus_allowed(&cpus);
    assert_int_equal(launch_ranks(0, check_no_shared_cpu, nullptr), 0);
    assert_int_equal(launch_ranks(count + 1, check_unbound, &cpus), 0);
    assert_int_equal(launch((hiercoll_launch_options){.unbound = true}, check_unbound, &cpus), 0);
}

static int spoil_own_environment(int rank, int, void *)
{
    return rank == 1 ? setenv("HIERCOLL_REPRODUCIBLE", "1", 1) : 0;
}

/* Ranks that differ in this setting can't make a runtime, which shows that each one was applied. */
static void settings_reach_the_runtime(void **)
{
    hiercoll_launch_options options = {.local_ranks = 2, .before_runtime = spoil_own_environment};
    assert_int_equal(launch(options, count_ranks, &(int){2}), 1);
    options.settings = (const char *[]){"HIERCOLL_REPRODUCIBLE=0", nullptr};
    assert_int_equal(launch(options, count_ranks, &(int){2}), 0);
    options.flags = HIERCOLL_DEVICE_BUFFERS;
    assert_int_equal(launch(options, count_ranks, &(int){2}), 1);
}

static void bad_launches_are_refused(void **)
{
    int *success = &(int){};
    assert_int_equal(launch_ranks(1, nullptr, nullptr), 1);
    assert_int_equal(launch_ranks(-1, return_on_last_rank, success), 1);
    assert_int_equal(launch_ranks(HIERCOLL_LOCAL_RANK_LIMIT + 1, return_on_last_rank, success), 1);
    assert_int_equal(hiercoll_launch(&(hiercoll_launch_options){}, return_on_last_rank, success),
                     1);
    setenv("PMI_SIZE", "4", 1);
    assert_int_equal(launch_ranks(1, return_on_last_rank, success), 1);
    unsetenv("PMI_SIZE");
}

static void the_exchange_carries_any_size_and_notices_a_loss(void **)
{
    enum { BYTES = 9001 };
    static char mine[2][BYTES], all[2][2 * BYTES];
    for (int i = 0; i < 2 * BYTES; i++)
        mine[i / BYTES][i % BYTES] = (char)(i % 127);
    hc_board boards[2];
    assert_true(hc_board_create(&boards[0], 2));
    boards[1] = boards[0];
    hc_seat seats[2] = {hc_board_seat(&boards[0], 0), hc_board_seat(&boards[1], 1)};
    void *pending[2];
    bool done[2] = {false, false};
    for (int rank = 0; rank < 2; rank++)
        seats[rank].exchange.allgather(&boards[rank], mine[rank], all[rank], BYTES, &pending[rank]);
    for (int rank = 0; !done[0] || !done[1]; rank = !rank)
        if (!done[rank])
            assert_int_equal(seats[rank].test(&boards[rank], pending[rank], &done[rank]), 0);
    assert_memory_equal(all[0], mine, sizeof mine);
    assert_memory_equal(all[1], mine, sizeof mine);

    seats[0].exchange.allgather(&boards[0], mine[0], all[0], 1, &pending[0]);
    assert_true(seats[0].test(&boards[0], pending[0], &done[0]) == 0 && !done[0]);
    hc_board_mark_gone(&boards[0], 1);
    assert_int_not_equal(seats[0].test(&boards[0], pending[0], &done[0]), 0);
    hc_board_destroy(&boards[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_share_a_world),
        cmocka_unit_test(a_failure_is_the_status),
        cmocka_unit_test(a_lost_rank_ends_the_job),
        cmocka_unit_test(ranks_die_with_their_parent),
        cmocka_unit_test(ranks_are_bound_when_they_fit),
        cmocka_unit_test(settings_reach_the_runtime),
        cmocka_unit_test(bad_launches_are_refused),
        cmocka_unit_test(the_exchange_carries_any_size_and_notices_a_loss),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
