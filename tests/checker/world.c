#include "tests/checker/world.h"

#include "tests/checker/symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static struct checker_world *begin_world(int size)
{
    struct checker_world *world = checker_allocate(1, sizeof *world);
    world->size = size;
    world->locations = checker_allocate((size_t)size, sizeof *world->locations);
    world->hierarchies = checker_allocate((size_t)size, sizeof(struct hc_hierarchy *));
    return world;
}

static struct checker_world *finish_world(struct checker_world *world, int fan)
{
    for (int rank = 0; rank < world->size; rank++)
        world->hierarchies[rank] =
            checker_allocated(hc_hierarchy_create(world->locations, world->size, rank, fan));
    return world;
}

struct checker_world *checker_world_grid(struct checker_grid grid)
{
    int per_package = grid.caches * grid.cores, per_node = grid.packages * per_package;
    struct checker_world *world = begin_world(grid.ranks ? grid.ranks : grid.nodes * per_node);
    snprintf(world->name, sizeof world->name, "%dx%dx%dx%d%s, fan %d", grid.nodes, grid.packages,
             grid.caches, grid.cores, grid.dealt ? " dealt" : "", grid.fan);
    for (int rank = 0; rank < world->size; rank++) {
        int node = grid.dealt ? rank % grid.nodes : rank / per_node;
        int core = grid.dealt ? rank / grid.nodes : rank % per_node;
        world->locations[rank] =
            (struct hc_location){node, core / per_package, core / per_package, core / grid.cores};
    }
    return finish_world(world, grid.fan);
}

static void shuffle(struct checker_world *world, uint64_t *state)
{
    for (int rank = world->size - 1; rank > 0; rank--) {
        int other = checker_draw(state, rank + 1);
        struct hc_location moved = world->locations[rank];
        world->locations[rank] = world->locations[other];
        world->locations[other] = moved;
    }
}

struct checker_world *checker_world_random(uint64_t seed, int most_ranks)
{
    uint64_t state = seed;
    struct checker_world *world = begin_world(2 + checker_draw(&state, most_ranks - 1));
    snprintf(world->name, sizeof world->name, "random %" PRIu64 " of up to %d", seed, most_ranks);
    int per_node = 2 + checker_draw(&state, 12), per_object = 2 + checker_draw(&state, 8);
    /* Drawn sizes are seldom all above one, which several leaders per node need. */
    int least = 1 + checker_draw(&state, 4), run = 0;
    bool some_unbound = checker_draw(&state, 4) == 0;
    struct hc_location at = {};
    for (int rank = 0; rank < world->size; rank++) {
        world->locations[rank] = at;
        if (some_unbound && checker_draw(&state, 5) == 0)
            world->locations[rank] = (struct hc_location){at.node, -1, -1, -1};
        if (++run < least || world->size - rank <= least)
            continue;
        bool node = checker_draw(&state, per_node) == 0;
        bool package = node || checker_draw(&state, 2 * per_object) == 0;
        bool numa = package || checker_draw(&state, 2 * per_object) == 0;
        bool cache = numa || checker_draw(&state, per_object) == 0;
        at = (struct hc_location){at.node + node, at.package + package, at.numa + numa,
                                  at.cache + cache};
        run = cache ? 0 : run;
    }
    if (checker_draw(&state, 2))
        shuffle(world, &state);
    return finish_world(world, 2 + checker_draw(&state, 15));
}

void checker_world_free(struct checker_world *world)
{
    for (int rank = 0; rank < world->size; rank++)
        free(world->hierarchies[rank]);
    free(world->hierarchies);
    free(world->locations);
    free(world);
}
