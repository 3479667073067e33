#include "core/rules.h"
#include "core/text.h"

#include <locale.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static struct hc_settings settings;
static char message[1024];

static hiercoll_status load(const char *override)
{
    hc_settings_release(&settings);
    return hc_settings_load(&settings, (const char *[]){override, nullptr}, message,
                            sizeof message);
}

static hiercoll_status load_bytes(const char *contents, size_t length)
{
    int file = memfd_create("settings", 0);
    assert_int_equal(write(file, contents, length), length);
    char override[64];
    (void)snprintf(override, sizeof override, "HIERCOLL_CONFIG=/proc/self/fd/%d", file);
    hiercoll_status status = load(override);
    close(file);
    return status;
}

static hiercoll_status load_file(const char *contents)
{
    return load_bytes(contents, strlen(contents));
}

static const hiercoll_setting_info *setting(struct hc_text name)
{
    static hiercoll_setting_info info;
    (void)hc_text_skip(&name, "HIERCOLL_");
    for (size_t i = 0; hc_settings_describe(&settings, i, &info); i++)
        if (hc_text_is(name, info.name))
            return &info;
    abort();
}

static void assert_says(const char *part)
{
    if (!strstr(message, part))
        fail_msg("\"%s\" lacks \"%s\"", message, part);
}

static int clear(void **)
{
    hc_settings_release(&settings);
    return clearenv();
}

