#include "codec/audio/wav_chunks.h"

#include <inttypes.h>

#include "util/wire.h"

#define FILE_HEAD_BYTES 12
#define CHUNK_HEAD_BYTES 8
#define FORMAT_MIN_BYTES 16
#define FORMAT_EXTENSIBLE_BYTES 40
#define TAG_EXTENSIBLE 0xfffe

struct walk {
    struct cursor rest;
    bool is_big_endian;
};

static uint32_t read_number(const struct walk *walk, const uint8_t *at, size_t size)
{
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | at[walk->is_big_endian ? i : size - 1 - i];
    return number;
}

static bool take_head(struct walk *walk, struct slice *name, uint32_t *size)
{
    if (cursor_left(&walk->rest) < CHUNK_HEAD_BYTES)
        return false;
    *name = cursor_bytes(&walk->rest, 4);
    *size = read_number(walk, cursor_bytes(&walk->rest, 4).data, 4);
    return true;
}

/* A chunk of odd size is followed by a byte of padding, which the last one may lack. */
static bool take_content(struct walk *walk, uint32_t size, struct slice *content)
{
    if (size > cursor_left(&walk->rest))
        return false;
    *content = cursor_bytes(&walk->rest, size);
    cursor_bytes(&walk->rest, MIN(size % 2, cursor_left(&walk->rest)));
    return true;
}

static bool is_chunk_name(struct slice name)
{
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] < ' ' || name.data[i] > '~')
            return false;
    return true;
}

static bool has_only_chunks(struct walk walk)
{
    struct slice name, content;
    uint32_t size;
    while (cursor_left(&walk.rest) > 0)
        if (!take_head(&walk, &name, &size) || !is_chunk_name(name) ||
            !take_content(&walk, size, &content))
            return false;
    return true;
}

/* A writer to a pipe cannot go back to fill in the length. It leaves 0, or the most that a signed
 * or unsigned number holds, less some room for headers or rounded to whole frames. */
static bool is_placeholder(const struct walk *walk, uint64_t size)
{
    if (size == 0)
        return !has_only_chunks(*walk); /* else the file is truly empty, but has tags */
    return size > cursor_left(&walk->rest) &&
           ((size >= 0x7fff0000 && size <= 0x80000000) ||
            (size >= 0xffff0000 && size <= UINT32_MAX) || size >= INT64_MAX);
}

static bool take_data(struct walk *walk, uint64_t size, struct slice *data, struct error *error)
{
    size_t left = cursor_left(&walk->rest);
    if (is_placeholder(walk, size))
        size = left;
    if (size > left)
        return error_set(error,
                         "the WAV file is cut short: its header says %" PRIu64
                         " bytes of data, but %zu follow",
                         size, left);
    *data = cursor_bytes(&walk->rest, size);
    return true;
}

static bool read_layout(const struct walk *walk, struct wav_chunks *chunks, struct error *error)
{
    if (chunks->format.size < FORMAT_MIN_BYTES)
        return error_set(error, "the WAV file has no whole fmt chunk before its data");
    const uint8_t *at = chunks->format.data;
    chunks->layout = (struct wav_layout){
        .encoding = read_number(walk, at, 2),
        .channels = read_number(walk, at + 2, 2),
        .sample_rate = read_number(walk, at + 4, 4),
        .frame_bytes = read_number(walk, at + 12, 2),
        .bits = read_number(walk, at + 14, 2),
    };
    if (chunks->layout.encoding == TAG_EXTENSIBLE && chunks->format.size >= FORMAT_EXTENSIBLE_BYTES)
        chunks->layout.encoding = read_number(walk, at + 24, 4);
    return true;
}

bool wav_find_chunks(struct slice file, struct wav_chunks *chunks, struct error *error)
{
    /* The size in the file's own head is often wrong, and nothing depends on it. */
    struct walk walk = {cursor_of(file), memcmp(file.data, "RIFX", 4) == 0};
    cursor_bytes(&walk.rest, FILE_HEAD_BYTES);
    *chunks = (struct wav_chunks){.is_big_endian = walk.is_big_endian};
    uint64_t rf64_size = UINT32_MAX;
    struct slice name, content;
    uint32_t size;
    while (take_head(&walk, &name, &size)) {
        if (slice_is(name, "data"))
            return read_layout(&walk, chunks, error) &&
                   take_data(&walk, size == UINT32_MAX ? rf64_size : size, &chunks->data, error);
        if (!take_content(&walk, size, &content))
            break;
        if (slice_is(name, "fmt "))
            chunks->format = content;
        else if (slice_is(name, "ds64") && content.size >= 2 * sizeof(uint64_t))
            rf64_size = u64_get(content.data + sizeof(uint64_t));
    }
    return error_set(error, "the WAV file is cut short or damaged: it has no data chunk");
}
