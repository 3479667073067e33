/* Applies the rules of HIERCOLL_ALGORITHMS and the settings file. */
#ifndef HC_CORE_RULES_H
#define HC_CORE_RULES_H

#include "algorithms/select.h"
#include "core/settings.h"

/* In the form that the settings read. */
void hc_rule_append(char *buffer, size_t capacity, const struct hc_rule *rule);

bool hc_rule_matches(const struct hc_rule *rule, const struct hc_problem *problem);

/* The algorithm of the first matching rule that can serve the problem, or NULL. */
const struct hc_algorithm *hc_rules_choose(const struct hc_settings *settings,
                                           const struct hc_problem *problem);

#endif
