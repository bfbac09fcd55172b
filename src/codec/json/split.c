#include "codec/json/split.h"

#include "util/text.h"
#include "util/wire.h"

/* If many broken lines each open a value, the scan from each would run to the end of the body,
 * which takes quadratic time. So failed scans may cover the body only this many times. After that,
 * an object must fit on its line. Ordinary input stays far below the limit. */
#define FAILED_PASSES_MAX 8

static struct slice trim_end(const uint8_t *start, const uint8_t *end)
{
    while (end > start && json_is_space(end[-1]))
        end--;
    return slice_between(start, end);
}

static const uint8_t *find_line_end(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *newline = memchr(at, '\n', (size_t)(end - at));
    return newline ? newline : end;
}

struct slice split_trim(struct slice body)
{
    if (body.size == 0)
        return slice_of_text("");
    const uint8_t *end = body.data + body.size;
    return trim_end(json_scan_gap(body.data, end), end);
}

/* The next byte that is not white space, a byte order mark, or half of a UTF-16 character. */
static uint8_t take_significant_byte(struct cursor *text)
{
    while (cursor_left(text) > 0) {
        uint8_t byte = *text->at++;
        if (!json_is_space(byte) && !strchr("\xef\xbb\xbf\xfe\xff", byte))
            return byte;
    }
    return '\0';
}

bool split_looks_like_json(struct slice body)
{
    struct cursor text = cursor_of(body.size > 0 ? body : slice_of_text(""));
    uint8_t first = take_significant_byte(&text);
    return first == '\0' || first == '{' ||
           (first == '[' && strchr("{]", take_significant_byte(&text)));
}

/* An array that fills the first of several lines is just a bad line of NDJSON. */
static bool is_array(struct slice text)
{
    if (text.size == 0 || text.data[0] != '[')
        return false;
    const uint8_t *end = text.data + text.size;
    const uint8_t *line_end = find_line_end(text.data, end);
    const uint8_t *array_end = line_end < end ? json_scan_value(text.data, line_end) : NULL;
    return !array_end || json_scan_gap(array_end, line_end) < line_end;
}

void split_begin(struct splitter *splitter, struct slice body)
{
    struct slice text = split_trim(body);
    *splitter = (struct splitter){
        .start = body.data,
        .at = text.data,
        .end = text.data + text.size,
        .line_end = text.data,
        .is_array = is_array(text),
        .scan_allowance = FAILED_PASSES_MAX * text.size,
    };
    if (splitter->is_array)
        splitter->elements = json_scan_of(text);
}

static enum split_status refuse_array(const struct splitter *splitter, const uint8_t *at,
                                      const char *expected, struct error *error)
{
    if (at == splitter->end)
        error_set(error, "the JSON array is cut short: expected %s, but the body ends", expected);
    else
        error_set(error, "the JSON array is broken at byte %td: expected %s, got %s",
                  at - splitter->start, expected,
                  text_excerpt(slice_between(at, splitter->end)).text);
    return SPLIT_BROKEN;
}

static enum split_status next_element(struct splitter *splitter, struct piece *piece,
                                      struct error *error)
{
    struct json_scan *scan = &splitter->elements;
    enum json_scan_status status = json_scan_next(scan, NULL, &piece->text);
    piece->is_guess = false;
    if (status == JSON_SCAN_ITEM)
        return SPLIT_PIECE;
    if (status != JSON_SCAN_END)
        return refuse_array(splitter, status == JSON_SCAN_UNFINISHED ? scan->end : scan->at,
                            json_scan_expected(status), error);
    const uint8_t *after = scan->separator + 1;
    return after == scan->end ? SPLIT_END : refuse_array(splitter, after, "nothing more", error);
}

/* After an object, its line may hold only further objects. */
static bool ends_cleanly(const uint8_t *at, const uint8_t *end)
{
    while (at < end && *at != '\n' && json_is_space(*at))
        at++;
    return at == end || *at == '\n' || *at == '{';
}

/* The end of a well-formed object that starts at `start`, or NULL. */
static const uint8_t *find_object_end(struct splitter *splitter, const uint8_t *start)
{
    if (*start != '{')
        return NULL;
    const uint8_t *limit = splitter->scan_allowance > 0 ? splitter->end : splitter->line_end;
    const uint8_t *at = start;
    if (json_scan_object(&at, limit) && ends_cleanly(at, limit))
        return at;
    splitter->scan_allowance -= MIN(splitter->scan_allowance, (size_t)(at - start));
    return NULL;
}

static enum split_status next_in_lines(struct splitter *splitter, struct piece *piece)
{
    const uint8_t *start = json_scan_gap(splitter->at, splitter->end);
    if (start == splitter->end)
        return SPLIT_END;
    if (start >= splitter->line_end) {
        splitter->line_end = find_line_end(start, splitter->end);
        struct slice line = trim_end(start, splitter->line_end);
        if (*start == '{' && line.data[line.size - 1] == '}') {
            *piece = (struct piece){line, true};
            splitter->at = splitter->line_end;
            return SPLIT_PIECE;
        }
    }
    const uint8_t *object_end = find_object_end(splitter, start);
    splitter->at = object_end ? object_end : splitter->line_end;
    *piece = (struct piece){trim_end(start, splitter->at), false};
    return SPLIT_PIECE;
}

enum split_status split_next(struct splitter *splitter, struct piece *piece, struct error *error)
{
    return splitter->is_array ? next_element(splitter, piece, error)
                              : next_in_lines(splitter, piece);
}

void split_take_back(struct splitter *splitter, const struct piece *piece)
{
    assert(piece->is_guess);
    splitter->at = piece->text.data;
}

/* The last of the objects that stand side by side from `at` on, or `at` itself. */
static const uint8_t *find_last_adjacent_object(const uint8_t *at, const uint8_t *end)
{
    for (const uint8_t *next = at; next && next < end && *next == '{';) {
        at = next;
        next = json_scan_value(at, end);
        next = next ? json_scan_gap(next, end) : NULL;
    }
    return at;
}

/* The best place to cut is between a line that ends with `}` and one that starts with `{`. That
 * cannot be within a well-formed object, since a comma would be missing. Lines are looked at from
 * the last one back, so this usually takes two lines' work. */
size_t split_find_cut(struct slice text, size_t event_max_bytes)
{
    const uint8_t *end = text.data + text.size;
    const uint8_t *next_object = NULL, *last_unindented = NULL;
    for (const uint8_t *line_end = end; line_end;) {
        const uint8_t *newline = memrchr(text.data, '\n', (size_t)(line_end - text.data));
        struct slice line = split_trim(slice_between(newline ? newline + 1 : text.data, line_end));
        line_end = newline;
        if (line.size == 0)
            continue;
        if (next_object && line.data[line.size - 1] == '}')
            return (size_t)(next_object - text.data);
        next_object = line.data[0] == '{' ? line.data : NULL;
        if (!last_unindented && newline && next_object == newline + 1)
            last_unindented = next_object;
    }
    const uint8_t *cut = find_last_adjacent_object(text.data, end);
    /* This much text without one whole object has broken lines, which can be rejected singly. */
    if (cut == text.data && text.size > event_max_bytes && last_unindented)
        cut = last_unindented;
    return (size_t)(cut - text.data);
}
