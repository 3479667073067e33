/* Four ranks, as processes, for scripts that look at what a job leaves behind.
 *
 *     job calls       a few of each collective that multicast serves
 *     job stream      rank 0 broadcasts 4 MiB
 *     job die         rank 3 is killed; each of the others prints the error that it gets */
#include "hiercoll.h"
#include "tests/support/random.h"
#include "tests/support/watch.h"
#include "tests/transports/devices.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { RANKS = 4 };

static uint64_t job_seed; /* so that another job's data would be noticed */

static void broadcast(hiercoll_context *world, int root, size_t bytes)
{
    size_t count = bytes / sizeof(uint64_t);
    uint64_t *data = test_allocate(count, sizeof *data);
    struct random sent = random_for(job_seed, (uint64_t)root, bytes), expected = sent;
    for (size_t i = 0; hiercoll_context_rank(world) == root && i < count; i++)
        data[i] = random_next(&sent);
    REQUIRE(hiercoll_bcast(world, data, count, HIERCOLL_UINT64, root) == HIERCOLL_OK);
    for (size_t i = 0; i < count; i++)
        REQUIRE(data[i] == random_next(&expected));
    free(data);
}

static void calls(hiercoll_context *world)
{
    uint64_t mine = job_seed + (uint64_t)hiercoll_context_rank(world), sum, all[RANKS];
    broadcast(world, 0, 200000);
    broadcast(world, RANKS - 1, 8);
    REQUIRE(hiercoll_barrier(world) == HIERCOLL_OK);
    REQUIRE(hiercoll_allreduce(world, &mine, &sum, 1, HIERCOLL_UINT64, HIERCOLL_SUM) == 0);
    REQUIRE(sum == RANKS * job_seed + RANKS * (RANKS - 1) / 2);
    REQUIRE(hiercoll_allgather(world, &mine, all, 1, HIERCOLL_UINT64) == HIERCOLL_OK);
    for (uint64_t rank = 0; rank < RANKS; rank++)
        REQUIRE(all[rank] == job_seed + rank);
}

/* Rank 3 dies before any message, and the others only wait: one for it, and two for each other.
 * They stay until they are killed, so that none learns of it from another's exit. */
static void die(hiercoll_context *world)
{
    int rank = hiercoll_context_rank(world), data = 0;
    if (rank == RANKS - 1)
        (void)raise(SIGKILL);
    hiercoll_status status = hiercoll_bcast(world, &data, 1, HIERCOLL_INT32, RANKS - 1);
    REQUIRE(status == HIERCOLL_ERR_PEER_LOST || status == HIERCOLL_ERR_TRANSPORT);
    printf("survivor %d: %s\n", rank, hiercoll_status_string(status));
    (void)fflush(stdout);
    pause();
}

static int run_rank(hiercoll_context *world, void *what)
{
    test_watch(120);
    if (strcmp(what, "calls") == 0)
        calls(world);
    else if (strcmp(what, "stream") == 0)
        broadcast(world, 0, 4 << 20);
    else if (strcmp(what, "die") == 0)
        die(world);
    else
        test_fail("there is no job named %s", (char *)what);
    return 0;
}

int main(int count, char **arguments)
{
    REQUIRE(count == 2);
    job_seed = (uint64_t)getpid();
    hiercoll_launch_options options = {
        .struct_size = sizeof options, .local_ranks = RANKS, .before_runtime = test_use_device};
    return hiercoll_launch(&options, run_rank, arguments[1]);
}
