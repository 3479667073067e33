/* What the tests need of the system under test. One back end calls hiercoll's C API, the other
 * plain MPI. Both describe a call as a hiercoll_call; the MPI one gives the opaque handles its own
 * meaning and links no hiercoll. Every function fails the test on an error. */
#ifndef HC_TESTS_COLLECTIVES_BACKEND_H
#define HC_TESTS_COLLECTIVES_BACKEND_H

#include "hiercoll.h"
#include "tests/collectives/layout.h"
#include "tests/collectives/region.h"

enum mode { BLOCKING, NONBLOCKING, PERSISTENT, MODES };

struct group {
    int rank, size;
    bool has_messages;        /* message_* can be used */
    bool has_threads;         /* different groups can be used on different threads */
    bool is_slow;             /* the host's own calls cost time slices, so make few */
    bool host_lacks_hook;     /* so it runs the nonblocking calls that would need one */
    struct allocator special; /* optional: memory that other ranks can read where it lies */
    /* The rest is the back end's. */
};

/* Colors are not negative. A group is one block from malloc, which group_free also frees. */
struct group *group_split(struct group *parent, int color, int key);
struct group *group_dup(struct group *parent);
void group_free(struct group *group);

struct backend {
    bool reduces_derived_types; /* with predefined ops */
    bool has_large_counts;
    bool has_host; /* which runs the persistent calls that move no data */
    bool (*has_element)(enum element element);
};

extern const struct backend backend;

/* `alias` picks among the names for a leaf's type, of those that allow `op`; a user's op allows
 * all. The layout must last as long as any call that uses the type, though the handle need not. */
const hiercoll_type *type_create(const struct layout *layout, unsigned alias, enum op op);
void type_free(const hiercoll_type *type);

/* Must last as long as any call that uses the op. */
struct operation {
    enum op op;
    const struct layout *layout;
    int slot; /* the back end's */
};

const hiercoll_op *op_create(struct operation *operation);
void op_free(const hiercoll_op *op);
/* Once no call uses it. */
void op_forget(struct operation *operation);

struct request;

/* Gives NULL for a blocking call, and an inactive request for a persistent one. `spelling` picks
 * among equal ways to make and to complete the call. */
struct request *call_make(struct group *group, const hiercoll_call *call, enum mode mode,
                          unsigned spelling);
void request_restart(struct request *request);
bool request_test(struct request *request);
void request_wait(struct request *request);
void request_free(struct request *request);

/* The host's own point to point. */
struct message;
struct message *message_send(struct group *group, int to, const void *data, size_t bytes);
struct message *message_receive(struct group *group, int from, void *data, size_t bytes);
void message_wait(struct message *message);
void message_receive_blocking(struct group *group, int from, void *data, size_t bytes);

#endif
