#include "tests/collectives/trial.h"

#include "tests/collectives/pattern.h"
#include "tests/support/watch.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define DECOY ((void *)0x1000)

enum { PATIENCE = 60 }; /* seconds for a step, plus one for every two million elements */

struct trial {
    struct spec spec;
    const struct collective_info *info;
    struct group *group; /* may be freed once the call has started */
    int rank, size;
    bool in_place;             /* on this rank */
    struct side send, receive; /* with no blocks where this rank has no such buffer */
    struct operation operation;
    hiercoll_call call;
    bool has_handles;
    struct request *request;
    unsigned run, spelling;
    char *description;
};

static thread_local char context[2048];
static atomic_size_t tally[HIERCOLL_COLLECTIVE_COUNT][MODES];

void trial_set_context(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    test_note("%s", context);
    test_watch(PATIENCE);
}

const char *trial_context(void) { return context; }

static void watch(const struct trial *trial)
{
    test_watch(PATIENCE + (unsigned)(trial->spec.count >> 21));
}

static void announce(const struct trial *trial, const char *step)
{
    test_note("%s\n  %s run %u: %s", context, step, trial->run, trial->description);
    watch(trial);
}

static void describe(struct trial *trial)
{
    size_t length;
    FILE *text = open_memstream(&trial->description, &length);
    REQUIRE(text != nullptr);
    spec_print(text, &trial->spec);
    fprintf(text, "; rank %d of %d", trial->rank, trial->size);
    for (const struct side *side = &trial->send; side;
         side = side == &trial->send ? &trial->receive : nullptr)
        if (side->blocks) {
            fprintf(text, "\n  %s:", side == &trial->send ? "send" : "receive");
            side_print(text, side);
        }
    fclose(text);
}

/* ---- Buffers ---- */

static bool is_root(const struct trial *trial) { return trial->rank == trial->spec.root; }

/* A reduce-scatter in place leaves its result at the start of its input. */
static bool overlays(const struct trial *trial)
{
    return trial->in_place && trial->info->reduces && trial->info->personal;
}

static bool lacks_result(const struct trial *trial)
{
    return trial->spec.collective == HIERCOLL_EXSCAN && trial->rank == 0;
}

static void draw_sides(struct trial *trial)
{
    const struct collective_info *info = trial->info;
    bool sends = info->send && (!info->root_sends || is_root(trial));
    bool receives = info->receive && (!info->root_receives || is_root(trial));
    trial->in_place = trial->spec.in_place && sends && receives;
    if (trial->in_place && info->root_sends)
        receives = false;
    else if (trial->in_place && !overlays(trial))
        sends = false;
    if (sends)
        side_draw(&trial->send, &trial->spec, trial->group, true);
    if (receives)
        side_draw(&trial->receive, &trial->spec, trial->group, false);
}

static void allocate_sides(struct trial *trial)
{
    struct side *send = &trial->send, *receive = &trial->receive;
    if (send->blocks)
        side_allocate(send, &trial->spec, trial->rank, true);
    if (overlays(trial))
        receive->data = send->data;
    else if (receive->blocks)
        side_allocate(receive, &trial->spec, trial->rank, false);
    /* A reduction has one type for both sides, so only one of them can be at the null address. */
    if (send->style == ABSOLUTE)
        side_shift(send, trial->info->reduces && receive->blocks ? receive->data : send->data);
    if (receive->style == ABSOLUTE)
        side_shift(receive, receive->data);
}

/* ---- Arguments ---- */

static bool is_empty(const struct side *side)
{
    for (int block = 0; block < side->blocks; block++)
        if (side->counts[block])
            return false;
    return true;
}

static hiercoll_buffer buffer_of(const struct trial *trial, struct side *side, enum blocks kind)
{
    const struct spec *spec = &trial->spec;
    if (!side->blocks)
        return spec->ignored == NULLS ? (hiercoll_buffer){}
                                      : (hiercoll_buffer){.data = DECOY, .count = 7777};
    for (int i = 0; i < side->layout_count; i++)
        side->types[i] = type_create(side->layouts[i], (unsigned)(spec->seed >> 32),
                                     trial->info->reduces ? spec->op : BLEND);
    hiercoll_buffer buffer = {.data = (void *)side->data, .type = side->types[0]};
    if (kind == VARIED_BLOCKS) {
        buffer.counts = side->counts;
        buffer.displacements = side->displacements;
    } else {
        buffer.count = side->counts[0];
    }
    if (side->in_bytes) {
        buffer.type = nullptr;
        buffer.types = side->types;
    }
    /* Open MPI refuses a reduction whose buffers are equal, even if both are null. */
    bool may_be_null = !trial->in_place && !(trial->info->reduces && side == &trial->send);
    if (spec->ignored == NULLS && is_empty(side) && may_be_null)
        buffer.data = nullptr;
    return buffer;
}

