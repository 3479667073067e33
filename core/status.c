#include "hiercoll.h"

const char *hiercoll_status_string(hiercoll_status status)
{
    static const char *const texts[] = {
        [HIERCOLL_OK] = "success",
        [HIERCOLL_NOT_SUPPORTED] = "not supported",
        [HIERCOLL_ERR_ARGUMENT] = "invalid argument",
        [HIERCOLL_ERR_NO_MEMORY] = "out of memory",
        [HIERCOLL_ERR_LIMIT] = "a limit was exceeded",
        [HIERCOLL_ERR_SETTING] = "invalid setting",
        [HIERCOLL_ERR_TRANSPORT] = "a transport failed",
        [HIERCOLL_ERR_MISMATCH] = "the ranks' arguments differ",
        [HIERCOLL_ERR_TIMEOUT] = "timed out waiting for other ranks",
        [HIERCOLL_ERR_PEER_LOST] = "another rank has died",
    };
    return (size_t)status < sizeof texts / sizeof *texts ? texts[status] : "unknown status";
}

const char *hiercoll_collective_name(hiercoll_collective collective)
{
    static const char *const names[HIERCOLL_COLLECTIVE_COUNT] = {
        [HIERCOLL_BARRIER] = "barrier",
        [HIERCOLL_BCAST] = "bcast",
        [HIERCOLL_REDUCE] = "reduce",
        [HIERCOLL_ALLREDUCE] = "allreduce",
        [HIERCOLL_GATHER] = "gather",
        [HIERCOLL_GATHERV] = "gatherv",
        [HIERCOLL_SCATTER] = "scatter",
        [HIERCOLL_SCATTERV] = "scatterv",
        [HIERCOLL_ALLGATHER] = "allgather",
        [HIERCOLL_ALLGATHERV] = "allgatherv",
        [HIERCOLL_ALLTOALL] = "alltoall",
        [HIERCOLL_ALLTOALLV] = "alltoallv",
        [HIERCOLL_ALLTOALLW] = "alltoallw",
        [HIERCOLL_REDUCE_SCATTER] = "reduce_scatter",
        [HIERCOLL_REDUCE_SCATTER_BLOCK] = "reduce_scatter_block",
        [HIERCOLL_SCAN] = "scan",
        [HIERCOLL_EXSCAN] = "exscan",
    };
    return (size_t)collective < HIERCOLL_COLLECTIVE_COUNT ? names[collective] : nullptr;
}

const char *hiercoll_version(void) { return HC_VERSION; }
