#include "tests/mpi/mpi_backend.h"
#include "tests/support/watch.h"

#include <stdatomic.h>
#include <stdlib.h>

struct alias {
    MPI_Datatype type;
    enum element element;
    bool fortran_integer; /* which MPI gives no logical ops */
};

/* Returns how many of MPI's names for `element` allow `op`, and sets *type to the `pick`th. */
static unsigned find_alias(enum element element, enum op op, unsigned pick, MPI_Datatype *type)
{
    // clang-format off
    const struct alias aliases[] = {
        {MPI_BYTE, BYTE, 0}, {MPI_C_BOOL, BOOL, 0}, {MPI_CXX_BOOL, BOOL, 0},
        {MPI_INT8_T, INT8, 0}, {MPI_SIGNED_CHAR, INT8, 0}, {MPI_INTEGER1, INT8, 1},
        {MPI_INT16_T, INT16, 0}, {MPI_SHORT, INT16, 0}, {MPI_INTEGER2, INT16, 1},
        {MPI_INT, INT32, 0}, {MPI_INT32_T, INT32, 0}, {MPI_INTEGER, INT32, 1},
        {MPI_INTEGER4, INT32, 1},
        {MPI_INT64_T, INT64, 0}, {MPI_LONG, INT64, 0}, {MPI_LONG_LONG, INT64, 0},
        {MPI_INTEGER8, INT64, 1}, {MPI_AINT, INT64, 1}, {MPI_OFFSET, INT64, 1},
        {MPI_COUNT, INT64, 1},
        {MPI_UINT8_T, UINT8, 0}, {MPI_UNSIGNED_CHAR, UINT8, 0},
        {MPI_UINT16_T, UINT16, 0}, {MPI_UNSIGNED_SHORT, UINT16, 0},
        {MPI_UINT32_T, UINT32, 0}, {MPI_UNSIGNED, UINT32, 0},
        {MPI_UINT64_T, UINT64, 0}, {MPI_UNSIGNED_LONG, UINT64, 0},
        {MPI_UNSIGNED_LONG_LONG, UINT64, 0},
        {MPI_FLOAT, FLOAT, 0}, {MPI_REAL, FLOAT, 0}, {MPI_REAL4, FLOAT, 0},
        {MPI_DOUBLE, DOUBLE, 0}, {MPI_DOUBLE_PRECISION, DOUBLE, 0}, {MPI_REAL8, DOUBLE, 0},
        {MPI_LONG_DOUBLE, LONG_DOUBLE, 0},
        {MPI_C_FLOAT_COMPLEX, FLOAT_COMPLEX, 0}, {MPI_CXX_FLOAT_COMPLEX, FLOAT_COMPLEX, 0},
        {MPI_COMPLEX, FLOAT_COMPLEX, 0},
        {MPI_C_DOUBLE_COMPLEX, DOUBLE_COMPLEX, 0}, {MPI_CXX_DOUBLE_COMPLEX, DOUBLE_COMPLEX, 0},
        {MPI_DOUBLE_COMPLEX, DOUBLE_COMPLEX, 0},
        {MPI_C_LONG_DOUBLE_COMPLEX, LONG_DOUBLE_COMPLEX, 0},
        {MPI_CXX_LONG_DOUBLE_COMPLEX, LONG_DOUBLE_COMPLEX, 0},
        {MPI_SHORT_INT, INT16_INT32, 0}, {MPI_2INT, INT32_INT32, 0},
        {MPI_2INTEGER, INT32_INT32, 0}, {MPI_LONG_INT, INT64_INT32, 0},
        {MPI_FLOAT_INT, FLOAT_INT32, 0}, {MPI_DOUBLE_INT, DOUBLE_INT32, 0},
        {MPI_LONG_DOUBLE_INT, LONG_DOUBLE_INT32, 0},
        {MPI_2REAL, FLOAT_FLOAT, 0}, {MPI_2DOUBLE_PRECISION, DOUBLE_DOUBLE, 0},
    };
    // clang-format on
    unsigned found = 0;
    for (const struct alias *alias = aliases; alias < aliases + COUNT_OF(aliases); alias++) {
        if (alias->element != element || alias->type == MPI_DATATYPE_NULL ||
            (alias->fortran_integer && op >= LAND && op <= LXOR))
            continue;
        if (found++ == pick)
            *type = alias->type;
    }
    return found;
}

