/* Stands between the benchmark and hiercoll_run, and spoils rank 1's doubles as HC_FAULT says. */
#include <hiercoll.h>
#include <stdlib.h>
#include <string.h>

hiercoll_status __real_hiercoll_run(hiercoll_context *context, const hiercoll_call *call);
hiercoll_status __wrap_hiercoll_run(hiercoll_context *context, const hiercoll_call *call);

hiercoll_status __wrap_hiercoll_run(hiercoll_context *context, const hiercoll_call *call)
{
    static unsigned calls;
    const char *fault = getenv("HC_FAULT");
    if (!fault)
        abort();
    if (strcmp(fault, "decline") == 0)
        return HIERCOLL_NOT_SUPPORTED;
    if (strcmp(fault, "stale") == 0 && ++calls > 3) /* only once the first checks are past */
        return HIERCOLL_OK;

    hiercoll_status status = __real_hiercoll_run(context, call);
    if (hiercoll_context_rank(context) != 1)
        return status;
    double *result = (double *)call->receive.data;
    if (strcmp(fault, "last") == 0)
        result[call->receive.count - 1] += 1;
    if (strcmp(fault, "misplaced") == 0)
        memcpy(result + 4096, result, 4096 * sizeof *result);
    return strcmp(fault, "error") == 0 ? HIERCOLL_ERR_TRANSPORT : status;
}
