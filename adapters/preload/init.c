/* Recognises the program's MPI inside MPI_Init, and enables the adapter that fits it.
 *
 * This library is preloaded into every child of the program, so it needs libc alone. The rest is
 * loaded after the host, and so binds to the host's copies of hwloc and UCX if it brings any. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/entries.h"

#define COMPONENT_PATH "OMPI_MCA_mca_base_component_path"

struct adapter {
    const char *option; /* of hiercoll-run --mpi */
    const char *file, *description;
};

enum { OMPI_COMPONENT, OMPI_SHIM, MPICH_SHIM, ABI_SHIM };

static const struct adapter adapters[] = {
    [OMPI_COMPONENT] = {"ompi", "mca_coll_hiercoll.so", "the Open MPI component"},
    [OMPI_SHIM] = {"ompi-shim", "hiercoll-ompi.so", "the Open MPI shim"},
    [MPICH_SHIM] = {"mpich", "hiercoll-mpich.so", "the MPICH shim"},
    [ABI_SHIM] = {"abi", "hiercoll-abi.so", "the standard-ABI shim"},
};

static struct {
    bool seen, finished;
    const char *path;
    void *library;
    char version[1 << 14]; /* above every MPI's MPI_MAX_LIBRARY_VERSION_STRING */
    const struct adapter *adapter;
    char adapter_path[PATH_MAX];
    char *component_path_before;
} host;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static void find_host(void)
{
    Dl_info info;
    void *init = hc_next_symbol("PMPI_Init");
    if (!dladdr(init ? init : hc_next_function("MPI_Init"), &info))
        return;
    host.path = info.dli_fname;
    host.library = dlopen(host.path, RTLD_LAZY | RTLD_NOLOAD);
    int (*get_version)(char *, int *) =
        host.library ? dlsym(host.library, "PMPI_Get_library_version") : nullptr;
    int length;
    if (!get_version || get_version(host.version, &length) != 0)
        snprintf(host.version, sizeof host.version, "%s", host.path);
    host.version[strcspn(host.version, "\n")] = '\0';
}

/* The component reads Open MPI's own structures, which differ from build to build. */
static bool component_fits(void)
{
#ifdef HC_COMPONENT_HOST
    return starts_with(host.version, HC_COMPONENT_HOST);
#else
    return false;
#endif
}

static const struct adapter *recognise(void)
{
    if (strstr(host.path, "libmpi_abi.so"))
        return &adapters[ABI_SHIM];
    if (starts_with(host.version, "Open MPI v4.") || starts_with(host.version, "Open MPI v5."))
        return &adapters[component_fits() ? OMPI_COMPONENT : OMPI_SHIM];
    bool like_mpich = starts_with(host.version, "MPICH") || starts_with(host.version, "MVAPICH") ||
                      starts_with(host.version, "Intel(R) MPI");
    bool has_mpi_4 = dlsym(host.library, "PMPI_Allreduce_c");
    return like_mpich && has_mpi_4 ? &adapters[MPICH_SHIM] : nullptr;
}

static const struct adapter *requested(void)
{
    const char *option = getenv(HC_ENV_MPI);
    for (size_t i = 0; option && i < sizeof adapters / sizeof *adapters; i++)
        if (strcmp(option, adapters[i].option) == 0)
            return i == OMPI_COMPONENT && !component_fits() ? &adapters[OMPI_SHIM] : &adapters[i];
    return nullptr;
}

static bool is_for_open_mpi(const struct adapter *adapter)
{
    return adapter == &adapters[OMPI_COMPONENT] || adapter == &adapters[OMPI_SHIM];
}

static void give_up(const char *why, const char *detail)
{
    fprintf(stderr, "hiercoll: %s (%s); %s runs unchanged\n", why, detail,
            program_invocation_short_name);
    host.adapter = nullptr;
}

static void choose_adapter(void)
{
    const struct adapter *fitting = recognise(), *wanted = requested();
    host.adapter = wanted ? wanted : fitting;
    if (!host.adapter)
        give_up("unknown MPI library", host.version);
    else if (fitting && fitting != host.adapter &&
             !(is_for_open_mpi(fitting) && is_for_open_mpi(host.adapter)))
        give_up("--mpi names another MPI than the program's", host.version);
}

/* Adapters lie beside this library. */
static void locate_adapter(void)
{
    Dl_info self;
    dladdr(&host, &self);
    const char *slash = strrchr(self.dli_fname, '/');
    snprintf(host.adapter_path, sizeof host.adapter_path, "%.*s%s",
             slash ? (int)(slash + 1 - self.dli_fname) : 0, self.dli_fname, host.adapter->file);
    if (access(host.adapter_path, R_OK) != 0)
        give_up("the adapter for this MPI was not built", host.adapter_path);
}

