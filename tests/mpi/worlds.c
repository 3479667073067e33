/* Ways into, out of and beyond MPI_COMM_WORLD. Usage: worlds NAME */
#include "tests/support/footprint.h"
#include "tests/support/random.h"
#include "tests/support/watch.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 20000 }; /* long enough for an adapter to take at once */

static char *program;

static int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

/* On an intercommunicator the sum is over the other group. */
static void check_sums(MPI_Comm comm)
{
    static int in[COUNT], out[COUNT];
    int inter, size, rank = rank_in(comm);
    MPI_Comm_test_inter(comm, &inter);
    (inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &size);
    for (int round = 0; round < 4; round++) {
        int count = round < 2 ? COUNT : 3;
        for (int i = 0; i < count; i++)
            in[i] = rank + i + round;
        if (round % 2) {
            MPI_Request request;
            MPI_Iallreduce(in, out, count, MPI_INT, MPI_SUM, comm, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        } else {
            MPI_Allreduce(in, out, count, MPI_INT, MPI_SUM, comm);
        }
        for (int i = 0; i < count; i++)
            REQUIRE(out[i] == size * (size - 1) / 2 + size * (i + round));
    }
    MPI_Barrier(comm);
}

static int on_self_deleted(MPI_Comm, int, void *comm, void *ran)
{
    check_sums(MPI_COMM_WORLD);
    check_sums(*(MPI_Comm *)comm);
    MPI_Comm late;
    MPI_Comm_dup(MPI_COMM_WORLD, &late);
    check_sums(late);
    MPI_Comm_free(&late);
    *(bool *)ran = true;
    return MPI_SUCCESS;
}

static void collectives_at_finalize(void)
{
    MPI_Comm leaked;
    int key;
    bool ran = false;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_self_deleted, &key, &ran);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, &leaked);
    MPI_Comm_dup(MPI_COMM_WORLD, &leaked);
    check_sums(leaked);
    MPI_Finalize();
    REQUIRE(ran);
}

static void check_merged(MPI_Comm inter, int high)
{
    MPI_Comm merged;
    check_sums(inter);
    MPI_Intercomm_merge(inter, high, &merged);
    check_sums(merged);
    check_sums(MPI_COMM_WORLD);
    MPI_Comm_free(&merged);
}

static void intercommunicators(void)
{
    MPI_Comm half, inter;
    MPI_Init(nullptr, nullptr);
    int side = rank_in(MPI_COMM_WORLD) % 2;
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !side, 7, &inter);
    check_merged(inter, !side);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
    MPI_Finalize();
}

static void spawn_and_merge(void)
{
    MPI_Comm parent, inter;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_get_parent(&parent);
    inter = parent;
    if (parent == MPI_COMM_NULL)
        MPI_Comm_spawn(program, (char *[]){"spawn_and_merge", nullptr}, 2, MPI_INFO_NULL, 0,
                       MPI_COMM_WORLD, &inter, MPI_ERRCODES_IGNORE);
    check_merged(inter, parent != MPI_COMM_NULL);
    MPI_Comm_disconnect(&inter);
    MPI_Finalize();
}

