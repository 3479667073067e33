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

/* NULL on another machine. The nodes of a fake cluster are all the same one. */
static void *map_page(const introduction *owner)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", owner->process, owner->descriptor);
    struct stat found;
    /* The path may lead to some other process's file. */
    if (stat(path, &found) || found.st_ino != owner->page.st_ino || found.st_size != PAGE_BYTES ||
        memcmp(&found.st_ctim, &owner->page.st_ctim, sizeof found.st_ctim) != 0)
        return nullptr;
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return nullptr;
    void *page = mmap(nullptr, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    return page == MAP_FAILED ? nullptr : page;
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
    *probe = (bench_probe){.group = *group};
    introduction mine = introduce(group->rank);
    introduction *all = bench_allocate((size_t)group->size, sizeof *all);
    bench_share(group, &mine, all, sizeof mine);
    cpu_set_t cpus = mine.cpus;
    for (int rank = 0; rank < group->size; rank++) {
        CPU_OR(&cpus, &cpus, &all[rank].cpus);
        probe->neighbours += strcmp(all[rank].node.nodename, mine.node.nodename) == 0;
    }
    probe->crowded = group->size > CPU_COUNT(&cpus);
    if (group->size > 1 && (!probe->crowded || CPU_COUNT(&cpus) == 2))
        probe->line = map_page(&all[0]);
    free(all);

    bool mapped = probe->line, *all_mapped = bench_allocate((size_t)group->size, sizeof(bool));
    bench_share(group, &mapped, all_mapped, sizeof mapped);
    probe->usable = !memchr(all_mapped, false, (size_t)group->size);
    free(all_mapped);
    if (mine.descriptor >= 0)
        close(mine.descriptor);
    if (!probe->usable)
        bench_probe_close(probe);
}

void bench_probe_close(bench_probe *probe)
{
    if (probe->line)
        munmap((void *)probe->line, PAGE_BYTES);
    probe->line = nullptr;
}

static void bounce(_Atomic uint64_t *line, uint64_t awaited)
{
    for (unsigned spins = 1; atomic_load_explicit(line, memory_order_acquire) != awaited; spins++)
        if (spins % SPINS_PER_YIELD == 0)
            sched_yield();
    atomic_store_explicit(line, awaited + 1, memory_order_release);
}

/* Rank 0 writes the odd counts and its partner the even ones. */
static double time_trips(_Atomic uint64_t *line, bool partner)
{
    double batches[BATCHES];
    uint64_t awaited = *line | partner;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = bench_seconds();
        for (int i = 0; i < ROUND_TRIPS; i++, awaited += 2)
            bounce(line, awaited);
        batches[batch] = (bench_seconds() - start) * 1e9 / (2 * ROUND_TRIPS);
    }
    return bench_quantile(batches, BATCHES, 0.5);
}

/* The first rank on another core than rank 0, or 0 if there is none. Moving one there would do
 * harm: a scheduler that is fair to sessions gives it less time for the next 100 ms or so. */
static int find_partner(const bench_group *group)
{
    int cpu = sched_getcpu(), *cpus = bench_allocate((size_t)group->size, sizeof cpu), partner = 0;
    bench_share(group, &cpu, cpus, sizeof cpu);
    for (int rank = group->size - 1; rank > 0; rank--)
        partner = cpus[rank] == cpus[0] ? partner : rank;
    free(cpus);
    return partner;
}

double bench_probe_trip(const bench_probe *probe)
{
    if (!probe->usable)
        return 0;
    int rank = probe->group.rank, partner = probe->crowded ? find_partner(&probe->group) : 1;
    return partner && (rank == 0 || rank == partner) ? time_trips(probe->line, rank > 0) : 0;
}
