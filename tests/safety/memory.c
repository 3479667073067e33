/* Measures hiercoll's memory on each rank, and prints the most. On demand; the ranks are those of
 * hiercoll_launch, three unless a launcher says otherwise.
 *
 *     memory idle      bytes that one more idle context holds, when new and after varied use
 *     memory MIB       peak resident KiB beyond the user's buffers, each of that many MiB */
#include "tests/safety/work.h"
#include "tests/support/footprint.h"
#include "tests/support/watch.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CONTEXTS = 100, MOST_IDLE_BYTES = 64 << 10 };

static const hiercoll_collective collectives[] = {
    HIERCOLL_BCAST,     HIERCOLL_REDUCE,   HIERCOLL_ALLREDUCE,
    HIERCOLL_GATHER,    HIERCOLL_SCATTER,  HIERCOLL_SCAN,
    HIERCOLL_ALLGATHER, HIERCOLL_ALLTOALL, HIERCOLL_REDUCE_SCATTER_BLOCK};

enum { COLLECTIVES = sizeof collectives / sizeof *collectives };

static int64_t print_most(hiercoll_context *world, const char *what, int64_t value)
{
    REQUIRE(!hiercoll_allreduce(world, HIERCOLL_IN_PLACE, &value, 1, HIERCOLL_INT64, HIERCOLL_MAX));
    if (hiercoll_context_rank(world) == 0)
        printf("%-32s %lld\n", what, (long long)value);
    return value;
}

/* The heap, and the pages of the rank's shared file. */
static int64_t bytes_held(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd) + footprint_shared_bytes();
}

static void add_contexts(hiercoll_context *world, int count, bool used)
{
    for (int i = 0; i < count; i++) {
        hiercoll_context *context;
        REQUIRE(!hiercoll_context_split(world, 0, 0, &context));
        for (size_t length = 20000; used && length; length /= 7)
            for (int kind = 0; kind < COLLECTIVES; kind++) {
                struct work work = {context, collectives[kind], .count = length};
                hiercoll_request *request;
                work_begin(&work);
                REQUIRE(!hiercoll_start(context, &work.call, &request));
                REQUIRE(!work_end(&work, work_await(request)));
            }
    }
}

/* The first contexts fill the pools that all share, which have a bound of their own. */
static int measure_idle(hiercoll_context *world, void *)
{
    int64_t most = 0;
    for (int used = 0; used < 2; used++) {
        add_contexts(world, CONTEXTS / 2, used);
        int64_t before = bytes_held();
        add_contexts(world, CONTEXTS, used);
        most = print_most(world, used ? "bytes after varied use" : "bytes when new",
                          (bytes_held() - before) / CONTEXTS);
    }
    return most > MOST_IDLE_BYTES;
}

static int64_t status_kib(const char *name)
{
    char text[4096] = "";
    FILE *file = fopen("/proc/self/status", "r");
    REQUIRE(file && fread(text, 1, sizeof text - 1, file) && strstr(text, name));
    fclose(file);
    return strtoll(strstr(text, name) + strlen(name), nullptr, 10);
}

static int measure_peak(hiercoll_context *world, void *mebibytes)
{
    size_t bytes = strtoul(mebibytes, nullptr, 10) << 20,
           size = (size_t)hiercoll_context_size(world);
    char *send = malloc(bytes), *receive = malloc(bytes);
    REQUIRE(send && receive);
    memset(send, 1, bytes);
    memset(receive, 1, bytes);
    int64_t before = status_kib("VmRSS:");
    for (int kind = 0; kind < COLLECTIVES; kind++) {
        bool whole = collectives[kind] < HIERCOLL_GATHER || collectives[kind] == HIERCOLL_SCAN;
        size_t count = bytes / sizeof(int64_t) / (whole ? 1 : size);
        hiercoll_call call = {collectives[kind],
                              0,
                              HIERCOLL_MAX,
                              {send, count, .type = HIERCOLL_INT64},
                              {receive, count, .type = HIERCOLL_INT64}};
        REQUIRE(!hiercoll_run(world, &call));
        print_most(world, hiercoll_collective_name(call.collective), status_kib("VmHWM:") - before);
    }
    free(send);
    free(receive);
    return 0;
}

int main(int count, char **arguments)
{
    if (count != 2)
        test_fail("usage: memory idle|MIB");
    return hiercoll_launch(
        &(hiercoll_launch_options){sizeof(hiercoll_launch_options), .local_ranks = 3},
        strcmp(arguments[1], "idle") ? measure_peak : measure_idle, arguments[1]);
}
