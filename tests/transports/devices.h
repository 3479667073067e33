#ifndef HC_TESTS_TRANSPORTS_DEVICES_H
#define HC_TESTS_TRANSPORTS_DEVICES_H

#include <stdio.h>
#include <stdlib.h>

/* With HC_TEST_DEVICES=N, rank r gets the device rxe(r mod N) of scripts/rdma-vm. */
static inline bool test_device_of(int rank, char *name, size_t capacity)
{
    const char *devices = getenv("HC_TEST_DEVICES");
    long count = devices ? strtol(devices, nullptr, 10) : 0;
    return count > 0 && snprintf(name, capacity, "rxe%ld", rank % count) > 0;
}

/* As hiercoll_launch_options.before_runtime. */
static inline int test_use_device(int rank, int, void *)
{
    char name[32], port[40];
    if (!test_device_of(rank, name, sizeof name))
        return 0;
    (void)snprintf(port, sizeof port, "%s:1", name);
    return setenv("HIERCOLL_VERBS_DEVICE", name, 1) || setenv("HIERCOLL_UCX_NET_DEVICES", port, 1);
}

#endif
