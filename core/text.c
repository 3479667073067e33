#include "core/text.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- Words ---- */

static bool is_one_of(char c, const char *set) { return c != '\0' && strchr(set, c) != nullptr; }

static struct hc_text after(struct hc_text text, size_t length)
{
    return (struct hc_text){text.start + length, text.length - length};
}

/* The no-break space comes with text that was copied from a web page. */
static bool is_space(const char *start, size_t length)
{
    return length == 1 ? is_one_of(*start, " \t\r\n\f\v") : memcmp(start, "\xc2\xa0", 2) == 0;
}

struct hc_text hc_text_trim(struct hc_text text)
{
    for (size_t length = 1; length <= 2 && length <= text.length;) {
        bool leads = is_space(text.start, length);
        bool trails = !leads && is_space(text.start + text.length - length, length);
        if (leads || trails)
            text = (struct hc_text){text.start + (leads ? length : 0), text.length - length};
        length = leads || trails ? 1 : length + 1;
    }
    return text;
}

struct hc_text hc_text_unquote(struct hc_text text)
{
    text = hc_text_trim(text);
    if (text.length < 2 || !is_one_of(text.start[0], "\"'") ||
        text.start[0] != text.start[text.length - 1])
        return text;
    return hc_text_trim((struct hc_text){text.start + 1, text.length - 2});
}

struct hc_text hc_text_take(struct hc_text *rest, const char *separators)
{
    struct hc_text taken = {rest->start, 0};
    while (taken.length < rest->length && !is_one_of(taken.start[taken.length], separators))
        taken.length++;
    *rest = hc_text_trim(after(*rest, taken.length + (taken.length < rest->length)));
    return hc_text_trim(taken);
}

static int fold(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A' + 'a';
    return c == '-' ? '_' : c;
}

bool hc_text_skip(struct hc_text *text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (length > text->length)
        return false;
    for (size_t i = 0; i < length; i++)
        if (fold(text->start[i]) != fold(prefix[i]))
            return false;
    *text = after(*text, length);
    return true;
}

bool hc_text_is(struct hc_text text, const char *word)
{
    return hc_text_skip(&text, word) && text.length == 0;
}

static size_t least(size_t a, size_t b) { return a < b ? a : b; }

/* Levenshtein's, over the first LONGEST letters of each. */
static size_t edit_distance(struct hc_text a, struct hc_text b)
{
    enum { LONGEST = 64 };
    size_t row[LONGEST + 1], columns = least(b.length, LONGEST);
    for (size_t j = 0; j <= LONGEST; j++)
        row[j] = j;
    for (size_t i = 0; i < least(a.length, LONGEST); i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= columns; j++) {
            size_t replaced = diagonal + (fold(a.start[i]) != fold(b.start[j - 1]));
            diagonal = row[j];
            row[j] = least(replaced, least(row[j], row[j - 1]) + 1);
        }
    }
    return row[columns];
}

void hc_spelling_offer(struct hc_spelling *spelling, const char *word)
{
    struct hc_text offered = hc_text_of(word), start = offered;
    /* A name that was cut short is nearer to its full form than the missing letters suggest. */
    start.length = least(start.length, spelling->typed.length);
    size_t distance = least(edit_distance(spelling->typed, offered),
                            2 * edit_distance(spelling->typed, start) + 2);
    if (!spelling->nearest || distance < spelling->distance) {
        spelling->nearest = word;
        spelling->distance = distance;
    }
}

void hc_append(char *buffer, size_t capacity, const char *format, ...)
{
    size_t used = strnlen(buffer, capacity);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(buffer + used, capacity - used, format, arguments);
    va_end(arguments);
}

/* ---- Quantities ---- */

/* Each list runs from the largest unit down. The first spelling is the one that is written. */
struct unit {
    const char *spellings[6];
    double scale;
};

static const struct unit no_units[] = {{{""}, 1}, {{}, 0}};

static const struct unit byte_units[] = {
    {{"TiB", "TB", "T", "Ti"}, 0x1p40}, {{"GiB", "GB", "G", "Gi"}, 0x1p30},
    {{"MiB", "MB", "M", "Mi"}, 0x1p20}, {{"KiB", "KB", "K", "Ki"}, 0x1p10},
    {{"", "B", "byte", "bytes"}, 1},    {{}, 0},
};

