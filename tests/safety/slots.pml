/* The slot protocol of transports/shm/channel.h, for spin. Each load and store is a step of its
 * own, under sequential consistency, which the code's acquire and release pairs stand in for.
 *
 * A writer sends messages through a ring of two slots to readers 0 and 1, who read or skip each one
 * as they please. Then the context ends. Reader 0 takes its mailbox to some other context, and the
 * writer takes its own to a context with reader 2, whose mailbox is new. At some point another
 * thread of the writer's tries to take a block back, and overwrites it.
 *
 * It is checked that a reader gets what was sent, that a block is the writer's while it is written,
 * and that everyone finishes. check-slots runs it. */
#define MOST_CALLS 4
#define SLOTS 2
#define LATER 2 /* the reader in the second context */

#define CALL_BEFORE_LABEL 1
#define MARK_OFF_BY_ONE 2
#define MARK_CLEARED_LATE 3
#define CALLS_START_OVER 4
#define CLOSED_UNDRAINED 5
#define TAKEN_BACK_UNREAD 6
#define TAKEN_BACK_UNPUBLISHED 7
#define CALL_NOT_COMPARED 8

#define SLOT(call, position) ((call + position) % SLOTS)
#define DATA(call, position) (call * 4 + position + 1)
#define IS_PAST(r, c, p) (mark[r].call > c || (mark[r].call == c && mark[r].released > p))

typedef Slot { byte call, position, payload; bit in_block };
typedef Mark { byte call, released };
typedef Receipt { byte call, position, first, end }; /* the readers are first to end - 1 */

/* From the environment, so that the verifier is compiled once */
byte CALLS, READERS; /* in the first context */
bit TAKES_BACK;      /* the other thread runs */
byte MISTAKE;        /* 0, or one of those above */

Slot slot[SLOTS];
Mark mark[3];
Receipt receipt[SLOTS], block_receipt[SLOTS];
byte block[SLOTS];
bit held[SLOTS], locked;
byte messages[MOST_CALLS + 1]; /* in each call; more than SLOTS wrap around */
byte later_call;          /* the second context's first, once the cards are exchanged */

/* hc_mailbox_is_past */
inline look(who, its_call, its_position, got) {
    got = mark[who].call;
    atomic {
        past = got > its_call ||
               (got == its_call && mark[who].released + (MISTAKE == MARK_OFF_BY_ONE) > its_position)
    }
}

/* hc_channel_reusable. Waiting for the answer to be yes stands for polling. */
inline await_readers() {
    r = receipt[s].first;
    do
    :: r >= receipt[s].end -> break
    :: r < receipt[s].end && reached[r] > receipt[s].call -> r++
    :: r < receipt[s].end && reached[r] <= receipt[s].call ->
        look(r, receipt[s].call, receipt[s].position, reached[r]);
        if
        :: atomic { past -> r++; past = 0 }
        :: else -> IS_PAST(r, receipt[s].call, receipt[s].position)
        fi
    od;
    r = 0
}

inline write_call(count, from, to) {
    for (position : 0 .. count - 1) {
        s = SLOT(call, position);
        await_readers();
        d_step {
            receipt[s].call = call; receipt[s].position = position;
            receipt[s].first = from; receipt[s].end = to
        }
        if
        :: atomic { in_block = 0; slot[s].payload = DATA(call, position); block[s] = 0 }
        :: atomic {
               !locked -> in_block = 1;
               if
               :: TAKES_BACK ->
                   held[s] = 1;
                   block_receipt[s].call = call; block_receipt[s].position = position;
                   block_receipt[s].first = from; block_receipt[s].end = to
               :: else
               fi
           }
           d_step { assert(held[s] || !TAKES_BACK); block[s] = DATA(call, position); slot[s].payload = 0 }
        fi;
        atomic { if :: MISTAKE == CALL_BEFORE_LABEL -> slot[s].call = call :: else fi }
        d_step { slot[s].position = position; slot[s].in_block = in_block; in_block = 0 }
        slot[s].call = call
    }
    call++
}

