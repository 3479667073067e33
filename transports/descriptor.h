#ifndef HC_TRANSPORTS_DESCRIPTOR_H
#define HC_TRANSPORTS_DESCRIPTOR_H

#include <fcntl.h>
#include <unistd.h>

/* Moves a new descriptor above the standard streams: if one is closed, what is printed to it must
 * not land here. A failure passes through. */
static inline int hc_lift_descriptor(int descriptor)
{
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int higher = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return higher;
}

#endif
