#include "session/partial_step.h"

#include "schema/row.h"
#include "util/alloc.h"

struct partial_step *partial_step_new(const struct stream *stream)
{
    size_t width = stream->audio.feature->width;
    struct partial_step *partial = alloc_bytes(sizeof *partial + width * sizeof(float));
    *partial = (struct partial_step){.capacity = (uint32_t)width};
    return partial;
}

/* To [-1, 1), as tf.audio.decode_wav scales it. */
static float scale(uint8_t low, uint8_t high)
{
    return (float)(int16_t)(low | high << 8) / 32768.0F;
}

static size_t take_pcm(struct partial_step *partial, struct slice piece)
{
    const uint8_t *at = piece.data;
    if (partial->has_byte) {
        partial->samples[partial->count++] = scale(partial->byte, *at++);
        partial->has_byte = false;
    }
    size_t count =
        MIN((size_t)(piece.data + piece.size - at) / 2, partial->capacity - partial->count);
    float *to = partial->samples + partial->count;
    for (size_t i = 0; i < count; i++, at += 2)
        to[i] = scale(at[0], at[1]);
    partial->count += (uint32_t)count;
    if (partial->count < partial->capacity && at < piece.data + piece.size) {
        partial->byte = *at++;
        partial->has_byte = true;
    }
    return (size_t)(at - piece.data);
}

static size_t take_floats(struct partial_step *partial, struct slice piece)
{
    size_t count = MIN(piece.size / sizeof(float), partial->capacity - partial->count);
    memcpy(partial->samples + partial->count, piece.data, count * sizeof(float));
    partial->count += (uint32_t)count;
    partial->has_byte = false;
    return partial->count < partial->capacity ? piece.size : count * sizeof(float);
}

bool partial_step_fill(struct partial_step *partial, struct slice *piece, bool is_float)
{
    if (piece->size == 0)
        return false;
    size_t taken = is_float ? take_floats(partial, *piece) : take_pcm(partial, *piece);
    *piece = slice_of(piece->data + taken, piece->size - taken);
    return partial->count == partial->capacity;
}

uint32_t partial_step_pad(struct partial_step *partial, const struct stream *stream)
{
    uint32_t missing = partial->capacity - partial->count;
    memset(partial->samples + partial->count, 0, missing * sizeof(float));
    partial->count = partial->capacity;
    return missing / (uint32_t)stream->audio.channels;
}

void partial_step_take(struct partial_step *partial, const struct stream *stream,
                       struct buffer *row)
{
    for (const struct feature *step = stream->steps; step < stream->steps + stream->step_count;
         step++)
        if (step == stream->audio.feature)
            buffer_add_sized(row, slice_of(partial->samples, partial->count * sizeof(float)));
        else
            buffer_add_sized(row,
                             step->is_held ? row_lacking() : buffer_slice(&step->default_payload));
    partial->count = 0;
}
