/* HIERCOLL_CHECK: before each call, an allreduce finds the extremes of its arguments. */
#ifndef HC_CORE_CHECK_H
#define HC_CORE_CHECK_H

#include "core/job.h"

enum { HC_CHECKED_FACTS = 6 };

struct hc_check {
    struct hc_job job;
    struct {
        int64_t value;
        int32_t rank;
    } extremes[HC_CHECKED_FACTS][2]; /* the greatest, and the negated least */
};

/* For free(). NULL if memory ran out. */
struct hc_check *hc_check_create(const hiercoll_context *context, const struct hc_job *job);
/* Once its job has run. The same on all ranks. */
hiercoll_status hc_check_verdict(const struct hc_check *check);

#endif
