#include "core/report.h"

#include "core/log.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The calls of one collective that ran one algorithm, or were declined for one reason. Tallies are
 * only ever added, at the head of a list, so counting takes no lock. */
struct tally {
    struct tally *next;
    const char *name, *detail;
    bool taken;
    _Atomic uint64_t calls, bytes, nanoseconds;
};

typedef _Atomic(struct tally *) tally_list;

struct note {
    struct note *next;
    char *value;
    char key[];
};

enum { HOST_LIST = HIERCOLL_COLLECTIVE_COUNT * HC_MODES, LISTS };

struct hc_report {
    tally_list lists[LISTS];
    char names[HOST_LIST][32];
    pthread_mutex_t lock; /* for adding a tally or a note */
    size_t tally_count;
    struct note *notes;
    _Atomic uint64_t uncounted; /* for lack of memory */
};

struct hc_report *hc_report_create(void)
{
    struct hc_report *report = calloc(1, sizeof *report);
    if (!report)
        return nullptr;
    (void)pthread_mutex_init(&report->lock, nullptr);
    for (int i = 0; i < HOST_LIST; i++)
        (void)snprintf(report->names[i], sizeof report->names[i], "%s%s%s",
                       i % HC_MODES == HC_NONBLOCKING ? "i" : "",
                       hiercoll_collective_name((hiercoll_collective)(i / HC_MODES)),
                       i % HC_MODES == HC_PERSISTENT ? "_init" : "");
    return report;
}

void hc_report_destroy(struct hc_report *report)
{
    if (!report)
        return;
    for (int i = 0; i < LISTS; i++)
        for (struct tally *tally = report->lists[i], *next; tally; tally = next) {
            next = tally->next;
            free(tally);
        }
    for (struct note *note = report->notes, *next; note; note = next) {
        next = note->next;
        free(note->value);
        free(note);
    }
    (void)pthread_mutex_destroy(&report->lock);
    free(report);
}

/* ---- Counting ---- */

static bool same(const char *a, const char *b) { return a == b || strcmp(a, b) == 0; }

static struct tally *find(tally_list *list, const char *name, const char *detail, bool taken)
{
    /* Pairs with the release in add_tally. */
    struct tally *tally = atomic_load_explicit(list, memory_order_acquire);
    while (tally &&
           !(tally->taken == taken && same(tally->name, name) && same(tally->detail, detail)))
        tally = tally->next;
    return tally;
}

[[gnu::cold]] static struct tally *add_tally(struct hc_report *report, tally_list *list,
                                             const char *name, const char *detail, bool taken)
{
    (void)pthread_mutex_lock(&report->lock);
    struct tally *tally = find(list, name, detail, taken);
    if (!tally) {
        tally = malloc(sizeof *tally);
        if (tally) {
            *tally = (struct tally){.next = *list, .name = name, .detail = detail, .taken = taken};
            atomic_store_explicit(list, tally, memory_order_release);
            report->tally_count++;
        }
    }
    (void)pthread_mutex_unlock(&report->lock);
    return tally;
}

