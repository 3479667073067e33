/* Prints what selection picks on a layout, with the model's time and the checker's counts. */
#include "algorithms/select.h"
#include "tests/checker/sweep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FAN = 16, MOST_RANKS = 1 << 13, MOST_BYTES = 16 << 20 };

static int usage(void)
{
    fprintf(stderr,
            "usage: explain COLLECTIVE NODES PACKAGES CACHES CORES [WORD...]\n"
            "Each count is within the one before, for at most %d ranks. A WORD is rdma, crowded,\n"
            "reproducible, ordered (a non-commutative op) or the name of an algorithm.\n",
            MOST_RANKS);
    return EXIT_FAILURE;
}

static bool take_word(struct checker_case *call, const char *word)
{
    if (!strcmp(word, "rdma"))
        hc_machine_set_links(&call->machine, true);
    else if (!strcmp(word, "crowded"))
        call->machine.crowded = true;
    else if (!strcmp(word, "reproducible"))
        call->machine.reproducible = true;
    else if (!strcmp(word, "ordered"))
        call->commutative = false;
    else
        return (call->algorithm = hc_algorithm_find(call->collective, word));
    return true;
}

static bool print_sizes(struct checker_case call)
{
    printf("%9s %-19s %10s %8s %6s %6s %5s %9s %10s %11s %11s\n", "bytes", "algorithm", "model us",
           "segments", "rounds", "fan-in", "peers", "scratch", "node out", "nodes", "packages");
    size_t blocks =
        hc_block_per_rank(call.collective, HC_IN) || hc_block_per_rank(call.collective, HC_OUT)
            ? (size_t)call.world->size
            : 1;
    for (call.bytes = 8; call.bytes * blocks <= MOST_BYTES;
         call.bytes *= call.bytes < 1024 ? 8 : 2) {
        struct checker_result result = checker_run(&call);
        if (result.verdict == CHECKER_FAILED) {
            fprintf(stderr, "%s\n", result.fault);
            return false;
        }
        const struct checker_counts *counts = &result.counts;
        if (result.verdict == CHECKER_PASSED)
            printf("%9zu %-19s %10.1f %8zu %6zu %6zu %5zu %9zu %10zu %11zu %11zu\n", call.bytes,
                   result.algorithm->name, result.cost / 1000, counts->segments, counts->rounds,
                   counts->fan_in, counts->network_peers, counts->scratch, counts->node_bytes_out,
                   counts->between_nodes, counts->between_packages);
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 6)
        return usage();
    hiercoll_collective collective = 0;
    while (collective < HIERCOLL_COLLECTIVE_COUNT &&
           strcmp(argv[1], checker_collectives[collective].name) != 0)
        collective++;
    int counts[4];
    long ranks = 1;
    for (int i = 0; i < 4; i++) {
        char *end;
        long count = strtol(argv[2 + i], &end, 10);
        if (*end || count < 1 || count > MOST_RANKS / ranks)
            return usage();
        counts[i] = (int)count;
        ranks *= count;
    }
    struct checker_case call = sweep_plain_case(nullptr, collective, 0, false);
    bool good = collective < HIERCOLL_COLLECTIVE_COUNT;
    for (int i = 6; good && i < argc; i++)
        good = take_word(&call, argv[i]);
    if (!good)
        return usage();
    struct checker_world *world = checker_world_grid(
        (struct checker_grid){counts[0], counts[1], counts[2], counts[3], .fan = FAN});
    call.world = world;
    good = print_sizes(call);
    checker_world_free(world);
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
