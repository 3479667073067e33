/* Communicators that come and go, and those that stay with the host. */
#include "cases.h"

static void reduce_a_few_times(MPI_Comm comm, int expected)
{
    for (int call = 0; call < 5; call++) {
        long sum;
        MPI_Allreduce(&(long){rank + 1}, &sum, 1, MPI_LONG, MPI_SUM, comm);
        REQUIRE(sum == expected);
    }
}

static int reduce_while_freed(MPI_Comm comm, int, void *, void *)
{
    reduce_a_few_times(comm, 3);
    return MPI_SUCCESS;
}

/* The next communicator tends to get the same handle, and has other members. */
static void test_handle_reuse(void)
{
    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, reduce_while_freed, &keyval, nullptr);
    for (int round = 0; round < 4; round++) {
        test_note("communicators: reuse %d", round);
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        if (rank == 0) /* so that its callback and the adapter's run in either order */
            MPI_Comm_set_attr(comm, keyval, nullptr);
        reduce_a_few_times(comm, 3);
        if (rank == 1)
            MPI_Comm_set_attr(comm, keyval, nullptr);
        MPI_Comm_free(&comm);
        MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &comm);
        reduce_a_few_times(comm, rank + 1);
        MPI_Comm_free(&comm);
    }
    MPI_Comm_free_keyval(&keyval);
}

/* Rank 0 has started every call, set-up included, before rank 1 starts any. */
static void test_set_up_waits_for_nobody(void)
{
    test_note("communicators: set-up from nonblocking calls");
    MPI_Comm comm;
    MPI_Request requests[8];
    int values[8];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (rank == 1)
        MPI_Recv(nullptr, 0, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < LENGTH(values); i++) {
        values[i] = rank == i % 2 ? i : -1;
        MPI_Ibcast(&values[i], 1, MPI_INT, i % 2, comm, &requests[i]);
    }
    if (rank == 0)
        MPI_Send(nullptr, 0, MPI_INT, peer, 0, MPI_COMM_WORLD);
    MPI_Waitall(LENGTH(requests), requests, (MPI_Status[LENGTH(requests)]){});
    for (int i = 0; i < LENGTH(values); i++)
        REQUIRE(values[i] == i);
    reduce_a_few_times(comm, 3);
    MPI_Comm_free(&comm);
}

/* Open MPI reduces on the parent from its progress loop, which only rank 0 enters early. */
/* Rank 0 starts its calls before the others have joined the set-up, and then blocks in the host. */
static void test_set_up_ends_inside_the_host(void)
{
    enum { CALLS = 8 };
    test_note("communicators: set-up while a rank is in MPI_Comm_split");
    MPI_Comm comm, other;
    MPI_Request requests[CALLS];
    int me, ones[CALLS];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_rank(comm, &me);
    if (me > 0)
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, nullptr);
    for (int call = 0; call < CALLS; call++) {
        ones[call] = me == 0;
        MPI_Iallreduce(MPI_IN_PLACE, &ones[call], 1, MPI_INT, MPI_SUM, comm, &requests[call]);
    }
    if (me == 0)
        MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &other);
    for (int call = 0; call < CALLS; call++) {
        MPI_Wait(&requests[call], MPI_STATUS_IGNORE);
        REQUIRE(ones[call] == 1);
    }
    if (me > 0)
        MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &other);
    MPI_Comm_free(&other);
    MPI_Comm_free(&comm);
}

static void test_idup(void)
{
    test_note("communicators: idup");
    MPI_Comm parent, child;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_idup(parent, &child, &request);
    for (int i = 0, found; rank == 0 && i < 100; i++)
        MPI_Iprobe(peer, 0, parent, &found, MPI_STATUS_IGNORE);
    reduce_a_few_times(parent, 3);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    reduce_a_few_times(child, 3);
    MPI_Comm_free(&child);
    MPI_Comm_free(&parent);
}

static void test_left_to_the_host(void)
{
    test_note("communicators: left to the host");
    MPI_Comm comm;
    int neighbors[2];
    MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, peer, 0, &comm);
    reduce_a_few_times(comm, peer + 1);
    MPI_Comm_free(&comm);
    MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, (int[]){true}, false, &comm);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, neighbors, 1, MPI_INT, comm);
    REQUIRE(neighbors[0] == peer && neighbors[1] == peer);
    MPI_Comm_free(&comm);
}

/* MPI-IO calls collectives by their PMPI_ names from inside the host. */
static void test_file(void)
{
    test_note("communicators: MPI-IO");
    MPI_File file;
    int amode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, theirs = -1;
    REQUIRE(MPI_File_open(MPI_COMM_WORLD, "ranks", amode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof rank, &rank, 1, MPI_INT,
                          MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_read_at_all(file, peer * (MPI_Offset)sizeof rank, &theirs, 1, MPI_INT,
                         MPI_STATUS_IGNORE);
    REQUIRE(theirs == peer);
    MPI_File_close(&file);
}

void test_communicators(void)
{
    test_handle_reuse();
    test_set_up_waits_for_nobody();
    test_set_up_ends_inside_the_host();
    test_idup();
    test_left_to_the_host();
    test_file();
}
