/* The facts that selection goes by, for a real context or an imagined one. */
#ifndef HC_CORE_SURVEY_H
#define HC_CORE_SURVEY_H

#include "algorithms/algorithm.h"
#include "core/settings.h"

#include <hwloc.h>

struct hiercoll_survey {
    const hiercoll_context *context; /* NULL for an imagined job */
    const struct hc_settings *settings;
    const struct hc_hierarchy *hierarchy;
    struct hc_machine machine;
    /* An imagined job's. */
    struct hc_settings own_settings;
    struct hc_hierarchy *own_hierarchy;
};

/* This machine's, or NULL with a message. The caller destroys it. */
hwloc_topology_t hc_survey_topology(void);

#endif
