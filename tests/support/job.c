#include "tests/support/job.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct thread {
    pthread_t id;
    struct test_rank self;
    void (*body)(struct test_rank *self);
};

static void create_runtime(struct test_rank *self, struct fabric_group *everyone)
{
    const struct test_job *job = self->job;
    char node[2] = "a";
    if (job->nodes)
        node[0] = job->nodes[self->rank];
    hiercoll_runtime_options options = {.struct_size = sizeof options,
                                        .rank = self->rank,
                                        .size = self->size,
                                        .flags = job->flags,
                                        .exchange = fabric_exchange(everyone),
                                        .settings = job->settings,
                                        .node_name = node};
    if (!job->no_host)
        options.host = fabric_host(self->fabric, self->rank);
    if (job->adjust)
        job->adjust(self, &options);
    self->status = hiercoll_runtime_create(&options, &self->runtime);
    if (self->status == HIERCOLL_OK)
        self->world = hiercoll_runtime_world(self->runtime);
    else if (job->faulty)
        self->runtime = nullptr;
    else
        test_fail("set-up: %s", hiercoll_status_string(self->status));
}

static void *run_rank(void *argument)
{
    struct thread *thread = argument;
    struct test_rank *self = &thread->self;
    struct fabric_group everyone = {.fabric = self->fabric,
                                    .rank = self->rank,
                                    .size = self->size,
                                    .blocking = self->job->no_host};
    unsigned seconds = self->job->seconds ? self->job->seconds : 60;
    test_note("rank %d of %d", self->rank, self->size);
    test_watch(seconds);
    create_runtime(self, &everyone);
    thread->body(self);
    test_watch(seconds);
    if (self->runtime)
        hiercoll_runtime_destroy(self->runtime);
    test_watch(0);
    return nullptr;
}

void test_run_job(const struct test_job *job, void (*body)(struct test_rank *self))
{
    int size = job->nodes ? (int)strlen(job->nodes) : job->ranks;
    struct fabric *fabric = fabric_create(size, job->unbuffered);
    struct thread *threads = test_allocate((size_t)size, sizeof *threads);
    for (int rank = 0; rank < size; rank++) {
        threads[rank].self = (struct test_rank){
            .rank = rank, .size = size, .fabric = fabric, .job = job, .user = job->user};
        threads[rank].body = body;
        REQUIRE(pthread_create(&threads[rank].id, nullptr, run_rank, &threads[rank]) == 0);
    }
    for (int rank = 0; rank < size; rank++)
        pthread_join(threads[rank].id, nullptr);
    free(threads);
    size_t unmatched = fabric_destroy(fabric);
    if (unmatched && !job->faulty)
        test_fail("%zu sends and receives were never matched", unmatched);
}
