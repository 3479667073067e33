#include "options.h"

#include "parse.h"
#include "plan.h"
#include "support.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef HC_VERSION
#define HC_VERSION "(built outside the project)"
#endif

enum {
    IN_PLACE = 256,
    STRIDE,
    ODD,
    ALLOC,
    OVERLAP,
    DISTANCE,
    LIST,
    UNTIMED_WRITE,
    COMPARE,
    LAUNCHER,
    ROUNDS,
};

static const struct option long_options[] = {
    {"collectives", required_argument, nullptr, 'c'},
    {"sizes", required_argument, nullptr, 'm'},
    {"odd", required_argument, nullptr, ODD},
    {"modes", required_argument, nullptr, 'M'},
    {"types", required_argument, nullptr, 'T'},
    {"ops", required_argument, nullptr, 'o'},
    {"in-place", no_argument, nullptr, IN_PLACE},
    {"stride", required_argument, nullptr, STRIDE},
    {"alloc", no_argument, nullptr, ALLOC},
    {"time", required_argument, nullptr, 't'},
    {"iterations", required_argument, nullptr, 'i'},
    {"warmup", required_argument, nullptr, 'x'},
    {"untimed-write", no_argument, nullptr, UNTIMED_WRITE},
    {"distance", required_argument, nullptr, DISTANCE},
    {"percentiles", no_argument, nullptr, 'z'},
    {"overlap", no_argument, nullptr, OVERLAP},
    {"format", required_argument, nullptr, 'f'},
    {"list", no_argument, nullptr, LIST},
    {"ranks", required_argument, nullptr, 'n'},
    {"compare", required_argument, nullptr, COMPARE},
    {"launcher", required_argument, nullptr, LAUNCHER},
    {"rounds", required_argument, nullptr, ROUNDS},
    {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, 'V'},
    {},
};

static const char common_help[] =
    "Times collectives and checks their results. A LIST is names between commas, or 'all'.\n\n"
    "  -c, --collectives LIST  MPI's names in lower case (barrier,bcast,allreduce)\n"
    "  -m, --sizes SIZES       bytes in a rank's block: 8,4K or FIRST:LAST[:FACTOR] (8:16M)\n"
    "      --odd SEED          replace each size by an odd count near it, drawn from SEED\n"
    "  -M, --modes LIST        blocking, nonblocking, persistent, dup (blocking)\n"
    "  -T, --types LIST        int8 to uint64, float, double, float_complex, ... (double)\n"
    "  -o, --ops LIST          sum, prod, min, max, land, ..., maxloc (sum)\n"
    "      --in-place          wherever the collective allows it\n"
    "      --stride N          use every Nth element, as a vector type; not for reductions\n"
    "      --alloc             take buffers from the library's own allocator\n"
    "  -t, --time TIME         how long to time each cell (10ms)\n"
    "  -i, --iterations N      a fixed number of iterations instead\n"
    "  -x, --warmup N          at least N untimed iterations first\n"
    "      --untimed-write     write the input and pass a barrier before each clock starts\n"
    "      --distance WHICH    wait up to 10 s in all for the cores to be near or far\n"
    "  -z, --percentiles       add the 99th percentile\n"
    "      --overlap           add how much of a nonblocking or persistent call computing hides\n"
    "  -f, --format FORMAT     table, csv or json (table)\n"
    "      --list              print the cells instead of timing them\n";

static const char launch_help[] =
    "  -n, --ranks N           local ranks to start (one per core); a PMIx launcher overrides it\n"
    "      --compare MPI       time openmpi or mpich with and without hiercoll\n"
    "      --launcher WORDS    for --compare: the command that starts the MPI ranks\n"
    "      --rounds N          for --compare: runs of each, taken in turn (3)\n";

typedef struct parser {
    bench_options *options;
    bench_complaint complaint;
} parser;

