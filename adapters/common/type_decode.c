/* Rebuilds a derived type from the arguments of its constructors. */
#include <stdlib.h>

#include "common/provided.h"
#include "common/types.h"

/* Past these, the host packs the type. */
enum { MOST_DEPTH = 256, MOST_CONSTRUCTORS = 1 << 20 };

/* A constructor's arguments. Its numbers are in the order of the constructor's parameters, whether
 * they were given as ints, addresses or large counts. */
struct contents {
    int combiner;
    MPI_Count int_count, address_count, large_count, part_count;
    ptrdiff_t *numbers;
    MPI_Datatype *handles;
    const hiercoll_type **parts;
};

struct budget {
    int depth, constructors;
};

static bool is_predefined(int combiner)
{
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER ||
           combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX;
}

/* A host with large counts refuses the plain queries on a type that was made with them. */
#if MPI_VERSION >= 4 && !defined(OPEN_MPI)
static struct contents read_envelope(MPI_Datatype handle)
{
    struct contents c = {};
    PMPI_Type_get_envelope_c(handle, &c.int_count, &c.address_count, &c.large_count, &c.part_count,
                             &c.combiner);
    return c;
}

static int read_arrays(MPI_Datatype handle, struct contents *c, int *ints, MPI_Aint *addresses,
                       MPI_Count *large)
{
    return PMPI_Type_get_contents_c(handle, c->int_count, c->address_count, c->large_count,
                                    c->part_count, ints, addresses, large, c->handles);
}
#else
static struct contents read_envelope(MPI_Datatype handle)
{
    int ints, addresses, parts, combiner;
    PMPI_Type_get_envelope(handle, &ints, &addresses, &parts, &combiner);
    return (struct contents){
        .combiner = combiner, .int_count = ints, .address_count = addresses, .part_count = parts};
}

static int read_arrays(MPI_Datatype handle, struct contents *c, int *ints, MPI_Aint *addresses,
                       MPI_Count *)
{
    return PMPI_Type_get_contents(handle, (int)c->int_count, (int)c->address_count,
                                  (int)c->part_count, ints, addresses, c->handles);
}
#endif

static void merge_numbers(struct contents *c, const int *ints, const MPI_Aint *addresses,
                          const MPI_Count *large)
{
    MPI_Count ints_before_large = c->combiner == MPI_COMBINER_SUBARRAY ? 1
                                  : c->combiner == MPI_COMBINER_DARRAY ? 3
                                                                       : 0;
    ptrdiff_t *next = c->numbers;
    for (MPI_Count i = 0; i < ints_before_large; i++)
        *next++ = ints[i];
    for (MPI_Count i = 0; i < c->large_count; i++)
        *next++ = (ptrdiff_t)large[i];
    for (MPI_Count i = ints_before_large; i < c->int_count; i++)
        *next++ = ints[i];
    for (MPI_Count i = 0; i < c->address_count; i++)
        *next++ = addresses[i];
}

/* One allocation, of a word per entry, holds all arrays: some programs make a type for each call.
 */
static bool read_contents(MPI_Datatype handle, struct contents *c)
{
    static_assert(sizeof(MPI_Count) == sizeof(void *), "every entry fits a word");
    MPI_Count numbers = c->int_count + c->address_count + c->large_count;
    c->numbers = malloc((size_t)(2 * (numbers + c->part_count) + 1) * sizeof *c->numbers);
    if (!c->numbers)
        return false;
    MPI_Aint *addresses = c->numbers + numbers;
    MPI_Count *large = (MPI_Count *)(addresses + c->address_count);
    int *ints = (int *)(large + c->large_count);
    c->handles = (MPI_Datatype *)(c->numbers + 2 * numbers);
    c->parts = (const hiercoll_type **)(c->numbers + 2 * numbers + c->part_count);
    for (MPI_Count i = 0; i <= c->part_count; i++)
        c->parts[i] = nullptr;
    if (read_arrays(handle, c, ints, addresses, large) != MPI_SUCCESS) {
        free(c->numbers);
        return false;
    }
    merge_numbers(c, ints, addresses, large);
    return true;
}

static bool repeats_previous_part(const struct contents *c, MPI_Count i)
{
    return i > 0 && c->handles[i] == c->handles[i - 1];
}

