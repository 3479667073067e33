#include "core/context.h"

#include "core/hash.h"
#include "core/log.h"
#include "core/request.h"
#include "core/topology.h"

#include <stdlib.h>

enum { NO_TAG = -1, NO_CONTEXT = -2, LARGEST_EXCUSE = 1 << 16 };

static struct hc_card sealed(struct hc_card card)
{
    card.seal = hc_hash(HC_HASH_START, &card, offsetof(struct hc_card, seal));
    return card;
}

static void link_into(hiercoll_context **list, hiercoll_context *context)
{
    context->next = *list;
    context->link = list;
    if (*list)
        (*list)->link = &context->next;
    *list = context;
}

static void unlink_context(hiercoll_context *context)
{
    *context->link = context->next;
    if (context->next)
        context->next->link = context->link;
}

static int take_tag(hiercoll_runtime *runtime)
{
    for (int word = 0; word < HC_MAX_TAGS / 64; word++)
        if (~runtime->tags_in_use[word]) {
            int bit = __builtin_ctzll(~runtime->tags_in_use[word]);
            runtime->tags_in_use[word] |= UINT64_C(1) << bit;
            return word * 64 + bit;
        }
    return NO_TAG;
}

static void dispose(hiercoll_context *context)
{
    hc_requests_dispose(context);
    hc_executor_release(context);
    hc_channel_close(&context->channel);
    free(context->executor.operands);
    free(context->hierarchy);
    free(context->cards);
    free(context->late_cards);
    free(context);
}

/* A failed context is kept to the end: its peers may still read it or send to its tag, and a host
 * may finish transfers that it could not cancel. */
static void dispose_retired(hiercoll_runtime *runtime)
{
    for (hiercoll_context *context = runtime->retired, *next; context; context = next) {
        next = context->next;
        if (context->failure || !hc_channel_drained(&context->channel))
            continue;
        if (context->tag != NO_TAG)
            runtime->tags_in_use[context->tag / 64] &= ~(UINT64_C(1) << context->tag % 64);
        unlink_context(context);
        dispose(context);
    }
}

/* With `apart`, every rank counts as a node of its own. */
static bool build_hierarchy(hiercoll_context *context, bool apart)
{
    const hiercoll_runtime *runtime = context->runtime;
    struct hc_location *locations = malloc((size_t)context->size * sizeof *locations);
    if (!locations)
        return false;
    for (int rank = 0; rank < context->size; rank++) {
        locations[rank] = runtime->locations[context->members[rank].rank];
        locations[rank].node = apart ? rank : locations[rank].node;
    }
    struct hc_hierarchy *hierarchy =
        hc_hierarchy_create(locations, context->size, context->rank,
                            hc_topology_fan(runtime->settings.fan, runtime->machine.crowded));
    free(locations);
    if (hierarchy) {
        free(context->hierarchy);
        context->hierarchy = hierarchy;
    }
    return hierarchy;
}

/* All that is local. NULL if memory ran out. The card goes last in context->cards. */
static hiercoll_context *prepare(hiercoll_runtime *runtime, const int *ranks, int size, int rank)
{
    hiercoll_context *context =
        calloc(1, sizeof *context + (size_t)size * sizeof(struct hc_member));
    if (!context)
        return nullptr;
    context->runtime = runtime;
    context->rank = rank;
    context->size = size;
    context->machine = runtime->machine;
    context->references = 1;
    context->members = (struct hc_member *)(context + 1);
    atomic_init(&context->obstacles, HC_DETOUR);
    for (int i = 0; i < size; i++)
        context->members[i].rank = ranks ? ranks[i] : i;
    context->cards = calloc((size_t)size + 1, sizeof *context->cards);
    if (context->cards && build_hierarchy(context, false))
        context->executor.operands =
            malloc(hc_round_capacity(context->hierarchy->node.size) * sizeof(void *));
    if (!context->executor.operands) {
        dispose(context);
        return nullptr;
    }

    const struct hc_hierarchy *hierarchy = context->hierarchy;
    struct hc_mailbox_address mailbox = {};
    hc_lock(runtime, &runtime->lock);
    dispose_retired(runtime);
    if (hierarchy->node.size > 1)
        hc_channel_open(&context->channel, &runtime->arena,
                        (struct hc_channel_needs){
                            .ranks = size,
                            .peers = hierarchy->node.size,
                            .rings = hc_ring_count(hierarchy->levels - (hierarchy->nodes > 1)),
                            .crowded = context->machine.crowded,
                            .fleeting = runtime->retired},
                        &mailbox);
    context->tag = take_tag(runtime);
    link_into(&runtime->contexts, context);
    hc_unlock(runtime, &runtime->lock);
    context->serial =
        (int)(atomic_fetch_add(&runtime->contexts_made, 1) % (INT32_MAX / HC_MAX_WINDOW));
    context->cards[size] = (struct hc_card){context->tag,
                                            context->serial,
                                            (uint32_t)(mailbox.offset / HC_ARENA_GRAIN),
                                            (uint16_t)mailbox.ring.slots,
                                            (uint16_t)mailbox.ring.slot_bytes,
                                            mailbox.first_call,
                                            0};
    /* A rank with neither a mailbox nor memory could not tell the others of a later failure. */
    if (hierarchy->node.size > 1 && !mailbox.offset && !build_hierarchy(context, true)) {
        hc_log("no memory for a context");
        context->cards[size].tag = NO_CONTEXT;
    }
    context->cards[size] = sealed(context->cards[size]);
    return context;
}

