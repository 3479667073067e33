/* A collective on 64-bit integers whose result is checked, for tests that expect errors too. */
#ifndef HC_TESTS_SAFETY_WORK_H
#define HC_TESTS_SAFETY_WORK_H

#include "hiercoll.h"

struct work {
    hiercoll_context *context;
    hiercoll_collective collective; /* one with equal blocks; a root is rank 0 */
    bool special;                   /* the buffers are from hiercoll_alloc */
    size_t count;                   /* in a block */
    const hiercoll_type *spaced;    /* optional: an integer with the extent of two */
    /* The rest is work_begin's. */
    hiercoll_call call;
    int64_t *send, *receive;
    size_t length;
};

void work_begin(struct work *work);
/* Overwrites the input, as a user may once the call is over. */
void work_spoil_input(struct work *work);
/* Checks the result if `status` is HIERCOLL_OK, frees the buffers, and returns `status`. */
hiercoll_status work_end(struct work *work, hiercoll_status status);
/* All three, around a blocking call. */
hiercoll_status work_run(struct work work);
/* Waits for the request and frees it. */
hiercoll_status work_await(hiercoll_request *request);

#endif
