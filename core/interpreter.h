/* Executes steps. It is a header so that the path of a small call is one function. */
#ifndef HC_CORE_INTERPRETER_H
#define HC_CORE_INTERPRETER_H

#include "core/context.h"
#include "core/log.h"
#include "transports/shm/heap.h"

enum {
    /* A smaller buffer is still in its core's own cache. Readers would take it from there, and
     * the next write to it would have to take it back: that costs more than a copy saves. */
    HC_BEYOND_CORE = 512 << 10,
    HC_CACHE_BYTES = 32 << 20, /* a large one, which about so many ranks share at most */
    HC_MOST_SHARERS = 8,
    /* Ranks that share cores have readers on their own, and pay for each wait for memory. */
    HC_LEAST_STREAMED_IN_A_CROWD = 16 << 10,
};

static_assert((int)HC_SLOTS == (int)HC_RING_SLOTS && HC_INDEX_LIMIT == 1 << HC_INDEX_BITS,
              "the transport has the ring that algorithms count on");

static inline void hc_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__("yield");
#endif
}

struct hc_frame {
    hiercoll_context *context;
    struct hc_lane *lane;
    /* The steps are a routine's. It is a constant, so the compiler drops what they never need. */
    bool bound;
};

HC_INLINE size_t hc_segment_of(struct hc_frame frame)
{
    return frame.bound ? 0 : frame.lane->segment;
}

/* False if the range is not one run of plain memory. */
HC_INLINE bool hc_locate(struct hc_frame frame, const struct hc_place *place, size_t bytes,
                         char **address)
{
    if (frame.bound) {
        *address = (char *)((uintptr_t)frame.lane->direct[place->role].base + place->offset);
        return true;
    }
    *address = hc_lane_direct(frame.lane, place, bytes);
    if (!HC_LIKELY(*address) && bytes)
        *address = hc_lane_address(&frame.context->executor, frame.lane, *place, bytes);
    return *address;
}

