#include "job.h"

#include "../support.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

/* The other tools are installed beside this one. */
static bool find_sibling(const char *name, char path[PATH_MAX])
{
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        strcpy(self, "./");
    *strrchr(self, '/') = '\0';
    if (snprintf(path, PATH_MAX, "%s/%s", self, name) < PATH_MAX && access(path, X_OK) == 0)
        return true;
    bench_log("--compare needs %s; install hiercoll with that MPI's adapter", path);
    return false;
}

static size_t available_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) ? 1 : (size_t)CPU_COUNT(&cpus);
}

/* Splits the launcher's command as a shell would, but runs nothing that is in it. */
static bool split_launcher(const bench_options *options, wordexp_t *words)
{
    char command[256];
    size_t ranks = options->ranks ? options->ranks : 2;
    bool open_mpi = strcmp(options->compare, "openmpi") == 0;
    (void)snprintf(command, sizeof command, "%s %s -n %zu",
                   open_mpi ? HC_OPENMPI_LAUNCHER " --allow-run-as-root --oversubscribe --bind-to"
                            : HC_MPICH_LAUNCHER " -bind-to",
                   ranks <= available_cpus() ? "core" : "none", ranks);
    if (wordexp(options->launcher ? options->launcher : command, words, WRDE_NOCMD) == 0)
        return true;
    bench_log("--launcher: give plain words, with quotes around any shell syntax");
    return false;
}

static bool spawn(bench_job *job, char **arguments)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) {
        bench_log("can't make a pipe: %s", strerror(errno));
        return false;
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    /* A launcher would read the caller's input, to pass it to rank 0. */
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int error = posix_spawnp(&job->process, arguments[0], &actions, nullptr, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    job->output = error ? nullptr : fdopen(ends[0], "r");
    if (job->output)
        return true;
    bench_log("can't run %s: %s", arguments[0], strerror(error ? error : errno));
    close(ends[0]);
    return false;
}

bool bench_job_start(bench_job *job, const bench_options *options, bool with_hiercoll)
{
    char name[64], program[PATH_MAX], runner[PATH_MAX];
    (void)snprintf(name, sizeof name, "hiercoll-bench-%s", options->compare);
    wordexp_t launcher;
    if (!find_sibling(name, program) || !find_sibling("hiercoll-run", runner) ||
        !split_launcher(options, &launcher))
        return false;

    char **arguments =
        bench_allocate(launcher.we_wordc + options->forwarded_count + 4, sizeof(char *));
    char **next = mempcpy(arguments, launcher.we_wordv, launcher.we_wordc * sizeof(char *));
    if (with_hiercoll)
        *next++ = runner;
    *next++ = program;
    *next++ = "--format=csv";
    memcpy(next, options->forwarded, options->forwarded_count * sizeof(char *));
    job->with_hiercoll = with_hiercoll;
    bool started = spawn(job, arguments);
    free(arguments);
    wordfree(&launcher);
    return started;
}

bool bench_job_finish(bench_job *job)
{
    int how = 0;
    (void)fclose(job->output);
    if (waitpid(job->process, &how, 0) == job->process && how == 0)
        return true;
    bench_log("the MPI job failed %s hiercoll", job->with_hiercoll ? "with" : "without");
    return false;
}
