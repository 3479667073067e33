#include "tests/collectives/suite.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: %s [OPTION...] [TEST...]\n"
    "Runs the named tests; 'named' is all that need no special set-up, and the default is "
    "'random'.\n"
    "  --list               print the names\n"
    "  --seed N             default 1\n"
    "  --cases N            how many random cases (default 200); --first N skips the earlier ones\n"
    "  --seconds S          run random cases for this long instead\n"
    "  --collectives A,B    only these\n"
    "  --modes A,B          only these of blocking, nonblocking and persistent\n"
    "  --most-bytes N       about the largest random buffer (default 4194304)\n"
    "  --soak               delay and stop ranks at random, and check that memory stays flat\n"
    "  --thorough           run the named tests at full length\n"
    "  --threads            ask for MPI_THREAD_MULTIPLE or HIERCOLL_THREADS\n"
    "  --verbose            print each random case\n"
    "  --ranks N            of threads or processes\n"
    "  --nodes aabbb        of threads: a letter per rank\n";

static const struct test random_tests[] = {{"random", random_cases, 0}, {}};

[[noreturn]] static void refuse(const char *what, const char *value)
{
    fprintf(stderr, "%s '%s'; see --help\n", what, value);
    exit(2);
}

/* The `index`th test of all, or NULL. */
static const struct test *known_test(int index)
{
    const struct test *tables[] = {random_tests, data_tests, bits_tests, progress_tests,
                                   life_cycle_tests};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct test *test = tables[i]; test->name; test++)
            if (index-- == 0)
                return test;
    return nullptr;
}

static bool is_named(const struct test *test, const char *name)
{
    if (strcmp(name, "named") == 0)
        return test != random_tests && !(test->needs & ON_DEMAND);
    return strcmp(name, test->name) == 0;
}

const struct test *suite_test(const struct options *options, int index)
{
    if (options->name_count == 0)
        return index == 0 ? random_tests : nullptr;
    for (int name = 0; name < options->name_count; name++) {
        const struct test *test;
        bool known = false;
        for (int i = 0; (test = known_test(i)); i++) {
            known |= is_named(test, options->names[name]);
            if (is_named(test, options->names[name]) && index-- == 0)
                return test;
        }
        if (!known)
            refuse("no such test:", options->names[name]);
    }
    return nullptr;
}

static uint64_t parse_number(const char *text)
{
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    if (end == text || *end || *text == '-')
        refuse("not a whole number:", text);
    return number;
}

static const char *collective_name(int index)
{
    return index < HIERCOLL_COLLECTIVE_COUNT ? collectives[index].name : nullptr;
}

static const char *mode_name(int index) { return index < MODES ? mode_names[index] : nullptr; }

static unsigned parse_set(const char *text, const char *(*name_of)(int index))
{
    unsigned set = 0;
    char *copy = strdup(text), *rest = copy;
    for (const char *word; (word = strsep(&rest, ","));) {
        int index = 0;
        while (name_of(index) && strcmp(name_of(index), word) != 0)
            index++;
        if (!name_of(index))
            refuse("unknown name", word);
        set |= 1U << index;
    }
    free(copy);
    return set;
}

static void apply_option(struct options *options, int letter, const char *value)
{
    switch (letter) {
    case 's':
        options->seed = parse_number(value);
        break;
    case 'f':
        options->first = parse_number(value);
        break;
    case 'c':
        options->cases = parse_number(value);
        break;
    case 't':
        options->seconds = (double)parse_number(value);
        break;
    case 'C':
        options->collectives = parse_set(value, collective_name);
        break;
    case 'M':
        options->modes = parse_set(value, mode_name);
        break;
    case 'B':
        options->most_bytes = parse_number(value) | 64;
        break;
    case 'R':
        options->ranks = (int)parse_number(value);
        break;
    case 'N':
        options->nodes = value;
        break;
    case 'k':
        options->soak = true;
        break;
    case 'T':
        options->threads = true;
        break;
    case 'a':
        options->thorough = true;
        break;
    case 'v':
        options->verbose = true;
        break;
    case 'l':
        for (int i = 0; known_test(i); i++)
            puts(known_test(i)->name);
        exit(0);
    default:
        printf(usage, options->program);
        exit(letter == 'h' ? 0 : 2);
    }
}

