#include "core/wireup.h"

#include "core/context.h"
#include "core/hash.h"
#include "core/log.h"
#include "core/progress.h"
#include "core/topology.h"

#include <errno.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NODE_RANKS = 4096, BUILD_TEXT = 120, MESSAGE_BYTES = 768 };

/* Its size never changes, so that different versions can tell that they differ. */
struct greeting {
    char build[BUILD_TEXT];
    uint64_t settings; /* a hash of their summary */
};

struct card {
    struct hc_site site;
    struct hc_arena_address arena;
};

/* What a rank has to say after a stage: a status, or some of these. */
enum {
    CROWDED = 1 << 4,
    UNSHARED = 1 << 5,
    DEVICE = 1 << 6,
    UNREACHABLE = 1 << 7,
    STATUS_BITS = CROWDED - 1
};

struct wireup {
    hiercoll_runtime *runtime;
    const hiercoll_runtime_options *options;
    unsigned char *verdicts;
    void *inbox; /* a greeting or a card per rank */
    struct hc_site *sites;
};

static_assert(sizeof(struct card) <= sizeof(struct greeting), "the inbox holds either");

static hiercoll_status exchange(const struct wireup *wireup, const void *mine, void *all,
                                size_t bytes)
{
    const hiercoll_runtime_options *options = wireup->options;
    return hc_exchange_run(&options->host, &options->exchange, mine, all, bytes, nullptr);
}

/* The first rank whose verdict has one of these bits, or -1. */
static int first_with(const struct wireup *wireup, unsigned bits)
{
    for (int rank = 0; rank < wireup->options->size; rank++)
        if (wireup->verdicts[rank] & bits)
            return rank;
    return -1;
}

/* Returns the first failure of any rank. That rank alone logs its `message`. */
static hiercoll_status agree(const struct wireup *wireup, unsigned verdict, const char *message)
{
    hiercoll_status status = exchange(wireup, &(unsigned char){verdict}, wireup->verdicts, 1);
    int failed = status ? -1 : first_with(wireup, STATUS_BITS);
    if (failed < 0)
        return status;
    if (failed == wireup->options->rank)
        hc_log("%s", message ? message : "out of memory during set-up");
    return wireup->verdicts[failed] & STATUS_BITS;
}

/* Every rank comes to the same refusal; one says why. */
#define DECLINE(wireup, ...)                                                                       \
    ((wireup)->options->rank ? HIERCOLL_NOT_SUPPORTED                                              \
                             : HC_FAIL(HIERCOLL_NOT_SUPPORTED, __VA_ARGS__))

static hiercoll_status prepare(struct wireup *wireup)
{
    hiercoll_runtime *runtime = wireup->runtime;
    const hiercoll_runtime_options *options = wireup->options;
    size_t size = (size_t)options->size;
    wireup->inbox = calloc(size, sizeof(struct greeting));
    wireup->sites = calloc(size, sizeof *wireup->sites);
    if (runtime)
        runtime->locations = calloc(size, sizeof *runtime->locations);
    if (!runtime || !runtime->locations || !wireup->inbox || !wireup->sites) {
        hiercoll_status status = agree(wireup, HIERCOLL_ERR_NO_MEMORY, nullptr);
        return status ? status : HIERCOLL_ERR_NO_MEMORY;
    }

    char message[MESSAGE_BYTES];
    struct hc_settings *settings = &runtime->settings;
    unsigned verdict = hc_settings_load(settings, options->settings, message, sizeof message);
    if (!verdict && *message && options->rank == 0)
        hc_log("%s", message);
    bool explained = verdict && *message;
    if (!verdict && *settings->report && options->rank == 0) {
        runtime->net_setup.report = runtime->report = hc_report_create();
        verdict = runtime->report ? HIERCOLL_OK : HIERCOLL_ERR_NO_MEMORY;
    }
    runtime->threaded =
        (options->flags & (HIERCOLL_THREADS | HIERCOLL_BACKSTOP)) || settings->progress_thread;
    if ((options->flags & HIERCOLL_DEVICE_BUFFERS) && !settings->host_buffers)
        verdict |= DEVICE;
    if ((options->flags & (HIERCOLL_BACKSTOP | HIERCOLL_THREADS)) == HIERCOLL_BACKSTOP)
        verdict |= UNREACHABLE;

    hiercoll_status status = agree(wireup, verdict, explained ? message : nullptr);
    runtime->host_unreachable = !status && first_with(wireup, UNREACHABLE) >= 0;
    if (!status && first_with(wireup, DEVICE) >= 0)
        return DECLINE(wireup,
                       "not in use: rank %d may pass GPU buffers; set HIERCOLL_HOST_BUFFERS=1 if "
                       "all buffers are in host memory",
                       first_with(wireup, DEVICE));
    return status;
}

