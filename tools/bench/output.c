#include "output.h"

#include "support.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { COLUMN_WIDTH = 11, MOST_FIELDS = 32 };

static void print_value(const bench_field *field, int width, const char *quote, const char *missing)
{
    if (field->text && *field->text)
        printf("%s%*s%s", quote, width, field->text, quote);
    else if (field->text || isnan(field->number))
        printf("%*s", width, missing);
    else
        printf("%*.*f", width, field->decimals, field->number);
}

static void print_csv(const bench_output *output, const bench_field *fields, size_t count)
{
    for (size_t i = 0; output->rows == 0 && i < count; i++)
        printf("%s%c", fields[i].name, i + 1 < count ? ',' : '\n');
    for (size_t i = 0; i < count; i++) {
        print_value(&fields[i], 0, "", "");
        putchar(i + 1 < count ? ',' : '\n');
    }
}

static void print_json(const bench_output *output, const bench_field *fields, size_t count)
{
    printf("%s\n  {", output->rows ? "," : "[");
    for (size_t i = 0; i < count; i++) {
        printf("\"%s\": ", fields[i].name);
        print_value(&fields[i], 0, "\"", "null");
        printf("%s", i + 1 < count ? ", " : "}");
    }
}

static void print_heading(const bench_output *output, const bench_cell *cell)
{
    printf("%s# %s, %s", output->rows ? "\n" : "", bench_collective_names[cell->collective],
           bench_mode_names[cell->mode]);
    if (cell->collective != BENCH_BARRIER)
        printf(", %s", bench_type_names[cell->type]);
    if (bench_collective_traits[cell->collective].reduces)
        printf(", %s", bench_op_names[cell->op]);
    if (cell->in_place)
        printf(", in place");
    if (cell->stride > 1)
        printf(", stride %zu", cell->stride);
    printf(", %d rank%s\n", output->ranks, output->ranks == 1 ? "" : "s");
}

static bool same_series(const bench_cell *a, const bench_cell *b)
{
    return a->collective == b->collective && a->mode == b->mode && a->type == b->type &&
           a->op == b->op;
}

static void print_table_line(const bench_field *fields, size_t count, bool names)
{
    for (size_t i = 0; i < count; i++) {
        if (fields[i].hidden)
            continue;
        int width = (int)strlen(fields[i].name);
        width = width < COLUMN_WIDTH ? COLUMN_WIDTH : width;
        putchar(' ');
        print_value(names ? &(bench_field){.text = fields[i].name} : &fields[i], width, "", "-");
    }
    putchar('\n');
}

static void print_table(const bench_output *output, const bench_cell *cell,
                        const bench_field *fields, size_t count)
{
    if (output->rows == 0 || !same_series(cell, &output->last)) {
        print_heading(output, cell);
        print_table_line(fields, count, true);
    }
    print_table_line(fields, count, false);
}

void bench_output_row(bench_output *output, const bench_cell *cell, const bench_field *fields,
                      size_t count)
{
    bool reduces = bench_collective_traits[cell->collective].reduces;
    bench_field row[MOST_FIELDS] = {
        {"collective", bench_collective_names[cell->collective], .hidden = true},
        {"mode", bench_mode_names[cell->mode], .hidden = true},
        {"type", cell->collective == BENCH_BARRIER ? "" : bench_type_names[cell->type],
         .hidden = true},
        {"op", reduces ? bench_op_names[cell->op] : "", .hidden = true},
        {"in_place", .number = cell->in_place, .hidden = true},
        {"stride", .number = (double)cell->stride, .hidden = true},
        {"ranks", .number = output->ranks, .hidden = true},
        {"bytes", .number = (double)bench_cell_bytes(cell)},
    };
    memcpy(row + BENCH_CELL_FIELDS, fields, count * sizeof *fields);
    count += BENCH_CELL_FIELDS;
    if (output->format == BENCH_CSV)
        print_csv(output, row, count);
    else if (output->format == BENCH_JSON)
        print_json(output, row, count);
    else
        print_table(output, cell, row, count);
    (void)fflush(stdout);
    output->last = *cell;
    output->rows++;
}

bool bench_output_finish(const bench_output *output)
{
    if (output->format == BENCH_JSON)
        printf("%s\n]\n", output->rows ? "" : "[");
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    bench_log("can't write the results");
    return false;
}

void bench_progress(const char *activity, size_t done, size_t total)
{
    if (!isatty(STDERR_FILENO))
        return;
    if (activity)
        (void)fprintf(stderr, "\r\033[K[%zu/%zu] %s\r", done + 1, total, activity);
    else
        (void)fputs("\r\033[K", stderr);
}
