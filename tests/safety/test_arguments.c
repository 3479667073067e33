/* Bad arguments to the public functions, and the limits of docs/limits.md. */
#include "core/context.h"
#include "tests/safety/observe.h"
#include "tests/safety/work.h"
#include "tests/support/job.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

enum { MOST_CONTEXTS = 32767, MOST_RANKS = 1 << 20 };

#define REFUSED(call) (messages_forget(), refused(call, #call))

static void refused(hiercoll_status status, const char *call)
{
    if (status != HIERCOLL_ERR_ARGUMENT && status != HIERCOLL_ERR_LIMIT)
        test_fail("%s gave: %s", call, hiercoll_status_string(status));
    require_messages(1, "");
}

static int never_exchange(void *, const void *, void *, size_t, void **)
{
    test_fail("a refused call reached the exchange");
}

TEST(runtimes)
{
    const hiercoll_runtime_options good = {sizeof good, 0, 2, .exchange.allgather = never_exchange};
    hiercoll_runtime_options bad[] = {good, good, good, good, good, good, good};
    struct fabric *fabric = fabric_create(1, false);
    hiercoll_runtime *runtime;
    bad[0].struct_size = 0;
    bad[1].rank = -1;
    bad[2].rank = 2;
    bad[3].size = 0;
    bad[4].size = MOST_RANKS + 1;
    bad[5].exchange.allgather = nullptr;
    bad[6].host.send = fabric_host(fabric, 0).send;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        REFUSED(hiercoll_runtime_create(&bad[i], &runtime));
    REFUSED(hiercoll_runtime_create(nullptr, &runtime));
    REFUSED(hiercoll_runtime_create(&good, nullptr));
    fabric_destroy(fabric);
}

TEST(null_handles)
{
    hiercoll_context *context;
    hiercoll_request *request;
    hiercoll_survey *survey;
    const hiercoll_call barrier = {.collective = HIERCOLL_BARRIER};
    void *memory;
    REFUSED(hiercoll_barrier(nullptr));
    REFUSED(hiercoll_run(nullptr, &barrier));
    REFUSED(hiercoll_start(nullptr, &barrier, &request));
    REFUSED(hiercoll_prepare(nullptr, &barrier, &request));
    REFUSED(hiercoll_restart(nullptr));
    REFUSED(hiercoll_test(nullptr, &(bool){false}));
    REFUSED(hiercoll_wait(nullptr));
    REFUSED(hiercoll_context_create(nullptr, nullptr, &context));
    REFUSED(hiercoll_context_split(nullptr, 0, 0, &context));
    REFUSED(hiercoll_context_prefer(nullptr, HIERCOLL_BCAST, nullptr));
    REFUSED(hiercoll_alloc(nullptr, 1, &memory));
    REFUSED(hiercoll_survey_create(nullptr, &survey));
    REFUSED(hiercoll_survey_context(nullptr, &survey));
    REFUSED(hiercoll_survey_algorithms(nullptr, nullptr, nullptr, nullptr));
    assert_int_not_equal(hiercoll_launch(nullptr, nullptr, nullptr), 0);
    hiercoll_runtime_destroy(nullptr);
    hiercoll_context_destroy(nullptr);
    hiercoll_request_free(nullptr);
    hiercoll_on_complete(nullptr, nullptr, nullptr);
    hiercoll_report_declined(nullptr, nullptr, nullptr);
    hiercoll_free(nullptr, nullptr);
    hiercoll_survey_destroy(nullptr);
    hiercoll_survey_settings(nullptr, nullptr, nullptr);
    hiercoll_survey_facts(nullptr, HIERCOLL_TOPIC_LAYOUT, nullptr, nullptr);
    assert_null(hiercoll_runtime_world(nullptr));
    assert_null(hiercoll_context_runtime(nullptr));
    assert_false(hiercoll_context_uses_host(nullptr));
    assert_int_equal(hiercoll_context_rank(nullptr), -1);
    assert_int_equal(hiercoll_context_size(nullptr), 0);
    assert_int_equal(hiercoll_progress(nullptr), 0);
    assert_null(hiercoll_collective_name(HIERCOLL_COLLECTIVE_COUNT));
    assert_string_equal(hiercoll_status_string((hiercoll_status)-1), "unknown status");
}

