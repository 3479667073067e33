/* The host's datatypes and ops as hiercoll's. Each is translated at its first use. */
#ifndef HC_ADAPTERS_TYPES_H
#define HC_ADAPTERS_TYPES_H

#include "common/handle_map.h"
#include "common/process.h"

#pragma GCC visibility push(hidden)

struct hc_mpi_type {
    const hiercoll_type *type;
    unsigned ops; /* HC_OP_BIT of each predefined op that MPI allows on it and hiercoll has */
    bool opaque;  /* packed by the host, so the handle must outlive the collective */
};

#define HC_OP_BIT(op) (1U << (uintptr_t)(op))

extern struct hc_map hc_known_types;    /* to struct hc_mpi_type */
extern struct hc_map hc_predefined_ops; /* to hiercoll_op */

void hc_types_open(void);
void hc_types_close(void);

/* Returns HC_TO_HOST for a handle that is invalid or not committed. */
HC_COLD int hc_type_learn(MPI_Datatype handle, const struct hc_mpi_type **type);

HC_INLINE int hc_type_find(MPI_Datatype handle, const struct hc_mpi_type **type)
{
    *type = hc_map_find(&hc_known_types, (uintptr_t)handle);
    if (HC_UNLIKELY(!*type)) {
        const struct hc_mpi_type *learned = nullptr; /* keeps the caller's variable in a register */
        int code = hc_type_learn(handle, &learned);
        *type = learned;
        return code;
    }
    return MPI_SUCCESS;
}

/* Of a type that MPI defines, or made by MPI_Type_create_f90_*. The type is NULL if unknown. */
struct hc_mpi_type hc_type_predefined(MPI_Datatype handle, int combiner);

/* Rebuilds any type from its constructors' arguments. The type is NULL if that can't be done. */
struct hc_mpi_type hc_type_decode(MPI_Datatype handle);

#pragma GCC visibility pop

#endif
