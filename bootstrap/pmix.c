/* One rank under a PMIx launcher. libpmix is loaded here, on need: linking it would put a second
 * copy into every MPI that brings its own. A dead rank is the launcher's to handle. */
#include "bootstrap/launch.h"

#include "core/log.h"

#include <dlfcn.h>
#include <pmix.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIBPMIX "libpmix.so.2"

typedef struct client {
    typeof(PMIx_Init) *init;
    typeof(PMIx_Finalize) *finalize;
    typeof(PMIx_Abort) *abort;
    typeof(PMIx_Put) *put;
    typeof(PMIx_Commit) *commit;
    typeof(PMIx_Fence_nb) *fence;
    typeof(PMIx_Get) *get;
    typeof(PMIx_Error_string) *error_string;
    pmix_proc_t me, everyone;
    int size;

    unsigned exchanges;
    pmix_key_t key; /* the pending exchange */
    pmix_info_t collect;
    char *all;
    size_t bytes;
    pmix_status_t fence_status; /* written by PMIx's thread before `fenced` */
    atomic_bool fenced;
} client;

/* Never unloaded: its threads and exit handlers outlive PMIx_Finalize. */
static bool load_library(client *self)
{
    const struct {
        const char *name;
        void *function;
    } symbols[] = {
        {"PMIx_Init", &self->init},     {"PMIx_Finalize", &self->finalize},
        {"PMIx_Abort", &self->abort},   {"PMIx_Put", &self->put},
        {"PMIx_Commit", &self->commit}, {"PMIx_Fence_nb", &self->fence},
        {"PMIx_Get", &self->get},       {"PMIx_Error_string", &self->error_string},
    };
    void *library = dlopen(LIBPMIX, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        library = dlopen(HC_PMIX_LIBDIR "/" LIBPMIX, RTLD_NOW | RTLD_GLOBAL);
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *address = library ? dlsym(library, symbols[i].name) : nullptr;
        if (!address) {
            hc_log("launch: can't load PMIx: %s", dlerror());
            return false;
        }
        memcpy(symbols[i].function, &address, sizeof address);
    }
    return true;
}

static bool succeeded(const client *self, pmix_status_t status, const char *action)
{
    if (status != PMIX_SUCCESS)
        hc_log("launch: PMIx can't %s: %s", action, self->error_string(status));
    return status == PMIX_SUCCESS;
}

static void note_fence(pmix_status_t status, void *user)
{
    client *self = user;
    self->fence_status = status;
    atomic_store(&self->fenced, true);
}

static bool publish(client *self, const void *mine)
{
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)mine, self->bytes}};
    (void)snprintf(self->key, sizeof self->key, "hiercoll.%u", self->exchanges++);
    return succeeded(self, self->put(PMIX_GLOBAL, self->key, &value), "store a value") &&
           succeeded(self, self->commit(), "publish a value");
}

static int start_allgather(void *user, const void *mine, void *all, size_t bytes, void **pending)
{
    client *self = user;
    self->all = all;
    self->bytes = bytes;
    if (bytes && !publish(self, mine))
        return -1;
    *pending = self;
    atomic_store(&self->fenced, false);
    pmix_status_t status = self->fence(&self->everyone, 1, &self->collect, 1, note_fence, self);
    if (status != PMIX_SUCCESS) /* then there is no callback */
        note_fence(status == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : status, self);
    return 0;
}

static bool fetch(client *self, int rank)
{
    pmix_proc_t peer = self->me;
    peer.rank = (pmix_rank_t)rank;
    pmix_value_t *value = nullptr;
    if (!succeeded(self, self->get(&peer, self->key, nullptr, 0, &value), "fetch a rank's value"))
        return false;
    bool fits = value->type == PMIX_BYTE_OBJECT && value->data.bo.size == self->bytes;
    if (fits)
        memcpy(self->all + (size_t)rank * self->bytes, value->data.bo.bytes, self->bytes);
    else
        hc_log("launch: rank %d sent a value of another size; do all run the same program?", rank);
    if (value->type == PMIX_BYTE_OBJECT)
        free(value->data.bo.bytes);
    free(value);
    return fits;
}

static int test_allgather(void *user, void *, bool *done)
{
    client *self = user;
    *done = atomic_load(&self->fenced);
    if (!*done)
        return 0;
    bool ok = succeeded(self, self->fence_status, "reach all ranks");
    for (int rank = 0; ok && self->bytes && rank < self->size; rank++)
        ok = fetch(self, rank);
    return ok ? 0 : -1;
}

static bool join_job(client *self)
{
    if (!succeeded(self, self->init(&self->me, nullptr, 0), "reach the launcher"))
        return false;
    self->everyone = self->me;
    self->everyone.rank = PMIX_RANK_WILDCARD;
    pmix_value_t *size = nullptr;
    if (!succeeded(self, self->get(&self->everyone, PMIX_JOB_SIZE, nullptr, 0, &size),
                   "give the job's size"))
        return false;
    self->size = (int)size->data.uint32;
    free(size);
    return true;
}

int hc_launch_pmix(const hc_job *job)
{
    client self = {
        .collect = {.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data.flag = true}}};
    if (!load_library(&self) || !join_job(&self))
        return EXIT_FAILURE;
    hc_seat seat = {(int)self.me.rank, self.size, {start_allgather, &self}, test_allgather};
    bool together;
    int status = hc_launch_rank(job, &seat, &together);
    if (!together)
        self.abort(status, "a hiercoll rank failed", nullptr, 0);
    self.finalize(nullptr, 0);
    return status;
}
