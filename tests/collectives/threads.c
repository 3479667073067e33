/* The suite through the C API, on ranks that are threads, with node layouts and settings drawn from
 * the seed. */
#include "algorithms/select.h"
#include "tests/collectives/api_backend.h"
#include "tests/collectives/suite.h"
#include "tests/support/job.h"

#include <string.h>

enum { MOST_RANKS = 128, MOST_SETTINGS = 12 };

struct plan {
    struct test_job job;
    char nodes[MOST_RANKS + 1];
    const char *settings[MOST_SETTINGS]; /* the first is `rules` */
    char rules[1024];
    struct options options;
    const struct test *test;
};

static void draw_nodes(struct plan *plan, struct random *random, int ranks)
{
    int kind = random_between(random, 0, 5), width = random_between(random, 2, 4);
    for (int rank = 0; rank < ranks && rank < MOST_RANKS; rank++) {
        int anywhere = random_between(random, 0, width - 1);
        const int nodes[] = {0, 0, rank, rank / width, rank % width, anywhere};
        plan->nodes[rank] = (char)('a' + nodes[kind] % 26);
    }
}

/* The `index`th algorithm that serves `collective`, or NULL. */
static const char *algorithm_name(hiercoll_collective collective, size_t index)
{
    for (size_t i = 0; hc_algorithms[i]; i++)
        if (hc_algorithms[i]->serves & HC_SERVES(collective) && index-- == 0)
            return hc_algorithms[i]->name;
    return nullptr;
}

static void force(struct plan *plan, hiercoll_collective collective, const char *name)
{
    size_t used = strlen(plan->rules);
    snprintf(plan->rules + used, sizeof plan->rules - used, "%s%s=%s",
             used ? "," : "HIERCOLL_ALGORITHMS=", collectives[collective].name, name);
}

static void draw_algorithms(struct plan *plan, struct random *random)
{
    EACH_COLLECTIVE (collective, &plan->options) {
        size_t count = 0;
        while (algorithm_name(collective, count))
            count++;
        if (count > 0)
            force(plan, collective, algorithm_name(collective, random_below(random, count)));
    }
}

/* Small fans, chunks and segments give small cases many levels and segments. */
static void draw_settings(struct plan *plan, struct random *random)
{
    static const struct {
        size_t one_in;
        const char *choices[4];
    } table[] = {
        {2, {"HIERCOLL_FAN=2", "HIERCOLL_FAN=2", "HIERCOLL_FAN=3", "HIERCOLL_FAN=4"}},
        {2, {"HIERCOLL_CHUNK=64", "HIERCOLL_CHUNK=200", "HIERCOLL_CHUNK=1k", "HIERCOLL_CHUNK=4k"}},
        {2,
         {"HIERCOLL_SEGMENT=100", "HIERCOLL_SEGMENT=256", "HIERCOLL_SEGMENT=1k",
          "HIERCOLL_SEGMENT=8k"}},
        {10, {"HIERCOLL_SHM=0"}},
        {6, {"HIERCOLL_REPRODUCIBLE=1"}},
        {6, {"HIERCOLL_CHECK=1"}},
        {12, {"HIERCOLL_PROGRESS_THREAD=1"}},
        /* These move the thresholds between algorithms down to small sizes, or far up. */
        {2,
         {"HIERCOLL_NET_BANDWIDTH=1Mbit", "HIERCOLL_NET_BANDWIDTH=100Mbit",
          "HIERCOLL_NET_LATENCY=10ns", "HIERCOLL_NET_LATENCY=1ms"}},
    };
    const char **next = plan->settings + 1;
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        size_t choice = random_below(random, table[i].choices[1] ? 4 : 1);
        if (!random_one_in(random, table[i].one_in))
            continue;
        *next++ = table[i].choices[choice];
        if (i == 1 || i == 2) /* or a few megabytes would be a million segments */
            plan->options.most_bytes =
                plan->options.most_bytes > 1 << 16 ? 1 << 16 : plan->options.most_bytes;
    }
}

static void draw_job(struct plan *plan, uint64_t number)
{
    static const unsigned flags[] = {
        0, 0, 0, HIERCOLL_THREADS, HIERCOLL_BACKSTOP, HIERCOLL_THREADS | HIERCOLL_BACKSTOP};
    const struct options *options = &plan->options;
    struct random random = random_for(options->seed, number, UINT64_MAX - 1);
    int ranks = random_one_in(&random, 12) ? random_between(&random, 10, 17)
                                           : random_between(&random, 1, 9);
    draw_nodes(plan, &random, options->ranks ? options->ranks : ranks);
    draw_settings(plan, &random);
    plan->job.flags = RANDOM_PICK(&random, flags);
    plan->job.unbuffered = random_one_in(&random, 2);
    if (random_one_in(&random, 2))
        draw_algorithms(plan, &random);
}

