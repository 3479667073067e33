#include "core/check.h"

#include "core/context.h"
#include "core/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum fact { COLLECTIVE, ROOT, BYTES, TOTAL, OP, TYPE };

static int64_t op_number(const struct hc_job *job)
{
    return hc_op_is_predefined(job->op) ? (int64_t)(uintptr_t)job->op
                                        : HC_PREDEFINED_OPS + !job->key.commutative;
}

struct hc_check *hc_check_create(const hiercoll_context *context, const struct hc_job *job)
{
    struct hc_check *check = calloc(1, sizeof *check);
    if (!check)
        return nullptr;
    const struct hc_plan_key *key = &job->key;
    int64_t facts[HC_CHECKED_FACTS] = {
        [COLLECTIVE] = key->collective,
        [ROOT] = key->root,
        [BYTES] = key->bytes == HC_UNKNOWN_BYTES ? 0 : (int64_t)(key->bytes >> key->widened),
        [TOTAL] = (int64_t)(key->total >> key->widened),
        [OP] = op_number(job),
        [TYPE] = !job->op                       ? 0
                 : hc_op_is_predefined(job->op) ? job->views[HC_IN].type->leaf
                                                : key->unit,
    };
    for (int fact = 0; fact < HC_CHECKED_FACTS; fact++)
        for (int least = 0; least < 2; least++) {
            check->extremes[fact][least].value = least ? -facts[fact] : facts[fact];
            check->extremes[fact][least].rank = context->rank;
        }
    hiercoll_call call = {.collective = HIERCOLL_ALLREDUCE,
                          .op = HIERCOLL_MAXLOC,
                          .send.data = HIERCOLL_IN_PLACE,
                          .receive = {check->extremes, 2 * HC_CHECKED_FACTS, HIERCOLL_INT64_INT32,
                                      nullptr, nullptr, nullptr}};
    (void)hc_job_describe(&check->job, context, &call, HC_MODES);
    check->job.on_behalf_of = key->collective;
    return check;
}

static void describe(char *text, size_t capacity, enum fact fact, int64_t value)
{
    static const char *const ops[] = {
        "no op", "sum",    "prod",   "min",         "max",
        "land",  "lor",    "lxor",   "band",        "bor",
        "bxor",  "minloc", "maxloc", "a user's op", "a non-commutative op"};
    static const char *const forms[][2] = {[ROOT] = {"root ", ""},
                                           [BYTES] = {"", " bytes"},
                                           [TOTAL] = {"", " bytes in all"},
                                           [TYPE] = {"element type ", ""}};
    if (fact == COLLECTIVE || fact == OP)
        (void)snprintf(text, capacity, "%s",
                       fact == OP ? ops[value]
                                  : hiercoll_collective_name((hiercoll_collective)value));
    else
        (void)snprintf(text, capacity, "%s%" PRId64 "%s", forms[fact][0], value, forms[fact][1]);
}

hiercoll_status hc_check_verdict(const struct hc_check *check)
{
    for (enum fact fact = COLLECTIVE; fact <= TYPE; fact++) {
        int64_t values[2] = {check->extremes[fact][0].value, -check->extremes[fact][1].value};
        int ranks[2] = {check->extremes[fact][0].rank, check->extremes[fact][1].rank};
        if (values[0] == values[1])
            continue;
        /* Every rank speaks, as the first to return may well abort the job. */
        char texts[2][48];
        int lower = ranks[1] < ranks[0];
        describe(texts[0], sizeof texts[0], fact, values[lower]);
        describe(texts[1], sizeof texts[1], fact, values[!lower]);
        return HC_FAIL(HIERCOLL_ERR_MISMATCH, "%s: mismatch: rank %d has %s but rank %d has %s",
                       hiercoll_collective_name(check->job.on_behalf_of), ranks[lower], texts[0],
                       ranks[!lower], texts[1]);
    }
    return HIERCOLL_OK;
}
