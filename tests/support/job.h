/* A job whose ranks are threads, each with a runtime of its own on an in-memory host.
 *
 *     static void body(struct test_rank *self) { REQUIRE(hiercoll_barrier(self->world) == 0); }
 *     test_run_job(&(struct test_job){.nodes = "aabbb"}, body);
 *
 * Use REQUIRE in a body: cmocka's assertions work only on the main thread. */
#ifndef HC_TESTS_SUPPORT_JOB_H
#define HC_TESTS_SUPPORT_JOB_H

#include "tests/support/fabric.h"
#include "tests/support/watch.h"

struct test_rank;

struct test_job {
    const char *nodes;           /* one letter per rank, naming its node */
    int ranks;                   /* or, without `nodes`, this many on one node */
    const char *const *settings; /* "HIERCOLL_NAME=value", ended by NULL */
    unsigned flags;              /* of the runtimes */
    bool unbuffered;             /* see fabric_create */
    bool no_host;                /* the runtimes get only a blocking exchange */
    bool faulty;      /* the body runs even if set-up fails, and messages may stay unmatched */
    unsigned seconds; /* a rank that takes longer has hung; 0 means 60 */
    /* Optional. Changes one rank's options, on its thread, before its runtime is created. */
    void (*adjust)(struct test_rank *self, hiercoll_runtime_options *options);
    void *user;
};

struct test_rank {
    int rank, size;
    hiercoll_status status;    /* of set-up */
    hiercoll_runtime *runtime; /* destroyed after the body, unless that sets it to NULL */
    hiercoll_context *world;
    struct fabric *fabric;
    const struct test_job *job;
    void *user;
};

void test_run_job(const struct test_job *job, void (*body)(struct test_rank *self));

#endif
