#include "tools/input/json_pieces.h"

#include "codec/json/grammar.h"
#include "codec/json/split.h"
#include "tools/input/stem.h"
#include "util/text.h"

bool json_pieces_suit(const char *path, struct slice start)
{
    return split_looks_like_json(start) || stem_has_extension(path, ".json") ||
           stem_has_extension(path, ".jsonl") || stem_has_extension(path, ".ndjson");
}

static size_t skip_spaces(const struct buffer *text, size_t at)
{
    while (at < text->size && json_is_space(text->data[at]))
        at++;
    return at;
}

static struct slice text_from(const struct buffer *text, size_t at)
{
    return slice_of(text->data + at, text->size - at);
}

static void drop(struct json_pieces *pieces, size_t size)
{
    struct buffer *text = &pieces->text;
    if (size == 0)
        return;
    for (const uint8_t *at = text->data, *end = at + size;
         (at = memchr(at, '\n', (size_t)(end - at))); at++)
        pieces->line++;
    text->size -= size;
    memmove(text->data, text->data + size, text->size);
    pieces->plain_size -= MIN(pieces->plain_size, size);
}

/* Files that were joined keep their byte order marks. No line starts within a string. */
static void blank_marks(struct json_pieces *pieces)
{
    static const uint8_t mark[] = {0xef, 0xbb, 0xbf};
    uint8_t *start = pieces->text.data, *end = start + pieces->text.size;
    uint8_t *at = start + pieces->plain_size - MIN(pieces->plain_size, sizeof mark);
    for (; (at = memchr(at, mark[0], (size_t)(end - at))); at++)
        if ((at == start || at[-1] == '\n' || at[-1] == '\r') &&
            (size_t)(end - at) >= sizeof mark && memcmp(at, mark, sizeof mark) == 0)
            memset(at, ' ', sizeof mark);
}

/* A lone carriage return ends a line on old Macs. JSON allows none within a string. */
static void mend_line_ends(struct json_pieces *pieces)
{
    uint8_t *at = pieces->text.data + pieces->plain_size;
    const uint8_t *last = pieces->text.data + pieces->text.size - 1;
    for (; at < last && (at = memchr(at, '\r', (size_t)(last - at))); at++)
        if (at[1] != '\n')
            *at = '\n';
    pieces->plain_size = pieces->text.size - 1;
}

/* Objects */

/* Where the last `{` stands that follows a line break, which follows a `}` if `after_object`; else
 * 0. No well-formed object holds such a place, since a comma would be missing. */
static size_t find_last_line_start(const struct buffer *text, bool after_object)
{
    for (size_t at = text->size; at-- > 1;) {
        if (text->data[at] != '{')
            continue;
        bool has_break = false;
        size_t before = at;
        while (before > 1 && json_is_space(text->data[before - 1]))
            has_break |= text->data[--before] == '\n';
        if (has_break &&
            (after_object ? text->data[before - 1] == '}' : text->data[at - 1] == '\n'))
            return at;
    }
    return 0;
}

/* The same, for objects that all share one line. */
static size_t find_last_neighbour(const struct buffer *text)
{
    size_t found = 0;
    while (text->data[found] == '{') {
        size_t next = skip_spaces(text, found + split_first_value(text_from(text, found)).size);
        if (next == found || next == text->size || text->data[next] != '{')
            break;
        found = next;
    }
    return found;
}

static size_t measure_objects(const struct json_pieces *pieces, bool is_last)
{
    const struct buffer *text = &pieces->text;
    size_t size = is_last ? text->size : find_last_line_start(text, true);
    if (size == 0)
        size = find_last_neighbour(text);
    /* So much without one whole object: the lines are broken, and can be rejected one by one. */
    if (size == 0 && text->size > pieces->event_max_bytes)
        size = find_last_line_start(text, false);
    return size;
}

/* Arrays */

static bool refuse_at(struct json_pieces *pieces, size_t at, const char *expected,
                      struct error *error)
{
    drop(pieces, at);
    if (pieces->text.size == 0)
        return error_set(error, "the JSON array is cut short: expected %s, but the file ends",
                         expected);
    struct slice rest = buffer_slice(&pieces->text);
    const uint8_t *line_end = memchr(rest.data, '\n', rest.size);
    return error_set(error, "the JSON array is broken: expected %s, got %s", expected,
                     text_excerpt(line_end ? slice_between(rest.data, line_end) : rest).text);
}

