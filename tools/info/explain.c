#include "explain.h"

#include <stdio.h>
#include <string.h>

enum { LINE_WIDTH = 100, NAME_WIDTH = 22 };

static void print_name(void *user, const hiercoll_algorithm_info *algorithm)
{
    int *column = user;
    if (*column + 1 + (int)strlen(algorithm->name) > LINE_WIDTH)
        *column = printf("\n  %*s", NAME_WIDTH, "") - 1;
    *column += printf(" %s", algorithm->name);
}

void info_list_algorithms(const hiercoll_survey *survey)
{
    printf("\nAlgorithms\n");
    for (int collective = 0; collective < HIERCOLL_COLLECTIVE_COUNT; collective++) {
        hiercoll_question question = {sizeof question, collective, .bytes = 8};
        int column = printf("  %-*s", NAME_WIDTH, hiercoll_collective_name(collective));
        (void)hiercoll_survey_algorithms(survey, &question, print_name, &column);
        printf("\n");
    }
}

static void print_choice(void *user, const hiercoll_algorithm_info *algorithm)
{
    const hiercoll_question *question = user;
    if (algorithm->chosen)
        printf("  %12zu  %-*s %12.2f  %s\n", question->bytes, NAME_WIDTH, algorithm->name,
               algorithm->seconds * 1e6, algorithm->rule ? algorithm->rule : "cost model");
}

static void remember_default(void *seconds, const hiercoll_algorithm_info *algorithm)
{
    if (algorithm->by_default)
        *(double *)seconds = algorithm->seconds;
}

static void print_candidate(void *default_seconds, const hiercoll_algorithm_info *algorithm)
{
    printf("%c %-*s %-13s ", algorithm->chosen ? '*' : ' ', NAME_WIDTH, algorithm->name,
           algorithm->medium);
    if (algorithm->obstacle)
        printf("%12s  can't: %s", "", algorithm->obstacle);
    else
        printf("%12.2f", algorithm->seconds * 1e6);
    if (algorithm->by_default)
        printf("  the cost model's choice");
    else if (!algorithm->obstacle && algorithm->seconds < *(double *)default_seconds)
        printf("  cheaper, but on this layout used only if asked for");
    if (algorithm->rule)
        printf("  (asked for by %s)", algorithm->rule);
    printf("\n");
}

static void print_phases(void *, const hiercoll_algorithm_info *algorithm)
{
    if (!algorithm->chosen)
        return;
    printf("\nChosen: %s, by %s. On rank 0:\n", algorithm->name,
           algorithm->rule ? "a rule" : "the cost model");
    for (const char *rest = algorithm->phases; *rest; rest += strspn(rest, "; ")) {
        int length = (int)strcspn(rest, ";");
        printf("  %.*s\n", length, rest);
        rest += length;
    }
}

static bool explain_candidates(const hiercoll_survey *survey, const hiercoll_question *question)
{
    double default_seconds = 0;
    if (hiercoll_survey_algorithms(survey, question, remember_default, &default_seconds))
        return false;
    printf("\n%s", hiercoll_collective_name(question->collective));
    if (question->bytes > 0)
        printf(" of %zu bytes", question->bytes);
    printf("\n  %-*s %-13s %12s\n", NAME_WIDTH, "algorithm", "medium", "model us");
    return !hiercoll_survey_algorithms(survey, question, print_candidate, &default_seconds) &&
           !hiercoll_survey_algorithms(survey, question, print_phases, nullptr);
}

static bool explain_choices(const hiercoll_survey *survey, hiercoll_question question,
                            const info_options *options)
{
    printf("\n%s\n  %12s  %-*s %12s  %s\n", hiercoll_collective_name(question.collective), "bytes",
           NAME_WIDTH, "algorithm", "model us", "chosen by");
    for (size_t i = 0; i < options->size_count; i++) {
        question.bytes = options->sizes[i];
        if (hiercoll_survey_algorithms(survey, &question, print_choice, &question))
            return false;
    }
    return true;
}

bool info_explain(const hiercoll_survey *survey, const info_options *options)
{
    bool ok = true;
    for (int collective = 0; ok && collective < HIERCOLL_COLLECTIVE_COUNT; collective++) {
        if (!(options->collectives & 1U << collective))
            continue;
        bool barrier = collective == HIERCOLL_BARRIER;
        hiercoll_question question = {sizeof question, collective, barrier ? 0 : options->sizes[0],
                                      options->unit, options->noncommutative};
        ok = barrier || options->size_count == 1 ? explain_candidates(survey, &question)
                                                 : explain_choices(survey, question, options);
    }
    return ok;
}
