#include "ingest/line_reader.h"

#include <inttypes.h>

#include "codec/json/escape.h"
#include "codec/json/scan.h"
#include "codec/json/split.h"
#include "schema/base64.h"
#include "schema/timestamp.h"
#include "util/text.h"

/* Of a string that is no longer than `bytes`: JSON may write each as \u0041. */
#define ESCAPED_MAX(bytes) (2 + 6 * (size_t)(bytes))

static bool refuse_member(struct slice value, const char *name, const char *expected,
                          struct error *error)
{
    return error_set(error, "\"%s\": expected %s, got %s", name, expected,
                     value.size > 0 ? text_excerpt(value).text : "nothing");
}

bool line_read_number(struct slice value, const char *name, uint64_t *number, struct error *error)
{
    *number = 0;
    for (size_t i = 0; i < value.size; i++) {
        if (value.data[i] < '0' || value.data[i] > '9' || i >= 18)
            return refuse_member(value, name, "an integer of up to 18 digits", error);
        *number = *number * 10 + (value.data[i] - '0');
    }
    return true;
}

/* What stands between the quotes. */
static bool unquote(struct slice value, struct slice *text)
{
    *text = value.size >= 2 ? slice_of(value.data + 1, value.size - 2) : slice_of_text("");
    return value.size == 0 || value.data[0] == '"';
}

bool line_read_text(struct slice value, const char *name, struct buffer *to, struct slice *bytes,
                    struct error *error)
{
    struct slice text;
    uint8_t *start = buffer_reserve(to, value.size);
    const uint8_t *end = unquote(value, &text) ? json_unescape(text, start) : NULL;
    if (!end)
        return refuse_member(value, name, "a JSON string", error);
    buffer_commit(to, end);
    *bytes = slice_between(start, end);
    return true;
}

bool line_read_base64(struct slice value, const char *name, struct buffer *to, struct slice *bytes,
                      struct error *error)
{
    struct slice text;
    bool is_read = unquote(value, &text);
    /* A program that rewrites JSON may have escaped a slash. */
    struct buffer plain = {0};
    if (is_read && memchr(text.data, '\\', text.size))
        is_read = line_read_text(value, name, &plain, &text, error);
    uint8_t *start = buffer_reserve(to, value.size);
    is_read = is_read && base64_decode(text, start);
    *bytes = slice_of(start, is_read ? base64_decoded_size(text) : 0);
    to->size += bytes->size;
    buffer_free(&plain);
    return is_read || refuse_member(value, name, "base64", error);
}

static struct slice *find_place(struct line_values *values, struct slice quoted)
{
#define X(name) {"\"" #name "\"", sizeof #name + 1, offsetof(struct line_values, name)},
    static const struct {
        const char *quoted;
        size_t size;
        size_t offset;
    } members[] = {LINE_MEMBERS(X)};
#undef X
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (slice_equal(quoted, slice_of(members[i].quoted, members[i].size)))
            return (struct slice *)((char *)values + members[i].offset);
    return NULL;
}

static bool find_values(struct slice line, struct line_values *values, struct error *error)
{
    *values = (struct line_values){0};
    line = split_trim(line);
    if (line.size == 0 || line.data[0] != '{')
        return error_set(error, "expected a JSON object, got \"%s\"", text_excerpt(line).text);
    struct json_scan scan = json_scan_of(line);
    struct slice name, value;
    enum json_scan_status status;
    while ((status = json_scan_next(&scan, &name, &value)) == JSON_SCAN_ITEM) {
        struct slice *place = find_place(values, name);
        if (place && !slice_is(value, "null"))
            *place = value;
    }
    return (status == JSON_SCAN_END && scan.separator + 1 == scan.end) ||
           error_set(error, "the line is cut short, or is not one JSON object");
}

static bool read_time(const struct line_values *values, struct line_head *head, struct error *error)
{
    struct slice text, digits = values->received_us;
    if (digits.size == 0) {
        return (unquote(values->time, &text) && timestamp_parse_iso(text, &head->received_us)) ||
               (values->time.size > 0
                    ? refuse_member(values->time, "time", "a time of arrival", error)
                    : error_set(error, "expected a line of an archive or of a rejected folder, but "
                                       "this has no \"time\"; `seqd import` takes plain events"));
    }
    /* An import takes the time of its file, which can be before 1970. */
    bool is_negative = digits.size > 1 && digits.data[0] == '-';
    uint64_t number;
    if (!line_read_number(slice_of(digits.data + is_negative, digits.size - is_negative),
                          "received_us", &number, error))
        return false;
    head->received_us = is_negative ? -(int64_t)number : (int64_t)number;
    return true;
}

static bool read_name(struct slice value, const char *name, size_t max, struct buffer *scratch,
                      struct slice *text, struct error *error)
{
    if (value.size <= ESCAPED_MAX(max) && !line_read_text(value, name, scratch, text, error))
        return false;
    return (value.size <= ESCAPED_MAX(max) && text->size <= max && text_is_utf8(*text)) ||
           error_set(error, "\"%s\": expected up to %zu bytes of UTF-8", name, max);
}

bool line_read(struct slice line, struct line_values *values, struct buffer *scratch,
               struct line_head *head, struct error *error)
{
    *head = (struct line_head){0};
    if (!find_values(line, values, error) ||
        !line_read_number(values->version, "version", &head->version, error))
        return false;
    head->version = MAX(head->version, 1);
    if (head->version > LINE_VERSION)
        return error_of_kind(error, ERROR_VERSION,
                             "the line has version %" PRIu64 ", and this seqd reads up to %d; use "
                             "the newer seqd that wrote it",
                             head->version, LINE_VERSION);
    uint64_t order;
    scratch->size = 0;
    buffer_reserve(scratch, ESCAPED_MAX(LINE_ID_MAX) + ESCAPED_MAX(STREAM_KEY_MAX));
    if (!read_time(values, head, error) ||
        !line_read_number(values->order, "order", &order, error) ||
        !line_read_number(values->index, "index", &head->index, error) ||
        !read_name(values->id, "id", LINE_ID_MAX, scratch, &head->id, error) ||
        !read_name(values->key, "key", STREAM_KEY_MAX, scratch, &head->key, error))
        return false;
    head->order = values->order.size > 0 ? (int64_t)order : head->received_us;
    return true;
}
