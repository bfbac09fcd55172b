#include "codec/json/scan.h"

#include "codec/json/escape.h"

/* A longer key with escapes is taken not to be the one that is looked for. */
#define ESCAPED_KEY_MAX 1024

static const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end)
{
    while (at < end && json_is_space(*at))
        at++;
    return at;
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

bool json_scan_object(const uint8_t **from, const uint8_t *end)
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

const uint8_t *json_scan_value(const uint8_t *at, const uint8_t *end)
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

static bool comes_next(struct json_scan *scan, uint8_t c)
{
    scan->at = skip_spaces(scan->at, scan->end);
    return scan->at < scan->end && *scan->at == c;
}

/* Takes a key or a value, which one of two separators must follow, and stops at that separator. */
static enum json_scan_status take_value(struct json_scan *scan, struct slice *value,
                                        uint8_t separator, uint8_t other)
{
    const uint8_t *after = scan->at < scan->end ? json_scan_value(scan->at, scan->end) : scan->at;
    if (!after || after == scan->at)
        return after ? JSON_SCAN_NO_VALUE : JSON_SCAN_UNFINISHED;
    *value = slice_between(scan->at, after);
    scan->at = after;
    return comes_next(scan, separator) || comes_next(scan, other) ? JSON_SCAN_ITEM
                                                                  : JSON_SCAN_NO_SEPARATOR;
}

enum json_scan_status json_scan_next(struct json_scan *scan, struct slice *key, struct slice *value)
{
    if (*scan->separator == scan->closing)
        return JSON_SCAN_END;
    scan->at = json_scan_gap(scan->separator + 1, scan->end);
    if (*scan->separator != ',' && comes_next(scan, scan->closing)) {
        scan->separator = scan->at;
        return JSON_SCAN_END;
    }
    enum json_scan_status status;
    if (scan->closing == '}') {
        status = comes_next(scan, '"') ? take_value(scan, key, ':', ':') : JSON_SCAN_NO_VALUE;
        if (status != JSON_SCAN_ITEM)
            return status;
        scan->at = skip_spaces(scan->at + 1, scan->end);
    }
    status = take_value(scan, value, ',', scan->closing);
    if (status == JSON_SCAN_ITEM)
        scan->separator = scan->at;
    return status;
}

const char *json_scan_expected(enum json_scan_status fault)
{
    if (fault == JSON_SCAN_UNFINISHED)
        return "the rest of an event";
    return fault == JSON_SCAN_NO_VALUE ? "an event" : "',' or ']'";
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

bool json_scan_find_member(struct json_scan *scan, struct slice name, struct slice *found)
{
    *found = slice_of(NULL, 0);
    if (*scan->separator != '{')
        return false;
    struct slice key = slice_of_text("\"\""), value;
    enum json_scan_status status;
    while ((status = json_scan_next(scan, &key, &value)) == JSON_SCAN_ITEM)
        if (key_is(key, name))
            *found = slice_is(value, "null") ? slice_of(NULL, 0) : value;
    if (status != JSON_SCAN_END)
        return false;
    scan->at = scan->separator + 1;
    return scan->at == scan->end;
}
