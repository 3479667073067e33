/* Makes one of a thread's calls to the C library, to hwloc or to its host fail. */
#ifndef HC_TESTS_SAFETY_INJECT_H
#define HC_TESTS_SAFETY_INJECT_H

#include "hiercoll.h"

#include <stdatomic.h>

struct fault {
    long countdown;            /* the call that brings it to 0 fails */
    bool lasting;              /* and so does every later request for memory */
    const char *call;          /* that failed first, or NULL */
    atomic_bool exchange_lost; /* like a real host's, the exchange then fails on the other ranks */
};

/* For this thread; NULL ends it. */
void inject(struct fault *fault);

/* A host and an exchange whose calls can fail. */
struct faulty {
    struct fault *fault;
    hiercoll_host host;
    hiercoll_exchange exchange;
};

hiercoll_host faulty_host(struct faulty *self);
hiercoll_exchange faulty_exchange(struct faulty *self);

/* Allocations and mappings that have not been given back. */
long outstanding_allocations(void);

#endif