TEST(types_and_ops)
{
    const hiercoll_type *type, *byte = HIERCOLL_BYTE;
    const size_t one = 1, two = 2;
    const ptrdiff_t zero = 0;
    const hiercoll_op *op;
    REFUSED(hiercoll_type_contiguous(1, nullptr, &type));
    REFUSED(hiercoll_type_contiguous(1, byte, nullptr));
    REFUSED(hiercoll_type_contiguous(SIZE_MAX / 2, HIERCOLL_INT64, &type));
    REFUSED(hiercoll_type_vector(4, 1, PTRDIFF_MAX / 2, byte, &type));
    REFUSED(hiercoll_type_indexed(1, nullptr, &zero, byte, &type));
    REFUSED(hiercoll_type_struct(1, &one, &zero, nullptr, &type));
    REFUSED(hiercoll_type_resized(nullptr, 0, 1, &type));
    REFUSED(hiercoll_type_subarray(1, &one, &two, &one, byte, &type));
    REFUSED(hiercoll_type_opaque(nullptr, &type));
    REFUSED(hiercoll_type_learn(nullptr, &type));
    REFUSED(hiercoll_type_pack(nullptr, &one, 0, 1, &type));
    REFUSED(hiercoll_type_unpack(byte, &type, 0, 1, nullptr));
    REFUSED(hiercoll_op_create(nullptr, true, nullptr, nullptr, &op));
    hiercoll_type_free(nullptr);
    hiercoll_op_free(nullptr);
    assert_int_equal(hiercoll_type_size(nullptr), 0);
    assert_int_equal(hiercoll_type_extent(nullptr), 0);
}

static void refuse_in_every_mode(hiercoll_context *context, const hiercoll_call *call)
{
    hiercoll_request *request;
    REFUSED(hiercoll_run(context, call));
    REFUSED(hiercoll_start(context, call, &request));
    REQUIRE(!request);
    REFUSED(hiercoll_prepare(context, call, &request));
    REQUIRE(!request);
}

static void spoil_each_collective(hiercoll_context *context)
{
    int64_t data[4];
    const hiercoll_buffer good = {data,
                                  1,
                                  HIERCOLL_INT64,
                                  (size_t[]){1, 1},
                                  (ptrdiff_t[]){0, 0},
                                  (const hiercoll_type *[]){HIERCOLL_INT64, HIERCOLL_INT64}};
    const size_t wraps = SIZE_MAX / 8 + 2, beyond = ((size_t)1 << 40) + 1;
    hiercoll_buffer bad[] = {good, good, good, good, good, good};
    bad[0].data = nullptr;
    bad[1].data = HIERCOLL_IN_PLACE;
    bad[2].type = nullptr, bad[2].types = nullptr;
    bad[3].count = wraps, bad[3].counts = (size_t[]){wraps, wraps};
    bad[4].count = beyond, bad[4].counts = (size_t[]){beyond, beyond};
    bad[5].count = SIZE_MAX, bad[5].counts = nullptr;
    for (int collective = HIERCOLL_BCAST; collective < HIERCOLL_COLLECTIVE_COUNT; collective++)
        for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
            test_note("%s with bad buffers %zu", hiercoll_collective_name(collective), i);
            refuse_in_every_mode(context,
                                 &(hiercoll_call){collective, 0, HIERCOLL_SUM, bad[i], bad[i]});
        }
    hiercoll_buffer longer = good;
    longer.count = 2;
    const hiercoll_call calls[] = {
        {HIERCOLL_COLLECTIVE_COUNT, 0, HIERCOLL_SUM, good, good},
        {(hiercoll_collective)-1, 0, HIERCOLL_SUM, good, good},
        {HIERCOLL_BCAST, -1, nullptr, good, good},
        {HIERCOLL_GATHER, 2, nullptr, good, good},
        {HIERCOLL_ALLREDUCE, 0, nullptr, good, good},
        {HIERCOLL_REDUCE, 1, HIERCOLL_SUM, bad[1], good},
        {HIERCOLL_ALLGATHER, 0, nullptr, longer, good},
        {HIERCOLL_ALLTOALL, 0, nullptr, longer, good},
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        refuse_in_every_mode(context, &calls[i]);
    refuse_in_every_mode(context, nullptr);
}

