/* One communicator's module: offers each call to hiercoll, or else to the module that it hides. */
#include "ompi/component.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#define ALL_COLLECTIVES(F) HC_COLLECTIVES(F) HC_NEIGHBOR_COLLECTIVES(F)

/* The predefined communicators get their modules before the runtime exists. */
static hc_module_t *world_module, *self_module;

/* ---- Calling a previous blocking function ----
 * It may call the communicator's table again: basic builds one collective from others, and HAN
 * replaces its own entries and starts over. So it gets the table as it was without us. */

enum {
    BLOCKING_START = offsetof(mca_coll_base_comm_coll_t, coll_allgather),
    BLOCKING_BYTES = offsetof(mca_coll_base_comm_coll_t, coll_iallgather) - BLOCKING_START,
};
static_assert(BLOCKING_BYTES == sizeof(void *) * 2 * HIERCOLL_COLLECTIVE_COUNT,
              "the blocking entries lie together");

static void swap_blocking_entries(hc_module_t *module, MPI_Comm comm)
{
    char *installed = (char *)comm->c_coll + BLOCKING_START;
    char *previous = (char *)&module->previous + BLOCKING_START;
    char saved[BLOCKING_BYTES];
    memcpy(saved, installed, sizeof saved);
    memcpy(installed, previous, sizeof saved);
    memcpy(previous, saved, sizeof saved);
}

#define CALL_ENTRY(table, name, ...)                                                               \
    (table)->coll_##name(__VA_ARGS__, (table)->coll_##name##_module)

#define FALL_BACK_BLOCKING(name, ...)                                                              \
    swap_blocking_entries(module, comm);                                                           \
    code = CALL_ENTRY(comm->c_coll, name, __VA_ARGS__);                                            \
    swap_blocking_entries(module, comm)
#define FALL_BACK_NONBLOCKING(name, ...) code = CALL_ENTRY(&module->previous, name, __VA_ARGS__)
#define FALL_BACK_PERSISTENT FALL_BACK_NONBLOCKING

int hc_adapter_allgather(struct hc_comm *state, const void *mine, void *all, int bytes,
                         MPI_Request *request)
{
    hc_module_t *module = (hc_module_t *)((char *)state - offsetof(hc_module_t, comm));
    MPI_Comm comm = state->handle;
    int code;
    if (request) {
        FALL_BACK_NONBLOCKING(iallgather, mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm,
                              request);
    } else {
        FALL_BACK_BLOCKING(allgather, mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm);
    }
    return code;
}

/* ---- Entry points ---- */

static struct {
    uintptr_t start, size;
} public_iallreduce;

/* To agree on a new communicator's id, Open MPI reduces one int on the parent. For MPI_Comm_idup it
 * does so from its progress loop, at moments that differ by rank. Only the caller tells those calls
 * from the program's. */
HC_INLINE bool is_open_mpis_own(const struct hc_mpi_call *call, void *caller)
{
    return call->collective == HIERCOLL_ALLREDUCE && call->receive->count == 1 &&
           call->receive->type == MPI_INT &&
           (uintptr_t)caller - public_iallreduce.start >= public_iallreduce.size;
}

HC_INLINE int offer_nonblocking(struct hc_comm *comm, const struct hc_mpi_call *call, void *caller,
                                MPI_Request *request)
{
    return is_open_mpis_own(call, caller) ? HC_TO_HOST
                                          : hc_component_begin(comm, call, HC_NONBLOCKING, request);
}

#define OFFER_BLOCKING(call) (module->declined ? HC_TO_HOST : hc_run(&module->comm, call))
#define OFFER_NONBLOCKING(call)                                                                    \
    offer_nonblocking(&module->comm, call, __builtin_return_address(0), request)
#define OFFER_PERSISTENT(call) hc_component_begin(&module->comm, call, HC_PERSISTENT, request)

