/* Executes steps. It is a header so that the path of a small call is one function. */
#ifndef HC_CORE_INTERPRETER_H
#define HC_CORE_INTERPRETER_H

#include "core/context.h"
#include "core/log.h"

#define HC_INLINE static inline __attribute__((always_inline))
#define HC_LIKELY(condition) __builtin_expect(!!(condition), 1)

_Static_assert((int)HC_SLOTS == (int)HC_RING_SLOTS && HC_INDEX_LIMIT == 1 << HC_INDEX_BITS,
               "the transport has the ring that algorithms count on");

static inline void hc_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__("yield");
#endif
}

/* The functions below return whether their step is complete: false if it must wait, or failed. */
HC_INLINE bool hc_succeeded(struct hc_executor *executor, hiercoll_status status)
{
    if (HC_LIKELY(!status))
        return true;
    executor->status = status;
    return false;
}

HC_INLINE const char *hc_await_message(hiercoll_context *context, const struct hc_lane *lane,
                                       const struct hc_step *step)
{
    struct hc_channel *channel = &context->channel;
    uint64_t position = hc_position(lane->segment, step->index);
    struct hc_channel_peer *peer =
        hc_channel_peer(channel, lane->phase->group->members[step->peer]);
    const struct hc_slot *slot =
        &peer->mailbox->slots[hc_slot_number(channel, lane->phase->ring, position)];
    for (unsigned looks = context->executor.patience;; looks--) {
        const char *payload = hc_channel_peek(channel, peer, slot, position);
        if (payload)
            return payload + step->from.offset;
        if (!looks)
            return NULL;
        hc_cpu_relax();
    }
}

/* Folds the operands that begin at `first`, or copies the only one. */
HC_INLINE bool hc_fold(struct hc_executor *executor, const struct hc_lane *lane,
                       const struct hc_step *first, const struct hc_step *step, bool direct,
                       char *memory)
{
    const struct hc_reducer *reducer = &executor->job->reducer;
    size_t count = (size_t)(step - first);
    if (HC_LIKELY(direct && memory && count > 1))
        return hc_succeeded(
            executor, reducer->kernel(reducer, memory, executor->operands, count, step->bytes));
    return hc_succeeded(executor,
                        hc_lane_fold(executor, lane, first, count, memory, step->to, step->bytes));
}

struct hc_outgoing {
    size_t slot;
    uint64_t position;
    char *payload, *block;
};

