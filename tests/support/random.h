/* Seeded random numbers (SplitMix64): the same on every rank and every machine. */
#ifndef HC_TESTS_SUPPORT_RANDOM_H
#define HC_TESTS_SUPPORT_RANDOM_H

#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

struct random {
    uint64_t state;
};

static inline uint64_t random_next(struct random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* An independent sequence for each (seed, a, b). */
static inline struct random random_for(uint64_t seed, uint64_t a, uint64_t b)
{
    struct random random = {seed};
    random.state = random_next(&random) ^ a;
    random.state = random_next(&random) ^ b;
    random.state = random_next(&random);
    return random;
}

static inline size_t random_below(struct random *random, size_t limit)
{
    return limit ? random_next(random) % limit : 0;
}

static inline int random_between(struct random *random, int least, int most)
{
    return least + (int)random_below(random, (size_t)(most - least) + 1);
}

static inline bool random_one_in(struct random *random, size_t n)
{
    return random_below(random, n) == 0;
}

#define RANDOM_PICK(random, array) ((array)[random_below(random, COUNT_OF(array))])

/* Fills `order` with a permutation of 0 to count - 1. */
static inline void random_order(struct random *random, int *order, int count)
{
    for (int i = 0; i < count; i++) {
        int other = random_between(random, 0, i);
        order[i] = other == i ? i : order[other];
        order[other] = i;
    }
}

#endif
