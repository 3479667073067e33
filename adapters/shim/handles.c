/* Follows the life of the program's communicators, and of the types and ops that requests hold. */
#include <stdlib.h>

#include "common/call.h"
#include "shim/shim.h"

struct hc_map hc_shim_comms;

/* Every known communicator has this attribute, so that it is forgotten however it is freed. */
static int comm_keyval;

/* The program's delete callbacks may still run collectives on it, and must not revive it. */
static thread_local MPI_Comm being_freed;

static void free_comm(void *comm)
{
    hc_comm_release(comm);
    free(comm);
}

static int forget_comm(MPI_Comm handle, int, void *, void *)
{
    hc_lock();
    void *comm = hc_map_remove(&hc_shim_comms, (uintptr_t)handle);
    hc_unlock();
    if (comm)
        free_comm(comm);
    return MPI_SUCCESS;
}

struct hc_comm *hc_shim_meet_comm(MPI_Comm handle)
{
    static struct hc_comm invalid = {.refusal = HC_INVALID_REASON};
    static struct hc_comm dying = {.refusal = "communicator is being freed"};
    if (!hc_process.runtime || !hc_family_may_be_comm(handle))
        return &invalid;
    if (handle == being_freed)
        return &dying;
    struct hc_comm *comm = calloc(1, sizeof *comm);
    if (!comm)
        return nullptr;
    hc_comm_init(comm, handle);
    hc_lock();
    bool added = hc_map_insert(&hc_shim_comms, (uintptr_t)handle, comm);
    hc_unlock();
    if (!added) {
        free_comm(comm);
        return nullptr;
    }
    /* The predefined two last as long as we do. An attribute would end MPI_COMM_SELF earlier. */
    if (handle != MPI_COMM_WORLD && handle != MPI_COMM_SELF)
        PMPI_Comm_set_attr(handle, comm_keyval, nullptr);
    return comm;
}

static int free_through(int (*host_free)(MPI_Comm *), MPI_Comm *handle)
{
    if (!handle || *handle == MPI_COMM_WORLD || *handle == MPI_COMM_SELF)
        return host_free(handle);
    MPI_Comm outer = being_freed;
    being_freed = *handle;
    forget_comm(*handle, 0, nullptr, nullptr);
    int code = host_free(handle);
    being_freed = outer;
    return code;
}

static int shim_Comm_free(MPI_Comm *comm) { return free_through(hc_host.Comm_free, comm); }

static int shim_Comm_disconnect(MPI_Comm *comm)
{
    return free_through(hc_host.Comm_disconnect, comm);
}

/* A session's communicator may outlive MPI_COMM_WORLD and the runtime. */
static int shim_Comm_create_from_group(MPI_Group group, const char *tag, MPI_Info info,
                                       MPI_Errhandler handler, MPI_Comm *handle)
{
    int code = hc_host.Comm_create_from_group(group, tag, info, handler, handle);
    if (code)
        return code;
    struct hc_comm *comm = hc_shim_comm(*handle);
    if (!comm)
        return hc_shim_raise(*handle, MPI_ERR_NO_MEM);
    if (!comm->refusal)
        comm->refusal = "session communicator";
    return MPI_SUCCESS;
}

int hc_shim_raise(MPI_Comm comm, int code)
{
    bool alive = hc_map_find(&hc_shim_comms, (uintptr_t)comm);
    PMPI_Comm_call_errhandler(alive ? comm : MPI_COMM_WORLD, code);
    return code;
}

/* ---- Freeing a held type or op is put off until its last release ---- */

struct hold {
    size_t holders, deferred_frees;
};

static struct hc_map held_types, held_ops;

static bool hold(struct hc_map *map, uintptr_t key)
{
    hc_lock();
    struct hold *record = hc_map_find(map, key);
    if (!record && (record = calloc(1, sizeof *record)) && !hc_map_insert(map, key, record)) {
        free(record);
        record = nullptr;
    }
    if (record)
        record->holders++;
    hc_unlock();
    return record;
}

/* Returns how many frees are now due. MPICH hands out one handle many times over. */
static size_t release(struct hc_map *map, uintptr_t key)
{
    size_t due = 0;
    hc_lock();
    struct hold *record = hc_map_find(map, key);
    if (--record->holders == 0) {
        due = record->deferred_frees;
        free(hc_map_remove(map, key));
    }
    hc_unlock();
    return due;
}

static bool defer_free(struct hc_map *map, uintptr_t key)
{
    hc_lock();
    struct hold *record = hc_map_find(map, key);
    if (record)
        record->deferred_frees++;
    hc_unlock();
    return record;
}

bool hc_adapter_can_decode(MPI_Datatype) { return true; }

bool hc_adapter_hold_type(MPI_Datatype type) { return hold(&held_types, (uintptr_t)type); }

bool hc_adapter_hold_op(MPI_Op op) { return hold(&held_ops, (uintptr_t)op); }

void hc_adapter_release_type(MPI_Datatype type)
{
    for (size_t due = release(&held_types, (uintptr_t)type); due > 0; due--)
        hc_host.Type_free(&(MPI_Datatype){type});
}

void hc_adapter_release_op(MPI_Op op)
{
    for (size_t due = release(&held_ops, (uintptr_t)op); due > 0; due--)
        hc_host.Op_free(&(MPI_Op){op});
}

static int shim_Type_free(MPI_Datatype *type)
{
    if (!type || !defer_free(&held_types, (uintptr_t)*type))
        return hc_host.Type_free(type);
    *type = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}

static int shim_Op_free(MPI_Op *op)
{
    if (!op || !defer_free(&held_ops, (uintptr_t)*op))
        return hc_host.Op_free(op);
    *op = MPI_OP_NULL;
    return MPI_SUCCESS;
}

void hc_handles_attach(hc_intercept *intercept)
{
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget_comm, &comm_keyval, nullptr);
    HC_HANDLE_FUNCTIONS(HC_INTERCEPT)
}

void hc_handles_close(void)
{
    hc_map_clear(&hc_shim_comms, free_comm);
    hc_map_clear(&held_types, free);
    hc_map_clear(&held_ops, free);
    PMPI_Comm_free_keyval(&comm_keyval);
}
