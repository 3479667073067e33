/* MPI's named types: which of hiercoll's each is, and which ops the standard allows on it. */
#include "common/types.h"

enum kind {
    PLAIN_BYTES, /* no op applies */
    BITS,
    SIGNED,
    UNSIGNED,
    FORTRAN_INTEGER, /* MPI_AINT, MPI_OFFSET and MPI_COUNT follow the same rules */
    C_REAL,
    FORTRAN_REAL,
    BRAIN_FLOAT,
    C_COMPLEX,
    FORTRAN_COMPLEX,
    C_BOOL,
    FORTRAN_LOGICAL,
    INTEGER_AND_INDEX,
    REAL_AND_INDEX,
    TWO_REALS,
};

#define ORDER (HC_OP_BIT(HIERCOLL_MIN) | HC_OP_BIT(HIERCOLL_MAX))
#define ARITHMETIC (HC_OP_BIT(HIERCOLL_SUM) | HC_OP_BIT(HIERCOLL_PROD))
#define LOGIC (HC_OP_BIT(HIERCOLL_LAND) | HC_OP_BIT(HIERCOLL_LOR) | HC_OP_BIT(HIERCOLL_LXOR))
#define BITWISE (HC_OP_BIT(HIERCOLL_BAND) | HC_OP_BIT(HIERCOLL_BOR) | HC_OP_BIT(HIERCOLL_BXOR))
#define LOCATION (HC_OP_BIT(HIERCOLL_MINLOC) | HC_OP_BIT(HIERCOLL_MAXLOC))

#define SIGNED_TYPES HIERCOLL_INT8, HIERCOLL_INT16, HIERCOLL_INT32, HIERCOLL_INT64

enum { MOST_CANDIDATES = 4 };

struct family {
    unsigned ops;
    const hiercoll_type *candidates[MOST_CANDIDATES]; /* the host's size picks one */
};

static struct family family_of(enum kind kind)
{
    const struct family families[] = {
        [PLAIN_BYTES] = {0, {HIERCOLL_BYTE}},
        [BITS] = {BITWISE, {HIERCOLL_BYTE}},
        [SIGNED] = {ORDER | ARITHMETIC | LOGIC | BITWISE, {SIGNED_TYPES}},
        [UNSIGNED] = {ORDER | ARITHMETIC | LOGIC | BITWISE,
                      {HIERCOLL_UINT8, HIERCOLL_UINT16, HIERCOLL_UINT32, HIERCOLL_UINT64}},
        [FORTRAN_INTEGER] = {ORDER | ARITHMETIC | BITWISE, {SIGNED_TYPES}},
        [C_REAL] = {ORDER | ARITHMETIC,
                    {HIERCOLL_FLOAT16, HIERCOLL_FLOAT, HIERCOLL_DOUBLE, HIERCOLL_LONG_DOUBLE}},
        [FORTRAN_REAL] = {ORDER | ARITHMETIC,
                          {HIERCOLL_FLOAT16, HIERCOLL_FLOAT, HIERCOLL_DOUBLE, HIERCOLL_FLOAT128}},
        [BRAIN_FLOAT] = {ORDER | ARITHMETIC, {HIERCOLL_BFLOAT16}},
        [C_COMPLEX] = {ARITHMETIC,
                       {HIERCOLL_FLOAT_COMPLEX, HIERCOLL_DOUBLE_COMPLEX,
                        HIERCOLL_LONG_DOUBLE_COMPLEX}},
        [FORTRAN_COMPLEX] = {ARITHMETIC,
                             {HIERCOLL_FLOAT_COMPLEX, HIERCOLL_DOUBLE_COMPLEX,
                              HIERCOLL_FLOAT128_COMPLEX}},
        [C_BOOL] = {LOGIC, {HIERCOLL_BOOL}},
        [FORTRAN_LOGICAL] = {LOGIC, {SIGNED_TYPES}},
        [INTEGER_AND_INDEX] = {LOCATION,
                               {HIERCOLL_INT16_INT32, HIERCOLL_INT32_INT32, HIERCOLL_INT64_INT32}},
        [REAL_AND_INDEX] = {LOCATION,
                            {HIERCOLL_FLOAT_INT32, HIERCOLL_DOUBLE_INT32,
                             HIERCOLL_LONG_DOUBLE_INT32}},
        [TWO_REALS] = {LOCATION, {HIERCOLL_FLOAT_FLOAT, HIERCOLL_DOUBLE_DOUBLE}},
    };
    return families[kind];
}

