#include <stdlib.h>
#include <string.h>

#include "cases.h"

int rank, peer;

void add_ints(void *left, void *right, int *count, MPI_Datatype *type)
{
    int bytes;
    MPI_Type_size(*type, &bytes);
    for (size_t i = 0; i < (size_t)*count * (size_t)bytes / sizeof(int); i++)
        ((int *)right)[i] += ((int *)left)[i];
}

/* A child inherits LD_PRELOAD, but has no MPI. */
static void test_children(void)
{
    REQUIRE(system("sh -c true && env true") == 0); // NOLINT(bugprone-command-processor)
    REQUIRE(!getenv("OMPI_MCA_mca_base_component_path"));
}

static void run_case(const char *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"requests", test_requests}, {"progress", test_progress},
        {"types", test_types},       {"communicators", test_communicators},
        {"threads", test_threads},   {"fallbacks", print_fallbacks},
        {"children", test_children}, {"memory", test_memory},
    };
    for (int i = 0; i < LENGTH(cases); i++) {
        if (strcmp(cases[i].name, name) == 0) {
            test_note("%s", name);
            test_watch(60);
            cases[i].run();
            return;
        }
    }
    test_fail("no case is named %s", name);
}

static int reduce_at_finalize(MPI_Comm, int, void *, void *)
{
    int sum = rank + 1;
    MPI_Request request;
    MPI_Scan(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Iscan(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(sum == (rank ? 4 : 1));
    return MPI_SUCCESS;
}

/* The arguments name the cases. With TEST_THREADS set, they run at MPI_THREAD_MULTIPLE. */
int main(int argc, char **argv)
{
    int size, level, keyval;
    if (getenv("TEST_THREADS")) {
        MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
        REQUIRE(level == MPI_THREAD_MULTIPLE);
    } else {
        MPI_Init(&argc, &argv);
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    REQUIRE(size == 2);
    peer = 1 - rank;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, reduce_at_finalize, &keyval, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, nullptr);
    for (int i = 1; i < argc; i++)
        run_case(argv[i]);
    return MPI_Finalize();
}
