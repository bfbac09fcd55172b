#include "codec/json/envelope.h"

#include "codec/json/split.h"
#include "util/text.h"

/* Empty if the path leads nowhere. */
static struct slice follow_path(struct slice value, const char *path)
{
    for (const char *part = path;; part++) {
        struct json_scan scan = json_scan_of(value);
        size_t size = strcspn(part, ".");
        if (!json_scan_find_member(&scan, slice_of(part, size), &value))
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
    if (text.size == 0 || text.data[0] != '{')
        return error_set(error, "expected a JSON object with the events in its field \"%s\"",
                         text_excerpt(name).text);
    struct json_scan scan = json_scan_of(text);
    if (!json_scan_find_member(&scan, name, events))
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
