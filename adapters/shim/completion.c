/* MPI's wait, test and start functions, over any mix of the host's requests and ours. The host sees
 * our tokens as inactive, so it gets the program's arrays as they are. */
#include <stdlib.h>

#include "common/provided.h"
#include "shim/requests.h"

static MPI_Status empty_status;

static struct hc_request *find_active(MPI_Request handle)
{
    struct hc_request *request = hc_request_find(handle);
    return request && request->active ? request : nullptr;
}

static int count_active(int count, const MPI_Request *requests)
{
    int active = 0;
    for (int i = 0; requests && i < count; i++)
        active += find_active(requests[i]) != nullptr;
    return active;
}

static bool is_complete(const struct hc_request *request)
{
    bool complete = false;
    hiercoll_test(request->collective, &complete);
    return complete;
}

static MPI_Status *nth_status(MPI_Status *statuses, int index)
{
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[index];
}

/* Waits if need be, and returns the collective's error. MPI_Request_get_status does not consume. */
static int conclude(struct hc_request *request, MPI_Request *handle, bool consume,
                    MPI_Status *status)
{
    int code = hc_error_code(hiercoll_wait(request->collective));
    if (status != MPI_STATUS_IGNORE && status) {
        int error = status->MPI_ERROR; /* only calls that return many statuses may set it */
        *status = empty_status;
        status->MPI_ERROR = error;
    }
    if (consume) {
        request->active = false;
        if (!request->persistent) {
            *handle = MPI_REQUEST_NULL;
            hc_request_give_back(request);
        }
    }
    return code;
}

static int conclude_one(struct hc_request *request, MPI_Request *handle, bool consume,
                        MPI_Status *status)
{
    MPI_Comm comm = request->comm;
    int code = conclude(request, handle, consume, status);
    return HC_UNLIKELY(code) ? hc_shim_raise(comm, code) : MPI_SUCCESS;
}

/* A call that completes several requests, of which the host has done its own. */
struct batch {
    bool consume;
    MPI_Status *statuses;
    int filled; /* statuses so far */
    int code;   /* the call's result so far */
    bool ours_failed;
    MPI_Comm failed_comm;
};

static void note_result(struct batch *batch, int position, int code)
{
    bool has_statuses = batch->statuses != MPI_STATUSES_IGNORE && batch->statuses;
    if (HC_UNLIKELY(code && !batch->code)) {
        for (int i = 0; has_statuses && i < batch->filled; i++)
            batch->statuses[i].MPI_ERROR = MPI_SUCCESS;
        batch->code = MPI_ERR_IN_STATUS;
    }
    if (HC_UNLIKELY(batch->code) && has_statuses)
        batch->statuses[position].MPI_ERROR = code;
}

static void conclude_in_batch(struct batch *batch, struct hc_request *request, MPI_Request *handle,
                              int position)
{
    MPI_Comm comm = request->comm;
    int code = conclude(request, handle, batch->consume, nth_status(batch->statuses, position));
    if (HC_UNLIKELY(code && !batch->code)) { /* otherwise the host has called a handler already */
        batch->ours_failed = true;
        batch->failed_comm = comm;
    }
    note_result(batch, position, code);
}

static int close_batch(const struct batch *batch)
{
    return batch->ours_failed ? hc_shim_raise(batch->failed_comm, batch->code) : batch->code;
}

static int conclude_all(int count, MPI_Request *requests, struct batch batch)
{
    batch.filled = count;
    for (int i = 0; requests && i < count; i++) {
        struct hc_request *request = find_active(requests[i]);
        if (request)
            conclude_in_batch(&batch, request, &requests[i], i);
    }
    return close_batch(&batch);
}

/* Any other error means that the host refused the arguments and completed nothing. */
static bool host_went_ahead(int code)
{
    int class = MPI_SUCCESS;
    if (code)
        PMPI_Error_class(code, &class);
    return class == MPI_SUCCESS || class == MPI_ERR_IN_STATUS;
}

/* ---- Testing, with and without consuming the requests ---- */