static enum kind kind_of_named(MPI_Datatype handle)
{
    // clang-format off
    const struct {
        enum kind kind;
        MPI_Datatype handles[9];
    } rows[] = {
        {BITS, {MPI_BYTE}},
        {SIGNED, {MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG_INT,
                  MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T}},
        {UNSIGNED, {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
                    MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}},
        {FORTRAN_INTEGER, {MPI_INTEGER, MPI_AINT, MPI_OFFSET, MPI_COUNT}},
        {C_REAL, {MPI_FLOAT, MPI_DOUBLE, MPI_LONG_DOUBLE}},
        {FORTRAN_REAL, {MPI_REAL, MPI_DOUBLE_PRECISION}},
        {C_COMPLEX, {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX,
                     MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}},
        {FORTRAN_COMPLEX, {MPI_COMPLEX, MPI_DOUBLE_COMPLEX}},
        {C_BOOL, {MPI_C_BOOL, MPI_CXX_BOOL}},
        {FORTRAN_LOGICAL, {MPI_LOGICAL}},
        {INTEGER_AND_INDEX, {MPI_SHORT_INT, MPI_2INT, MPI_LONG_INT}},
        {REAL_AND_INDEX, {MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT}},
        {TWO_REALS, {MPI_2REAL, MPI_2DOUBLE_PRECISION}},
#ifdef MPI_INTEGER8 /* a header has the sized types only if its MPI was built with Fortran */
        {FORTRAN_INTEGER, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8}},
        {FORTRAN_REAL, {MPI_REAL4, MPI_REAL8}},
        {FORTRAN_COMPLEX, {MPI_COMPLEX8, MPI_COMPLEX16}},
#endif
#if defined(MPI_REAL16) && defined(MPI_COMPLEX32)
        {FORTRAN_REAL, {MPI_REAL16}},
        {FORTRAN_COMPLEX, {MPI_COMPLEX32}},
#endif
#ifdef MPI_LOGICAL8
        {FORTRAN_LOGICAL, {MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8}},
#endif
#ifdef HC_STANDARD_ABI
        {FORTRAN_REAL, {MPI_REAL2}},
#elif defined(MPICH) /* by value where MPICH 5 has them and MPICH 4's header does not */
        {C_REAL, {MPIX_C_FLOAT16}},
        {BRAIN_FLOAT, {0x4c00024c}},
        {FORTRAN_REAL, {0x4c000226}},
        {FORTRAN_LOGICAL, {0x4c000147, 0x4c000248, 0x4c000449, 0x4c00084a}},
#endif
    };
    // clang-format on
    for (size_t row = 0; row < HC_LENGTH(rows); row++)
        for (size_t i = 0; i < HC_LENGTH(rows[row].handles); i++)
            if (rows[row].handles[i] == handle)
                return rows[row].kind;
    return PLAIN_BYTES;
}

static enum kind kind_of(MPI_Datatype handle, int combiner, MPI_Count size)
{
    /* A real of 16 bytes that was chosen by precision may be x87's format or IEEE's. */
    switch (combiner) {
    case MPI_COMBINER_F90_INTEGER:
        return FORTRAN_INTEGER;
    case MPI_COMBINER_F90_REAL:
        return size <= 8 ? FORTRAN_REAL : PLAIN_BYTES;
    case MPI_COMBINER_F90_COMPLEX:
        return size <= 16 ? FORTRAN_COMPLEX : PLAIN_BYTES;
    default:
        if (handle == MPI_2INTEGER)
            return size == 8 ? INTEGER_AND_INDEX : PLAIN_BYTES;
        return kind_of_named(handle);
    }
}

/* hiercoll's logical ops give 1, but Intel's Fortran compiler spells .TRUE. as -1. */
static bool true_is_minus_one(MPI_Datatype logical)
{
    int64_t left = -1, right = -1;
    PMPI_Reduce_local(&left, &right, 1, logical, MPI_LAND);
    return right == -1;
}

struct hc_mpi_type hc_type_predefined(MPI_Datatype handle, int combiner)
{
    MPI_Count size, lower_bound, extent;
    PMPI_Type_size_x(handle, &size);
    PMPI_Type_get_extent_x(handle, &lower_bound, &extent);
    enum kind kind = kind_of(handle, combiner, size);
    struct family family = family_of(kind);
    if (kind == FORTRAN_LOGICAL && (size == 0 || true_is_minus_one(handle)))
        family.ops = 0;
    for (size_t i = 0; i < MOST_CANDIDATES && family.candidates[i]; i++) {
        const hiercoll_type *type = family.candidates[i];
        if (hiercoll_type_size(type) == (size_t)size && hiercoll_type_extent(type) == extent)
            return (struct hc_mpi_type){.type = type, .ops = family.ops};
    }
    struct hc_mpi_type bytes = {};
    if (size != extent || hiercoll_type_contiguous((size_t)size, HIERCOLL_BYTE, &bytes.type))
        bytes.type = nullptr;
    return bytes;
}
