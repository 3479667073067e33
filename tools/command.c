#include "command.h"

#include <errno.h>
#include <hiercoll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void command_log(const char *format, ...)
{
    char *line = nullptr;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&line, format, arguments) >= 0) {
        (void)fprintf(stderr, "hiercoll: %s\n", line);
        free(line);
    }
    va_end(arguments);
}

bool command_is_later_rank(void)
{
    const char *rank = getenv(getenv("PMIX_RANK") ? "PMIX_RANK" : "PMI_RANK");
    return rank && strcmp(rank, "0") != 0;
}

int command_flush(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    command_log("cannot write the output: %s", strerror(errno));
    return EXIT_FAILURE;
}

static bool accept(const command *self, int key, const char *word, void *result,
                   bench_complaint *why)
{
    if (key == ':')
        return bench_complain(why, "%s needs a value", word);
    if (key == '?' && optopt && strncmp(word, "--", 2) != 0)
        return bench_complain(why, "there is no option -%c", optopt);
    if (key == '?')
        return bench_complain(why, "there is no option %s", word);
    for (const struct option *option = self->options; option->name; option++)
        if (option->val == key)
            bench_complain(why, "--%s: ", option->name);
    if (!self->take(result, key, optarg, why))
        return false;
    why->text[0] = '\0';
    return true;
}

int command_parse(const command *self, int argc, char **argv, void *result)
{
    bench_complaint why = {""};
    bool ok = true;
    while (ok) {
        int key = getopt_long(argc, argv, self->short_options, self->options, nullptr);
        if (key == 'h' && !self->silent)
            printf("%s  -h, --help\n  -V, --version\n", self->help);
        if (key == 'V' && !self->silent)
            printf("%s %s\n", self->name, hiercoll_version());
        if (key == 'h' || key == 'V')
            return command_flush(EXIT_SUCCESS);
        if (key == -1)
            break;
        ok = accept(self, key, argv[optind - 1], result, &why);
    }
    if (ok && optind < argc)
        ok = bench_complain(&why, "'%s' is not an option or an option's value", argv[optind]);
    if (ok && self->finish(result, &why))
        return COMMAND_PROCEED;
    if (!self->silent)
        command_log("%s; see %s --help", why.text, self->name);
    return COMMAND_USAGE;
}