static void run_rank(struct test_rank *self)
{
    const struct plan *plan = self->user;
    struct api_group world = api_world(self->world, self->fabric, plan->job.flags);
    REQUIRE(suite_run(plan->test, &world.group, &plan->options));
}

static void run_plan(struct plan *plan)
{
    plan->job.nodes = plan->options.nodes ? plan->options.nodes : plan->nodes;
    plan->settings[0] = plan->rules;
    plan->job.settings = plan->settings + !plan->rules[0];
    plan->job.user = plan;
    if (plan->options.threads)
        plan->job.flags |= HIERCOLL_THREADS;
    char *end = stpcpy(stpcpy(plan->options.job, " on nodes "), plan->job.nodes);
    for (const char *const *setting = plan->job.settings; *setting; setting++)
        end = stpcpy(stpcpy(end, " "), *setting);
    sprintf(end, ", flags %u%s", plan->job.flags, plan->job.unbuffered ? ", unbuffered" : "");
    if (plan->options.verbose)
        printf("%s%s\n", plan->test->name, plan->options.job);
    test_run_job(&plan->job, run_rank);
}

/* Each epoch has a job of its own, but a soak keeps one to see whether it grows. */
static void run_random(const struct test *test, const struct options *options)
{
    size_t number = options->first, last = options->seconds ? SIZE_MAX : number + options->cases;
    double deadline = test_seconds() + options->seconds;
    while (number < last && (!options->seconds || test_seconds() < deadline)) {
        struct plan plan = {.options = *options, .test = test};
        draw_job(&plan, options->soak ? 0 : number / EPOCH);
        if (options->soak) {
            run_plan(&plan);
            return;
        }
        size_t end = number - number % EPOCH + EPOCH;
        plan.options.seconds = 0;
        plan.options.first = number;
        plan.options.cases = (end < last ? end : last) - number;
        run_plan(&plan);
        number += plan.options.cases;
    }
    printf("%zu cases passed\n", number - options->first);
}

/* Default settings, so that the environment can choose them. */
static void run_named(const struct test *test, const struct options *options)
{
    static const struct {
        const char *nodes;
        unsigned flags;
    } shapes[] = {
        {"aa", 0},
        {"aaaaa", HIERCOLL_THREADS | HIERCOLL_BACKSTOP},
        {"aaabcc", 0},
        {"aba", HIERCOLL_BACKSTOP},
        /* The rest are for --thorough. */
        {"aab", 0},
        {"abb", 0},
        {"a", 0},
        {"aaa", 0},
        {"aaaaaaaa", 0},
        {"abcde", 0},
        {"abcabcab", HIERCOLL_THREADS | HIERCOLL_BACKSTOP},
    };
    size_t count = options->thorough ? COUNT_OF(shapes) : 4;
    if (options->nodes || options->ranks || test->needs & ON_DEMAND)
        count = 1;
    for (size_t i = 0; i < count; i++) {
        struct plan plan = {.options = *options, .test = test};
        plan.job = (struct test_job){.flags = shapes[i].flags, .unbuffered = true};
        if (options->ranks)
            memset(plan.nodes, 'a', (size_t)options->ranks);
        else
            snprintf(plan.nodes, sizeof plan.nodes, "%s", shapes[i].nodes);
        run_plan(&plan);
    }
}

/* The nth job forces every collective's nth algorithm. */
static void run_forced(const struct test *test, const struct options *options)
{
    static const char *const shapes[] = {"aaaaa", "abcde", "abbbcc", "ababa", "aabbccdd", "aa"};
    for (size_t index = 0;; index++) {
        struct plan plan = {.options = *options, .test = test};
        plan.options.collectives = 0;
        EACH_COLLECTIVE (collective, options)
            if (algorithm_name(collective, index)) {
                force(&plan, collective, algorithm_name(collective, index));
                plan.options.collectives |= 1U << collective;
            }
        if (!plan.rules[0])
            return;
        for (size_t i = 0; i < COUNT_OF(shapes); i++) {
            snprintf(plan.nodes, sizeof plan.nodes, "%s", shapes[i]);
            plan.job.unbuffered = true;
            plan.settings[1] = i % 2 ? "HIERCOLL_SEGMENT=2k" : "HIERCOLL_FAN=3";
            run_plan(&plan);
        }
    }
}

int main(int argc, char **argv)
{
    struct options options = options_parse(argc, argv);
    if (options.ranks > MOST_RANKS || (options.nodes && strlen(options.nodes) > MOST_RANKS))
        test_fail("the reference is exact for at most %d ranks", MOST_RANKS);
    const struct test *test;
    for (int i = 0; (test = suite_test(&options, i)); i++)
        if (test->run == random_cases)
            run_random(test, &options);
        else if (strcmp(test->name, "forced_algorithms") == 0)
            run_forced(test, &options);
        else
            run_named(test, &options);
    return 0;
}
