/* Makes surveys, and explains the choice of an algorithm. */
#include "core/survey.h"

#include "core/context.h"
#include "core/log.h"
#include "core/rules.h"
#include "core/text.h"
#include "core/topology.h"

#include <stdlib.h>

/* ---- An imagined job ---- */

hwloc_topology_t hc_survey_topology(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) == 0) {
        if (hwloc_topology_load(topology) == 0)
            return topology;
        hwloc_topology_destroy(topology);
    }
    hc_log("hwloc can't describe this machine");
    return nullptr;
}

static int holder(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t core)
{
    hwloc_obj_t object =
        hwloc_get_next_obj_covering_cpuset_by_type(topology, core->cpuset, type, nullptr);
    return object ? (int)object->logical_index : -1;
}

struct node_tally {
    int ranks, placed;
};

/* Returns whether some node is crowded. */
static bool place_ranks(hwloc_topology_t topology, const hiercoll_survey_options *options,
                        struct node_tally *tallies, struct hc_location *locations)
{
    int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
    int cores = (int)hwloc_get_nbobjs_by_depth(topology, depth);
    bool crowded = false;
    for (int rank = 0; rank < options->ranks; rank++) {
        locations[rank] =
            (struct hc_location){options->nodes ? options->nodes[rank] : 0, -1, -1, -1};
        tallies[locations[rank].node].ranks++;
    }
    for (struct hc_location *at = locations; at < locations + options->ranks; at++) {
        struct node_tally *node = &tallies[at->node];
        crowded |= node->ranks > hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU);
        if (node->ranks > cores)
            continue;
        hwloc_obj_t core = hwloc_get_obj_by_depth(topology, depth, (unsigned)node->placed++);
        at->package = holder(topology, HWLOC_OBJ_PACKAGE, core);
        at->numa = holder(topology, HWLOC_OBJ_NUMANODE, core);
        at->cache = holder(topology, HWLOC_OBJ_L3CACHE, core);
    }
    return crowded;
}

static hiercoll_status imagine(hiercoll_survey *survey, hiercoll_survey_options options,
                               hwloc_topology_t topology)
{
    const struct hc_settings *settings = survey->settings;
    if (options.ranks == 0) {
        int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
        options.ranks = (int)hwloc_get_nbobjs_by_depth(topology, depth);
        options.nodes = nullptr;
    }
    struct node_tally *tallies = calloc((size_t)options.ranks, sizeof *tallies);
    struct hc_location *locations = calloc((size_t)options.ranks, sizeof *locations);
    if (tallies && locations) {
        bool crowded = place_ranks(topology, &options, tallies, locations);
        bool rdma = options.fabric == HIERCOLL_FABRIC_AS_HERE
                        ? hc_net_has_rdma_device()
                        : options.fabric == HIERCOLL_FABRIC_RDMA;
        for (int rank = 0; !settings->shm && rank < options.ranks; rank++)
            locations[rank].node = rank;
        survey->machine = hc_machine_from(settings, crowded, true, rdma);
        if (rdma && (settings->net == HC_NET_AUTO || settings->net == HC_NET_VERBS))
            survey->machine.multicast =
                settings->multicast ? HC_MULTICAST_PREFERRED : HC_MULTICAST_BY_RULE;
        survey->hierarchy = survey->own_hierarchy = hc_hierarchy_create(
            locations, options.ranks, 0, hc_topology_fan(settings->fan, crowded));
    }
    free(tallies);
    free(locations);
    return survey->hierarchy ? HIERCOLL_OK
                             : HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "survey: out of memory");
}

static hiercoll_status fill(hiercoll_survey *survey, const hiercoll_survey_options *options)
{
    char message[1024];
    survey->settings = &survey->own_settings;
    hiercoll_status status =
        hc_settings_load(&survey->own_settings, options->settings, message, sizeof message);
    if (message[0] != '\0')
        hc_log("%s", message);
    if (status != HIERCOLL_OK)
        return status;
    hwloc_topology_t topology = hc_survey_topology();
    if (!topology)
        return HIERCOLL_NOT_SUPPORTED;
    status = imagine(survey, *options, topology);
    hwloc_topology_destroy(topology);
    return status;
}

