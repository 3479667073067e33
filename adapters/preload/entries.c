/* Entry points that fit every MPI: each is one jump through a slot, with the arguments unread.
 * A slot leads to the host until an adapter claims it. */
#include "preload/entries.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/functions.h"

/* Every handle is an int or a pointer, and either fills one register or stack slot. */
typedef uintptr_t MPI_Comm, MPI_Datatype, MPI_Op, MPI_Request, MPI_Info, MPI_Group, MPI_Errhandler,
    MPI_Message, MPI_Status, MPI_Aint;
typedef int64_t MPI_Count;

struct nth_object {
    size_t index;
    const char *path;
};

static int find_nth_object(struct dl_phdr_info *object, size_t, void *data)
{
    struct nth_object *wanted = data;
    wanted->path = object->dlpi_name;
    return wanted->index-- == 0;
}

static bool is_ours(void *address)
{
    Dl_info theirs, ours;
    return dladdr(address, &theirs) && dladdr(is_ours, &ours) && theirs.dli_fbase == ours.dli_fbase;
}

void *hc_next_symbol(const char *symbol)
{
    void *address = dlsym(RTLD_NEXT, symbol);
    /* Python and its like load MPI privately, where RTLD_NEXT does not look. Object 0 is the
     * program. The loader must not be called from within its own iteration. */
    for (size_t index = 1; !address; index++) {
        struct nth_object object = {index, nullptr};
        if (!dl_iterate_phdr(find_nth_object, &object))
            break;
        void *handle = dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD);
        if (!handle)
            continue;
        address = dlsym(handle, symbol);
        if (address && is_ours(address))
            address = nullptr;
        dlclose(handle);
    }
    return address;
}

void *hc_next_function(const char *symbol)
{
    void *function = hc_next_symbol(symbol);
    if (function)
        return function;
    fprintf(stderr, "hiercoll: the program called %s, which none of its libraries has\n", symbol);
    _exit(127);
}

/* Each slot starts at a function that looks the real one up. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists
#define ENTRY(symbol, parameters, arguments)                                                       \
    static int bind_##symbol parameters;                                                           \
    static void *_Atomic slot_##symbol = (void *)bind_##symbol;                                    \
    [[gnu::visibility("default")]] int symbol parameters;                                          \
    int symbol parameters                                                                          \
    {                                                                                              \
        int(*next) parameters = atomic_load_explicit(&slot_##symbol, memory_order_acquire);        \
        return next arguments;                                                                     \
    }                                                                                              \
    static int bind_##symbol parameters                                                            \
    {                                                                                              \
        int(*next) parameters = hc_next_function(#symbol);                                         \
        slot_##symbol = next;                                                                      \
        return next arguments;                                                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* The lists, each calling EACH(prefix, Name, parameters, arguments). Open MPI 4.1 has persistent
 * collectives under MPIX_. */
#define OTHER(Name, parameters, arguments) EACH(MPI_, Name, parameters, arguments)
#define WITH_PREFIX(prefix, Name, MODE, SHAPE, C, D)                                               \
    EACH(prefix, Name, (HC_PARAMETERS(MODE, SHAPE, C, D)), (HC_ARGUMENTS(MODE, SHAPE)))
#define STANDARD(Name, name, MODE, ID, SHAPE, C, D) WITH_PREFIX(MPI_, Name, MODE, SHAPE, C, D)
#define EXTENSION(Name, name, MODE, ID, SHAPE, C, D) EXTENSION_##MODE(Name, MODE, SHAPE, C, D)
#define EXTENSION_BLOCKING(...)
#define EXTENSION_NONBLOCKING(...)
#define EXTENSION_PERSISTENT(...) WITH_PREFIX(MPIX_, __VA_ARGS__)
#define ALL_FUNCTIONS                                                                              \
    HC_COLLECTIVES(STANDARD)                                                                       \
    HC_LARGE_COLLECTIVES(STANDARD)                                                                 \
    HC_NEIGHBOR_COLLECTIVES(STANDARD)                                                              \
    HC_LARGE_NEIGHBOR_COLLECTIVES(STANDARD)                                                        \
    HC_COLLECTIVES(EXTENSION)                                                                      \
    HC_NEIGHBOR_COLLECTIVES(EXTENSION)                                                             \
    HC_OTHER_FUNCTIONS(OTHER)

/* Fortran bindings call the PMPI_ names. */
#define EACH(prefix, Name, parameters, arguments)                                                  \
    ENTRY(prefix##Name, parameters, arguments) ENTRY(P##prefix##Name, parameters, arguments)
ALL_FUNCTIONS
#undef EACH

static const struct {
    const char *name, *symbol;
    void *_Atomic *slot, *_Atomic *profiling_slot;
} entries[] = {
#define EACH(prefix, Name, ...) {#Name, #prefix #Name, &slot_##prefix##Name, &slot_P##prefix##Name},
    ALL_FUNCTIONS
#undef EACH
};

void hc_redirect(void *library, const char *name, void *function)
{
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        if (strcmp(entries[i].name, name) != 0)
            continue;
        *entries[i].profiling_slot = function;
        void *next = dlsym(RTLD_NEXT, entries[i].symbol);
        if (!next || next == dlsym(library, entries[i].symbol))
            *entries[i].slot = function;
    }
}