/* The text starts with the `[` or `,` before an element. That and the mark after the last whole
 * element become the body's brackets. A fault waits until the elements before it are handed out. */
static bool measure_elements(struct json_pieces *pieces, bool is_last, size_t *size,
                             struct error *error)
{
    struct buffer *text = &pieces->text;
    size_t mark = 0;
    while (text->data[mark] != ']') {
        size_t start = skip_spaces(text, mark + 1);
        size_t element_size = split_first_value(text_from(text, start)).size;
        size_t next = skip_spaces(text, start + element_size);
        uint8_t byte = next < text->size ? text->data[next] : '\0';
        bool is_empty_array = mark == 0 && pieces->layout == LAYOUT_ARRAY_START && byte == ']';
        if (element_size > 0 ? byte == ',' || byte == ']' : is_empty_array) {
            mark = next;
            continue;
        }
        bool is_cut = element_size == 0 && (json_is_opening(byte) || byte == '"');
        if (mark > 0 || (!is_last && (is_cut || next == text->size)))
            break;
        if (!is_cut)
            return refuse_at(pieces, next, element_size > 0 ? "',' or ']'" : "an event", error);
        drop(pieces, start);
        return error_set(error, "the JSON array is cut short: this event never ends");
    }
    *size = mark > 0 ? mark + 1 : 0;
    return true;
}

static bool take_elements(struct json_pieces *pieces, bool is_last, size_t *size,
                          struct error *error)
{
    uint8_t *text = pieces->text.data;
    if (pieces->layout == LAYOUT_BEFORE_ARRAY) {
        if (text[0] != '[')
            return refuse_at(pieces, 0, "nothing more", error);
        pieces->layout = LAYOUT_ARRAY_START;
    }
    text[0] = '[';
    if (!measure_elements(pieces, is_last, size, error))
        return false;
    if (*size == 0)
        return true;
    /* A comma stays in the text, to open the next body. */
    pieces->layout = text[*size - 1] == ']' ? LAYOUT_BEFORE_ARRAY : LAYOUT_AFTER_COMMA;
    pieces->used = *size - (pieces->layout == LAYOUT_AFTER_COMMA);
    text[*size - 1] = ']';
    return true;
}

static enum pieces_status wait_for_more(struct json_pieces *pieces, struct error *error)
{
    pieces->tried_size = pieces->text.size;
    if (pieces->text.size <= pieces->event_max_bytes)
        return PIECES_USED_UP;
    drop(pieces, pieces->layout == LAYOUT_OBJECTS ? 0 : skip_spaces(&pieces->text, 1));
    error_set(error,
              "this event does not end within %zu KiB; if it is not broken, raise limits.memory",
              pieces->event_max_bytes / KIB);
    return PIECES_BROKEN;
}

enum pieces_status json_pieces_next(struct json_pieces *pieces, bool is_last, struct slice *body,
                                    struct error *error)
{
    struct buffer *text = &pieces->text;
    pieces->line = MAX(pieces->line, 1);
    if (text->size > 0) {
        blank_marks(pieces);
        mend_line_ends(pieces);
    }
    size_t start = skip_spaces(text, pieces->used);
    /* A carriage return at the very end may yet turn out to be a line's end. */
    bool is_blank = start == text->size;
    drop(pieces, is_blank && start > pieces->used ? start - 1 : start);
    pieces->used = 0;
    /* Looking again only when the text has doubled keeps the time linear in a large event. */
    if (is_blank ||
        (!is_last && text->size < 2 * pieces->tried_size && text->size <= pieces->event_max_bytes))
        return PIECES_USED_UP;

    if (pieces->layout == LAYOUT_UNKNOWN)
        pieces->layout = text->data[0] == '[' ? LAYOUT_BEFORE_ARRAY : LAYOUT_OBJECTS;
    size_t size = 0;
    if (pieces->layout == LAYOUT_OBJECTS)
        pieces->used = size = measure_objects(pieces, is_last);
    else if (!take_elements(pieces, is_last, &size, error))
        return PIECES_BROKEN;
    if (size == 0)
        return wait_for_more(pieces, error);
    pieces->tried_size = 0;
    *body = slice_of(text->data, size);
    return PIECES_BODY;
}
