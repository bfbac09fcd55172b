#include "tools/erase/manifest_edit.h"

#include "codec/json/escape.h"
#include "codec/json/member.h"
#include "codec/json/split.h"
#include "util/text.h"

static bool lists(struct slice line, const char *file)
{
    struct slice quoted = json_member(line, "file");
    uint8_t name[sizeof(struct path)];
    if (quoted.size < 2 || quoted.size > sizeof name)
        return false;
    uint8_t *end = json_unescape(slice_of(quoted.data + 1, quoted.size - 2), name);
    return end && slice_is(slice_between(name, end), file);
}

struct slice manifest_find_line(struct slice text, const char *file)
{
    for (const uint8_t *at = text.data, *end = at + text.size; at < end;) {
        const uint8_t *newline = memchr(at, '\n', (size_t)(end - at));
        struct slice line = slice_between(at, newline ? newline + 1 : end);
        if (lists(line, file))
            return line;
        at += line.size;
    }
    return slice_of(text.data, 0);
}

bool manifest_read_times(struct slice line, struct time_range *times)
{
    return json_member_integer(line, "first_time", &times->first_us) &&
           json_member_integer(line, "last_time", &times->last_us);
}

void manifest_correct_line(struct buffer *to, struct slice line, const struct rewrite *rewrite)
{
    bool has_no_steps = rewrite->times.first_us > rewrite->times.last_us;
    const struct correction {
        const char *name;
        int64_t value;
        bool is_dropped;
    } corrections[] = {
        {"\"records\"", (int64_t)rewrite->counts.kept, false},
        {"\"events\"", (int64_t)rewrite->counts.kept, false},
        {"\"steps\"", (int64_t)rewrite->counts.kept_steps, false},
        {"\"bytes\"", (int64_t)rewrite->bytes, false},
        {"\"crc32c\"", rewrite->crc, false},
        {"\"first_time\"", rewrite->times.first_us, has_no_steps},
        {"\"last_time\"", rewrite->times.last_us, has_no_steps},
    };
    const char *separator = "{";
    struct json_scan scan = json_scan_of(split_trim(line));
    for (struct slice name, value; json_scan_next(&scan, &name, &value) == JSON_SCAN_ITEM;) {
        const struct correction *found = NULL;
        for (size_t i = 0; i < COUNT_OF(corrections); i++)
            if (slice_is(name, corrections[i].name))
                found = &corrections[i];
        if (found && found->is_dropped)
            continue;
        buffer_format(to, "%s%.*s: ", separator, SLICE_PRINTF(name));
        if (found)
            buffer_add_text(to, text_of_integer(found->value).text);
        else
            buffer_add_slice(to, value);
        separator = ", ";
    }
    buffer_add_text(to, "}\n");
}
