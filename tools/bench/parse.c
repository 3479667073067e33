#include "parse.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

constexpr size_t LARGEST_SIZE = (size_t)64 << 30;

/* Part of a string, without the spaces around it. */
typedef struct word {
    const char *start;
    int length;
} word;

bool bench_complain(bench_complaint *complaint, const char *format, ...)
{
    size_t used = strlen(complaint->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(complaint->text + used, sizeof complaint->text - used, format, arguments);
    va_end(arguments);
    return false;
}

static word trim(const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return (word){start, (int)(end - start)};
}

static word whole_text(const char *text) { return trim(text, text + strlen(text)); }

/* Takes what precedes `separator` off `rest`, whose start becomes NULL after the last part. */
static word take_part(word *rest, char separator)
{
    const char *start = rest->start, *end = start + rest->length;
    const char *found = memchr(start, separator, (size_t)rest->length);
    *rest = found ? trim(found + 1, end) : (word){nullptr, 0};
    return trim(start, found ? found : end);
}

static bool equals(word text, const char *name)
{
    if ((size_t)text.length != strlen(name))
        return false;
    for (int i = 0; i < text.length; i++)
        if ((text.start[i] == '-' ? '_' : tolower((unsigned char)text.start[i])) != name[i])
            return false;
    return true;
}

/* Reads a number that has no sign, and leaves its unit. */
static bool take_number(word text, double *number, word *unit)
{
    if (text.length == 0 || !(isdigit((unsigned char)*text.start) || *text.start == '.'))
        return false;
    char *end;
    *number = strtod(text.start, &end);
    *unit = trim(end, text.start + text.length);
    return end != text.start;
}

static bool is_whole(double number, size_t least, size_t most)
{
    return number >= (double)least && number <= (double)most && number == (double)(size_t)number;
}

static bool parse_whole(word text, size_t least, size_t most, size_t *value,
                        bench_complaint *complaint)
{
    double number;
    word unit;
    if (!take_number(text, &number, &unit) || unit.length || !is_whole(number, least, most))
        return bench_complain(complaint, "'%.*s' is not a whole number from %zu to %zu",
                              text.length, text.start, least, most);
    *value = (size_t)number;
    return true;
}

bool bench_parse_whole(const char *text, size_t least, size_t most, size_t *value,
                       bench_complaint *complaint)
{
    return parse_whole(whole_text(text), least, most, value, complaint);
}

bool bench_parse_seconds(const char *text, double *seconds, bench_complaint *complaint)
{
    double number;
    word unit;
    *seconds = 0;
    if (take_number(whole_text(text), &number, &unit)) {
        if (equals(unit, "s"))
            *seconds = number;
        else if (equals(unit, "ms") || unit.length == 0)
            *seconds = number / 1e3;
        else if (equals(unit, "us"))
            *seconds = number / 1e6;
    }
    return (*seconds >= 1e-6 && *seconds <= 3600) ||
           bench_complain(complaint, "'%s' is not a time from 1us to 3600s, such as 20ms", text);
}

static bool parse_name(word text, const char *const *names, unsigned count, unsigned *index,
                       bench_complaint *complaint)
{
    for (*index = 0; *index < count; ++*index)
        if (equals(text, names[*index]))
            return true;
    bench_complain(complaint, "'%.*s' is not one of", text.length < 64 ? text.length : 64,
                   text.start);
    for (unsigned i = 0; i < count; i++)
        bench_complain(complaint, "%s %s", i ? "," : "", names[i]);
    return false;
}

bool bench_parse_name(const char *text, const char *const *names, unsigned count, unsigned *index,
                      bench_complaint *complaint)
{
    return parse_name(whole_text(text), names, count, index, complaint);
}

bool bench_parse_names(const char *text, const char *const *names, unsigned count, unsigned *set,
                       bench_complaint *complaint)
{
    word rest = whole_text(text);
    do {
        word part = take_part(&rest, ',');
        unsigned index;
        if (equals(part, "all"))
            *set |= (1U << count) - 1;
        else if (parse_name(part, names, count, &index, complaint))
            *set |= 1U << index;
        else
            return bench_complain(complaint, ", all");
    } while (rest.length);
    return true;
}

/* Returns the bytes in one `unit`, or 0. */
static double unit_bytes(word unit)
{
    static const char *const spellings[][3] = {
        {"", "b", "bytes"}, {"k", "kb", "kib"}, {"m", "mb", "mib"}, {"g", "gb", "gib"}};
    for (unsigned power = 0; power < 4; power++)
        for (unsigned i = 0; i < 3; i++)
            if (equals(unit, spellings[power][i]))
                return (double)(1U << (10 * power));
    return 0;
}

static bool parse_size(word text, size_t *bytes, bench_complaint *complaint)
{
    double number;
    word unit;
    if (!take_number(text, &number, &unit) || !is_whole(number * unit_bytes(unit), 1, LARGEST_SIZE))
        return bench_complain(complaint, "'%.*s' is not a size from 1 to 64G, such as 8 or 64K",
                              text.length, text.start);
    *bytes = (size_t)(number * unit_bytes(unit));
    return true;
}

typedef struct range {
    size_t first, last, factor;
} range;

static bool parse_range(word text, range *result, bench_complaint *complaint)
{
    *result = (range){.factor = 2};
    word rest = text;
    if (!parse_size(take_part(&rest, ':'), &result->first, complaint))
        return false;
    result->last = result->first;
    if (rest.start && !parse_size(take_part(&rest, ':'), &result->last, complaint))
        return false;
    if (rest.start && !parse_whole(rest, 2, 1 << 20, &result->factor, complaint))
        return false;
    return result->first <= result->last ||
           bench_complain(complaint, "'%.*s' ends before it begins", text.length, text.start);
}

bool bench_parse_sizes(const char *text, size_t *sizes, size_t *count, size_t room,
                       bench_complaint *complaint)
{
    word rest = whole_text(text);
    do {
        range part;
        if (!parse_range(take_part(&rest, ','), &part, complaint))
            return false;
        for (size_t size = part.first, added = 0; added < part.last; size *= part.factor) {
            if (*count == room)
                return bench_complain(complaint, "more than %zu sizes", room);
            added = sizes[(*count)++] = size < part.last ? size : part.last;
        }
    } while (rest.length);
    return true;
}
