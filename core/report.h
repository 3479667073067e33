/* HIERCOLL_REPORT. A runtime that isn't asked for one has none, and makes none of these calls.
 * Any thread may add to a report. Strings must outlive it. */
#ifndef HC_CORE_REPORT_H
#define HC_CORE_REPORT_H

#include "hiercoll.h"

struct hc_report;

/* Reported as "allreduce", "iallreduce" and, once per restart, "allreduce_init". */
enum hc_mode { HC_BLOCKING, HC_NONBLOCKING, HC_PERSISTENT, HC_MODES };

struct hc_report *hc_report_create(void);
void hc_report_destroy(struct hc_report *report);

void hc_report_taken(struct hc_report *report, hiercoll_collective collective, enum hc_mode mode,
                     const char *algorithm, size_t bytes, uint64_t nanoseconds);
void hc_report_refused(struct hc_report *report, hiercoll_collective collective, enum hc_mode mode,
                       const char *reason);
/* For hiercoll_report_declined. */
void hc_report_declined(struct hc_report *report, const char *name, const char *reason);
/* A fact about the job, such as the transport and why another was passed over. Copies `value`. */
void hc_report_note(struct hc_report *report, const char *key, const char *value);

/* JSON to the file, or a table to standard error for "-". A failure is logged. */
void hc_report_write(const struct hc_report *report, const char *path, int ranks, int nodes);

#endif
