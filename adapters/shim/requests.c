#include "shim/requests.h"

#include <sched.h>
#include <stdlib.h>

enum { POLLS_BEFORE_YIELDING = 200 };

struct hc_map hc_shim_requests;
static struct hc_request *spares;

HC_COLD static struct hc_request *create_request(void)
{
    struct hc_request *request = calloc(1, sizeof *request);
    if (!request ||
        PMPI_Recv_init(nullptr, 0, MPI_BYTE, 0, 0, hc_process.channel, &request->token)) {
        free(request);
        return nullptr;
    }
    hc_lock();
    bool added = hc_map_insert(&hc_shim_requests, (uintptr_t)request->token, request);
    hc_unlock();
    if (added)
        return request;
    hc_host.Request_free(&request->token);
    free(request);
    return nullptr;
}

struct hc_request *hc_request_take(void)
{
    hc_lock();
    struct hc_request *request = spares;
    if (request)
        spares = request->next_spare;
    hc_unlock();
    return request ? request : create_request();
}

void hc_request_give_back(struct hc_request *request)
{
    hiercoll_request_free(request->collective);
    request->collective = nullptr;
    hc_operands_release(&request->operands);
    hc_lock();
    request->next_spare = spares;
    spares = request;
    hc_unlock();
}

/* The runtime has already freed any collective that the program left behind. */
static void destroy_request(void *value)
{
    struct hc_request *request = value;
    hc_operands_free(&request->operands);
    if (!request->collective)
        hc_host.Request_free(&request->token);
    free(request);
}

void hc_requests_close(void)
{
    hc_map_clear(&hc_shim_requests, destroy_request);
    spares = nullptr;
}

void hc_shim_pause(unsigned *polls)
{
    if (*polls < POLLS_BEFORE_YIELDING)
        ++*polls;
    else
        sched_yield();
}

int hc_shim_wait_host(MPI_Request *request, MPI_Status *status)
{
    for (unsigned polls = 0; hc_shim_must_poll(); hc_shim_pause(&polls)) {
        int done = 0;
        int code = hc_host.Test(request, &done, status);
        if (code || done)
            return code;
    }
    return hc_host.Wait(request, status);
}
