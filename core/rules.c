/* Rules that ask for an algorithm: their text, and which calls they apply to. */
#include "core/rules.h"

#include "core/settings_reader.h"

#include <stdlib.h>

/* ---- Reading ---- */

static bool read_collective(struct hc_settings_reader *reader, struct hc_text name,
                            struct hc_rule *rule)
{
    (void)hc_text_skip(&name, "mpi_");
    struct hc_spelling spelling = {.typed = name};
    for (rule->collective = 0; rule->collective < HIERCOLL_COLLECTIVE_COUNT; rule->collective++) {
        if (hc_text_is(name, hiercoll_collective_name(rule->collective)))
            return true;
        hc_spelling_offer(&spelling, hiercoll_collective_name(rule->collective));
    }
    return hc_settings_fail(reader, "%sthere is no collective \"%.*s\"; did you mean %s?",
                            reader->prefix, HC_QUOTED(name), spelling.nearest);
}

static bool read_bound(struct hc_text text, size_t if_open, size_t *bound)
{
    uint64_t bytes = if_open;
    bool open = text.length == 0 || (if_open == SIZE_MAX && hc_text_is(text, "inf"));
    if (!open && !hc_quantity_parse(text, HC_BYTES, &bytes))
        return false;
    *bound = (size_t)bytes;
    return true;
}

static bool read_range(struct hc_settings_reader *reader, struct hc_text range,
                       struct hc_rule *rule)
{
    struct hc_text most = range, least = hc_text_take(&most, "-");
    if (!memchr(range.start, '-', range.length))
        most = least;
    if (read_bound(least, 0, &rule->least_bytes) && read_bound(most, SIZE_MAX, &rule->most_bytes) &&
        rule->least_bytes <= rule->most_bytes)
        return true;
    return hc_settings_fail(reader,
                            "%sthe sizes are \"%.*s\", but must be one size or a rising range, "
                            "such as 8, 0-4k or 64k-",
                            reader->prefix, HC_QUOTED(range));
}

static bool read_algorithm(struct hc_settings_reader *reader, struct hc_text name,
                           struct hc_rule *rule)
{
    char known[512] = "";
    for (const struct hc_algorithm *const *a = hc_algorithms; *a; a++) {
        if (!((*a)->serves & HC_SERVES(rule->collective)))
            continue;
        if (hc_text_is(name, (*a)->name)) {
            hc_append(rule->algorithm, sizeof rule->algorithm, "%s", (*a)->name);
            return true;
        }
        hc_append(known, sizeof known, "%s%s", known[0] ? ", " : "", (*a)->name);
    }
    return hc_settings_fail(reader, "%sthe algorithm for %s is \"%.*s\", but must be one of: %s",
                            reader->prefix, hiercoll_collective_name(rule->collective),
                            HC_QUOTED(name), known);
}

static bool read_rule(struct hc_settings_reader *reader, struct hc_text text, struct hc_rule *rule)
{
    size_t split = text.length;
    while (split > 0 && text.start[split - 1] != '=' && text.start[split - 1] != ':')
        split--;
    if (split == 0)
        return hc_settings_fail(reader, "%s\"%.*s\" must be COLLECTIVE[:LEAST-MOST]=ALGORITHM",
                                reader->prefix, HC_QUOTED(text));
    struct hc_text range = hc_text_trim((struct hc_text){text.start, split - 1});
    struct hc_text algorithm = {text.start + split, text.length - split};
    struct hc_text collective = hc_text_take(&range, " \t:");
    (void)hc_text_skip(&range, ":");
    return read_collective(reader, collective, rule) && read_range(reader, range, rule) &&
           read_algorithm(reader, hc_text_unquote(algorithm), rule);
}

static bool insert(struct hc_settings_reader *reader, size_t position, const struct hc_rule *rule)
{
    struct hc_settings *settings = reader->settings;
    if (settings->rule_count == HC_MAX_RULES)
        return hc_settings_fail(reader, "%sthere are more rules than the limit of %d",
                                reader->prefix, HC_MAX_RULES);
    struct hc_rule *rules = realloc(settings->rules, (settings->rule_count + 1) * sizeof *rules);
    if (!rules) {
        (void)hc_settings_fail(reader, "out of memory for tuning rules");
        reader->status = HIERCOLL_ERR_NO_MEMORY;
        return false;
    }
    memmove(rules + position + 1, rules + position,
            (settings->rule_count++ - position) * sizeof *rules);
    rules[position] = *rule;
    settings->rules = rules;
    return true;
}

bool hc_rules_add(struct hc_settings_reader *reader, struct hc_text text, int ranks, int nodes)
{
    struct hc_rule rule = {.ranks = ranks, .nodes = nodes};
    reader->prefix = "";
    return read_rule(reader, text, &rule) && insert(reader, reader->settings->rule_count, &rule);
}

bool hc_rules_force(struct hc_settings_reader *reader, struct hc_text list)
{
    struct hc_settings *settings = reader->settings;
    if (settings->forced_count > 0) {
        settings->rule_count -= settings->forced_count;
        memmove(settings->rules, settings->rules + settings->forced_count,
                settings->rule_count * sizeof *settings->rules);
        settings->forced_count = 0;
    }
    reader->prefix = "HIERCOLL_ALGORITHMS: ";
    while (list.length > 0) {
        struct hc_rule rule = {};
        struct hc_text text = hc_text_take(&list, ",;\n");
        if (text.length == 0)
            continue;
        if (!read_rule(reader, text, &rule) || !insert(reader, settings->forced_count, &rule))
            return false;
        settings->forced_count++;
    }
    return true;
}

/* ---- Using ---- */

static bool has_range(const struct hc_rule *rule)
{
    return rule->least_bytes > 0 || rule->most_bytes < SIZE_MAX;
}

void hc_rule_append(char *buffer, size_t capacity, const struct hc_rule *rule)
{
    hc_append(buffer, capacity, "%s", hiercoll_collective_name(rule->collective));
    if (has_range(rule)) {
        hc_append(buffer, capacity, ":");
        hc_quantity_append(buffer, capacity, HC_BYTES, rule->least_bytes);
        hc_append(buffer, capacity, "-");
    }
    if (rule->most_bytes < SIZE_MAX)
        hc_quantity_append(buffer, capacity, HC_BYTES, rule->most_bytes);
    hc_append(buffer, capacity, "=%s", rule->algorithm);
}

bool hc_rule_matches(const struct hc_rule *rule, const struct hc_problem *problem)
{
    if (rule->collective != problem->collective ||
        (rule->ranks != 0 && rule->ranks != problem->hierarchy->everyone.size) ||
        (rule->nodes != 0 && rule->nodes != problem->hierarchy->nodes))
        return false;
    if (problem->bytes == HC_UNKNOWN_BYTES)
        return !has_range(rule);
    return problem->bytes >= rule->least_bytes && problem->bytes <= rule->most_bytes;
}

const struct hc_algorithm *hc_rules_choose(const struct hc_settings *settings,
                                           const struct hc_problem *problem)
{
    for (size_t i = 0; i < settings->rule_count; i++) {
        const struct hc_rule *rule = &settings->rules[i];
        if (!hc_rule_matches(rule, problem))
            continue;
        const struct hc_algorithm *algorithm = hc_algorithm_find(rule->collective, rule->algorithm);
        if (algorithm && !hc_algorithm_obstacle(algorithm, problem))
            return algorithm;
    }
    return nullptr;
}
