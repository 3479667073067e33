/* The tests that every back end runs, and their command line. */
#ifndef HC_TESTS_COLLECTIVES_SUITE_H
#define HC_TESTS_COLLECTIVES_SUITE_H

#include "tests/collectives/trial.h"
#include "tests/support/watch.h"

enum { EPOCH = 20 }; /* random cases that share their groups and, as threads, their job */

struct options {
    const char *program;
    uint64_t seed;
    size_t first, cases; /* of the random test */
    double seconds;      /* if set, it runs this long instead */
    size_t most_bytes;
    unsigned collectives, modes; /* bit sets */
    bool soak, verbose, threads;
    bool thorough; /* the named tests run at full length */
    int ranks;     /* for the back ends that start their own */
    const char *nodes;
    char **names;
    int name_count;
    char repeat[256]; /* the options that shape random cases, as given */
    char job[1536];   /* what the back end drew, for failures */
};

struct test {
    const char *name;
    void (*run)(struct group *world, const struct options *options);
    enum { MESSAGES = 1, THREADS = 2, ON_DEMAND = 4, LARGE_COUNTS = 8 } needs;
};

#define TEST(function, needs) {#function, function, needs}

/* Each ends with an empty row. */
extern const struct test data_tests[], bits_tests[], progress_tests[], life_cycle_tests[];

/* Exits on a bad command line, --help and --list. */
struct options options_parse(int argc, char **argv);

/* The `index`th of the tests asked for, or NULL. With no names, that is the random test. */
const struct test *suite_test(const struct options *options, int index);
/* False if the back end can't run it; rank 0 then says why. */
bool suite_run(const struct test *test, struct group *world, const struct options *options);

/* Returns the exit status. Rank 0 prints its calls, to be held against HIERCOLL_REPORT. */
int suite_run_all(struct group *world, const struct options *options);

void random_cases(struct group *world, const struct options *options);

/* ---- For the tests ---- */

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#define EACH_COLLECTIVE(name, options)                                                             \
    for (hiercoll_collective name = 0; name < HIERCOLL_COLLECTIVE_COUNT; (name)++)                 \
        if ((options)->collectives >> (name) & 1)
// NOLINTEND(bugprone-macro-parentheses)

/* A copy of `spec` with a seed and a root of its own, which are equal on all ranks. */
struct spec vary(const struct group *group, struct spec spec, struct random *random);

/* Blocking calls on plain buffers. */
void plain_barrier(struct group *group);
void plain_bcast(struct group *group, void *data, size_t bytes, int root);
void plain_call(struct group *group, hiercoll_call call, enum element element, enum op op);
int64_t plain_sum(struct group *group, int64_t mine);

/* An adapter leaves a new group to the host until it has seen real use. */
void warm_up(struct group *group);

#endif