static void free_contents(struct contents *c)
{
    for (MPI_Count i = c->part_count; i-- > 0;) {
        if (!repeats_previous_part(c, i))
            hiercoll_type_free(c->parts[i]);
        if (!hc_adapter_can_decode(c->handles[i]) ||
            !is_predefined(read_envelope(c->handles[i]).combiner))
            hc_host.Type_free(&c->handles[i]);
    }
    free(c->numbers);
}

/* Frees `part`, and passes a failure (NULL) along. */
static const hiercoll_type *resize(const hiercoll_type *part, ptrdiff_t lower_bound,
                                   ptrdiff_t extent)
{
    const hiercoll_type *type = nullptr;
    bool made = part && hiercoll_type_resized(part, lower_bound, extent, &type) == HIERCOLL_OK;
    hiercoll_type_free(part);
    return made ? type : nullptr;
}

/* The four indexed constructors: a count, one length or many, then displacements in `unit`s. */
static hiercoll_status make_indexed(struct contents *c, bool one_length, ptrdiff_t unit,
                                    const hiercoll_type **type)
{
    size_t count = (size_t)c->numbers[0];
    ptrdiff_t *displacements = c->numbers + 1 + (one_length ? 1 : count);
    size_t *lengths = malloc((count + 1) * sizeof *lengths);
    if (!lengths)
        return HIERCOLL_ERR_NO_MEMORY;
    for (size_t i = 0; i < count; i++) {
        lengths[i] = (size_t)c->numbers[1 + (one_length ? 0 : i)];
        displacements[i] *= unit;
    }
    hiercoll_status status =
        hiercoll_type_indexed(count, lengths, displacements, c->parts[0], type);
    free(lengths);
    return status;
}

/* What an array type selects along one dimension: `length` elements from `start`, and again every
 * `period` until the dimension ends. */
struct dimension {
    ptrdiff_t size, start, length, period;
};

static struct dimension subarray_dimension(const ptrdiff_t *numbers, ptrdiff_t d)
{
    ptrdiff_t dimensions = numbers[0];
    const ptrdiff_t *sizes = numbers + 1, *lengths = sizes + dimensions;
    const ptrdiff_t *starts = lengths + dimensions;
    return (struct dimension){sizes[d], starts[d], lengths[d], sizes[d]};
}

static struct dimension darray_dimension(const ptrdiff_t *numbers, ptrdiff_t d)
{
    ptrdiff_t rank = numbers[1], dimensions = numbers[2];
    const ptrdiff_t *sizes = numbers + 3, *distributions = sizes + dimensions;
    const ptrdiff_t *blocks = distributions + dimensions, *grid = blocks + dimensions;
    for (ptrdiff_t later = d + 1; later < dimensions; later++)
        rank /= grid[later]; /* the process grid is in C's order, whatever the array's */
    ptrdiff_t length = blocks[d];
    if (distributions[d] == MPI_DISTRIBUTE_NONE || length == MPI_DISTRIBUTE_DFLT_DARG)
        length = distributions[d] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[d] + grid[d] - 1) / grid[d];
    return (struct dimension){sizes[d], rank % grid[d] * length, length, grid[d] * length};
}

static const hiercoll_type *select_dimension(const hiercoll_type *part, struct dimension d)
{
    ptrdiff_t extent = hiercoll_type_extent(part), left = d.size - d.start;
    ptrdiff_t whole = d.period > 0 && left >= d.length ? (left - d.length) / d.period + 1 : 0;
    ptrdiff_t rest = left - whole * d.period;
    size_t lengths[] = {1, d.period > 0 && rest > 0 ? (size_t)rest : 0};
    ptrdiff_t displacements[] = {d.start * extent, (d.start + whole * d.period) * extent};
    const hiercoll_type *parts[] = {nullptr, part}, *type = nullptr;
    if (hiercoll_type_vector((size_t)whole, (size_t)d.length, d.period * extent, part, &parts[0]))
        return nullptr;
    bool made = hiercoll_type_struct(2, lengths, displacements, parts, &type) == HIERCOLL_OK;
    hiercoll_type_free(parts[0]);
    return made ? resize(type, 0, d.size * extent) : nullptr;
}

