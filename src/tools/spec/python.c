#include "tools/spec/python.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "util/text.h"

#define TABLE_START "# fmt: off\n"
#define TABLE_END "# fmt: on\n"
#define COLUMNS_MAX 100

static void add_bytes(struct buffer *to, struct slice bytes)
{
    buffer_add_text(to, "b\"");
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = bytes.data[i];
        if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
            buffer_format(to, "\\x%02x", byte);
        else
            buffer_add_byte(to, byte);
    }
    buffer_add_byte(to, '"');
}

static void add_value(struct buffer *to, struct slice value, enum list_kind kind)
{
    const uint8_t *at = value.data;
    if (kind == LIST_OF_FLOAT) {
        float number;
        memcpy(&number, at, sizeof number);
        if (isfinite(number))
            buffer_add_text(to, text_of_float(number, FLOAT_COMPACT).text);
        else
            buffer_format(to, "float(\"%g\")", number);
    } else if (kind == LIST_OF_INT64) {
        buffer_format(to, "%" PRId64, (int64_t)varint_take(&at));
    } else {
        add_bytes(to, payload_bytes_at(at));
    }
}

/* How often `payload` repeats its first value, or 1 if it holds others too. */
static size_t count_repeats(struct slice payload, enum list_kind kind)
{
    if (payload.size == 0)
        return 1;
    const uint8_t *at = payload.data;
    size_t size = payload_take_value(kind, &at).size;
    return memcmp(payload.data, at, payload.size - size) == 0 ? payload.size / size : 1;
}

static void add_list(struct buffer *to, struct slice payload, enum list_kind kind)
{
    size_t repeats = count_repeats(payload, kind);
    const uint8_t *end = payload.data + payload.size / repeats;
    buffer_add_byte(to, '[');
    for (const uint8_t *at = payload.data; at < end;) {
        add_value(to, payload_take_value(kind, &at), kind);
        buffer_add_text(to, at < end ? ", " : "");
    }
    buffer_add_byte(to, ']');
    if (repeats > 1)
        buffer_format(to, " * %zu", repeats);
}

static void end_line(struct buffer *to, size_t start)
{
    buffer_add_text(to, to->size - start > COLUMNS_MAX ? "  # noqa: E501\n" : "\n");
}

static void add_feature(struct buffer *to, const struct reader_feature *feature)
{
    static const char *const kinds[] = {
        [LIST_OF_BYTES] = "BYTES", [LIST_OF_FLOAT] = "FLOAT", [LIST_OF_INT64] = "INT64"};
    size_t start = to->size;
    buffer_format(to, "    Feature(\"%s\", %s, (", feature->name, kinds[feature->kind]);
    for (size_t i = 0; i < feature->rank; i++)
        buffer_format(to, "%s%" PRId64, i > 0 ? ", " : "", feature->shape[i]);
    buffer_add_text(to, feature->rank == 1 ? ",)" : ")");
    if (feature->has_default) {
        buffer_add_text(to, ", default=");
        add_list(to, buffer_slice(&feature->default_payload), feature->kind);
    }
    buffer_add_text(to, "),");
    end_line(to, start);
}

static void add_section(struct buffer *to, const char *name, const struct reader_section *section)
{
    buffer_format(to, "%s: list[Feature] = [\n", name);
    for (size_t i = 0; i < section->count; i++)
        add_feature(to, &section->features[i]);
    buffer_add_text(to, "]\n");
}

static void add_table(struct buffer *to, const struct reader_schema *schema, bool reads_flat)
{
    const struct stream *stream = history_latest(schema->history);
    size_t start = to->size;
    buffer_format(to, "STREAM = \"%s\"", stream->name);
    end_line(to, start);
    buffer_format(to, "VERSION = %" PRIu64 "\n", stream->version);
    buffer_format(to, "READS_FLAT = %s\n", reads_flat ? "True" : "False");
    buffer_format(to, "WINDOW = %" PRIu64 "  # the steps of each record; 0 if they vary\n",
                  stream->window.steps);
    add_section(to, "CONTEXT", &schema->context);
    add_section(to, "STEPS", &schema->steps);
}

void python_add_reader(struct buffer *to, const char *reader, const struct reader_schema *schema,
                       bool reads_flat)
{
    const char *start = strstr(reader, TABLE_START);
    const char *end = strstr(reader, TABLE_END);
    assert(start && end && start < end);
    buffer_add(to, reader, (size_t)(start - reader) + strlen(TABLE_START));
    add_table(to, schema, reads_flat);
    buffer_add_text(to, end);
}
