#include "common/types.h"

#include <limits.h>
#include <stdlib.h>

struct hc_map hc_known_types;
struct hc_map hc_predefined_ops;

/* Every known type has this attribute, whose deletion forgets the type before its handle can be
 * reused. */
static int keyval;

static void free_known(void *known)
{
    hiercoll_type_free(((struct hc_mpi_type *)known)->type);
    free(known);
}

static int forget(MPI_Datatype handle, int, void *, void *)
{
    hc_lock();
    void *known = hc_map_remove(&hc_known_types, (uintptr_t)handle);
    hc_unlock();
    if (known)
        free_known(known);
    return MPI_SUCCESS;
}

void hc_types_open(void)
{
    const struct {
        MPI_Op handle;
        const hiercoll_op *op;
    } ops[] = {
        {MPI_SUM, HIERCOLL_SUM},   {MPI_PROD, HIERCOLL_PROD},     {MPI_MIN, HIERCOLL_MIN},
        {MPI_MAX, HIERCOLL_MAX},   {MPI_LAND, HIERCOLL_LAND},     {MPI_LOR, HIERCOLL_LOR},
        {MPI_LXOR, HIERCOLL_LXOR}, {MPI_BAND, HIERCOLL_BAND},     {MPI_BOR, HIERCOLL_BOR},
        {MPI_BXOR, HIERCOLL_BXOR}, {MPI_MINLOC, HIERCOLL_MINLOC}, {MPI_MAXLOC, HIERCOLL_MAXLOC},
    };
    for (size_t i = 0; i < HC_LENGTH(ops); i++)
        hc_map_insert(&hc_predefined_ops, (uintptr_t)ops[i].handle, (void *)ops[i].op);
    PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, forget, &keyval, nullptr);
}

void hc_types_close(void)
{
    hc_map_clear(&hc_known_types, free_known);
    hc_map_clear(&hc_predefined_ops, nullptr);
    PMPI_Type_free_keyval(&keyval);
}

/* MPI_Pack counts bytes in an int, so a long run of elements takes several calls. */
static int host_copy(MPI_Datatype handle, bool pack, char *elements, size_t count, char *packed)
{
    MPI_Count size, lower_bound, extent;
    PMPI_Type_size_x(handle, &size);
    PMPI_Type_get_extent_x(handle, &lower_bound, &extent);
    if (size > INT_MAX)
        return MPI_ERR_COUNT;
    while (count > 0 && size > 0) {
        size_t most = (size_t)(INT_MAX / size);
        int step = (int)(count < most ? count : most), bytes = step * (int)size, position = 0;
        MPI_Comm comm = hc_process.channel;
        int code = pack ? PMPI_Pack(elements, step, handle, packed, bytes, &position, comm)
                        : PMPI_Unpack(packed, bytes, &position, elements, step, handle, comm);
        if (code)
            return code;
        elements = (char *)((intptr_t)elements + step * extent); /* may start from MPI_BOTTOM */
        packed += bytes;
        count -= (size_t)step;
    }
    return MPI_SUCCESS;
}

static int host_pack(void *handle, const void *elements, size_t count, void *packed)
{
    return host_copy((MPI_Datatype)(uintptr_t)handle, true, (char *)elements, count, packed);
}

static int host_unpack(void *handle, const void *packed, size_t count, void *elements)
{
    return host_copy((MPI_Datatype)(uintptr_t)handle, false, elements, count, (char *)packed);
}

static hiercoll_status ask_host(MPI_Datatype handle, struct hc_mpi_type *type)
{
    MPI_Count size, lower_bound, extent, true_lower_bound, true_extent;
    PMPI_Type_size_x(handle, &size);
    PMPI_Type_get_extent_x(handle, &lower_bound, &extent);
    PMPI_Type_get_true_extent_x(handle, &true_lower_bound, &true_extent);
    hiercoll_opaque_layout layout = {
        .struct_size = sizeof layout,
        .size = (size_t)size,
        .extent = (ptrdiff_t)extent,
        .true_lower_bound = (ptrdiff_t)true_lower_bound,
        .true_extent = (ptrdiff_t)true_extent,
        .pack = host_pack,
        .unpack = host_unpack,
        .user = (void *)(uintptr_t)handle,
    };
    /* Types differ from rank to rank, so a call can't be declined for needing the host. */
    *type = (struct hc_mpi_type){.opaque = !hc_process.unreachable};
    return (type->opaque ? hiercoll_type_opaque : hiercoll_type_learn)(&layout, &type->type);
}

/* MPI has no query for "committed", but a send to nobody checks it. */
static bool is_usable(MPI_Datatype handle)
{
    return handle && handle != MPI_DATATYPE_NULL &&
           hc_host.Send(&handle, 1, handle, MPI_PROC_NULL, 0, hc_process.channel) == MPI_SUCCESS;
}

/* Takes over `fresh`. Another thread may have learned the same type meanwhile. */
static const struct hc_mpi_type *remember(MPI_Datatype handle, struct hc_mpi_type *fresh)
{
    hc_lock();
    const struct hc_mpi_type *known = hc_map_find(&hc_known_types, (uintptr_t)handle);
    bool added = !known && hc_map_insert(&hc_known_types, (uintptr_t)handle, fresh);
    hc_unlock();
    if (!added) {
        free_known(fresh);
        return known;
    }
    return PMPI_Type_set_attr(handle, keyval, nullptr) == MPI_SUCCESS ? fresh : nullptr;
}

int hc_type_learn(MPI_Datatype handle, const struct hc_mpi_type **type)
{
    if (!hc_process.runtime || !is_usable(handle))
        return HC_TO_HOST;
    struct hc_mpi_type *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return MPI_ERR_NO_MEM;
    *fresh = hc_type_decode(handle);
    if (!fresh->type) {
        hiercoll_status status = ask_host(handle, fresh);
        if (status != HIERCOLL_OK) {
            free(fresh);
            return hc_error_code(status);
        }
    }
    *type = remember(handle, fresh);
    return *type ? MPI_SUCCESS : MPI_ERR_NO_MEM;
}
