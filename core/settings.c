#include "core/hash.h"
#include "core/rules.h"
#include "core/settings_reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PREFIX "HIERCOLL_"

/* The type of the field: bool, int, int with -1 for "auto", size_t with 0 for "auto", double
 * seconds with 0 for "none", char[HC_SETTING_TEXT], and the rules. */
enum kind { FLAG, CHOICE, INDEX, AMOUNT, DURATION, TEXT, RULES };

struct setting {
    const char *name;
    size_t offset;
    enum kind kind;
    bool agreed;
    const char *default_value, *allowed, *meaning;
    enum hc_quantity quantity;
    uint64_t least, most;
    const char *const *choices;
};

#define AT(field) offsetof(struct hc_settings, field)
#define AGREED true
#define OWN false
#define YES_OR_NO "yes or no"

static const char *const nets[] = {[HC_NET_AUTO] = "auto",   [HC_NET_UCX] = "ucx",
                                   [HC_NET_VERBS] = "verbs", [HC_NET_TCP] = "tcp",
                                   [HC_NET_HOST] = "host",   nullptr};

/* clang-format off */
static const struct setting table[] = {
    {"CONFIG", AT(config), TEXT, OWN, "", "a path",
     .meaning = "An INI file of settings and tuning rules."},
    {"REPORT", AT(report), TEXT, OWN, "", "a path, or -",
     .meaning = "Rank 0 writes what ran to this file as JSON; - prints a table."},
    {"NET", AT(net), CHOICE, AGREED, "auto", "auto, ucx, verbs, tcp or host",
     "The transport between nodes.", .choices = nets},
    {"SHM", AT(shm), FLAG, AGREED, "yes", YES_OR_NO,
     .meaning = "Use shared memory. Without it every rank is a node of its own."},
    {"MULTICAST", AT(multicast), FLAG, AGREED, "no", YES_OR_NO,
     .meaning = "Broadcast by hardware multicast wherever it applies."},
    {"REPRODUCIBLE", AT(reproducible), FLAG, AGREED, "no", YES_OR_NO,
     .meaning = "Make a reduction's bits depend on the number of ranks alone."},
    {"CHECK", AT(check), FLAG, AGREED, "no", YES_OR_NO,
     .meaning = "Compare the ranks' arguments in every call; a mismatch is an error."},
    {"TIMEOUT", AT(timeout), DURATION, OWN, "none",
     "none, or seconds or a time with a unit (1.5, 500ms, 10min) up to 720h",
     "A collective that stalls this long fails, naming the ranks it waits for.",
     HC_SECONDS, 1, 720 * 3600ULL * 1000000000, nullptr},
    {"HOST_BUFFERS", AT(host_buffers), FLAG, AGREED, "no", YES_OR_NO,
     .meaning = "Promise that no buffer is in GPU memory, so that hiercoll runs on GPU nodes."},
    {"PROGRESS_THREAD", AT(progress_thread), FLAG, OWN, "no", YES_OR_NO,
     .meaning = "Advance nonblocking collectives on a thread while the application computes."},
    {"ALGORITHMS", AT(rules), RULES, AGREED, "", "COLLECTIVE[:LEAST-MOST]=ALGORITHM, ...",
     .meaning = "Ask for algorithms by collective and size, ahead of the file's rules."},
    {"FAN", AT(fan), AMOUNT, AGREED, "auto", "auto, or 2 to 1024",
     "The most ranks in one shared-memory group.", HC_COUNT, 2, 1024, nullptr},
    {"CHUNK", AT(chunk), AMOUNT, AGREED, "auto", "auto, or a size (4096, 64k, 1MiB) up to 1GiB",
     "The most bytes per block in one shared-memory message.", HC_BYTES, 1, 1 << 30, nullptr},
    {"SEGMENT", AT(segment), AMOUNT, AGREED, "auto", "auto, or a size (4096, 64k, 1MiB) up to 1GiB",
     "The bytes in one segment of a pipeline.", HC_BYTES, 1, 1 << 30, nullptr},
    {"NET_LATENCY", AT(net_latency), AMOUNT, AGREED, "auto",
     "auto, or nanoseconds or a time with a unit (1.5us, 2ms) up to 10s",
     "One message's time between nodes, for choosing algorithms.",
     HC_NANOSECONDS, 1, 10000000000, nullptr},
    {"NET_BANDWIDTH", AT(net_bandwidth), AMOUNT, AGREED, "auto",
     "auto, or bytes per second or a rate with a unit (25Gbit/s, 12.5GB/s) from 1kB/s to 1000Tbit/s",
     "One node's network bandwidth, for choosing algorithms.",
     HC_BYTES_PER_SECOND, 1000, 125000000000000, nullptr},
    {"TCP_INTERFACE", AT(tcp_interface), TEXT, OWN, "", "an interface name",
     .meaning = "This rank's interface for the tcp transport; unset takes the only one that is up."},
    {"VERBS_DEVICE", AT(verbs_device), TEXT, OWN, "", "a device name",
     .meaning = "This rank's RDMA device for the verbs transport; unset picks one."},
    {"VERBS_PORT", AT(verbs_port), INDEX, OWN, "auto", "auto, or 1 to 255",
     "The port on that device.", HC_COUNT, 1, 255, nullptr},
    {"VERBS_GID", AT(verbs_gid), INDEX, OWN, "auto", "auto, or 0 to 255",
     "The GID index on that port.", HC_COUNT, 0, 255, nullptr},
    {"VERBS_GROUP", AT(verbs_group), TEXT, OWN, "", "an IPv4 multicast address",
     .meaning = "The multicast group, as rank 0 has it; unset picks one in 239.192.0.0/14."},
};
/* clang-format on */

