/* Turns a call that can never finish into an error that says why. */
#include "core/clock.h"
#include "core/context.h"
#include "core/log.h"
#include "core/text.h"

enum {
    PROBE_NANOSECONDS = 200 * 1000 * 1000,
    PROBES_BEFORE_LISTENING = 5,
    PROBES_BEFORE_STARVING = 300,
    MOST_NAMED = 16,
};

struct names {
    char text[MOST_NAMED * 10 + 32];
    int ranks[MOST_NAMED], count;
};

static void name(struct names *names, int rank)
{
    for (int i = 0; i < names->count && i < MOST_NAMED; i++)
        if (names->ranks[i] == rank)
            return;
    if (names->count < MOST_NAMED) {
        names->ranks[names->count] = rank;
        hc_append(names->text, sizeof names->text, "%s%d", names->count ? ", " : "", rank);
    } else if (names->count == MOST_NAMED) {
        hc_append(names->text, sizeof names->text, " and more");
    }
    names->count++;
}

/* The rank that a transfer waits for, or -1. */
static int awaited(const struct hc_lane *lane, size_t number)
{
    const struct hc_transfer *transfer = &lane->transfers[number];
    return transfer->finished < transfer->posted && transfer->step->peer >= 0
               ? lane->phase->group->members[transfer->step->peer]
               : -1;
}

/* On this node it is known who has not arrived. Beyond it, only whom this rank waits for. */
static void name_the_missing(const hiercoll_context *context, struct names *names)
{
    const struct hc_channel *channel = &context->channel;
    const struct hc_group *node = &context->hierarchy->node;
    for (int i = 0; channel->mailbox && i < node->size; i++)
        if (atomic_load(&channel->peers[i].mailbox->entered) < channel->call)
            name(names, node->members[i]);
    bool all_arrived = !names->count;

    int count = context->executor.lane_count;
    for (const struct hc_lane *lane = context->executor.lanes; count--; lane++) {
        for (size_t i = 0; i < lane->transfer_count; i++)
            if (awaited(lane, i) >= 0)
                name(names, awaited(lane, i));
        const struct hc_step *step = lane->next;
        for (; all_arrived && step < lane->end && step->kind != HC_REDUCE; step++)
            if (step->kind == HC_READ || step->kind == HC_READ_OPERAND)
                name(names, lane->phase->group->members[step->peer]);
    }
}

static hiercoll_status follow(const hiercoll_context *context, const char *collective, int rank,
                              hiercoll_status failure)
{
    return HC_FAIL(failure, "%s: rank %d gives up, as rank %d has: %s", collective, context->rank,
                   rank, hiercoll_status_string(failure));
}

static hiercoll_status probe_node(const hiercoll_context *context, const char *collective)
{
    const struct hc_channel *channel = &context->channel;
    const struct hc_group *node = &context->hierarchy->node;
    for (int i = 0; channel->mailbox && i < node->size; i++) {
        int rank = node->members[i];
        const struct hc_channel_peer *peer = &channel->peers[i];
        if (rank == context->rank || atomic_load(&peer->mailbox->call) > channel->call)
            continue;
        bool gone = hc_arena_orphaned(peer->view);
        hiercoll_status failure = (hiercoll_status)atomic_load(&peer->mailbox->failed);
        /* It may have finished the call just before it left. */
        if (atomic_load(&peer->mailbox->call) > channel->call)
            continue;
        if (failure)
            return follow(context, collective, rank, failure);
        if (gone)
            return HC_FAIL(HIERCOLL_ERR_PEER_LOST,
                           "%s: rank %d waits for rank %d, which has died or left", collective,
                           context->rank, rank);
    }
    return HIERCOLL_OK;
}

static hiercoll_status probe_network(const hiercoll_context *context, const char *collective)
{
    int count = context->executor.lane_count;
    for (const struct hc_lane *lane = context->executor.lanes; count--; lane++)
        for (size_t i = 0; i < lane->transfer_count; i++) {
            int rank = awaited(lane, i);
            hiercoll_status failure = rank < 0 ? HIERCOLL_OK : hc_notice_from(context, rank);
            if (failure)
                return follow(context, collective, rank, failure);
        }
    return HIERCOLL_OK;
}

static bool has_timed_out(const hiercoll_context *context, uint64_t now)
{
    double timeout = context->runtime->settings.timeout;
    return timeout > 0 && (double)(now - context->executor.stalled_since) > timeout * 1e9;
}

static hiercoll_status time_out(const hiercoll_context *context, const char *collective,
                                const char *what, const char *ranks)
{
    return HC_FAIL(HIERCOLL_ERR_TIMEOUT, "%s: timed out after %g s: rank %d waits for %s%s",
                   collective, context->runtime->settings.timeout, context->rank, what, ranks);
}

hiercoll_status hc_watch_exchange(hiercoll_context *context, hiercoll_collective collective)
{
    uint64_t now = hc_nanoseconds();
    if (!context->executor.stalled_since)
        context->executor.stalled_since = now;
    return has_timed_out(context, now) ? time_out(context, hiercoll_collective_name(collective),
                                                  "all ranks to create the context", "")
                                       : HIERCOLL_OK;
}

hiercoll_status hc_watch(hiercoll_context *context)
{
    struct hc_executor *executor = &context->executor;
    /* Most waits are over before the clock is worth reading. */
    if (executor->moved || !executor->stalled_since) {
        executor->stalled_since = 1;
        return HIERCOLL_OK;
    }
    uint64_t now = hc_nanoseconds();
    if (executor->stalled_since == 1) {
        executor->stalled_since = now;
        executor->next_probe = now + PROBE_NANOSECONDS;
    }
    const char *collective = hiercoll_collective_name(executor->job->on_behalf_of);
    if (has_timed_out(context, now)) {
        struct names names = {"", {}, 0};
        name_the_missing(context, &names);
        return time_out(context, collective,
                        names.count > 1 ? "ranks "
                        : names.count   ? "rank "
                                        : "its messages to be read",
                        names.text);
    }
    if (now < executor->next_probe)
        return HIERCOLL_OK;
    executor->next_probe = now + PROBE_NANOSECONDS;
    uint64_t probes = (now - executor->stalled_since) / PROBE_NANOSECONDS;
    if (context->channel.starving && probes >= PROBES_BEFORE_STARVING)
        return HC_FAIL(HIERCOLL_ERR_NO_MEMORY,
                       "%s: rank %d has no shared memory left for a message", collective,
                       context->rank);
    hiercoll_status status = probe_node(context, collective);
    return status || probes < PROBES_BEFORE_LISTENING ? status : probe_network(context, collective);
}
