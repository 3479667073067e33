/* An in-memory host for ranks that are threads: point to point, and an exchange on top of it. */
#ifndef HC_TESTS_SUPPORT_FABRIC_H
#define HC_TESTS_SUPPORT_FABRIC_H

#include "hiercoll.h"

struct fabric;

/* Unbuffered, a message moves only once its receive is posted and its sender then drives the host:
 * the least that MPI promises. */
struct fabric *fabric_create(int ranks, bool unbuffered);
/* Returns how many sends and receives were never matched. */
size_t fabric_destroy(struct fabric *fabric);

/* Thread-safe. Tags from HIERCOLL_TAG_LIMIT up are free for a test's own messages. */
hiercoll_host fabric_host(struct fabric *fabric, int rank);
/* If the transfer has no match yet, those queued behind it for its peer and tag never get one. */
void fabric_cut(const hiercoll_host *host, const void *pending);
/* The bytes that `rank` has sent with hiercoll's tags. */
size_t fabric_bytes_sent(struct fabric *fabric, int rank);

/* One member's view of a group. Groups whose exchanges may overlap need different ids. */
struct fabric_group {
    struct fabric *fabric;
    int rank, size, id; /* `rank` is the fabric's */
    const int *members; /* NULL for all ranks in order */
    bool blocking;      /* never leaves the exchange pending */
};

hiercoll_exchange fabric_exchange(struct fabric_group *group);

#endif
