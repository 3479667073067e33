#include "common/process.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/channel.h"
#include "common/communicator.h"
#include "common/provided.h"
#include "common/types.h"

struct hc_host hc_host;
struct hc_process hc_process = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void *hc_host_function(const char *name)
{
    char symbol[64];
    snprintf(symbol, sizeof symbol, "PMPI_%s", name);
    void *function = dlsym(hc_process.library, symbol);
    if (function)
        return function;
    snprintf(symbol, sizeof symbol, "PMPIX_%s", name);
    return dlsym(hc_process.library, symbol);
}

int hc_decline(const char *name, const char *reason)
{
    if (hc_process.runtime)
        hiercoll_report_declined(hc_process.runtime, name, reason);
    return HC_TO_HOST;
}

static bool any_file_matches(const char *pattern)
{
    glob_t matches;
    bool found = glob(pattern, GLOB_NOSORT, nullptr, &matches) == 0;
    globfree(&matches);
    return found;
}

static bool host_supports(const char *query_name)
{
    char symbol[64];
    snprintf(symbol, sizeof symbol, "MPIX_Query_%s_support", query_name);
    int (*query)(void) = dlsym(hc_process.library, symbol);
    const char *intel_offload = getenv("I_MPI_OFFLOAD");
    return (query && query()) || (intel_offload && strcmp(intel_offload, "0") != 0);
}

static bool may_get_device_buffers(void)
{
    static const struct {
        const char *query, *device;
    } kinds[] = {
        {"cuda", "/dev/nvidia[0-9]*"}, {"cuda", "/dev/dxg"},        {"hip", "/dev/kfd"},
        {"rocm", "/dev/kfd"},          {"ze", "/dev/dri/renderD*"},
    };
    for (size_t i = 0; i < HC_LENGTH(kinds); i++)
        if (any_file_matches(kinds[i].device) && host_supports(kinds[i].query))
            return true;
    return false;
}

static bool has_enough_tags(void)
{
    int *highest, found;
    PMPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &highest, &found);
    return found && *highest >= HIERCOLL_TAG_LIMIT;
}

static hiercoll_runtime *create_runtime(void)
{
    hiercoll_runtime_options options = {
        .struct_size = sizeof options,
        .flags = HIERCOLL_QUIET_ARGUMENTS | (hc_process.threads ? HIERCOLL_THREADS : 0) |
                 (hc_process.hooked ? 0 : HIERCOLL_BACKSTOP) |
                 (may_get_device_buffers() ? HIERCOLL_DEVICE_BUFFERS : 0),
        .exchange = hc_channel_exchange(),
        .host = hc_channel_host(),
    };
    PMPI_Comm_rank(hc_process.channel, &options.rank);
    PMPI_Comm_size(hc_process.channel, &options.size);
    if (!has_enough_tags()) {
        if (options.rank == 0)
            fprintf(stderr, "hiercoll: MPI_TAG_UB is below %d, so MPI runs its own collectives\n",
                    HIERCOLL_TAG_LIMIT);
        return nullptr;
    }
    hiercoll_runtime *runtime = nullptr;
    return hiercoll_runtime_create(&options, &runtime) == HIERCOLL_OK ? runtime : nullptr;
}

static int stop(MPI_Comm, int, void *, void *)
{
    hiercoll_runtime *runtime = hc_process.runtime;
    hc_family_close();
    hc_process.runtime = nullptr;
    hc_comms_close();
    hiercoll_runtime_destroy(runtime);
    hc_adapter_stop();
    hc_types_close();
    return hc_host.Comm_free(&hc_process.channel);
}

/* MPI_Finalize deletes MPI_COMM_SELF's attributes in reverse order, and ours is set first. */
static void stop_at_finalize(void)
{
    int keyval;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &keyval, nullptr);
    PMPI_Comm_set_attr(MPI_COMM_SELF, keyval, nullptr);
    PMPI_Comm_free_keyval(&keyval);
}

bool hc_process_start(void *library)
{
    hc_process.library = library;
#define FIND(Name, ...) hc_host.Name = hc_host_function(#Name);
    HC_OTHER_FUNCTIONS(FIND)
    FIND(Allreduce, )
    FIND(Iallgather, )
#undef FIND

    int level;
    PMPI_Query_thread(&level);
    hc_process.threads = level == MPI_THREAD_MULTIPLE;
    if (PMPI_Comm_dup(MPI_COMM_WORLD, &hc_process.channel))
        return false;
    PMPI_Comm_set_errhandler(hc_process.channel, MPI_ERRORS_RETURN);
    hc_process.hooked = hc_family_open();
    hc_process.polling = !hc_process.hooked;
    if (!hc_process.hooked) /* the programs of one job may ask for different levels */
        hc_host.Allreduce(MPI_IN_PLACE, &level, 1, MPI_INT, MPI_MIN, hc_process.channel);
    hc_process.unreachable = !hc_process.hooked && level != MPI_THREAD_MULTIPLE;

    hc_process.runtime = create_runtime();
    if (!hc_process.runtime) {
        hc_host.Comm_free(&hc_process.channel);
        return false;
    }
    hc_types_open();
    stop_at_finalize();
    return true;
}
