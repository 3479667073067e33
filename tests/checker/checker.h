/* Runs the real schedules and round functions of all ranks in one process, on symbols. */
#ifndef HC_TESTS_CHECKER_CHECKER_H
#define HC_TESTS_CHECKER_CHECKER_H

#include "algorithms/schedule.h"
#include "tests/checker/world.h"

struct checker_case {
    const struct checker_world *world;
    const struct hc_algorithm *algorithm; /* NULL lets each rank select one */
    hiercoll_collective collective;
    int root;
    size_t bytes; /* of a block; where blocks differ, of the largest */
    size_t unit;  /* of a reduction */
    bool commutative, in_place;
    uint64_t seed; /* for the sizes of blocks that differ, and the order in which ranks move */
    struct hc_machine machine;
};

struct checker_counts {
    size_t segments;
    size_t rounds;        /* the longest chain of messages within one segment */
    size_t fan_in;        /* most peers that a rank reads in one shared-memory phase */
    size_t network_peers; /* most peers that a rank talks to over the network */
    size_t scratch;       /* most that a rank needs, over all its lanes */
    size_t link_bytes;    /* most from one rank to another over the network */
    size_t node_bytes_in, node_bytes_out; /* most into, and out of, one node */
    size_t between_nodes;                 /* in all */
    size_t between_packages;              /* in all, inside nodes */
};

enum checker_verdict { CHECKER_PASSED, CHECKER_NOT_APPLICABLE, CHECKER_FAILED };

struct checker_result {
    enum checker_verdict verdict;
    const struct hc_algorithm *algorithm;
    double cost; /* by the model */
    struct checker_counts counts;
    char fault[600]; /* what went wrong and where, and the case */
};

struct checker_result checker_run(const struct checker_case *call);

/* What the checker knows of a collective, independently of the library. */
enum checker_side {
    CHECKER_NONE,
    CHECKER_ONE,        /* one block on every rank */
    CHECKER_ONE_ROOT,   /* one block on the root */
    CHECKER_ONE_BEYOND, /* one block on all ranks but the first */
    CHECKER_ROW,        /* a block per rank on every rank */
    CHECKER_ROW_ROOT,
};

struct checker_collective {
    const char *name;
    enum checker_side side[2]; /* by role */
    bool rooted, reduces, uneven;
};

extern const struct checker_collective checker_collectives[HIERCOLL_COLLECTIVE_COUNT];

#endif
