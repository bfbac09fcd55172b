#include "session/samples.h"

#include "util/alloc.h"
#include "util/wire.h"

struct leftover *leftover_new(const struct stream *stream)
{
    size_t width = stream->audio.feature->width;
    struct leftover *leftover = alloc_bytes(sizeof *leftover + width * sizeof(float));
    *leftover = (struct leftover){.capacity = (uint32_t)width};
    return leftover;
}

/* To [-1, 1), as tf.audio.decode_wav scales it. */
static float scale(uint8_t low, uint8_t high)
{
    return (float)(int16_t)(low | high << 8) / 32768.0F;
}

static size_t take_pcm(struct leftover *leftover, struct slice piece)
{
    const uint8_t *at = piece.data;
    if (leftover->has_byte) {
        leftover->samples[leftover->count++] = scale(leftover->byte, *at++);
        leftover->has_byte = false;
    }
    size_t count =
        MIN((size_t)(piece.data + piece.size - at) / 2, leftover->capacity - leftover->count);
    float *to = leftover->samples + leftover->count;
    for (size_t i = 0; i < count; i++, at += 2)
        to[i] = scale(at[0], at[1]);
    leftover->count += (uint32_t)count;
    if (leftover->count < leftover->capacity && at < piece.data + piece.size) {
        leftover->byte = *at++;
        leftover->has_byte = true;
    }
    return (size_t)(at - piece.data);
}

static size_t take_floats(struct leftover *leftover, struct slice piece)
{
    size_t count = MIN(piece.size / sizeof(float), leftover->capacity - leftover->count);
    memcpy(leftover->samples + leftover->count, piece.data, count * sizeof(float));
    leftover->count += (uint32_t)count;
    leftover->has_byte = false;
    return leftover->count < leftover->capacity ? piece.size : count * sizeof(float);
}

bool leftover_fill(struct leftover *leftover, struct slice *piece, bool is_float)
{
    if (piece->size == 0)
        return false;
    size_t taken = is_float ? take_floats(leftover, *piece) : take_pcm(leftover, *piece);
    *piece = slice_of(piece->data + taken, piece->size - taken);
    return leftover->count == leftover->capacity;
}

uint32_t leftover_pad(struct leftover *leftover, const struct stream *stream)
{
    uint32_t missing = leftover->capacity - leftover->count;
    memset(leftover->samples + leftover->count, 0, missing * sizeof(float));
    leftover->count = leftover->capacity;
    return missing / (uint32_t)stream->audio.channels;
}

void leftover_take_step(struct leftover *leftover, const struct stream *stream, struct buffer *row)
{
    for (const struct feature *step = stream->steps; step < stream->steps + stream->step_count;
         step++)
        buffer_add_sized(row, step == stream->audio.feature
                                  ? slice_of(leftover->samples, leftover->count * sizeof(float))
                                  : buffer_slice(&step->default_payload));
    leftover->count = 0;
}
