/* Reads its input as a settings file, and as a NAME=value. Whatever is accepted must be accepted
 * again as it is shown, and mean the same. */
#include "core/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition)
        abort();
}

static bool load(struct hc_settings *settings, const char *override)
{
    char message[256];
    hiercoll_status status =
        hc_settings_load(settings, (const char *[]){override, nullptr}, message, sizeof message);
    require((status == HIERCOLL_OK || message[0] != '\0') && !strchr(message, '\n'));
    return status == HIERCOLL_OK;
}

static void check_round_trip(size_t index, const hiercoll_setting_info *shown)
{
    char override[sizeof shown->value + 64];
    struct hc_settings settings;
    hiercoll_setting_info again;
    (void)snprintf(override, sizeof override, "%s=%s", shown->name, shown->value);
    require(load(&settings, override) && hc_settings_describe(&settings, index, &again));
    require(strcmp(again.value, shown->value) == 0);
    hc_settings_release(&settings);
}

static void check(const char *override)
{
    struct hc_settings settings;
    hiercoll_setting_info info;
    bool loaded = load(&settings, override);
    for (size_t i = 0; loaded && hc_settings_describe(&settings, i, &info); i++) {
        bool is_text = strpbrk(info.value, "\"'") || strcmp(info.name, "CONFIG") == 0;
        if (!is_text && strcmp(info.source, "default") != 0 &&
            strlen(info.value) < sizeof info.value - 1)
            check_round_trip(i, &info);
    }
    hc_settings_release(&settings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char override[2048];
    int file = memfd_create("settings", 0);
    require(write(file, data, size) == (ssize_t)size);
    (void)snprintf(override, sizeof override, "CONFIG=/proc/self/fd/%d", file);
    check(override);
    close(file);
    size_t length = size < sizeof override ? size : sizeof override - 1;
    memcpy(override, data, length);
    override[length] = '\0';
    if (!strcasestr(override, "config")) /* it would open any file that the fuzzer names */
        check(override);
    return 0;
}