static void offer_component(void)
{
    const char *before = getenv(COMPONENT_PATH);
    int folder_length = (int)(strlen(host.adapter_path) - strlen(host.adapter->file));
    char *path;
    if (asprintf(&path, "%.*s:%s", folder_length, host.adapter_path,
                 before ? before : "SYSTEM_DEFAULT:USER_DEFAULT") < 0)
        return;
    host.component_path_before = before ? strdup(before) : nullptr;
    setenv(COMPONENT_PATH, path, 1);
    free(path);
}

/* The program's children may use another Open MPI, which must not be offered the component. */
static bool withdraw_component(void)
{
    if (host.component_path_before)
        setenv(COMPONENT_PATH, host.component_path_before, 1);
    else
        unsetenv(COMPONENT_PATH);
    free(host.component_path_before);
    if (dlopen(host.adapter_path, RTLD_LAZY | RTLD_NOLOAD))
        return true;
    give_up("Open MPI did not load the component", "see its coll parameter");
    return false;
}

static void intercept(const char *name, void *function)
{
    hc_redirect(host.library, name, function);
}

static bool attach_adapter(void)
{
    /* A shim is linked to no MPI, so the host's symbols must be global. */
    dlopen(host.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    void *adapter = dlopen(host.adapter_path, RTLD_NOW);
    hc_attach *attach = adapter ? dlsym(adapter, HC_ATTACH_SYMBOL) : nullptr;
    if (!attach)
        give_up("can't load the adapter", dlerror());
    return attach && attach(host.library, intercept);
}

/* Both run once, though a profiling tool's MPI_Init leads on to our PMPI_Init. */
static void before_init(void)
{
    if (host.seen)
        return;
    host.seen = true;
    find_host();
    if (host.library)
        choose_adapter();
    if (host.adapter)
        locate_adapter();
    if (host.adapter == &adapters[OMPI_COMPONENT])
        offer_component();
}

static int after_init(int code)
{
    if (host.finished || code != 0 || !host.adapter)
        return code;
    host.finished = true;
    bool enabled =
        (host.adapter != &adapters[OMPI_COMPONENT] || withdraw_component()) && attach_adapter();
    if (enabled && getenv(HC_ENV_VERBOSE))
        fprintf(stderr, "hiercoll: using %s for %s\n", host.adapter->description, host.version);
    return code;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists
#define INIT(symbol, parameters, arguments)                                                        \
    [[gnu::visibility("default")]] int symbol parameters;                                          \
    int symbol parameters                                                                          \
    {                                                                                              \
        before_init();                                                                             \
        int(*next) parameters = hc_next_function(#symbol);                                         \
        return after_init(next arguments);                                                         \
    }
// NOLINTEND(bugprone-macro-parentheses)

INIT(MPI_Init, (int *argc, char ***argv), (argc, argv))
INIT(PMPI_Init, (int *argc, char ***argv), (argc, argv))
INIT(MPI_Init_thread, (int *argc, char ***argv, int level, int *got), (argc, argv, level, got))
INIT(PMPI_Init_thread, (int *argc, char ***argv, int level, int *got), (argc, argv, level, got))

/* ---- Only at its exit is it certain that a program was not on its way to an MPI ---- */

static struct {
    pid_t pid;
    int errors; /* a copy of standard error, which many programs close before we get to speak */
    struct stat errors_identity;
    long children_faults;
} launched;

static long children_faults(void)
{
    struct rusage usage = {};
    getrusage(RUSAGE_CHILDREN, &usage);
    return usage.ru_minflt;
}

[[gnu::constructor]] static void note_launch(void)
{
    const char *pid = getenv(HC_ENV_PID);
    if (!pid || strtol(pid, nullptr, 10) != getpid())
        return;
    launched.errors = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 10);
    if (launched.errors < 0 || fstat(launched.errors, &launched.errors_identity) != 0)
        return;
    launched.pid = getpid();
    launched.children_faults = children_faults();
}

[[gnu::destructor]] static void explain_unused(void)
{
    struct stat now;
    bool had_children = children_faults() != launched.children_faults;
    if (host.seen || launched.pid != getpid() || had_children || fstat(launched.errors, &now) ||
        now.st_dev != launched.errors_identity.st_dev ||
        now.st_ino != launched.errors_identity.st_ino)
        return;
    dprintf(launched.errors,
            "hiercoll: %s did not call MPI_Init in a shared MPI library, so it ran unchanged\n",
            program_invocation_short_name);
}
