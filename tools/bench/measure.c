#include "measure.h"

#include "loop.h"
#include "support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    ATTEMPTS = 3,
    WARM_UP_CALLS = 32,
    WARM_UP_BUDGETS = 3,
    MOST_SAMPLES = 1 << 20,
    FAR_NS = 120,
    PATIENCE_SECONDS = 10
};

const char *const bench_distance_names[BENCH_DISTANCES] = {"unknown", "near", "far", "moved"};
const char *const bench_outcome_names[BENCH_OUTCOMES] = {"ok", "wrong", "unsupported"};

/* What a rank says after a step. Ranks meet once per step, which a crowded MPI makes costly. */
typedef struct reading {
    double seconds, trip_before, trip_after;
    double failed;
} reading;

typedef struct summary {
    double slowest, average, fastest;
    double trip_before, trip_after; /* rank 0's */
    bool failed;
} summary;

static summary summarise(const bench_group *group, reading mine)
{
    reading *all = bench_allocate((size_t)group->size, sizeof *all);
    bench_share(group, &mine, all, sizeof mine);
    summary total = {0, 0, INFINITY, all[0].trip_before, all[0].trip_after, false};
    for (int rank = 0; rank < group->size; rank++) {
        double seconds = all[rank].seconds;
        total.slowest = seconds > total.slowest ? seconds : total.slowest;
        total.fastest = seconds < total.fastest ? seconds : total.fastest;
        total.average += seconds / group->size;
        total.failed |= all[rank].failed != 0;
    }
    free(all);
    return total;
}

static double slowest(const bench_group *group, double seconds)
{
    return summarise(group, (reading){.seconds = seconds}).slowest;
}

static bool failed_anywhere(const bench_group *group, bool failed)
{
    return summarise(group, (reading){.failed = failed}).failed;
}

static char *create_buffer(const bench_harness *harness, size_t bytes)
{
    bytes += PAGE_BYTES - bytes % PAGE_BYTES;
    return harness->special_buffers ? bench_special_create(&harness->group, bytes)
                                    : aligned_alloc(PAGE_BYTES, bytes);
}

static void destroy_buffer(const bench_harness *harness, char *buffer)
{
    if (buffer && harness->special_buffers)
        bench_special_destroy(&harness->group, buffer);
    else
        free(buffer);
}

bool bench_harness_open(bench_harness *harness, bench_group group, size_t buffer_bytes,
                        bool special_buffers)
{
    *harness =
        (bench_harness){group, .special_buffers = special_buffers, .patience = PATIENCE_SECONDS};
    bench_probe_open(&harness->probe, &group);
    /* Overcommitted memory would be granted here, and end in the kernel killing a rank. */
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    if (buffer_bytes <= memory / 2 / (size_t)harness->probe.neighbours) {
        harness->send = create_buffer(harness, buffer_bytes);
        harness->receive = create_buffer(harness, buffer_bytes);
    }
    bool allocated = harness->send && harness->receive;
    if (failed_anywhere(&group, !allocated) || !allocated) {
        if (group.rank == 0)
            bench_log("no memory for two buffers of %zu bytes on each rank; use smaller sizes",
                      buffer_bytes);
        bench_harness_close(harness);
        return false;
    }
    memset(harness->send, 0, buffer_bytes);
    memset(harness->receive, 0, buffer_bytes);
    return true;
}

void bench_harness_close(bench_harness *harness)
{
    bench_probe_close(&harness->probe);
    destroy_buffer(harness, harness->send);
    destroy_buffer(harness, harness->receive);
}

/* One cell while it is being measured. */
typedef struct trial {
    bench_harness *harness;
    const bench_group *group;
    const bench_cell *cell;
    const bench_method *method;
    bench_loop loop;
    bool wrong; /* on this rank */
} trial;

static bench_data uniform_data(const trial *self, unsigned version)
{
    return (bench_data){self->cell, self->group->size, version, 1};
}

