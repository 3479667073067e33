/* hiercoll-run: preloads the library that enables an adapter inside MPI_Init, and execs. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "preload/preload.h"

/* As env(1) has them, so that they stand apart from the program's own. */
enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const char usage[] =
    "Usage: mpirun ... hiercoll-run [OPTION]... PROGRAM [ARGUMENT]...\n"
    "Run an unmodified MPI program with hiercoll's collectives. PROGRAM may also be a script or\n"
    "an interpreter. With an MPI that hiercoll does not know, it runs unchanged.\n"
    "\n"
    "  --mpi=NAME     say which MPI the program uses:\n"
    "                   auto       find out (the default)\n"
    "                   ompi       Open MPI: the coll component if it fits, else the shim\n"
    "                   ompi-shim  Open MPI: always the shim\n"
    "                   mpich      MPICH, MVAPICH or Intel MPI\n"
    "                   abi        any library of the MPI-5 standard ABI\n"
    "  -v, --verbose  say which adapter each rank uses\n"
    "  -h, --help     show this text\n"
    "  -V, --version  show the version\n"
    "\n"
    "HIERCOLL_REPORT=- shows at exit which collectives hiercoll ran.\n";

[[noreturn]] static void fail(const char *what, const char *detail)
{
    fprintf(stderr, "hiercoll: %s: %s\n", what, detail);
    exit(EXIT_OWN_FAILURE);
}

static void set_variable(const char *name, const char *value)
{
    if (setenv(name, value, 1) != 0)
        fail(name, strerror(errno));
}

/* Puts `entry` first in a list that is separated by colons. */
static void extend_variable(const char *name, const char *entry)
{
    const char *before = getenv(name);
    char *list;
    if (!before || !*before) {
        set_variable(name, entry);
        return;
    }
    if (asprintf(&list, "%s:%s", entry, before) < 0)
        fail(name, strerror(errno));
    set_variable(name, list);
    free(list);
}

static void choose_mpi(const char *name)
{
    static const char *const names[] = {"auto", "ompi", "ompi-shim", "mpich", "abi"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcasecmp(name, names[i]) == 0) {
            set_variable(HC_ENV_MPI, names[i]);
            return;
        }
    }
    fail("--mpi must be auto, ompi, ompi-shim, mpich or abi, not", name);
}

/* Returns the program's own arguments. */
static char **read_options(int argc, char **argv)
{
    static const struct option options[] = {{"mpi", required_argument, nullptr, 'm'},
                                            {"verbose", no_argument, nullptr, 'v'},
                                            {"help", no_argument, nullptr, 'h'},
                                            {"version", no_argument, nullptr, 'V'},
                                            {}};
    opterr = 0;
    for (int at = optind, option;
         (option = getopt_long(argc, argv, "+:vhV", options, nullptr)) != -1; at = optind) {
        if (option == 'm')
            choose_mpi(optarg);
        else if (option == 'v')
            set_variable(HC_ENV_VERBOSE, "1");
        else if (option == 'h' || option == 'V')
            exit(fputs(option == 'h' ? usage : "hiercoll-run " HC_VERSION "\n", stdout) < 0);
        else
            fail(argv[at], option == ':' ? "needs a value" : "unknown option; try --help");
    }
    if (optind == argc)
        fail("no program to run", "try hiercoll-run --help");
    return argv + optind;
}

/* The adapters' folder lies at a fixed place relative to this program. */
static void find_preload(char path[PATH_MAX])
{
    static const char *const folders[] = {HC_INSTALLED_ADAPTERS, "../adapters"};
    char own_folder[PATH_MAX], candidate[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", own_folder))
        fail("can't find this program through /proc/self/exe", strerror(errno));
    *strrchr(own_folder, '/') = '\0';
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++) {
        snprintf(candidate, sizeof candidate, "%s/%s/" HC_PRELOAD_FILE, own_folder, folders[i]);
        if (realpath(candidate, path))
            return;
    }
    snprintf(candidate, sizeof candidate, "%s/%s/" HC_PRELOAD_FILE, own_folder, folders[0]);
    fail("the installation is incomplete; missing", candidate);
}

/* The loader splits LD_PRELOAD at spaces and colons, and LD_LIBRARY_PATH at colons and semicolons.
 * It expands $NAME in both, and has no way to quote. */
static void preload(char *path)
{
    bool has_space = strchr(path, ' ');
    if (strpbrk(path, has_space ? ":$;" : ":$"))
        fail("the loader can't preload from a path with ':', '$', or both ' ' and ';'", path);
    if (has_space) {
        *strrchr(path, '/') = '\0';
        extend_variable("LD_LIBRARY_PATH", path);
    }
    extend_variable("LD_PRELOAD", has_space ? HC_PRELOAD_FILE : path);
    /* AddressSanitizer would refuse to start behind any other library. Ours replaces nothing of
     * its own. */
    extend_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}

static int open_as_exec_would(const char *program)
{
    if (strchr(program, '/'))
        return open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char path[PATH_MAX];
    for (const char *folder = getenv("PATH"); folder && *folder; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", program);
        if (access(path, X_OK) == 0)
            return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        folder += length;
    }
    return -1;
}

static bool is_static(int file)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof segment)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++) {
        off_t offset = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(file, &segment, sizeof segment, offset) != sizeof segment ||
            segment.p_type == PT_INTERP)
            return false;
    }
    return true;
}

/* Nothing is preloaded into such a program, so nothing else could say so. */
static void warn_if_static(const char *program)
{
    int file = open_as_exec_would(program);
    if (file < 0)
        return;
    if (is_static(file))
        fprintf(stderr, "hiercoll: %s is linked statically, so it runs unchanged\n", program);
    close(file);
}

int main(int argc, char **argv)
{
    char **command = read_options(argc, argv);
    char path[PATH_MAX], pid[32];
    find_preload(path);
    preload(path);
    snprintf(pid, sizeof pid, "%ld", (long)getpid());
    set_variable(HC_ENV_PID, pid);
    warn_if_static(command[0]);
    execvp(command[0], command);
    int error = errno;
    fprintf(stderr, "hiercoll: can't run %s: %s\n", command[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