#define ENTRY(name, MODE, SHAPE, attempt)                                                          \
    static int module_##name(HC_PARAMETERS(MODE, SHAPE, int, int), mca_coll_base_module_t *base)   \
    {                                                                                              \
        hc_module_t *module = (hc_module_t *)base;                                                 \
        int code = attempt;                                                                        \
        if (HC_UNLIKELY(code == HC_TO_HOST)) {                                                     \
            FALL_BACK_##MODE(name, HC_ARGUMENTS(MODE, SHAPE));                                     \
        }                                                                                          \
        return code;                                                                               \
    }
#define OWN_ENTRY(Name, name, MODE, ID, SHAPE, C, D)                                               \
    ENTRY(name, MODE, SHAPE, OFFER_##MODE(HC_DESCRIBE(name, ID, SHAPE, C)))
#define NEIGHBOR_ENTRY(Name, name, MODE, ID, SHAPE, C, D)                                          \
    static int module_##name(HC_PARAMETERS(MODE, SHAPE, C, D), mca_coll_base_module_t *base)       \
    {                                                                                              \
        hc_decline(#name, HC_NEIGHBOR_REASON);                                                     \
        return CALL_ENTRY(&((hc_module_t *)base)->previous, name, HC_ARGUMENTS(MODE, SHAPE));      \
    }

HC_COLLECTIVES(OWN_ENTRY)
HC_NEIGHBOR_COLLECTIVES(NEIGHBOR_ENTRY)

/* ---- Life cycle ---- */

/* Any call may be declined, so we stand in only where a module of lower priority stands already.
 * Open MPI copies our entries after this returns. */
static int enable(mca_coll_base_module_t *base, ompi_communicator_t *comm)
{
    hc_module_t *module = (hc_module_t *)base;
    if (!comm->c_coll->coll_allgather || !comm->c_coll->coll_iallgather)
        return OMPI_ERR_NOT_AVAILABLE;
#define COVER(Name, name, ...)                                                                     \
    if (comm->c_coll->coll_##name) {                                                               \
        module->previous.coll_##name = comm->c_coll->coll_##name;                                  \
        module->previous.coll_##name##_module = comm->c_coll->coll_##name##_module;                \
        OBJ_RETAIN(module->previous.coll_##name##_module);                                         \
        base->coll_##name = module_##name;                                                         \
    }
    ALL_COLLECTIVES(COVER)
    if (hc_process.runtime) {
        hc_comm_init(&module->comm, comm);
    } else {
        module->comm.refusal = "no runtime";
        *(comm == MPI_COMM_WORLD ? &world_module : &self_module) = module;
    }
    return OMPI_SUCCESS;
}

void hc_modules_start(void)
{
    Dl_info info;
    const ElfW(Sym) *symbol = nullptr;
    void *function = hc_host_function("Iallreduce");
    if (dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol) {
        public_iallreduce.start = (uintptr_t)function;
        public_iallreduce.size = symbol->st_size;
    }
    if (world_module)
        hc_comm_init(&world_module->comm, MPI_COMM_WORLD);
    if (self_module)
        hc_comm_init(&self_module->comm, MPI_COMM_SELF);
}

static void construct(hc_module_t *module)
{
    module->super.coll_module_enable = enable;
    module->comm = (struct hc_comm){};
    module->declined = false;
    module->previous = (mca_coll_base_comm_coll_t){};
}

static void destruct(hc_module_t *module)
{
    hc_comm_release(&module->comm);
#define UNCOVER(Name, name, ...)                                                                   \
    if (module->previous.coll_##name##_module)                                                     \
        OBJ_RELEASE(module->previous.coll_##name##_module);
    ALL_COLLECTIVES(UNCOVER)
}

OBJ_CLASS_INSTANCE(hc_module_t, mca_coll_base_module_t, construct, destruct);

mca_coll_base_module_t *hc_module_create(void)
{
    return (mca_coll_base_module_t *)OBJ_NEW(hc_module_t);
}
