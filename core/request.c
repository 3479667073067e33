#include "core/request.h"

#include "core/check.h"
#include "core/log.h"
#include "core/progress.h"

#include <stdlib.h>

/* ---- Life cycle ---- */

static void unlink_request(hiercoll_request *request)
{
    *request->link = request->sibling;
    if (request->sibling)
        request->sibling->link = request->link;
}

static hiercoll_request *allocate(hiercoll_context *context)
{
    hiercoll_request *request = context->spare_requests;
    if (request)
        context->spare_requests = request->next;
    else if (!(request = malloc(sizeof *request)))
        return nullptr;
    request->context = context;
    request->persistent = request->abandoned = request->queued = false;
    request->callback = nullptr;
    request->check = nullptr;
    request->sibling = context->requests;
    request->link = &context->requests;
    if (request->sibling)
        request->sibling->link = &request->sibling;
    context->requests = request;
    context->references++;
    return request;
}

static void recycle(hiercoll_request *request)
{
    hiercoll_context *context = request->context;
    hiercoll_request *spare = context->spare_requests;
    if (request->persistent)
        hc_job_release(&request->job);
    unlink_request(request);
    if (spare && spare->next) {
        free(request);
    } else {
        request->next = spare;
        context->spare_requests = request;
    }
    hc_context_unreference(context);
}

void hc_requests_dispose(hiercoll_context *context)
{
    for (hiercoll_request *request = context->requests, *next; request; request = next) {
        next = request->sibling;
        if (request->persistent)
            hc_job_release(&request->job);
        free(request);
    }
    for (hiercoll_request *request = context->spare_requests, *next; request; request = next) {
        next = request->next;
        free(request);
    }
}

void hiercoll_request_free(hiercoll_request *request)
{
    if (!request)
        return;
    hiercoll_runtime *runtime = request->context->runtime;
    hc_lock(runtime, &runtime->lock);
    request->abandoned = true;
    if (!request->queued)
        recycle(request);
    hc_unlock(runtime, &runtime->lock);
}

/* ---- The queue ---- */

/* Only the lock's holder changes these counters, so it needs no atomic read-modify-write. */
static void add(atomic_size_t *counter, size_t amount)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                          memory_order_release);
}

static void activate(hiercoll_context *context)
{
    hiercoll_runtime *runtime = context->runtime;
    if (!context->active) {
        context->active = true;
        context->references++;
        context->next_active = runtime->active;
        runtime->active = context;
    }
    hc_backstop_alert(runtime);
}

void hc_request_await_exchange(hiercoll_context *context)
{
    hc_lock(context->runtime, &context->runtime->lock);
    add(&context->runtime->pending, 1);
    activate(context);
    hc_unlock(context->runtime, &context->runtime->lock);
}

static void complete_first(hiercoll_context *context, hiercoll_status status)
{
    hiercoll_request *request = context->first;
    hiercoll_runtime *runtime = context->runtime;
    context->first = request->next;
    add(&context->obstacles, (size_t)-1);
    if (!request->persistent)
        hc_job_release(&request->job);
    free(request->check);
    request->check = nullptr;
    request->status = status;
    if (request->callback) {
        request->next = nullptr;
        *(runtime->finished ? &runtime->last_finished->next : &runtime->finished) = request;
        runtime->last_finished = request;
        return;
    }
    add(&runtime->pending, (size_t)-1);
    request->queued = false;
    if (request->abandoned)
        recycle(request);
    else
        atomic_store_explicit(&request->complete, true, memory_order_release);
}

bool hc_request_take_callback(hiercoll_runtime *runtime, hiercoll_callback *callback, void **user,
                              hiercoll_status *status)
{
    hiercoll_request *request = runtime->finished;
    if (!request)
        return false;
    runtime->finished = request->next;
    add(&runtime->pending, (size_t)-1);
    *callback = request->callback;
    *user = request->user;
    *status = request->status;
    request->callback = nullptr;
    request->queued = false;
    if (request->abandoned)
        recycle(request);
    else
        atomic_store_explicit(&request->complete, true, memory_order_release);
    return true;
}

