/* Calls that collective libraries have got wrong: split decisions, datatypes, ops and sizes. */
#include "tests/collectives/suite.h"

#include <stdlib.h>

/* Elements of 4 bytes: in a flag's cache line, in a slot, in a block, in several, and
 * (only with --thorough) in many segments. */
static const size_t size_classes[] = {2, 100, 1500, 20000, 300000};

/* With the next seed, root and mode. */
static void run_varied(struct group *group, struct spec spec, struct random *random)
{
    spec = vary(group, spec, random);
    spec.mode = (enum mode)random_below(random, MODES);
    trial_run(group, &spec);
}

static void run_at_every_root(struct group *group, struct spec spec, struct random *random)
{
    for (int root = 0; root < (has_root(spec.collective) ? group->size : 1); root++) {
        spec.seed = random_next(random);
        spec.mode = (enum mode)random_below(random, MODES);
        spec.root = root;
        trial_run(group, &spec);
    }
}

/* For jobs in which hiercoll may decline, and the host's own collectives must pass. */
static void simple_calls(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options)
        for (enum mode mode = 0; mode < MODES; mode++) {
            if (!(options->modes >> mode & 1))
                continue;
            struct spec spec = {collective, mode, INT32, .count = mode == BLOCKING ? 16384 : 5};
            spec.ignored = DECOYS;
            spec = vary(world, spec, &random);
            trial_run(world, &spec);
        }
}

static void strided_meets_plain(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options)
        for (size_t i = 0; i < 2 * (COUNT_OF(size_classes) - !options->thorough); i++) {
            struct spec spec = {collective, .element = INT32, .count = size_classes[i / 2],
                                .derived = true};
            spec.op = backend.reduces_derived_types ? SUM : BLEND;
            spec.styles[i % 2] = STRIDED;
            spec.styles[1 - i % 2] = PLAIN;
            run_varied(world, spec, &random);
        }
}

static void ignored_arguments(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options)
        for (int i = 0; i < 8; i++)
            run_varied(world,
                       (struct spec){collective, .element = INT32, .count = i & 4 ? 9000 : 3,
                                     .in_place = i & 1, .ignored = i & 2 ? DECOYS : NULLS},
                       &random);
}

static void nothing_meets_megabytes(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options)
        for (int i = 0; i < 3 && collectives[collective].varies; i++)
            run_varied(world,
                       (struct spec){collective, .element = DOUBLE, .count = i ? 500 : 270000,
                                     .skew = i == 2 ? MOSTLY_EMPTY : ONE_LARGE,
                                     .empty_types = true},
                       &random);
}

/* After enough repeats the same call comes with other buffers, and then with one thing changed. */
static void calls_that_keep_coming_back(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options)
        for (enum mode mode = 0; mode < MODES; mode++) {
            if (!(options->modes >> mode & 1) || (world->is_slow && !random_one_in(&random, 12)))
                continue;
            struct spec spec = {.collective = collective, .mode = mode}, changed;
            spec_draw(&spec, &random, world->size, random_one_in(&random, 4) ? 200000 : 4000);
            spec.derived = spec.free_early = false;
            spec.grain = 1;
            changed = random_one_in(&random, 2) ? vary(world, spec, &random) : spec;
            changed.in_place ^= changed.seed == spec.seed;
            struct trial *trials[] = {trial_create(world, &spec), trial_create(world, &spec),
                                      trial_create(world, &changed)};
            for (int i = -20; i < 6; i++) {
                trial_start(trials[i < 0 ? 0 : i % 3]);
                trial_finish(trials[i < 0 ? 0 : i % 3]);
            }
            for (size_t i = 0; i < COUNT_OF(trials); i++)
                trial_destroy(trials[i]);
        }
}

/* Some hosts drop a call with count 0 but pass on one with an empty type. */
static void empty_calls_leave_no_trace(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options)
        for (int i = 0; i < 6; i++)
            run_varied(world,
                       (struct spec){collective, .element = INT32, .count = i % 3 == 2 ? 4 : 0,
                                     .empty_types = true},
                       &random);
}

