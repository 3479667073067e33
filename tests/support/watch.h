/* Failing from any rank, be it a thread or a process. A failure ends the process, since the other
 * ranks can't go on without this one. */
#ifndef HC_TESTS_SUPPORT_WATCH_H
#define HC_TESTS_SUPPORT_WATCH_H

#include <stddef.h>
#include <time.h>

enum { EXIT_SKIPPED = 77 };

[[gnu::format(printf, 1, 2), noreturn]] void test_fail(const char *format, ...);

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : test_fail("%s:%d: not true: %s", __FILE__, __LINE__, #condition))

/* What this thread is doing. It is printed if the thread fails, crashes or hangs. */
[[gnu::format(printf, 1, 2)]] void test_note(const char *format, ...);

/* Fails unless this thread calls again within `seconds`. 0 ends the watch. HC_TEST_PATIENCE
 * overrides the seconds. */
void test_watch(unsigned seconds);

/* A timer that sends `signal` to the calling thread. */
timer_t test_thread_timer(int signal);

/* Zeroed, and never NULL. */
[[gnu::returns_nonnull]] void *test_allocate(size_t count, size_t size);

double test_seconds(void);

#endif
