#include "codec/proto/chunk_print.h"

#include "schema/base64.h"
#include "util/text.h"

static void add_base64(struct buffer *to, struct slice bytes)
{
    buffer_add_text(to, "{\"base64\":\"");
    base64_encode(to, bytes);
    buffer_add_text(to, "\"}");
}

static void add_string(struct buffer *to, struct slice bytes)
{
    if (text_is_utf8(bytes))
        text_add_json(to, bytes);
    else
        add_base64(to, bytes);
}

static void add_value(struct buffer *to, struct chunk_values *values)
{
    if (values->kind == COLUMN_FLOATS)
        buffer_add_text(to, text_of_float(chunk_take_float(values), FLOAT_7_OR_9).text);
    else if (values->kind == COLUMN_STRINGS)
        add_string(to, chunk_take_string(values));
    else if (values->kind == COLUMN_PCM16)
        buffer_format(to, "{\"bytes\":%zu}", chunk_take_string(values).size);
    else
        buffer_add_text(to, text_of_integer((int64_t)chunk_take_number(values)).text);
}

static bool has_more(struct chunk_values *values)
{
    bool is_packed = values->kind != COLUMN_STRINGS && values->kind != COLUMN_PCM16;
    if (values->run.at != values->run.end)
        return true;
    struct cursor ahead = values->message;
    for (struct slice bytes; proto_find(&ahead, values->kind, &bytes);)
        if (!is_packed || bytes.size > 0)
            return true;
    return false;
}

static void add_field(struct buffer *to, const struct chunk_column *column, unsigned kind)
{
    struct chunk_values values = chunk_values_of(column, kind);
    if (!has_more(&values))
        return;
    buffer_add_text(to, ",\"");
    buffer_add_text(to, chunk_kind_name(kind));
    buffer_add_text(to, "\":[");
    for (const char *comma = ""; has_more(&values); comma = ",") {
        buffer_add_text(to, comma);
        add_value(to, &values);
    }
    buffer_add_text(to, "]");
}

static void add_columns(struct buffer *to, const struct chunk *chunk, unsigned list)
{
    struct cursor from = cursor_of(chunk->message);
    struct chunk_column column;
    for (const char *comma = ""; chunk_next_column(&from, list, &column); comma = ",") {
        buffer_add_text(to, comma);
        buffer_add_text(to, "{\"name\":");
        text_add_json(to, column.name);
        for (unsigned kind = COLUMN_INTS; kind <= COLUMN_LENGTHS; kind++)
            add_field(to, &column, kind);
        buffer_add_text(to, "}");
    }
}

void chunk_print(struct buffer *to, const struct chunk *chunk)
{
    buffer_add_text(to, "{\"session\":");
    add_string(to, chunk->session);
    buffer_add_text(to, ",\"steps\":");
    buffer_add_text(to, text_of_integer((int64_t)chunk->steps).text);
    buffer_add_text(to, ",\"columns\":[");
    add_columns(to, chunk, CHUNK_COLUMNS);
    buffer_add_text(to, "],\"context\":[");
    add_columns(to, chunk, CHUNK_CONTEXT);
    buffer_add_text(to, chunk->ends ? "],\"end\":true}" : "]}");
}
