#ifndef INFO_OPTIONS_H
#define INFO_OPTIONS_H

#include <hiercoll.h>

enum { INFO_MOST_SIZES = 256 };

/* In the order that they are printed. The first four are hiercoll_topic's. */
typedef enum info_section {
    INFO_MACHINE,
    INFO_TRANSPORTS,
    INFO_LAYOUT,
    INFO_RULES,
    INFO_SETTINGS,
    INFO_ALGORITHMS,
    INFO_REFERENCE,
    INFO_SECTIONS
} info_section;

typedef struct info_options {
    unsigned sections, collectives; /* a bit for each */
    size_t sizes[INFO_MOST_SIZES], size_count;
    size_t unit;
    bool noncommutative;
    bool real_job;
    hiercoll_survey_options layout;
    int *nodes; /* behind layout.nodes, for the caller to free */
} info_options;

/* Returns COMMAND_PROCEED or an exit status. */
int info_options_parse(info_options *options, int argc, char **argv);

#endif
