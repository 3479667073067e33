#include "probe.h"

#include "support.h"

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, BATCHES = 7, ROUND_TRIPS = 24, SPINS_PER_YIELD = 1 << 14 };

typedef struct introduction {
    struct utsname node;
    cpu_set_t cpus;
    int process, descriptor; /* rank 0's page */
    struct stat page;
} introduction;

/* The first of the CPUs for rank 0, and the second for rank 1. */
static int cpu_for(int rank, const cpu_set_t *cpus)
{
    int cpu = 0;
    while (!CPU_ISSET(cpu, cpus) || rank-- > 0)
        cpu++;
    return cpu;
}

/* NULL on another machine. The nodes of a fake cluster are all the same one. */
static void *map_page(const introduction *owner)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", owner->process, owner->descriptor);
    struct stat found;
    /* The path may lead to some other process's file. */
    if (stat(path, &found) || found.st_ino != owner->page.st_ino || found.st_size != PAGE_BYTES ||
        memcmp(&found.st_ctim, &owner->page.st_ctim, sizeof found.st_ctim) != 0)
        return NULL;
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    void *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return page == MAP_FAILED ? NULL : page;
}

static introduction introduce(int rank)
{
    introduction mine = {.process = getpid(), .descriptor = -1};
    uname(&mine.node);
    sched_getaffinity(0, sizeof mine.cpus, &mine.cpus);
    if (rank == 0)
        mine.descriptor = memfd_create("hiercoll-bench", MFD_CLOEXEC);
    if (mine.descriptor >= 0 && ftruncate(mine.descriptor, PAGE_BYTES) == 0)
        fstat(mine.descriptor, &mine.page);
    return mine;
}

void bench_probe_open(bench_probe *probe, const bench_group *group)
{
    *probe = (bench_probe){.rank = group->rank};
    introduction mine = introduce(group->rank);
    introduction *all = bench_allocate((size_t)group->size, sizeof *all);
    bench_share(group, &mine, all, sizeof mine);
    cpu_set_t cpus = mine.cpus;
    for (int rank = 0; rank < group->size; rank++) {
        CPU_OR(&cpus, &cpus, &all[rank].cpus);
        probe->neighbours += strcmp(all[rank].node.nodename, mine.node.nodename) == 0;
    }
    bool crowded = group->size > CPU_COUNT(&cpus);
    if (group->size > 1 && (!crowded || CPU_COUNT(&cpus) == 2))
        probe->line = map_page(&all[0]);
    probe->cpu = crowded && probe->line && group->rank < 2 ? cpu_for(group->rank, &cpus) : -1;
    free(all);

    bool mapped = probe->line, *all_mapped = bench_allocate((size_t)group->size, sizeof(bool));
    bench_share(group, &mapped, all_mapped, sizeof mapped);
    probe->usable = !memchr(all_mapped, false, (size_t)group->size);
    free(all_mapped);
    if (mine.descriptor >= 0)
        close(mine.descriptor);
    if (!probe->usable || group->rank >= 2)
        bench_probe_close(probe);
}

void bench_probe_close(bench_probe *probe)
{
    if (probe->line)
        munmap((void *)probe->line, PAGE_BYTES);
    probe->line = NULL;
}

/* Rank 0 writes the odd counts and rank 1 the even ones. */
static void bounce(bench_probe *probe)
{
    uint64_t awaited = probe->trips + (uint64_t)probe->rank;
    for (unsigned spins = 1; atomic_load_explicit(probe->line, memory_order_acquire) != awaited;
         spins++)
        if (spins % SPINS_PER_YIELD == 0)
            sched_yield();
    atomic_store_explicit(probe->line, awaited + 1, memory_order_release);
    probe->trips += 2;
}

static double time_trips(bench_probe *probe)
{
    double batches[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = bench_seconds();
        for (int i = 0; i < ROUND_TRIPS; i++)
            bounce(probe);
        batches[batch] = (bench_seconds() - start) * 1e9 / (2 * ROUND_TRIPS);
    }
    return bench_quantile(batches, BATCHES, 0.5);
}

static void move_to(int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
}

double bench_probe_trip(bench_probe *probe)
{
    if (!probe->line)
        return 0;
    if (probe->cpu < 0)
        return time_trips(probe);
    /* Afterwards each goes back, so that the cores keep their shares of the ranks. */
    cpu_set_t allowed;
    int home = sched_getcpu();
    sched_getaffinity(0, sizeof allowed, &allowed);
    move_to(probe->cpu);
    double trip = time_trips(probe);
    move_to(home);
    sched_setaffinity(0, sizeof allowed, &allowed);
    return trip;
}
