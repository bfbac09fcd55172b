#include "codec/json/path_follow.h"

#include "codec/json/escape.h"
#include "codec/json/split.h"
#include "schema/base64.h"
#include "schema/number.h"
#include "util/budget_buffer.h"
#include "util/text.h"

/* The functions here call each other once for each step, so no deeper than a path is long. */

static enum path_outcome broken_at(const struct json_scan *scan, struct slice *found)
{
    *found = slice_between(scan->at, scan->end);
    return PATH_BROKEN;
}

/* A string without its quotes and escapes; or as it is written, if it has a bad escape or is no
 * string. Fails for lack of memory. */
static bool unquote(struct slice json, struct budget_arena *arena, struct slice *text)
{
    *text = json.data[0] == '"' ? slice_of(json.data + 1, json.size - 2) : json;
    if (!memchr(text->data, '\\', text->size))
        return true;
    uint8_t *start = budget_arena_take(arena, text->size);
    const uint8_t *end = start ? json_unescape(*text, start) : NULL;
    if (end)
        *text = slice_between(start, end);
    return start != NULL;
}

/* Objects */

/* Sets `members[end]` to the value of the key that spells the steps from `step` up to `end`. */
static enum path_outcome find_members(const struct field_path *path, size_t step,
                                      struct slice object, struct budget_arena *arena,
                                      struct slice *members, struct slice *found)
{
    struct json_scan scan = json_scan_of(object);
    struct slice key, value;
    enum json_scan_status status;
    while ((status = json_scan_next(&scan, &key, &value)) == JSON_SCAN_ITEM) {
        if (!unquote(key, arena, &key))
            return PATH_NO_MEMORY;
        for (size_t end = step + 1; end <= path->count; end++)
            if (slice_equal(key, path_span(path, step, end)))
                members[end] = value;
    }
    if (status != JSON_SCAN_END)
        return broken_at(&scan, found);
    scan.at = scan.separator + 1;
    return scan.at == scan.end ? PATH_ABSENT : broken_at(&scan, found);
}

static enum path_outcome follow_key(const struct field_path *path, size_t step, struct slice object,
                                    struct budget_arena *arena, struct slice *found)
{
    struct slice members[PATH_STEPS_MAX + 1];
    memset(members, 0, (path->count + 1) * sizeof *members);
    enum path_outcome outcome = find_members(path, step, object, arena, members, found);
    for (size_t end = path->count; outcome == PATH_ABSENT && end > step; end--)
        if (members[end].data)
            outcome = path_follow(path, end, members[end], arena, found);
    return outcome;
}

/* Lists */

/* PATH_FOUND if the element's `key` has the value that the step asks for. */
static enum path_outcome match(const struct path_step *step, const struct field_path *key,
                               struct slice element, struct budget_arena *arena,
                               struct slice *found)
{
    enum path_outcome outcome = path_follow(key, 0, element, arena, found);
    if (outcome != PATH_FOUND)
        return outcome;
    struct slice text;
    if (json_is_opening(found->data[0]))
        return PATH_ABSENT;
    if (!unquote(*found, arena, &text))
        return PATH_NO_MEMORY;
    if (step->kind == PATH_PREFIX)
        text.size = MIN(text.size, step->value.size);
    return slice_equal(text, step->value) ? PATH_FOUND : PATH_ABSENT;
}

static enum path_outcome follow_one(const struct field_path *path, size_t step, struct slice list,
                                    struct budget_arena *arena, struct slice *found)
{
    const struct path_step *wanted = &path->steps[step];
    struct field_path key;
    struct error ignored;
    if (wanted->kind != PATH_INDEX)
        path_parse(wanted->key, &key, &ignored);
    struct json_scan scan = json_scan_of(list);
    struct slice element;
    enum json_scan_status status;
    for (size_t i = 0; (status = json_scan_next(&scan, NULL, &element)) == JSON_SCAN_ITEM; i++) {
        enum path_outcome outcome = i == wanted->index ? PATH_FOUND : PATH_ABSENT;
        if (wanted->kind != PATH_INDEX)
            outcome = match(wanted, &key, element, arena, found);
        if (outcome == PATH_FOUND)
            return path_follow(path, step + 1, element, arena, found);
        if (outcome != PATH_ABSENT)
            return outcome;
    }
    return status == JSON_SCAN_END ? PATH_ABSENT : broken_at(&scan, found);
}

