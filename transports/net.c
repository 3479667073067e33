/* Chooses the transport. Every step is agreed, so all ranks try the same ones in the same order. */
#include "core/log.h"
#include "core/report.h"
#include "core/settings.h"
#include "transports/driver.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name, *passed_over; /* the latter is a key of the report */
} transports[] = {
    [HC_NET_UCX] = {"ucx", "why_not_ucx"},
    [HC_NET_VERBS] = {"verbs", "why_not_verbs"},
    [HC_NET_TCP] = {"tcp", "why_not_tcp"},
    [HC_NET_HOST] = {"host", "why_not_host"},
};

static void note(const struct hc_net_setup *setup, const char *key, const char *value)
{
    if (setup->report && value[0])
        hc_report_note(setup->report, key, value);
}

static const struct hc_net_driver *driver_of(int choice, char why[HC_NET_TEXT])
{
    return choice == HC_NET_HOST ? &hc_host_driver : hc_net_load(transports[choice].name, why);
}

bool hc_net_probe(int choice, const struct hc_settings *settings, char text[HC_NET_TEXT])
{
    const struct hc_net_driver *driver = driver_of(choice, text);
    return driver && driver->probe(settings, text);
}

static bool wants_multicast(const struct hc_settings *settings)
{
    for (size_t i = 0; i < settings->rule_count; i++)
        if (strcmp(settings->rules[i].algorithm, "multicast") == 0)
            return true;
    return settings->multicast;
}

/* Closes an open transport again unless every rank finds it `fit`. */
static hiercoll_status keep_if(const struct hc_net_setup *setup, bool fit, const char *otherwise,
                               struct hc_net_outcome *outcome)
{
    char why[HC_NET_TEXT];
    hc_net_because(why, "%s", otherwise);
    hiercoll_status status = hc_net_agree(setup, fit, why, outcome->net);
    if (status != HIERCOLL_OK) {
        outcome->net->close(outcome->net, status == HIERCOLL_NOT_SUPPORTED);
        outcome->net = nullptr;
        hc_net_because(outcome->text, "%s", why);
    }
    return status;
}

static hiercoll_status try_open(const struct hc_net_setup *setup, int choice,
                                struct hc_net_outcome *outcome)
{
    *outcome = (struct hc_net_outcome){};
    if (choice == HC_NET_HOST)
        return hc_host_driver.open(setup, false, outcome);
    const struct hc_net_driver *driver = driver_of(choice, outcome->text);
    hiercoll_status status = hc_net_agree(setup, driver != nullptr, outcome->text, nullptr);
    if (status != HIERCOLL_OK || !driver)
        return status;
    status = driver->open(setup, wants_multicast(setup->settings), outcome);
    if (status != HIERCOLL_OK)
        return status;
    struct hc_net *kept = hc_net_keep(outcome->net);
    if (kept)
        outcome->net = kept;
    return keep_if(setup, kept != nullptr, "the transport's thread can't be started", outcome);
}

static hiercoll_status open_forced(const struct hc_net_setup *setup, struct hc_net_outcome *outcome)
{
    int choice = setup->settings->net;
    hiercoll_status status = try_open(setup, choice, outcome);
    if (status != HIERCOLL_NOT_SUPPORTED)
        return status;
    note(setup, transports[choice].passed_over, outcome->text);
    if (setup->rank == 0)
        hc_log("HIERCOLL_NET=%s can't be used: %s", transports[choice].name, outcome->text);
    return HIERCOLL_ERR_TRANSPORT;
}

enum condition { ALWAYS, FOR_MULTICAST, FOR_RDMA };