/* The first request's turn. True once it has ended, with *status. */
static bool advance_first(hiercoll_context *context, unsigned patience, bool hosted,
                          hiercoll_status *status)
{
    struct hc_executor *executor = &context->executor;
    hiercoll_request *request = context->first;
    executor->moved = false;
    if (!hosted && request->job.calls_host)
        return false;
    for (;;) {
        if (context->failure && !executor->job) {
            *status = context->failure;
            return true;
        }
        if (context->failure) /* a later call was dropped; this one has transfers to withdraw */
            executor->status = context->failure;
        if (context->unusable) {
            context->declining |= request->job.mode == HC_BLOCKING;
            *status = request->job.mode == HC_BLOCKING
                          ? HIERCOLL_NOT_SUPPORTED
                          : HC_FAIL(HIERCOLL_ERR_LIMIT, "a rank has too many contexts");
            return true;
        }
        if (!executor->job)
            hc_executor_begin(context, request->check ? &request->check->job : &request->job);
        if (!hosted && !executor->status && executor->plan->uses_network &&
            context->runtime->net->calls_host)
            return false;
        if (!hc_executor_advance(context, patience))
            return false;
        *status = executor->status;
        if (!request->check || *status)
            return true;
        *status = hc_check_verdict(request->check);
        free(request->check);
        request->check = nullptr;
        if (*status) {
            context->failure_is_known = true;
            hc_context_fail(context, *status);
        }
    }
}

bool hc_requests_advance(hiercoll_context *context, unsigned patience, bool hosted)
{
    if (atomic_load_explicit(&context->blocking, memory_order_acquire))
        return false;
    if (context->exchanging) {
        hc_context_connect(context, hosted);
        if (!context->exchanging)
            add(&context->runtime->pending, (size_t)-1);
        if (context->cards || (context->exchanging && !context->first))
            return false;
    }
    for (bool moved = false; context->first; moved = true) {
        hiercoll_status status;
        if (!advance_first(context, patience, hosted, &status))
            return moved || context->executor.moved;
        complete_first(context, status);
    }
    return true;
}

static void enqueue(hiercoll_request *request)
{
    hiercoll_context *context = request->context;
    request->status = HIERCOLL_OK;
    atomic_store_explicit(&request->complete, false, memory_order_relaxed);
    request->queued = true;
    request->next = nullptr;
    *(context->first ? &context->last->next : &context->first) = request;
    context->last = request;
    add(&context->obstacles, 1);
    add(&context->runtime->pending, 1);
}

static bool may_begin(hiercoll_context *context)
{
    return hc_context_is_idle(context) && !context->runtime->advancing;
}

/* Queues the request and, if it is first, gives it a turn. A `call` may become a routine. This and
 * the next need the lock. */
static void submit(hiercoll_request *request, const hiercoll_call *call)
{
    hiercoll_context *context = request->context;
    hiercoll_runtime *runtime = context->runtime;
    if (request->job.empty) {
        request->status = HIERCOLL_OK;
        atomic_store_explicit(&request->complete, true, memory_order_relaxed);
        hc_report_empty(context, &request->job);
        return;
    }
    if (context->failure)
        hc_notices_send(context);
    else if (runtime->settings.check && !(request->check = hc_check_create(context, &request->job)))
        hc_context_fail(context, HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory to check a call"));
    if (!request->persistent)
        hc_job_retain(&request->job);
    bool learns = call && may_begin(context);
    enqueue(request);
    if (context->first == request && !runtime->advancing) {
        runtime->advancing = true;
        if (learns) {
            hc_executor_begin(context, &request->job);
            hc_routine_learn(context, call);
        }
        hc_requests_advance(context, 0, true);
        runtime->advancing = false;
    }
    if (context->first)
        activate(context);
}

/* Submits a call by its routine. False if it has none, or has to wait for others. */
static bool submit_routine(hiercoll_request *request, const hiercoll_call *call, enum hc_mode mode)
{
    hiercoll_context *context = request->context;
    struct hc_routine *routine = call && may_begin(context)
                                     ? hc_routine_find(&context->executor.routines, call, mode)
                                     : nullptr;
    if (!routine)
        return false;
    if (!request->persistent)
        request->job = routine->job;
    enqueue(request);
    context->runtime->advancing = true;
    if (hc_executor_repeat(context, routine, call, 0))
        complete_first(context, context->executor.status);
    context->runtime->advancing = false;
    if (context->first)
        activate(context);
    return true;
}

/* Once a rank has dropped a call, its later ones would pair up wrongly. */
[[gnu::cold]] static hiercoll_status drop_call(hiercoll_context *context)
{
    hc_context_fail(context, HIERCOLL_ERR_NO_MEMORY);
    return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory for a request");
}

[[gnu::cold]] static hiercoll_status decline(const hiercoll_runtime *runtime,
                                             const hiercoll_call *call, enum hc_mode mode)
{
    if (runtime->report)
        hc_report_refused(runtime->report, call->collective, mode, "too many contexts");
    return HIERCOLL_NOT_SUPPORTED;
}

/* ---- The three call modes ---- */

hiercoll_status hc_request_run(hiercoll_context *context, const struct hc_job *job)
{
    hiercoll_runtime *runtime = context->runtime;
    hiercoll_request request = {.context = context, .job = *job};
    hc_lock(runtime, &runtime->lock);
    submit(&request, nullptr);
    hc_unlock(runtime, &runtime->lock);
    return hiercoll_wait(&request);
}

hiercoll_status hiercoll_start(hiercoll_context *context, const hiercoll_call *call,
                               hiercoll_request **request)
{
    if (!context || !request)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "hiercoll_start: an argument is NULL");
    hiercoll_runtime *runtime = context->runtime;
    hc_lock(runtime, &runtime->lock);
    hiercoll_request *made = allocate(context);
    hiercoll_status status = made ? HIERCOLL_OK : drop_call(context);
    if (made && !submit_routine(made, call, HC_NONBLOCKING)) {
        status = hc_job_describe(&made->job, context, call, HC_NONBLOCKING);
        if (!status && context->declining)
            status = decline(runtime, call, HC_NONBLOCKING);
        if (status)
            recycle(made);
        else
            submit(made, call);
    }
    hc_unlock(runtime, &runtime->lock);
    *request = status ? nullptr : made;
    return status;
}

