/* The device, port and GID that a rank uses, with their limits. */
#ifndef HC_TRANSPORTS_VERBS_DEVICE_H
#define HC_TRANSPORTS_VERBS_DEVICE_H

#include "transports/driver.h"

#include <infiniband/verbs.h>

struct hc_device {
    struct ibv_context *context; /* for ibv_close_device */
    struct ibv_device_attr limits;
    struct ibv_port_attr port_limits;
    union ibv_gid gid;
    uint8_t port, gid_index;
};

/* The active port nearest to this rank, within what the settings ask for. `text` names it, or says
 * why there is none. */
bool hc_device_open(const struct hc_settings *settings, struct hc_device *device,
                    char text[HC_NET_TEXT]);

/* The way from this device to a port. */
struct ibv_ah_attr hc_device_route(const struct hc_device *device, const union ibv_gid *gid,
                                   uint16_t lid);

#endif
