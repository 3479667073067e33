/* hiercoll-info: what the library finds and would choose. */
#include "command.h"
#include "explain.h"

#include <stdio.h>
#include <stdlib.h>

/* The title goes before the first fact, so that a topic with none prints nothing. */
static void print_fact(void *user, const char *name, const char *value)
{
    const char **title = user;
    if (*title)
        printf("\n%s\n", *title);
    *title = nullptr;
    printf("  %-22s %s\n", name, value);
}

static void print_setting(void *, const hiercoll_setting_info *setting)
{
    printf("  HIERCOLL_%-16s %-12s (%s)\n", setting->name, setting->value, setting->source);
}

static void print_reference_row(void *, const hiercoll_setting_info *setting)
{
    printf("| `HIERCOLL_%s` | %s | %s | %s | %s |\n", setting->name, setting->meaning,
           setting->allowed, *setting->default_value ? setting->default_value : "unset",
           setting->agreed ? "yes" : "no");
}

static void print_sections(const hiercoll_survey *survey, unsigned sections)
{
    static const char *const titles[] = {"This machine", "Transports", "Layout", "Rules"};
    if (sections != 1U << INFO_REFERENCE)
        printf("hiercoll %s\n", hiercoll_version());
    for (int topic = INFO_MACHINE; topic <= INFO_RULES; topic++) {
        const char *title = titles[topic];
        if (sections & 1U << topic)
            hiercoll_survey_facts(survey, (hiercoll_topic)topic, print_fact, &title);
    }
    if (sections & 1U << INFO_SETTINGS) {
        printf("\nSettings\n");
        hiercoll_survey_settings(survey, print_setting, nullptr);
    }
    if (sections & 1U << INFO_ALGORITHMS)
        info_list_algorithms(survey);
    if (sections & 1U << INFO_REFERENCE) {
        printf("| Setting | Meaning | Values | Default | Same on all ranks "
               "|\n|---|---|---|---|---|\n");
        hiercoll_survey_settings(survey, print_reference_row, nullptr);
    }
}

/* `world` is NULL for the layout in the options. */
static int show(hiercoll_context *world, void *argument)
{
    const info_options *options = argument;
    if (world && hiercoll_context_rank(world) != 0)
        return EXIT_SUCCESS;
    hiercoll_survey *survey;
    if (world ? hiercoll_survey_context(world, &survey)
              : hiercoll_survey_create(&options->layout, &survey))
        return EXIT_FAILURE;
    print_sections(survey, options->sections);
    bool explained = info_explain(survey, options);
    hiercoll_survey_destroy(survey);
    return command_flush(explained ? EXIT_SUCCESS : EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    info_options options;
    int status = info_options_parse(&options, argc, argv);
    if (status == COMMAND_PROCEED)
        status =
            options.real_job ? hiercoll_launch(nullptr, show, &options) : show(nullptr, &options);
    free(options.nodes);
    return status;
}