static void add(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

static struct tally *count(struct hc_report *report, int list, const char *name, const char *detail,
                           bool taken)
{
    struct tally *tally = find(&report->lists[list], name, detail, taken);
    if (!tally)
        tally = add_tally(report, &report->lists[list], name, detail, taken);
    add(tally ? &tally->calls : &report->uncounted, 1);
    return tally;
}

static int list_of(hiercoll_collective collective, enum hc_mode mode)
{
    return (int)collective * HC_MODES + (int)mode;
}

void hc_report_taken(struct hc_report *report, hiercoll_collective collective, enum hc_mode mode,
                     const char *algorithm, size_t bytes, uint64_t nanoseconds)
{
    int list = list_of(collective, mode);
    struct tally *tally = count(report, list, report->names[list], algorithm, true);
    if (tally) {
        add(&tally->bytes, bytes == SIZE_MAX ? 0 : bytes);
        add(&tally->nanoseconds, nanoseconds);
    }
}

void hc_report_refused(struct hc_report *report, hiercoll_collective collective, enum hc_mode mode,
                       const char *reason)
{
    int list = list_of(collective, mode);
    (void)count(report, list, report->names[list], reason, false);
}

void hc_report_declined(struct hc_report *report, const char *name, const char *reason)
{
    (void)count(report, HOST_LIST, name ? name : "unknown", reason ? reason : "unknown", false);
}

/* A later value replaces an earlier one, since a JSON object holds a key once. */
void hc_report_note(struct hc_report *report, const char *key, const char *value)
{
    char *copy = strdup(value);
    (void)pthread_mutex_lock(&report->lock);
    struct note **link = &report->notes;
    while (*link && !same((*link)->key, key))
        link = &(*link)->next;
    if (!*link && copy) {
        size_t size = strlen(key) + 1;
        *link = calloc(1, sizeof **link + size);
        if (*link)
            memcpy((*link)->key, key, size);
    }
    if (*link && copy) {
        free((*link)->value);
        (*link)->value = copy;
    } else {
        free(copy);
    }
    (void)pthread_mutex_unlock(&report->lock);
}

/* ---- Totals ---- */

struct row {
    const char *name, *detail;
    bool taken;
    uint64_t calls, bytes, nanoseconds;
};

struct snapshot {
    struct row *rows; /* by name, with algorithms before reasons */
    size_t count;
    const struct note *notes;
    int ranks, nodes;
};

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    if (order == 0)
        order = b->taken - a->taken;
    return order != 0 ? order : strcmp(a->detail, b->detail);
}

static void accumulate(struct row *sum, const struct row *row)
{
    sum->calls += row->calls;
    sum->bytes += row->bytes;
    sum->nanoseconds += row->nanoseconds;
}

/* The host and the core may decline one collective for the same reason, so equal rows merge. */
static void collect_rows(const struct hc_report *report, struct snapshot *snapshot)
{
    struct row *rows = snapshot->rows;
    size_t found = 0;
    for (int i = 0; i < LISTS; i++)
        for (const struct tally *t = report->lists[i]; t && found < report->tally_count;
             t = t->next)
            rows[found++] =
                (struct row){t->name, t->detail, t->taken, t->calls, t->bytes, t->nanoseconds};
    qsort(rows, found, sizeof *rows, compare_rows);
    for (size_t i = 0; i < found; i++) {
        if (snapshot->count > 0 && compare_rows(&rows[snapshot->count - 1], &rows[i]) == 0)
            accumulate(&rows[snapshot->count - 1], &rows[i]);
        else
            rows[snapshot->count++] = rows[i];
    }
}

struct entry {
    const struct row *first, *reasons, *end;
    struct row taken, declined;
};

/* Moves to the next collective; begin with a zeroed entry. */
static bool next_entry(const struct snapshot *snapshot, struct entry *entry)
{
    const struct row *row = entry->end ? entry->end : snapshot->rows;
    const struct row *last = snapshot->rows + snapshot->count;
    *entry = (struct entry){.first = row, .reasons = row};
    for (; row < last && same(row->name, entry->first->name); row++) {
        accumulate(row->taken ? &entry->taken : &entry->declined, row);
        entry->reasons += row->taken;
    }
    entry->end = row;
    return entry->first < last;
}

/* ---- JSON ---- */

