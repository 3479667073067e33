/* Each candidate is timed once. The fastest then meets the default in pairs of runs, since the
 * best of many noisy times flatters it. */
#include "contest.h"

#include "bench/support.h"
#include "command.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>

constexpr double SHORTEST_RUN = 0.002;
constexpr double LONGEST_RUN = 0.1;
constexpr double WORTH_A_DUEL = 0.95; /* of the default's time */

/* With checking and warming up, a run makes at least this many calls. */
enum { LEAST_CALLS = 8, DUEL_RUNS = 2 * TUNE_PAIRS };

typedef struct contest {
    tune_arena *arena;
    tune_cell *cell;
    bench_method method;
} contest;

bench_cell tune_bench_cell(const tune_cell *cell)
{
    return (bench_cell){(bench_collective)cell->collective, .type = BENCH_DOUBLE, .op = BENCH_SUM,
                        .stride = 1, .count = cell->bytes / sizeof(double)};
}

static double seconds_left(const tune_arena *arena)
{
    double left = arena->deadline - bench_seconds();
    if (hiercoll_bcast(arena->harness.group.context, &left, 1, HIERCOLL_DOUBLE, 0) != HIERCOLL_OK)
        exit(EXIT_FAILURE);
    return left;
}

static void add_candidate(void *user, const hiercoll_algorithm_info *algorithm)
{
    tune_cell *cell = user;
    if (algorithm->obstacle || (cell->count == TUNE_MOST_CANDIDATES && !algorithm->by_default))
        return;
    /* After the default, the cheapest by the model are timed first. */
    size_t place = algorithm->by_default ? 0 : cell->count++;
    for (; place > 1 && cell->candidates[place - 1].modelled > algorithm->seconds; place--)
        cell->candidates[place] = cell->candidates[place - 1];
    cell->candidates[place] = (tune_candidate){algorithm->name, algorithm->seconds, 0};
}

static void list_candidates(const tune_arena *arena, tune_cell *cell)
{
    hiercoll_question question = {sizeof question, cell->collective, .bytes = cell->bytes};
    cell->count = 1;
    if (hiercoll_survey_algorithms(arena->survey, &question, add_candidate, cell) != HIERCOLL_OK)
        exit(EXIT_FAILURE);
}

static double run_cost(const contest *self, double call_seconds)
{
    return fmax(1.5 * self->method.budget, LEAST_CALLS * call_seconds);
}

/* Its `slowest` is NAN if the time means nothing. */
static bench_result run(contest *self, const tune_candidate *candidate)
{
    bench_harness *harness = &self->arena->harness;
    bench_cell cell = tune_bench_cell(self->cell);
    if (hiercoll_context_prefer(harness->group.context, self->cell->collective, candidate->name))
        exit(EXIT_FAILURE);
    bench_result result = bench_measure(harness, &cell, &self->method);
    (void)hiercoll_context_prefer(harness->group.context, self->cell->collective, nullptr);
    if (result.outcome == BENCH_WRONG) {
        self->arena->wrong = true;
        result.slowest = NAN;
        if (harness->group.rank == 0)
            command_log("%s of %zu bytes by %s gave a wrong result",
                        hiercoll_collective_name(self->cell->collective), self->cell->bytes,
                        candidate->name);
    }
    return result;
}

/* Times candidates until only `reserve` seconds would be left. Returns the fastest. */
static const tune_candidate *screen(contest *self, double reserve)
{
    tune_candidate *standard = self->cell->candidates, *fastest = standard;
    for (tune_candidate *next = standard + 1; next < standard + self->cell->count; next++) {
        double expected = standard->measured * fmax(1, next->modelled / standard->modelled);
        if (seconds_left(self->arena) - run_cost(self, expected) < reserve)
            break;
        next->measured = fmax(0, run(self, next).slowest);
        if (next->measured > 0 && next->measured < fastest->measured)
            fastest = next;
    }
    return fastest;
}

/* Unbound ranks tend to stay where the scheduler first put them, and which of them share a core
 * can decide the winner. The next job will be placed differently, so each pair of runs is too. */
static void reshuffle(const bench_group *group, int pair)
{
    cpu_set_t allowed, one;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) < 2)
        return;
    uint64_t seed = (uint64_t)pair << 32, mine = bench_hash(seed + (uint64_t)group->rank);
    int place = 0;
    for (int rank = 0; rank < group->size; rank++)
        place += bench_hash(seed + (uint64_t)rank) < mine;
    place %= CPU_COUNT(&allowed);
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && place-- == 0)
            CPU_SET(cpu, &one);
    (void)sched_setaffinity(0, sizeof one, &one);
    (void)sched_setaffinity(0, sizeof allowed, &allowed);
}

static double duel(contest *self, const tune_candidate *challenger)
{
    const tune_candidate *sides[] = {self->cell->candidates, challenger};
    double ratios[TUNE_PAIRS];
    for (int pair = 0, losses = 0; pair < TUNE_PAIRS; pair++) {
        bench_result results[2];
        reshuffle(&self->arena->harness.group, pair);
        for (int turn = pair; turn < pair + 2; turn++) /* each goes first as often */
            results[turn % 2] = run(self, sides[turn % 2]);
        bool comparable = results[0].distance == results[1].distance && results[0].slowest > 0 &&
                          results[1].slowest > 0;
        ratios[pair] = comparable ? results[1].slowest / results[0].slowest : 1;
        losses += ratios[pair] >= 1;
        if (losses > 1)
            return 1;
    }
    return tune_judge(ratios);
}

static bool can_afford(const contest *self, const tune_cell *smaller, double left)
{
    if (!smaller)
        return left > 0;
    const tune_candidate *before = smaller->candidates, *now = self->cell->candidates;
    double expected = before->measured * now->modelled / before->modelled;
    return smaller->settled && left > (2 + DUEL_RUNS) * run_cost(self, expected);
}

void tune_contest(tune_arena *arena, tune_cell *cell, const tune_cell *smaller, size_t cells_left)
{
    list_candidates(arena, cell);
    double left = seconds_left(arena), share = left / (double)cells_left;
    double budget = share / 1.5 / (double)(cell->count + DUEL_RUNS + 2);
    contest self = {arena, cell, {.budget = fmin(fmax(budget, SHORTEST_RUN), LONGEST_RUN)}};
    if (cell->count > 1 && !can_afford(&self, smaller, left))
        return;
    cell->settled = true;
    if (cell->count == 1)
        return;
    tune_candidate *standard = cell->candidates;
    standard->measured = fmax(0, run(&self, standard).slowest);
    double duel_cost = DUEL_RUNS * run_cost(&self, standard->measured);
    /* A cell may overdraw its share, or a slow one could try no candidate at all. */
    const tune_candidate *fastest = screen(&self, fmax(duel_cost, left - 2 * share));
    if (!(fastest->measured < WORTH_A_DUEL * standard->measured))
        return;
    cell->ratio = duel(&self, fastest);
    cell->winner = cell->ratio < 1 ? fastest->name : nullptr;
}
