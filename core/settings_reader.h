/* What the settings table, its rules and the settings file share while settings load. */
#ifndef HC_CORE_SETTINGS_READER_H
#define HC_CORE_SETTINGS_READER_H

#include "core/settings.h"
#include "core/text.h"

struct hc_settings_reader {
    struct hc_settings *settings;
    const char *source;
    int line;           /* in the settings file; 0 elsewhere */
    const char *prefix; /* of messages about a rule */
    hiercoll_status status;
    char *message;
    size_t capacity;
};

/* Keeps the first error, in place of any warning. Returns false. */
[[gnu::format(printf, 2, 3)]] bool hc_settings_fail(struct hc_settings_reader *reader,
                                                    const char *format, ...);

/* `name` may lack its "HIERCOLL_". An unknown one is only a warning. */
bool hc_settings_assign(struct hc_settings_reader *reader, struct hc_text name,
                        struct hc_text value);

/* Reads the file that settings->config names. */
bool hc_settings_read_file(struct hc_settings_reader *reader);

/* Adds "COLLECTIVE [LEAST-MOST] = ALGORITHM" after all other rules. */
bool hc_rules_add(struct hc_settings_reader *reader, struct hc_text text, int ranks, int nodes);
/* Replaces the rules of HIERCOLL_ALGORITHMS with a list. */
bool hc_rules_force(struct hc_settings_reader *reader, struct hc_text list);

#endif
