/* Every way to complete a request, on every mix of collectives and messages. */
#include <string.h>

#include "cases.h"

enum kind { NOTHING, MESSAGE, NONBLOCKING, PERSISTENT, IDLE_PERSISTENT, KIND_COUNT };
enum { SLOTS = 3, NO_RESULT = -1 };

struct mix {
    enum kind kinds[SLOTS];
    MPI_Request requests[SLOTS];
    MPI_Status statuses[SLOTS];
    int completions[SLOTS];
};

static int inputs[SLOTS], outputs[SLOTS];
static MPI_Request persistent[SLOTS];

static bool is_active(enum kind kind) { return kind != NOTHING && kind != IDLE_PERSISTENT; }

static void note_completion(struct mix *mix, int slot, MPI_Status status)
{
    REQUIRE(slot >= 0 && slot < SLOTS);
    mix->completions[slot]++;
    mix->statuses[slot] = status;
}

static void note_all_complete(struct mix *mix)
{
    for (int slot = 0; slot < SLOTS; slot++)
        mix->completions[slot] = is_active(mix->kinds[slot]);
}

static void complete_each(struct mix *mix, bool test)
{
    for (int slot = SLOTS; slot-- > 0;) {
        for (int done = 0; test && !done;)
            MPI_Test(&mix->requests[slot], &done, &mix->statuses[slot]);
        if (!test)
            MPI_Wait(&mix->requests[slot], &mix->statuses[slot]);
    }
    note_all_complete(mix);
}

static void complete_all(struct mix *mix, bool test)
{
    for (int done = 0; test && !done;) {
        MPI_Request before[SLOTS];
        memcpy(before, mix->requests, sizeof before);
        MPI_Testall(SLOTS, mix->requests, &done, mix->statuses);
        REQUIRE(done || memcmp(before, mix->requests, sizeof before) == 0);
    }
    if (!test)
        MPI_Waitall(SLOTS, mix->requests, mix->statuses);
    note_all_complete(mix);
}

static void complete_any(struct mix *mix, bool test)
{
    for (;;) {
        int slot, done = 1;
        MPI_Status status;
        if (test)
            MPI_Testany(SLOTS, mix->requests, &slot, &done, &status);
        else
            MPI_Waitany(SLOTS, mix->requests, &slot, &status);
        if (done && slot == MPI_UNDEFINED)
            return;
        if (done)
            note_completion(mix, slot, status);
    }
}

static void complete_some(struct mix *mix, bool test)
{
    for (int found = 0; found != MPI_UNDEFINED;) {
        int slots[SLOTS];
        MPI_Status statuses[SLOTS];
        (test ? MPI_Testsome : MPI_Waitsome)(SLOTS, mix->requests, &found, slots, statuses);
        REQUIRE(test || found != 0);
        for (int i = 0; found != MPI_UNDEFINED && i < found; i++)
            note_completion(mix, slots[i], statuses[i]);
    }
}

static void peek_in_arrays(struct mix *mix)
{
#if MPI_VERSION > 4 || (MPI_VERSION == 4 && MPI_SUBVERSION >= 1)
    int done = 0, found = 0, active = 0, slot, slots[SLOTS];
    for (int i = 0; i < SLOTS; i++)
        active += is_active(mix->kinds[i]);
    while (!done)
        MPI_Request_get_status_any(SLOTS, mix->requests, &slot, &done, MPI_STATUS_IGNORE);
    REQUIRE(active ? is_active(mix->kinds[slot]) : slot == MPI_UNDEFINED);
    for (done = 0; !done;)
        MPI_Request_get_status_all(SLOTS, mix->requests, &done, mix->statuses);
    MPI_Request_get_status_some(SLOTS, mix->requests, &found, slots, mix->statuses);
    REQUIRE(found == (active ? active : MPI_UNDEFINED));
#else
    (void)mix;
#endif
}

/* Peeking leaves the requests active, so that MPI_Waitany finds each once. */
static void peek_first(struct mix *mix, bool in_arrays)
{
    if (in_arrays)
        peek_in_arrays(mix);
    for (int slot = 0; slot < SLOTS; slot++) {
        for (int done = 0; !done;)
            MPI_Request_get_status(mix->requests[slot], &done, MPI_STATUS_IGNORE);
        REQUIRE((outputs[slot] != NO_RESULT) == is_active(mix->kinds[slot]));
    }
    complete_any(mix, false);
}

static int input_of(int whose, int slot, int round) { return 100 * round + 10 * slot + whose; }

