/* The command line of hiercoll-info and hiercoll-tune. */
#ifndef TOOLS_COMMAND_H
#define TOOLS_COMMAND_H

#include "bench/parse.h"

#include <getopt.h>

enum { COMMAND_PROCEED = -1, COMMAND_USAGE = 2 };

typedef struct command {
    const char *name, *help;
    const char *short_options;    /* beginning ":hV" */
    const struct option *options; /* with "help" and "version" */
    bool (*take)(void *result, int key, const char *text, bench_complaint *why);
    bool (*finish)(void *result, bench_complaint *why);
    bool silent; /* a rank other than 0 */
} command;

/* Returns COMMAND_PROCEED or an exit status. */
int command_parse(const command *self, int argc, char **argv, void *result);

/* One line on standard error. */
[[gnu::format(printf, 1, 2)]] void command_log(const char *format, ...);

/* Whether a launcher started this process as a rank other than 0. */
bool command_is_later_rank(void);

/* `status`, or a failure with a message if standard output could not be written. */
int command_flush(int status);

#endif
