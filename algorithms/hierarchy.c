#include "algorithms/hierarchy.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* How much of a location two ranks must share to be in one cell. */
enum scope { ANYWHERE, SAME_NODE, SAME_PACKAGE, SAME_NUMA, SAME_CACHE };

/* A rank at first, and then a cell of the newest level. */
struct unit {
    int key[SAME_CACHE];
    int number; /* in order of lowest rank */
};

struct builder {
    const struct hc_location *locations;
    struct hc_hierarchy *hierarchy;
    int *storage; /* the unused rest of the hierarchy's allocation */
    int size, unit_count;
    struct unit *units;
    int *unit_of; /* per rank */
    int *eldest;  /* per unit: the lowest unit of its new cell */
    int *parent, *position, *children;
};

static int *take(struct builder *builder, int count)
{
    builder->storage += count;
    return builder->storage - count;
}

static int compare_keys(const struct unit *a, const struct unit *b)
{
    for (int i = 0; i < SAME_CACHE; i++)
        if (a->key[i] != b->key[i])
            return a->key[i] < b->key[i] ? -1 : 1;
    return 0;
}

static int compare_units(const void *left, const void *right)
{
    const struct unit *a = left, *b = right;
    int by_key = compare_keys(a, b);
    return by_key ? by_key : a->number - b->number;
}

/* Gathers the units that share a scope, in cells of at most `fan`. Returns the most that share. */
static int gather_units(struct builder *builder, enum scope scope, int fan)
{
    struct unit *units = builder->units;
    for (int rank = builder->size - 1; rank >= 0; rank--) {
        struct hc_location at = builder->locations[rank];
        struct unit unit = {{at.node, at.package, at.numa, at.cache}, builder->unit_of[rank]};
        for (int i = (int)scope; i < SAME_CACHE; i++)
            unit.key[i] = 0;
        units[unit.number] = unit;
    }
    qsort(units, (size_t)builder->unit_count, sizeof *units, compare_units);

    int most = 0;
    for (int first = 0, count; first < builder->unit_count; first += count) {
        count = 1;
        while (first + count < builder->unit_count &&
               !compare_keys(&units[first], &units[first + count]))
            count++;
        most = count > most ? count : most;
        long cells = (count - 1) / fan + 1;
        for (long cell = 0; cell < cells; cell++) {
            const struct unit *eldest = &units[first + cell * count / cells];
            for (const struct unit *u = eldest; u < &units[first + (cell + 1) * count / cells]; u++)
                builder->eldest[u->number] = eldest->number;
        }
    }
    return most;
}

static bool shares_my_path(const struct hc_hierarchy *hierarchy, int below, int rank)
{
    for (const struct hc_level *level = hierarchy->level; level < hierarchy->level + below; level++)
        if (level->child_of[rank] != level->child_of[hierarchy->everyone.rank] ||
            level->child_of[rank] >= level->fewest)
            return false;
    return true;
}

/* Makes a level of what gather_units found. */
static void add_level(struct builder *builder, bool shared)
{
    struct hc_hierarchy *hierarchy = builder->hierarchy;
    int cells = 0, me = hierarchy->everyone.rank;
    for (int unit = 0; unit < builder->unit_count; unit++) {
        int eldest = builder->eldest[unit];
        if (eldest == unit)
            builder->children[cells] = 0;
        builder->parent[unit] = eldest == unit ? cells++ : builder->parent[eldest];
        builder->position[unit] = builder->children[builder->parent[unit]]++;
    }

    int *cell_of = take(builder, builder->size), *child_of = take(builder, builder->size);
    struct hc_level level = {.fewest = INT_MAX, .cell_of = cell_of, .child_of = child_of};
    for (int cell = 0; cell < cells; cell++) {
        int count = builder->children[cell];
        level.fewest = count < level.fewest ? count : level.fewest;
        level.most = count > level.most ? count : level.most;
    }
    for (int rank = 0; rank < builder->size; rank++) {
        child_of[rank] = builder->position[builder->unit_of[rank]];
        builder->unit_of[rank] = cell_of[rank] = builder->parent[builder->unit_of[rank]];
        hierarchy->ordered &= rank == 0 || cell_of[rank] >= cell_of[rank - 1];
    }
    builder->unit_count = cells;

    int *members = take(builder, builder->children[cell_of[me]]);
    level.group = (struct hc_group){.rank = child_of[me], .members = members, .shared = shared};
    for (int rank = 0; rank < builder->size; rank++)
        if (cell_of[rank] == cell_of[me] && shares_my_path(hierarchy, hierarchy->levels, rank)) {
            members[child_of[rank]] = rank;
            level.group.size++;
        }
    hierarchy->level[hierarchy->levels++] = level;
}

