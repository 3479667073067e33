#ifndef BENCH_SUPPORT_H
#define BENCH_SUPPORT_H

#include <stddef.h>
#include <stdint.h>

enum { BENCH_EXIT_USAGE = 2 };

/* One line on standard error. */
[[gnu::format(printf, 1, 2)]] void bench_log(const char *format, ...);
/* Zeroed memory. Ends the process if there is none. */
[[gnu::returns_nonnull]] void *bench_allocate(size_t count, size_t size);
double bench_seconds(void);
uint64_t bench_hash(uint64_t value);
/* Sorts the values. `fraction` is 0.5 for the median. */
double bench_quantile(double *values, size_t count, double fraction);

#endif
