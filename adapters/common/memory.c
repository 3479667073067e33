/* MPI_Alloc_mem gives hiercoll_alloc's memory to a program that asks for it. */
#include "common/memory.h"

#include <strings.h>

#include "common/handle_map.h"

static struct hc_map given;

static bool is_asked_for(MPI_Info info)
{
    char value[8] = "";
    int found = 0;
    return info != MPI_INFO_NULL &&
           PMPI_Info_get(info, "hiercoll_shared", sizeof value - 1, value, &found) == MPI_SUCCESS &&
           found && strcasecmp(value, "true") == 0;
}

static int alloc_mem(MPI_Aint bytes, MPI_Info info, void *result)
{
    void *memory;
    if (hc_process.runtime && bytes > 0 && result && is_asked_for(info) &&
        hiercoll_alloc(hc_process.runtime, (size_t)bytes, &memory) == HIERCOLL_OK) {
        hc_lock();
        bool noted = hc_map_insert(&given, (uintptr_t)memory, memory);
        hc_unlock();
        if (noted) {
            *(void **)result = memory;
            return MPI_SUCCESS;
        }
        hiercoll_free(hc_process.runtime, memory);
    }
    return hc_host.Alloc_mem(bytes, info, result);
}

static int free_mem(void *memory)
{
    hc_lock();
    bool ours = memory && hc_map_remove(&given, (uintptr_t)memory);
    hc_unlock();
    if (!ours)
        return hc_host.Free_mem(memory);
    hiercoll_free(hc_process.runtime, memory);
    return MPI_SUCCESS;
}

void hc_memory_attach(hc_intercept *intercept)
{
    intercept("Alloc_mem", alloc_mem);
    intercept("Free_mem", free_mem);
}
