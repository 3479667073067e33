/* The step vocabulary: everything that an algorithm can say.
 *
 * The steps of a round begin in order. Network steps only start a transfer, and the round ends when
 * all of them are complete, so no other step of the round may write what they read or touch what
 * they write. Every other step is complete before the next begins.
 *
 * Peers are numbered within the phase's group. Sizes are bytes of the packed stream. */
#ifndef HC_ALGORITHMS_STEPS_H
#define HC_ALGORITHMS_STEPS_H

#include <stddef.h>
#include <stdint.h>

enum hc_role { HC_IN, HC_OUT, HC_SCRATCH, HC_ROLES };

/* IN and OUT are rows of blocks: one block, or one per rank, as the collective has it. A range
 * begins `offset` bytes after the start of `block`, runs on through the following blocks, and wraps
 * from the last block to the first. SCRATCH is a single block. */
struct hc_place {
    size_t offset;
    int block;
    enum hc_role role;
};

enum hc_step_kind {
    HC_SEND,              /* from -> peer */
    HC_RECEIVE,           /* peer -> to */
    HC_RECEIVE_REDUCE,    /* to = peer op from, or from op peer */
    HC_MULTICAST,         /* from -> every other member; once in a round at most */
    HC_RECEIVE_MULTICAST, /* peer's multicast -> to */
    HC_COPY,              /* from -> to; nothing happens if they are the same memory */
    HC_OPERAND,           /* from is the next operand */
    HC_REDUCE,            /* to = the operands, folded from the left; it may be one of them */
    HC_PUBLISH,           /* from -> my shared message `index`, for peer to read */
    HC_PUBLISH_REDUCED,   /* the folded operands -> my shared message `index` */
    HC_READ,              /* peer's message `index`, at from.offset -> to */
    HC_READ_OPERAND,      /* peer's message `index`, at from.offset, is the next operand */
    HC_RELEASE,           /* I will read no message numbered `index` or lower any more */
};

enum hc_order { HC_PEER_FIRST, HC_PEER_LAST };

enum {
    HC_EVERYONE = -1, /* as the reader of a message */
    /* Message i reuses the slot of message i - HC_RING_SLOTS, so publishing it waits until that
     * one's readers have released it. The end of a phase releases everything. */
    HC_RING_SLOTS = 16,
    HC_INDEX_LIMIT = 1 << 16, /* messages per phase and segment, published in rising order */
};

struct hc_step {
    uint8_t kind;  /* enum hc_step_kind */
    uint8_t order; /* enum hc_order */
    uint16_t index;
    int peer;
    size_t bytes;
    struct hc_place to, from;
};

static inline bool hc_step_sends(const struct hc_step *step)
{
    return step->kind == HC_SEND || step->kind == HC_MULTICAST;
}

static inline bool hc_step_is_multicast(const struct hc_step *step)
{
    return step->kind == HC_MULTICAST || step->kind == HC_RECEIVE_MULTICAST;
}

/* The most steps in one round. `sharing` is the group's size in shared memory, and otherwise 0. */
static inline size_t hc_round_capacity(int sharing) { return 64 + 4 * (size_t)sharing; }

/* Sends to one peer must follow each other in a round, and so must receives from one peer. They
 * match in order, with equal sizes. An empty send or message is still a signal. */
struct hc_round {
    struct hc_step *steps;
    size_t count;
};

static inline struct hc_place hc_at(struct hc_place place, size_t offset)
{
    place.offset += offset;
    return place;
}

static inline void hc_emit(struct hc_round *round, struct hc_step step)
{
    round->steps[round->count++] = step;
}

static inline void hc_send(struct hc_round *round, int peer, struct hc_place from, size_t bytes)
{
    hc_emit(round, (struct hc_step){.kind = HC_SEND, .peer = peer, .from = from, .bytes = bytes});
}

static inline void hc_receive(struct hc_round *round, int peer, struct hc_place to, size_t bytes)
{
    hc_emit(round, (struct hc_step){.kind = HC_RECEIVE, .peer = peer, .to = to, .bytes = bytes});
}

static inline void hc_receive_reduce(struct hc_round *round, int peer, enum hc_order order,
                                     struct hc_place to, struct hc_place mine, size_t bytes)
{
    hc_emit(round, (struct hc_step){.kind = HC_RECEIVE_REDUCE,
                                    .order = order,
                                    .peer = peer,
                                    .to = to,
                                    .from = mine,
                                    .bytes = bytes});
}

static inline void hc_multicast(struct hc_round *round, struct hc_place from, size_t bytes)
{
    hc_emit(round, (struct hc_step){
                       .kind = HC_MULTICAST, .peer = HC_EVERYONE, .from = from, .bytes = bytes});
}

static inline void hc_receive_multicast(struct hc_round *round, int peer, struct hc_place to,
                                        size_t bytes)
{
    hc_emit(round,
            (struct hc_step){.kind = HC_RECEIVE_MULTICAST, .peer = peer, .to = to, .bytes = bytes});
}

static inline void hc_copy(struct hc_round *round, struct hc_place to, struct hc_place from,
                           size_t bytes)
{
    hc_emit(round, (struct hc_step){.kind = HC_COPY, .to = to, .from = from, .bytes = bytes});
}

/* The operands of a fold come right before the step that folds them, all of one size. */
static inline void hc_operand(struct hc_round *round, struct hc_place from, size_t bytes)
{
    hc_emit(round, (struct hc_step){.kind = HC_OPERAND, .from = from, .bytes = bytes});
}

static inline void hc_read_operand(struct hc_round *round, int peer, unsigned index, size_t offset,
                                   size_t bytes)
{
    hc_emit(round, (struct hc_step){.kind = HC_READ_OPERAND,
                                    .peer = peer,
                                    .index = (uint16_t)index,
                                    .from.offset = offset,
                                    .bytes = bytes});
}

static inline void hc_reduce(struct hc_round *round, struct hc_place to, size_t bytes)
{
    hc_emit(round, (struct hc_step){.kind = HC_REDUCE, .to = to, .bytes = bytes});
}

static inline void hc_publish_reduced(struct hc_round *round, int reader, unsigned index,
                                      size_t bytes)
{
    hc_emit(round, (struct hc_step){.kind = HC_PUBLISH_REDUCED,
                                    .peer = reader,
                                    .index = (uint16_t)index,
                                    .bytes = bytes});
}

static inline void hc_publish(struct hc_round *round, int reader, unsigned index,
                              struct hc_place from, size_t bytes)
{
    hc_emit(round, (struct hc_step){.kind = HC_PUBLISH,
                                    .peer = reader,
                                    .index = (uint16_t)index,
                                    .from = from,
                                    .bytes = bytes});
}

static inline void hc_read(struct hc_round *round, int peer, unsigned index, size_t offset,
                           struct hc_place to, size_t bytes)
{
    hc_emit(round, (struct hc_step){.kind = HC_READ,
                                    .peer = peer,
                                    .index = (uint16_t)index,
                                    .from.offset = offset,
                                    .to = to,
                                    .bytes = bytes});
}

static inline void hc_release(struct hc_round *round, unsigned index)
{
    hc_emit(round, (struct hc_step){.kind = HC_RELEASE, .index = (uint16_t)index});
}

#endif
