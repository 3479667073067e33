/* A collective must advance while its rank blocks elsewhere in the host. */
#include <pthread.h>
#include <stdlib.h>

#include "cases.h"

/* Too much to be sent off by the call that starts the collective. */
enum { COUNT = 1 << 19 };

static int *data;

static void receive_or_send(void)
{
    if (rank == 0)
        MPI_Recv(nullptr, 0, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(nullptr, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
}

static void exchange(void)
{
    int theirs;
    MPI_Status status;
    MPI_Sendrecv(&rank, 1, MPI_INT, peer, 5, &theirs, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 MPI_COMM_WORLD, &status);
    REQUIRE(theirs == peer && status.MPI_SOURCE == peer && status.MPI_TAG == 5);
}

static void send_synchronously(void)
{
    MPI_Message message;
    if (rank == 0) {
        MPI_Ssend(nullptr, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
    } else {
        MPI_Mprobe(peer, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(nullptr, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
    }
}

static void probe_and_wait(void)
{
    MPI_Request request;
    MPI_Issend(nullptr, 0, MPI_INT, peer, 0, MPI_COMM_WORLD, &request);
    MPI_Probe(peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(nullptr, 0, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* No shim can turn this one into polling. */
static void split(void)
{
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
    MPI_Comm_free(&comm);
}

/* Rank 1 joins `block` only after the collective, which rank 0 must therefore serve from there. */
static void wait_around(void (*block)(void), MPI_Request *request)
{
    if (rank == 0)
        block();
    MPI_Wait(request, MPI_STATUS_IGNORE);
    if (rank == 1)
        block();
}

static void reduce_around(void (*block)(void), MPI_Comm comm, MPI_Op op)
{
    MPI_Request request;
    for (int i = 0; i < COUNT; i++)
        data[i] = i + rank;
    MPI_Iallreduce(MPI_IN_PLACE, data, COUNT, MPI_INT, op, comm, &request);
    wait_around(block, &request);
    for (int i = 0; i < COUNT; i++)
        REQUIRE(data[i] == 2 * i + 1);
}

/* Rank 0 receives through a type that only the host can describe, more than a ring holds. */
static void broadcast_around(void (*block)(void), MPI_Comm comm)
{
    enum { INTS = 8 * COUNT };
    int *ints = test_allocate(INTS, sizeof *ints);
    MPI_Datatype pair;
    MPI_Request request;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    pair = rank == 0 ? bury(pair) : pair;
    MPI_Type_commit(&pair);
    for (int i = 0; i < INTS; i++)
        ints[i] = i * rank;
    MPI_Ibcast(ints, INTS / 2, pair, 1, comm, &request);
    wait_around(block, &request);
    for (int i = 0; i < INTS; i++)
        REQUIRE(ints[i] == i);
    MPI_Type_free(&pair);
    free(ints);
}

void test_progress(void)
{
    static void (*const blocks[])(void) = {receive_or_send, exchange, send_synchronously,
                                           probe_and_wait, split};
    MPI_Op add;
    MPI_Op_create(add_ints, true, &add);
    data = test_allocate(COUNT, sizeof *data);
    for (int i = 0; i < LENGTH(blocks); i++) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        for (int call = 0; call < 4; call++) { /* through each stage of its set-up */
            test_note("progress: block %d, call %d", i, call);
            reduce_around(blocks[i], comm, MPI_SUM);
        }
        test_note("progress: block %d, user op", i);
        reduce_around(blocks[i], comm, add);
        test_note("progress: block %d, untranslatable type", i);
        broadcast_around(blocks[i], comm);
        MPI_Comm_free(&comm);
    }
    free(data);
    MPI_Op_free(&add);
}

/* Threads share the adapter's tables of communicators, types, ops and requests. */
static void *churn(void *parent)
{
    for (int round = 0; round < 4; round++) {
        MPI_Comm comm;
        MPI_Comm_dup(*(MPI_Comm *)parent, &comm);
        for (int length = 1; length <= 6; length++) {
            int values[6] = {rank, 1, 2, 3, 4, 5};
            MPI_Datatype type;
            MPI_Op add;
            MPI_Request request;
            MPI_Type_contiguous(length, MPI_INT, &type);
            MPI_Type_commit(&type);
            MPI_Op_create(add_ints, length % 2, &add);
            MPI_Iallreduce(MPI_IN_PLACE, values, 1, type, add, comm, &request);
            MPI_Type_free(&type);
            MPI_Op_free(&add);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            for (int i = 0; i < LENGTH(values); i++)
                REQUIRE(values[i] == (i == 0 ? 1 : i < length ? 2 * i : i));
        }
        MPI_Comm_free(&comm);
    }
    return nullptr;
}

void test_threads(void)
{
    pthread_t threads[2];
    MPI_Comm parents[2];
    for (int i = 0; i < LENGTH(threads); i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &parents[i]);
    for (int i = 0; i < LENGTH(threads); i++)
        REQUIRE(pthread_create(&threads[i], nullptr, churn, &parents[i]) == 0);
    for (int i = 0; i < LENGTH(threads); i++) {
        pthread_join(threads[i], nullptr);
        MPI_Comm_free(&parents[i]);
    }
}
