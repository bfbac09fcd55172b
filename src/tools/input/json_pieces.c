#include "tools/input/json_pieces.h"

#include "codec/json/split.h"
#include "util/text.h"

#define BYTE_ORDER_MARK_BYTES 3

static size_t skip_gap(const struct buffer *text, size_t at)
{
    return (size_t)(json_scan_gap(text->data + at, text->data + text->size) - text->data);
}

/* Removes the start of the text, and counts its lines. */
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
    pieces->converted_size -= MIN(pieces->converted_size, size);
}

/* A lone carriage return ends a line on old Macs. JSON allows none within a string, so each can
 * become a line feed. The last byte has to wait for the one after it. */
static void convert_line_ends(struct json_pieces *pieces)
{
    uint8_t *at = pieces->text.data + pieces->converted_size;
    const uint8_t *last = pieces->text.data + pieces->text.size - 1;
    for (; at < last && (at = memchr(at, '\r', (size_t)(last - at))); at++)
        if (at[1] != '\n')
            *at = '\n';
    pieces->converted_size = pieces->text.size - 1;
}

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

/* Makes a body of the whole elements at the start of the text, in place: the separator before the
 * first and the one after the last become its brackets. `*size` stays 0 if more text is needed. A
 * fault is reported only once the elements before it have been handed out. */
static bool take_elements(struct json_pieces *pieces, bool is_last, size_t *size,
                          struct error *error)
{
    uint8_t *text = pieces->text.data;
    if (pieces->layout == LAYOUT_WITHIN_ARRAY)
        text[0] = ',';
    else if (text[0] != '[')
        return refuse_at(pieces, 0, "nothing more", error);
    struct json_scan scan = json_scan_of(buffer_slice(&pieces->text));
    struct slice element;
    enum json_scan_status status;
    do
        status = json_scan_next(&scan, NULL, &element);
    while (status == JSON_SCAN_ITEM);

    size_t last = (size_t)(scan.separator - text), fault = (size_t)(scan.at - text);
    if (last > 0) {
        /* A comma stays in the text, for the scan to resume at. */
        pieces->layout = status == JSON_SCAN_END ? LAYOUT_BEFORE_ARRAY : LAYOUT_WITHIN_ARRAY;
        pieces->used = last + (status == JSON_SCAN_END);
        text[0] = '[';
        text[last] = ']';
        *size = last + 1;
        return true;
    }
    if (!is_last && (status == JSON_SCAN_UNFINISHED || scan.at == scan.end))
        return true;
    if (status != JSON_SCAN_UNFINISHED)
        return refuse_at(pieces, fault, json_scan_expected(status), error);
    drop(pieces, fault);
    return error_set(error, "the JSON array is cut short: this event never ends");
}

static enum pieces_status wait_for_more(struct json_pieces *pieces, struct error *error)
{
    pieces->tried_size = pieces->text.size;
    if (pieces->text.size <= pieces->event_max_bytes)
        return PIECES_USED_UP;
    drop(pieces, pieces->layout == LAYOUT_OBJECTS ? 0 : skip_gap(&pieces->text, 1));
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
    if (text->size == 0)
        return PIECES_USED_UP;
    convert_line_ends(pieces);
    size_t start = skip_gap(text, pieces->used);
    bool is_blank = start == text->size;
    /* Keep a carriage return at the very end, which may yet turn out to end a line. */
    drop(pieces, start - (is_blank && text->data[start - 1] == '\r'));
    pieces->used = 0;
    /* Look again only when the text has doubled, which keeps the time linear in a large event, and
     * when it is too long to be the start of a byte order mark. */
    bool is_too_soon = text->size < MAX(2 * pieces->tried_size, BYTE_ORDER_MARK_BYTES) &&
                       text->size <= pieces->event_max_bytes;
    if (is_blank || (is_too_soon && !is_last))
        return PIECES_USED_UP;

    if (pieces->layout == LAYOUT_UNKNOWN)
        pieces->layout = text->data[0] == '[' ? LAYOUT_BEFORE_ARRAY : LAYOUT_OBJECTS;
    size_t size = 0;
    if (pieces->layout == LAYOUT_OBJECTS)
        pieces->used = size =
            is_last ? text->size : split_find_cut(buffer_slice(text), pieces->event_max_bytes);
    else if (!take_elements(pieces, is_last, &size, error))
        return PIECES_BROKEN;
    if (size == 0)
        return wait_for_more(pieces, error);
    pieces->tried_size = 0;
    *body = slice_of(text->data, size);
    return PIECES_BODY;
}
