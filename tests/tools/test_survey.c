/* What a survey predicts is what the report then shows. */
#include "tests/support/job.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_RANKS = 6, LARGEST = 1 << 18 };

typedef struct trial {
    hiercoll_collective collective;
    size_t bytes;
    const char *preferred;
    const char *predicted;
} trial;

static void note_choice(void *user, const hiercoll_algorithm_info *algorithm)
{
    if (algorithm->chosen)
        *(const char **)user = algorithm->name;
}

static const char *predict(hiercoll_survey *survey, const trial *the)
{
    const char *name = nullptr;
    hiercoll_question question = {sizeof question, the->collective, .bytes = the->bytes};
    REQUIRE(hiercoll_survey_algorithms(survey, &question, note_choice, &name) == HIERCOLL_OK);
    hiercoll_survey_destroy(survey);
    REQUIRE(name);
    return name;
}

static void call(struct test_rank *self, const trial *the)
{
    size_t counts[MOST_RANKS], count = the->bytes / sizeof(double);
    ptrdiff_t displacements[MOST_RANKS];
    for (size_t i = 0; i < MOST_RANKS; i++) {
        counts[i] = count;
        displacements[i] = (ptrdiff_t)(i * count);
    }
    char *data = test_allocate(2 * MOST_RANKS, LARGEST);
    hiercoll_buffer side = {data, count, HIERCOLL_DOUBLE, counts, displacements, nullptr};
    hiercoll_call whole = {the->collective, 0, HIERCOLL_SUM, side, side};
    whole.receive.data = data + MOST_RANKS * LARGEST;
    REQUIRE(hiercoll_run(self->world, &whole) == HIERCOLL_OK);
    free(data);
}

/* The first call leaves a plan behind, which a preference has to displace. */
static void body(struct test_rank *self)
{
    trial *the = self->user;
    call(self, the);
    if (the->preferred) {
        REQUIRE(hiercoll_context_prefer(self->world, the->collective, the->preferred) == 0);
        call(self, the);
    }
    hiercoll_survey *survey;
    REQUIRE(hiercoll_survey_context(self->world, &survey) == HIERCOLL_OK);
    const char *name = predict(survey, the);
    if (self->rank == 0)
        the->predicted = name;
}

static const char *check(const char *nodes, const char *setting, trial the)
{
    int file = memfd_create("report", 0);
    char report[64];
    (void)snprintf(report, sizeof report, "HIERCOLL_REPORT=/proc/self/fd/%d", file);
    test_note("%s of %zu on %s", hiercoll_collective_name(the.collective), the.bytes, nodes);
    test_run_job(&(struct test_job){.nodes = nodes,
                                    .settings = (const char *[]){report, setting, nullptr},
                                    .user = &the},
                 body);
    json_t *json = json_loadfd(file, 0, nullptr);
    int calls = 0;
    REQUIRE(json_unpack(json, "{s{s{s{s{si}}}}}", "collectives",
                        hiercoll_collective_name(the.collective), "algorithms", the.predicted,
                        "calls", &calls) == 0);
    REQUIRE(calls == 1);
    json_decref(json);
    close(file);
    return the.predicted;
}

static void imagined_jobs_choose_alike(void)
{
    for (size_t bytes = 8; bytes <= LARGEST; bytes *= 32) {
        const char *settings[] = {"HIERCOLL_SHM=0", nullptr};
        trial the = {HIERCOLL_ALLREDUCE, .bytes = bytes};
        hiercoll_survey_options options = {sizeof options, 2, .settings = settings};
        hiercoll_survey *survey;
        REQUIRE(hiercoll_survey_create(&options, &survey) == HIERCOLL_OK);
        REQUIRE(predict(survey, &the) == check("aa", settings[0], the));
    }
}

static void refuse_bad_arguments(struct test_rank *self)
{
    hiercoll_survey *survey;
    hiercoll_survey_options options = {sizeof options, 2, .nodes = (int[]){0, 2}};
    REQUIRE(hiercoll_survey_create(&options, &survey) == HIERCOLL_ERR_ARGUMENT);
    REQUIRE(hiercoll_survey_create(nullptr, &survey) == HIERCOLL_ERR_ARGUMENT);
    REQUIRE(hiercoll_context_prefer(self->world, HIERCOLL_BARRIER, "ring") ==
            HIERCOLL_ERR_ARGUMENT);
    REQUIRE(hiercoll_survey_context(self->world, &survey) == HIERCOLL_OK);
    hiercoll_question question = {sizeof question, HIERCOLL_COLLECTIVE_COUNT, .bytes = 8};
    REQUIRE(hiercoll_survey_algorithms(survey, &question, note_choice, nullptr) ==
            HIERCOLL_ERR_ARGUMENT);
    hiercoll_survey_destroy(survey);
}

int main(void)
{
    for (int collective = 0; collective < HIERCOLL_COLLECTIVE_COUNT; collective++) {
        if (collective == HIERCOLL_ALLTOALLW)
            continue;
        check("aaa", nullptr, (trial){collective, .bytes = 8});
        check("abacb", nullptr, (trial){collective, .bytes = collective % 2 ? 8 : LARGEST});
    }
    trial small = {HIERCOLL_ALLREDUCE, .bytes = 64};
    REQUIRE(!strcmp(check("abc", "HIERCOLL_ALGORITHMS=allreduce=linear", small), "linear"));
    small.preferred = "ring";
    REQUIRE(!strcmp(check("abc", "HIERCOLL_ALGORITHMS=allreduce=linear", small), "ring"));
    imagined_jobs_choose_alike();
    test_run_job(&(struct test_job){.ranks = 1}, refuse_bad_arguments);
    return EXIT_SUCCESS;
}
