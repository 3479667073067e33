#include "tests/checker/sweep.h"

#include "algorithms/select.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_RANKS = 33, DRAWS_WITHOUT_ROOT = 4, TRIES = 6, FAN = 16 };

struct checker_case sweep_plain_case(const struct checker_world *world,
                                     hiercoll_collective collective, size_t bytes, bool rdma)
{
    struct checker_case call = {.world = world,
                                .collective = collective,
                                .bytes = bytes,
                                .unit = 8,
                                .commutative = true,
                                .machine.has_network = true};
    hc_machine_set_links(&call.machine, rdma);
    return call;
}

struct checker_counts sweep_counts(struct checker_case call)
{
    struct checker_result result = checker_run(&call);
    if (result.verdict != CHECKER_PASSED) {
        fprintf(stderr, "%s\n", *result.fault ? result.fault : "the algorithm does not apply");
        exit(EXIT_FAILURE);
    }
    return result.counts;
}

/* Sizes gather where mistakes do: below the rank count, and around whole segments and chunks. */
static void draw_sizes(struct checker_case *call, uint64_t *state)
{
    static const size_t units[] = {1, 4, 8, 12, 48};
    int size = call->world->size;
    bool reduces = checker_collectives[call->collective].reduces;
    size_t unit = reduces ? units[checker_draw(state, sizeof units / sizeof *units)] : 1, count;
    size_t piece = 1 + (size_t)checker_draw(state, 2 * size);
    switch (checker_draw(state, 16)) {
    case 0:
        /* Default settings. Rows stay short, as their work grows with the square of the size. */
        count = (size_t)(1 + checker_draw(state, 3 << 20)) / unit / (size_t)(1 + size / 4) + 1;
        break;
    case 1:
        /* Enough chunks to go round a ring of slots. */
        call->machine.chunk = unit;
        count = HC_RING_SLOTS + (size_t)checker_draw(state, 6 * HC_RING_SLOTS / (1 + size / 4));
        break;
    case 2:
        /* Enough segments to use a lane again. */
        call->machine.segment = piece * unit;
        count = piece * (HC_MAX_WINDOW + 1) + 1;
        break;
    case 3 ... 8:
        call->machine.segment = piece * unit + (size_t)checker_draw(state, 2);
        call->machine.chunk = (piece / 2 + 1) * unit + (size_t)checker_draw(state, 2);
        count = piece * (size_t)(1 + checker_draw(state, 3)) + (size_t)checker_draw(state, 3);
        count -= count > 1;
        break;
    default:
        count = 1 + (size_t)checker_draw(state, size + 1);
    }
    call->unit = unit;
    call->bytes = count * unit;
}

void sweep_once(struct sweep *sweep, const struct checker_world *world, int root)
{
    uint64_t *state = &sweep->seed;
    for (int try = 0; try < TRIES; try++) {
        struct checker_case call =
            sweep_plain_case(world, sweep->collective, 0, checker_draw(state, 2));
        call.algorithm = sweep->algorithm;
        call.root = root < 0 ? checker_draw(state, world->size) : root;
        call.commutative = checker_draw(state, 2);
        call.in_place = checker_draw(state, 2);
        call.machine.crowded = checker_draw(state, 4) == 0;
        call.machine.reproducible = checker_draw(state, 3) == 0;
        call.machine.has_network =
            world->hierarchies[0]->nodes > 1 || sweep->algorithm || checker_draw(state, 2);
        call.machine.multicast = sweep->algorithm || checker_draw(state, 8) == 0
                                     ? HC_MULTICAST_PREFERRED
                                     : HC_NO_MULTICAST;
        draw_sizes(&call, state);
        call.seed = *state;
        struct checker_result result = checker_run(&call);
        sweep->passed += result.verdict == CHECKER_PASSED;
        if (result.verdict == CHECKER_FAILED && sweep->failed++ == 0)
            fprintf(stderr, "%s\n", result.fault);
        if (result.verdict != CHECKER_NOT_APPLICABLE)
            return;
    }
}

enum layout { APART, TOGETHER, THREES, DEALT, DEEP, LAYOUTS };

/* Kept until the program ends: making them would otherwise take most of its time. */
static const struct checker_world *world_of(enum layout layout, int size)
{
    static struct checker_world *worlds[LAYOUTS][MOST_RANKS + 1];
    static const struct checker_grid grids[LAYOUTS] = {
        [APART] = {MOST_RANKS, 1, 1, 1, .fan = FAN},
        [TOGETHER] = {1, 1, 1, MOST_RANKS, .fan = FAN},
        [THREES] = {MOST_RANKS, 1, 1, 3, .fan = FAN},
        [DEALT] = {3, 1, 1, MOST_RANKS, .fan = FAN, .dealt = true},
        [DEEP] = {MOST_RANKS, 2, 2, 2, .fan = 2},
    };
    struct checker_grid grid = grids[layout];
    grid.ranks = size;
    if (!worlds[layout][size])
        worlds[layout][size] = checker_world_grid(grid);
    return worlds[layout][size];
}

void sweep_rank_counts(struct sweep *sweep)
{
    enum hc_medium medium = sweep->algorithm ? sweep->algorithm->medium : HC_COMPOSED;
    bool rooted = checker_collectives[sweep->collective].rooted;
    for (int size = 1; size <= MOST_RANKS; size++)
        for (int i = 0; i < (rooted ? size : 0) || i < DRAWS_WITHOUT_ROOT; i++) {
            int layout = medium == HC_NETWORK         ? APART
                         : medium == HC_SHARED_MEMORY ? TOGETHER
                                                      : (size + i) % LAYOUTS;
            /* A composed algorithm may decline a layout, and every root must have its turn. */
            size_t before = sweep->passed + sweep->failed;
            for (int n = 0; n < LAYOUTS && sweep->passed + sweep->failed == before; n++)
                sweep_once(sweep, world_of((layout + n) % LAYOUTS, size), rooted ? i % size : 0);
        }
}

void sweep_random_worlds(struct sweep *sweep, int worlds, int most_ranks)
{
    for (int i = 0; i < worlds; i++) {
        struct checker_world *world = checker_world_random(sweep->seed, most_ranks);
        sweep_once(sweep, world, -1);
        sweep_once(sweep, world, -1);
        checker_world_free(world);
    }
}