static void add_node_levels(struct builder *builder, int fan)
{
    const int *levels = &builder->hierarchy->levels;
    for (enum scope scope = SAME_CACHE; scope >= SAME_NODE; scope--) {
        /* A level costs a hop, so it has to be needed to keep the next one small. On a node
         * large enough for that, it also pays to cross between packages only once. */
        bool wanted = scope == SAME_PACKAGE && *levels > 0;
        if (!wanted && gather_units(builder, scope == SAME_NODE ? scope : scope - 1, fan) <= fan)
            continue;
        int enough = scope == SAME_NODE ? fan : 1;
        while (*levels < HC_MAX_NODE_LEVELS - 1 && gather_units(builder, scope, fan) > enough)
            add_level(builder, true);
    }
    if (gather_units(builder, SAME_NODE, INT_MAX) > 1)
        add_level(builder, true);
}

/* A stable counting sort of `order` by key[rank], which is below the number of ranks. */
static void sort_ranks(struct builder *builder, int *order, const int *key)
{
    int *before = builder->children, *unsorted = builder->position;
    memset(before, 0, (size_t)builder->size * sizeof *before);
    memcpy(unsorted, order, (size_t)builder->size * sizeof *order);
    for (int rank = 0; rank < builder->size; rank++)
        before[key[rank]]++;
    for (int i = 1; i < builder->size; i++)
        before[i] += before[i - 1];
    for (int i = builder->size - 1; i >= 0; i--)
        order[--before[key[unsorted[i]]]] = unsorted[i];
}

static struct hc_group shared_group(const int *members, int size, int me)
{
    struct hc_group group = {.size = size, .members = members, .shared = true};
    while (members[group.rank] != me)
        group.rank++;
    return group;
}

/* By now the units are the nodes. */
static void list_nodes(struct builder *builder)
{
    struct hc_hierarchy *hierarchy = builder->hierarchy;
    int nodes = builder->unit_count, size = builder->size, me = hierarchy->everyone.rank;
    int *node_of = take(builder, size), *order = take(builder, size);
    int *first = take(builder, nodes + 1), *mine = builder->storage;
    for (int rank = 0; rank < size; rank++) {
        order[rank] = rank;
        node_of[rank] = builder->unit_of[rank];
        hierarchy->nodes_ordered &= rank == 0 || node_of[rank] >= node_of[rank - 1];
        first[node_of[rank] + 1]++;
        if (node_of[rank] == builder->unit_of[me])
            *take(builder, 1) = rank;
    }
    hierarchy->smallest_node = size;
    for (int node = 0; node < nodes; node++) {
        if (first[node + 1] > hierarchy->largest_node)
            hierarchy->largest_node = first[node + 1];
        if (first[node + 1] < hierarchy->smallest_node)
            hierarchy->smallest_node = first[node + 1];
        first[node + 1] += first[node];
    }
    for (int level = 0; level < hierarchy->levels; level++)
        sort_ranks(builder, order, hierarchy->level[level].cell_of);

    int my_node = node_of[me], sharing = first[my_node + 1] - first[my_node];
    hierarchy->nodes = nodes;
    hierarchy->my_node = my_node;
    hierarchy->node_of = node_of;
    hierarchy->node_order = order;
    hierarchy->node_first = first;
    hierarchy->node = shared_group(mine, sharing, me);
    hierarchy->node_run = shared_group(order + first[my_node], sharing, me);
}

struct hc_hierarchy *hc_hierarchy_create(const struct hc_location *locations, int size, int rank,
                                         int fan)
{
    /* Per rank: two tables a level, five lists, and at most two places in the levels' groups. */
    size_t n = (size_t)size, numbers = (2 * HC_MAX_LEVELS + 7) * n + HC_MAX_LEVELS + 1;
    struct hc_hierarchy *hierarchy = calloc(1, sizeof *hierarchy + numbers * sizeof(int));
    struct unit *units = calloc(n, sizeof *units + 5 * sizeof(int));
    if (!hierarchy || !units) {
        free(hierarchy);
        free(units);
        return nullptr;
    }
    int *work = (int *)(units + n);
    struct builder builder = {.locations = locations,
                              .hierarchy = hierarchy,
                              .storage = (int *)(hierarchy + 1),
                              .size = size,
                              .unit_count = size,
                              .units = units,
                              .unit_of = work,
                              .eldest = work + n,
                              .parent = work + 2 * n,
                              .position = work + 3 * n,
                              .children = work + 4 * n};
    int *everyone = take(&builder, size);
    for (int i = 0; i < size; i++)
        everyone[i] = builder.unit_of[i] = i;
    hierarchy->everyone = (struct hc_group){.size = size, .rank = rank, .members = everyone};
    hierarchy->ordered = hierarchy->nodes_ordered = true;

    fan = fan < 2 ? 2 : fan;
    add_node_levels(&builder, fan);
    list_nodes(&builder);
    if (gather_units(&builder, ANYWHERE, INT_MAX) > 1)
        add_level(&builder, false);
    free(units);
    return hierarchy;
}