static MPI_Datatype named_type(enum element element, unsigned alias, enum op op)
{
    MPI_Datatype type = MPI_DATATYPE_NULL;
    unsigned count = find_alias(element, op, 0, &type);
    REQUIRE(count > 0);
    find_alias(element, op, alias % count, &type);
    return type;
}

static bool has_element(enum element element)
{
    MPI_Datatype type;
    return elements[element].family == COMPOSITE || find_alias(element, SUM, 0, &type) > 0;
}

const struct backend backend = {
    .has_large_counts = MPI_VERSION >= 4, .has_host = true, .has_element = has_element};

struct pieces {
    int count, lengths[MOST_FIELDS], in_extents[MOST_FIELDS];
    MPI_Aint in_bytes[MOST_FIELDS];
    MPI_Datatype types[MOST_FIELDS];
    bool whole_extents, one_length;
};

static struct pieces pieces_of(const struct layout *layout, MPI_Datatype part)
{
    struct pieces pieces = {
        .count = (int)layout->blocks, .whole_extents = true, .one_length = true};
    ptrdiff_t extent = layout->part->extent;
    for (int i = 0; i < pieces.count; i++) {
        pieces.lengths[i] = (int)layout->lengths[i];
        pieces.in_bytes[i] = layout->displacements[i];
        pieces.in_extents[i] = extent ? (int)(layout->displacements[i] / extent) : 0;
        pieces.types[i] = part;
        pieces.whole_extents &= pieces.in_extents[i] * extent == layout->displacements[i];
        pieces.one_length &= layout->lengths[i] == layout->lengths[0];
    }
    return pieces;
}

static void create_indexed(const struct layout *layout, MPI_Datatype part, MPI_Datatype *type)
{
    struct pieces p = pieces_of(layout, part);
    bool in_extents = p.whole_extents && layout->spelling % 2;
    if (layout->constructor == STRUCT)
        MPI_Type_create_struct(p.count, p.lengths, p.in_bytes, p.types, type);
    else if (p.one_length && layout->spelling % 3 && in_extents)
        MPI_Type_create_indexed_block(p.count, p.lengths[0], p.in_extents, part, type);
    else if (p.one_length && layout->spelling % 3)
        MPI_Type_create_hindexed_block(p.count, p.lengths[0], p.in_bytes, part, type);
    else if (in_extents)
        MPI_Type_indexed(p.count, p.lengths, p.in_extents, part, type);
    else
        MPI_Type_create_hindexed(p.count, p.lengths, p.in_bytes, part, type);
}

static void create_subarray(const struct layout *layout, MPI_Datatype part, MPI_Datatype *type)
{
    int fortran = (int)(layout->spelling % 2), sizes[2], subsizes[2], starts[2];
    for (int i = 0; i < 2; i++) {
        sizes[i ^ fortran] = (int)layout->sizes[i];
        subsizes[i ^ fortran] = (int)(i ? layout->length : layout->blocks);
        starts[i ^ fortran] = (int)layout->starts[i];
    }
    MPI_Type_create_subarray(2, sizes, subsizes, starts, fortran ? MPI_ORDER_FORTRAN : MPI_ORDER_C,
                             part, type);
}

static MPI_Datatype construct(const struct layout *layout, MPI_Datatype part)
{
    MPI_Datatype type;
    int blocks = (int)layout->blocks, length = (int)layout->length;
    ptrdiff_t extent = layout->part->extent;
    if (layout->constructor == CONTIGUOUS && length == 1 && layout->spelling % 2)
        MPI_Type_dup(part, &type);
    else if (layout->constructor == CONTIGUOUS)
        MPI_Type_contiguous(length, part, &type);
    else if (layout->constructor == VECTOR && layout->spelling % 2 && layout->stride % extent == 0)
        MPI_Type_vector(blocks, length, (int)(layout->stride / extent), part, &type);
    else if (layout->constructor == VECTOR)
        MPI_Type_create_hvector(blocks, length, layout->stride, part, &type);
    else if (layout->constructor == SUBARRAY)
        create_subarray(layout, part, &type);
    else if (layout->constructor == RESIZED)
        MPI_Type_create_resized(part, layout->lower, layout->extent, &type);
    else
        create_indexed(layout, part, &type);
    return type;
}