struct options options_parse(int argc, char **argv)
{
    /* Capitals shape the random cases, so a rerun needs them too. */
    static const struct option known[] = {
        {"seed", 1, nullptr, 's'},        {"first", 1, nullptr, 'f'},
        {"cases", 1, nullptr, 'c'},       {"seconds", 1, nullptr, 't'},
        {"collectives", 1, nullptr, 'C'}, {"modes", 1, nullptr, 'M'},
        {"most-bytes", 1, nullptr, 'B'},  {"ranks", 1, nullptr, 'R'},
        {"nodes", 1, nullptr, 'N'},       {"soak", 0, nullptr, 'k'},
        {"thorough", 0, nullptr, 'a'},    {"verbose", 0, nullptr, 'v'},
        {"threads", 0, nullptr, 'T'},     {"list", 0, nullptr, 'l'},
        {"help", 0, nullptr, 'h'},        {}};
    struct options options = {.program = argv[0],
                              .seed = 1,
                              .cases = 200,
                              .most_bytes = 4 << 20,
                              .collectives = (1U << HIERCOLL_COLLECTIVE_COUNT) - 1,
                              .modes = (1U << MODES) - 1};
    for (int letter, index; (letter = getopt_long(argc, argv, "", known, &index)) != -1;) {
        const char *value = optarg ? optarg : "";
        apply_option(&options, letter, value);
        size_t used = strlen(options.repeat);
        if (letter >= 'A' && letter <= 'Z')
            snprintf(options.repeat + used, sizeof options.repeat - used, " --%s %s",
                     known[index].name, value);
    }
    options.names = argv + optind;
    options.name_count = argc - optind;
    for (int i = 0; suite_test(&options, i); i++)
        options.threads |= (suite_test(&options, i)->needs & THREADS) != 0;
    return options;
}

bool suite_run(const struct test *test, struct group *world, const struct options *options)
{
    const char *lacking = test->needs & MESSAGES && !world->has_messages ? "point to point"
                          : test->needs & THREADS && !world->has_threads ? "thread support"
                          : test->needs & LARGE_COUNTS && !backend.has_large_counts ? "large counts"
                                                                                    : nullptr;
    if (lacking) {
        if (world->rank == 0)
            printf("skipped %s: the host has no %s\n", test->name, lacking);
        return false;
    }
    trial_set_context("in %s --seed %ju%s%s %s, world rank %d%s", options->program,
                      (uintmax_t)options->seed, options->repeat,
                      options->thorough ? " --thorough" : "", test->name, world->rank,
                      options->job);
    double start = test_seconds();
    test->run(world, options);
    if (world->rank == 0 && options->verbose)
        printf("ok %s (%.2f s)\n", test->name, test_seconds() - start);
    fflush(stdout);
    return true;
}

int suite_run_all(struct group *world, const struct options *options)
{
    int passed = 0;
    for (int i = 0; suite_test(options, i); i++)
        passed += suite_run(suite_test(options, i), world, options);
    if (world->rank == 0) {
        fputs("calls: ", stdout);
        trial_print_tally(stdout);
        fflush(stdout);
    }
    return passed ? 0 : EXIT_SKIPPED;
}

void warm_up(struct group *group)
{
    enum { BYTES = 64 << 10 };
    void *data = test_allocate(1, BYTES);
    plain_bcast(group, data, BYTES, 0);
    free(data);
    for (int i = 0; i < 4 && group->host_lacks_hook; i++)
        trial_run(group, &(struct spec){HIERCOLL_BARRIER, .mode = NONBLOCKING});
}

struct spec vary(const struct group *group, struct spec spec, struct random *random)
{
    spec.seed = random_next(random);
    spec.root = random_between(random, 0, group->size - 1);
    return spec;
}

void plain_call(struct group *group, hiercoll_call call, enum element element, enum op op)
{
    struct layout *layout =
        layout_draw(&(struct random){}, &(struct layout_wish){PLAIN, element, 1, 1, true});
    struct operation operation = {.op = op, .layout = layout};
    call.send.type = call.receive.type = type_create(layout, 0, op);
    call.op = op_create(&operation);
    call_make(group, &call, BLOCKING, 0);
    op_free(call.op);
    op_forget(&operation);
    type_free(call.send.type);
    layout_free(layout);
}

void plain_barrier(struct group *group)
{
    call_make(group, &(hiercoll_call){.collective = HIERCOLL_BARRIER}, BLOCKING, 0);
}

void plain_bcast(struct group *group, void *data, size_t bytes, int root)
{
    plain_call(group,
               (hiercoll_call){HIERCOLL_BCAST, root, .receive = {.data = data, .count = bytes}},
               BYTE, BOR);
}

int64_t plain_sum(struct group *group, int64_t mine)
{
    int64_t sum = 0;
    plain_call(group,
               (hiercoll_call){HIERCOLL_ALLREDUCE, .send = {.data = &mine},
                               .receive = {.data = &sum, .count = 1}},
               INT64, SUM);
    return sum;
}
