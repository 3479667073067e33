/* Seeded cases over many shapes, for the tests and for the command. */
#ifndef HC_TESTS_CHECKER_SWEEP_H
#define HC_TESTS_CHECKER_SWEEP_H

#include "tests/checker/checker.h"

struct sweep {
    const struct hc_algorithm *algorithm; /* NULL lets ranks select */
    hiercoll_collective collective;
    uint64_t seed;
    size_t passed, failed; /* the first failure is printed */
};

/* Default settings, 8-byte units and a commutative op. */
struct checker_case sweep_plain_case(const struct checker_world *world,
                                     hiercoll_collective collective, size_t bytes, bool rdma);

/* Of a case that has to pass: otherwise it says why and ends the program. */
struct checker_counts sweep_counts(struct checker_case call);

/* Draws sizes, settings, ops and in-place. A root of -1 is drawn too. */
void sweep_once(struct sweep *sweep, const struct checker_world *world, int root);
/* 1 to 33 ranks and every root, on the layouts that suit the algorithm's medium. */
void sweep_rank_counts(struct sweep *sweep);
void sweep_random_worlds(struct sweep *sweep, int worlds, int most_ranks);

#endif
