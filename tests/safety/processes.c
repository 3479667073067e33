/* Ranks that are processes, with no host: deaths, resource limits, fork, and other users.
 *
 *     processes NAME */
#include "tests/safety/observe.h"
#include "tests/safety/work.h"
#include "tests/support/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MIB = 1 << 20, LARGE = 300000, NOBODY = 65534 };

/* Shared by a launch's ranks and their parent. */
static struct board {
    atomic_int passed, stage;
    int resource;
    rlim_t limit;
} *board;

static int launch(int ranks, int (*before)(int, int, void *), hiercoll_rank_function function,
                  const char *setting)
{
    board->passed = board->stage = 0;
    hiercoll_launch_options options = {sizeof options, ranks, true,
                                       .settings = (const char *[]){setting, nullptr},
                                       .before_runtime = before};
    return hiercoll_launch(&options, function, nullptr);
}

static int do_some_work(hiercoll_context *world, void *)
{
    test_watch(60);
    REQUIRE(!work_run((struct work){world, HIERCOLL_ALLREDUCE, .count = 3}));
    REQUIRE(!work_run((struct work){world, HIERCOLL_ALLREDUCE, .count = LARGE}));
    REQUIRE(!work_run((struct work){world, HIERCOLL_BCAST, .count = LARGE, .special = true}));
    board->passed++;
    return 0;
}

/* How many mappings of hiercoll's files this process has, and in *bytes how long they are. */
static int count_arenas(size_t *bytes)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512], *end;
    int count = 0;
    REQUIRE(maps);
    for (*bytes = 0; fgets(line, sizeof line, maps);) {
        if (!strstr(line, "/memfd:hiercoll "))
            continue;
        size_t first = strtoul(line, &end, 16);
        *bytes += strtoul(end + 1, nullptr, 16) - first;
        count++;
    }
    fclose(maps);
    return count;
}

/* ---- A killed rank ---- */

static size_t count_shm_files(void)
{
    glob_t found = {};
    size_t count = glob("/dev/shm/*hiercoll*", 0, nullptr, &found) ? 0 : found.gl_pathc;
    globfree(&found);
    return count;
}

/* The survivors stay until all know, so that none learns of it from another's exit. The launcher
 * kills them three seconds after the death, which bounds how long they may take. */
static int outlive_the_last_rank(hiercoll_context *world, void *unused)
{
    int size = hiercoll_context_size(world), rank = hiercoll_context_rank(world);
    struct work work = {world, HIERCOLL_ALLREDUCE, .count = LARGE};
    hiercoll_request *request;
    hiercoll_status status;
    do_some_work(world, unused);
    work_begin(&work);
    while (board->passed < size)
        sleep_milliseconds(1);
    if (rank == 0)
        status = hiercoll_run(world, &work.call);
    else if (!(status = hiercoll_start(world, &work.call, &request)) && rank < size - 1)
        status = work_await(request);
    else
        raise(SIGKILL);
    work_end(&work, status);
    status = status ? status : hiercoll_barrier(world);
    REQUIRE(status == HIERCOLL_ERR_PEER_LOST || status == HIERCOLL_ERR_TRANSPORT);
    bool over_ucx = count_arenas(&(size_t){}) == 0; /* whose messages are not caught here */
    REQUIRE(over_ucx || messages_with("died") == 1);
    for (board->stage++; board->stage < size - 1;)
        sleep_milliseconds(1);
    _exit(0);
}

static void kill_a_rank(const char *setting)
{
    size_t files = count_shm_files();
    REQUIRE(launch(4, nullptr, outlive_the_last_rank, setting) == 128 + SIGKILL);
    REQUIRE(board->stage == 3 && count_shm_files() == files);
}

static void killed(void) { kill_a_rank(nullptr); }
static void killed_over_ucx(void) { kill_a_rank("HIERCOLL_SHM=0"); }

/* ---- Resource limits ---- */

static int limit_rank_1(int rank, int, void *)
{
    if (rank == 1)
        REQUIRE(!setrlimit(board->resource, &(struct rlimit){board->limit, board->limit}));
    return 0;
}

/* With no other transport, a node that can't share memory has no runtime, on any rank. */
static bool works_under(int resource, rlim_t limit, hiercoll_rank_function function)
{
    board->resource = resource;
    board->limit = limit;
    int status = launch(3, limit_rank_1, function, "HIERCOLL_NET=host");
    REQUIRE(status == 0 ? board->passed == 3 : status == EXIT_FAILURE && board->stage == 0);
    return status == 0;
}

static int announce_and_work(hiercoll_context *world, void *unused)
{
    board->stage++;
    return do_some_work(world, unused);
}

static int work_in_little_address_space(hiercoll_context *world, void *unused)
{
    size_t bytes;
    announce_and_work(world, unused);
    REQUIRE(count_arenas(&bytes) == 3 && bytes <= board->limit / 8 + MIB);
    return 0;
}

/* The root has more broadcasts out than its arena holds before any reader comes. */
static int overfill_the_arena(hiercoll_context *world, void *unused)
{
    enum { CALLS = 48 };
    struct work works[CALLS];
    hiercoll_request *requests[CALLS];
    int rank = hiercoll_context_rank(world);
    announce_and_work(world, unused);
    for (int i = 0; i < CALLS; i++) {
        works[i] = (struct work){.collective = HIERCOLL_BCAST, .count = LARGE};
        REQUIRE(!hiercoll_context_split(world, 0, rank != 1, &works[i].context));
    }
    while (rank != 1 && board->stage < 4)
        sleep_milliseconds(1);
    for (int i = 0; i < CALLS; i++) {
        work_begin(&works[i]);
        REQUIRE(!hiercoll_start(works[i].context, &works[i].call, &requests[i]));
    }
    board->stage++;
    for (int i = 0; i < CALLS; i++)
        REQUIRE(!work_end(&works[i], work_await(requests[i])));
    return work_run((struct work){world, HIERCOLL_ALLTOALL, .count = 999});
}