HC_INLINE void hc_move(const hc_copier *copier, char *to, const char *from, size_t bytes)
{
    if (bytes == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else if (bytes < HC_LEAST_BULK)
        memcpy(to, from, bytes);
    else
        (*copier)(to, from, bytes);
}

HC_INLINE bool hc_exceeds_cache(const hiercoll_context *context)
{
    size_t sharers = hc_min((size_t)context->runtime->neighbour_count, HC_MOST_SHARERS);
    const struct hc_job *job = context->executor.job;
    size_t other_side = hc_among(job->key.collective, HC_ALLTOALLS) ? job->bytes : job->longest;
    /* Up to about twice its size, a cache still keeps enough to pay. */
    return (job->bytes + other_side) * sharers >= 2 * (size_t)HC_CACHE_BYTES;
}

/* Storing a result that won't stay in the cache anyway would first read every line of it. */
HC_INLINE const hc_copier *hc_copier_for(const hiercoll_context *context,
                                         const struct hc_step *step)
{
    bool bypasses = step->bytes > HC_LONGEST_SHORT_MESSAGE && step->to.role == HC_OUT &&
                    hc_exceeds_cache(context) &&
                    context->executor.job->key.collective != HIERCOLL_BCAST;
    return bypasses ? &context->runtime->kernels->stream : &context->runtime->kernels->copy;
}

/* The functions below return whether their step is complete: false if it must wait, or failed. */
HC_INLINE bool hc_succeeded(struct hc_executor *executor, hiercoll_status status)
{
    if (HC_LIKELY(!status))
        return true;
    executor->status = status;
    return false;
}

HC_INLINE const char *hc_await_message(struct hc_frame frame, const struct hc_step *step)
{
    hiercoll_context *context = frame.context;
    struct hc_lane *lane = frame.lane;
    struct hc_channel *channel = &context->channel;
    uint64_t position = hc_position(hc_segment_of(frame), step->index);
    struct hc_channel_peer *peer =
        hc_channel_peer(channel, lane->phase->group->members[step->peer]);
    int ring = lane->phase->ring;
    uint64_t turn = hc_turn(channel, position);
    const struct hc_slot *slot = hc_peer_slot(peer, ring, turn);
    if (lane->listens && step->bytes <= HC_LONGEST_SHORT_MESSAGE)
        hc_channel_look_ahead(peer, ring, turn, step->bytes);
    for (unsigned looks = context->executor.patience;; looks--) {
        int error = 0;
        const char *payload = hc_channel_peek(channel, peer, slot, position, &error);
        if (payload)
            return payload + step->from.offset;
        if (error)
            context->executor.status = HC_FAIL(
                HIERCOLL_ERR_TRANSPORT, "can't map another rank's buffers: %s", strerror(error));
        if (!looks || error)
            return nullptr;
        hc_channel_watch_payload(slot, step->from.offset + step->bytes);
        hc_cpu_relax();
    }
}

/* Folds the operands that begin at `first`, or copies the only one. */
HC_INLINE bool hc_fold(struct hc_frame frame, const struct hc_step *first,
                       const struct hc_step *step, bool direct, char *memory)
{
    struct hc_executor *executor = &frame.context->executor;
    const struct hc_reducer *reducer = &executor->job->reducer;
    size_t count = (size_t)(step - first);
    if (HC_LIKELY(direct && count > 1))
        return hc_succeeded(
            executor, reducer->kernel(reducer, memory, executor->operands, count, step->bytes));
    if (!direct)
        return hc_succeeded(executor, hc_lane_fold(executor, frame.lane, first, count, memory,
                                                   step->to, step->bytes));
    if (step->bytes && memory != executor->operands[0])
        hc_move(&frame.context->runtime->kernels->copy, memory, executor->operands[0], step->bytes);
    return true;
}

struct hc_outgoing {
    size_t slot;
    uint64_t position, turn, grains;
    char *payload;
};

/* Takes the message's slot once its last readers are past it. */
HC_INLINE bool hc_claim(struct hc_frame frame, const struct hc_step *step,
                        struct hc_outgoing *message)
{
    struct hc_channel *channel = &frame.context->channel;
    const struct hc_phase *phase = frame.lane->phase;
    message->position = hc_position(hc_segment_of(frame), step->index);
    message->turn = hc_turn(channel, message->position);
    message->slot = hc_slot_number(channel->ring, phase->ring, message->turn);
    struct hc_slot_state *state = &channel->states[message->slot];
    for (unsigned looks = frame.context->executor.patience;
         !hc_channel_reusable(channel, &state->receipt); looks--) {
        if (!looks)
            return false;
        hc_cpu_relax();
    }
    bool all = step->peer == HC_EVERYONE;
    state->receipt = (struct hc_receipt){.call = channel->call,
                                         .position = message->position,
                                         .readers = phase->group->members + (all ? 0 : step->peer),
                                         .reader_count = all ? phase->group->size : 1,
                                         .ring = phase->ring};
    message->grains = HC_IN_SLOT;
    message->payload = hc_own_slot(channel, message->slot)->payload;
    return true;
}

HC_INLINE bool hc_make_room(hiercoll_context *context, struct hc_outgoing *message, size_t bytes)
{
    struct hc_channel *channel = &context->channel;
    if (bytes <= HC_SLOT_PAYLOAD)
        return true;
    if (hc_payload_end(bytes) <= channel->ring.slot_bytes) {
        message->payload += HC_LINE_BYTES - sizeof(struct hc_slot);
        message->grains = HC_IN_WIDE_SLOT;
        return true;
    }
    message->payload = hc_channel_block(channel, &channel->states[message->slot], bytes);
    if (!message->payload)
        return false; /* until readers make room, or hc_watch gives up */
    message->grains = hc_channel_grains(channel, message->payload);
    return true;
}

HC_INLINE size_t hc_least_lent(const struct hc_job *job, bool far)
{
    /* Another die gives lines back so slowly that only an alltoall, with its two buffers, gains. */
    if (far)
        return hc_among(job->key.collective, HC_ALLTOALLS) ? HC_CACHE_BYTES : SIZE_MAX;
    /* An allgather reads its input anyway, to copy its own block, so lending it saves less. */
    return hc_among(job->key.collective, HC_ALLGATHERS) ? HC_CACHE_BYTES / 4 : HC_BEYOND_CORE;
}

/* Points readers at the user's own buffer, if they can map it and this call never writes it. */
HC_INLINE bool hc_lend(hiercoll_context *context, const struct hc_step *step, const char *from,
                       struct hc_outgoing *message)
{
    const struct hc_job *job = context->executor.job;
    size_t offset = hc_heap_offset(context->channel.arena, from);
    if (offset >= HC_HEAP_BYTES || job->in_place ||
        (step->from.role != HC_IN && job->key.collective != HIERCOLL_BCAST))
        return false;
    memcpy(message->payload, &offset, sizeof offset);
    message->grains = HC_IN_HEAP;
    return context->channel.has_loans = context->channel.lending = true;
}

HC_INLINE bool hc_fill(struct hc_frame frame, const struct hc_step *step,
                       struct hc_outgoing *message)
{
    hiercoll_context *context = frame.context;
    struct hc_executor *executor = &context->executor;
    struct hc_channel *channel = &context->channel;
    char *from;
    bool plain = hc_locate(frame, &step->from, step->bytes, &from), far = false;
    if (step->bytes > HC_LONGEST_SHORT_MESSAGE &&
        (!channel->crowded || step->bytes >= HC_LEAST_STREAMED_IN_A_CROWD)) {
        far = hc_channel_is_far(channel, &channel->states[message->slot].receipt);
        if (plain && executor->job->bytes >= hc_least_lent(executor->job, far) &&
            hc_lend(context, step, from, message))
            return true;
    }
    if (!hc_make_room(context, message, step->bytes))
        return false;
    const hc_copier *copier = &context->runtime->kernels->share[far];
    if (!HC_LIKELY(plain))
        return hc_succeeded(executor, hc_lane_load_with(*copier, executor, frame.lane,
                                                        message->payload, step->from, step->bytes));
    hc_move(copier, message->payload, from, step->bytes);
    return true;
}

HC_INLINE bool hc_step_publish(struct hc_frame frame, const struct hc_step *step)
{
    hiercoll_context *context = frame.context;
    struct hc_outgoing message;
    if (frame.lane->phase->group->size == 1)
        return true;
    if (!hc_claim(frame, step, &message) || (step->bytes && !hc_fill(frame, step, &message)))
        return false;
    hc_channel_publish(&context->channel, message.slot, message.position, message.grains);
    if (context->executor.simple && step->bytes <= HC_LONGEST_SHORT_MESSAGE)
        hc_channel_warm(&context->channel, frame.lane->phase->ring, message.turn, step->bytes);
    return true;
}

HC_INLINE bool hc_step_read(struct hc_frame frame, const struct hc_step *step)
{
    struct hc_executor *executor = &frame.context->executor;
    char *to;
    bool plain = hc_locate(frame, &step->to, step->bytes, &to);
    const char *payload = hc_await_message(frame, step);
    if (!payload || !step->bytes)
        return payload;
    if (!plain)
        return hc_succeeded(executor,
                            hc_lane_store(executor, frame.lane, step->to, payload, step->bytes));
    hc_move(hc_copier_for(frame.context, step), to, payload, step->bytes);
    return true;
}

HC_INLINE bool hc_step_copy(struct hc_frame frame, const struct hc_step *step)
{
    struct hc_executor *executor = &frame.context->executor;
    char *to, *from;
    if (!hc_locate(frame, &step->to, step->bytes, &to) ||
        !hc_locate(frame, &step->from, step->bytes, &from))
        return hc_succeeded(executor,
                            hc_lane_copy(executor, frame.lane, step->to, step->from, step->bytes));
    if (to != from)
        hc_move(hc_copier_for(frame.context, step), to, from, step->bytes);
    return true;
}

/* A run of operands and the step that folds them. Returns that step, or NULL: the run then starts
 * over, which costs a look at the messages that had already come. */
HC_INLINE const struct hc_step *hc_steps_fold(struct hc_frame frame, const struct hc_step *first)
{
    hiercoll_context *context = frame.context;
    struct hc_executor *executor = &context->executor;
    const struct hc_step *step = first;
    bool direct = true;
    for (const void **operand = executor->operands;; step++, operand++) {
        if (step->kind == HC_OPERAND) {
            char *from;
            direct &= hc_locate(frame, &step->from, step->bytes, &from);
            *operand = from;
        } else if (step->kind != HC_READ_OPERAND) {
            break;
        } else if (!(*operand = hc_await_message(frame, step))) {
            return nullptr;
        }
    }
    if (HC_LIKELY(step->kind == HC_REDUCE)) {
        char *to;
        direct &= hc_locate(frame, &step->to, step->bytes, &to);
        return hc_fold(frame, first, step, direct, to) ? step : nullptr;
    }
    struct hc_outgoing message;
    if (!hc_claim(frame, step, &message) || !hc_make_room(context, &message, step->bytes) ||
        !hc_fold(frame, first, step, direct, message.payload))
        return nullptr;
    hc_channel_publish(&context->channel, message.slot, message.position, message.grains);
    return step;
}

HC_INLINE void hc_leave_phase(struct hc_frame frame)
{
    struct hc_lane *lane = frame.lane;
    if (lane->phase->group->shared && frame.context->channel.mailbox)
        hc_channel_release(&frame.context->channel, lane->phase->ring,
                           hc_position(lane->segment + 1, 0));
}

/* Runs the lane's steps as far as they go. True when all have begun. */
HC_INLINE bool hc_interpret(struct hc_frame frame)
{
    hiercoll_context *context = frame.context;
    struct hc_lane *lane = frame.lane;
    struct hc_executor *executor = &context->executor;
    const struct hc_step *step = lane->next, *end = lane->end;
    for (; step < end; step++) {
        bool complete = true;
        if (step->kind == HC_PUBLISH) {
            complete = hc_step_publish(frame, step);
        } else if (step->kind == HC_READ) {
            complete = hc_step_read(frame, step);
        } else if (step->kind == HC_OPERAND || step->kind == HC_READ_OPERAND) {
            const struct hc_step *last = hc_steps_fold(frame, step);
            complete = last;
            step = last ? last : step;
        } else if (step->kind == HC_COPY) {
            complete = hc_step_copy(frame, step);
        } else if (step->kind == HC_RELEASE) {
            if (context->channel.mailbox)
                hc_channel_release(&context->channel, lane->phase->ring,
                                   hc_position(hc_segment_of(frame), step->index) + 1);
        } else if (step->kind == HC_ENTER_PHASE) {
            hc_leave_phase(frame);
            lane->phase = &executor->plan->schedule.phase[step->peer];
        } else if (step->kind == HC_AWAIT_TRANSFERS) {
            complete = hc_transfers_finish(context, lane);
        } else {
            hc_transfer_begin(context, lane, step);
            complete = !executor->status;
        }
        if (!complete)
            break;
    }
    executor->moved |= step != lane->next;
    lane->next = step;
    return step == end;
}

#endif