static bool parse_format(const char *text, bench_format *format, bench_complaint *complaint)
{
    static const char *const names[BENCH_FORMATS] = {"table", "csv", "json"};
    unsigned index;
    bool known = bench_parse_name(text, names, BENCH_FORMATS, &index, complaint);
    *format = (bench_format)index;
    return known;
}

static bool parse_distance(const char *text, bench_distance *distance, bench_complaint *complaint)
{
    unsigned index;
    bool known = bench_parse_name(text, bench_distance_names + BENCH_NEAR, 2, &index, complaint);
    *distance = (bench_distance)(BENCH_NEAR + index);
    return known;
}

static bool parse_mpi(const char *text, const char **name, bench_complaint *complaint)
{
    static const char *const names[] = {"openmpi", "mpich", nullptr};
    unsigned index;
    bool known = bench_parse_name(text, names, 2, &index, complaint);
    *name = names[index];
    return known;
}

static bool take_option(parser *self, int key, const char *text)
{
    bench_options *to = self->options;
    bench_complaint *why = &self->complaint;
    switch (key) {
    case 'c':
        return bench_parse_names(text, bench_collective_names, BENCH_COLLECTIVES, &to->collectives,
                                 why);
    case 'M':
        return bench_parse_names(text, bench_mode_names, BENCH_MODES, &to->modes, why);
    case 'T':
        return bench_parse_names(text, bench_type_names, BENCH_TYPES, &to->types, why);
    case 'o':
        return bench_parse_names(text, bench_op_names, BENCH_OPS, &to->ops, why);
    case 'm':
        return bench_parse_sizes(text, to->sizes, &to->size_count, BENCH_MOST_SIZES, why);
    case ODD:
        to->odd = true;
        return bench_parse_whole(text, 0, UINT32_MAX, &to->seed, why);
    case STRIDE:
        return bench_parse_whole(text, 1, 1024, &to->stride, why);
    case 't':
        return bench_parse_seconds(text, &to->method.budget, why);
    case 'i':
        return bench_parse_whole(text, 1, 1000000000, &to->method.iterations, why);
    case 'x':
        return bench_parse_whole(text, 0, 1000000000, &to->method.warmup, why);
    case DISTANCE:
        return parse_distance(text, &to->method.wanted, why);
    case 'f':
        return parse_format(text, &to->format, why);
    case 'n':
        return bench_parse_whole(text, 1, 1024, &to->ranks, why);
    case ROUNDS:
        return bench_parse_whole(text, 1, BENCH_MOST_ROUNDS, &to->rounds, why);
    case COMPARE:
        return parse_mpi(text, &to->compare, why);
    case LAUNCHER:
        to->launcher = text;
        return text[strspn(text, " \t")] || bench_complain(why, "the command is empty");
    default:
        to->in_place |= key == IN_PLACE;
        to->method.untimed_write |= key == UNTIMED_WRITE;
        to->list |= key == LIST;
        to->special_buffers |= key == ALLOC;
        to->method.percentiles |= key == 'z';
        to->method.overlap |= key == OVERLAP;
        return true;
    }
}

static const struct option *find_option(int key)
{
    const struct option *option = long_options;
    while (option->name && option->val != key)
        option++;
    return option;
}

static bool is_launch_option(int key)
{
    return key == 'n' || key == COMPARE || key == LAUNCHER || key == ROUNDS;
}

static void forward(bench_options *options, const char *name, const char *text)
{
    char *word = bench_allocate(strlen(name) + (text ? strlen(text) : 0) + sizeof "--=", 1);
    (void)sprintf(word, "--%s%s%s", name, text ? "=" : "", text ? text : "");
    options->forwarded[options->forwarded_count++] = word;
}