static const struct unit time_units[] = {
    {{"h", "hour", "hours"}, 3600e9},
    {{"min", "m", "minute", "minutes"}, 60e9},
    {{"s", "sec", "secs", "second", "seconds"}, 1e9},
    {{"ms", "msec"}, 1e6},
    {{"us", "usec", "\xc2\xb5s", "\xce\xbcs"}, 1e3},
    {{"ns", "nsec"}, 1},
    {{}, 0},
};

static const struct unit rate_units[] = {
    {{"Tbit/s", "Tbit"}, 1e12 / 8}, {{"GB/s", "GB", "GBps"}, 1e9}, {{"Gbit/s", "Gbit"}, 1e9 / 8},
    {{"MB/s", "MB", "MBps"}, 1e6},  {{"Mbit/s", "Mbit"}, 1e6 / 8}, {{"kB/s", "kB", "kBps"}, 1e3},
    {{"kbit/s", "kbit"}, 1e3 / 8},  {{"B/s", "B", "Bps", ""}, 1},  {{"GiB/s", "GiB"}, 0x1p30},
    {{"MiB/s", "MiB"}, 0x1p20},     {{"KiB/s", "KiB"}, 0x1p10},    {{}, 0},
};

static const struct unit *const units_of[] = {
    [HC_COUNT] = no_units,
    [HC_BYTES] = byte_units,
    [HC_NANOSECONDS] = time_units,
    [HC_SECONDS] = time_units,
    [HC_BYTES_PER_SECOND] = rate_units,
};

/* In a rate, case tells "Gb/s" from "GB/s". All in lower case it could be either, and gets 0. */
static double bits_or_bytes(struct hc_text unit, const struct unit *found)
{
    const char *b = memchr(unit.start, 'b', unit.length);
    if (!b || strstr(found->spellings[0], "bit") || strchr(found->spellings[0], 'i'))
        return 1;
    return is_one_of(unit.start[0], "KMG") ? 1.0 / 8 : 0;
}

/* 0 if the unit is unknown. */
static double scale_of(struct hc_text unit, enum hc_quantity quantity)
{
    if (unit.length == 0)
        return quantity == HC_SECONDS ? 1e9 : 1;
    for (const struct unit *u = units_of[quantity]; u->scale > 0; u++)
        for (const char *const *spelling = u->spellings; *spelling; spelling++)
            if (hc_text_is(unit, *spelling))
                return u->scale * (quantity == HC_BYTES_PER_SECOND ? bits_or_bytes(unit, u) : 1);
    return 0;
}

/* Removes a decimal number from the start of `text`. Negative if there is none. */
static double take_number(struct hc_text *text)
{
    char digits[40] = "", *end = digits;
    for (size_t i = 0; i < least(text->length, sizeof digits - 1); i++) {
        if (!is_one_of(text->start[i], "0123456789.eE+-"))
            break;
        digits[i] = text->start[i];
    }
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return -1;
    double number = strtod_l(digits, &end, plain);
    freelocale(plain);
    *text = hc_text_trim(after(*text, (size_t)(end - digits)));
    return end == digits ? -1 : number;
}

bool hc_quantity_parse(struct hc_text text, enum hc_quantity quantity, uint64_t *value)
{
    text = hc_text_trim(text);
    double number = take_number(&text), scale = scale_of(text, quantity);
    if (number < 0 || scale == 0 || !(number * scale < 0x1p53))
        return false;
    /* "1.024" bytes may be a thousands separator, so it is not rounded to 1. */
    if (scale == 1 && number != floor(number))
        return false;
    *value = (uint64_t)llround(number * scale);
    return *value > 0 || number == 0;
}

void hc_quantity_append(char *buffer, size_t capacity, enum hc_quantity quantity, uint64_t value)
{
    const struct unit *unit = units_of[quantity];
    while (value % (uint64_t)unit->scale != 0)
        unit++;
    hc_append(buffer, capacity, "%" PRIu64 "%s", value / (uint64_t)unit->scale,
              value > 0 ? unit->spellings[0] : "");
}
