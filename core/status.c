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

const char *hiercoll_version(void) { return HC_VERSION; }