static bool accept_option(parser *self, bench_program program, int key, const char *argument)
{
    if (key == ':')
        return bench_complain(&self->complaint, "%s needs a value", argument);
    if (key == '?' && optopt && strncmp(argument, "--", 2) != 0)
        return bench_complain(&self->complaint, "unknown option '-%c'; see --help", optopt);
    if (key == '?')
        return bench_complain(&self->complaint, "unknown option '%s'; see --help", argument);
    const struct option *option = find_option(key);
    bench_complain(&self->complaint, "--%s: ", option->name);
    if (is_launch_option(key) && !program.starts_ranks)
        return bench_complain(&self->complaint,
                              "only for hiercoll-bench; here mpirun starts the ranks");
    if (!take_option(self, key, optarg))
        return false;
    if (!is_launch_option(key) && key != 'f')
        forward(self->options, option->name, option->has_arg ? optarg : nullptr);
    self->complaint.text[0] = '\0';
    return true;
}

static void apply_defaults(parser *self)
{
    bench_options *options = self->options;
    if (!options->collectives)
        options->collectives = 1U << BENCH_BARRIER | 1U << BENCH_BCAST | 1U << BENCH_ALLREDUCE;
    if (!options->modes)
        options->modes = 1U << (options->method.overlap ? BENCH_NONBLOCKING : BENCH_BLOCKING);
    if (!options->types)
        options->types = 1U << BENCH_DOUBLE;
    if (!options->ops)
        options->ops = 1U << BENCH_SUM;
    if (!options->size_count)
        take_option(self, 'm', "8:16M");
}

static bool check_combination(const bench_options *options, bench_complaint *why)
{
    if (!options->compare && (options->launcher || options->rounds))
        return bench_complain(why, "--launcher and --rounds need --compare");
    if (options->launcher && options->ranks)
        return bench_complain(why, "with --launcher, give the number of ranks in its command");
    if (options->compare && (options->method.overlap || options->method.percentiles))
        return bench_complain(why, "--compare shows neither --overlap nor --percentiles");
    if (options->method.overlap &&
        !(options->modes & (1U << BENCH_NONBLOCKING | 1U << BENCH_PERSISTENT)))
        return bench_complain(why, "--overlap needs the nonblocking or the persistent mode");
    if (bench_list_cells(options, nullptr) > 0)
        return true;
    if (options->stride > 1)
        return bench_complain(why, "--stride: MPI defines no reduction of a vector type");
    return bench_complain(why, "MPI defines none of these ops on these types");
}

static int print_information(int key, bench_program program)
{
    if (!program.silent && key == 'V')
        printf("%s %s\n", program.name, HC_VERSION);
    if (!program.silent && key == 'h')
        printf("Usage: %s%s [OPTION]...\n%s%s  -h, --help\n  -V, --version\n",
               program.starts_ranks ? "" : "mpirun ... ", program.name, common_help,
               program.starts_ranks ? launch_help : "");
    return EXIT_SUCCESS;
}

int bench_options_parse(bench_options *options, bench_program program, int argc, char **argv)
{
    *options = (bench_options){.stride = 1, .method.budget = 0.01};
    /* A group of short options, such as -zz, holds more options than words. */
    size_t most_options = 1;
    for (int i = 1; i < argc; i++)
        most_options += strlen(argv[i]);
    options->forwarded = bench_allocate(most_options, sizeof(char *));

    parser self = {.options = options};
    bool ok = true;
    optind = 0; /* an MPI library may have used getopt */
    for (int key; ok && (key = getopt_long(argc, argv, ":c:m:M:T:o:t:i:x:zf:n:hV", long_options,
                                           nullptr)) != -1;) {
        if (key == 'h' || key == 'V')
            return print_information(key, program);
        ok = accept_option(&self, program, key, argv[optind - 1]);
    }
    if (ok && optind < argc)
        ok = bench_complain(
            &self.complaint,
            "unexpected '%s'; choose collectives with -c, and join a list with commas",
            argv[optind]);
    if (ok) {
        apply_defaults(&self);
        ok = check_combination(options, &self.complaint);
    }
    if (!ok && !program.silent)
        bench_log("%s", self.complaint.text);
    return ok ? BENCH_PROCEED : BENCH_EXIT_USAGE;
}

void bench_options_free(bench_options *options)
{
    for (size_t i = 0; i < options->forwarded_count; i++)
        free(options->forwarded[i]);
    free(options->forwarded);
}