/* Adds what the rest of the path finds in each element, with commas between. */
static enum path_outcome gather(const struct field_path *path, size_t step, struct slice list,
                                struct budget_arena *arena, struct buffer *items,
                                struct slice *found)
{
    struct json_scan scan = json_scan_of(list);
    struct slice element;
    enum json_scan_status status;
    while ((status = json_scan_next(&scan, NULL, &element)) == JSON_SCAN_ITEM) {
        enum path_outcome outcome = path_follow(path, step + 1, element, arena, found);
        if (outcome != PATH_FOUND && outcome != PATH_ABSENT)
            return outcome;
        struct slice item = outcome == PATH_FOUND ? *found : slice_of_text("null");
        if (!budget_buffer_make_room(arena->reservation, items, item.size + 1))
            return PATH_NO_MEMORY;
        if (items->size > 0)
            buffer_add_byte(items, ',');
        buffer_add_slice(items, item);
    }
    return status == JSON_SCAN_END ? PATH_FOUND : broken_at(&scan, found);
}

static enum path_outcome follow_all(const struct field_path *path, size_t step, struct slice list,
                                    struct budget_arena *arena, struct slice *found)
{
    struct buffer items = {0};
    enum path_outcome outcome = gather(path, step, list, arena, &items, found);
    uint8_t *to = outcome == PATH_FOUND ? budget_arena_take(arena, items.size + 2) : NULL;
    if (to) {
        *to = '[';
        *slice_put(to + 1, buffer_slice(&items)) = ']';
        *found = slice_of(to, items.size + 2);
    }
    budget_buffer_free(arena->reservation, &items);
    return outcome == PATH_FOUND && !to ? PATH_NO_MEMORY : outcome;
}

/* Text that holds JSON */

/* As in an event, the words inside a list or object are checked only if they are read. */
static bool is_json(struct slice text)
{
    const uint8_t *at = text.data, *end = text.data + text.size;
    if (!json_scan_object(&at, end) || at != end || !text_is_utf8(text))
        return false;
    struct number number;
    return json_is_opening(text.data[0]) || text.data[0] == '"' || number_parse(text, &number) ||
           slice_is(text, "true") || slice_is(text, "false") || slice_is(text, "null");
}

enum path_outcome path_follow_text(const struct field_path *path, size_t step, struct slice text,
                                   struct budget_arena *arena, struct slice *found)
{
    if (text.size == 0)
        return PATH_ABSENT;
    *found = text;
    if (path->steps[step].kind == PATH_BASE64) {
        size_t size = base64_decoded_size(text);
        uint8_t *bytes = budget_arena_take(arena, size);
        if (!bytes || !base64_decode(text, bytes))
            return bytes ? PATH_NOT_BASE64 : PATH_NO_MEMORY;
        *found = slice_of(bytes, size);
    }
    struct slice json = split_trim(*found);
    if (!is_json(json))
        return PATH_NOT_JSON;
    return path_follow(path, step + path_step_decodes(&path->steps[step]), json, arena, found);
}

/* A sender may have left the value as JSON, and then there is nothing to decode. */
static enum path_outcome follow_encoded(const struct field_path *path, size_t step,
                                        struct slice json, struct budget_arena *arena,
                                        struct slice *found)
{
    if (json.data[0] != '"')
        return path_follow(path, step + 1, json, arena, found);
    struct slice text;
    return unquote(json, arena, &text) ? path_follow_text(path, step, text, arena, found)
                                       : PATH_NO_MEMORY;
}

enum path_outcome path_follow(const struct field_path *path, size_t step, struct slice json,
                              struct budget_arena *arena, struct slice *found)
{
    if (step == path->count) {
        *found = json;
        return slice_is(json, "null") ? PATH_ABSENT : PATH_FOUND;
    }
    enum path_step_kind kind = path->steps[step].kind;
    if (path_step_decodes(&path->steps[step]))
        return follow_encoded(path, step, json, arena, found);
    if (json.data[0] != (kind == PATH_KEY ? '{' : '['))
        return PATH_ABSENT;
    if (kind == PATH_KEY)
        return follow_key(path, step, json, arena, found);
    return (kind == PATH_ALL ? follow_all : follow_one)(path, step, json, arena, found);
}
