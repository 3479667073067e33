#include "compare.h"

#include "../output.h"
#include "../plan.h"
#include "../support.h"
#include "../sweep.h"
#include "job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WITHOUT, WITH, SIDES, DEFAULT_ROUNDS = 3 };

typedef struct samples {
    double microseconds[BENCH_MOST_ROUNDS];
    size_t count;
} samples;

typedef struct cell_times {
    samples at[BENCH_MOVED][SIDES];
} cell_times;

typedef struct comparison {
    const bench_options *options;
    bench_cell *cells;
    cell_times *times;
    size_t count;
    int ranks;
} comparison;

static const char *column(const char *line, int index)
{
    for (; line && index > 0; index--) {
        line = strchr(line, ',');
        line = line ? line + 1 : nullptr;
    }
    return line ? line : "";
}

static bool begins_with_field(const char *text, const char *field)
{
    return strncmp(text, field, strlen(field)) == 0 && text[strlen(field)] == ',';
}

static void record(comparison *self, size_t cell, int side, const char *line)
{
    double microseconds = strtod(column(line, BENCH_SLOWEST_COLUMN), nullptr);
    self->ranks = (int)strtol(column(line, BENCH_RANKS_COLUMN), nullptr, 10);
    for (int distance = 0; distance < BENCH_MOVED && microseconds > 0; distance++)
        if (begins_with_field(column(line, BENCH_DISTANCE_COLUMN),
                              bench_distance_names[distance])) {
            samples *taken = &self->times[cell].at[distance][side];
            taken->microseconds[taken->count++] = microseconds;
        }
}

/* The job lists the same cells in the same order. Other lines are its header or its launcher's. */
static bool run_side(comparison *self, int side, size_t runs_done, size_t runs)
{
    bench_job job;
    if (!bench_job_start(&job, self->options, side == WITH))
        return false;
    char line[1024];
    size_t cell = 0;
    while (fgets(line, sizeof line, job.output))
        if (cell < self->count &&
            begins_with_field(line, bench_collective_names[self->cells[cell].collective])) {
            bench_progress(side == WITH ? "with hiercoll" : "without hiercoll",
                           runs_done * self->count + cell, runs * self->count);
            record(self, cell++, side, line);
        } else if (!begins_with_field(line, "collective")) {
            (void)fputs(line, stderr);
        }
    bench_progress(nullptr, 0, 0);
    bool finished = bench_job_finish(&job);
    if (finished && cell < self->count)
        bench_log("the MPI job printed %zu of %zu results", cell, self->count);
    return finished && cell == self->count;
}

/* The distance at which both sides were timed most often, or BENCH_MOVED if there is none. */
static bench_distance common_distance(const cell_times *times)
{
    bench_distance best = BENCH_MOVED;
    size_t most_pairs = 0;
    for (bench_distance distance = 0; distance < BENCH_MOVED; distance++) {
        size_t pairs = times->at[distance][WITHOUT].count * times->at[distance][WITH].count;
        if (pairs > most_pairs) {
            most_pairs = pairs;
            best = distance;
        }
    }
    return best;
}

static double median(cell_times *times, bench_distance distance, int side)
{
    if (distance == BENCH_MOVED)
        return NAN;
    samples *taken = &times->at[distance][side];
    return bench_quantile(taken->microseconds, taken->count, 0.5);
}

static bool print_comparison(comparison *self)
{
    bench_output output = {self->options->format, .ranks = self->ranks};
    double log_sum = 0;
    size_t compared = 0;
    for (size_t cell = 0; cell < self->count; cell++) {
        bench_distance distance = common_distance(&self->times[cell]);
        double without = median(&self->times[cell], distance, WITHOUT);
        double with = median(&self->times[cell], distance, WITH);
        const bench_field fields[] = {
            {"without_us", .number = without, .decimals = 3},
            {"with_us", .number = with, .decimals = 3},
            {"speedup", .number = without / with, .decimals = 2},
            {"distance", .text = bench_distance_names[distance]},
        };
        bench_output_row(&output, &self->cells[cell], fields, sizeof fields / sizeof *fields);
        if (distance != BENCH_MOVED) {
            log_sum += log(without / with);
            compared++;
        }
    }
    if (output.format == BENCH_TABLE && compared)
        printf("\n# With hiercoll, %s is %.2fx as fast: the geometric mean of %zu of %zu cells\n",
               self->options->compare, exp(log_sum / (double)compared), compared, self->count);
    return bench_output_finish(&output);
}

int bench_compare(const bench_options *options)
{
    comparison self = {options, .count = bench_list_cells(options, nullptr)};
    self.cells = bench_allocate(self.count, sizeof *self.cells);
    self.times = bench_allocate(self.count, sizeof *self.times);
    bench_list_cells(options, self.cells);
    size_t runs = SIDES * (options->rounds ? options->rounds : DEFAULT_ROUNDS);
    bool ok = true;
    for (size_t run = 0; ok && run < runs; run++)
        ok = run_side(&self, (int)(run % SIDES), run, runs);
    ok = ok && print_comparison(&self);
    free(self.cells);
    free(self.times);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
