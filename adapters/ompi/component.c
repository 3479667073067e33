/* Registers the component, and starts the runtime at the end of MPI_Init. */
#include "ompi/component.h"

#include <dlfcn.h>
#include <ompi/mca/hook/base/base.h>
#include <ompi/runtime/mpiruntime.h>

static int priority = 95; /* above HAN and hcoll */

/* Modules for MPI_COMM_WORLD are enabled too early to call MPI. */
static void at_end_of_init(int, char **, int, int *)
{
    Dl_info host;
    void *library =
        dladdr(ompi_comm_dup, &host) ? dlopen(host.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
    if (library && hc_process_start(library))
        hc_modules_start();
}

static ompi_hook_base_component_t init_hook = {.hookm_mpi_init_bottom = at_end_of_init};

static int register_parameters(void);

static int init_query(bool, bool)
{
    return priority < 0 ? OMPI_ERR_NOT_AVAILABLE : ompi_hook_base_register_callbacks(&init_hook);
}

static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *result)
{
    *result = priority;
    return hc_process.runtime || OMPI_COMM_IS_INTRINSIC(comm) ? hc_module_create() : nullptr;
}

[[gnu::visibility("default")]]
const mca_coll_base_component_t mca_coll_hiercoll_component = {
    .collm_version =
        {
            MCA_COLL_BASE_VERSION_2_0_0,
            .mca_component_name = "hiercoll",
            MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                  OMPI_RELEASE_VERSION),
            .mca_register_component_params = register_parameters,
        },
    .collm_data = {.param_field = MCA_BASE_METADATA_PARAM_NONE},
    .collm_init_query = init_query,
    .collm_comm_query = comm_query,
};

static int register_parameters(void)
{
    mca_base_component_var_register(&mca_coll_hiercoll_component.collm_version, "priority",
                                    "Priority of the hiercoll component; below 0 disables it",
                                    MCA_BASE_VAR_TYPE_INT, nullptr, 0, 0, OPAL_INFO_LVL_6,
                                    MCA_BASE_VAR_SCOPE_READONLY, &priority);
    return OMPI_SUCCESS;
}
