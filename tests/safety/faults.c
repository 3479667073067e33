/* Fails each allocation, mapping, system call and host call of one rank in turn. Every rank must
 * then get right results, an agreed decline or an error, and nothing may hang or leak. No rank
 * leaves before the others have returned, so none learns of a failure from another's exit.
 *
 *     faults [--thorough] [STAGE]      HIERCOLL_NET=ucx in the environment takes UCX instead */
#include "tests/safety/inject.h"
#include "tests/safety/observe.h"
#include "tests/safety/work.h"
#include "tests/support/footprint.h"
#include "tests/support/job.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum { MOST_RANKS = 8, SMALL = 4, MEDIUM = 1200, LENT = 80000 };

struct shape {
    const char *nodes;
    int victim;
    bool lasting, no_transport, thorough;
};

struct trial {
    const struct stage *stage;
    const struct shape *shape;
    long number;
    struct fault fault;
    struct faulty faulty[MOST_RANKS];
    hiercoll_status set_up[MOST_RANKS], outcome[MOST_RANKS];
    atomic_int returned;
    const hiercoll_type *spaced;
};

struct stage {
    const char *name;
    hiercoll_status (*run)(struct test_rank *self, struct trial *trial);
    const char *setting;
    unsigned flags;
};

static hiercoll_status sum_on(hiercoll_context *context, size_t count)
{
    return work_run((struct work){context, HIERCOLL_ALLREDUCE, .count = count});
}

static hiercoll_status set_up(struct test_rank *self, struct trial *)
{
    return sum_on(self->world, SMALL);
}

static hiercoll_status use_and_destroy(hiercoll_context *context)
{
    hiercoll_status status = sum_on(context, SMALL);
    hiercoll_context_destroy(context);
    return status;
}

static hiercoll_status create(struct test_rank *self, struct trial *trial)
{
    static const int ranks[MOST_RANKS] = {0, 1, 2, 3, 4, 5, 6, 7};
    struct fabric_group group = {self->fabric, self->rank, self->size, .id = 1};
    struct faulty faulty = {&trial->fault, .exchange = fabric_exchange(&group)};
    hiercoll_context_options options = {sizeof options, self->size, ranks,
                                        faulty_exchange(&faulty)};
    hiercoll_context *context;
    hiercoll_status status = hiercoll_context_create(self->runtime, &options, &context);
    return status ? status : use_and_destroy(context);
}

static hiercoll_status split(struct test_rank *self, struct trial *)
{
    hiercoll_context *context;
    hiercoll_status status = hiercoll_context_split(self->world, 0, -self->rank, &context);
    return status ? status : use_and_destroy(context);
}

static hiercoll_status prepare(struct test_rank *self, struct trial *)
{
    struct work work = {self->world, HIERCOLL_ALLREDUCE, .count = SMALL};
    hiercoll_request *request;
    work_begin(&work);
    hiercoll_status status = hiercoll_prepare(self->world, &work.call, &request);
    for (int i = 0; i < 2 && !status; i++) {
        REQUIRE(hiercoll_restart(request) == HIERCOLL_OK);
        status = hiercoll_wait(request);
    }
    hiercoll_request_free(request);
    return work_end(&work, status);
}

static hiercoll_status blocking(struct test_rank *self, struct trial *trial)
{
    const struct work works[] = {
        {self->world, HIERCOLL_BCAST, .count = SMALL},
        {self->world, HIERCOLL_ALLREDUCE, .count = MEDIUM, .spaced = trial->spaced},
        {self->world, HIERCOLL_GATHER, .count = MEDIUM / 4},
        {self->world, HIERCOLL_ALLTOALL, .count = SMALL, .spaced = trial->spaced},
    };
    hiercoll_status status = HIERCOLL_OK;
    for (size_t i = 0; i < COUNT_OF(works) && !status; i++)
        status = work_run(works[i]);
    if (status)
        REQUIRE(hiercoll_barrier(self->world) == status);
    return status;
}

/* Each is started while the one before it is under way. */
static hiercoll_status nonblocking(struct test_rank *self, struct trial *trial)
{
    struct work works[] = {
        {self->world, HIERCOLL_ALLREDUCE, .count = MEDIUM / 4, .spaced = trial->spaced},
        {self->world, HIERCOLL_SCAN, .count = SMALL},
        {self->world, HIERCOLL_ALLGATHER, .count = SMALL},
    };
    hiercoll_request *requests[COUNT_OF(works)];
    hiercoll_status statuses[COUNT_OF(works)], first = HIERCOLL_OK;
    for (size_t i = 0; i < COUNT_OF(works); i++) {
        work_begin(&works[i]);
        statuses[i] = hiercoll_start(self->world, &works[i].call, &requests[i]);
    }
    for (size_t i = 0; i < COUNT_OF(works); i++) {
        hiercoll_status status =
            work_end(&works[i], statuses[i] ? statuses[i] : work_await(requests[i]));
        REQUIRE(status || !first);
        first = first ? first : status;
    }
    return first;
}

static hiercoll_status lend(struct test_rank *self, struct trial *trial)
{
    if (trial->fault.lasting) /* the test itself would have no buffers */
        inject(nullptr);
    return work_run((struct work){self->world, HIERCOLL_BCAST, .count = LENT, .special = true});
}

static const struct stage stages[] = {
    {"set-up", set_up, "HIERCOLL_ALGORITHMS=barrier=dissemination", 0},
    {"create", create, nullptr, 0},
    {"split", split, nullptr, 0},
    {"prepare", prepare, nullptr, HIERCOLL_THREADS},
    {"blocking", blocking, "HIERCOLL_SEGMENT=4k", 0},
    {"nonblocking", nonblocking, nullptr, HIERCOLL_BACKSTOP},
    {"checked", nonblocking, "HIERCOLL_CHECK=1", 0},
    {"lend", lend, nullptr, 0},
};

