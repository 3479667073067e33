#include "tests/safety/observe.h"

#include "tests/support/watch.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { MOST_MESSAGES = 128, BILLION = 1000 * 1000 * 1000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char messages[MOST_MESSAGES][400];
static int message_count, hurry = 1;

[[gnu::format(printf, 1, 2)]] void __wrap_hc_log(const char *format, ...);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time);
int __real_clock_gettime(clockid_t clock, struct timespec *time);
int __wrap_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *until);
int __real_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *until);

void __wrap_hc_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pthread_mutex_lock(&lock);
    if (message_count < MOST_MESSAGES)
        vsnprintf(messages[message_count++], sizeof *messages, format, arguments);
    pthread_mutex_unlock(&lock);
    va_end(arguments);
}

int messages_with(const char *text)
{
    int count = 0;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < message_count; i++)
        count += strstr(messages[i], text) != nullptr;
    pthread_mutex_unlock(&lock);
    return count;
}

void messages_forget(void)
{
    pthread_mutex_lock(&lock);
    message_count = 0;
    pthread_mutex_unlock(&lock);
}

void require_messages(int count, const char *text)
{
    int found = messages_with(text);
    if (found == count)
        return;
    pthread_mutex_lock(&lock);
    for (int i = 0; i < message_count; i++)
        fprintf(stderr, "hiercoll: %s\n", messages[i]);
    test_fail("%d messages have \"%s\", not %d", found, text, count);
}

void clock_hurry(int factor) { hurry = factor; }

static struct timespec scaled(const struct timespec *time, int times, int parts)
{
    uint64_t nanoseconds = ((uint64_t)time->tv_sec * BILLION + (uint64_t)time->tv_nsec) /
                           (uint64_t)parts * (uint64_t)times;
    return (struct timespec){(time_t)(nanoseconds / BILLION), (long)(nanoseconds % BILLION)};
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = __real_clock_gettime(clock, time);
    *time = scaled(time, hurry, 1);
    return result;
}

int __wrap_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *until)
{
    struct timespec real = scaled(until, 1, hurry);
    return __real_sem_clockwait(semaphore, clock, &real);
}

void sleep_milliseconds(long milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, nullptr);
}
