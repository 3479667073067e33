#include "tests/collectives/soak.h"

#include "tests/support/watch.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { SLACK_KIB = 4096, STOP_MICROSECONDS = 15000 };

/* Stops a rank at whatever instruction it has reached, be it a thread or a process. */
static void pause_thread(int)
{
    nanosleep(&(struct timespec){.tv_nsec = STOP_MICROSECONDS * 1000}, nullptr);
}

void soak_begin(struct soak *soak, uint64_t seed, int rank)
{
    *soak = (struct soak){.random = random_for(seed, (uint64_t)rank, UINT64_MAX)};
    sigaction(SIGRTMIN, &(struct sigaction){.sa_handler = pause_thread, .sa_flags = SA_RESTART},
              nullptr);
    soak->stop = test_thread_timer(SIGRTMIN);
}

void soak_disturb(struct soak *soak)
{
    if (random_one_in(&soak->random, 20))
        usleep((useconds_t)1 << random_between(&soak->random, 3, 12));
    if (random_one_in(&soak->random, 200)) {
        struct itimerspec soon = {.it_value.tv_nsec = random_between(&soak->random, 1000, 300000)};
        timer_settime(soak->stop, 0, &soon, nullptr);
    }
}

static long larger(long a, long b) { return a > b ? a : b; }

void soak_sample(struct soak *soak, double progress)
{
    struct footprint now = footprint_now(), *peak = &soak->peaks[progress > 0.5];
    *peak = (struct footprint){larger(peak->resident_kib, now.resident_kib),
                               larger(peak->descriptors, now.descriptors),
                               larger(peak->mappings, now.mappings)};
}

void soak_end(struct soak *soak, bool speak)
{
    timer_delete(soak->stop);
    const struct footprint *peaks = soak->peaks;
    if (peaks[0].resident_kib == 0 || peaks[1].resident_kib == 0)
        test_fail("the soak was too short to compare its two halves");
    if (speak)
        printf(
            "peaks in each half: %ld and %ld KiB, %ld and %ld descriptors, %ld and %ld mappings\n",
            peaks[0].resident_kib, peaks[1].resident_kib, peaks[0].descriptors,
            peaks[1].descriptors, peaks[0].mappings, peaks[1].mappings);
    footprint_require_flat(peaks[0], peaks[1], SLACK_KIB + peaks[0].resident_kib / 20);
}
