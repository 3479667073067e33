/* A survey's facts, in words. */
#include "core/survey.h"

#include "core/context.h"
#include "core/rules.h"
#include "core/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

struct audience {
    hiercoll_fact_visitor visit;
    void *user;
};

[[gnu::format(printf, 3, 4)]] static void tell(struct audience to, const char *name,
                                               const char *format, ...)
{
    char value[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    to.visit(to.user, name, value);
}

static void tell_machine(struct audience to)
{
    static const struct {
        const char *name;
        hwloc_obj_type_t type;
    } parts[] = {{"packages", HWLOC_OBJ_PACKAGE},
                 {"NUMA nodes", HWLOC_OBJ_NUMANODE},
                 {"L3 caches", HWLOC_OBJ_L3CACHE},
                 {"cores", HWLOC_OBJ_CORE},
                 {"hardware threads", HWLOC_OBJ_PU}};
    tell(to, "instruction set", "%s", hc_kernels_best()->name);
    hwloc_topology_t topology = hc_survey_topology();
    if (!topology)
        return;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        tell(to, parts[i].name, "%d", hwloc_get_nbobjs_by_type(topology, parts[i].type));
    hwloc_topology_destroy(topology);
}

static void tell_transport(struct audience to, const char *name, bool available, const char *text)
{
    tell(to, name, "%s: %s", available ? "available" : "unavailable", text);
}

static void tell_transports(struct audience to, const struct hc_settings *settings)
{
    static const char *const names[] = {[HC_NET_UCX] = "ucx",
                                        [HC_NET_VERBS] = "verbs",
                                        [HC_NET_TCP] = "tcp",
                                        [HC_NET_HOST] = "host"};
    struct hc_arena arena = {};
    int error = settings->shm ? hc_arena_create(&arena, false) : 0;
    if (!settings->shm || error) {
        tell_transport(to, "shm", false, error ? strerror(error) : "HIERCOLL_SHM is off");
    } else {
        tell_transport(to, "shm", true, "anonymous files (memfd)");
        hc_arena_destroy(&arena);
    }
    for (int choice = HC_NET_UCX; choice <= HC_NET_HOST; choice++) {
        char text[HC_NET_TEXT] = "";
        bool available = hc_net_probe(choice, settings, text);
        if (choice == HC_NET_HOST)
            tell(to, names[choice], "%s", text);
        else
            tell_transport(to, names[choice], available, text);
    }
}

static void tell_level(struct audience to, int index, const struct hc_level *level, bool network)
{
    char name[32] = "", sizes[32] = "";
    hc_append(name, sizeof name, "level %d", index);
    if (level->fewest < level->most)
        hc_append(sizes, sizeof sizes, "%d to ", level->fewest);
    const char *children = network ? "nodes on the network"
                           : index ? "lower groups in shared memory"
                                   : "ranks in shared memory";
    tell(to, name, "%s%s%d %s", network ? "" : "groups of ", sizes, level->most, children);
}

static void tell_link(struct audience to, const char *name, const struct hc_link *link)
{
    char text[128] = "";
    hc_quantity_append(text, sizeof text, HC_NANOSECONDS, (uint64_t)llround(link->latency));
    hc_append(text, sizeof text, " per round, ");
    hc_quantity_append(text, sizeof text, HC_NANOSECONDS, (uint64_t)llround(link->overhead));
    hc_append(text, sizeof text, " per message, ");
    hc_quantity_append(text, sizeof text, HC_BYTES_PER_SECOND,
                       (uint64_t)llround(1e9 / link->per_byte));
    tell(to, name, "%s", text);
}

static void tell_layout(struct audience to, const hiercoll_survey *survey)
{
    const struct hc_hierarchy *hierarchy = survey->hierarchy;
    bool several_nodes = hierarchy->nodes > 1;
    tell(to, "ranks", "%d", hierarchy->everyone.size);
    tell(to, "nodes", "%d", hierarchy->nodes);
    if (survey->context)
        tell(to, "transport", "%s", several_nodes ? survey->context->runtime->net->name : "shm");
    tell(to, "crowded", "%s", survey->machine.crowded ? "yes: ranks outnumber processors" : "no");
    for (int i = 0; i < hierarchy->levels; i++)
        tell_level(to, i, &hierarchy->level[i], several_nodes && i == hierarchy->levels - 1);
    tell_link(to, "shared-memory model", &survey->machine.shared);
    if (several_nodes)
        tell_link(to, "network model", &survey->machine.network);
}

static void tell_rules(struct audience to, const struct hc_settings *settings)
{
    for (size_t i = 0; i < settings->rule_count; i++) {
        const struct hc_rule *rule = &settings->rules[i];
        char layout[64] = "", text[128] = "";
        if (rule->ranks)
            hc_append(layout, sizeof layout, "ranks=%d%s", rule->ranks, rule->nodes ? " " : "");
        if (rule->nodes)
            hc_append(layout, sizeof layout, "nodes=%d", rule->nodes);
        hc_rule_append(text, sizeof text, rule);
        tell(to, layout[0] ? layout : "any layout", "%s", text);
    }
}

void hiercoll_survey_facts(const hiercoll_survey *survey, hiercoll_topic topic,
                           hiercoll_fact_visitor visit, void *user)
{
    struct audience to = {visit, user};
    if (!survey || !visit)
        return;
    if (topic == HIERCOLL_TOPIC_MACHINE)
        tell_machine(to);
    else if (topic == HIERCOLL_TOPIC_TRANSPORTS)
        tell_transports(to, survey->settings);
    else if (topic == HIERCOLL_TOPIC_LAYOUT)
        tell_layout(to, survey);
    else if (topic == HIERCOLL_TOPIC_RULES)
        tell_rules(to, survey->settings);
}
