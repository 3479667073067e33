#include "sweep.h"

#include "output.h"
#include "plan.h"
#include "support.h"
#include "turn.h"

#include <stdlib.h>

static void print_result(bench_output *output, const bench_options *options, const bench_cell *cell,
                         const bench_result *result)
{
    const bench_method *method = &options->method;
    const bench_field fields[] = {
        {"max_us", .number = result->slowest * 1e6, .decimals = 3},
        {"avg_us", .number = result->average * 1e6, .decimals = 3},
        {"min_us", .number = result->fastest * 1e6, .decimals = 3},
        {"p99_us", .number = result->percentile_99 * 1e6, .decimals = 3,
         .hidden = !method->percentiles},
        {"overlap_percent", .number = result->overlap_percent, .decimals = 1,
         .hidden = !method->overlap},
        {"iterations", .number = (double)result->iterations},
        {"trip_ns", .number = result->trip_ns, .hidden = true},
        {"distance", .text = bench_distance_names[result->distance]},
        {"check", .text = bench_outcome_names[result->outcome]},
        {"alloc", .number = options->special_buffers, .hidden = true},
        {"untimed_write", .number = method->untimed_write, .hidden = true},
    };
    bench_output_row(output, cell, fields, sizeof fields / sizeof *fields);
}

static int run_cells(bench_harness *harness, const bench_options *options, const bench_cell *cells,
                     size_t count)
{
    bench_output output = {options->format, .ranks = harness->group.size};
    bool prints = harness->group.rank == 0, ok = true;
    for (size_t i = 0; i < count; i++) {
        if (prints)
            bench_progress(bench_collective_names[cells[i].collective], i, count);
        bench_result result = bench_measure(harness, &cells[i], &options->method);
        ok &= result.outcome != BENCH_WRONG;
        if (prints) {
            bench_progress(nullptr, 0, 0);
            print_result(&output, options, &cells[i], &result);
        }
    }
    if (prints)
        ok &= bench_output_finish(&output);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int print_cells(bench_group group, bench_format format, const bench_cell *cells,
                       size_t count)
{
    bench_output output = {format, .ranks = group.size};
    for (size_t i = 0; group.rank == 0 && i < count; i++)
        bench_output_row(&output, &cells[i],
                         &(bench_field){"count", .number = (double)cells[i].count}, 1);
    return group.rank != 0 || bench_output_finish(&output) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int bench_sweep(bench_group group, const bench_options *options)
{
    size_t count = bench_list_cells(options, nullptr), buffer_bytes = 0;
    bench_cell *cells = bench_allocate(count, sizeof *cells);
    bench_list_cells(options, cells);
    for (size_t i = 0; i < count; i++) {
        size_t bytes = bench_buffer_bytes(&cells[i], group.size);
        buffer_bytes = bytes > buffer_bytes ? bytes : buffer_bytes;
    }
    int status = EXIT_FAILURE;
    bench_harness harness;
    if (options->list) {
        status = print_cells(group, options->format, cells, count);
    } else if (bench_harness_open(&harness, group, buffer_bytes, options->special_buffers)) {
        status = run_cells(&harness, options, cells, count);
        bench_harness_close(&harness);
    }
    free(cells);
    return status;
}