static void values_mean_what_they_say(void **)
{
    static const char *const cases[][2] = {
        {"CHECK=1", "yes"},
        {"CHECK= On ", "yes"},
        {"hiercoll_check=TRUE\r", "yes"},
        {"SHM=\"no\"", "no"},
        {"SHM=", "yes"},
        {"NET= UCX", "ucx"},
        {"SEGMENT=64k", "64KiB"},
        {"SEGMENT=64 KiB", "64KiB"},
        {"SEGMENT= \xc2\xa0 64\xc2\xa0k\xc2\xa0 ", "64KiB"},
        {"SEGMENT=64KB", "64KiB"},
        {"SEGMENT=1.5M", "1536KiB"},
        {"SEGMENT=010", "10"},
        {"SEGMENT=0", "auto"},
        {"TIMEOUT=2", "2s"},
        {"TIMEOUT=0.25", "250ms"},
        {"TIMEOUT=1e2", "100s"},
        {"TIMEOUT=10 min", "10min"},
        {"TIMEOUT=off", "none"},
        {"NET_LATENCY=1500", "1500ns"},
        {"NET_LATENCY=1.5 \xc2\xb5s", "1500ns"},
        {"NET_BANDWIDTH=1gbit", "1Gbit/s"},
        {"NET_BANDWIDTH=1 Gb/s", "1Gbit/s"},
        {"NET_BANDWIDTH=1Gbps", "1Gbit/s"},
        {"NET_BANDWIDTH=125 MB/s", "1Gbit/s"},
        {"NET_BANDWIDTH=1GBps", "1GB/s"},
        {"NET_BANDWIDTH=1KiB/s", "1024B/s"},
        {"VERBS_GID=0", "0"},
        {"VERBS_GID=-1", "auto"},
        {"REPORT= a \"b\" #c ", "a \"b\" #c"},
        {"ALGORITHMS=MPI_Allreduce : 1 k - 2 KiB = Shared-Direct ; barrier:shared_flags,",
         "allreduce:1KiB-2KiB=shared_direct,barrier=shared_flags"},
        {"ALGORITHMS=bcast:-8=shared_stream,bcast 9-inf:shared_stream",
         "bcast:0-8=shared_stream,bcast:9-=shared_stream"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct hc_text rest = hc_text_of(cases[i][0]), name = hc_text_take(&rest, "=");
        assert_int_equal(load(cases[i][0]), HIERCOLL_OK);
        assert_string_equal(message, "");
        assert_string_equal(setting(name)->value, cases[i][1]);
    }
}

static void bad_values_are_named(void **)
{
    static const char *const cases[] = {
        "SHM=2",         "SHM=maybe",    "NET=udp",          "SEGMENT=-1",
        "SEGMENT=64q",   "SEGMENT=2G",   "SEGMENT=1.024",    "SEGMENT=1,024",
        "SEGMENT=0x10",  "CHUNK=1e999",  "CHUNK=k",          "CHUNK=18446744073709551617",
        "FAN=1",         "FAN=4k",       "TIMEOUT=nan",      "TIMEOUT=1,5",
        "TIMEOUT=1e-12", "VERBS_PORT=0", "NET_BANDWIDTH=1G", "NET_BANDWIDTH=1gb/s",
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct hc_text value = hc_text_of(cases[i]), name = hc_text_take(&value, "=");
        assert_int_equal(load(cases[i]), HIERCOLL_ERR_SETTING);
        assert_says(setting(name)->name);
        assert_says(value.start);
        assert_says(setting(name)->allowed);
    }
    assert_int_equal(load("ALGORITHMS=allreduce=shared_flags"), HIERCOLL_ERR_SETTING);
    assert_says("HIERCOLL_ALGORITHMS: the algorithm for allreduce is \"shared_flags\"");
    assert_says("shared_direct");
    assert_int_equal(load("SHM=two\nlines"), HIERCOLL_ERR_SETTING);
    assert_says("two lines");
}

static void unknown_names_get_the_nearest(void **)
{
    setenv("HIERCOLL_REPRODUCABLE", "1", 1);
    setenv("HIERCOLL_ALGO", "x", 1);
    setenv("HIERCOLL_UCX_TLS", "tcp", 1);
    assert_int_equal(load(nullptr), HIERCOLL_OK);
    assert_says("HIERCOLL_REPRODUCABLE; did you mean HIERCOLL_REPRODUCIBLE?");
    assert_says("HIERCOLL_ALGO; did you mean HIERCOLL_ALGORITHMS?");
    assert_null(strstr(message, "UCX"));
    assert_false(settings.reproducible);
}

static void assert_rule(size_t index, const char *text, int ranks, int nodes)
{
    const struct hc_rule *rule = &settings.rules[index];
    char found[128] = "";
    hc_append(found, sizeof found, "%s %zd %zd %s", hiercoll_collective_name(rule->collective),
              (ssize_t)rule->least_bytes, (ssize_t)rule->most_bytes, rule->algorithm);
    assert_string_equal(found, text);
    assert_int_equal(rule->ranks, ranks);
    assert_int_equal(rule->nodes, nodes);
}

static void version_1_opens_whole(void **)
{
    assert_int_equal(load("CONFIG=" VERSION_1), HIERCOLL_OK);
    assert_string_equal(message, "");
    assert_string_equal(settings.report, "/var/tmp/hiercoll report.json");
    assert_int_equal(settings.net, HC_NET_VERBS);
    assert_true(!settings.shm && settings.multicast && settings.reproducible && settings.check &&
                settings.host_buffers && settings.progress_thread);
    assert_true(settings.timeout == 90);
    assert_int_equal(settings.fan, 12);
    assert_int_equal(settings.chunk, 16384);
    assert_int_equal(settings.segment, 1048576);
    assert_int_equal(settings.net_latency, 1500);
    assert_int_equal(settings.net_bandwidth, 3125000000);
    assert_string_equal(settings.verbs_device, "mlx5_1");
    assert_true(settings.verbs_port == 2 && settings.verbs_gid == 0);
    assert_int_equal(settings.rule_count, 6);
    assert_rule(0, "bcast 1024 2048 shared_stream", 0, 0);
    assert_rule(1, "barrier 0 -1 shared_flags", 0, 0);
    assert_rule(2, "allreduce 0 4096 shared_direct", 8, 1);
    assert_rule(3, "allreduce 4097 -1 shared_slices", 8, 1);
    assert_rule(4, "allreduce 8 8 shared_slices", 0, 0);
    assert_rule(5, "alltoall 0 -1 shared_pairs", 0, 0);
}

static void later_sources_win(void **)
{
    setenv("HIERCOLL_CONFIG", VERSION_1, 1);
    setenv("HIERCOLL_FAN", "3", 1);
    setenv("HIERCOLL_CHUNK", "100", 1);
    setenv("HIERCOLL_ALGORITHMS", "allreduce=shared_direct", 1);
    assert_int_equal(load("HIERCOLL_CHUNK=200"), HIERCOLL_OK);
    assert_true(settings.fan == 3 && settings.chunk == 200 && settings.segment == 1048576);
    assert_string_equal(setting(hc_text_of("SEGMENT"))->source, "file");
    assert_string_equal(setting(hc_text_of("FAN"))->source, "environment");
    assert_string_equal(setting(hc_text_of("CHUNK"))->source, "program");
    assert_int_equal(settings.rule_count, 5);
    assert_rule(0, "allreduce 0 -1 shared_direct", 0, 0);
    assert_rule(1, "allreduce 0 4096 shared_direct", 8, 1);
    assert_int_equal(load("HIERCOLL_CONFIG="), HIERCOLL_OK);
    assert_string_equal(setting(hc_text_of("SEGMENT"))->source, "default");
}

static void summarize_file(const char *contents, char summary[HC_SETTINGS_SUMMARY])
{
    assert_int_equal(load_file(contents), HIERCOLL_OK);
    assert_string_equal(message, "");
    hc_settings_summarize(&settings, summary);
}

static void summaries_follow_meaning(void **)
{
    static const char *const same[] = {
        "version=1\n[settings]\nchunk=1k\nshm=0\n[rules nodes=2]\nbcast 0-8=shared_stream\n",
        "\xef\xbb\xbfVERSION = 1\r\n[ Settings ]\r\nCHUNK = 1 KIB\r\n\r\nSHM = NO\r\n"
        "[RULES NODES = 2]\r\nBCAST 0-8 = SHARED_STREAM",
        "# a\n; b\nHIERCOLL_CHUNK=1024 # c\n\t shm: \"off\" ; d\n [rules nodes=2] # e\n"
        "  bcast:-8=shared_stream\n",
        "chunk=1k\rshm=0\rtimeout=5\r[rules nodes=2]\rbcast 0-8=shared_stream\r",
    };
    static const char *const different[] = {
        "chunk=2k\nshm=0\n[rules nodes=2]\nbcast 0-8=shared_stream\n",
        "chunk=1k\nshm=0\n[rules ranks=2]\nbcast 0-8=shared_stream\n",
        "chunk=1k\nshm=0\n[rules nodes=2]\nbcast 0-9=shared_stream\n",
    };
    char first[HC_SETTINGS_SUMMARY], other[HC_SETTINGS_SUMMARY];
    summarize_file(same[0], first);
    for (size_t i = 1; i < COUNT(same); i++) {
        summarize_file(same[i], other);
        assert_memory_equal(first, other, sizeof first);
    }
    for (size_t i = 0; i < COUNT(different); i++) {
        summarize_file(different[i], other);
        assert_string_not_equal(first, other);
    }
    summarize_file("chunk=1073741823\nsegment=1073741823\nfan=1024\nnet=verbs\n"
                   "net_latency=9999999999\nnet_bandwidth=124999999999999\n",
                   other);
    assert_in_range(strlen(other), 1, HC_SETTINGS_SUMMARY - 32);
}

static void long_lines_are_read_whole(void **)
{
    char contents[16384] = "";
    hc_append(contents, sizeof contents, "# %3000s\nreport %300s /%0900d\nfan=%3000d\n", "shm=0",
              "=", 7, 5);
    assert_int_equal(load_file(contents), HIERCOLL_OK);
    assert_true(settings.shm && settings.fan == 5 && strlen(settings.report) == 901);
    hc_append(contents, sizeof contents, "report=%01024d\n", 7);
    assert_int_equal(load_file(contents), HIERCOLL_ERR_SETTING);
    assert_says(":4: HIERCOLL_REPORT");
    assert_says("at most 1023 bytes");
}

static void mistakes_get_file_line_and_cause(void **)
{
    static const char *const cases[][2] = {
        {"version = 2\n[future]\n", ":1: the format version is \"2\""},
        {"\r\n\r\nshm = 3\r\n", ":3: HIERCOLL_SHM is \"3\""},
        {"shm\nfan = x\n", ":1: expected NAME = VALUE"},
        {"\n[rule]\n\nshm=1\n", ":2: the section is [rule]"},
        {"[rules\n", ":1: the section is [rules"},
        {"[rules ranks=2 nodes=3]\n", ":1: the section is"},
        {"[rules]\nalreduce = x\n",
         ":2: there is no collective \"alreduce\"; did you mean allreduce?"},
        {"[rules]\nbcast 8-4 = shared_stream\n", ":2: the sizes are \"8-4\""},
        {"[rules]\nbcast =\n", ":2: the algorithm for bcast is \"\""},
        {"config = other.ini\n", ":1: HIERCOLL_config can be set only in the environment"},
        {"HIERCOLL_UCX_TLS = tcp\n", ":1: HIERCOLL_UCX_TLS can be set only in the environment"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(load_file(cases[i][0]), HIERCOLL_ERR_SETTING);
        assert_says("/proc/self/fd/");
        assert_says(cases[i][1]);
    }
    assert_int_equal(load_file("\nsegmnt = 1\n"), HIERCOLL_OK);
    assert_says(":2: ignoring unknown setting HIERCOLL_segmnt; did you mean HIERCOLL_SEGMENT?");
}

static void unusable_files_are_refused(void **)
{
    assert_int_equal(load_bytes("\xff\xfes\0h\0m\0", 8), HIERCOLL_ERR_SETTING);
    assert_says("UTF-16");
    assert_int_equal(load("CONFIG=" VERSION_1 ".missing"), HIERCOLL_ERR_SETTING);
    assert_says("version-1.ini.missing: No such file");
    assert_int_equal(load("CONFIG=/"), HIERCOLL_ERR_SETTING);
    assert_says("directory");
    assert_int_equal(load("CONFIG=/dev/zero"), HIERCOLL_ERR_SETTING);
    assert_says("limit of 1 MiB");

    static char many[(HC_MAX_RULES + 2) * 32] = "[rules]\n";
    for (char *end = many + strlen(many); end < many + sizeof many - 32;)
        end = stpcpy(end, "bcast=shared_stream\n");
    assert_int_equal(load_file(many), HIERCOLL_ERR_SETTING);
    assert_says(":4098: there are more rules than the limit of 4096");
}

static const char *choice(hiercoll_collective collective, size_t bytes, int ranks, int nodes)
{
    struct hc_location locations[8];
    for (int i = 0; i < ranks; i++)
        locations[i] = (struct hc_location){i % nodes, -1, -1, -1};
    struct hc_hierarchy *hierarchy = hc_hierarchy_create(locations, ranks, 0, 8);
    struct hc_machine machine = {};
    hc_machine_set_links(&machine, false);
    struct hc_problem problem = {.collective = collective,
                                 .bytes = bytes,
                                 .unit = 1,
                                 .commutative = true,
                                 .hierarchy = hierarchy,
                                 .machine = &machine};
    const struct hc_algorithm *algorithm = hc_rules_choose(&settings, &problem);
    free(hierarchy);
    return algorithm ? algorithm->name : "none";
}

static void the_first_usable_rule_wins(void **)
{
    assert_int_equal(load("CONFIG=" VERSION_1), HIERCOLL_OK);
    assert_string_equal(choice(HIERCOLL_ALLREDUCE, 8, 8, 1), "shared_direct");
    assert_string_equal(choice(HIERCOLL_ALLREDUCE, 4096, 8, 1), "shared_direct");
    assert_string_equal(choice(HIERCOLL_ALLREDUCE, 4097, 8, 1), "shared_slices");
    assert_string_equal(choice(HIERCOLL_ALLREDUCE, 8, 4, 1), "shared_slices");
    assert_string_equal(choice(HIERCOLL_ALLREDUCE, 9, 4, 1), "none");
    assert_string_equal(choice(HIERCOLL_ALLREDUCE, 8, 8, 2), "none");
    assert_int_equal(load("ALGORITHMS=alltoallv:1-=shared_pairs"), HIERCOLL_OK);
    assert_string_equal(choice(HIERCOLL_ALLTOALLV, HC_UNKNOWN_BYTES, 4, 1), "none");
    assert_int_equal(load("ALGORITHMS=alltoallv=shared_pairs"), HIERCOLL_OK);
    assert_string_equal(choice(HIERCOLL_ALLTOALLV, HC_UNKNOWN_BYTES, 4, 1), "shared_pairs");
}

int main(void)
{
    (void)setlocale(LC_NUMERIC, "");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(values_mean_what_they_say, clear),
        cmocka_unit_test_setup(bad_values_are_named, clear),
        cmocka_unit_test_setup(unknown_names_get_the_nearest, clear),
        cmocka_unit_test_setup(version_1_opens_whole, clear),
        cmocka_unit_test_setup(later_sources_win, clear),
        cmocka_unit_test_setup(summaries_follow_meaning, clear),
        cmocka_unit_test_setup(long_lines_are_read_whole, clear),
        cmocka_unit_test_setup(mistakes_get_file_line_and_cause, clear),
        cmocka_unit_test_setup(unusable_files_are_refused, clear),
        cmocka_unit_test_setup(the_first_usable_rule_wins, clear),
    };
    return cmocka_run_group_tests(tests, nullptr, clear);
}
