/* Embeds hiercoll in a toy runtime whose ranks are threads. A host must supply one thing: a way to
 * exchange a few bytes among its ranks. This one has a progress function too, and falls back to a
 * collective of its own when hiercoll declines a call. */
#include <hiercoll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RANKS = 4 };

typedef struct job {
    pthread_barrier_t barrier;
    const void *offers[RANKS];
} job;

typedef struct rank_state {
    job *job;
    unsigned long polls;
    int rank;
    bool succeeded;
} rank_state;

/* It blocks, so it sets *pending to NULL. One that did not would return a handle for host.test. */
static int toy_allgather(void *self, const void *mine, void *all, size_t bytes, void **pending)
{
    rank_state *state = self;
    state->job->offers[state->rank] = mine;
    pthread_barrier_wait(&state->job->barrier);
    for (size_t rank = 0; bytes && rank < RANKS; rank++)
        memcpy((char *)all + rank * bytes, state->job->offers[rank], bytes);
    pthread_barrier_wait(&state->job->barrier);
    *pending = nullptr;
    return 0;
}

/* Called while hiercoll waits. A real runtime would advance its own messages here. */
static void toy_progress(void *self) { ((rank_state *)self)->polls++; }

static void check(hiercoll_status status)
{
    if (status == HIERCOLL_OK)
        return;
    (void)fprintf(stderr, "embedding: %s\n", hiercoll_status_string(status));
    exit(1);
}

/* This runtime gives XOR a meaning for doubles, and hiercoll does not. A decline is the same on all
 * ranks and touches no buffer, so falling back is always safe. */
static double toy_xor(rank_state *state, hiercoll_context *world, double mine)
{
    double result = 0;
    hiercoll_status status =
        hiercoll_allreduce(world, &mine, &result, 1, HIERCOLL_DOUBLE, HIERCOLL_BXOR);
    if (status != HIERCOLL_NOT_SUPPORTED) {
        check(status);
        return result;
    }
    uint64_t all[RANKS], bits = 0;
    void *pending;
    toy_allgather(state, &mine, all, sizeof mine, &pending);
    for (int rank = 0; rank < RANKS; rank++)
        bits ^= all[rank];
    memcpy(&result, &bits, sizeof result);
    return result;
}

static void note_completion(void *result, hiercoll_status status) { *(int *)result = (int)status; }

/* The runtime's own event loop drives the collective, and a callback tells it of the end. */
static int32_t sum_in_event_loop(hiercoll_context *team, int32_t value)
{
    hiercoll_call call = {
        .collective = HIERCOLL_ALLREDUCE,
        .op = HIERCOLL_SUM,
        .send = {.data = HIERCOLL_IN_PLACE},
        .receive = {.data = &value, .count = 1, .type = HIERCOLL_INT32},
    };
    hiercoll_request *request;
    int result = -1;
    check(hiercoll_start(team, &call, &request));
    hiercoll_on_complete(request, note_completion, &result);
    while (hiercoll_progress(hiercoll_context_runtime(team)) > 0)
        sched_yield();
    check((hiercoll_status)result);
    hiercoll_request_free(request);
    return value;
}

static void *rank_main(void *argument)
{
    rank_state *state = argument;
    hiercoll_runtime_options options = {
        .struct_size = sizeof options,
        .rank = state->rank,
        .size = RANKS,
        .exchange = {.allgather = toy_allgather, .self = state},
        .host = {.self = state, .progress = toy_progress},
    };
    hiercoll_runtime *runtime;
    check(hiercoll_runtime_create(&options, &runtime));
    hiercoll_context *world = hiercoll_runtime_world(runtime), *team;

    check(hiercoll_context_split(world, state->rank % 2, state->rank, &team));
    int32_t sum = sum_in_event_loop(team, state->rank);
    hiercoll_context_destroy(team);
    double lone_value = toy_xor(state, world, state->rank == 1 ? 2.5 : 0);

    state->succeeded = sum == (state->rank % 2 ? 1 + 3 : 0 + 2) && lone_value == 2.5;
    printf("rank %d: team sum %d, xor %g\n", state->rank, sum, lone_value);
    hiercoll_runtime_destroy(runtime);
    return nullptr;
}

int main(void)
{
    job shared;
    pthread_t threads[RANKS];
    rank_state states[RANKS];
    pthread_barrier_init(&shared.barrier, nullptr, RANKS);
    for (int rank = 0; rank < RANKS; rank++) {
        states[rank] = (rank_state){.job = &shared, .rank = rank};
        if (pthread_create(&threads[rank], nullptr, rank_main, &states[rank]))
            return 1;
    }
    bool succeeded = true;
    for (int rank = 0; rank < RANKS; rank++) {
        pthread_join(threads[rank], nullptr);
        succeeded &= states[rank].succeeded;
    }
    pthread_barrier_destroy(&shared.barrier);
    return succeeded ? 0 : 1;
}