static hiercoll_status explain_settings(const struct wireup *wireup, const char *mine, int other)
{
    char (*all)[HC_SETTINGS_SUMMARY] = calloc((size_t)wireup->options->size, sizeof *all);
    hiercoll_status status = agree(wireup, all ? HIERCOLL_OK : HIERCOLL_ERR_NO_MEMORY, nullptr);
    if (all && !status)
        status = exchange(wireup, mine, all, sizeof *all);
    if (all && !status) {
        const char *ours = all[0], *theirs = all[other];
        size_t line = 0;
        for (size_t i = 0; ours[i] && ours[i] == theirs[i]; i++)
            line = ours[i] == '\n' ? i + 1 : line;
        status = DECLINE(wireup, "not in use: rank 0 has %.*s but rank %d has %.*s",
                         (int)strcspn(ours + line, "\n"), ours + line, other,
                         (int)strcspn(theirs + line, "\n"), theirs + line);
    }
    free(all);
    return status;
}

static hiercoll_status compare_builds(const struct wireup *wireup)
{
    char summary[HC_SETTINGS_SUMMARY];
    hc_settings_summarize(&wireup->runtime->settings, summary);
    struct greeting mine = {.settings = hc_hash(HC_HASH_START, summary, sizeof summary)};
    (void)snprintf(mine.build, sizeof mine.build,
                   "version %s (%s-endian, %zu-bit, long double of %d bits in %zu bytes)",
                   HC_VERSION, __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "little" : "big",
                   8 * sizeof(size_t), LDBL_MANT_DIG, sizeof(long double));
    struct greeting *all = wireup->inbox;
    hiercoll_status status = exchange(wireup, &mine, all, sizeof mine);
    for (int rank = 1; !status && rank < wireup->options->size; rank++)
        if (strncmp(all[rank].build, all[0].build, BUILD_TEXT) != 0)
            return DECLINE(wireup, "not in use: rank 0 has %.*s but rank %d has %.*s", BUILD_TEXT,
                           all[0].build, rank, BUILD_TEXT, all[rank].build);
    for (int rank = 1; !status && rank < wireup->options->size; rank++)
        if (all[rank].settings != all[0].settings)
            return explain_settings(wireup, summary, rank);
    return status;
}

static void unmap_neighbours(hiercoll_runtime *runtime)
{
    for (int i = 0; i < runtime->neighbour_count; i++)
        hc_arena_view_close(&runtime->neighbours[i].view);
    free(runtime->neighbours);
    runtime->neighbours = nullptr;
    runtime->neighbour_count = 0;
}

/* Returns 0 or an errno value. */
static int map_neighbours(const struct wireup *wireup)
{
    hiercoll_runtime *runtime = wireup->runtime;
    const struct card *cards = wireup->inbox;
    uint64_t domain = cards[runtime->rank].site.domain;
    size_t count = 0;
    uint64_t address_space = UINT64_MAX;
    for (int rank = 0; rank < runtime->size; rank++) {
        if (cards[rank].site.domain != domain)
            continue;
        if (!cards[rank].arena.pid)
            return 0; /* that rank will say why */
        count++;
        address_space = hc_min(address_space, cards[rank].arena.address_space);
    }
    if (count < 2)
        return 0;
    if (count > MOST_NODE_RANKS)
        return EUSERS;
    int error = hc_arena_open(&runtime->arena, count, address_space);
    if (error)
        return error;
    if (!(runtime->neighbours = calloc(count, sizeof *runtime->neighbours)))
        return ENOMEM;
    for (int rank = 0; rank < runtime->size; rank++) {
        if (cards[rank].site.domain != domain)
            continue;
        struct hc_neighbour *neighbour = &runtime->neighbours[runtime->neighbour_count++];
        neighbour->rank = rank;
        if (rank != runtime->rank)
            error = hc_arena_view_open(&neighbour->view, &cards[rank].arena, runtime->arena.bytes);
        if (error)
            return error;
    }
    return 0;
}

static int compare_domains(const void *left, const void *right, void *sites)
{
    int a = *(const int *)left, b = *(const int *)right;
    const struct hc_site *site = sites;
    return site[a].domain == site[b].domain ? a - b : site[a].domain < site[b].domain ? -1 : 1;
}

/* A domain is a node, numbered by its lowest rank, unless one of its ranks can't share memory.
 * Returns how many nodes there are. */