static void join_node(hiercoll_context *context)
{
    const struct hc_group *node = &context->hierarchy->node;
    for (int i = 0; node->size > 1 && i < node->size; i++) {
        int rank = node->members[i];
        const struct hc_card *card = &context->cards[rank];
        hc_channel_add_peer(
            &context->channel, i, rank,
            &hc_runtime_neighbour(context->runtime, context->members[rank].rank)->view,
            &(struct hc_mailbox_address){(uint64_t)card->mailbox * HC_ARENA_GRAIN,
                                         card->first_call,
                                         {card->slots, card->slot_bytes}});
    }
}

/* Every rank reads the same cards, and so steps down in the same way. */
static hiercoll_status read_cards(hiercoll_context *context)
{
    const struct hc_hierarchy *hierarchy = context->hierarchy;
    bool mailboxes = true;
    for (int rank = 0; rank < context->size; rank++) {
        const struct hc_card *card = &context->cards[rank];
        const int *node = &hierarchy->node_first[hierarchy->node_of[rank]];
        if (card->tag == NO_CONTEXT) {
            context->failure_is_known = true;
            return HIERCOLL_ERR_NO_MEMORY;
        }
        context->members[rank].tag = card->tag;
        context->members[rank].multicast_tag = card->multicast_tag;
        context->machine.has_network &= card->tag != NO_TAG;
        mailboxes &= card->mailbox || node[1] - node[0] == 1;
    }
    const hiercoll_runtime *runtime = context->runtime;
    bool spread = !mailboxes || hierarchy->nodes > 1;
    /* A host that was told that its transport is not needed may never drive it. */
    if (spread && runtime->host_unreachable && runtime->net && runtime->net->calls_host)
        context->machine.has_network &= hiercoll_context_uses_host(context);
    context->unusable = spread && !context->machine.has_network;
    if (mailboxes) {
        join_node(context);
        return HIERCOLL_OK;
    }
    hc_channel_close(&context->channel);
    return context->unusable || build_hierarchy(context, true)
               ? HIERCOLL_OK
               : HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory for a context");
}

static void end_exchange(hiercoll_context *context, bool failed)
{
    hiercoll_status status = failed ? HC_FAIL(HIERCOLL_ERR_TRANSPORT, "a context's exchange failed")
                                    : read_cards(context);
    if (context->exchanging)
        context->late_cards = context->cards;
    else
        free(context->cards);
    context->cards = nullptr;
    if (status)
        hc_context_fail(context, status);
    else if (!context->failure && !context->unusable && !context->runtime->settings.check)
        atomic_fetch_sub(&context->obstacles, HC_DETOUR);
}

static void abandon_exchange(hiercoll_context *context)
{
    const hiercoll_host *host = &context->runtime->host;
    if (host->cancel)
        host->cancel(host->self, context->exchanging);
    context->exchanging = nullptr;
    context->late_cards = context->cards;
    context->cards = nullptr;
    hc_context_fail(context, HIERCOLL_ERR_TIMEOUT);
}

/* A host that is blocked in a call of its own still completes the exchange, but can't be asked
 * about it. So look at the cards as they arrive. */
static bool all_cards_sealed(const hiercoll_context *context)
{
    for (int rank = 0; rank < context->size; rank++)
        if (context->cards[rank].seal != sealed(context->cards[rank]).seal)
            return false;
    atomic_thread_fence(memory_order_acquire);
    return true;
}

void hc_context_connect(hiercoll_context *context, bool hosted)
{
    const hiercoll_host *host = &context->runtime->host;
    bool done = false;
    bool failed = hosted && (!host->test || host->test(host->self, context->exchanging, &done));
    if (done || failed)
        context->exchanging = nullptr;
    if (!context->cards)
        return;
    if (done || failed || (!hosted && context->first && all_cards_sealed(context)))
        end_exchange(context, failed);
    else if (hosted && context->first &&
             hc_watch_exchange(context, context->first->job.on_behalf_of))
        abandon_exchange(context);
}

void hc_context_fail(hiercoll_context *context, hiercoll_status status)
{
    context->failure = status;
    atomic_fetch_or(&context->obstacles, HC_DETOUR);
    /* After any other failure, ranks that never saw it still expect this one to help close. */
    if (status == HIERCOLL_ERR_PEER_LOST || status == HIERCOLL_ERR_TRANSPORT)
        atomic_store(&context->runtime->broken, true);
    if (context->channel.mailbox)
        atomic_store(&context->channel.mailbox->failed, status);
    hc_notices_send(context);
}