/* With many ranks, the roots are spread evenly among them. */
static bool create_loop(trial *self)
{
    const bench_traits *traits = &bench_collective_traits[self->cell->collective];
    bench_loop *loop = &self->loop;
    int ranks = self->group->size, turns = ranks < BENCH_MOST_TURNS ? ranks : BENCH_MOST_TURNS;
    if (!traits->root_sends && !traits->root_receives)
        turns = 1;
    loop->element_bytes = bench_type_size(self->cell->type);
    loop->step_bytes = loop->element_bytes * self->cell->stride;
    for (unsigned version = 0; version < BENCH_VERSIONS; version++) {
        bench_data data = uniform_data(self, version);
        bench_values_make(&data, (bench_source){self->group->rank, 1, 0},
                          BENCH_PATTERN_BYTES / loop->element_bytes, loop->patterns[version]);
    }
    if (self->method->untimed_write)
        loop->barrier = bench_call_create(self->group, &(bench_cell){BENCH_BARRIER, .stride = 1}, 0,
                                          self->harness->send, self->harness->receive);
    for (int turn = 0; turn < turns; turn++) {
        loop->turns[turn] = bench_turn_create(self->group, self->cell, turn * ranks / turns,
                                              self->harness->send, self->harness->receive);
        if (!loop->turns[turn].call)
            return false;
        loop->turn_count++;
    }
    return true;
}

/* Runs the call on data that differs from element to element, from the first root and the last.
 * This is the start of the warm-up too. */
static bool check_with_varied_data(trial *self)
{
    unsigned last = self->loop.turn_count - 1;
    for (unsigned index = 0; index <= last; index += last ? last : 1) {
        const bench_turn *turn = &self->loop.turns[index];
        bench_data data = {self->cell, self->group->size, BENCH_VERSIONS + index, BENCH_PERIOD};
        /* An earlier cell may have left the very bytes that this one expects. */
        memset(turn->output.start, 0xa5, turn->output.count * self->loop.step_bytes);
        bench_turn_write(turn, self->group, &data);
        if (!bench_call_run(turn->call))
            return false;
        self->wrong = self->wrong || !bench_turn_check(turn, self->group, &data);
    }
    return true;
}

static void check_latest_iteration(trial *self)
{
    bench_data data = uniform_data(self, self->loop.version);
    self->wrong =
        self->wrong || !bench_turn_check(&self->loop.turns[self->loop.turn], self->group, &data);
}

/* The budget covers what a method leaves untimed, too. */
static double elapsed(trial *self, size_t iterations)
{
    double start = bench_seconds();
    bench_loop_run(&self->loop, iterations);
    return slowest(self->group, bench_seconds() - start);
}

/* Runs until a batch lasts an eighth of the budget and is no longer much faster than the one
 * before. A library's first calls fault its buffers in, one ring slot after another and each as
 * slow as the last, so there must be enough of them too. Returns the seconds per iteration. */
static double warm_up(trial *self)
{
    const bench_method *method = self->method;
    size_t iterations = method->warmup ? method->warmup : 1, calls = 0;
    slowest(self->group, 0); /* or the time would include other ranks' checking */
    for (double earlier = INFINITY, spent = 0;;) {
        double seconds = elapsed(self, iterations), each = seconds / (double)iterations;
        bool enough = calls >= WARM_UP_CALLS || spent > WARM_UP_BUDGETS * method->budget;
        bool settled = seconds >= method->budget / 8 && each > 0.8 * earlier && enough;
        calls += iterations;
        spent += seconds;
        if (settled || method->iterations || (each > method->budget && calls > 1))
            return each;
        double growth = method->budget / 6 / seconds;
        iterations = (size_t)((double)iterations * (growth < 32 ? growth : 32)) + 1;
        earlier = each;
    }
}

static size_t choose_iterations(const trial *self, double each)
{
    const bench_method *method = self->method;
    if (method->iterations)
        return method->iterations;
    size_t least = each < method->budget ? 4 : 2, turns = self->loop.turn_count;
    size_t iterations = (size_t)(method->budget / each);
    iterations = iterations < least ? least : iterations;
    /* Every root gets as many turns, unless that would cost several budgets. */
    if ((double)turns * each < 4 * method->budget)
        iterations = (iterations + turns - 1) / turns * turns;
    return iterations;
}

static bench_distance classify(double trip_before, double trip_after)
{
    if (trip_before == 0 || trip_after == 0)
        return BENCH_UNKNOWN;
    /* Trips that differ only a little, on either side of the boundary, are no move. */
    if ((trip_before < FAR_NS) != (trip_after < FAR_NS) &&
        (trip_before > 1.5 * trip_after || trip_after > 1.5 * trip_before))
        return BENCH_MOVED;
    return trip_before + trip_after < 2 * FAR_NS ? BENCH_NEAR : BENCH_FAR;
}

