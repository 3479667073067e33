/* Forks local ranks, binds them, and watches them until all are gone. */
#include "bootstrap/board.h"
#include "bootstrap/launch.h"

#include "core/log.h"

#include <errno.h>
#include <hwloc.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct family {
    const hc_job *job;
    hwloc_topology_t topology;
    int core_depth, cores;
    hc_board board;
    pid_t parent;
    pid_t ranks[HIERCOLL_LOCAL_RANK_LIMIT]; /* 0 once reaped */
    int running, status;
    bool killed;
    sigset_t child_signal, callers_mask;
    struct sigaction callers_action;
} family;

/* Finds the cores that this process may use. */
static bool load_topology(family *self)
{
    if (hwloc_topology_init(&self->topology))
        return false;
    if (hwloc_topology_load(self->topology)) {
        hwloc_topology_destroy(self->topology);
        return false;
    }
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    if (allowed && hwloc_get_cpubind(self->topology, allowed, HWLOC_CPUBIND_THREAD) == 0)
        (void)hwloc_topology_restrict(self->topology, allowed, 0);
    hwloc_bitmap_free(allowed);
    self->core_depth = hwloc_get_type_or_below_depth(self->topology, HWLOC_OBJ_CORE);
    self->cores = (int)hwloc_get_nbobjs_by_depth(self->topology, self->core_depth);
    return true;
}

/* Binding only helps speed, so a refusal is no failure. */
static void bind_to_core(const family *self, int rank)
{
    if (self->job->options.unbound || self->board.size > self->cores)
        return;
    hwloc_obj_t core = hwloc_get_obj_by_depth(self->topology, self->core_depth, (unsigned)rank);
    (void)hwloc_set_cpubind(self->topology, core->cpuset, HWLOC_CPUBIND_PROCESS);
}

/* Blocked, SIGCHLD can be waited for; ignored, it would discard the ranks' statuses. */
static void take_child_signal(family *self)
{
    sigemptyset(&self->child_signal);
    sigaddset(&self->child_signal, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &self->child_signal, &self->callers_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &self->callers_action);
}

static void return_child_signal(const family *self)
{
    sigaction(SIGCHLD, &self->callers_action, nullptr);
    pthread_sigmask(SIG_SETMASK, &self->callers_mask, nullptr);
}

[[noreturn]] static void become_rank(family *self, int rank)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != self->parent)
        _exit(EXIT_FAILURE);
    return_child_signal(self);
    bind_to_core(self, rank);
    hc_seat seat = hc_board_seat(&self->board, rank);
    bool together;
    int status = hc_launch_rank(self->job, &seat, &together);
    (void)fflush(nullptr);
    _exit(status); /* the caller's atexit handlers are the parent's to run */
}

static void kill_ranks(family *self)
{
    self->killed = true;
    for (int rank = 0; rank < self->board.size; rank++)
        if (self->ranks[rank])
            kill(self->ranks[rank], SIGKILL);
}

static void fork_ranks(family *self)
{
    (void)fflush(nullptr); /* or each rank would print the buffered text again */
    for (int rank = 0; rank < self->board.size; rank++) {
        pid_t child = fork();
        if (child == 0)
            become_rank(self, rank);
        if (child < 0) {
            hc_log("launch: can't start rank %d: %s", rank, strerror(errno));
            self->status = EXIT_FAILURE;
            kill_ranks(self);
            return;
        }
        self->ranks[rank] = child;
        self->running++;
    }
}

static void reap_if_ended(family *self, int rank)
{
    int how = W_EXITCODE(EXIT_FAILURE, 0); /* stands if another thread took the status */
    if (!self->ranks[rank] || waitpid(self->ranks[rank], &how, WNOHANG) == 0)
        return;
    self->ranks[rank] = 0;
    self->running--;
    hc_board_mark_gone(&self->board, rank);
    if (WIFSIGNALED(how) && !self->killed && WTERMSIG(how) != SIGPIPE)
        hc_log("launch: rank %d died: %s", rank, strsignal(WTERMSIG(how)));
    if (self->status == 0)
        self->status = WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how);
}

static void watch_ranks(family *self)
{
    double deadline = INFINITY;
    while (self->running > 0) {
        /* The timeout covers a signal that went to another of the caller's threads. */
        sigtimedwait(&self->child_signal, nullptr, &(struct timespec){.tv_nsec = 250000000});
        for (int rank = 0; rank < self->board.size; rank++)
            reap_if_ended(self, rank);
        if (self->status)
            deadline = fmin(deadline, hc_launch_seconds() + HC_LAUNCH_GRACE_SECONDS);
        if (self->running > 0 && !self->killed && hc_launch_seconds() > deadline) {
            hc_log("launch: a rank failed; killing the %d still running", self->running);
            kill_ranks(self);
        }
    }
}

int hc_launch_local(const hc_job *job)
{
    family self = {.job = job, .parent = getpid()};
    if (!load_topology(&self)) {
        hc_log("launch: can't read this machine's topology: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    int size = job->options.local_ranks ? job->options.local_ranks : self.cores;
    if (size > HIERCOLL_LOCAL_RANK_LIMIT)
        size = HIERCOLL_LOCAL_RANK_LIMIT;
    if (hc_board_create(&self.board, size)) {
        take_child_signal(&self);
        fork_ranks(&self);
        watch_ranks(&self);
        return_child_signal(&self);
        hc_board_destroy(&self.board);
    } else {
        hc_log("launch: can't map memory for %d ranks: %s", size, strerror(errno));
        self.status = EXIT_FAILURE;
    }
    hwloc_topology_destroy(self.topology);
    return self.status;
}
