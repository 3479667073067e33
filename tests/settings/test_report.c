#include "core/report.h"

#include <jansson.h>
#include <locale.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

/* Writes the report, destroys it, and reads it back with a strict parser. */
static json_t *finish(struct hc_report *report)
{
    int file = memfd_create("report", 0);
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    hc_report_write(report, path, 6, 2);
    hc_report_destroy(report);
    json_error_t error;
    json_t *json = json_loadfd(file, JSON_REJECT_DUPLICATES, &error);
    if (!json)
        fail_msg("line %d: %s", error.line, error.text);
    close(file);
    return json;
}

static void assert_member(json_t *json, const char *key, json_t *expected)
{
    assert_non_null(expected);
    if (!json_equal(json_object_get(json, key), expected))
        fail_msg("got %s", json_dumps(json, 0));
    json_decref(expected);
    json_decref(json);
}

static json_t *parse(const char *text) { return json_loads(text, 0, nullptr); }

static void an_empty_report_is_valid(void **)
{
    json_t *json = finish(hc_report_create());
    assert_int_equal(json_integer_value(json_object_get(json, "ranks")), 6);
    assert_int_equal(json_integer_value(json_object_get(json, "nodes")), 2);
    assert_member(json, "collectives", json_object());
}

static void calls_add_up_by_name(void **)
{
    struct hc_report *report = hc_report_create();
    char copy[] = "ring";
    hc_report_taken(report, HIERCOLL_ALLREDUCE, HC_BLOCKING, "ring", 100, 1500000000);
    hc_report_taken(report, HIERCOLL_ALLREDUCE, HC_BLOCKING, copy, 1ULL << 40, 5);
    hc_report_taken(report, HIERCOLL_ALLREDUCE, HC_BLOCKING, "tree", 8, 10);
    hc_report_refused(report, HIERCOLL_ALLREDUCE, HC_BLOCKING, "op");
    hc_report_declined(report, "allreduce", "op");
    hc_report_refused(report, HIERCOLL_BCAST, HC_NONBLOCKING, "progress");
    hc_report_taken(report, HIERCOLL_GATHERV, HC_PERSISTENT, "linear", SIZE_MAX, 0);
    assert_member(
        finish(report), "collectives",
        parse("{\"allreduce\": {\"taken\": 3, \"declined\": 2, \"bytes\": 1099511627884,"
              " \"seconds\": 1.500000015, \"reasons\": {\"op\": 2}, \"algorithms\": {"
              "  \"ring\": {\"calls\": 2, \"bytes\": 1099511627876, \"seconds\": 1.500000005},"
              "  \"tree\": {\"calls\": 1, \"bytes\": 8, \"seconds\": 1e-8}}},"
              "\"ibcast\": {\"taken\": 0, \"declined\": 1, \"bytes\": 0, \"seconds\": 0.0,"
              " \"reasons\": {\"progress\": 1}, \"algorithms\": {}},"
              "\"gatherv_init\": {\"taken\": 1, \"declined\": 0, \"bytes\": 0, \"seconds\": 0.0,"
              " \"reasons\": {}, \"algorithms\": {"
              "  \"linear\": {\"calls\": 1, \"bytes\": 0, \"seconds\": 0.0}}}}"));
}

static void any_string_stays_text(void **)
{
    static const char awkward[] = "\"}, \\ %s\n\t\x01 \xc3\xa9 \xf0\x9f\x98\x80";
    struct hc_report *report = hc_report_create();
    hc_report_declined(report, awkward, awkward);
    hc_report_note(report, awkward, "replaced");
    hc_report_note(report, awkward, awkward);
    hc_report_note(report, "not UTF-8", "\xe9|\xc0\x80|\xed\xa0\x80|\xe2\x82");
    assert_member(finish(report), "notes",
                  json_pack("{ssss}", awkward, awkward, "not UTF-8",
                            "\xc3\xa9|\xc3\x80\xc2\x80|\xc3\xad\xc2\xa0\xc2\x80|\xc3\xa2\xc2\x82"));
}

enum { THREADS = 4, CALLS = 20000 };

static void *count_calls(void *report)
{
    for (int i = 0; i < CALLS; i++) {
        hc_report_taken(report, HIERCOLL_SCAN, HC_BLOCKING, &"abcdefgh"[i % 8], 3, 1);
        hc_report_declined(report, "scan", &"abcdefgh"[i % 8]);
    }
    return nullptr;
}

static void threads_lose_no_call(void **)
{
    struct hc_report *report = hc_report_create();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], nullptr, count_calls, report), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], nullptr);
    json_t *json = finish(report);
    int taken = 0, declined = 0, bytes = 0;
    assert_int_equal(json_unpack(json, "{s{s{sisisi}}}", "collectives", "scan", "taken", &taken,
                                 "declined", &declined, "bytes", &bytes),
                     0);
    assert_true(taken == THREADS * CALLS && declined == taken && bytes == 3 * taken);
    json_decref(json);
}

static const char *printed_by_writing(const struct hc_report *report, const char *path)
{
    static char text[2048];
    int file = memfd_create("stderr", 0), saved = dup(STDERR_FILENO);
    if (file < 0 || saved < 0)
        abort();
    dup2(file, STDERR_FILENO);
    hc_report_write(report, path, 2, 1);
    dup2(saved, STDERR_FILENO);
    memset(text, 0, sizeof text);
    assert_true(pread(file, text, sizeof text - 1, 0) > 0);
    close(file);
    close(saved);
    return text;
}

static void tables_and_failures_go_to_standard_error(void **)
{
    struct hc_report *report = hc_report_create();
    hc_report_taken(report, HIERCOLL_BCAST, HC_BLOCKING, "tree", 64, 2500000);
    hc_report_declined(report, "bcast", "intercommunicator");
    const char *table = printed_by_writing(report, "-");
    assert_non_null(strstr(table, " 64    0.002500  tree\nhiercoll: bcast "));
    assert_non_null(strstr(table, "  intercommunicator\n"));
    assert_non_null(strstr(printed_by_writing(report, "/dev/full"), "/dev/full: No space"));
    assert_non_null(strstr(printed_by_writing(report, "/"), "cannot write"));
    hc_report_destroy(report);
}

int main(void)
{
    (void)setlocale(LC_NUMERIC, "");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_empty_report_is_valid),
        cmocka_unit_test(calls_add_up_by_name),
        cmocka_unit_test(any_string_stays_text),
        cmocka_unit_test(threads_lose_no_call),
        cmocka_unit_test(tables_and_failures_go_to_standard_error),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
