#include "codec/audio/wav_chunks.h"

#include <inttypes.h>

#include "util/wire.h"

#define FILE_HEAD_BYTES 12
#define CHUNK_HEAD_BYTES 8
#define FORMAT_MIN_BYTES 16
#define FORMAT_EXTENSIBLE_BYTES 40
#define TAG_EXTENSIBLE 0xfffe

struct chunk_cursor {
    struct cursor rest;
    bool is_big_endian;
};

static uint32_t read_number(const struct chunk_cursor *from, const uint8_t *at, size_t size)
{
    uint32_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | at[from->is_big_endian ? i : size - 1 - i];
    return number;
}

static bool take_head(struct chunk_cursor *from, struct slice *name, uint32_t *size)
{
    if (cursor_left(&from->rest) < CHUNK_HEAD_BYTES)
        return false;
    *name = cursor_bytes(&from->rest, 4);
    *size = read_number(from, cursor_bytes(&from->rest, 4).data, 4);
    return true;
}

/* A chunk of odd size is followed by a byte of padding, which the last one may lack. */
static bool take_content(struct chunk_cursor *from, uint32_t size, struct slice *content)
{
    if (size > cursor_left(&from->rest))
        return false;
    *content = cursor_bytes(&from->rest, size);
    cursor_bytes(&from->rest, MIN(size % 2, cursor_left(&from->rest)));
    return true;
}

static bool is_chunk_name(struct slice name)
{
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] < ' ' || name.data[i] > '~')
            return false;
    return true;
}

static bool has_only_chunks(struct chunk_cursor from)
{
    struct slice name, content;
    uint32_t size;
    while (cursor_left(&from.rest) > 0)
        if (!take_head(&from, &name, &size) || !is_chunk_name(name) ||
            !take_content(&from, size, &content))
            return false;
    return true;
}

/* A writer to a pipe cannot go back to fill in the length. It leaves 0, or the most that a signed
 * or unsigned number holds, less some room for headers or rounded to whole frames. */
static bool is_placeholder(const struct chunk_cursor *from, uint64_t size)
{
    if (size == 0)
        return !has_only_chunks(*from); /* else the file is truly empty, but has tags */
    return size > cursor_left(&from->rest) &&
           ((size >= 0x7fff0000 && size <= 0x80000000) ||
            (size >= 0xffff0000 && size <= UINT32_MAX) || size >= INT64_MAX);
}

static bool take_data(struct chunk_cursor *from, uint64_t size, struct slice *data,
                      struct error *error)
{
    size_t left = cursor_left(&from->rest);
    if (is_placeholder(from, size))
        size = left;
    if (size > left)
        return error_set(error,
                         "the WAV file is cut short: its header says %" PRIu64
                         " bytes of data, but %zu follow",
                         size, left);
    *data = cursor_bytes(&from->rest, size);
    return true;
}

/* Whether a subformat GUID is of the two families that start with an ordinary format tag: the
 * standard one, and that of ambisonic files. */
static bool has_format_tag(const struct chunk_cursor *from, const uint8_t *guid)
{
    uint32_t middle = read_number(from, guid + 4, 2) << 16 | read_number(from, guid + 6, 2);
    return (middle == 0x00000010 && memcmp(guid + 8, "\x80\0\0\xaa\0\x38\x9b\x71", 8) == 0) ||
           (middle == 0x072111d3 && memcmp(guid + 8, "\x86\x44\xc8\xc1\xca\0\0\0", 8) == 0);
}

static bool read_layout(const struct chunk_cursor *from, struct slice format,
                        struct wav_chunks *chunks, struct error *error)
{
    if (format.size < FORMAT_MIN_BYTES)
        return error_set(error, "the WAV file has no whole fmt chunk before its data");
    const uint8_t *at = format.data;
    chunks->layout = (struct wav_layout){
        .encoding = read_number(from, at, 2),
        .channels = read_number(from, at + 2, 2),
        .sample_rate = read_number(from, at + 4, 4),
        .frame_bytes = read_number(from, at + 12, 2),
        .bits = read_number(from, at + 14, 2),
    };
    if (chunks->layout.encoding != TAG_EXTENSIBLE || format.size < FORMAT_EXTENSIBLE_BYTES)
        return true;
    chunks->layout.encoding = read_number(from, at + 24, 4);
    chunks->layout.is_vendor_format = !has_format_tag(from, at + 24);
    return true;
}

bool wav_find_chunks(struct slice file, struct wav_chunks *chunks, struct error *error)
{
    /* The size in the file's own head is often wrong, and nothing depends on it. */
    struct chunk_cursor from = {cursor_of(file), memcmp(file.data, "RIFX", 4) == 0};
    cursor_bytes(&from.rest, FILE_HEAD_BYTES);
    *chunks = (struct wav_chunks){.is_big_endian = from.is_big_endian};
    uint64_t rf64_size = UINT32_MAX;
    struct slice name, content, format = {0};
    uint32_t size;
    while (take_head(&from, &name, &size)) {
        if (slice_is(name, "data"))
            return read_layout(&from, format, chunks, error) &&
                   take_data(&from, size == UINT32_MAX ? rf64_size : size, &chunks->data, error);
        if (!take_content(&from, size, &content))
            break;
        if (slice_is(name, "fmt "))
            format = content;
        else if (slice_is(name, "ds64") && content.size >= 2 * sizeof(uint64_t))
            rf64_size = u64_get(content.data + sizeof(uint64_t));
    }
    return error_set(error, "the WAV file is cut short or damaged: it has no data chunk");
}