static hiercoll_status make_array(const struct contents *c, const hiercoll_type **type)
{
    bool distributed = c->combiner == MPI_COMBINER_DARRAY;
    ptrdiff_t dimensions = c->numbers[distributed ? 2 : 0];
    bool c_order = c->numbers[c->int_count + c->large_count - 1] == MPI_ORDER_C;
    if (hiercoll_type_contiguous(1, c->parts[0], type))
        return HIERCOLL_NOT_SUPPORTED;
    for (ptrdiff_t i = 0; i < dimensions && *type; i++) {
        ptrdiff_t d = c_order ? dimensions - 1 - i : i;
        const hiercoll_type *inner = *type;
        *type = select_dimension(inner, distributed ? darray_dimension(c->numbers, d)
                                                    : subarray_dimension(c->numbers, d));
        hiercoll_type_free(inner);
    }
    return *type ? HIERCOLL_OK : HIERCOLL_NOT_SUPPORTED;
}

/* Gets the data right. The bounds are set afterwards, from the host's. */
static hiercoll_status construct(struct contents *c, const hiercoll_type **type)
{
    const ptrdiff_t *n = c->numbers;
    const hiercoll_type *part = c->parts[0];
    ptrdiff_t extent = part ? hiercoll_type_extent(part) : 0;
    switch (c->combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
        return hiercoll_type_contiguous(1, part, type);
    case MPI_COMBINER_CONTIGUOUS:
        return hiercoll_type_contiguous((size_t)n[0], part, type);
    case MPI_COMBINER_VECTOR:
        return hiercoll_type_vector((size_t)n[0], (size_t)n[1], n[2] * extent, part, type);
    case MPI_COMBINER_HVECTOR:
        return hiercoll_type_vector((size_t)n[0], (size_t)n[1], n[2], part, type);
    case MPI_COMBINER_INDEXED:
        return make_indexed(c, false, extent, type);
    case MPI_COMBINER_HINDEXED:
        return make_indexed(c, false, 1, type);
    case MPI_COMBINER_INDEXED_BLOCK:
        return make_indexed(c, true, extent, type);
    case MPI_COMBINER_HINDEXED_BLOCK:
        return make_indexed(c, true, 1, type);
    case MPI_COMBINER_STRUCT:
        return hiercoll_type_struct((size_t)n[0], (const size_t *)n + 1, n + 1 + n[0], c->parts,
                                    type);
    case MPI_COMBINER_SUBARRAY:
    case MPI_COMBINER_DARRAY:
        return make_array(c, type);
    default:
        return HIERCOLL_NOT_SUPPORTED;
    }
}

static struct hc_mpi_type decode(MPI_Datatype handle, struct budget *budget);

static bool decode_parts(struct contents *c, struct budget *budget)
{
    bool decoded = ++budget->depth <= MOST_DEPTH && ++budget->constructors <= MOST_CONSTRUCTORS;
    for (MPI_Count i = 0; i < c->part_count && decoded; i++) {
        c->parts[i] =
            repeats_previous_part(c, i) ? c->parts[i - 1] : decode(c->handles[i], budget).type;
        decoded = c->parts[i];
    }
    budget->depth--;
    return decoded;
}

static const hiercoll_type *match_host(const hiercoll_type *type, MPI_Datatype handle)
{
    MPI_Count size, lower_bound, extent;
    PMPI_Type_size_x(handle, &size);
    PMPI_Type_get_extent_x(handle, &lower_bound, &extent);
    if (hiercoll_type_size(type) != (size_t)size) {
        hiercoll_type_free(type);
        return nullptr;
    }
    /* Only the extent places data: a lower bound matters to the extents that we overrule. */
    return hiercoll_type_extent(type) == extent ? type : resize(type, lower_bound, extent);
}

static struct hc_mpi_type decode(MPI_Datatype handle, struct budget *budget)
{
    if (!hc_adapter_can_decode(handle))
        return (struct hc_mpi_type){};
    struct contents c = read_envelope(handle);
    const struct hc_mpi_type *known;
    if (is_predefined(c.combiner)) {
        /* A known type can be a part if it needs no freeing. */
        bool shared = budget->depth > 0 && hc_type_find(handle, &known) == MPI_SUCCESS &&
                      (known->ops || known->type == HIERCOLL_BYTE);
        return shared ? *known : hc_type_predefined(handle, c.combiner);
    }
    const hiercoll_type *type = nullptr;
    if (!read_contents(handle, &c))
        return (struct hc_mpi_type){};
    bool made = decode_parts(&c, budget) && construct(&c, &type) == HIERCOLL_OK;
    free_contents(&c);
    return (struct hc_mpi_type){.type = made ? match_host(type, handle) : nullptr};
}

struct hc_mpi_type hc_type_decode(MPI_Datatype handle)
{
    return decode(handle, &(struct budget){});
}
