#include "codec/proto/chunk.h"

#include "util/text.h"

static size_t count_numbers(struct cursor *message, const struct proto_field *field)
{
    if (field->type == PROTO_VARINT)
        return 1;
    struct cursor run = cursor_of(proto_bytes(message, field));
    size_t count = 0;
    for (; cursor_left(&run) > 0; count++)
        cursor_varint(&run);
    if (run.failed)
        cursor_fail(message);
    return count;
}

static size_t count_values(struct cursor *message, const struct proto_field *field)
{
    if (field->number == COLUMN_INTS)
        return count_numbers(message, field);
    if (field->number == COLUMN_FLOATS && field->type == PROTO_FIXED32)
        return 1;
    size_t size = proto_bytes(message, field).size;
    if (field->number != COLUMN_FLOATS)
        return field->number == COLUMN_PCM16 ? size : 1;
    if (size % sizeof(float) != 0)
        cursor_fail(message);
    return size / sizeof(float);
}

static void note_values(struct chunk_column *column, const struct proto_field *field, size_t count)
{
    if (count == 0)
        return;
    column->is_mixed |= column->kind != 0 && column->kind != field->number;
    column->kind = (unsigned)field->number;
    /* pcm16 is not a repeated field, so the last one counts. */
    column->count = field->number == COLUMN_PCM16 ? count : column->count + count;
    column->last_run = field->bytes;
}

static bool read_column(struct slice bytes, struct chunk_column *column)
{
    struct slice none = slice_of(bytes.data, 0);
    *column = (struct chunk_column){.message = bytes, .name = none, .last_run = none};
    struct cursor message = cursor_of(bytes);
    for (struct proto_field field; proto_next(&message, &field);) {
        if (field.number == COLUMN_NAME)
            column->name = proto_bytes(&message, &field);
        else if (field.number == COLUMN_LENGTHS)
            column->length_count += count_numbers(&message, &field);
        else if (field.number <= COLUMN_PCM16)
            note_values(column, &field, count_values(&message, &field));
    }
    return !message.failed;
}

const char *chunk_kind_name(unsigned kind)
{
    static const char *const names[] = {
        [COLUMN_INTS] = "ints",   [COLUMN_FLOATS] = "floats",   [COLUMN_STRINGS] = "strings",
        [COLUMN_PCM16] = "pcm16", [COLUMN_LENGTHS] = "lengths",
    };
    return kind == 0 ? "no values" : names[kind];
}

struct slice chunk_take_string(struct chunk_values *values)
{
    struct slice bytes;
    bool is_found = proto_find(&values->message, values->kind, &bytes);
    assert(is_found);
    return bytes;
}

/* An unpacked number is a run of one. */
static struct cursor *run_of(struct chunk_values *values)
{
    while (values->run.at == values->run.end)
        values->run = cursor_of(chunk_take_string(values));
    return &values->run;
}

uint64_t chunk_take_number(struct chunk_values *values)
{
    return cursor_varint(run_of(values));
}

float chunk_take_float(struct chunk_values *values)
{
    float value;
    memcpy(&value, cursor_bytes(run_of(values), sizeof value).data, sizeof value);
    return value;
}

/* Chunks and Batches */

bool chunk_read(struct slice bytes, struct chunk *chunk)
{
    *chunk = (struct chunk){.message = bytes, .session = slice_of(bytes.data, 0)};
    struct cursor message = cursor_of(bytes);
    struct chunk_column column;
    for (struct proto_field field; proto_next(&message, &field);) {
        if (field.number == CHUNK_SESSION)
            chunk->session = proto_bytes(&message, &field);
        else if (field.number == CHUNK_STEPS)
            chunk->steps = proto_number(&message, &field);
        else if (field.number == CHUNK_END)
            chunk->ends = proto_number(&message, &field) != 0;
        else if (field.number <= CHUNK_CONTEXT &&
                 !(read_column(proto_bytes(&message, &field), &column) &&
                   text_is_utf8(column.name)))
            return false;
    }
    return !message.failed && chunk->steps <= UINT32_MAX;
}

bool chunk_next_column(struct cursor *chunk, unsigned list, struct chunk_column *column)
{
    struct slice bytes;
    return proto_find(chunk, list, &bytes) && read_column(bytes, column);
}

bool chunk_has_audio(const struct chunk *chunk)
{
    for (unsigned list = CHUNK_COLUMNS; list <= CHUNK_CONTEXT; list++) {
        struct cursor from = cursor_of(chunk->message);
        for (struct slice column, samples; proto_find(&from, list, &column);)
            for (struct cursor fields = cursor_of(column);
                 proto_find(&fields, COLUMN_PCM16, &samples);)
                if (samples.size > 0)
                    return true;
    }
    return false;
}

bool chunk_read_serial(struct slice batch, uint64_t *serial)
{
    *serial = 0;
    struct cursor message = cursor_of(batch);
    for (struct proto_field field; proto_next(&message, &field);) {
        if (field.number == BATCH_SERIAL)
            *serial = proto_number(&message, &field);
        else if (field.number == BATCH_CHUNKS)
            proto_bytes(&message, &field);
    }
    return !message.failed;
}