/* Nothing that a guest does moves its cores, so all it can do is wait. */
static void await_distance(bench_harness *harness, bench_distance wanted)
{
    while (wanted != BENCH_UNKNOWN && harness->probe.usable && harness->patience > 0) {
        double start = bench_seconds(), trip = bench_probe_trip(&harness->probe);
        trip = summarise(&harness->group, (reading){.trip_before = trip}).trip_before;
        if (classify(trip, trip) == wanted)
            return;
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, nullptr);
        harness->patience -= slowest(&harness->group, bench_seconds() - start);
    }
}

/* The ranks have just met, so they start together. */
static void time_iterations(trial *self, bench_result *result)
{
    reading mine = {.trip_before = bench_probe_trip(&self->harness->probe)};
    if (self->harness->probe.usable) /* the other ranks must not time their wait for the probe */
        slowest(self->group, 0);
    mine.seconds = bench_loop_run(&self->loop, result->iterations) / (double)result->iterations;
    /* A rank that finished first leaves the library only once nobody needs its progress. */
    summary times = summarise(self->group, mine);
    mine.trip_after = bench_probe_trip(&self->harness->probe);
    check_latest_iteration(self);
    mine.failed = self->wrong;
    summary after = summarise(self->group, mine);

    result->outcome = after.failed ? BENCH_WRONG : BENCH_OK;
    result->distance = classify(after.trip_before, after.trip_after);
    if (result->distance != BENCH_UNKNOWN)
        result->trip_ns = (after.trip_before + after.trip_after) / 2;
    result->slowest = times.slowest;
    result->average = times.average;
    result->fastest = times.fastest;
}

static double time_percentile(trial *self, size_t iterations)
{
    size_t count = iterations < MOST_SAMPLES ? iterations : MOST_SAMPLES;
    double *samples = bench_allocate(count, sizeof *samples);
    memset(samples, 0xff, count * sizeof *samples); /* takes the page faults now */
    slowest(self->group, 0);
    for (size_t i = 0; i < count; i++)
        samples[i] = bench_loop_run(&self->loop, 1);
    slowest(self->group, 0);
    double percentile = bench_quantile(samples, count, 0.99);
    free(samples);
    return slowest(self->group, percentile);
}

/* The share of a call's time that computing for as long between start and wait hides. */
static double time_overlap(trial *self, size_t iterations)
{
    double alone = slowest(self->group, bench_loop_overlap(&self->loop, iterations, 0));
    double busy = alone / (double)iterations;
    double left = slowest(self->group, bench_loop_overlap(&self->loop, iterations, busy));
    return left < alone ? 100 * (1 - left / alone) : 0;
}

static bench_result untimed(bench_outcome outcome, bench_distance distance)
{
    return (bench_result){outcome, distance, 0, NAN, NAN, NAN, NAN, NAN, NAN};
}

static void run_trial(trial *self, bench_result *result)
{
    const bench_method *method = self->method;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        await_distance(self->harness, method->wanted);
        result->iterations = choose_iterations(self, warm_up(self));
        time_iterations(self, result);
        bool unwanted = method->wanted && self->harness->patience > 0 &&
                        result->distance != BENCH_UNKNOWN && result->distance != method->wanted;
        if (result->distance != BENCH_MOVED && !unwanted)
            break;
    }
    if (method->percentiles)
        result->percentile_99 = time_percentile(self, result->iterations);
    if (method->overlap &&
        (self->cell->mode == BENCH_NONBLOCKING || self->cell->mode == BENCH_PERSISTENT))
        result->overlap_percent = time_overlap(self, result->iterations);
    if (result->distance == BENCH_MOVED)
        *result = untimed(result->outcome, BENCH_MOVED);
}

bench_result bench_measure(bench_harness *harness, const bench_cell *cell,
                           const bench_method *method)
{
    trial self = {harness, &harness->group, cell, method, .wrong = false};
    bench_result result = untimed(BENCH_UNSUPPORTED, BENCH_UNKNOWN);
    if (create_loop(&self) && check_with_varied_data(&self))
        run_trial(&self, &result);
    for (unsigned turn = 0; turn < self.loop.turn_count; turn++)
        bench_call_destroy(self.loop.turns[turn].call);
    if (self.loop.barrier)
        bench_call_destroy(self.loop.barrier);
    return result;
}