/* The length of the well-formed UTF-8 sequence at `s`, or 0. */
static size_t sequence_length(const unsigned char *s)
{
    if (s[0] < 0x80)
        return 1;
    if (s[0] < 0xc2 || s[0] > 0xf4)
        return 0;
    size_t length = s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
    uint32_t code = s[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((s[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (s[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

static void put_string(FILE *out, const char *before, const char *string)
{
    (void)fprintf(out, "%s\"", before);
    for (const unsigned char *s = (const unsigned char *)string; *s;) {
        size_t length = sequence_length(s);
        if (length == 0 || *s < ' ')
            (void)fprintf(out, "\\u%04x", *s);
        else
            (void)fprintf(out, "%s%.*s", *s == '"' || *s == '\\' ? "\\" : "", (int)length, s);
        s += length > 0 ? length : 1;
    }
    (void)fputc('"', out);
}

/* Seconds are written from integers: %f would take its decimal point from the locale. */
static void put_totals(FILE *out, const struct row *row)
{
    (void)fprintf(out, "\"bytes\": %" PRIu64 ", \"seconds\": %" PRIu64 ".%09" PRIu64, row->bytes,
                  row->nanoseconds / 1000000000, row->nanoseconds % 1000000000);
}

static void put_entry(FILE *out, const struct entry *entry)
{
    (void)fprintf(out, ": {\n      \"taken\": %" PRIu64 ", \"declined\": %" PRIu64 ", ",
                  entry->taken.calls, entry->declined.calls);
    put_totals(out, &entry->taken);
    (void)fputs(",\n      \"algorithms\": {", out);
    for (const struct row *row = entry->first; row < entry->reasons; row++) {
        put_string(out, row > entry->first ? ",\n        " : "\n        ", row->detail);
        (void)fprintf(out, ": {\"calls\": %" PRIu64 ", ", row->calls);
        put_totals(out, row);
        (void)fputc('}', out);
    }
    (void)fputs("},\n      \"reasons\": {", out);
    for (const struct row *row = entry->reasons; row < entry->end; row++) {
        put_string(out, row > entry->reasons ? ",\n        " : "\n        ", row->detail);
        (void)fprintf(out, ": %" PRIu64, row->calls);
    }
    (void)fputs("}\n    }", out);
}

static void put_json(FILE *out, const struct snapshot *snapshot)
{
    (void)fprintf(out,
                  "{\n  \"version\": \"" HC_VERSION "\",\n  \"ranks\": %d,\n  \"nodes\": %d,\n"
                  "  \"notes\": {",
                  snapshot->ranks, snapshot->nodes);
    for (const struct note *note = snapshot->notes; note; note = note->next) {
        put_string(out, note != snapshot->notes ? ",\n    " : "\n    ", note->key);
        put_string(out, ": ", note->value);
    }
    (void)fputs("\n  },\n  \"collectives\": {", out);
    for (struct entry entry = {}; next_entry(snapshot, &entry);) {
        put_string(out, entry.first > snapshot->rows ? ",\n    " : "\n    ", entry.first->name);
        put_entry(out, &entry);
    }
    (void)fputs("\n  }\n}\n", out);
}

static void write_json(const char *path, const struct snapshot *snapshot)
{
    FILE *out = fopen(path, "we");
    if (out) {
        put_json(out, snapshot);
        bool failed = ferror(out);
        if (fclose(out) == 0 && !failed)
            return;
    }
    hc_log("cannot write the HIERCOLL_REPORT file %s: %s", path, strerror(errno));
}

/* ---- The table ---- */

static void print_table(const struct snapshot *snapshot)
{
    hc_log("report from rank 0 of %d, on %d node%s", snapshot->ranks, snapshot->nodes,
           snapshot->nodes == 1 ? "" : "s");
    for (const struct note *note = snapshot->notes; note; note = note->next)
        hc_log("%s: %s", note->key, note->value);
    if (snapshot->count == 0)
        hc_log("no collective was called");
    else
        hc_log("%-25s %9s %9s %14s %11s  %s", "collective", "taken", "declined", "bytes", "seconds",
               "algorithm or reason");
    for (const struct row *row = snapshot->rows; row < snapshot->rows + snapshot->count; row++) {
        if (row->taken)
            hc_log("%-25s %9" PRIu64 " %9s %14" PRIu64 " %4" PRIu64 ".%06" PRIu64 "  %s", row->name,
                   row->calls, "", row->bytes, row->nanoseconds / 1000000000,
                   row->nanoseconds / 1000 % 1000000, row->detail);
        else
            hc_log("%-25s %9s %9" PRIu64 " %14s %11s  %s", row->name, "", row->calls, "", "",
                   row->detail);
    }
}

void hc_report_write(const struct hc_report *report, const char *path, int ranks, int nodes)
{
    struct snapshot snapshot = {calloc(report->tally_count + 1, sizeof(struct row)), 0,
                                report->notes, ranks, nodes};
    if (!snapshot.rows) {
        hc_log("out of memory for the report");
        return;
    }
    if (report->uncounted > 0)
        hc_log("the report lacks %" PRIu64 " calls: memory ran out", (uint64_t)report->uncounted);
    collect_rows(report, &snapshot);
    if (strcmp(path, "-") == 0)
        print_table(&snapshot);
    else
        write_json(path, &snapshot);
    free(snapshot.rows);
}
