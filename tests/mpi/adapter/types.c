/* Every constructor must come through translation with the layout that the host gives it. */
#include <string.h>

#include "cases.h"

enum { ROOM = 1 << 14, ORIGIN = ROOM / 2, ELEMENTS = 2 };

/* Rank 0 sends its bytes through `type`, and gets the same through it. Frees the type. */
static void check(const char *name, MPI_Datatype type)
{
    static unsigned char memory[ROOM], packed[ROOM], expected[ROOM], got[ROOM];
    int bytes = 0, position = 0;
    MPI_Request request;
    test_note("types: %s", name);
    MPI_Type_commit(&type);
    for (int i = 0; i < ROOM; i++)
        memory[i] = (unsigned char)(i * 7 + i / 251);
    MPI_Pack(memory + ORIGIN, ELEMENTS, type, packed, ROOM, &bytes, MPI_COMM_WORLD);
    memset(expected, 0, ROOM);
    if (bytes > 0) /* MPICH 4.0 divides by zero */
        MPI_Unpack(packed, ROOM, &position, expected + ORIGIN, ELEMENTS, type, MPI_COMM_WORLD);

    memset(got, 0, ROOM);
    if (rank == 0)
        MPI_Bcast(memory + ORIGIN, ELEMENTS, type, 0, MPI_COMM_WORLD);
    else
        MPI_Bcast(got, bytes, MPI_PACKED, 0, MPI_COMM_WORLD);
    REQUIRE(rank == 0 || memcmp(got, packed, (size_t)bytes) == 0);

    if (rank == 0)
        MPI_Ibcast(got + ORIGIN, ELEMENTS, type, 1, MPI_COMM_WORLD, &request);
    else
        MPI_Ibcast(packed, bytes, MPI_PACKED, 1, MPI_COMM_WORLD, &request);
    MPI_Type_free(&type);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(rank == 1 || memcmp(got, expected, ROOM) == 0);
}

#define CHECK(constructor, ...)                                                                    \
    do {                                                                                           \
        MPI_Datatype made;                                                                         \
        constructor(__VA_ARGS__, &made);                                                           \
        check(#constructor, made);                                                                 \
    } while (0)

static const int lengths[] = {2, 0, 1}, offsets[] = {5, 1, -3};
static const MPI_Aint addresses[] = {160, 16, -96};
static const int sizes[] = {7, 5, 3}, subsizes[] = {2, 3, 1}, starts[] = {4, 1, 2};
static const int distributions[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK,
                                    MPI_DISTRIBUTE_NONE};
static const int grid[] = {3, 2, 1};

static void check_constructors(MPI_Datatype part)
{
    const MPI_Datatype parts[] = {part, MPI_CHAR, MPI_SHORT_INT};
    CHECK(MPI_Type_dup, part);
    CHECK(MPI_Type_contiguous, 3, part);
    CHECK(MPI_Type_vector, 3, 2, -4, part);
    CHECK(MPI_Type_create_hvector, 3, 2, 80, part);
    CHECK(MPI_Type_indexed, 3, lengths, offsets, part);
    CHECK(MPI_Type_create_hindexed, 3, lengths, addresses, part);
    CHECK(MPI_Type_create_indexed_block, 3, 2, offsets, part);
    CHECK(MPI_Type_create_hindexed_block, 3, 2, addresses, part);
    CHECK(MPI_Type_create_struct, 3, lengths, addresses, parts);
    CHECK(MPI_Type_create_resized, part, -8, 72);
    for (int i = 0; i < 2; i++) {
        int order = i ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
        /* Intel MPI itself misplaces cyclic blocks along any dimension but the fastest. */
        const int blocks[] = {i ? MPI_DISTRIBUTE_DFLT_DARG : 2, i ? MPI_DISTRIBUTE_DFLT_DARG : 4,
                              MPI_DISTRIBUTE_DFLT_DARG};
        CHECK(MPI_Type_create_subarray, 3, sizes, subsizes, starts, order, part);
        for (int member = 0; member < 6; member++)
            CHECK(MPI_Type_create_darray, 6, member, 3, sizes, distributions, blocks, grid, order,
                  part);
    }
}

static void check_large_counts(void)
{
#if MPI_VERSION >= 4 && !defined(OPEN_MPI)
    const MPI_Count counts[] = {2, 0, 1}, bytes[] = {160, 16, -96};
    const MPI_Count whole[] = {7, 5, 3}, part[] = {2, 3, 1}, first[] = {4, 1, 2};
    const MPI_Datatype parts[] = {MPI_DOUBLE, MPI_CHAR, MPI_SHORT_INT};
    const int blocks[] = {2, 4, MPI_DISTRIBUTE_DFLT_DARG};
    CHECK(MPI_Type_vector_c, 3, 2, 5, MPI_INT);
    CHECK(MPI_Type_create_hindexed_c, 3, counts, bytes, MPI_INT);
    CHECK(MPI_Type_create_struct_c, 3, counts, bytes, parts);
    CHECK(MPI_Type_create_subarray_c, 3, whole, part, first, MPI_ORDER_C, MPI_INT);
    CHECK(MPI_Type_create_darray_c, 6, 1, 3, whole, distributions, blocks, grid, MPI_ORDER_FORTRAN,
          MPI_INT);

    const MPI_Count shares[] = {2, 1};
    const MPI_Aint places[] = {1, 0};
    int mine[] = {10 * rank + 1, 10 * rank + 2}, all[3];
    MPI_Allgatherv_c(mine, shares[rank], MPI_INT, all, shares, places, MPI_INT, MPI_COMM_WORLD);
    REQUIRE(all[0] == 11 && all[1] == 1 && all[2] == 2);
#endif
}

MPI_Datatype bury(MPI_Datatype type)
{
    MPI_Datatype outer;
    for (int depth = 0; depth < 300; depth++, type = outer) {
        MPI_Type_dup(type, &outer);
        MPI_Type_free(&type);
    }
    return type;
}

void test_types(void)
{
    MPI_Datatype gapped, real;
    MPI_Type_vector(2, 1, 3, MPI_INT, &gapped);
    MPI_Type_create_f90_real(10, MPI_UNDEFINED, &real);
    check_constructors(MPI_DOUBLE);
    check_constructors(gapped);
    CHECK(MPI_Type_vector, 2, 1, 2, real);
    CHECK(MPI_Type_vector, 2, 1, 2, MPI_WCHAR);
    CHECK(MPI_Type_contiguous, 0, MPI_INT);
    check_large_counts();
    check("deeply nested", bury(gapped));
}