/* Allocators hand the freed handles out again, for another layout, op or membership. */
static void handles_freed_and_reused(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options)
        for (int i = 0; i < 8; i++)
            run_varied(world,
                       (struct spec){collective, .element = INT32, .op = i % 2 ? AFFINE : BLEND,
                                     .count = i < 6 ? 1 : 6000, .derived = true,
                                     .styles = {NESTED, NESTED}, .free_early = true},
                       &random);
    for (int i = 0; i < (world->is_slow ? 2 : 12); i++) {
        struct group *group =
            group_split(world, i % 3 == 2 && world->rank % 2, (world->rank + i) % world->size);
        warm_up(group);
        struct spec spec = {i % 2 ? HIERCOLL_ALLGATHER : HIERCOLL_SCAN, NONBLOCKING, INT32,
                            .count = 30000, .seed = (uint64_t)i};
        struct trial *trial = trial_create(group, &spec);
        trial_start(trial);
        group_free(group);
        trial_finish(trial);
        trial_destroy(trial);
    }
}

static void awkward_types(struct group *world, const struct options *options)
{
    static const enum element awkward[] = {RECORD, MATRIX, INT16_INT32, DOUBLE_INT32, UINT8};
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options)
        for (enum style style = STRIDED; style < STYLES; style++) {
            struct spec spec = {collective,      .op = AFFINE,
                                .grain = 6,      .skew = RANDOM_SHARES,
                                .derived = true, .styles = {style, ANY_STYLE},
                                .fenced = true};
            spec.element = RANDOM_PICK(&random, awkward);
            spec.count = random_one_in(&random, 4) ? 6000 : 12;
            spec.in_place = random_one_in(&random, 3);
            run_varied(world, spec, &random);
        }
}

/* The operands hold negatives, top bits, overflow, truths other than 1, and ties. */
static void every_op_on_every_type(struct group *world, const struct options *options)
{
    static const hiercoll_collective others[] = {HIERCOLL_REDUCE, HIERCOLL_REDUCE_SCATTER,
                                                 HIERCOLL_REDUCE_SCATTER_BLOCK, HIERCOLL_SCAN,
                                                 HIERCOLL_EXSCAN};
    struct random random = {options->seed};
    for (enum op op = 0; op <= MAXLOC; op++)
        for (enum element element = 0; element < ELEMENTS; element++) {
            if (!op_applies(op, element) || !backend.has_element(element))
                continue;
            struct spec spec = {HIERCOLL_ALLREDUCE, .element = element, .op = op, .count = 1001};
            run_varied(world, spec, &random);
            spec.collective = RANDOM_PICK(&random, others);
            spec.count = (size_t)random_between(&random, 1, 70);
            run_varied(world, spec, &random);
        }
}

/* Evens before odds: ranks that were dealt in turn come to be in blocks, and the other way round.
 */
static struct group *regroup(struct group *world)
{
    struct group *group = group_split(world, 0, world->rank % 2);
    warm_up(group);
    return group;
}

static void matrices_multiply_in_rank_order(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    struct group *groups[] = {world, regroup(world)};
    EACH_COLLECTIVE (collective, options)
        for (int i = 0; i < 4 && collectives[collective].reduces; i++)
            run_at_every_root(groups[i % 2],
                              (struct spec){collective, .element = MATRIX, .op = MULTIPLY,
                                            .count = i < 2 ? 1 : 9000, .in_place = i == 3},
                              &random);
    group_free(groups[1]);
}

static void counts_around_segments(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options) {
        for (size_t count = 1; count <= (size_t)world->size + 1; count++)
            run_varied(world, (struct spec){collective, .element = DOUBLE, .count = count},
                       &random);
        for (int bits = 5; bits <= (options->thorough ? 20 : 16); bits++) {
            size_t edge = (size_t)random_between(&random, 1, 3) << bits;
            for (size_t count = edge - 1; count <= edge + 1; count += options->thorough ? 1 : 2)
                run_varied(world, (struct spec){collective, .element = UINT8, .count = count},
                           &random);
        }
    }
}

