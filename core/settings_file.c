/* The INI file that HIERCOLL_CONFIG names. docs/tuning.md gives its format. */
#include "core/settings_reader.h"

#include <errno.h>
#include <ini.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { FORMAT_VERSION = 1, MAX_FILE_BYTES = 1 << 20 };

struct file {
    struct hc_settings_reader *reader;
    struct hc_text rest, line;
    bool in_rules;
    int ranks, nodes; /* that the current rules are for */
};

/* ---- Sections ---- */

/* "ranks=8 nodes=4", in either order. */
static bool read_layout(struct file *file, struct hc_text text)
{
    file->ranks = file->nodes = 0;
    while (text.length > 0) {
        struct hc_text name = hc_text_take(&text, "=");
        int *field = hc_text_is(name, "ranks")   ? &file->ranks
                     : hc_text_is(name, "nodes") ? &file->nodes
                                                 : nullptr;
        uint64_t count;
        if (!field || !hc_quantity_parse(hc_text_take(&text, " \t,"), HC_COUNT, &count) ||
            count == 0 || count > INT_MAX)
            return false;
        *field = (int)count;
    }
    return file->ranks == 0 || file->nodes <= file->ranks;
}

/* inih reports a section only with its first entry, which would put the wrong line in a message. */
static bool enter_section(struct file *file)
{
    struct hc_text rest = file->line;
    (void)hc_text_take(&rest, "[");
    struct hc_text title = hc_text_take(&rest, "]");
    if (rest.length == 0 && file->line.start[file->line.length - 1] == ']') {
        file->in_rules = hc_text_skip(&title, "rules");
        if (file->in_rules ? read_layout(file, hc_text_trim(title))
                           : hc_text_is(title, "settings") || hc_text_is(title, "hiercoll"))
            return true;
    }
    return hc_settings_fail(file->reader,
                            "the section is %.*s, but must be [settings], [rules] or "
                            "[rules ranks=N nodes=M], with no more nodes than ranks",
                            HC_QUOTED(file->line));
}

/* ---- Lines ---- */

static struct hc_text without_comment(struct hc_text line)
{
    char quote = 0;
    for (size_t i = 0; i < line.length; i++) {
        char c = line.start[i];
        bool after_space = i == 0 || line.start[i - 1] == ' ' || line.start[i - 1] == '\t';
        if (quote ? c == quote : c == '"')
            quote = quote ? 0 : '"';
        else if (!quote && after_space && (c == ';' || c == '#'))
            line.length = i;
    }
    return hc_text_trim(line);
}

static struct hc_text take_line(struct hc_text *rest)
{
    struct hc_text line = {rest->start, strcspn(rest->start, "\r\n")};
    size_t used = line.length + (line.length < rest->length);
    used += strncmp(line.start + line.length, "\r\n", 2) == 0;
    *rest = (struct hc_text){rest->start + used, rest->length - used};
    (void)hc_text_skip(&line, "\xef\xbb\xbf");
    return without_comment(line);
}

/* inih's source of lines. Its buffer is short, and it takes an indented line to continue the one
 * before, so it gets each line trimmed and without its value, which read_entry takes from here. */
static char *next_line(char *buffer, int capacity, void *user)
{
    struct file *file = user;
    if (file->rest.length == 0 || file->reader->status != HIERCOLL_OK)
        return nullptr;
    file->reader->line++;
    file->line = take_line(&file->rest);
    if (file->line.length > 0 && file->line.start[0] == '[') {
        buffer[0] = '\0';
        return enter_section(file) ? buffer : nullptr;
    }
    struct hc_text value = file->line, name = hc_text_take(&value, "=:");
    bool is_entry = name.length < file->line.length;
    (void)snprintf(buffer, (size_t)capacity, "%.*s%s", HC_QUOTED(name), is_entry ? "=" : "");
    return buffer;
}

static bool check_version(struct file *file, struct hc_text value)
{
    uint64_t version;
    if (hc_quantity_parse(hc_text_unquote(value), HC_COUNT, &version) && version == FORMAT_VERSION)
        return true;
    return hc_settings_fail(file->reader,
                            "the format version is \"%.*s\", but hiercoll " HC_VERSION
                            " reads only version %d",
                            HC_QUOTED(value), FORMAT_VERSION);
}

static int read_entry(void *user, const char *, const char *name, const char *)
{
    struct file *file = user;
    struct hc_text value = file->line;
    (void)hc_text_take(&value, "=:");
    if (hc_text_is(hc_text_of(name), "version"))
        return check_version(file, value);
    if (file->in_rules)
        return hc_rules_add(file->reader, file->line, file->ranks, file->nodes);
    return hc_settings_assign(file->reader, hc_text_of(name), value);
}

/* ---- The file ---- */

static void parse(struct hc_settings_reader *reader, struct hc_text contents)
{
    struct file file = {.reader = reader, .rest = contents};
    reader->source = "file";
    int first_bad_line = ini_parse_stream(next_line, &file, read_entry, &file);
    /* inih goes on after a line that it can't split, so its error may precede ours. */
    if (first_bad_line != 0 && (reader->status == HIERCOLL_OK || first_bad_line < reader->line)) {
        reader->status = HIERCOLL_OK;
        reader->line = first_bad_line;
        (void)hc_settings_fail(reader, "expected NAME = VALUE, a [section], or a comment after #");
    }
    reader->line = 0;
}

/* Returns why the file can't be used, or NULL. */
static const char *read_contents(const char *path, char *contents)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return strerror(errno);
    size_t length = fread(contents, 1, MAX_FILE_BYTES + 1, stream);
    const char *problem = ferror(stream) ? strerror(errno) : nullptr;
    (void)fclose(stream);
    if (problem || length > MAX_FILE_BYTES)
        return problem ? problem : "it is larger than the limit of 1 MiB";
    contents[length] = '\0';
    return strlen(contents) < length ? "it holds NUL bytes, as UTF-16 does; save it as UTF-8"
                                     : nullptr;
}

bool hc_settings_read_file(struct hc_settings_reader *reader)
{
    const char *path = reader->settings->config;
    char *contents = malloc(MAX_FILE_BYTES + 1);
    const char *problem = contents ? read_contents(path, contents) : strerror(ENOMEM);
    if (problem)
        (void)hc_settings_fail(reader, "cannot read HIERCOLL_CONFIG file %.300s: %s", path,
                               problem);
    else if (contents)
        parse(reader, hc_text_of(contents));
    free(contents);
    return reader->status == HIERCOLL_OK;
}
