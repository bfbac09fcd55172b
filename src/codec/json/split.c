#include "codec/json/split.h"

#include "codec/json/grammar.h"
#include "util/text.h"
#include "util/wire.h"

/* Broken lines that each open a value would have every scan run to the end of the body. Honest
 * input stays far below this many passes; beyond them, an object must fit on its line. */
#define FRUITLESS_PASSES 8

static const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end)
{
    while (at < end && json_is_space(*at))
        at++;
    return at;
}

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

/* Returns the closing quote of the string that opens at `at`, or else the first `stop` or `end`. */
static const uint8_t *find_quote(const uint8_t *at, const uint8_t *end, uint8_t stop)
{
    for (at++; at < end && *at != '"' && *at != stop; at++)
        if (*at == '\\' && end - at > 1 && at[1] != '\n')
            at++;
    return at;
}

static const uint8_t *skip_word(const uint8_t *at, const uint8_t *end)
{
    while (at < end && !json_is_space(*at) && !json_is_punctuation(*at) && *at != '"')
        at++;
    return at;
}

/* Moves `*from` past a well-formed object, or to where it stops being one. */
static bool scan_object(const uint8_t **from, const uint8_t *end)
{
    struct grammar grammar = {0};
    const uint8_t *at = *from;
    while ((at = skip_spaces(at, end)) < end && grammar_take(&grammar, *at)) {
        if (*at == '"') {
            at = find_quote(at, end, '\n');
            if (at == end || *at != '"')
                break;
            at++;
        } else {
            at = json_is_punctuation(*at) ? at + 1 : skip_word(at, end);
        }
        if (grammar.depth == 0) {
            *from = at;
            return true;
        }
    }
    *from = at;
    return false;
}

/* The end of the value at `at` by its brackets and quotes alone, so that other mistakes within it
 * cost only that value. NULL if it is cut short. */
static const uint8_t *scan_loosely(const uint8_t *at, const uint8_t *end)
{
    if (*at != '"' && !json_is_opening(*at))
        return skip_word(at, end);
    for (size_t depth = 0; at < end; at++) {
        if (*at == '"') {
            at = find_quote(at, end, '"');
            if (at == end)
                break;
        } else {
            depth += json_is_opening(*at);
            depth -= json_is_closing(*at);
        }
        if (depth == 0)
            return at + 1;
    }
    return NULL;
}

struct slice split_first_value(struct slice text)
{
    const uint8_t *end = text.data + text.size;
    const uint8_t *start = skip_spaces(text.data, end);
    const uint8_t *after = start < end ? scan_loosely(start, end) : NULL;
    return slice_between(start, after ? after : start);
}

static const uint8_t *skip_mark(const uint8_t *at, const uint8_t *end)
{
    return end - at >= 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0 ? skip_spaces(at + 3, end) : at;
}

struct slice split_trim(struct slice body)
{
    if (body.size == 0)
        return slice_of_text("");
    const uint8_t *end = body.data + body.size;
    return trim_end(skip_spaces(skip_mark(body.data, end), end), end);
}

/* The next byte that is not white space, a byte order mark, or half of a UTF-16 character. */
static uint8_t take_telling_byte(struct cursor *text)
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
    uint8_t first = take_telling_byte(&text);
    return first == '\0' || first == '{' ||
           (first == '[' && strchr("{]", take_telling_byte(&text)));
}

/* An array that fills the first of several lines is just a bad line of NDJSON. */
static bool is_array(struct slice text)
{
    if (text.size == 0 || text.data[0] != '[')
        return false;
    const uint8_t *end = text.data + text.size;
    const uint8_t *line_end = find_line_end(text.data, end);
    const uint8_t *array_end = line_end < end ? scan_loosely(text.data, line_end) : NULL;
    return !array_end || skip_spaces(array_end, line_end) < line_end;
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
        .scan_allowance = FRUITLESS_PASSES * text.size,
    };
    splitter->at += splitter->is_array;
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
    const uint8_t *end = splitter->end;
    const uint8_t *at = skip_spaces(splitter->at, end);
    if (at < end && *at == ']')
        return at + 1 == end ? SPLIT_END : refuse_array(splitter, at + 1, "nothing more", error);
    if (splitter->elements++ > 0) {
        if (at == end || *at != ',')
            return refuse_array(splitter, at, "',' or ']'", error);
        at = skip_spaces(at + 1, end);
    }
    const uint8_t *after = at < end ? scan_loosely(at, end) : at;
    if (!after)
        return refuse_array(splitter, end, "the rest of an event", error);
    if (after == at)
        return refuse_array(splitter, at, "an event", error);
    *piece = (struct piece){slice_between(at, after), false};
    splitter->at = after;
    return SPLIT_PIECE;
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
    if (scan_object(&at, limit) && ends_cleanly(at, limit))
        return at;
    splitter->scan_allowance -= MIN(splitter->scan_allowance, (size_t)(at - start));
    return NULL;
}

static enum split_status next_in_lines(struct splitter *splitter, struct piece *piece)
{
    /* Files that were joined keep their byte order marks. */
    const uint8_t *start = skip_mark(skip_spaces(splitter->at, splitter->end), splitter->end);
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