enum { SETTINGS = sizeof table / sizeof *table };
static_assert((int)SETTINGS <= (int)HC_MAX_SETTINGS, "hc_settings.sources needs an entry per row");

/* Names that begin with these, after PREFIX, have another reader. */
static const char *const foreign_prefixes[] = {"UCX_"};

/* ---- Messages ---- */

static void append_place(const struct hc_settings_reader *reader)
{
    if (reader->line > 0)
        hc_append(reader->message, reader->capacity, "%s:%d: ", reader->settings->config,
                  reader->line);
}

bool hc_settings_fail(struct hc_settings_reader *reader, const char *format, ...)
{
    if (reader->status != HIERCOLL_OK)
        return false;
    char cause[768];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    reader->status = HIERCOLL_ERR_SETTING;
    reader->message[0] = '\0';
    append_place(reader);
    hc_append(reader->message, reader->capacity, "%s", cause);
    return false;
}

static void warn_unknown(struct hc_settings_reader *reader, struct hc_text name)
{
    struct hc_spelling spelling = {.typed = name};
    for (size_t i = 0; i < SETTINGS; i++)
        hc_spelling_offer(&spelling, table[i].name);
    if (reader->message[0] != '\0')
        hc_append(reader->message, reader->capacity, " ");
    append_place(reader);
    hc_append(reader->message, reader->capacity,
              "ignoring unknown setting " PREFIX "%.*s; did you mean " PREFIX "%s?",
              HC_QUOTED(name), spelling.nearest);
}

/* ---- Values ---- */

static int find_word(struct hc_text text, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (hc_text_is(text, words[i]))
            return i;
    return -1;
}

/* Every kind but TEXT and RULES, as a number: -1 for "auto" and "none". */
static bool parse_number(const struct setting *setting, struct hc_text text, int64_t *number)
{
    static const char *const no_yes[] = {
        "no", "yes",      "0",       "1", "off", "on",      "false",  "true", "n",
        "y",  "disabled", "enabled", "f", "t",   "disable", "enable", nullptr};
    static const char *const unset[] = {"auto", "none", "off", "no", "default", nullptr};
    if (setting->kind == FLAG || setting->kind == CHOICE) {
        int index = find_word(text, setting->kind == FLAG ? no_yes : setting->choices);
        *number = setting->kind == FLAG ? index % 2 : index;
        return index >= 0;
    }
    *number = -1;
    uint64_t value;
    if (!hc_quantity_parse(text, setting->quantity, &value))
        return find_word(text, unset) >= 0 || (setting->kind == INDEX && hc_text_is(text, "-1"));
    if (value == 0 && setting->kind != INDEX)
        return true;
    *number = (int64_t)value;
    return value >= setting->least && value <= setting->most;
}

