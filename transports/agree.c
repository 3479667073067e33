/* Agreement at set-up. It is built into the library and into each plugin. */
#include "transports/driver.h"

#include <alloca.h>
#include <glob.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNABLE = 0, ABLE = 1, RECORD_UNIT = 64, LARGEST_RECORD = (UINT8_MAX - ABLE) * RECORD_UNIT };

bool hc_net_because(char why[HC_NET_TEXT], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(why, HC_NET_TEXT, format, arguments);
    va_end(arguments);
    return false;
}

/* Cheap enough for every job, unlike loading a plugin to ask it. */
bool hc_net_has_rdma_device(void)
{
    glob_t found;
    bool any = glob("/dev/infiniband/uverbs*", GLOB_NOSORT, nullptr, &found) == 0;
    globfree(&found);
    return any;
}

struct tally {
    int first_unable; /* or -1 */
    uint8_t highest;
};

/* A vote is one byte, and is counted on the stack, so that a rank with no memory left has one. */
static hiercoll_status vote(const struct hc_net_setup *setup, uint8_t mine, struct hc_net *waiting,
                            struct tally *tally)
{
    uint8_t *votes = alloca((size_t)setup->size);
    hiercoll_status status = setup->allgather(setup, &mine, votes, 1, waiting);
    *tally = (struct tally){.first_unable = -1};
    for (int rank = setup->size - 1; status == HIERCOLL_OK && rank >= 0; rank--) {
        if (votes[rank] == UNABLE)
            tally->first_unable = rank;
        if (votes[rank] > tally->highest)
            tally->highest = votes[rank];
    }
    return status;
}

/* Leaves *all NULL on every rank if any had no memory for it. */
static hiercoll_status gather(const struct hc_net_setup *setup, const void *mine, size_t bytes,
                              size_t stride, struct hc_net *waiting, char **all)
{
    char *records = calloc((size_t)setup->size + 1, stride);
    struct tally tally;
    hiercoll_status status = vote(setup, records ? ABLE : UNABLE, waiting, &tally);
    *all = nullptr;
    if (status == HIERCOLL_OK && records && tally.first_unable < 0) {
        char *padded = memcpy(records + (size_t)setup->size * stride, mine, bytes);
        status = setup->allgather(setup, padded, records, stride, waiting);
        if (status == HIERCOLL_OK)
            *all = records;
    }
    if (!*all)
        free(records);
    return status;
}

static hiercoll_status explain(const struct hc_net_setup *setup, int unable, char why[HC_NET_TEXT],
                               struct hc_net *waiting)
{
    char *reasons;
    size_t length = setup->rank == unable ? strnlen(why, HC_NET_TEXT - 1) : 0;
    hiercoll_status status = gather(setup, why, length, HC_NET_TEXT, waiting, &reasons);
    hc_net_because(why, "%s (rank %d)",
                   reasons ? reasons + (size_t)unable * HC_NET_TEXT : "set-up failed", unable);
    free(reasons);
    return status == HIERCOLL_OK ? HIERCOLL_NOT_SUPPORTED : status;
}

hiercoll_status hc_net_agree(const struct hc_net_setup *setup, bool able, char why[HC_NET_TEXT],
                             struct hc_net *waiting)
{
    struct tally tally;
    hiercoll_status status = vote(setup, able ? ABLE : UNABLE, waiting, &tally);
    if (status != HIERCOLL_OK || tally.first_unable < 0)
        return status;
    return explain(setup, tally.first_unable, why, waiting);
}

hiercoll_status hc_net_share(const struct hc_net_setup *setup, bool able, char why[HC_NET_TEXT],
                             const void *mine, size_t bytes, void **all, size_t *stride)
{
    if (able && bytes > LARGEST_RECORD)
        able = hc_net_because(why, "an address of %zu bytes is longer than the limit of %d", bytes,
                              LARGEST_RECORD);
    /* The vote also carries the record's size. */
    size_t units = (bytes + RECORD_UNIT - 1) / RECORD_UNIT;
    struct tally tally;
    *all = nullptr;
    hiercoll_status status = vote(setup, able ? (uint8_t)(ABLE + units) : UNABLE, nullptr, &tally);
    if (status != HIERCOLL_OK)
        return status;
    if (tally.first_unable >= 0)
        return explain(setup, tally.first_unable, why, nullptr);

    char *records;
    *stride = (size_t)(tally.highest - ABLE) * RECORD_UNIT;
    status = gather(setup, mine, bytes, *stride, nullptr, &records);
    *all = records;
    if (status != HIERCOLL_OK || records)
        return status;
    hc_net_because(why, "a rank is out of memory");
    return HIERCOLL_NOT_SUPPORTED;
}

/* Passes an empty message to the next rank. */
static bool pass_message(struct hc_net *net, int previous, int next)
{
    enum { PATIENCE_MICROSECONDS = 20000000 };
    void *pending[2] = {nullptr, nullptr};
    bool passed = net->receive(net, previous, INT32_MAX, nullptr, 0, &pending[0]) == HIERCOLL_OK &&
                  net->send(net, next, INT32_MAX, nullptr, 0, &pending[1]) == HIERCOLL_OK;
    int64_t deadline = hc_net_microseconds() + PATIENCE_MICROSECONDS;
    for (int i = 1; i >= 0; i--) {
        for (; passed && pending[i]; sched_yield()) {
            bool late = hc_net_microseconds() > deadline, done = false;
            net->progress(net);
            hiercoll_status status = net->test(net, pending[i], &done);
            if (done || status != HIERCOLL_OK)
                pending[i] = nullptr;
            passed = status == HIERCOLL_OK && (done || !late);
        }
        if (pending[i])
            net->cancel(net, pending[i]);
    }
    return passed;
}

hiercoll_status hc_net_check_reach(const struct hc_net_setup *setup, struct hc_net *net,
                                   char why[HC_NET_TEXT])
{
    int previous = (setup->rank + setup->size - 1) % setup->size;
    int next = (setup->rank + 1) % setup->size;
    char reason[HC_NET_TEXT];
    hc_net_because(reason, "%s can't pass a message from rank %d or to rank %d", net->name,
                   previous, next);
    hiercoll_status status = hc_net_agree(setup, pass_message(net, previous, next), reason, net);
    if (status != HIERCOLL_OK)
        hc_net_because(why, "%s", reason);
    return status;
}