static void add_reduction(struct trial *trial)
{
    hiercoll_call *call = &trial->call;
    const struct side *side = trial->send.blocks ? &trial->send : &trial->receive;
    call->receive.type = side->types[0];
    call->receive.count = trial->info->varies ? 0 : side->counts[0];
    call->receive.counts = trial->info->varies ? side->counts : nullptr;
    call->send = (hiercoll_buffer){.data = call->send.data};
    if (lacks_result(trial) && !trial->in_place && trial->spec.ignored == NULLS)
        call->receive.data = nullptr;
    trial->operation = (struct operation){.op = trial->spec.op, .layout = side->layouts[0]};
    call->op = op_create(&trial->operation);
}

static void create_handles(struct trial *trial)
{
    hiercoll_call *call = &trial->call;
    *call = (hiercoll_call){.collective = trial->spec.collective,
                            .root = has_root(trial->spec.collective) ? trial->spec.root : 0,
                            .send = buffer_of(trial, &trial->send, trial->info->send),
                            .receive = buffer_of(trial, &trial->receive, trial->info->receive)};
    if (trial->info->reduces)
        add_reduction(trial);
    if (trial->in_place)
        (trial->info->root_sends ? &call->receive : &call->send)->data = HIERCOLL_IN_PLACE;
    trial->has_handles = true;
}

static void free_handles(struct trial *trial)
{
    if (!trial->has_handles)
        return;
    for (int i = 0; i < trial->send.layout_count; i++)
        type_free(trial->send.types[i]);
    for (int i = 0; i < trial->receive.layout_count; i++)
        type_free(trial->receive.types[i]);
    if (trial->call.op)
        op_free(trial->call.op);
    trial->has_handles = false;
}

/* ---- Contents ---- */

static void input_of(const struct trial *trial, struct pattern *pattern, int from, int to)
{
    pattern_of_input(pattern, &trial->spec, trial->size, trial->run, from, to);
}

static bool is_bcast_root(const struct trial *trial)
{
    return trial->spec.collective == HIERCOLL_BCAST && is_root(trial);
}

static void protect_inputs(const struct trial *trial, bool protect)
{
    if (!overlays(trial))
        region_set_writable(&trial->send.region, !protect);
    if (is_bcast_root(trial))
        region_set_writable(&trial->receive.region, !protect);
}

static void write_inputs(const struct trial *trial)
{
    struct pattern pattern;
    int rank = trial->rank;
    bool in_receive = !trial->send.blocks && (trial->in_place || is_bcast_root(trial));
    const struct side *side = in_receive ? &trial->receive : &trial->send;
    for (int block = 0; block < side->blocks; block++) {
        if (side->blocks > 1 && !trial->info->personal && block != rank)
            continue;
        input_of(trial, &pattern, rank, block);
        pattern_write(&pattern, side, block);
    }
}

static void check_result(const struct trial *trial, int block)
{
    struct pattern pattern;
    int rank = trial->rank, size = trial->size;
    hiercoll_collective collective = trial->spec.collective;
    if (lacks_result(trial))
        input_of(trial, &pattern, rank, rank);
    else if (!trial->info->reduces)
        input_of(trial, &pattern, trial->info->receive == ONE_BLOCK ? trial->spec.root : block,
                 rank);
    else
        pattern_of_result(&pattern, &trial->spec, size, trial->run,
                          collective == HIERCOLL_SCAN     ? rank + 1
                          : collective == HIERCOLL_EXSCAN ? rank
                                                          : size,
                          rank);
    pattern_check(&pattern, &trial->receive, block, "wrong result");
}

static void wipe_run(void *filler, unsigned char *bytes, size_t length)
{
    memset(bytes, *(const unsigned char *)filler, length);
}

/* With the first `blocks` overwritten by filler, any other byte is one that was not to be written.
 */
static void check_gaps(struct side *side, int blocks, const char *name)
{
    if (!side->region.start)
        return;
    for (int block = 0; block < blocks; block++)
        side_walk(side, block, wipe_run, &side->region.filler);
    const unsigned char *stray = region_find_stray(&side->region);
    if (stray)
        test_fail("a gap or guard of the %s buffer was written: 0x%02x for 0x%02x at byte %td",
                  name, *stray, side->region.filler, stray - side->region.data);
}

