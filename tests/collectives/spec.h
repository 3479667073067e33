/* One collective call, as far as it is equal on all ranks. Zeroed fields give a plain call. */
#ifndef HC_TESTS_COLLECTIVES_SPEC_H
#define HC_TESTS_COLLECTIVES_SPEC_H

#include "tests/collectives/backend.h"

/* How the blocks of a v-collective differ. */
enum skew { EVEN, RANDOM_SHARES, ONE_LARGE, MOSTLY_EMPTY, SKEWS };

/* What a rank passes where MPI ignores the arguments. */
enum ignored { NULLS, DECOYS };

struct spec {
    hiercoll_collective collective;
    enum mode mode;
    enum element element;
    enum op op;
    size_t count; /* elements in the largest block */
    size_t grain; /* divides every block's count; 0 means 1 */
    enum skew skew;
    int root;
    bool in_place;
    enum ignored ignored;
    bool derived;         /* otherwise every rank uses the element's own type */
    enum style styles[2]; /* of derived types, on even and on odd ranks */
    bool empty_types;     /* an empty block is 5 of an empty type */
    bool free_early;      /* types and ops are freed while the call is pending */
    bool fenced;          /* buffers end at a page that faults, and inputs are read-only */
    uint64_t seed;        /* of the data, the shares and each rank's layouts */
};

enum blocks { NO_BLOCK, ONE_BLOCK, EQUAL_BLOCKS, VARIED_BLOCKS };

struct collective_info {
    const char *name;
    enum blocks send, receive;
    bool root_sends, root_receives; /* and no other rank does */
    bool reduces, varies;
    bool personal; /* what a rank sends depends on the receiver */
};

extern const struct collective_info collectives[HIERCOLL_COLLECTIVE_COUNT];
extern const char *const mode_names[MODES];

static inline bool has_root(hiercoll_collective collective)
{
    return collective == HIERCOLL_BCAST || collectives[collective].root_sends ||
           collectives[collective].root_receives;
}

/* The elements that rank `from` contributes to rank `to`. */
size_t spec_count(const struct spec *spec, int ranks, int from, int to);

/* Draws all but the collective and the mode. No buffer holds much more than `most_bytes`. */
void spec_draw(struct spec *spec, struct random *random, int ranks, size_t most_bytes);

void spec_print(FILE *to, const struct spec *spec);

#endif