static hiercoll_status try_candidate(const struct hc_net_setup *setup, int choice,
                                     enum condition condition, const char *no_rdma,
                                     struct hc_net_outcome *outcome)
{
    if (condition != ALWAYS && no_rdma) {
        hc_net_because(outcome->text, "%s", no_rdma);
        return HIERCOLL_NOT_SUPPORTED;
    }
    hiercoll_status status = try_open(setup, choice, outcome);
    if (status != HIERCOLL_OK || condition == ALWAYS)
        return status;
    if (condition == FOR_MULTICAST)
        return keep_if(setup, !outcome->no_multicast[0], outcome->no_multicast, outcome);
    return keep_if(setup, outcome->rdma, outcome->text, outcome);
}

static hiercoll_status open_best(const struct hc_net_setup *setup, const char *no_rdma,
                                 struct hc_net_outcome *outcome)
{
    static const struct {
        int choice;
        enum condition condition;
    } candidates[] = {{HC_NET_VERBS, FOR_MULTICAST},
                      {HC_NET_UCX, FOR_RDMA},
                      {HC_NET_HOST, ALWAYS},
                      {HC_NET_UCX, ALWAYS},
                      {HC_NET_VERBS, FOR_RDMA}};
    char reasons[HC_NET_HOST + 1][HC_NET_TEXT] = {};
    hiercoll_status status = HIERCOLL_NOT_SUPPORTED;
    for (size_t i = wants_multicast(setup->settings) ? 0 : 1;
         status == HIERCOLL_NOT_SUPPORTED && i < sizeof candidates / sizeof *candidates; i++) {
        int choice = candidates[i].choice;
        status = try_candidate(setup, choice, candidates[i].condition, no_rdma, outcome);
        hc_net_because(reasons[choice], "%s", status == HIERCOLL_OK ? "" : outcome->text);
    }
    for (int choice = HC_NET_UCX; choice <= HC_NET_HOST; choice++)
        note(setup, transports[choice].passed_over, reasons[choice]);
    if (reasons[HC_NET_VERBS][0])
        hc_net_because(outcome->no_multicast, "%s", reasons[HC_NET_VERBS]);
    if (status == HIERCOLL_NOT_SUPPORTED && setup->rank == 0)
        hc_log("no transport joins the nodes. host: %s. ucx: %s", reasons[HC_NET_HOST],
               reasons[HC_NET_UCX]);
    return status;
}

static void note_multicast(const struct hc_net_setup *setup, struct hc_net_outcome *outcome)
{
    if (setup->settings->net != HC_NET_AUTO && setup->settings->net != HC_NET_VERBS)
        hc_net_because(outcome->no_multicast, "HIERCOLL_NET=%s has none", outcome->net->name);
    note(setup, "why_not_multicast", outcome->no_multicast);
    if (outcome->no_multicast[0] && setup->rank == 0)
        hc_log("multicast is off: %s", outcome->no_multicast);
}

static hiercoll_status open_between_nodes(const struct hc_net_setup *setup, bool *rdma,
                                          struct hc_net_outcome *outcome)
{
    char no_rdma[HC_NET_TEXT] = "no RDMA device";
    hiercoll_status status = hc_net_agree(setup, hc_net_has_rdma_device(), no_rdma, nullptr);
    *rdma = status == HIERCOLL_OK;
    if (!*rdma && status != HIERCOLL_NOT_SUPPORTED)
        return status;
    status = setup->settings->net == HC_NET_AUTO
                 ? open_best(setup, *rdma ? nullptr : no_rdma, outcome)
                 : open_forced(setup, outcome);
    if (status != HIERCOLL_OK)
        return status;
    note(setup, "transport", outcome->net->name);
    note(setup, "transport_device", outcome->text);
    if (wants_multicast(setup->settings))
        note_multicast(setup, outcome);
    return HIERCOLL_OK;
}

hiercoll_status hc_net_open(const struct hc_net_setup *setup, bool one_node, struct hc_net **net,
                            bool *rdma)
{
    struct hc_net_outcome outcome = {};
    *rdma = false;
    hiercoll_status status = one_node ? try_open(setup, HC_NET_HOST, &outcome)
                                      : open_between_nodes(setup, rdma, &outcome);
    *net = outcome.net;
    return status;
}