static bool is_derived(const struct layout *layout)
{
    return layout->part || elements[layout->element].family == COMPOSITE;
}

static MPI_Datatype create_record(const struct layout *leaf)
{
    MPI_Datatype fields[MOST_FIELDS], type;
    MPI_Aint displacements[MOST_FIELDS];
    for (int i = 0; i < MOST_FIELDS; i++) {
        fields[i] = named_type(element_field(leaf->element, i), 0, SUM);
        displacements[i] = leaf->displacements[i];
    }
    MPI_Type_create_struct(MOST_FIELDS, (int[]){1, 1, 1, 1}, displacements, fields, &type);
    return type;
}

static MPI_Datatype create_tree(const struct layout *layout, unsigned alias, enum op op)
{
    if (!is_derived(layout))
        return named_type(layout->element, alias, op);
    MPI_Datatype type, part = MPI_DATATYPE_NULL;
    if (layout->part)
        part = create_tree(layout->part, alias, op);
    type = layout->part ? construct(layout, part) : create_record(layout);
    if (layout->part && is_derived(layout->part))
        MPI_Type_free(&part);

    /* MPI libraries differ on alignment padding, and on whether empty blocks count. */
    MPI_Aint lower, extent;
    MPI_Type_get_extent(type, &lower, &extent);
    if (lower != layout->lower || extent != layout->extent) {
        part = type;
        MPI_Type_create_resized(part, layout->lower, layout->extent, &type);
        MPI_Type_free(&part);
    }
    return type;
}

const hiercoll_type *type_create(const struct layout *layout, unsigned alias, enum op op)
{
    hiercoll_type *type = test_allocate(1, sizeof *type);
    *type = (hiercoll_type){create_tree(layout, alias, op), is_derived(layout)};
    if (type->derived)
        MPI_Type_commit(&type->handle);
    return type;
}

void type_free(const hiercoll_type *type)
{
    if (type->derived)
        MPI_Type_free(&((hiercoll_type *)type)->handle);
    free((void *)type);
}

/* ---- Ops. MPI gives a user's function no pointer of its own, so each live op gets a function. */

enum { SLOTS = 16 };
static const struct operation *_Atomic slots[SLOTS];

static void apply_slot(int slot, const void *left, void *right, int count, MPI_Datatype type)
{
    const struct operation *operation = slots[slot];
    int size;
    MPI_Type_size(type, &size);
    REQUIRE(operation != nullptr && (size_t)size == layout_size(operation->layout));
    layout_apply(operation->layout, operation->op, left, right, (size_t)count);
}

// clang-format off
#define EACH_SLOT(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define DEFINE_FUNCTION(n) \
    static void apply_##n(void *left, void *right, int *count, MPI_Datatype *type) { apply_slot(n, left, right, *count, *type); }
#define NAME_FUNCTION(n) apply_##n,
EACH_SLOT(DEFINE_FUNCTION)
static MPI_User_function *const functions[SLOTS] = {EACH_SLOT(NAME_FUNCTION)};
// clang-format on

const hiercoll_op *op_create(struct operation *operation)
{
    const MPI_Op predefined[] = {MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_LAND,   MPI_LOR,
                                 MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC};
    hiercoll_op *op = test_allocate(1, sizeof *op);
    op->users = op_is_users(operation->op);
    if (!op->users) {
        op->handle = predefined[operation->op];
        return op;
    }
    int slot = 0;
    while (!atomic_compare_exchange_strong(&slots[slot], &(const struct operation *){nullptr},
                                           operation))
        if (++slot == SLOTS)
            test_fail("more than %d live ops", SLOTS);
    operation->slot = slot + 1;
    MPI_Op_create(functions[slot], operation->op == BLEND, &op->handle);
    return op;
}

void op_free(const hiercoll_op *op)
{
    if (op->users)
        MPI_Op_free(&((hiercoll_op *)op)->handle);
    free((void *)op);
}

void op_forget(struct operation *operation)
{
    if (operation->slot)
        slots[operation->slot - 1] = nullptr;
    operation->slot = 0;
}