proctype Writer() {
    byte call = 1, position, s, r, reached[3], number;
    bit past, in_block;
    for (number : 0 .. CALLS - 1) {
        write_call(messages[number], 0, READERS)
    }
    for (s : 0 .. SLOTS - 1) { /* hc_channel_drained, then hc_channel_close */
        if :: MISTAKE != CLOSED_UNDRAINED -> await_readers() :: else fi;
        atomic { !locked -> held[s] = 0; block[s] = 0; receipt[s].first = 0; receipt[s].end = 0 }
    }
    atomic { call = (MISTAKE == CALLS_START_OVER -> 1 : call + 1); later_call = call }
    write_call(messages[CALLS], LATER, LATER + 1)
}

inline read_call(count) {
    for (position : 0 .. count - 1) {
        s = SLOT(call, position);
        if
        :: skip
        :: true ->
            do /* hc_channel_peek */
            :: slot[s].call == call || MISTAKE == CALL_NOT_COMPARED ->
                if
                :: atomic { slot[s].position == position -> in_block = slot[s].in_block; break }
                :: atomic { slot[s].position != position -> skip }
                   slot[s].call == call && slot[s].position == position
                fi
            od;
            atomic {
                assert((in_block -> block[s] : slot[s].payload) == DATA(call, position));
                in_block = 0
            }
        fi;
        if /* a release may be left out unless the ring needs it */
        :: mark[me].released = position + 1
        :: position + SLOTS >= count
        fi
    }
    atomic { if :: MISTAKE != MARK_CLEARED_LATE -> mark[me].released = 0 :: else fi }
    atomic { call++; mark[me].call = call }
    atomic { if :: MISTAKE == MARK_CLEARED_LATE -> mark[me].released = 0 :: else fi }
}

proctype Reader(byte me) {
    byte call = 1, position, s, number;
    bit in_block;
    mark[me].call = call;
    for (number : 0 .. CALLS - 1) {
        read_call(messages[number])
    }
    if
    :: me == 0 -> mark[me].call = call + 1; mark[me].released = 1
    :: else
    fi
}

proctype LaterReader(byte me) {
    byte call, position, s;
    bit in_block;
    atomic { later_call -> call = later_call; mark[me].call = call }
    read_call(messages[CALLS])
}

/* take_back_read_blocks: one attempt, on either block, at any moment */
proctype OtherThread() {
    byte s, r, seen;
    bit past;
end:
    atomic {
        held[0] || held[1] -> locked = 1; past = 1;
        if :: held[0] -> s = 0 :: held[1] -> s = 1 fi;
        r = (MISTAKE == TAKEN_BACK_UNREAD -> block_receipt[s].end : block_receipt[s].first)
    }
    do
    :: past && r < block_receipt[s].end ->
        look(r, block_receipt[s].call, block_receipt[s].position, seen);
        r++
    :: else -> break
    od;
    seen = slot[s].call;
    atomic {
        if
        :: past && (MISTAKE == TAKEN_BACK_UNPUBLISHED || seen > block_receipt[s].call ||
                    (seen == block_receipt[s].call &&
                     slot[s].position >= block_receipt[s].position)) ->
            held[s] = 0; block[s] = 0
        :: else
        fi;
        locked = 0; s = 0; r = 0; seen = 0; past = 0
    }
}

init {
    byte number;
    atomic {
        c_code {
            now.CALLS = atoi(getenv("CALLS"));
            now.READERS = atoi(getenv("READERS"));
            now.TAKES_BACK = atoi(getenv("TAKES_BACK"));
            now.MISTAKE = atoi(getenv("MISTAKE"));
        };
        for (number : 0 .. CALLS - 1) {
            if :: messages[number] = 1 :: messages[number] = 2 :: messages[number] = 3 fi
        }
        messages[CALLS] = SLOTS;
        run Writer();
        run Reader(0);
        if :: READERS == 2 -> run Reader(1) :: else fi;
        run LaterReader(LATER);
        if :: TAKES_BACK -> run OtherThread() :: else fi
    }
}
