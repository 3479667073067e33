#ifndef HC_CORE_LOG_H
#define HC_CORE_LOG_H

#include "hiercoll.h"

/* Writes one line to standard error, beginning "hiercoll: ", in a single write. */
[[gnu::cold, gnu::format(printf, 1, 2)]] void hc_log(const char *format, ...);

/* Logs where a failure is found, and evaluates to its status. */
#define HC_FAIL(status, ...) (hc_log(__VA_ARGS__), (hiercoll_status)(status))

#endif
