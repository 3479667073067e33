#ifndef INFO_EXPLAIN_H
#define INFO_EXPLAIN_H

#include "options.h"

/* Prints every algorithm's name, by collective. */
void info_list_algorithms(const hiercoll_survey *survey);

/* Prints the choice for each collective and size in the options. */
bool info_explain(const hiercoll_survey *survey, const info_options *options);

#endif
