#include "algorithms/patterns/network.h"

#include <math.h>

enum {
    MODEST_SCRATCH = 1 << 20,
    SHORTEST_SEGMENT = 1 << 10,
    SHORTEST_CHUNK = 2 << 10,
    LONGEST_CHUNK = 512 << 10,
};

static double per_byte(const struct hc_shape *shape)
{
    const struct hc_hierarchy *hierarchy = shape->problem->hierarchy;
    int sharing = shape->size > hierarchy->nodes ? hierarchy->largest_node : 1;
    return shape->problem->machine->network.per_byte * sharing;
}

double hc_network_cost(const struct hc_shape *shape, struct hc_work work)
{
    const struct hc_machine *machine = shape->problem->machine;
    size_t segments = work.segment ? hc_max(hc_divide_up(shape->bytes, work.segment), 1) : 1;
    return work.rounds * (double)hc_divide_up(segments, HC_NETWORK_WINDOW) *
               machine->network.latency +
           work.messages * (double)segments * machine->network.overhead +
           work.bytes * per_byte(shape) + work.reduced * machine->shared.per_byte;
}

int hc_tree_radix(const struct hc_shape *shape, double (*cost)(const struct hc_shape *))
{
    struct hc_shape trial = *shape;
    int best = 2, depth = hc_depth(shape->size, 2);
    trial.parameter = best;
    double least = depth > 1 ? cost(&trial) : 0;
    /* Of the radixes that give one depth, only the lowest can be best. */
    while (depth > 1 && ++trial.parameter <= HC_MOST_RADIX) {
        if (hc_depth(shape->size, trial.parameter) == depth)
            continue;
        depth = hc_depth(shape->size, trial.parameter);
        double price = cost(&trial);
        if (price < least) {
            least = price;
            best = trial.parameter;
        }
    }
    return best;
}

size_t hc_network_segment(const struct hc_shape *shape, size_t copies)
{
    size_t most = hc_max(MODEST_SCRATCH / hc_max(copies, 1), SHORTEST_SEGMENT);
    size_t asked = shape->problem->machine->segment;
    return hc_whole_units(asked ? hc_min(asked, most) : most, shape->unit);
}

/* (bytes / b + fill) * (startup + b * per_byte) is least at the square root below. Square roots are
 * correctly rounded, so every machine gets the same answer. */
int hc_pipeline_chunk(const struct hc_shape *shape, int streams, int fill)
{
    const struct hc_machine *machine = shape->problem->machine;
    size_t chunk = machine->segment ? hc_min(machine->segment, 1 << 30) : LONGEST_CHUNK;
    if (!machine->segment && fill > 0) {
        bool eager = hc_over_sockets(machine);
        size_t longest = eager ? HC_EAGER_BYTES : LONGEST_CHUNK;
        double startup =
            streams * machine->network.overhead + (eager ? 0 : machine->network.latency);
        double best = sqrt((double)shape->bytes * startup / (fill * per_byte(shape))) / streams;
        chunk = best < (double)longest ? hc_max((size_t)best, SHORTEST_CHUNK) : longest;
    }
    size_t units = hc_max(shape->bytes / shape->unit, 1), most = hc_max(chunk / shape->unit, 1);
    size_t rounds = hc_divide_up(units, most * (size_t)streams);
    return (int)hc_divide_up(units, rounds * (size_t)streams);
}

struct hc_work hc_pipeline_work(const struct hc_shape *shape, int streams, int fill)
{
    size_t per_round = hc_max(hc_chunk_bytes(shape), 1) * (size_t)streams;
    double rounds = (double)hc_divide_up(shape->bytes, per_round) + fill;
    /* Eager chunks follow each other without a pause, so only the first waits out the latency. */
    bool eager =
        hc_over_sockets(shape->problem->machine) && hc_chunk_bytes(shape) <= HC_EAGER_BYTES;
    return (struct hc_work){.rounds = eager ? fill + 1 : rounds,
                            .messages = rounds * streams,
                            .bytes = rounds * (double)per_round};
}

int hc_chain_chunk(const struct hc_shape *shape)
{
    return hc_pipeline_chunk(shape, 1, shape->size - 2);
}

bool hc_has_peers(const struct hc_shape *shape) { return shape->size > 1; }
