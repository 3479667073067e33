/* Words and quantities as people type them. Nothing here depends on the locale, which belongs to
 * the application. */
#ifndef HC_CORE_TEXT_H
#define HC_CORE_TEXT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Part of a string: it need not end in a NUL. */
struct hc_text {
    const char *start;
    size_t length;
};

/* The arguments of a "%.*s" that quotes text in a message, which must leave room for the cause. */
#define HC_QUOTED(text) (int)((text).length < 80 ? (text).length : 80), (text).start

static inline struct hc_text hc_text_of(const char *string)
{
    return (struct hc_text){string, strlen(string)};
}

struct hc_text hc_text_trim(struct hc_text text);
/* Also drops one pair of quotes. */
struct hc_text hc_text_unquote(struct hc_text text);
/* Removes and returns what precedes the first separator, trimmed; the separator goes too. */
struct hc_text hc_text_take(struct hc_text *rest, const char *separators);

/* Both ignore letter case, and take '-' for '_'. */
bool hc_text_is(struct hc_text text, const char *word);
bool hc_text_skip(struct hc_text *text, const char *prefix);

/* Finds the closest of the words offered to `typed`. */
struct hc_spelling {
    struct hc_text typed;
    const char *nearest;
    size_t distance;
};

void hc_spelling_offer(struct hc_spelling *spelling, const char *word);

/* Appends to the string in `buffer`, cutting what doesn't fit. */
[[gnu::format(printf, 3, 4)]] void hc_append(char *buffer, size_t capacity, const char *format,
                                             ...);

enum hc_quantity {
    HC_COUNT,
    HC_BYTES,
    HC_NANOSECONDS, /* a time whose bare number is nanoseconds */
    HC_SECONDS,     /* likewise seconds; the value is still nanoseconds */
    HC_BYTES_PER_SECOND,
};

/* False for anything but a number with a known unit, and for a value of 2^53 or more. */
bool hc_quantity_parse(struct hc_text text, enum hc_quantity quantity, uint64_t *value);
/* In the largest unit that keeps it exact, so that parsing gives the value back. */
void hc_quantity_append(char *buffer, size_t capacity, enum hc_quantity quantity, uint64_t value);

#endif
