/* Prints rows of results as a table, CSV or JSON. All text in them is the benchmark's own. */
#ifndef BENCH_OUTPUT_H
#define BENCH_OUTPUT_H

#include "options.h"

enum { BENCH_CELL_FIELDS = 8 }; /* the columns that describe a cell */

typedef struct bench_field {
    const char *name;
    const char *text; /* NULL for a number */
    double number;    /* NAN if it was not measured */
    int decimals;
    bool hidden; /* from the table */
} bench_field;

typedef struct bench_output {
    bench_format format;
    int ranks;
    size_t rows;
    bench_cell last;
} bench_output;

/* Prints what describes `cell`, and then the fields. */
void bench_output_row(bench_output *output, const bench_cell *cell, const bench_field *fields,
                      size_t count);
/* Returns false, with a message, if anything could not be written. */
bool bench_output_finish(const bench_output *output);

/* Replaces the status line, if standard error is a terminal. NULL clears it. */
void bench_progress(const char *activity, size_t done, size_t total);

#endif