/* Only on one node can a rank with no memory at all still tell the others. */
static const struct shape shapes[] = {
    {"aaa", .victim = 0},
    {"aab", .victim = 2},
    {"aabb", .victim = 0},
    {"aa", 1, .lasting = true, .no_transport = true},
    {"aaa", .victim = 2, .thorough = true},
    {"aaa", 0, .lasting = true, .thorough = true},
    {"aaa", 1, .no_transport = true, .thorough = true},
    {"abab", .victim = 3, .thorough = true},
    {"abcde", .victim = 0, .thorough = true},
    {"abcde", .victim = 3, .thorough = true},
    {"aaabccc", .victim = 4, .thorough = true},
};

static void arm(const struct test_rank *self, struct trial *trial)
{
    if (self->rank == trial->shape->victim)
        inject(&trial->fault);
}

static void adjust(struct test_rank *self, hiercoll_runtime_options *options)
{
    struct trial *trial = self->user;
    struct faulty *faulty = &trial->faulty[self->rank];
    *faulty = (struct faulty){&trial->fault, options->host, options->exchange};
    options->host = faulty_host(faulty);
    options->exchange = faulty_exchange(faulty);
    if (trial->shape->no_transport)
        options->host.send = nullptr, options->host.receive = nullptr;
    test_note("%s on %s: rank %d, with call %ld of rank %d failing", trial->stage->name,
              trial->shape->nodes, self->rank, trial->number, trial->shape->victim);
    if (trial->stage->run == set_up)
        arm(self, trial);
}

static void run_rank(struct test_rank *self)
{
    struct trial *trial = self->user;
    trial->set_up[self->rank] = self->status;
    if (trial->stage->run != set_up)
        REQUIRE(self->runtime);
    arm(self, trial);
    trial->outcome[self->rank] = self->runtime ? trial->stage->run(self, trial) : self->status;
    inject(nullptr);
    const hiercoll_host *host = &trial->faulty[self->rank].host;
    for (trial->returned++; trial->returned < self->size; sched_yield())
        host->progress(host->self);
}

/* Whether the job got through unharmed. */
static bool judge(const struct trial *trial, int size)
{
    bool unharmed = true;
    for (int rank = 0; rank < size; rank++) {
        hiercoll_status outcome = trial->outcome[rank];
        REQUIRE(trial->set_up[rank] == trial->set_up[0] || trial->fault.exchange_lost);
        REQUIRE((outcome == HIERCOLL_NOT_SUPPORTED) ==
                (trial->outcome[0] == HIERCOLL_NOT_SUPPORTED));
        REQUIRE(outcome != HIERCOLL_ERR_ARGUMENT && (trial->fault.call || !outcome));
        unharmed &= !outcome;
    }
    REQUIRE(unharmed || trial->outcome[0] == HIERCOLL_NOT_SUPPORTED || messages_with("") > 0);
    return unharmed;
}

static long sweep(const struct stage *stage, const struct shape *shape, const hiercoll_type *spaced)
{
    const char *settings[] = {shape->no_transport ? "HIERCOLL_NET=host" : "HIERCOLL_SHM=1",
                              stage->setting, nullptr};
    long descriptors = footprint_now().descriptors, unharmed = 0;
    for (long number = 1;; number++) {
        struct trial trial = {
            stage, shape, number, {number, .lasting = shape->lasting}, .spaced = spaced};
        long allocations = outstanding_allocations();
        messages_forget();
        /* A rank whose set-up fails is gone, and can't wait to finish an unbuffered send. */
        test_run_job(&(struct test_job){.nodes = shape->nodes,
                                        .settings = settings,
                                        .flags = stage->flags,
                                        .unbuffered = stage->run != set_up,
                                        .faulty = true,
                                        .seconds = 30,
                                        .adjust = adjust,
                                        .user = &trial},
                     run_rank);
        test_note("%s on %s: call %ld of rank %d, %s, failed", stage->name, shape->nodes, number,
                  shape->victim, trial.fault.call ? trial.fault.call : "none");
        unharmed += judge(&trial, (int)strlen(shape->nodes));
        REQUIRE(outstanding_allocations() == allocations);
        if (trial.fault.call)
            continue;
        REQUIRE(footprint_now().descriptors == descriptors || getenv("HIERCOLL_NET"));
        printf("%-12s %-8s rank %d: %3ld faults, %3ld without harm\n", stage->name, shape->nodes,
               shape->victim, number - 1, unharmed - 1);
        return number - 1;
    }
}

int main(int count, char **arguments)
{
    bool thorough = count > 1 && strcmp(arguments[1], "--thorough") == 0;
    const char *only = arguments[1 + thorough];
    const hiercoll_type *spaced;
    long faults = 0;
    setenv("HWLOC_SYNTHETIC", "pu:1", 1); /* reading the real one is most of a job's time */
    clock_hurry(500);
    REQUIRE(!hiercoll_type_resized(HIERCOLL_INT64, 0, 2 * sizeof(int64_t), &spaced));
    for (const struct stage *stage = stages; stage < stages + COUNT_OF(stages); stage++)
        for (const struct shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++)
            if ((thorough || !shape->thorough) && (!only || strcmp(only, stage->name) == 0))
                faults += sweep(stage, shape, spaced);
    hiercoll_type_free(spaced);
    printf("%ld faults in all\n", faults);
    return faults == 0;
}
