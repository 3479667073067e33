/* Every setting, typed. One table in settings.c names, parses and documents them. */
#ifndef HC_CORE_SETTINGS_H
#define HC_CORE_SETTINGS_H

#include "hiercoll.h"

enum hc_net_choice { HC_NET_AUTO, HC_NET_UCX, HC_NET_VERBS, HC_NET_TCP, HC_NET_HOST };

/* Asks for an algorithm. The first rule that matches a call, and whose algorithm can serve it,
 * wins. Bytes are those of hc_problem; a rule with a size range never matches HC_UNKNOWN_BYTES. */
struct hc_rule {
    hiercoll_collective collective;
    size_t least_bytes, most_bytes;
    int ranks, nodes; /* of the context; 0 matches any */
    char algorithm[48];
};

enum { HC_SETTING_TEXT = 1024, HC_MAX_SETTINGS = 32, HC_MAX_RULES = 4096 };

struct hc_settings {
    /* These shape the protocol, so all ranks must agree on them. */
    int net; /* enum hc_net_choice */
    bool shm, multicast, reproducible, check, host_buffers;
    size_t fan;                      /* most ranks in one shared-memory group; 0 is automatic */
    size_t chunk, segment;           /* as in hc_machine */
    size_t net_latency;              /* nanoseconds; 0 goes by the kind of network */
    size_t net_bandwidth;            /* bytes per second; likewise */
    size_t rule_count, forced_count; /* those of HIERCOLL_ALGORITHMS come first */
    struct hc_rule *rules;

    /* These are each rank's own. */
    double timeout; /* seconds; 0 is none */
    bool progress_thread;
    char report[HC_SETTING_TEXT];
    char tcp_interface[HC_SETTING_TEXT];
    char verbs_device[HC_SETTING_TEXT];
    char verbs_group[HC_SETTING_TEXT];
    int verbs_port, verbs_gid; /* -1 is automatic */
    char config[HC_SETTING_TEXT];

    const char *sources[HC_MAX_SETTINGS]; /* by row of the table */
};

/* Defaults, then the settings file, the environment and `overrides` ("NAME=value", ended by NULL;
 * may be NULL). Writes no message: an error or warning goes to `message`, which is otherwise empty,
 * so that one rank can speak for all. Release the settings whatever the result. */
hiercoll_status hc_settings_load(struct hc_settings *settings, const char *const *overrides,
                                 char *message, size_t capacity);
void hc_settings_release(struct hc_settings *settings);

/* The settings that ranks must agree on, as lines of "NAME=value": equal text for equal meaning.
 * Long values appear as a hash, so the text always fits. */
enum { HC_SETTINGS_SUMMARY = 512 };
void hc_settings_summarize(const struct hc_settings *settings, char summary[HC_SETTINGS_SUMMARY]);

/* Row `index` of the table, with its value in `settings`. False past the last. */
bool hc_settings_describe(const struct hc_settings *settings, size_t index,
                          hiercoll_setting_info *info);

#endif
