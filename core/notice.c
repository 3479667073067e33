#include "core/notice.h"

#include "core/clock.h"
#include "core/context.h"
#include "core/progress.h"

#include <stdlib.h>

enum { TAG = HC_NOTICE_TAG * HC_MAX_WINDOW, LINGER_NANOSECONDS = 2000 * 1000 * 1000 };

struct hc_notice {
    struct hc_notice *next;
    void *pending;
    int peer; /* in the runtime */
    struct {
        int32_t serial; /* of the sender's context */
        int32_t status;
    } message;
};

/* A transfer that may never be matched must be one that can be withdrawn. */
static bool can_use(const hiercoll_runtime *runtime)
{
    return runtime->net && (!runtime->net->calls_host || runtime->host.cancel);
}

/* True if it is no longer pending. One that failed says nothing. */
static bool is_over(struct hc_net *net, struct hc_notice *notice)
{
    bool done = !notice->pending;
    if (!done && net->test(net, notice->pending, &done)) {
        notice->message.status = HIERCOLL_OK;
        done = true;
    }
    if (done)
        notice->pending = nullptr;
    return done;
}

/* Sends `status`, or receives if that is HIERCOLL_OK. */
static void post(hiercoll_runtime *runtime, int peer, int serial, hiercoll_status status)
{
    struct hc_net *net = runtime->net;
    struct hc_notice *notice = malloc(sizeof *notice);
    if (!notice)
        return;
    *notice = (struct hc_notice){.peer = peer, .message = {serial, (int32_t)status}};
    size_t bytes = sizeof notice->message;
    if (status ? net->send(net, peer, TAG, &notice->message, bytes, &notice->pending)
               : net->receive(net, peer, TAG, &notice->message, bytes, &notice->pending)) {
        free(notice);
        return;
    }
    struct hc_notice **list = status ? &runtime->notices.sent : &runtime->notices.received;
    notice->next = *list;
    *list = notice;
}

void hc_notices_send(hiercoll_context *context)
{
    hiercoll_runtime *runtime = context->runtime;
    if (!can_use(runtime))
        return;
    hc_lock(runtime, runtime->net_lock);
    /* A thread that must keep out of the host leaves this to the context's next call. */
    if (!context->failure_is_known && !(runtime->net->calls_host && runtime->unhosted)) {
        context->failure_is_known = true;
        const int *node_of = context->hierarchy->node_of;
        for (int rank = 0; rank < context->size; rank++)
            if (context->channel.mailbox ? node_of[rank] != node_of[context->rank]
                                         : rank != context->rank)
                post(runtime, context->members[rank].rank, context->serial, context->failure);
    }
    hc_unlock(runtime, runtime->net_lock);
}

static hiercoll_status look_for(hiercoll_runtime *runtime, const struct hc_member *member)
{
    bool listening = false;
    for (struct hc_notice **link = &runtime->notices.received, *notice; (notice = *link);) {
        bool theirs = notice->peer == member->rank;
        if (theirs && !is_over(runtime->net, notice)) {
            listening = true;
        } else if (theirs && !notice->message.status) {
            *link = notice->next;
            free(notice);
            continue;
        } else if (theirs && notice->message.serial == member->multicast_tag) {
            return (hiercoll_status)notice->message.status;
        }
        link = &notice->next;
    }
    if (!listening)
        post(runtime, member->rank, 0, HIERCOLL_OK);
    return HIERCOLL_OK;
}

hiercoll_status hc_notice_from(const hiercoll_context *context, int rank)
{
    hiercoll_runtime *runtime = context->runtime;
    hiercoll_status status = HIERCOLL_OK;
    hc_lock(runtime, runtime->net_lock);
    if (can_use(runtime) && !runtime->notices.busy) {
        runtime->notices.busy = true;
        status = look_for(runtime, &context->members[rank]);
        runtime->notices.busy = false;
    }
    hc_unlock(runtime, runtime->net_lock);
    return status;
}

static void withdraw(struct hc_net *net, struct hc_notice *notice)
{
    for (struct hc_notice *next; notice; notice = next) {
        next = notice->next;
        if (notice->pending)
            net->cancel(net, notice->pending);
        free(notice);
    }
}

void hc_notices_close(hiercoll_runtime *runtime)
{
    uint64_t deadline = hc_nanoseconds() + LINGER_NANOSECONDS;
    struct hc_waiter waiter = {};
    for (struct hc_notice *notice = runtime->notices.sent; notice; notice = notice->next)
        while (!is_over(runtime->net, notice) && hc_nanoseconds() < deadline)
            hc_wait_turn(runtime, &waiter);
    withdraw(runtime->net, runtime->notices.sent);
    withdraw(runtime->net, runtime->notices.received);
}