static void limits(void)
{
    REQUIRE(works_under(RLIMIT_AS, (rlim_t)2048 * MIB, work_in_little_address_space));
    REQUIRE(!works_under(RLIMIT_AS, (rlim_t)512 * MIB, announce_and_work));
    REQUIRE(works_under(RLIMIT_FSIZE, (rlim_t)64 * MIB, overfill_the_arena));
    REQUIRE(!works_under(RLIMIT_FSIZE, MIB, announce_and_work));
    int lowest = dup(STDERR_FILENO);
    close(lowest);
    REQUIRE(!works_under(RLIMIT_NOFILE, (rlim_t)lowest, announce_and_work));
    for (int spare = 1; spare < 4; spare++)
        REQUIRE(works_under(RLIMIT_NOFILE, (rlim_t)lowest + spare, announce_and_work) || spare < 3);
}

/* ---- Fork, closed streams, a first thread that ends, and one core ---- */

static int fork_and_work(hiercoll_context *world, void *unused)
{
    struct work work = {world, HIERCOLL_ALLREDUCE, .count = LARGE};
    hiercoll_request *request;
    int status;
    work_begin(&work);
    REQUIRE(!hiercoll_start(world, &work.call, &request));
    pid_t child = fork();
    if (child == 0)
        _exit(3);
    REQUIRE(waitpid(child, &status, 0) == child && status == 3 << 8);
    // NOLINTNEXTLINE(bugprone-command-processor)
    REQUIRE(system("! ls -l /proc/self/fd | grep -q hiercoll") == 0);
    REQUIRE(!work_end(&work, work_await(request)));
    return do_some_work(world, unused);
}

static int close_output(int, int, void *) { return close(STDOUT_FILENO); }

static int print_and_work(hiercoll_context *world, void *unused)
{
    REQUIRE(write(STDOUT_FILENO, "text", 4) < 0 && errno == EBADF);
    return do_some_work(world, unused);
}

static void *meet_late(void *world)
{
    sleep_milliseconds(500);
    _exit(hiercoll_barrier(world));
}

static int end_first_thread(hiercoll_context *world, void *unused)
{
    pthread_t thread;
    if (hiercoll_context_rank(world) == 0)
        _exit(hiercoll_barrier(world));
    REQUIRE(!pthread_create(&thread, nullptr, meet_late, world));
    pthread_exit(unused);
}

static void surroundings(void)
{
    REQUIRE(launch(2, nullptr, end_first_thread, nullptr) == 0);
    REQUIRE(launch(3, nullptr, fork_and_work, "HIERCOLL_PROGRESS_THREAD=1") == 0);
    REQUIRE(launch(2, close_output, print_and_work, nullptr) == 0);
    cpu_set_t one = {};
    CPU_SET(sched_getcpu(), &one);
    REQUIRE(!sched_setaffinity(0, sizeof one, &one));
    REQUIRE(launch(6, nullptr, do_some_work, nullptr) == 0 && board->passed == 6);
}

/* ---- Another user ---- */

static void become(uid_t user)
{
    REQUIRE(!setgroups(0, nullptr) && !setgid(user) && !setuid(user) && !prctl(PR_SET_DUMPABLE, 1));
}

/* Whether a child that is `user` can open this path. */
static bool opens_as(uid_t user, const char *path, int flags)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        become(user);
        _exit(open(path, flags) >= 0 ? 0 : errno);
    }
    REQUIRE(waitpid(child, &status, 0) == child && (status == 0 || status == EACCES << 8));
    return status == 0;
}

static int try_as_another_user(hiercoll_context *world, void *unused)
{
    int arenas = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        char path[64], target[64] = "";
        struct stat file;
        snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), descriptor);
        if (readlink(path, target, sizeof target - 1) < 0 || !strstr(target, "/memfd:hiercoll "))
            continue;
        REQUIRE(!stat(path, &file) && (file.st_mode & 0777) == 0600);
        REQUIRE(!opens_as(NOBODY, path, O_RDONLY) && !opens_as(NOBODY, path, O_WRONLY));
        arenas++;
    }
    REQUIRE(arenas == 1);
    return do_some_work(world, unused);
}

static void other_user(void)
{
    if (geteuid() != 0) {
        puts("skipped: changing user needs root");
        exit(EXIT_SKIPPED);
    }
    REQUIRE(opens_as(NOBODY, "/proc/self/status", O_RDONLY));
    REQUIRE(launch(2, nullptr, try_as_another_user, nullptr) == 0);
    /* And a job needs no privilege. */
    become(NOBODY);
    REQUIRE(launch(2, nullptr, do_some_work, "HIERCOLL_NET=host") == 0);
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } tests[] = {{"killed", killed},
                 {"killed_over_ucx", killed_over_ucx},
                 {"limits", limits},
                 {"surroundings", surroundings},
                 {"other_user", other_user}};
    board = mmap(nullptr, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(board != MAP_FAILED);
    for (size_t i = 0; count == 2 && i < sizeof tests / sizeof *tests; i++)
        if (strcmp(arguments[1], tests[i].name) == 0) {
            tests[i].run();
            return 0;
        }
    test_fail("usage: processes NAME");
}
