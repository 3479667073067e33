/* Under hiercoll-run, blocking calls come here straight from the program. Open MPI's own entry
 * points would check the arguments once more, which is a tenth of a small call. Whatever is not
 * plainly ours takes the usual way. */
#include "common/memory.h"
#include "ompi/component.h"

[[gnu::visibility("default")]] hc_attach hiercoll_adapter_attach;

/* NULL unless calls on that communicator may use its context. */
HC_INLINE hc_module_t *open_module(mca_coll_base_module_t *base)
{
    hc_module_t *module = (hc_module_t *)base;
    return base && base->super.obj_class == OBJ_CLASS(hc_module_t) && module->comm.open ? module
                                                                                        : nullptr;
}

static int raise_error(MPI_Comm comm, int code)
{
    PMPI_Comm_call_errhandler(comm, code);
    return code;
}

/* The error handler of a declined call may free its communicator. */
#define DIRECT_BLOCKING(Name, name, ID, SHAPE)                                                     \
    static int (*host_##Name)(HC_PARAMETERS(BLOCKING, SHAPE, int, int));                           \
    static int direct_##Name(HC_PARAMETERS(BLOCKING, SHAPE, int, int))                             \
    {                                                                                              \
        hc_module_t *module =                                                                      \
            comm && comm->c_coll ? open_module(comm->c_coll->coll_##name##_module) : nullptr;      \
        if (HC_UNLIKELY(!module))                                                                  \
            return host_##Name(HC_ARGUMENTS(BLOCKING, SHAPE));                                     \
        int code = hc_run(&module->comm, HC_DESCRIBE(name, ID, SHAPE, int));                       \
        if (!HC_UNLIKELY(code))                                                                    \
            return MPI_SUCCESS;                                                                    \
        if (code != HC_TO_HOST)                                                                    \
            return raise_error(comm, code);                                                        \
        OBJ_RETAIN(module);                                                                        \
        module->declined = true;                                                                   \
        code = host_##Name(HC_ARGUMENTS(BLOCKING, SHAPE));                                         \
        module->declined = false;                                                                  \
        OBJ_RELEASE(module);                                                                       \
        return code;                                                                               \
    }
#define DIRECT_NONBLOCKING(...)
#define DIRECT_PERSISTENT(...)
#define DIRECT(Name, name, MODE, ID, SHAPE, C, D) DIRECT_##MODE(Name, name, ID, SHAPE)

HC_COLLECTIVES(DIRECT)

#define CLAIM_BLOCKING(Name)                                                                       \
    if ((host_##Name = hc_host_function(#Name)))                                                   \
        intercept(#Name, direct_##Name);
#define CLAIM_NONBLOCKING(Name)
#define CLAIM_PERSISTENT(Name)
#define CLAIM(Name, name, MODE, ...) CLAIM_##MODE(Name)

bool hiercoll_adapter_attach(void *, hc_intercept *intercept)
{
    if (hc_process.runtime) {
        hc_memory_attach(intercept);
        HC_COLLECTIVES(CLAIM)
    }
    return true;
}