static hiercoll_status allocate(hiercoll_survey **survey)
{
    *survey = calloc(1, sizeof **survey);
    return *survey ? HIERCOLL_OK : HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "survey: out of memory");
}

hiercoll_status hiercoll_survey_create(const hiercoll_survey_options *options,
                                       hiercoll_survey **survey)
{
    if (!options || options->struct_size < sizeof *options || !survey)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "survey: an argument is NULL or lacks struct_size");
    if (options->ranks < 0 || options->ranks > HC_MAX_RANKS)
        return HC_FAIL(HIERCOLL_ERR_LIMIT, "survey: %d ranks; the limit is %d", options->ranks,
                       HC_MAX_RANKS);
    for (int rank = 0; options->nodes && rank < options->ranks; rank++)
        if (options->nodes[rank] < 0 || options->nodes[rank] >= options->ranks)
            return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "survey: rank %d is on node %d, not 0 to %d",
                           rank, options->nodes[rank], options->ranks - 1);
    hiercoll_status status = allocate(survey);
    if (status == HIERCOLL_OK)
        status = fill(*survey, options);
    if (status != HIERCOLL_OK) {
        hiercoll_survey_destroy(*survey);
        *survey = nullptr;
    }
    return status;
}

hiercoll_status hiercoll_survey_context(const hiercoll_context *context, hiercoll_survey **survey)
{
    if (!context || !context->hierarchy || !survey)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT,
                       "survey: it needs a context and a place for the result");
    hiercoll_status status = allocate(survey);
    if (status == HIERCOLL_OK) {
        (*survey)->context = context;
        (*survey)->settings = &context->runtime->settings;
        (*survey)->hierarchy = context->hierarchy;
        (*survey)->machine = context->machine;
    }
    return status;
}

void hiercoll_survey_destroy(hiercoll_survey *survey)
{
    if (!survey)
        return;
    hc_settings_release(&survey->own_settings);
    free(survey->own_hierarchy);
    free(survey);
}

void hiercoll_survey_settings(const hiercoll_survey *survey, hiercoll_setting_visitor visit,
                              void *user)
{
    hiercoll_setting_info info;
    for (size_t i = 0; survey && visit && hc_settings_describe(survey->settings, i, &info); i++)
        visit(user, &info);
}

/* ---- Algorithms ---- */

static struct hc_problem pose(const hiercoll_survey *survey, const hiercoll_question *question)
{
    hiercoll_collective collective = question->collective;
    struct hc_problem problem = {.collective = collective,
                                 .bytes = collective == HIERCOLL_BARRIER ? 0 : question->bytes,
                                 .unit = 1,
                                 .commutative = true,
                                 .hierarchy = survey->hierarchy,
                                 .machine = &survey->machine};
    if (hc_among(collective, HC_REDUCTIONS)) {
        problem.commutative = !question->noncommutative;
        problem.unit = question->unit ? question->unit : 8;
        while (!question->unit && problem.bytes % problem.unit != 0)
            problem.unit /= 2;
    }
    if (collective == HIERCOLL_ALLGATHERV || collective == HIERCOLL_REDUCE_SCATTER)
        problem.total = problem.bytes * (size_t)survey->hierarchy->everyone.size;
    else if (hc_among(collective, HC_VARYING))
        problem.bytes = HC_UNKNOWN_BYTES;
    return problem;
}

static const char *find_rule(const struct hc_settings *settings, const struct hc_problem *problem,
                             const char *algorithm, char *text, size_t capacity)
{
    for (size_t i = 0; i < settings->rule_count; i++) {
        const struct hc_rule *rule = &settings->rules[i];
        if (hc_rule_matches(rule, problem) && strcmp(rule->algorithm, algorithm) == 0) {
            hc_rule_append(text, capacity, rule);
            hc_append(text, capacity, " in %s",
                      i < settings->forced_count ? "HIERCOLL_ALGORITHMS" : settings->config);
            return text;
        }
    }
    return nullptr;
}

