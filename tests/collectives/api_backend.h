/* The back end that calls hiercoll's C API. */
#ifndef HC_TESTS_COLLECTIVES_API_BACKEND_H
#define HC_TESTS_COLLECTIVES_API_BACKEND_H

#include "tests/collectives/backend.h"
#include "tests/support/fabric.h"

struct api_group {
    struct group group;
    hiercoll_context *context;
    /* With an in-memory host, whose exchange then makes some contexts without waiting. */
    struct fabric_group members;
    bool host_drives; /* the host calls hiercoll_progress while it waits */
    int children;
};

/* `fabric` may be NULL. */
struct api_group api_world(hiercoll_context *world, struct fabric *fabric, unsigned flags);

static inline hiercoll_context *context_of(struct group *group)
{
    return ((struct api_group *)group)->context;
}

#endif
