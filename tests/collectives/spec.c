#include "tests/collectives/spec.h"

const struct collective_info collectives[HIERCOLL_COLLECTIVE_COUNT] = {
    {"barrier", NO_BLOCK, .receive = NO_BLOCK},
    {"bcast", NO_BLOCK, .receive = ONE_BLOCK},
    {"reduce", ONE_BLOCK, ONE_BLOCK, .root_receives = true, .reduces = true},
    {"allreduce", ONE_BLOCK, ONE_BLOCK, .reduces = true},
    {"gather", ONE_BLOCK, EQUAL_BLOCKS, .root_receives = true},
    {"gatherv", ONE_BLOCK, VARIED_BLOCKS, .root_receives = true, .varies = true},
    {"scatter", EQUAL_BLOCKS, ONE_BLOCK, .root_sends = true, .personal = true},
    {"scatterv", VARIED_BLOCKS, ONE_BLOCK, .root_sends = true, .varies = true, .personal = true},
    {"allgather", ONE_BLOCK, .receive = EQUAL_BLOCKS},
    {"allgatherv", ONE_BLOCK, VARIED_BLOCKS, .varies = true},
    {"alltoall", EQUAL_BLOCKS, EQUAL_BLOCKS, .personal = true},
    {"alltoallv", VARIED_BLOCKS, VARIED_BLOCKS, .varies = true, .personal = true},
    {"alltoallw", VARIED_BLOCKS, VARIED_BLOCKS, .varies = true, .personal = true},
    {"reduce_scatter", EQUAL_BLOCKS, ONE_BLOCK, .reduces = true, .varies = true, .personal = true},
    {"reduce_scatter_block", EQUAL_BLOCKS, ONE_BLOCK, .reduces = true, .personal = true},
    {"scan", ONE_BLOCK, ONE_BLOCK, .reduces = true},
    {"exscan", ONE_BLOCK, ONE_BLOCK, .reduces = true},
};

const char *const mode_names[MODES] = {"blocking", "nonblocking", "persistent"};

size_t spec_count(const struct spec *spec, int ranks, int from, int to)
{
    const struct collective_info *info = &collectives[spec->collective];
    if (!info->varies || spec->skew == EVEN)
        return spec->count;
    if (info->send == ONE_BLOCK)
        to = from;
    else if (info->receive == ONE_BLOCK)
        from = to;
    if (spec->in_place && from > to) /* two ranks swap blocks of one size */
        return spec_count(spec, ranks, to, from);
    struct random random = random_for(spec->seed, (uint64_t)from, (uint64_t)to);
    size_t grain = spec->grain ? spec->grain : 1, grains = spec->count / grain;
    if (spec->skew == ONE_LARGE) {
        int large = (int)(spec->seed % (uint64_t)ranks);
        if (from == large || to == large)
            return spec->count;
        return grains && from % 2 == large % 2 ? grain : 0;
    }
    if (spec->skew == MOSTLY_EMPTY && !random_one_in(&random, 3))
        return 0;
    return grain * random_below(&random, grains + 1);
}

static size_t draw_count(struct random *random, size_t size, size_t most, int ranks)
{
    int kind = random_between(random, 0, 19);
    if (kind == 0)
        return 0;
    if (kind < 6)
        return (size_t)random_between(random, 1, ranks + 1);
    /* Most sizes are small, which is cheap, and small segments make them interesting. */
    int bits = random_between(random, 3, kind < 16 ? 12 : kind < 19 ? 17 : 23);
    size_t bytes = (size_t)1 << bits;
    while (bytes > most)
        bytes /= 2;
    if (random_one_in(random, 3))
        return 1 + random_below(random, bytes / size);
    size_t multiple = bytes * 3 <= most ? (size_t)random_between(random, 1, 3) : 1;
    size_t count = multiple * bytes / size + random_below(random, 3);
    return count > 1 ? count - 1 : 1;
}

static void draw_element_and_op(struct spec *spec, struct random *random)
{
    bool reduces = collectives[spec->collective].reduces;
    spec->op = (enum op)(random_one_in(random, 4) ? random_between(random, BLEND, MULTIPLY)
                                                  : random_between(random, SUM, MAXLOC));
    if (!reduces || random_one_in(random, 8))
        spec->op = SUM;
    do
        spec->element = (enum element)random_below(random, ELEMENTS);
    while (!backend.has_element(spec->element) ||
           (reduces && !op_applies(spec->op, spec->element)));
}

void spec_draw(struct spec *spec, struct random *random, int ranks, size_t most_bytes)
{
    static const size_t grains[] = {1, 1, 1, 2, 3, 4, 6, 12};
    const struct collective_info *info = &collectives[spec->collective];
    bool rows = info->send > ONE_BLOCK || info->receive > ONE_BLOCK;
    spec->seed = random_next(random);
    draw_element_and_op(spec, random);
    spec->count = draw_count(random, elements[spec->element].size,
                             most_bytes / (rows ? (size_t)ranks : 1), ranks);
    spec->derived = random_one_in(random, 2);
    spec->grain = spec->derived ? RANDOM_PICK(random, grains) : 1;
    spec->count = (spec->count + spec->grain - 1) / spec->grain * spec->grain;
    spec->skew = (enum skew)random_below(random, SKEWS);
    spec->root = random_between(random, 0, ranks - 1);
    spec->in_place = random_one_in(random, 3);
    spec->ignored = random_one_in(random, 2) ? NULLS : DECOYS;
    spec->empty_types = random_one_in(random, 2);
    spec->free_early = random_one_in(random, 3);
    spec->fenced = random_one_in(random, 5);
}

void spec_print(FILE *to, const struct spec *spec)
{
    static const char *const skews[] = {"even", "random", "one large", "mostly empty"};
    const struct collective_info *info = &collectives[spec->collective];
    fprintf(to, "%s %s of %zu %s", mode_names[spec->mode], info->name, spec->count,
            elements[spec->element].name);
    if (info->reduces)
        fprintf(to, ", op %s", op_names[spec->op]);
    if (info->varies)
        fprintf(to, ", shares %s", skews[spec->skew]);
    if (has_root(spec->collective))
        fprintf(to, ", root %d", spec->root);
    fprintf(to, "%s%s%s%s", spec->in_place ? ", in place" : "",
            spec->derived ? ", derived types" : "", spec->fenced ? ", fenced" : "",
            spec->free_early ? ", handles freed early" : "");
}