static bool store(const struct setting *setting, struct hc_text text, void *field)
{
    int64_t number;
    if (!parse_number(setting, text, &number))
        return false;
    if (setting->kind == FLAG)
        *(bool *)field = number != 0;
    else if (setting->kind == AMOUNT)
        *(size_t *)field = number < 0 ? 0 : (size_t)number;
    else if (setting->kind == DURATION)
        *(double *)field = number < 0 ? 0 : (double)number / 1e9;
    else
        *(int *)field = (int)number;
    return true;
}

/* An empty value stands for the default, so that it can undo a lower source. */
static bool set(struct hc_settings_reader *reader, const struct setting *setting,
                struct hc_text value)
{
    void *field = (char *)reader->settings + setting->offset;
    reader->settings->sources[setting - table] = reader->source;
    value = hc_text_unquote(value);
    if (value.length == 0)
        value = hc_text_of(setting->default_value);
    if (setting->kind == RULES)
        return hc_rules_force(reader, value);
    if (setting->kind != TEXT)
        return store(setting, value, field) ||
               hc_settings_fail(reader, PREFIX "%s is \"%.*s\", but must be %s", setting->name,
                                HC_QUOTED(value), setting->allowed);
    if (value.length >= HC_SETTING_TEXT)
        return hc_settings_fail(reader, PREFIX "%s is \"%.*s...\", but must be at most %d bytes",
                                setting->name, HC_QUOTED(value), HC_SETTING_TEXT - 1);
    memcpy(field, value.start, value.length);
    ((char *)field)[value.length] = '\0';
    return true;
}

/* The inverse of store. */
static int64_t fetch(const struct setting *setting, const void *field)
{
    if (setting->kind == FLAG)
        return *(const bool *)field;
    if (setting->kind == CHOICE || setting->kind == INDEX)
        return *(const int *)field;
    int64_t number = setting->kind == AMOUNT ? (int64_t)(*(const size_t *)field)
                                             : llround(*(const double *)field * 1e9);
    return number > 0 ? number : -1;
}

static void append_value(char *buffer, size_t capacity, const struct hc_settings *settings,
                         const struct setting *setting)
{
    const char *field = (const char *)settings + setting->offset;
    if (setting->kind == TEXT) {
        hc_append(buffer, capacity, "%s", field);
    } else if (setting->kind == RULES) {
        for (size_t i = 0; i < settings->forced_count; i++) {
            hc_append(buffer, capacity, "%s", i > 0 ? "," : "");
            hc_rule_append(buffer, capacity, &settings->rules[i]);
        }
    } else if (setting->kind == FLAG) {
        hc_append(buffer, capacity, "%s", fetch(setting, field) ? "yes" : "no");
    } else if (setting->kind == CHOICE) {
        hc_append(buffer, capacity, "%s", setting->choices[fetch(setting, field)]);
    } else if (fetch(setting, field) < 0) {
        hc_append(buffer, capacity, "%s", setting->default_value);
    } else {
        hc_quantity_append(buffer, capacity, setting->quantity, (uint64_t)fetch(setting, field));
    }
}

/* ---- Sources ---- */

static const struct setting *find_setting(struct hc_text name)
{
    for (size_t i = 0; i < SETTINGS; i++)
        if (hc_text_is(name, table[i].name))
            return &table[i];
    return nullptr;
}

static bool is_foreign(struct hc_text name)
{
    for (size_t i = 0; i < sizeof foreign_prefixes / sizeof *foreign_prefixes; i++)
        if (hc_text_skip(&name, foreign_prefixes[i]))
            return true;
    return false;
}

