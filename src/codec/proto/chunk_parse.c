#include "codec/proto/chunk_parse.h"

#include "codec/json/escape.h"
#include "codec/json/scan.h"
#include "codec/proto/chunk.h"
#include "schema/base64.h"
#include "schema/number.h"

/* The print has no white space and a fixed order, so it is read as a series of texts. */

static bool take(struct slice *rest, const char *text)
{
    if (!slice_starts_with(*rest, text))
        return false;
    *rest = slice_of(rest->data + strlen(text), rest->size - strlen(text));
    return true;
}

/* Empty if there is none. */
static struct slice take_value(struct slice *rest)
{
    const uint8_t *start = rest->data, *end = start + rest->size;
    const uint8_t *after = start < end ? json_scan_value(start, end) : NULL;
    *rest = slice_between(after ? after : start, end);
    return slice_between(start, rest->data);
}

static bool take_string(struct slice *rest, struct slice *text)
{
    struct slice quoted = take_value(rest);
    if (quoted.size < 2 || quoted.data[0] != '"')
        return false;
    *text = slice_of(quoted.data + 1, quoted.size - 2);
    return true;
}

/* Makes a field of what has been added since `start`. */
static void wrap(struct buffer *to, size_t start, unsigned number)
{
    uint8_t header[1 + VARINT_MAX];
    size_t size = to->size - start;
    size_t header_size = (size_t)(proto_put_header(header, number, size) - header);
    buffer_reserve(to, header_size);
    memmove(to->data + start + header_size, to->data + start, size);
    memcpy(to->data + start, header, header_size);
    to->size += header_size;
}

static bool add_string(struct buffer *to, struct slice *rest, unsigned number)
{
    bool is_base64 = take(rest, "{\"base64\":");
    struct slice text;
    if (!take_string(rest, &text))
        return false;
    size_t start = to->size;
    uint8_t *at = buffer_reserve(to, text.size);
    if (is_base64)
        at = base64_decode(text, at) && take(rest, "}") ? at + base64_decoded_size(text) : NULL;
    else
        at = json_unescape(text, at);
    if (!at)
        return false;
    buffer_commit(to, at);
    wrap(to, start, number);
    return true;
}

static bool take_integer(struct slice *rest, int64_t *value)
{
    struct number number;
    return number_parse(take_value(rest), &number) &&
           number_to_int64(&number, 0, value) == NUMBER_EXACT;
}

static bool add_value(struct buffer *to, struct slice *rest, unsigned kind)
{
    if (kind == COLUMN_STRINGS || kind == COLUMN_PCM16)
        return add_string(to, rest, kind);
    if (kind != COLUMN_FLOATS) {
        int64_t integer;
        if (!take_integer(rest, &integer))
            return false;
        buffer_add_varint(to, (uint64_t)integer);
        return true;
    }
    struct slice text = take_value(rest);
    struct number number;
    double real;
    if (number_parse(text, &number))
        real = number_to_double(&number);
    else if (!number_parse_special(text, &real))
        return false;
    buffer_add(to, &(float){(float)real}, sizeof(float));
    return true;
}

static bool add_values(struct buffer *to, struct slice *rest, unsigned kind)
{
    struct slice ahead = *rest;
    if (!take(&ahead, ",\"") || !take(&ahead, chunk_kind_name(kind)) || !take(&ahead, "\":["))
        return true;
    *rest = ahead;
    size_t start = to->size;
    do {
        if (!add_value(to, rest, kind))
            return false;
    } while (take(rest, ","));
    if (kind != COLUMN_STRINGS && kind != COLUMN_PCM16)
        wrap(to, start, kind);
    return take(rest, "]");
}

static bool add_columns(struct buffer *to, struct slice *rest, unsigned list)
{
    if (take(rest, "]"))
        return true;
    do {
        size_t start = to->size;
        if (!take(rest, "{\"name\":") || !add_string(to, rest, COLUMN_NAME))
            return false;
        for (unsigned kind = COLUMN_INTS; kind <= COLUMN_LENGTHS; kind++)
            if (!add_values(to, rest, kind))
                return false;
        wrap(to, start, list);
    } while (take(rest, "},"));
    return take(rest, "}]");
}

static bool take_start(struct slice *rest, struct slice *session, int64_t *steps)
{
    if (!take(rest, "{\"session\":"))
        return false;
    *session = take_value(rest);
    return take(rest, ",\"steps\":") && take_integer(rest, steps) && take(rest, ",\"columns\":[");
}

bool chunk_is_printed(struct slice text)
{
    struct slice session;
    int64_t steps;
    return take_start(&text, &session, &steps) &&
           (take(&text, "{\"name\":") || take(&text, "],\"context\":["));
}

bool chunk_parse(struct buffer *to, struct slice text)
{
    struct slice session;
    int64_t steps;
    if (!take_start(&text, &session, &steps) || !add_string(to, &session, CHUNK_SESSION))
        return false;
    proto_add_number(to, CHUNK_STEPS, (uint64_t)steps);
    if (!add_columns(to, &text, CHUNK_COLUMNS) || !take(&text, ",\"context\":[") ||
        !add_columns(to, &text, CHUNK_CONTEXT))
        return false;
    proto_add_number(to, CHUNK_END, take(&text, ",\"end\":true"));
    return slice_is(text, "}");
}
