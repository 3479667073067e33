/* MPI_Alloc_mem, with and without the key that asks for hiercoll's memory. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cases.h"

enum { COUNT = 1 << 18 };

static bool is_hiercolls(const void *memory)
{
    char line[512], *dash;
    bool inside = false;
    FILE *maps = fopen("/proc/self/maps", "r");
    REQUIRE(maps != nullptr);
    while (!inside && fgets(line, sizeof line, maps))
        inside = strtoull(line, &dash, 16) <= (uintptr_t)memory &&
                 (uintptr_t)memory < strtoull(dash + 1, nullptr, 16) &&
                 strstr(line, "/memfd:hiercoll ");
    fclose(maps);
    return inside;
}

void test_memory(void)
{
    static const char *const values[] = {"true", "TRUE", "false", "truest"};
    for (int round = 0; round < LENGTH(values); round++) {
        MPI_Info info;
        int *mine, *sums;
        int number = (round + rank) % LENGTH(values);
        MPI_Info_create(&info);
        MPI_Info_set(info, "hiercoll_shared", values[number]);
        MPI_Alloc_mem(COUNT * sizeof(int), info, (void *)&mine);
        MPI_Alloc_mem(COUNT * sizeof(int), MPI_INFO_NULL, (void *)&sums);
        MPI_Info_free(&info);
        REQUIRE(is_hiercolls(mine) == (number < 2) && !is_hiercolls(sums));
        for (int i = 0; i < COUNT; i++)
            mine[i] = i + rank + round;
        MPI_Allreduce(mine, sums, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        MPI_Free_mem(mine);
        for (int i = 0; i < COUNT; i++)
            REQUIRE(sums[i] == 2 * (i + round) + 1);
        MPI_Free_mem(sums);
    }
}