static void check(struct trial *trial)
{
    int results = lacks_result(trial) && !trial->in_place ? 0 : trial->receive.blocks;
    for (int block = 0; block < results; block++)
        check_result(trial, block);
    for (int block = 0; block < trial->send.blocks && !overlays(trial); block++) {
        struct pattern pattern;
        input_of(trial, &pattern, trial->rank, block);
        pattern_check(&pattern, &trial->send, block, "the input was changed");
    }
    check_gaps(&trial->send, trial->send.blocks, "send");
    check_gaps(&trial->receive, results, "receive");
}

/* ---- Life cycle ---- */

static void make_call(struct trial *trial)
{
    if (!trial->has_handles)
        create_handles(trial);
    trial->request = call_make(trial->group, &trial->call, trial->spec.mode, trial->spelling);
    if (trial->spec.free_early)
        free_handles(trial);
}

/* Hosts have faults of their own with unusual arguments, so what they must run is kept plain. */
static struct spec tamed(struct spec spec, const struct group *group)
{
    if (group->host_lacks_hook && collectives[spec.collective].reduces && op_is_users(spec.op) &&
        spec.mode != BLOCKING) {
        spec.derived = spec.fenced = spec.free_early = false;
        spec.ignored = DECOYS;
        if (spec.mode == PERSISTENT) /* the host mixes up those that start in different orders */
            spec.op = SUM;
        spec.element = spec.op == MULTIPLY ? MATRIX : UINT32;
    }
    if (backend.has_host && spec.mode == PERSISTENT &&
        (!spec.count || spec.collective == HIERCOLL_ALLGATHERV))
        spec.empty_types = false;
    return spec;
}

struct trial *trial_create(struct group *group, const struct spec *spec)
{
    struct trial *trial = test_allocate(1, sizeof *trial);
    struct random random = random_for(spec->seed, (uint64_t)group->rank, UINT32_MAX);
    *trial = (struct trial){.spec = tamed(*spec, group),
                            .info = &collectives[spec->collective],
                            .group = group,
                            .rank = group->rank,
                            .size = group->size,
                            .spelling = (unsigned)random_next(&random)};
    watch(trial);
    draw_sides(trial);
    allocate_sides(trial);
    describe(trial);
    announce(trial, "preparing");
    if (spec->mode == PERSISTENT)
        make_call(trial);
    return trial;
}

void trial_start(struct trial *trial)
{
    const struct spec *spec = &trial->spec;
    trial->run++;
    announce(trial, "starting");
    write_inputs(trial);
    protect_inputs(trial, true);
    if (spec->mode == PERSISTENT)
        request_restart(trial->request);
    else
        make_call(trial);
    /* A persistent call that was declined is reported once, however often it restarts. */
    if (trial->size > 1 && (spec->mode != PERSISTENT || trial->run == 1) &&
        (spec->collective == HIERCOLL_BARRIER || spec_count(spec, trial->size, 0, 0) > 0))
        tally[spec->collective][spec->mode]++;
}

bool trial_test(struct trial *trial) { return !trial->request || request_test(trial->request); }

void trial_finish(struct trial *trial)
{
    announce(trial, "finishing");
    if (trial->request)
        request_wait(trial->request);
    if (trial->spec.mode == NONBLOCKING) {
        request_free(trial->request);
        trial->request = nullptr;
    }
    if (trial->spec.mode != PERSISTENT && !trial->has_handles)
        op_forget(&trial->operation);
    protect_inputs(trial, false);
    check(trial);
}

void trial_destroy(struct trial *trial)
{
    if (trial->request)
        request_free(trial->request);
    free_handles(trial);
    op_forget(&trial->operation);
    side_destroy(&trial->send);
    side_destroy(&trial->receive);
    free(trial->description);
    free(trial);
    test_note("%s", context);
}

void trial_run(struct group *group, const struct spec *spec)
{
    struct trial *trial = trial_create(group, spec);
    trial_start(trial);
    trial_finish(trial);
    trial_destroy(trial);
}

void trial_print_tally(FILE *to)
{
    const char *separator = "";
    fputc('{', to);
    for (int collective = 0; collective < HIERCOLL_COLLECTIVE_COUNT; collective++)
        for (int mode = 0; mode < MODES; mode++) {
            if (tally[collective][mode] == 0)
                continue;
            fprintf(to, "%s\"%s%s%s\": %zu", separator, mode == NONBLOCKING ? "i" : "",
                    collectives[collective].name, mode == PERSISTENT ? "_init" : "",
                    (size_t)tally[collective][mode]);
            separator = ", ";
        }
    fputs("}\n", to);
}
