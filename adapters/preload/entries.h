/* The preloaded library's MPI functions, and where they lead. */
#ifndef HC_ADAPTERS_ENTRIES_H
#define HC_ADAPTERS_ENTRIES_H

#include "preload/preload.h"

/* The definition that the program would use without us, or NULL. */
void *hc_next_symbol(const char *symbol);
/* The same, but ends the process if there is none. */
void *hc_next_function(const char *symbol);

/* `library` is the host. A profiling tool between us and it keeps getting the MPI_ name. */
void hc_redirect(void *library, const char *name, void *function);

#endif