static int test_one(MPI_Request *handle, int *flag, MPI_Status *status, bool consume)
{
    struct hc_request *request = handle && flag ? find_active(*handle) : nullptr;
    if (!request) {
        hc_shim_must_poll();
        return consume ? hc_host.Test(handle, flag, status)
                       : hc_host.Request_get_status(*handle, flag, status);
    }
    *flag = is_complete(request);
    if (*flag)
        return conclude_one(request, handle, consume, status);
    hc_family_progress();
    return MPI_SUCCESS;
}

/* With `peeked`, which is what the host is to see, these three leave the requests as they are. */
static int test_all(int count, MPI_Request *requests, int *flag, MPI_Status *statuses,
                    MPI_Request *peeked)
{
    hc_shim_must_poll();
    bool any_ours = false;
    for (int i = 0; requests && flag && i < count; i++) {
        const struct hc_request *request = find_active(requests[i]);
        if (request && !is_complete(request)) {
            *flag = false;
            hc_family_progress();
            return MPI_SUCCESS;
        }
        any_ours |= request != nullptr;
    }
    int code = peeked ? hc_host.Request_get_status_all(count, peeked, flag, statuses)
                      : hc_host.Testall(count, requests, flag, statuses);
    if (!any_ours || !host_went_ahead(code) || (!code && !*flag))
        return code;
    return conclude_all(count, requests,
                        (struct batch){.consume = !peeked, .statuses = statuses, .code = code});
}

static int test_any(int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status,
                    MPI_Request *peeked)
{
    hc_shim_must_poll();
    bool ours_pending = false;
    for (int i = 0; requests && index && flag && i < count; i++) {
        struct hc_request *request = find_active(requests[i]);
        if (request && is_complete(request)) {
            *index = i;
            *flag = true;
            return conclude_one(request, &requests[i], !peeked, status);
        }
        ours_pending |= request != nullptr;
    }
    int code = peeked ? hc_host.Request_get_status_any(count, peeked, index, flag, status)
                      : hc_host.Testany(count, requests, index, flag, status);
    if (ours_pending && !code && *flag && *index == MPI_UNDEFINED) {
        *flag = false;
        hc_family_progress(); /* with nothing active of its own, the host has not */
    }
    return code;
}

static int test_some(int count, MPI_Request *requests, int *found, int *indices,
                     MPI_Status *statuses, MPI_Request *peeked)
{
    hc_shim_must_poll();
    int code = peeked ? hc_host.Request_get_status_some(count, peeked, found, indices, statuses)
                      : hc_host.Testsome(count, requests, found, indices, statuses);
    if (!host_went_ahead(code) || !found || !indices || count_active(count, requests) == 0)
        return code;
    struct batch batch = {.consume = !peeked, .statuses = statuses, .filled = *found, .code = code};
    if (*found == MPI_UNDEFINED) {
        batch.filled = 0;
        hc_family_progress();
    }
    for (int i = 0; i < count; i++) {
        struct hc_request *request = find_active(requests[i]);
        if (request && is_complete(request)) {
            conclude_in_batch(&batch, request, &requests[i], batch.filled);
            indices[batch.filled++] = i;
        }
    }
    *found = batch.filled;
    return close_batch(&batch);
}

static int shim_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    return test_one(request, flag, status, true);
}

static int shim_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    return test_one(&request, flag, status, false);
}