static void start(struct mix *mix, int round)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        MPI_Request *request = &mix->requests[slot];
        inputs[slot] = input_of(rank, slot, round);
        outputs[slot] = NO_RESULT;
        *request = mix->kinds[slot] >= PERSISTENT ? persistent[slot] : MPI_REQUEST_NULL;
        if (mix->kinds[slot] == MESSAGE)
            MPI_Irecv(&outputs[slot], 1, MPI_INT, peer, slot, MPI_COMM_WORLD, request);
        else if (mix->kinds[slot] == NONBLOCKING)
            MPI_Iallreduce(&inputs[slot], &outputs[slot], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                           request);
        else if (mix->kinds[slot] == PERSISTENT && round % 2)
            MPI_Start(request);
        else if (mix->kinds[slot] == PERSISTENT)
            MPI_Startall(1, request);
    }
    for (int slot = 0; slot < SLOTS; slot++)
        if (mix->kinds[slot] == MESSAGE)
            MPI_Send(&inputs[slot], 1, MPI_INT, peer, slot, MPI_COMM_WORLD);
}

static void check(const struct mix *mix, int round)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        enum kind kind = mix->kinds[slot];
        int theirs = input_of(peer, slot, round);
        int result = kind == MESSAGE ? theirs : theirs + inputs[slot];
        REQUIRE(outputs[slot] == (is_active(kind) ? result : NO_RESULT));
        REQUIRE(mix->completions[slot] == is_active(kind));
        REQUIRE(mix->requests[slot] == (kind >= PERSISTENT ? persistent[slot] : MPI_REQUEST_NULL));
        if (kind == MESSAGE)
            REQUIRE(mix->statuses[slot].MPI_SOURCE == peer && mix->statuses[slot].MPI_TAG == slot);
    }
}

static void test_mixes(void)
{
    static void (*const ways[])(struct mix *, bool) = {complete_each, complete_all, complete_any,
                                                       complete_some, peek_first};
    for (int slot = 0; slot < SLOTS; slot++)
        MPI_Allreduce_init(&inputs[slot], &outputs[slot], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD,
                           MPI_INFO_NULL, &persistent[slot]);
    int mixes = KIND_COUNT * KIND_COUNT * KIND_COUNT;
    for (int round = 0; round < 2 * LENGTH(ways) * mixes; round++) {
        struct mix mix = {};
        for (int slot = 0, digits = round; slot < SLOTS; slot++, digits /= KIND_COUNT)
            mix.kinds[slot] = digits % KIND_COUNT;
        test_note("requests: way %d, mix %d", round / mixes, round % mixes);
        start(&mix, round);
        ways[round / mixes / 2](&mix, round / mixes % 2);
        check(&mix, round);
    }
    for (int slot = 0; slot < SLOTS; slot++) {
        MPI_Request_free(&persistent[slot]);
        REQUIRE(persistent[slot] == MPI_REQUEST_NULL);
    }
}

static void never_called(void *, void *, int *, MPI_Datatype *)
{
    test_fail("a freed op was confused with the one that reused its handle");
}

/* Rank 1 starts only once rank 0 has freed the handles and made others that may reuse them. */
static void test_frees_while_pending(void)
{
    test_note("requests: frees while pending");
    MPI_Datatype pair, other_type;
    MPI_Op add, other_op;
    MPI_Request request;
    int values[2] = {rank + 1, 10};
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Op_create(add_ints, true, &add);
    if (rank == 1)
        MPI_Recv(nullptr, 0, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Iallreduce(MPI_IN_PLACE, values, 1, pair, add, MPI_COMM_WORLD, &request);
    MPI_Type_free(&pair);
    MPI_Op_free(&add);
    REQUIRE(pair == MPI_DATATYPE_NULL && add == MPI_OP_NULL);
    MPI_Type_contiguous(1, MPI_INT, &other_type);
    MPI_Op_create(never_called, true, &other_op);
    if (rank == 0)
        MPI_Send(nullptr, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(values[0] == 3 && values[1] == 20);
    MPI_Type_free(&other_type);
    MPI_Op_free(&other_op);
}

/* The standard has no sum of characters, so this persistent collective is the host's own. MPICH's
 * MPI_Testall fails on those, so a shim that polls must not use it. */
static void test_beside_the_hosts_collective(void)
{
    test_note("requests: beside the host's collective");
    char three = 3, sum = 0;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Allreduce_init(&three, &sum, 1, MPI_CHAR, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, requests);
    MPI_Start(&requests[0]);
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
    REQUIRE(sum == 6 && requests[1] == MPI_REQUEST_NULL);
    MPI_Request_free(&requests[0]);
}

void test_requests(void)
{
    test_mixes();
    test_beside_the_hosts_collective();
    test_frees_while_pending();
}