static const char *list_phases(const struct hc_problem *problem,
                               const struct hc_algorithm *algorithm, char *text, size_t capacity)
{
    struct hc_schedule schedule;
    hc_schedule_build(problem, algorithm, &schedule);
    for (int i = 0; i < schedule.phases; i++) {
        const struct hc_phase *phase = &schedule.phase[i];
        hc_append(text, capacity, "%s%s by %s among %d %s", i > 0 ? "; " : "",
                  hiercoll_collective_name(phase->collective), phase->algorithm->name,
                  phase->group->size, phase->group->shared ? "in shared memory" : "on the network");
    }
    if (schedule.phases > 0 && schedule.segment < problem->bytes) {
        hc_append(text, capacity, "; segments of ");
        hc_quantity_append(text, capacity, HC_BYTES, schedule.segment);
        hc_append(text, capacity, ", %d at a time", schedule.window);
    }
    return text;
}

static const char *fault_in(const hiercoll_question *question)
{
    if (!question || question->struct_size < sizeof *question)
        return "the question is NULL or lacks struct_size";
    if (!hiercoll_collective_name(question->collective))
        return "there is no such collective";
    if (question->bytes > (size_t)1 << 43 || question->unit > HC_LARGEST_UNIT)
        return "a block is at most 8 TiB, and an element 1 MiB";
    if (question->bytes == 0 && question->collective != HIERCOLL_BARRIER)
        return "a call that moves no bytes runs no algorithm";
    return question->unit && question->bytes % question->unit ? "the size is not whole elements"
                                                              : nullptr;
}

hiercoll_status hiercoll_survey_algorithms(const hiercoll_survey *survey,
                                           const hiercoll_question *question,
                                           hiercoll_algorithm_visitor visit, void *user)
{
    static const char *const media[] = {[HC_SHARED_MEMORY] = "shared memory",
                                        [HC_NETWORK] = "network",
                                        [HC_COMPOSED] = "hierarchical"};
    const char *fault = survey && visit ? fault_in(question) : "an argument is NULL";
    if (fault)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "survey: %s", fault);
    struct hc_problem problem = pose(survey, question);
    const struct hc_algorithm *by_default = hc_select(&problem);
    const struct hc_algorithm *asked = survey->context
                                           ? hc_context_asked_for(survey->context, &problem)
                                           : hc_rules_choose(survey->settings, &problem);
    for (const struct hc_algorithm *const *row = hc_algorithms; *row; row++) {
        if (!hc_among(problem.collective, (*row)->serves))
            continue;
        char rule[HC_SETTING_TEXT + 128] = "", phases[1024] = "";
        hiercoll_algorithm_info info = {
            .name = (*row)->name,
            .medium = media[(*row)->medium],
            .obstacle = hc_algorithm_obstacle(*row, &problem),
            .by_default = *row == by_default,
            .chosen = *row == (asked ? asked : by_default),
            .rule = find_rule(survey->settings, &problem, (*row)->name, rule, sizeof rule),
        };
        if (!info.obstacle)
            info.seconds = hc_algorithm_cost(*row, &problem) / 1e9;
        if (info.chosen)
            info.phases = list_phases(&problem, *row, phases, sizeof phases);
        visit(user, &info);
    }
    return HIERCOLL_OK;
}

hiercoll_status hiercoll_context_prefer(hiercoll_context *context, hiercoll_collective collective,
                                        const char *algorithm)
{
    if (!context || !hiercoll_collective_name(collective))
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "prefer: it needs a context and a collective");
    const struct hc_algorithm *found =
        algorithm ? hc_algorithm_find(collective, algorithm) : nullptr;
    if (algorithm && !found)
        return HC_FAIL(HIERCOLL_ERR_ARGUMENT, "prefer: %s has no algorithm %s",
                       hiercoll_collective_name(collective), algorithm);
    hc_lock(context->runtime, &context->runtime->lock);
    bool idle = !context->first;
    if (idle) {
        context->preferred = found;
        context->preferred_for = collective;
        if (!context->failure) /* or a host may still be using a routine's scratch */
            hc_plans_forget(context);
    }
    hc_unlock(context->runtime, &context->runtime->lock);
    return idle ? HIERCOLL_OK : HC_FAIL(HIERCOLL_ERR_ARGUMENT, "prefer: a request is pending");
}