/* MPICH's MPI_Request_get_status_some would count our tokens as complete. NULL without memory. */
static MPI_Request *without_tokens(int count, const MPI_Request *requests)
{
    MPI_Request *copy = calloc((size_t)count, sizeof(MPI_Request));
    for (int i = 0; copy && i < count; i++)
        copy[i] = hc_request_find(requests[i]) ? MPI_REQUEST_NULL : requests[i];
    return copy;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parameter lists
#define UNPACK(...) __VA_ARGS__
#define TEST_AND_PEEK(which, parameters, arguments)                                                \
    static int shim_Test##which parameters { return test_##which(UNPACK arguments, nullptr); }     \
    static int shim_Request_get_status_##which parameters                                          \
    {                                                                                              \
        if (count <= 0 || !requests)                                                               \
            return hc_host.Request_get_status_##which arguments;                                   \
        MPI_Request *peeked = without_tokens(count, requests);                                     \
        int code = peeked ? test_##which(UNPACK arguments, peeked)                                 \
                          : hc_shim_raise(MPI_COMM_WORLD, MPI_ERR_NO_MEM);                         \
        free(peeked);                                                                              \
        return code;                                                                               \
    }
// NOLINTEND(bugprone-macro-parentheses)

HC_ON_ALL(TEST_AND_PEEK, all)
HC_ON_ANY(TEST_AND_PEEK, any)
HC_ON_SOME(TEST_AND_PEEK, some)

/* ---- Waiting ---- */

static int shim_Wait(MPI_Request *handle, MPI_Status *status)
{
    struct hc_request *request = handle ? find_active(*handle) : nullptr;
    return request ? conclude_one(request, handle, true, status)
                   : hc_shim_wait_host(handle, status);
}

static int shim_Waitall(int count, MPI_Request *requests, MPI_Status *statuses)
{
    struct batch batch = {.consume = true, .statuses = statuses};
    int ours = count_active(count, requests);
    if (ours > 0 && ours == count)
        return conclude_all(count, requests, batch);
    if (requests && hc_shim_must_poll()) {
        /* One by one, because MPICH's MPI_Testall fails on its own persistent collectives. */
        for (int i = 0; i < count; i++, batch.filled++)
            note_result(&batch, i, hc_shim_wait_host(&requests[i], nth_status(statuses, i)));
    } else {
        batch.code = hc_host.Waitall(count, requests, statuses);
    }
    return ours && host_went_ahead(batch.code) ? conclude_all(count, requests, batch) : batch.code;
}

static int shim_Waitany(int count, MPI_Request *requests, int *index, MPI_Status *status)
{
    bool ours = count_active(count, requests) > 0;
    for (unsigned polls = 0; ours || hc_shim_must_poll(); hc_shim_pause(&polls)) {
        int done = 0;
        int code = test_any(count, requests, index, &done, status, nullptr);
        if (code || done)
            return code;
    }
    return hc_host.Waitany(count, requests, index, status);
}

static int shim_Waitsome(int count, MPI_Request *requests, int *found, int *indices,
                         MPI_Status *statuses)
{
    bool ours = count_active(count, requests) > 0;
    for (unsigned polls = 0; ours || hc_shim_must_poll(); hc_shim_pause(&polls)) {
        int code = test_some(count, requests, found, indices, statuses, nullptr);
        if (code || *found != 0)
            return code;
    }
    return hc_host.Waitsome(count, requests, found, indices, statuses);
}

/* ---- Starting and freeing ---- */

static int shim_Start(MPI_Request *handle)
{
    struct hc_request *request = handle ? hc_request_find(*handle) : nullptr;
    if (!request)
        return hc_host.Start(handle);
    if (HC_UNLIKELY(request->active))
        return hc_shim_raise(request->comm, MPI_ERR_REQUEST);
    hiercoll_status status = hiercoll_restart(request->collective);
    hc_family_hook();
    request->active = status == HIERCOLL_OK;
    return request->active ? MPI_SUCCESS : hc_shim_raise(request->comm, hc_error_code(status));
}

static int shim_Startall(int count, MPI_Request *requests)
{
    bool any_ours = false;
    for (int i = 0; requests && i < count && !any_ours; i++)
        any_ours = hc_request_find(requests[i]);
    if (!any_ours)
        return hc_host.Startall(count, requests);
    int code = MPI_SUCCESS;
    for (int i = 0; i < count && !code; i++)
        code = shim_Start(&requests[i]);
    return code;
}

/* MPI forbids freeing or cancelling a collective that is still under way. */
static int shim_Request_free(MPI_Request *handle)
{
    struct hc_request *request = handle ? hc_request_find(*handle) : nullptr;
    if (!request)
        return hc_host.Request_free(handle);
    if (request->active && !is_complete(request))
        return hc_shim_raise(request->comm, MPI_ERR_REQUEST);
    hc_request_give_back(request);
    *handle = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

static int shim_Cancel(MPI_Request *handle)
{
    struct hc_request *request = handle ? hc_request_find(*handle) : nullptr;
    return request ? hc_shim_raise(request->comm, MPI_ERR_REQUEST) : hc_host.Cancel(handle);
}

void hc_completion_attach(hc_intercept *intercept)
{
    hc_host.Wait(&(MPI_Request){MPI_REQUEST_NULL}, &empty_status);
    HC_REQUEST_FUNCTIONS(HC_INTERCEPT)
}
