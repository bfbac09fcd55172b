#include "codec/json/envelope.h"

#include "codec/json/escape.h"
#include "codec/json/grammar.h"
#include "codec/json/split.h"
#include "util/text.h"

/* A longer key is taken not to be the one that is looked for. */
#define ESCAPED_KEY_MAX 1024

struct scan {
    const uint8_t *at; /* after a failure, where that was */
    const uint8_t *end;
};

static bool comes_next(struct scan *scan, uint8_t c)
{
    while (scan->at < scan->end && json_is_space(*scan->at))
        scan->at++;
    return scan->at < scan->end && *scan->at == c;
}

static bool take_byte(struct scan *scan, uint8_t c)
{
    bool is_there = comes_next(scan, c);
    scan->at += is_there;
    return is_there;
}

static bool take_value(struct scan *scan, struct slice *value)
{
    *value = split_first_value(slice_between(scan->at, scan->end));
    if (value->size > 0)
        scan->at = value->data + value->size;
    return value->size > 0;
}

static bool key_is(struct slice quoted, struct slice name)
{
    struct slice key = slice_of(quoted.data + 1, quoted.size - 2);
    if (!memchr(key.data, '\\', key.size))
        return slice_equal(key, name);
    uint8_t plain[ESCAPED_KEY_MAX];
    const uint8_t *end = key.size <= sizeof plain ? json_unescape(key, plain) : NULL;
    return end && slice_equal(slice_between(plain, end), name);
}

/* Scans a whole object. `*found` is empty if the member is absent or null; the last one wins. */
static bool find_member(struct scan *scan, struct slice name, struct slice *found)
{
    *found = slice_of(NULL, 0);
    if (!take_byte(scan, '{'))
        return false;
    if (take_byte(scan, '}'))
        return true;
    do {
        struct slice key, value;
        if (!comes_next(scan, '"') || !take_value(scan, &key) || !take_byte(scan, ':') ||
            !take_value(scan, &value))
            return false;
        if (key_is(key, name))
            *found = slice_is(value, "null") ? slice_of(NULL, 0) : value;
    } while (take_byte(scan, ','));
    return take_byte(scan, '}');
}

static struct scan scan_of(struct slice text)
{
    return (struct scan){text.data, text.data + text.size};
}

/* Empty if the path leads nowhere. */
static struct slice follow_path(struct slice value, const char *path)
{
    for (const char *part = path;; part++) {
        struct scan scan = scan_of(value);
        size_t size = strcspn(part, ".");
        if (!find_member(&scan, slice_of(part, size), &value))
            return slice_of(NULL, 0);
        part += size;
        if (*part == '\0' || value.size == 0)
            return value;
    }
}

bool envelope_open(struct slice body, const char *events_at, struct slice *events,
                   struct error *error)
{
    struct slice name = slice_of_text(events_at);
    struct slice text = split_trim(body);
    struct scan scan = scan_of(text);
    if (text.size == 0 || text.data[0] != '{')
        return error_set(error, "expected a JSON object with the events in its field \"%s\"",
                         text_excerpt(name).text);
    if (!find_member(&scan, name, events) || scan.at != scan.end)
        return error_set(error,
                         "the JSON object around the field \"%s\" is broken or cut short, from "
                         "byte %td",
                         text_excerpt(name).text, scan.at - body.data);
    if (events->size == 0 && strchr(events_at, '.'))
        *events = follow_path(text, events_at);
    if (events->size == 0)
        return error_set(error, "the body has no field \"%s\", where this route expects the events",
                         text_excerpt(name).text);
    return json_is_opening(events->data[0]) ||
           error_set(error, "the field \"%s\" must hold an array of events, or one event",
                     text_excerpt(name).text);
}
