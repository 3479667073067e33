/* Shares the budget among the cells, and writes the tuning file. */
#include "session.h"

#include "bench/output.h"
#include "bench/support.h"
#include "bench/turn.h"
#include "command.h"
#include "contest.h"
#include "options.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t LARGEST_BUFFER = (size_t)256 << 20;

typedef struct session {
    const tune_options *options;
    tune_arena arena;
    tune_cell *cells[HIERCOLL_COLLECTIVE_COUNT]; /* by rising size */
    size_t counts[HIERCOLL_COLLECTIVE_COUNT], total, oversized, buffer_bytes;
    char nodes[16], transport[16];
} session;

static void list_cells(session *self, hiercoll_collective collective, int ranks)
{
    const tune_options *options = self->options;
    bool barrier = collective == HIERCOLL_BARRIER;
    size_t sizes = barrier ? 1 : options->size_count;
    self->cells[collective] = bench_allocate(sizes, sizeof(tune_cell));
    for (size_t i = 0; i < sizes; i++) {
        tune_cell *cell = &self->cells[collective][i];
        cell->collective = collective;
        cell->bytes = barrier ? 0 : options->sizes[i];
        bench_cell timed = tune_bench_cell(cell);
        size_t bytes = bench_buffer_bytes(&timed, ranks);
        if (bytes > LARGEST_BUFFER) {
            self->oversized++;
            continue;
        }
        self->buffer_bytes = bytes > self->buffer_bytes ? bytes : self->buffer_bytes;
        self->counts[collective]++;
        self->total++;
    }
}

/* Small sizes come first, so that a short budget costs only the largest. */
static size_t hold_contests(session *self)
{
    size_t done = 0, settled = 0;
    bool shows = self->arena.harness.group.rank == 0;
    for (size_t size = 0; size < self->options->size_count; size++)
        for (int collective = 0; collective < HIERCOLL_COLLECTIVE_COUNT; collective++) {
            if (size >= self->counts[collective])
                continue;
            tune_cell *cell = &self->cells[collective][size];
            if (shows)
                bench_progress(hiercoll_collective_name(collective), done, self->total);
            tune_contest(&self->arena, cell, size > 0 ? cell - 1 : nullptr, self->total - done++);
            settled += cell->settled;
        }
    if (shows)
        bench_progress(nullptr, 0, 0);
    return settled;
}

/* ---- The file ---- */

static void note_fact(void *user, const char *name, const char *value)
{
    session *self = user;
    if (strcmp(name, "nodes") == 0)
        (void)snprintf(self->nodes, sizeof self->nodes, "%s", value);
    if (strcmp(name, "transport") == 0)
        (void)snprintf(self->transport, sizeof self->transport, "%s", value);
}

static void print_fact(void *out, const char *name, const char *value)
{
    (void)fprintf(out, "#   %s: %s\n", name, value);
}

/* The rules hold only under the settings that shaped the timings. Promises and checks are not
 * among those, and must not spread to every job that uses the file. */
static void print_setting(void *out, const hiercoll_setting_info *setting)
{
    static const char *const left_out[] = {"ALGORITHMS", "CHECK", "HOST_BUFFERS"};
    bool wanted = setting->agreed && strcmp(setting->value, setting->default_value) != 0;
    for (size_t i = 0; i < sizeof left_out / sizeof *left_out; i++)
        wanted &= strcmp(setting->name, left_out[i]) != 0;
    if (wanted)
        (void)fprintf(out, "HIERCOLL_%s = %s\n", setting->name, setting->value);
}

static size_t print_file(FILE *out, session *self)
{
    const hiercoll_survey *survey = self->arena.survey;
    (void)fprintf(out, "# Written by hiercoll-tune %s for this layout:\n", hiercoll_version());
    hiercoll_survey_facts(survey, HIERCOLL_TOPIC_LAYOUT, print_fact, out);
    (void)fputs("\n[settings]\nversion = 1\n", out);
    hiercoll_survey_settings(survey, print_setting, out);
    (void)fprintf(out,
                  "\n# Each comment gives the speed-up over the default algorithm, at a size.\n"
                  "[rules ranks=%d nodes=%s]\n",
                  self->arena.harness.group.size, self->nodes);
    size_t rules = 0;
    for (int collective = 0; collective < HIERCOLL_COLLECTIVE_COUNT; collective++)
        rules += tune_print_rules(out, self->cells[collective], self->counts[collective]);
    return rules;
}

static bool cannot_write(const char *path)
{
    command_log("cannot write %s: %s", path, strerror(errno));
    return false;
}

/* Asked before the timings. It leaves an earlier file as it is, for jobs that are reading it. */
static bool is_writable(const char *path)
{
    struct stat found;
    if (strcmp(path, "-") == 0)
        return true;
    if (stat(path, &found) == 0) {
        errno = EISDIR;
        return (!S_ISDIR(found.st_mode) && access(path, W_OK) == 0) || cannot_write(path);
    }
    char *copy = strdup(path);
    bool writable = (copy && access(dirname(copy), W_OK | X_OK) == 0) || cannot_write(path);
    free(copy);
    return writable;
}

static bool write_file(session *self, size_t settled)
{
    const char *path = self->options->output;
    bool to_file = strcmp(path, "-") != 0;
    FILE *out = to_file ? fopen(path, "w") : stdout;
    if (!out)
        return cannot_write(path);
    hiercoll_survey_facts(self->arena.survey, HIERCOLL_TOPIC_LAYOUT, note_fact, self);
    size_t rules = print_file(out, self);
    bool failed = ferror(out);
    if ((to_file ? fclose(out) : fflush(out)) != 0 || failed)
        return cannot_write(path);
    command_log("wrote %zu rule%s to %s, for ranks=%d nodes=%s over %s", rules,
                rules == 1 ? "" : "s", to_file ? path : "standard output",
                self->arena.harness.group.size, self->nodes, self->transport);
    size_t asked = self->total + self->oversized;
    if (settled < self->total)
        command_log("the largest %zu of %zu cases were left out for lack of time; raise --time",
                    self->total - settled, asked);
    if (self->oversized > 0)
        command_log("%zu of %zu cases were left out, as they need buffers over 256 MiB",
                    self->oversized, asked);
    return true;
}

static bool tune(session *self, bench_group group)
{
    bool writable = group.rank != 0 || is_writable(self->options->output);
    if (hiercoll_bcast(group.context, &writable, 1, HIERCOLL_BOOL, 0) != HIERCOLL_OK || !writable ||
        !bench_harness_open(&self->arena.harness, group, self->buffer_bytes, false))
        return false;
    size_t settled = hold_contests(self);
    bool ok = !self->arena.wrong && (group.rank != 0 || write_file(self, settled));
    bench_harness_close(&self->arena.harness);
    return ok;
}

int tune_session(hiercoll_context *world, void *options)
{
    bench_group group = {hiercoll_context_rank(world), hiercoll_context_size(world), world};
    session self = {.options = options};
    hiercoll_survey *survey;
    if (hiercoll_survey_context(world, &survey) != HIERCOLL_OK)
        return EXIT_FAILURE;
    self.arena = (tune_arena){.survey = survey, .deadline = bench_seconds() + self.options->budget};
    for (int collective = 0; collective < HIERCOLL_COLLECTIVE_COUNT; collective++)
        if (self.options->collectives & 1U << collective)
            list_cells(&self, collective, group.size);
    bool ok = tune(&self, group);
    for (int collective = 0; collective < HIERCOLL_COLLECTIVE_COUNT; collective++)
        free(self.cells[collective]);
    hiercoll_survey_destroy(survey);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
