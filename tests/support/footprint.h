/* What this process holds, for tests that it doesn't grow. */
#ifndef HC_TESTS_SUPPORT_FOOTPRINT_H
#define HC_TESTS_SUPPORT_FOOTPRINT_H

struct footprint {
    long resident_kib; /* private, after giving free heap back, and in its own shared files */
    long descriptors, mappings;
};

long footprint_shared_bytes(void);
struct footprint footprint_now(void);

/* Fails if `now` holds more than `before`, beyond `slack_kib` and a few descriptors and mappings.
 * Sanitizers keep freed memory, so under them only descriptors count. */
void footprint_require_flat(struct footprint before, struct footprint now, long slack_kib);

#endif