static void spoil_the_rest(struct test_rank *self)
{
    static const int lists[][2] = {{0, 0}, {0, 2}, {0, -1}, {1, 1}};
    hiercoll_context_options options = {sizeof options, 2, nullptr, {never_exchange, nullptr}};
    hiercoll_context *context;
    REFUSED(hiercoll_context_create(self->runtime, &options, &context));
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        options.ranks = lists[i];
        options.size = lists[i][0] ? 1 : 2;
        REFUSED(hiercoll_context_create(self->runtime, &options, &context));
    }
    options.size = -1;
    REFUSED(hiercoll_context_create(self->runtime, &options, &context));
    REFUSED(hiercoll_context_split(self->world, 0, 0, nullptr));
    REFUSED(hiercoll_context_prefer(self->world, HIERCOLL_BCAST, "no such"));
    REFUSED(hiercoll_start(self->world, &(hiercoll_call){.collective = HIERCOLL_BARRIER}, nullptr));
    REFUSED(
        hiercoll_prepare(self->world, &(hiercoll_call){.collective = HIERCOLL_BARRIER}, nullptr));
    REFUSED(hiercoll_alloc(self->runtime, 1, nullptr));
    void *memory;
    REQUIRE(hiercoll_alloc(self->runtime, SIZE_MAX - 99, &memory) == HIERCOLL_ERR_NO_MEMORY);
    hiercoll_context_destroy(self->world); /* it is the runtime's, so nothing happens */
}

/* Rank 1 makes none of the bad calls, so none of them may leave a trace. */
static void refuse_on_one_rank(struct test_rank *self)
{
    if (self->rank == 0) {
        spoil_each_collective(self->world);
        spoil_the_rest(self);
    }
    hiercoll_request *request;
    REQUIRE(hiercoll_start(self->world, &(hiercoll_call){.collective = HIERCOLL_BARRIER},
                           &request) == 0);
    REQUIRE(hiercoll_wait(request) == HIERCOLL_OK);
    if (self->rank == 0) {
        REFUSED(hiercoll_restart(request));
        REFUSED(hiercoll_test(request, nullptr));
    }
    hiercoll_request_free(request);
    for (int collective = HIERCOLL_BCAST; collective < HIERCOLL_COLLECTIVE_COUNT; collective++) {
        hiercoll_buffer nothing = {.type = HIERCOLL_INT8,
                                   .counts = (size_t[]){0, 0},
                                   .displacements = (ptrdiff_t[]){0, 0},
                                   .types = (const hiercoll_type *[]){nullptr, nullptr}};
        REQUIRE(!hiercoll_run(self->world,
                              &(hiercoll_call){collective, 0, HIERCOLL_SUM, nothing, nothing}));
    }
    REQUIRE(!hiercoll_allgather(self->world, HIERCOLL_IN_PLACE, nullptr, 0, nullptr));
    REQUIRE(work_run((struct work){self->world, HIERCOLL_ALLREDUCE, .count = 9}) == HIERCOLL_OK);
}

TEST(a_refused_call_leaves_the_context_as_it_was)
{
    test_run_job(&(struct test_job){.ranks = 2}, refuse_on_one_rank);
}

static void never_fold(const void *, void *, size_t, void *)
{
    test_fail("a declined call reached its op");
}

static void reduce_a_huge_element(struct test_rank *self)
{
    const hiercoll_type *type;
    const hiercoll_op *op;
    REQUIRE(!hiercoll_type_contiguous((1 << 20) + 1, HIERCOLL_BYTE, &type));
    REQUIRE(!hiercoll_op_create(never_fold, true, nullptr, nullptr, &op));
    REQUIRE(hiercoll_allreduce(self->world, HIERCOLL_IN_PLACE, self, 1, type, op) ==
            HIERCOLL_NOT_SUPPORTED);
    hiercoll_op_free(op);
    hiercoll_type_free(type);
    /* No buffer is touched before the segments are counted. */
    REQUIRE(hiercoll_allreduce(self->world, HIERCOLL_IN_PLACE, self, (size_t)1 << 41,
                               HIERCOLL_FLOAT16, HIERCOLL_SUM) == HIERCOLL_ERR_LIMIT);
}

TEST(sizes_beyond_the_limits)
{
    test_run_job(&(struct test_job){.nodes = "ab",
                                    .faulty = true,
                                    .settings = (const char *[]){"HIERCOLL_SEGMENT=4k",
                                                                 "HIERCOLL_ALGORITHMS=bcast=chain",
                                                                 nullptr}},
                 reduce_a_huge_element);
}

static int exchange_alone(void *, const void *mine, void *all, size_t bytes, void **pending)
{
    *pending = nullptr;
    __builtin_memcpy(all, mine, bytes);
    return 0;
}

