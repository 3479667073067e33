/* Turns a call that can never finish into an error that says why. */
#include "core/clock.h"
#include "core/context.h"
#include "core/log.h"
#include "core/text.h"

enum { PROBE_NANOSECONDS = 200 * 1000 * 1000, MOST_NAMED = 16 };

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

/* On this node it is known who has not arrived. Beyond it, only whom this rank waits for. */
static void name_the_missing(const hiercoll_context *context, struct names *names)
{
    const struct hc_executor *executor = &context->executor;
    const struct hc_channel *channel = &context->channel;
    const struct hc_group *node = &context->hierarchy->node;
    for (int i = 0; channel->mailbox && i < node->size; i++)
        if (atomic_load(&channel->peers[i].mailbox->entered) < channel->call)
            name(names, node->members[i]);
    bool all_arrived = !names->count;

    const struct hc_lane *lanes = executor->simple ? &executor->first_lane : executor->lanes;
    for (const struct hc_lane *lane = lanes;
         lane < lanes + (executor->simple ? 1 : executor->lane_count); lane++) {
        for (size_t i = 0; i < lane->transfer_count; i++) {
            const struct hc_transfer *transfer = &lane->transfers[i];
            if (transfer->finished < transfer->posted && transfer->step->peer >= 0)
                name(names, lane->phase->group->members[transfer->step->peer]);
        }
        const struct hc_step *step = lane->next;
        for (; all_arrived && step < lane->end && step->kind != HC_REDUCE; step++)
            if (step->kind == HC_READ || step->kind == HC_READ_OPERAND)
                name(names, lane->phase->group->members[step->peer]);
    }
}

static hiercoll_status probe_node(const hiercoll_context *context, const char *collective)
{
    const struct hc_channel *channel = &context->channel;
    const struct hc_group *node = &context->hierarchy->node;
    for (int i = 0; channel->mailbox && i < node->size; i++) {
        int rank = node->members[i];
        const struct hc_mailbox *mailbox = channel->peers[i].mailbox;
        if (rank == context->rank || atomic_load(&mailbox->call) > channel->call)
            continue;
        hiercoll_status failure = (hiercoll_status)atomic_load(&mailbox->failed);
        if (failure)
            return HC_FAIL(failure, "%s: rank %d gives up, as rank %d has: %s", collective,
                           context->rank, rank, hiercoll_status_string(failure));
        const struct hc_neighbour *neighbour =
            hc_runtime_neighbour(context->runtime, context->members[rank].rank);
        if (hc_arena_orphaned(&neighbour->view))
            return HC_FAIL(HIERCOLL_ERR_PEER_LOST, "%s: rank %d waits for rank %d, which has died",
                           collective, context->rank, rank);
    }
    return HIERCOLL_OK;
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
    double timeout = context->runtime->settings.timeout;
    if (timeout > 0 && (double)(now - executor->stalled_since) > timeout * 1e9) {
        struct names names = {"", {0}, 0};
        name_the_missing(context, &names);
        return HC_FAIL(HIERCOLL_ERR_TIMEOUT, "%s: timed out after %g s: rank %d waits for %s%s",
                       collective, timeout, context->rank,
                       names.count > 1 ? "ranks "
                       : names.count   ? "rank "
                                       : "its messages to be read",
                       names.text);
    }
    if (now < executor->next_probe)
        return HIERCOLL_OK;
    executor->next_probe = now + PROBE_NANOSECONDS;
    return probe_node(context, collective);
}