static void use_sessions(int count)
{
#ifdef MPI_SESSION_NULL
    for (int i = 0; i < count; i++) {
        MPI_Session session;
        MPI_Group group;
        MPI_Comm comm;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
        MPI_Comm_create_from_group(group, "worlds", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        check_sums(comm);
        MPI_Comm_free(&comm);
        MPI_Group_free(&group);
        MPI_Session_finalize(&session);
    }
#else
    (void)count;
    puts("skipped: this MPI has no sessions");
    exit(EXIT_SKIPPED);
#endif
}

static void one_session(void) { use_sessions(1); }
static void sessions_twice(void) { use_sessions(2); }

/* The host agrees on the new communicator by collectives of its own, whenever it makes progress. */
static void idup_among_collectives(void)
{
    MPI_Init(nullptr, nullptr);
    int rank = rank_in(MPI_COMM_WORLD), size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < 6; i++) {
        MPI_Comm copies[2];
        MPI_Request requests[3];
        MPI_Status statuses[3];
        int sum = 0, done;
        MPI_Comm_idup(MPI_COMM_WORLD, &copies[0], &requests[0]);
        for (int poll = 0; poll < 20 && rank == i % size; poll++)
            MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
#ifdef OPEN_MPI /* which hangs by itself if another nonblocking collective begins meanwhile */
        MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        requests[1] = MPI_REQUEST_NULL;
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
#else
        MPI_Iallreduce(&i, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[1]);
#endif
        MPI_Comm_idup(MPI_COMM_WORLD, &copies[1], &requests[2]);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Waitall(3, requests, statuses);
        REQUIRE(sum == i * size);
        for (int k = 0; k < 2; k++) {
            check_sums(copies[k]);
            MPI_Comm_free(&copies[k]);
        }
    }
    MPI_Finalize();
}

static void fork_and_system(void)
{
    MPI_Init(nullptr, nullptr);
    check_sums(MPI_COMM_WORLD);
    pid_t child = fork();
    if (child == 0)
        _exit(3);
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 3);
    REQUIRE(system("exit 4") == 4 << 8); // NOLINT(bugprone-command-processor)
    check_sums(MPI_COMM_WORLD);
    MPI_Finalize();
}

/* Prints what start-up left, for comparison with a run without hiercoll. */
static void no_collectives(void)
{
    MPI_Init(nullptr, nullptr);
    struct footprint held = footprint_now();
    if (rank_in(MPI_COMM_WORLD) == 0)
        printf("held: %ld %ld\n", held.resident_kib, held.descriptors);
    MPI_Finalize();
}

/* MPI defines none of these. The result or the error class must be the host's own.
 */
static void unsupported_op(void)
{
    MPI_Init(nullptr, nullptr);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Datatype two;
    MPI_Type_contiguous(2, MPI_INT, &two);
    MPI_Type_commit(&two);
    const struct {
        MPI_Datatype type;
        MPI_Op op;
    } calls[] = {{MPI_FLOAT, MPI_BAND}, {MPI_INT, MPI_MAXLOC},  {MPI_BYTE, MPI_SUM},
                 {MPI_CHAR, MPI_SUM},   {MPI_INT, MPI_REPLACE}, {MPI_WCHAR, MPI_MAX},
                 {MPI_2INT, MPI_SUM},   {two, MPI_SUM}};
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        int in[2] = {1 + rank_in(MPI_COMM_WORLD), 5}, out[2] = {}, class;
        MPI_Error_class(MPI_Allreduce(in, out, 1, calls[i].type, calls[i].op, MPI_COMM_WORLD),
                        &class);
        if (rank_in(MPI_COMM_WORLD) == 0)
            printf("call %zu: class %d, result %d %d\n", i, class, out[0], out[1]);
    }
    check_sums(MPI_COMM_WORLD);
    MPI_Type_free(&two);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } tests[] = {{"collectives_at_finalize", collectives_at_finalize},
                 {"intercommunicators", intercommunicators},
                 {"spawn_and_merge", spawn_and_merge},
                 {"one_session", one_session},
                 {"sessions_twice", sessions_twice},
                 {"idup_among_collectives", idup_among_collectives},
                 {"fork_and_system", fork_and_system},
                 {"no_collectives", no_collectives},
                 {"unsupported_op", unsupported_op}};
    program = argv[0];
    for (size_t i = 0; argc == 2 && i < COUNT_OF(tests); i++)
        if (strcmp(argv[1], tests[i].name) == 0) {
            test_note("in %s", tests[i].name);
            test_watch(30);
            tests[i].run();
            return 0;
        }
    test_fail("usage: %s NAME", program);
}