/* Only after a blocking call do all ranks know that the context is of no use. */
static void find_no_room_for_a_pair(struct test_rank *self)
{
    struct fabric_group group = {self->fabric, self->rank, self->size, .id = 1};
    hiercoll_context_options options = {sizeof options, 2, (int[]){0, 1}, fabric_exchange(&group)};
    const hiercoll_call barrier = {.collective = HIERCOLL_BARRIER};
    hiercoll_context *context;
    hiercoll_request *request;
    REQUIRE(hiercoll_context_create(self->runtime, &options, &context) == HIERCOLL_OK);
    REQUIRE(hiercoll_start(context, &barrier, &request) == HIERCOLL_OK);
    REQUIRE(work_await(request) == HIERCOLL_ERR_LIMIT);
    REQUIRE(hiercoll_barrier(context) == HIERCOLL_NOT_SUPPORTED);
    REQUIRE(hiercoll_start(context, &barrier, &request) == HIERCOLL_NOT_SUPPORTED);
}

/* Rank 0 uses up its contexts on its own. */
static void exhaust_contexts(struct test_rank *self)
{
    hiercoll_context **own = test_allocate(MOST_CONTEXTS, sizeof(hiercoll_context *)), *context;
    hiercoll_context_options options = {sizeof options, 1, &self->rank, {exchange_alone, nullptr}};
    const hiercoll_call barrier = {.collective = HIERCOLL_BARRIER};
    hiercoll_request *request;
    for (int i = 0; self->rank == 0 && i < MOST_CONTEXTS - 2; i++)
        REQUIRE(hiercoll_context_create(self->runtime, &options, &own[i]) == HIERCOLL_OK);
    REQUIRE(hiercoll_prepare(self->world, &barrier, &request) == HIERCOLL_NOT_SUPPORTED);
    REQUIRE(hiercoll_context_split(self->world, 0, 0, &context) == HIERCOLL_OK);
    REQUIRE(work_run((struct work){context, HIERCOLL_ALLREDUCE, .count = 9}) == HIERCOLL_OK);
    REQUIRE(hiercoll_context_split(self->world, 0, 0, &context) == HIERCOLL_ERR_LIMIT);

    find_no_room_for_a_pair(self);

    for (int i = 0; i < MOST_CONTEXTS; i++)
        hiercoll_context_destroy(own[i]);
    free(own);
    REQUIRE(hiercoll_prepare(self->world, &barrier, &request) == HIERCOLL_OK);
    REQUIRE(hiercoll_restart(request) == HIERCOLL_OK && work_await(request) == HIERCOLL_OK);
}

TEST(too_many_contexts) { test_run_job(&(struct test_job){.nodes = "ab"}, exhaust_contexts); }

static void rely_on_the_backstop(struct test_rank *self, hiercoll_runtime_options *options)
{
    options->flags = self->rank == 0 ? HIERCOLL_BACKSTOP : 0;
}

static void exhaust_shared_memory(struct test_rank *self)
{
    hiercoll_context *context;
    if (self->rank == 1)
        self->runtime->arena.capacity = 0;
    if (self->job->adjust) {
        find_no_room_for_a_pair(self);
        return;
    }
    REQUIRE(hiercoll_context_split(self->world, 0, 0, &context) == HIERCOLL_OK);
    REQUIRE(!context->channel.mailbox);
    REQUIRE(work_run((struct work){context, HIERCOLL_ALLREDUCE, .count = 9}) == HIERCOLL_OK);
}

TEST(a_context_without_shared_memory_uses_the_host_only_if_all_can_drive_it)
{
    test_run_job(&(struct test_job){.nodes = "aa"}, exhaust_shared_memory);
    test_run_job(&(struct test_job){.nodes = "aa", .adjust = rely_on_the_backstop},
                 exhaust_shared_memory);
}

const char *__asan_default_options(void);
const char *__asan_default_options(void) { return "allocator_may_return_null=1"; }

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runtimes),
        cmocka_unit_test(null_handles),
        cmocka_unit_test(types_and_ops),
        cmocka_unit_test(a_refused_call_leaves_the_context_as_it_was),
        cmocka_unit_test(sizes_beyond_the_limits),
        cmocka_unit_test(too_many_contexts),
        cmocka_unit_test(a_context_without_shared_memory_uses_the_host_only_if_all_can_drive_it),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
