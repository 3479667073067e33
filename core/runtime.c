#include "core/runtime.h"

#include "algorithms/select.h"
#include "core/context.h"
#include "core/log.h"
#include "core/progress.h"
#include "core/wireup.h"

#include <sched.h>
#include <stdlib.h>

hiercoll_status hc_exchange_run(const hiercoll_host *host, const hiercoll_exchange *exchange,
                                const void *mine, void *all, size_t bytes, struct hc_net *waiting)
{
    void *pending = nullptr;
    bool failed = exchange->allgather(exchange->self, mine, all, bytes, &pending);
    for (bool done = !pending; !done && !failed;) {
        failed = !host->test || host->test(host->self, pending, &done);
        if (done || failed)
            break;
        if (waiting)
            waiting->progress(waiting);
        if (host->progress)
            host->progress(host->self);
        if (host->idle)
            host->idle(host->self);
        else
            sched_yield();
    }
    return failed ? HC_FAIL(HIERCOLL_ERR_TRANSPORT, "the host's exchange failed") : HIERCOLL_OK;
}

static hiercoll_status exchange_for_transport(const struct hc_net_setup *setup, const void *mine,
                                              void *all, size_t bytes, struct hc_net *waiting)
{
    const hiercoll_runtime *runtime =
        (const void *)((const char *)setup - offsetof(hiercoll_runtime, net_setup));
    return hc_exchange_run(&runtime->host, &runtime->exchange, mine, all, bytes, waiting);
}

struct hc_machine hc_machine_from(const struct hc_settings *settings, bool crowded,
                                  bool has_network, bool rdma)
{
    struct hc_machine machine = {.chunk = settings->chunk,
                                 .segment = settings->segment,
                                 .crowded = crowded,
                                 .reproducible = settings->reproducible,
                                 .has_network = has_network};
    hc_machine_set_links(&machine, rdma);
    if (settings->net_latency) {
        machine.network.overhead *= (double)settings->net_latency / machine.network.latency;
        machine.network.latency = (double)settings->net_latency;
    }
    if (settings->net_bandwidth)
        machine.network.per_byte = 1e9 / (double)settings->net_bandwidth;
    return machine;
}

static int compare_neighbours(const void *rank, const void *neighbour)
{
    return *(const int *)rank - ((const struct hc_neighbour *)neighbour)->rank;
}

struct hc_neighbour *hc_runtime_neighbour(const hiercoll_runtime *runtime, int rank)
{
    return bsearch(&rank, runtime->neighbours, (size_t)runtime->neighbour_count,
                   sizeof *runtime->neighbours, compare_neighbours);
}

static const char *fault_in(const hiercoll_runtime_options *options)
{
    if (!options || options->struct_size < sizeof *options)
        return "the options are missing, or their struct_size is not set";
    if (options->size < 1 || options->rank < 0 || options->rank >= options->size)
        return "the rank must be from 0 to size - 1";
    if (!options->exchange.allgather)
        return "the exchange has no allgather";
    const hiercoll_host *host = &options->host;
    if (!host->send != !host->receive || (host->send && !host->test))
        return "the host's send, receive and test go together";
    return nullptr;
}

/* NULL if memory ran out. */
static hiercoll_runtime *allocate(const hiercoll_runtime_options *options)
{
    hiercoll_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime)
        return nullptr;
    runtime->flags = options->flags;
    runtime->kernels = hc_kernels_best();
    runtime->host = options->host;
    runtime->exchange = options->exchange;
    runtime->rank = options->rank;
    runtime->size = options->size;
    runtime->net_setup = (struct hc_net_setup){.rank = options->rank,
                                               .size = options->size,
                                               .settings = &runtime->settings,
                                               .host = &runtime->host,
                                               .allgather = exchange_for_transport};
    runtime->lock = runtime->own_net_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    runtime->net_lock = &runtime->own_net_lock;
    runtime->tags_in_use[HC_NOTICE_TAG / 64] = UINT64_C(1) << HC_NOTICE_TAG % 64;
    return runtime;
}

static void release(hiercoll_runtime *runtime)
{
    hc_backstop_stop(runtime);
    hc_notices_close(runtime);
    if (runtime->net)
        runtime->net->close(runtime->net, !atomic_load(&runtime->broken));
    hc_contexts_destroy_all(runtime);
    hc_wireup_release(runtime);
    if (runtime->report)
        hc_report_destroy(runtime->report);
    hc_settings_release(&runtime->settings);
    free(atomic_load(&runtime->spare_workspace));
    free(runtime);
}

hiercoll_status hiercoll_runtime_create(const hiercoll_runtime_options *options,
                                        hiercoll_runtime **runtime)
{
    const char *fault = runtime ? fault_in(options) : "there is nowhere to put the runtime";
    if (fault)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "hiercoll_runtime_create: %s", fault);
    *runtime = nullptr;
    if (options->size > HC_MAX_RANKS)
        return HC_FAIL(HIERCOLL_ERR_LIMIT, "%d ranks are more than the limit of %d", options->size,
                       HC_MAX_RANKS);
    hiercoll_runtime *made = allocate(options);
    hiercoll_status status = hc_wireup(made, options);
    if (!status) {
        *runtime = made;
    } else if (made) {
        atomic_store(&made->broken, status == HIERCOLL_ERR_TRANSPORT);
        release(made);
    }
    return status;
}

void hiercoll_runtime_destroy(hiercoll_runtime *runtime)
{
    if (!runtime)
        return;
    struct hc_waiter waiter = {};
    while (hiercoll_progress(runtime))
        hc_wait_turn(runtime, &waiter);
    if (runtime->report)
        hc_report_write(runtime->report, runtime->settings.report, runtime->size,
                        runtime->world->hierarchy->nodes);
    release(runtime);
}

hiercoll_context *hiercoll_runtime_world(hiercoll_runtime *runtime)
{
    return runtime ? runtime->world : nullptr;
}

void hiercoll_report_declined(hiercoll_runtime *runtime, const char *name, const char *reason)
{
    if (runtime && runtime->report && name && reason)
        hc_report_declined(runtime->report, name, reason);
}