/* For HIERCOLL_ALGORITHMS: short vectors for long-vector algorithms, and calls they must refuse. */
static void forced_algorithms(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    size_t ranks = (size_t)world->size;
    EACH_COLLECTIVE (collective, options)
        for (size_t count = 1; count <= ranks + 4; count++) {
            struct spec spec = {collective, .element = INT64, .op = count % 3 ? SUM : AFFINE,
                                .count = count <= ranks + 1 ? count : 1000 + count};
            spec.in_place = random_one_in(&random, 3);
            spec.derived = random_one_in(&random, 3);
            spec.skew = (enum skew)random_below(&random, SKEWS);
            run_varied(world, spec, &random);
        }
}

static void in_place_on_permuted_ranks(struct group *world, const struct options *options)
{
    struct random random = {options->seed},
                  own = random_for(options->seed, (uint64_t)world->rank, 0);
    struct group *groups[] = {world, group_split(world, 0, random_between(&own, 0, 99))};
    warm_up(groups[1]);
    EACH_COLLECTIVE (collective, options)
        for (int i = 0; i < 4; i++)
            run_at_every_root(groups[i % 2],
                              (struct spec){collective, .element = INT64, .count = i < 2 ? 3 : 9001,
                                            .skew = RANDOM_SHARES, .in_place = true},
                              &random);
    group_free(groups[1]);
}

static void restarts_read_the_buffer_anew(struct group *world, const struct options *options)
{
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options)
        for (int i = 0; i < 3; i++) {
            struct spec spec =
                vary(world,
                     (struct spec){collective, PERSISTENT, INT32, .count = i ? 9000 : 1,
                                   .in_place = i == 1, .derived = i == 2},
                     &random);
            struct trial *trial = trial_create(world, &spec);
            for (int run = 0; run < 4; run++) {
                trial_start(trial);
                trial_finish(trial);
            }
            trial_destroy(trial);
        }
}

/* In place where it can be, to halve the memory. Blocks of a row pass the limit only in total. */
static void run_huge(struct group *world, const struct options *options, enum element element,
                     size_t bytes)
{
    struct random random = {options->seed};
    EACH_COLLECTIVE (collective, options) {
        const struct collective_info *info = &collectives[collective];
        bool rows = info->send > ONE_BLOCK || info->receive > ONE_BLOCK;
        if (collective == HIERCOLL_ALLTOALLW && !backend.has_large_counts)
            continue; /* its displacements are ints that count bytes */
        size_t count = bytes / elements[element].size / (rows ? (size_t)world->size : 1) + 12345;
        run_varied(world,
                   (struct spec){collective, .element = element, .count = count, .in_place = true},
                   &random);
    }
}

static void over_2_gib(struct group *world, const struct options *options)
{
    run_huge(world, options, INT32, (size_t)1 << 31);
}

static void over_4_gib(struct group *world, const struct options *options)
{
    run_huge(world, options, INT64, (size_t)1 << 32);
}

static void over_4_billion_elements(struct group *world, const struct options *options)
{
    run_huge(world, options, UINT8, (size_t)1 << 32);
}

const struct test data_tests[] = {
    TEST(simple_calls, 0),
    TEST(strided_meets_plain, 0),
    TEST(ignored_arguments, 0),
    TEST(nothing_meets_megabytes, 0),
    TEST(calls_that_keep_coming_back, 0),
    TEST(empty_calls_leave_no_trace, 0),
    TEST(handles_freed_and_reused, 0),
    TEST(awkward_types, 0),
    TEST(every_op_on_every_type, 0),
    TEST(matrices_multiply_in_rank_order, 0),
    TEST(counts_around_segments, 0),
    TEST(in_place_on_permuted_ranks, 0),
    TEST(restarts_read_the_buffer_anew, 0),
    TEST(forced_algorithms, ON_DEMAND),
    TEST(over_2_gib, ON_DEMAND),
    TEST(over_4_gib, ON_DEMAND),
    TEST(over_4_billion_elements, ON_DEMAND | LARGE_COUNTS),
    {},
};
