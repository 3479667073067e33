#include "tests/support/footprint.h"

#include "tests/support/watch.h"

#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DESCRIPTOR_SLACK = 8, MAPPING_SLACK = 32 };

#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
enum { SANITIZED = 1 };
#else
enum { SANITIZED = 0 };
#endif

static FILE *open_own(const char *path)
{
    FILE *file = fopen(path, "r");
    REQUIRE(file != nullptr);
    return file;
}

long footprint_shared_bytes(void)
{
    long bytes = 0;
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        char path[32], target[32] = "";
        struct stat file;
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, "/memfd:hiercoll ") &&
            !fstat(descriptor, &file))
            bytes += file.st_blocks * 512;
    }
    return bytes;
}

struct footprint footprint_now(void)
{
    struct footprint footprint = {};
    if (!SANITIZED)
        malloc_trim(0);
    char line[256];
    FILE *file = open_own("/proc/self/statm");
    REQUIRE(fgets(line, sizeof line, file) != nullptr);
    /* Mapped pages count once for each reader that has touched them, so ask the files instead. */
    char *rest = strchrnul(line, ' ');
    long pages = strtol(rest, &rest, 10);
    pages -= strtol(rest, nullptr, 10);
    footprint.resident_kib = (pages * sysconf(_SC_PAGESIZE) + footprint_shared_bytes()) / 1024;
    fclose(file);

    file = open_own("/proc/self/maps");
    for (int c; (c = getc(file)) != EOF;)
        footprint.mappings += c == '\n';
    fclose(file);

    DIR *descriptors = opendir("/proc/self/fd");
    REQUIRE(descriptors != nullptr);
    while (readdir(descriptors))
        footprint.descriptors++;
    closedir(descriptors);
    return footprint;
}

void footprint_require_flat(struct footprint before, struct footprint now, long slack_kib)
{
    if (SANITIZED)
        before = (struct footprint){now.resident_kib, before.descriptors, now.mappings};
    if (now.resident_kib > before.resident_kib + slack_kib ||
        now.descriptors > before.descriptors + DESCRIPTOR_SLACK ||
        now.mappings > before.mappings + MAPPING_SLACK)
        test_fail("grew from %ld to %ld KiB, %ld to %ld descriptors and %ld to %ld mappings",
                  before.resident_kib, now.resident_kib, before.descriptors, now.descriptors,
                  before.mappings, now.mappings);
}
