#include "tests/support/watch.h"

#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static thread_local char note[8192];
static thread_local timer_t watch;
static thread_local bool watching;
static struct sigaction earlier[NSIG];

/* One write, so that the lines of several ranks don't mix. Safe in a signal handler. */
static void report(const char *what)
{
    char text[sizeof note + 1024];
    char *end = stpcpy(stpcpy(stpcpy(stpcpy(text, "FAILED: "), what), "\n"), note);
    *end++ = '\n';
    if (write(STDERR_FILENO, text, (size_t)(end - text)) < 0)
        _exit(EXIT_FAILURE);
}

void test_fail(const char *format, ...)
{
    char what[1000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    fflush(stdout);
    report(what);
    _exit(EXIT_FAILURE);
}

void test_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
}

static void on_hang(int)
{
    report("no progress");
    sleep(1); /* lets the other ranks say where they are */
    _exit(EXIT_FAILURE);
}

/* The fault recurs on return, and then reaches the sanitizer's or the MPI library's handler. */
static void on_crash(int signal)
{
    report("crashed");
    sigaction(signal, &earlier[signal], nullptr);
}

static void install_handlers(void)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
        sigaction(crashes[i], &(struct sigaction){.sa_handler = on_crash}, &earlier[crashes[i]]);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_hang}, nullptr);
}

timer_t test_thread_timer(int signal)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal};
    event._sigev_un._tid = gettid();
    timer_t timer;
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    return timer;
}

void test_watch(unsigned seconds)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    const char *patience = getenv("HC_TEST_PATIENCE");
    if (patience && seconds)
        seconds = (unsigned)strtoul(patience, nullptr, 10);
    if (!watching && !seconds)
        return;
    if (!watching)
        watch = test_thread_timer(SIGALRM);
    watching = seconds > 0;
    if (watching)
        timer_settime(watch, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, nullptr);
    else
        timer_delete(watch);
}

void *test_allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        test_fail("no memory for %zu times %zu bytes", count, size);
    return memory;
}

double test_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