hiercoll_status hiercoll_prepare(hiercoll_context *context, const hiercoll_call *call,
                                 hiercoll_request **request)
{
    if (!request)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "hiercoll_prepare: an argument is NULL");
    *request = nullptr;
    struct hc_job job;
    hiercoll_context *own = context;
    hiercoll_status status = hc_job_describe(&job, context, call, HC_PERSISTENT);
    if (status)
        return status;
    hiercoll_runtime *runtime = context->runtime;
    if (!job.empty && (status = hc_context_duplicate(context, &own)))
        return status == HIERCOLL_NOT_SUPPORTED ? decline(runtime, call, HC_PERSISTENT) : status;
    hc_lock(runtime, &runtime->lock);
    hiercoll_request *made = allocate(own);
    if (made) {
        made->job = job;
        made->call = *call;
        made->persistent = true;
        made->status = HIERCOLL_OK;
        atomic_init(&made->complete, true);
        hc_job_retain(&job);
    } else {
        status = drop_call(own);
    }
    if (own != context)
        hc_context_unreference(own);
    hc_unlock(runtime, &runtime->lock);
    *request = made;
    return status;
}

hiercoll_status hiercoll_restart(hiercoll_request *request)
{
    if (!request || !request->persistent ||
        !atomic_load_explicit(&request->complete, memory_order_acquire))
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "only a complete, persistent request can restart");
    hiercoll_runtime *runtime = request->context->runtime;
    hc_lock(runtime, &runtime->lock);
    if (!submit_routine(request, &request->call, HC_PERSISTENT))
        submit(request, &request->call);
    hc_unlock(runtime, &runtime->lock);
    return HIERCOLL_OK;
}

/* ---- Completion ---- */

static bool is_complete(const hiercoll_request *request)
{
    return atomic_load_explicit(&request->complete, memory_order_acquire);
}

hiercoll_status hiercoll_test(hiercoll_request *request, bool *complete)
{
    if (!request || !complete)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "hiercoll_test: an argument is NULL");
    if (!is_complete(request))
        hc_progress(request->context->runtime, 0);
    *complete = is_complete(request);
    return *complete ? request->status : HIERCOLL_OK;
}

hiercoll_status hiercoll_wait(hiercoll_request *request)
{
    if (!request)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "hiercoll_wait: the request is NULL");
    hiercoll_runtime *runtime = request->context->runtime;
    const struct hc_waiter fresh = hc_waiter_for(&request->job);
    for (struct hc_waiter waiter = fresh; !is_complete(request);) {
        if (hc_progress(runtime, hc_patience(runtime)))
            waiter = fresh;
        else if (!is_complete(request))
            hc_wait_turn(runtime, &waiter);
    }
    return request->status;
}

void hiercoll_on_complete(hiercoll_request *request, hiercoll_callback callback, void *user)
{
    if (!request || !callback)
        return;
    hiercoll_runtime *runtime = request->context->runtime;
    hc_lock(runtime, &runtime->lock);
    bool pending = request->queued;
    if (pending) {
        request->callback = callback;
        request->user = user;
    }
    hc_unlock(runtime, &runtime->lock);
    if (!pending)
        callback(user, request->status);
}
