#include "fuzz.h"
#include "record/encoder.h"
#include "record/example.h"

static uint64_t take_shortest_varint(struct cursor *from)
{
    size_t before = cursor_left(from);
    uint64_t value = cursor_varint(from);
    if (before - cursor_left(from) != varint_size(value))
        cursor_fail(from);
    return value;
}

static bool payload_is_sound(const struct feature *feature, struct slice payload)
{
    struct cursor from = cursor_of(payload);
    size_t count = 0;
    for (; cursor_left(&from) > 0; count++) {
        if (feature->type == FEATURE_FLOAT)
            cursor_bytes(&from, sizeof(float));
        else if (feature->type != FEATURE_STRING && feature->type != FEATURE_BYTES)
            take_shortest_varint(&from);
        else if (take_shortest_varint(&from) == 0x0a)
            cursor_bytes(&from, take_shortest_varint(&from));
        else
            return false;
    }
    return !from.failed &&
           (feature->is_ragged ? count % feature->width == 0 : count == feature->width);
}

bool context_is_sound(const struct stream *stream, struct slice context)
{
    struct cursor from = cursor_of(context);
    for (size_t i = 0; context.size > 0 && i < stream->context_count; i++) {
        uint64_t size = take_shortest_varint(&from);
        if (size > 0 && !payload_is_sound(&stream->context[i], cursor_bytes(&from, size - 1)))
            return false;
    }
    return !from.failed && cursor_left(&from) == 0;
}

bool steps_are_sound(const struct stream *stream, struct slice steps, size_t count)
{
    if (steps.size == 0)
        return count == 0;
    struct cursor from = cursor_of(steps);
    for (; count > 0 && !from.failed; count--)
        for (size_t i = 0; i < stream->step_count; i++)
            if (!payload_is_sound(&stream->steps[i],
                                  cursor_bytes(&from, take_shortest_varint(&from))))
                return false;
    return !from.failed && cursor_left(&from) == 0;
}

static size_t count_context_entries(struct slice message)
{
    struct slice context = {0}, entry;
    struct cursor from = cursor_of(message);
    proto_find(&from, 1, &context);
    size_t count = 0;
    for (from = cursor_of(context); proto_find(&from, 1, &entry);)
        count++;
    return count;
}

void check_record(const struct stream *stream, struct slice message, size_t step_count)
{
    struct example example = {0};
    struct error error;
    bool is_parsed = example_parse(&example, message, &error);
    assert(is_parsed && example.lists.count == stream->step_count);
    /* A name that was written twice would be counted once here. */
    assert(example.context.count == count_context_entries(message));
    for (size_t i = 0; i < example.lists.count; i++) {
        const struct feature *feature = &stream->steps[i];
        const struct column *list = &example.lists.items[i];
        assert(slice_is(list->name, feature->name) && list->count == step_count);
        for (size_t step = 0; step < list->count; step++) {
            size_t count = list->features[step].count;
            assert(feature->is_ragged ? count % feature->width == 0 : count == feature->width);
        }
    }
    example_release(&example);
}

void encode_and_check(const struct sequence *sequence, struct buffer *to)
{
    size_t start = to->size;
    struct encoder *encoder = encoder_new(sequence->stream);
    encoder_add(encoder, sequence, to);
    encoder_free(encoder);
    check_record(sequence->stream, slice_of(to->data + start, to->size - start),
                 sequence->step_count);
}
