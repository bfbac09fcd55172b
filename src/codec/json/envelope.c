#include "codec/json/envelope.h"

#include "codec/json/path_follow.h"
#include "codec/json/split.h"
#include "util/text.h"

enum path_outcome envelope_find(struct slice body, const char *name, struct budget_arena *arena,
                                struct slice *found)
{
    struct slice text = split_trim(body);
    if (text.size == 0)
        return PATH_ABSENT;
    struct field_path path;
    struct error ignored;
    path_parse(slice_of_text(name), &path, &ignored);
    return path_follow(&path, 0, text, arena, found);
}

static enum envelope_status refuse_envelope(enum path_outcome outcome, struct slice body,
                                            const char *name, struct slice found,
                                            struct error *error)
{
    if (outcome == PATH_NO_MEMORY)
        return ENVELOPE_NO_MEMORY;
    if (outcome == PATH_ABSENT)
        error_set(error, "the body has no field \"%s\", where this route expects the events", name);
    else if (outcome == PATH_FOUND)
        error_set(error, "the field \"%s\" must hold an array of events, or one event", name);
    else if (outcome == PATH_BROKEN && slice_contains(body, found.data))
        error_set(error,
                  "the JSON object around the field \"%s\" is broken or cut short, from byte %td",
                  name, found.data - body.data);
    else
        error_set(error, "the text on the way to the field \"%s\" is not %s", name,
                  outcome == PATH_NOT_BASE64 ? "base64" : "JSON");
    return ENVELOPE_REFUSED;
}

enum envelope_status envelope_open(struct slice body, const char *events_at,
                                   struct budget_arena *arena, struct slice *events,
                                   struct error *error)
{
    struct excerpt name = text_excerpt(slice_of_text(events_at));
    struct slice text = split_trim(body);
    if (text.size == 0 || text.data[0] != '{') {
        error_set(error, "expected a JSON object with the events in its field \"%s\"", name.text);
        return ENVELOPE_REFUSED;
    }
    *events = slice_of(NULL, 0);
    enum path_outcome outcome = envelope_find(text, events_at, arena, events);
    if (outcome == PATH_FOUND && json_is_opening(events->data[0]))
        return ENVELOPE_OPEN;
    return refuse_envelope(outcome, body, name.text, *events, error);
}