static int locate_ranks(const struct wireup *wireup)
{
    int size = wireup->options->size, *ranks = wireup->inbox, nodes = 0;
    const struct hc_site *sites = wireup->sites;
    for (int rank = 0; rank < size; rank++)
        ranks[rank] = rank;
    qsort_r(ranks, (size_t)size, sizeof *ranks, compare_domains, wireup->sites);
    for (int first = 0, end = 0; first < size; first = end) {
        bool apart = false;
        for (; end < size && sites[ranks[end]].domain == sites[ranks[first]].domain; end++)
            apart |= wireup->verdicts[ranks[end]] & UNSHARED;
        for (int i = first; i < end; i++) {
            const struct hc_site *site = &sites[ranks[i]];
            wireup->runtime->locations[ranks[i]] = (struct hc_location){
                ranks[apart ? i : first], site->package, site->numa, site->cache};
        }
        nodes += apart ? end - first : 1;
    }
    return nodes;
}

static hiercoll_status find_nodes(const struct wireup *wireup, int *nodes, bool *crowded)
{
    hiercoll_runtime *runtime = wireup->runtime;
    struct card mine = {}, *cards = wireup->inbox;
    bool sharing = runtime->settings.shm && runtime->size > 1;
    hc_site_find(&mine.site, wireup->options->node_name);
    int error = sharing ? hc_arena_create(&runtime->arena, runtime->threaded) : 0;
    mine.arena = runtime->arena.address;
    hiercoll_status status = exchange(wireup, &mine, cards, sizeof mine);
    if (status)
        return status;
    for (int rank = 0; rank < runtime->size; rank++)
        wireup->sites[rank] = cards[rank].site;
    if (sharing && !error)
        error = map_neighbours(wireup);

    bool squeezed = hc_site_crowded(wireup->sites, runtime->size, runtime->rank);
    atomic_init(&runtime->patience, squeezed || runtime->host.idle ? 0 : HC_FULL_PATIENCE);
    status = agree(wireup, (squeezed ? CROWDED : 0) | (error || !sharing ? UNSHARED : 0), nullptr);
    if (status)
        return status;
    /* Ranks that the host schedules itself don't wait for a processor. */
    *crowded = first_with(wireup, CROWDED) >= 0 && !runtime->host.idle;
    if (error && first_with(wireup, UNSHARED) == runtime->rank)
        hc_log("rank %d can't share memory (%s), so its node uses the network", runtime->rank,
               strerror(error));

    *nodes = locate_ranks(wireup);
    if (runtime->neighbour_count < 2 || runtime->locations[runtime->neighbours[0].rank].node !=
                                            runtime->locations[runtime->neighbours[1].rank].node) {
        unmap_neighbours(runtime);
        hc_arena_destroy(&runtime->arena);
    }
    return HIERCOLL_OK;
}

static hiercoll_status connect_ranks(const struct wireup *wireup)
{
    hiercoll_runtime *runtime = wireup->runtime;
    int nodes = 1;
    bool crowded = false, rdma = false;
    hiercoll_status status = find_nodes(wireup, &nodes, &crowded);
    if (status)
        return status;
    status = hc_net_open(&runtime->net_setup, nodes == 1, &runtime->net, &rdma);
    if (status == HIERCOLL_NOT_SUPPORTED && nodes == 1)
        status = HIERCOLL_OK;
    if (status)
        return status;
    if (runtime->net && runtime->net->calls_host)
        runtime->net_lock = &runtime->lock;
    runtime->machine = hc_machine_from(&runtime->settings, crowded, runtime->net, rdma);
    if (runtime->net && runtime->net->multicast)
        runtime->machine.multicast =
            runtime->settings.multicast ? HC_MULTICAST_PREFERRED : HC_MULTICAST_BY_RULE;
    status = hc_context_create_world(runtime);
    if (status != HIERCOLL_ERR_TRANSPORT)
        status = agree(wireup, status, nullptr);
    /* The last exchange may have failed on this rank alone. */
    if (status == HIERCOLL_ERR_TRANSPORT && runtime->world)
        hc_context_fail(runtime->world, status);
    return status;
}

hiercoll_status hc_wireup(hiercoll_runtime *runtime, const hiercoll_runtime_options *options)
{
    /* On the stack, so that a rank with no memory left can still say so. */
    struct wireup wireup = {runtime, options, __builtin_alloca((size_t)options->size), nullptr,
                            nullptr};
    hiercoll_status status = prepare(&wireup);
    if (!status)
        status = compare_builds(&wireup);
    if (!status)
        status = connect_ranks(&wireup);
    free(wireup.inbox);
    free(wireup.sites);
    return status;
}

void hc_wireup_release(hiercoll_runtime *runtime)
{
    unmap_neighbours(runtime);
    hc_arena_destroy(&runtime->arena);
    free(runtime->locations);
}