/* Takes the message's slot once its last readers are past it. */
HC_INLINE bool hc_claim(hiercoll_context *context, const struct hc_lane *lane,
                        const struct hc_step *step, struct hc_outgoing *message)
{
    struct hc_channel *channel = &context->channel;
    const struct hc_phase *phase = lane->phase;
    message->position = hc_position(lane->segment, step->index);
    message->slot = hc_slot_number(channel, phase->ring, message->position);
    struct hc_slot_state *state = &channel->states[message->slot];
    for (unsigned looks = context->executor.patience;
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
    message->block = NULL;
    message->payload = channel->mailbox->slots[message->slot].payload;
    if (step->bytes <= HC_SLOT_PAYLOAD)
        return true;
    message->payload = message->block = hc_channel_block(channel, state, step->bytes);
    return message->block ||
           hc_succeeded(&context->executor,
                        HC_FAIL(HIERCOLL_ERR_NO_MEMORY, "no shared memory is left for a message"));
}

HC_INLINE bool hc_step_publish(hiercoll_context *context, const struct hc_lane *lane,
                               const struct hc_step *step)
{
    struct hc_executor *executor = &context->executor;
    struct hc_outgoing message;
    if (lane->phase->group->size == 1)
        return true;
    if (!hc_claim(context, lane, step, &message))
        return false;
    if (step->bytes) {
        const char *from = hc_lane_direct(lane, &step->from, step->bytes);
        if (HC_LIKELY(from))
            memcpy(message.payload, from, step->bytes);
        else if (!hc_succeeded(executor, hc_lane_load(executor, lane, message.payload, step->from,
                                                      step->bytes)))
            return false;
    }
    hc_channel_publish(&context->channel, message.slot, message.position, message.block);
    return true;
}

HC_INLINE bool hc_step_read(hiercoll_context *context, const struct hc_lane *lane,
                            const struct hc_step *step)
{
    struct hc_executor *executor = &context->executor;
    char *to = hc_lane_direct(lane, &step->to, step->bytes);
    const char *payload = hc_await_message(context, lane, step);
    if (!payload || !step->bytes)
        return payload;
    if (!to)
        return hc_succeeded(executor,
                            hc_lane_store(executor, lane, step->to, payload, step->bytes));
    memcpy(to, payload, step->bytes);
    return true;
}

HC_INLINE bool hc_step_copy(struct hc_executor *executor, const struct hc_lane *lane,
                            const struct hc_step *step)
{
    char *to = hc_lane_direct(lane, &step->to, step->bytes);
    const char *from = hc_lane_direct(lane, &step->from, step->bytes);
    if (!to || !from)
        return hc_succeeded(executor,
                            hc_lane_copy(executor, lane, step->to, step->from, step->bytes));
    if (to != from)
        memmove(to, from, step->bytes);
    return true;
}

/* A run of operands and the step that folds them. Returns that step, or NULL: the run then starts
 * over, which costs a look at the messages that had already come. */
HC_INLINE const struct hc_step *hc_steps_fold(hiercoll_context *context, const struct hc_lane *lane,
                                              const struct hc_step *first)
{
    struct hc_executor *executor = &context->executor;
    const struct hc_step *step = first;
    bool direct = true;
    for (const void **operand = executor->operands;; step++, operand++) {
        if (step->kind == HC_OPERAND) {
            *operand = hc_lane_direct(lane, &step->from, step->bytes);
            direct &= *operand != NULL;
        } else if (step->kind != HC_READ_OPERAND) {
            break;
        } else if (!(*operand = hc_await_message(context, lane, step))) {
            return NULL;
        }
    }
    if (HC_LIKELY(step->kind == HC_REDUCE)) {
        char *to = hc_lane_direct(lane, &step->to, step->bytes);
        return hc_fold(executor, lane, first, step, direct, to) ? step : NULL;
    }
    struct hc_outgoing message;
    if (!hc_claim(context, lane, step, &message) ||
        !hc_fold(executor, lane, first, step, direct, message.payload))
        return NULL;
    hc_channel_publish(&context->channel, message.slot, message.position, message.block);
    return step;
}

HC_INLINE void hc_leave_phase(hiercoll_context *context, const struct hc_lane *lane)
{
    if (lane->phase->group->shared && context->channel.mailbox)
        hc_channel_release(&context->channel, lane->phase->ring, hc_position(lane->segment + 1, 0));
}

/* Runs the lane's steps as far as they go. True when all have begun. */
HC_INLINE bool hc_interpret(hiercoll_context *context, struct hc_lane *lane)
{
    struct hc_executor *executor = &context->executor;
    const struct hc_step *step = lane->next, *end = lane->end;
    for (; step < end; step++) {
        bool complete = true;
        if (step->kind == HC_PUBLISH) {
            complete = hc_step_publish(context, lane, step);
        } else if (step->kind == HC_READ) {
            complete = hc_step_read(context, lane, step);
        } else if (step->kind == HC_OPERAND || step->kind == HC_READ_OPERAND) {
            const struct hc_step *last = hc_steps_fold(context, lane, step);
            complete = last;
            step = last ? last : step;
        } else if (step->kind == HC_COPY) {
            complete = hc_step_copy(executor, lane, step);
        } else if (step->kind == HC_RELEASE) {
            if (context->channel.mailbox)
                hc_channel_release(&context->channel, lane->phase->ring,
                                   hc_position(lane->segment, step->index) + 1);
        } else if (step->kind == HC_ENTER_PHASE) {
            hc_leave_phase(context, lane);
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