/* The others are waiting for this rank's card, even though it has no context to offer. */
[[gnu::cold, gnu::noinline]] static hiercoll_status
send_excuse(const hiercoll_runtime *runtime, const hiercoll_exchange *exchange, int size)
{
    if (size <= LARGEST_EXCUSE)
        (void)hc_exchange_run(&runtime->host, exchange,
                              (struct hc_card[]){sealed((struct hc_card){.tag = NO_CONTEXT})},
                              __builtin_alloca((size_t)size * sizeof(struct hc_card)),
                              sizeof(struct hc_card), nullptr);
    return HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no memory for a context");
}

hiercoll_status hc_context_create(hiercoll_runtime *runtime, const int *ranks, int size, int rank,
                                  const hiercoll_exchange *exchange, bool waiting,
                                  hiercoll_context **result)
{
    hiercoll_context *context = prepare(runtime, ranks, size, rank);
    if (!context)
        return send_excuse(runtime, exchange, size);
    struct hc_card *cards = context->cards;
    bool failed = waiting ? (int)hc_exchange_run(&runtime->host, exchange, &cards[size], cards,
                                                 sizeof *cards, nullptr)
                          : exchange->allgather(exchange->self, &cards[size], cards, sizeof *cards,
                                                &context->exchanging);
    if (failed)
        context->exchanging = nullptr;
    if (!context->exchanging)
        end_exchange(context, failed);
    else
        hc_request_await_exchange(context);
    if (waiting || failed) {
        hiercoll_status status = context->failure;
        if (status) {
            hiercoll_context_destroy(context);
            return status;
        }
    }
    *result = context;
    return HIERCOLL_OK;
}

hiercoll_status hc_context_create_world(hiercoll_runtime *runtime)
{
    hiercoll_status status = hc_context_create(runtime, nullptr, runtime->size, runtime->rank,
                                               &runtime->exchange, true, &runtime->world);
    return !status && runtime->world->unusable ? HIERCOLL_ERR_NO_MEMORY : status;
}

/* This rank's place in the options' list, or -1 if the list is not one of distinct ranks. */
static int find_own_rank(const hiercoll_runtime *runtime, const hiercoll_context_options *options)
{
    size_t words = (size_t)runtime->size / 64 + 1;
    uint64_t *seen = memset(__builtin_alloca(words * sizeof *seen), 0, words * sizeof *seen);
    int own = -1;
    for (int i = 0; i < options->size; i++) {
        int rank = options->ranks[i];
        if (rank < 0 || rank >= runtime->size || seen[rank / 64] >> rank % 64 & 1)
            return -1;
        seen[rank / 64] |= UINT64_C(1) << rank % 64;
        own = rank == runtime->rank ? i : own;
    }
    return own;
}

hiercoll_status hiercoll_context_create(hiercoll_runtime *runtime,
                                        const hiercoll_context_options *options,
                                        hiercoll_context **context)
{
    if (!runtime || !context || !options || options->struct_size < sizeof *options ||
        !options->ranks || !options->exchange.allgather)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT,
                       "hiercoll_context_create needs a runtime, and options "
                       "with their struct_size, ranks and an exchange");
    *context = nullptr;
    int rank = find_own_rank(runtime, options);
    if (rank < 0)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "a context's ranks must be distinct ranks of the "
                                              "runtime, and include the caller's");
    return hc_context_create(runtime, options->ranks, options->size, rank, &options->exchange,
                             false, context);
}

void hc_context_unreference(hiercoll_context *context)
{
    if (--context->references)
        return;
    if (!context->failure)
        hc_executor_release(context);
    unlink_context(context);
    link_into(&context->runtime->retired, context);
}

void hiercoll_context_destroy(hiercoll_context *context)
{
    if (!context || context == context->runtime->world)
        return;
    hiercoll_runtime *runtime = context->runtime;
    hc_lock(runtime, &runtime->lock);
    hc_context_unreference(context);
    dispose_retired(runtime);
    hc_unlock(runtime, &runtime->lock);
}

void hc_contexts_destroy_all(hiercoll_runtime *runtime)
{
    hiercoll_context *lists[] = {runtime->contexts, runtime->retired};
    for (int i = 0; i < 2; i++)
        for (hiercoll_context *context = lists[i], *next; context; context = next) {
            next = context->next;
            dispose(context);
        }
}

int hiercoll_context_rank(const hiercoll_context *context) { return context ? context->rank : -1; }
int hiercoll_context_size(const hiercoll_context *context) { return context ? context->size : 0; }

hiercoll_runtime *hiercoll_context_runtime(const hiercoll_context *context)
{
    return context ? context->runtime : nullptr;
}

bool hiercoll_context_uses_host(const hiercoll_context *context)
{
    const hiercoll_runtime *runtime = context ? context->runtime : nullptr;
    if (!runtime || !runtime->net || !runtime->net->calls_host)
        return false;
    bool spread = runtime->settings.rule_count > 0; /* a rule may ask for a network algorithm */
    for (int i = 1; i < context->size && !spread; i++)
        spread = runtime->locations[context->members[i].rank].node !=
                 runtime->locations[context->members[0].rank].node;
    return spread;
}
