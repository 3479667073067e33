/* The seeded differential test. A case is a few calls in flight at once, on up to three groups. */
#include "tests/collectives/soak.h"
#include "tests/collectives/suite.h"

#include <sched.h>
#include <stdlib.h>

enum { GROUPS = 3, MOST_CALLS = 6 };

struct run {
    const struct options *options;
    struct group *groups[GROUPS]; /* the world, a permutation of it, and a part of it */
    struct soak soak;
};

struct batch {
    int count;
    struct trial *trials[MOST_CALLS];
    enum mode modes[MOST_CALLS];
    struct random own; /* differs between ranks */
};

static int draw_member(struct random *random, unsigned set)
{
    for (;;) {
        int member = random_between(random, 0, 31);
        if (set >> member & 1)
            return member;
    }
}

static void create_batch(struct batch *batch, const struct run *run, struct random *common)
{
    const struct options *options = run->options;
    batch->count = random_one_in(common, 2) ? 1 : random_between(common, 2, MOST_CALLS);
    for (int i = 0; i < batch->count; i++) {
        struct spec spec = {.collective =
                                (hiercoll_collective)draw_member(common, options->collectives),
                            .mode = (enum mode)draw_member(common, options->modes)};
        struct group *group = run->groups[random_below(common, GROUPS + 1) % GROUPS];
        /* The parts of a split differ in size, so their draws must not disturb the common ones. */
        spec_draw(&spec, &(struct random){random_next(common)}, group->size, options->most_bytes);
        if (options->verbose && run->groups[0]->rank == 0) {
            spec_print(stdout, &spec);
            printf(" on %d ranks\n", group->size);
            fflush(stdout);
        }
        batch->modes[i] = spec.mode;
        batch->trials[i] = trial_create(group, &spec);
    }
}

static void start(struct run *run, struct trial *trial)
{
    if (run->options->soak)
        soak_disturb(&run->soak);
    trial_start(trial);
}

/* Persistent calls start in an order of each rank's own, some before the others and some after. */
static void start_batch(struct batch *batch, struct run *run, const bool *wanted)
{
    int order[MOST_CALLS] = {}, early = random_between(&batch->own, 0, batch->count);
    random_order(&batch->own, order, batch->count);
    for (int i = 0; i < early; i++)
        if (wanted[order[i]] && batch->modes[order[i]] == PERSISTENT)
            start(run, batch->trials[order[i]]);
    for (int i = 0; i < batch->count; i++)
        if (wanted[i] && batch->modes[i] != PERSISTENT)
            start(run, batch->trials[i]);
    for (int i = early; i < batch->count; i++)
        if (wanted[order[i]] && batch->modes[order[i]] == PERSISTENT)
            start(run, batch->trials[order[i]]);
}

static void finish_batch(struct batch *batch, const bool *wanted)
{
    int order[MOST_CALLS] = {};
    random_order(&batch->own, order, batch->count);
    for (int i = 0; i < batch->count; i++) {
        if (!wanted[order[i]])
            continue;
        if (random_one_in(&batch->own, 3))
            while (!trial_test(batch->trials[order[i]]))
                sched_yield();
        trial_finish(batch->trials[order[i]]);
    }
}

static void run_case(struct run *run, size_t number)
{
    const struct options *options = run->options;
    int rank = run->groups[0]->rank;
    trial_set_context(
        "in case %zu of seed %ju, world rank %d%s\n  rerun it with: %s%s --seed %ju --first "
        "%zu --cases 1 (with the cases before it: --first %zu --cases %zu)",
        number, (uintmax_t)options->seed, rank, options->job, options->program, options->repeat,
        (uintmax_t)options->seed, number, number - number % EPOCH, number % EPOCH + 1);
    struct random common = random_for(options->seed, number, 0);
    struct batch batch = {.own = random_for(options->seed, number, (uint64_t)rank + 1)};
    create_batch(&batch, run, &common);
    /* Repeats meet cached plans, and restart persistent calls with new data. */
    for (int round = 0, rounds = random_between(&common, 1, 3); round < rounds; round++) {
        bool wanted[MOST_CALLS] = {};
        for (int i = 0; i < batch.count; i++)
            wanted[i] = round == 0 || !random_one_in(&common, 4);
        start_batch(&batch, run, wanted);
        finish_batch(&batch, wanted);
    }
    for (int i = 0; i < batch.count; i++)
        trial_destroy(batch.trials[i]);
}

static void run_epoch(struct run *run, size_t first, size_t end)
{
    struct group *world = run->groups[0];
    struct random own = random_for(~run->options->seed, first / EPOCH, (uint64_t)world->rank);
    run->groups[1] = group_split(world, 0, random_between(&own, 0, 99));
    int color = random_one_in(&own, 4);
    run->groups[2] = group_split(world, color, random_between(&own, 0, 3));
    warm_up(run->groups[1]);
    warm_up(run->groups[2]);
    for (size_t number = first; number < end; number++)
        run_case(run, number);
    group_free(run->groups[1]);
    group_free(run->groups[2]);
}

void random_cases(struct group *world, const struct options *options)
{
    struct run run = {.options = options, .groups = {world}};
    if (options->soak)
        soak_begin(&run.soak, options->seed, world->rank);
    size_t number = options->first, last = options->seconds ? SIZE_MAX : number + options->cases;
    for (double progress = 0, began = test_seconds(); progress < 1 && number < last;) {
        size_t end = number - number % EPOCH + EPOCH;
        run_epoch(&run, number, end < last ? end : last);
        number = end < last ? end : last;
        progress = (double)(number - options->first) / (double)options->cases;
        if (options->seconds) {
            progress = (test_seconds() - began) / options->seconds;
            plain_bcast(world, &progress, sizeof progress, 0);
        }
        if (options->soak) { /* as threads, the others must have freed their buffers too */
            plain_barrier(world);
            soak_sample(&run.soak, progress);
            plain_barrier(world);
        }
    }
    if (options->soak)
        soak_end(&run.soak, world->rank == 0);
    if (world->rank == 0 && options->seconds)
        printf("%zu cases passed\n", number - options->first);
}