bool hc_settings_assign(struct hc_settings_reader *reader, struct hc_text name,
                        struct hc_text value)
{
    (void)hc_text_skip(&name, PREFIX);
    const struct setting *setting = find_setting(name);
    bool names_file = setting && setting->offset == AT(config);
    if (reader->line > 0 && (names_file || is_foreign(name)))
        return hc_settings_fail(reader, PREFIX "%.*s can be set only in the environment",
                                HC_QUOTED(name));
    if (setting)
        return set(reader, setting, value);
    if (!is_foreign(name))
        warn_unknown(reader, name);
    return true;
}

static bool read_entries(struct hc_settings_reader *reader, const char *const *entries,
                         bool only_config)
{
    bool is_environment = entries == (const char *const *)environ;
    reader->source = is_environment ? "environment" : "program";
    for (; entries && *entries; entries++) {
        struct hc_text value = hc_text_of(*entries), name = hc_text_take(&value, "=");
        bool ours = hc_text_skip(&name, PREFIX) || !is_environment;
        if (ours && hc_text_is(name, "CONFIG") == only_config &&
            !hc_settings_assign(reader, name, value))
            return false;
    }
    return true;
}

static bool read_variables(struct hc_settings_reader *reader, const char *const *overrides,
                           bool only_config)
{
    return read_entries(reader, (const char *const *)environ, only_config) &&
           read_entries(reader, overrides, only_config);
}

hiercoll_status hc_settings_load(struct hc_settings *settings, const char *const *overrides,
                                 char *message, size_t capacity)
{
    struct hc_settings_reader reader = {
        .settings = settings, .source = "default", .message = message, .capacity = capacity};
    memset(settings, 0, sizeof *settings);
    message[0] = '\0';
    for (size_t i = 0; i < SETTINGS; i++)
        (void)set(&reader, &table[i], hc_text_of(""));
    if (read_variables(&reader, overrides, true) &&
        (settings->config[0] == '\0' || hc_settings_read_file(&reader)))
        (void)read_variables(&reader, overrides, false);
    /* The message quotes the user's text, and must stay one line. */
    for (char *c = message; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = ' ';
    return reader.status;
}

void hc_settings_release(struct hc_settings *settings)
{
    free(settings->rules);
    settings->rules = nullptr;
    settings->rule_count = settings->forced_count = 0;
}

/* ---- Describing ---- */

/* Over the rules' text, so that padding and byte order play no part. */
static uint64_t hash_rules(const struct hc_settings *settings)
{
    uint64_t hash = HC_HASH_START;
    for (size_t i = 0; i < settings->rule_count; i++) {
        const struct hc_rule *rule = &settings->rules[i];
        char text[192] = "";
        hc_append(text, sizeof text, " %d %d ", rule->ranks, rule->nodes);
        hc_rule_append(text, sizeof text, rule);
        hash = hc_hash(hash, text, strlen(text));
    }
    return hash;
}

void hc_settings_summarize(const struct hc_settings *settings, char summary[HC_SETTINGS_SUMMARY])
{
    memset(summary, 0, HC_SETTINGS_SUMMARY);
    for (const struct setting *setting = table; setting < table + SETTINGS; setting++) {
        if (!setting->agreed)
            continue;
        hc_append(summary, HC_SETTINGS_SUMMARY, PREFIX "%s=", setting->name);
        if (setting->kind != RULES)
            append_value(summary, HC_SETTINGS_SUMMARY, settings, setting);
        else
            hc_append(summary, HC_SETTINGS_SUMMARY, "%zu rules with the file's, hash %016" PRIx64,
                      settings->rule_count, hash_rules(settings));
        hc_append(summary, HC_SETTINGS_SUMMARY, "\n");
    }
}

bool hc_settings_describe(const struct hc_settings *settings, size_t index,
                          hiercoll_setting_info *info)
{
    if (index >= SETTINGS)
        return false;
    const struct setting *setting = &table[index];
    *info = (hiercoll_setting_info){.name = setting->name,
                                    .meaning = setting->meaning,
                                    .allowed = setting->allowed,
                                    .default_value = setting->default_value,
                                    .source = settings->sources[index],
                                    .agreed = setting->agreed};
    append_value(info->value, sizeof info->value, settings, setting);
    return true;
}
