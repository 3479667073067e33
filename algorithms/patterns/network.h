/* What the network algorithms have in common: the cost model, and the sizes that follow from it. */
#ifndef HC_ALGORITHMS_PATTERNS_NETWORK_H
#define HC_ALGORITHMS_PATTERNS_NETWORK_H

#include "algorithms/algorithm.h"

enum {
    HC_MOST_RADIX = 16, /* and the most peers that a round of a linear pattern has */
    HC_NETWORK_WINDOW = 2,
};

/* What lies on an algorithm's critical path. */
struct hc_work {
    double rounds, messages; /* per segment */
    double bytes, reduced;   /* through one link, and through the op, for the whole call */
    size_t segment;          /* 0 if there is only one */
};

/* Ranks of one node share its link, so bytes cost more in a group that holds several of them. */
double hc_network_cost(const struct hc_shape *shape, struct hc_work work);

/* The radix, from 2 to HC_MOST_RADIX, that as the shape's parameter makes `cost` least. */
int hc_tree_radix(const struct hc_shape *shape, double (*cost)(const struct hc_shape *));

/* A segment short enough for `copies` of it to make a modest scratch. */
size_t hc_network_segment(const struct hc_shape *shape, size_t copies);

/* Units per chunk for a pipeline that moves `streams` chunks a round and takes `fill` rounds to
 * fill. It is meant as the algorithm's parameter. */
int hc_pipeline_chunk(const struct hc_shape *shape, int streams, int fill);
struct hc_work hc_pipeline_work(const struct hc_shape *shape, int streams, int fill);

int hc_chain_chunk(const struct hc_shape *shape); /* one stream through every member */

/* As a precondition: there is more than one member. */
bool hc_has_peers(const struct hc_shape *shape);

static inline size_t hc_chunk_bytes(const struct hc_shape *shape)
{
    return hc_min((size_t)shape->parameter * shape->unit, shape->bytes);
}

/* Empty before the first chunk and after the last. */
static inline struct hc_range hc_pipeline_range(const struct hc_shape *shape, long chunk)
{
    size_t offset = chunk < 0 ? shape->bytes : (size_t)chunk * hc_chunk_bytes(shape);
    return (struct hc_range){offset, hc_clip(shape->bytes, offset, hc_chunk_bytes(shape))};
}

/* The least depth with radix^depth >= size. */
static inline int hc_depth(int size, int radix)
{
    int depth = 0;
    for (long reach = 1; reach < size; reach *= radix)
        depth++;
    return depth;
}

/* The member `distance` places after `rank`, round a ring. The distance is within +-size. */
static inline int hc_around(int rank, int distance, int size)
{
    long at = (long)rank + distance;
    return (int)(at < 0 ? at + size : at >= size ? at - size : at);
}

#endif
