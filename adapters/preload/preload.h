/* What hiercoll-run, the preloaded library and the shims agree on. */
#ifndef HC_ADAPTERS_PRELOAD_H
#define HC_ADAPTERS_PRELOAD_H

#define HC_PRELOAD_FILE "libhiercoll-preload.so"

/* hiercoll-run's options, and its process id, travel in these variables. */
#define HC_ENV_MPI "HC_RUN_MPI"
#define HC_ENV_VERBOSE "HC_RUN_VERBOSE"
#define HC_ENV_PID "HC_RUN_PID"

/* Sends MPI_`name` and PMPI_`name`, or their MPIX_ forms, to `function` from now on. */
typedef void hc_intercept(const char *name, void *function);

/* Exported by each adapter, and called at the end of the host's MPI_Init. `library` is the host. */
typedef bool hc_attach(void *library, hc_intercept *intercept);
#define HC_ATTACH_SYMBOL "hiercoll_adapter_attach"

#endif
