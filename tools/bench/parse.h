/* Readers for option values. Each takes any letter case and spaces around the parts, and on failure
 * leaves the reason in `complaint`. */
#ifndef BENCH_PARSE_H
#define BENCH_PARSE_H

#include <stddef.h>
#include <stdint.h>

typedef struct bench_complaint {
    char text[512];
} bench_complaint;

[[gnu::format(printf, 2, 3)]] bool bench_complain(bench_complaint *complaint, const char *format,
                                                  ...);

bool bench_parse_whole(const char *text, size_t least, size_t most, size_t *value,
                       bench_complaint *complaint);
/* "20", "20ms", "0.5 s": milliseconds unless a unit is given. */
bool bench_parse_seconds(const char *text, double *seconds, bench_complaint *complaint);
bool bench_parse_name(const char *text, const char *const *names, unsigned count, unsigned *index,
                      bench_complaint *complaint);
/* Names between commas, or "all". Adds a bit to `set` for each. */
bool bench_parse_names(const char *text, const char *const *names, unsigned count, unsigned *set,
                       bench_complaint *complaint);
/* Sizes and FIRST:LAST[:FACTOR] ranges between commas. Appends to `sizes`. */
bool bench_parse_sizes(const char *text, size_t *sizes, size_t *count, size_t room,
                       bench_complaint *complaint);

#endif
