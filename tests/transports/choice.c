/* Which transport hc_net_open picks, and what it says. UCX is kept to TCP on the loopback, and the
 * verbs device and the tcp interface don't exist, so the answers are the same on any machine. */
#include "core/report.h"
#include "tests/support/random.h"
#include "tests/transports/harness.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct choice {
    const char *setting;
    int hostless; /* a bit for each rank that has no host */
    bool one_node;
    hiercoll_status status;
    const char *transport, *note; /* the latter is somewhere in the report */
    const char *ucx_transports;
};

/* Those that load no plugin come first. */
static const struct choice choices[] = {
    {"HIERCOLL_NET=ucx", 0, true, HIERCOLL_OK, "host", "", "tcp"},
    {"HIERCOLL_NET=verbs", 7, true, HIERCOLL_NOT_SUPPORTED, nullptr, "", "tcp"},
    {"HIERCOLL_NET=host", 4, false, HIERCOLL_ERR_TRANSPORT, nullptr, "receive (rank 2)", "tcp"},
    {"HIERCOLL_NET=auto", 0, false, HIERCOLL_OK, "host", "why_not_ucx", "tcp"},
    {"HIERCOLL_NET=auto", 2, false, HIERCOLL_OK, "ucx", "receive (rank 1)", "tcp"},
    {"HIERCOLL_NET=ucx", 0, false, HIERCOLL_OK, "ucx", "no RDMA device", "tcp"},
    {"HIERCOLL_NET=tcp", 7, false, HIERCOLL_ERR_TRANSPORT, nullptr, "no interface named absent",
     "tcp"},
    {"HIERCOLL_NET=verbs", 0, false, HIERCOLL_ERR_TRANSPORT, nullptr, "why_not_verbs", "tcp"},
    {"HIERCOLL_MULTICAST=1", 0, false, HIERCOLL_OK, "host", "why_not_multicast", "tcp"},
    {"HIERCOLL_ALGORITHMS=bcast=multicast", 0, false, HIERCOLL_OK, "host", "why_not_verbs", "tcp"},
    {"HIERCOLL_NET=auto", 7, false, HIERCOLL_NOT_SUPPORTED, nullptr, "why_not_ucx", "self"},
};

static void adjust(struct net_rank *self)
{
    const struct choice *choice = net_user(self);
    if (choice->hostless >> self->rank & 1)
        self->host = (hiercoll_host){};
    self->setup.report = hc_report_create();
}

static void expect_note(const struct hc_report *report, const char *note)
{
    char path[] = "/tmp/hiercoll-choice-XXXXXX", text[4096] = "";
    int file = mkstemp(path);
    REQUIRE(file >= 0 && close(file) == 0);
    hc_report_write(report, path, 3, 3);
    FILE *stream = fopen(path, "r");
    REQUIRE(stream && fread(text, 1, sizeof text - 1, stream) > 0 && fclose(stream) == 0);
    unlink(path);
    if (!strstr(text, note))
        test_fail("\"%s\" is not in %s", note, text);
}

static void check(struct net_rank *self)
{
    const struct choice *choice = net_user(self);
    test_note("rank %d in choice %d", self->rank, (int)(choice - choices));
    REQUIRE(self->status == choice->status);
    REQUIRE(choice->transport ? self->net && strcmp(self->net->name, choice->transport) == 0
                              : !self->net);
    REQUIRE(!self->net || !self->net->multicast);
    expect_note(self->setup.report, choice->note);
    hc_report_destroy(self->setup.report);
}

int main(void)
{
    unsetenv("HIERCOLL_NET");
    setenv("HIERCOLL_UCX_NET_DEVICES", "lo", 1);
    for (const struct choice *choice = choices; choice < choices + COUNT_OF(choices); choice++) {
        const char *settings[] = {choice->setting, "HIERCOLL_VERBS_DEVICE=absent",
                                  "HIERCOLL_TCP_INTERFACE=absent", nullptr};
        setenv("HIERCOLL_UCX_TLS", choice->ucx_transports, 1);
        net_run(&(struct net_job){.ranks = 3,
                                  .settings = settings,
                                  .one_node = choice->one_node,
                                  .adjust = adjust,
                                  .body = check,
                                  .user = (void *)choice});
        REQUIRE(!choice->one_node || !dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD));
    }
    return 0;
}
