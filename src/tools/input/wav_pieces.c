#include "tools/input/wav_pieces.h"

#include <errno.h>
#include <sys/mman.h>

#include "codec/audio/wav.h"
#include "util/wire.h"

#define PIECE_BYTES (128 * KIB)
#define FORMAT_BYTES_MAX 40

static bool copy_rest(struct wav_pieces *pieces, struct input_file *file, size_t *size,
                      struct error *error)
{
    for (*size = 0; pieces->bytes.size > 0;) {
        if (!file_write(&pieces->copy, *size, buffer_slice(&pieces->bytes), error))
            return false;
        *size += pieces->bytes.size;
        pieces->bytes.size = 0;
        if (!input_file_read(file, &pieces->bytes, error))
            return false;
    }
    return true;
}

/* Only the heads of the chunks are read through the mapping, so little of it becomes resident. */
static bool map_copy(struct wav_pieces *pieces, size_t size, struct error *error)
{
    void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, pieces->copy.descriptor, 0);
    if (mapping == MAP_FAILED)
        return error_system(error, errno, "cannot map %s", pieces->copy.path);
    pieces->whole = slice_of(mapping, size);
    struct error left_to_decoder;
    if (!wav_is_one(pieces->whole) ||
        !wav_find_chunks(pieces->whole, &pieces->chunks, &left_to_decoder))
        return true;
    size_t frame_bytes = MAX(pieces->chunks.layout.frame_bytes, 1);
    pieces->piece_bytes = PIECE_BYTES / frame_bytes * frame_bytes;
    pieces->count = pieces->chunks.data.size / pieces->piece_bytes + 1;
    return true;
}

bool wav_pieces_open(struct wav_pieces *pieces, struct slice start, struct input_file *file,
                     const char *scratch_folder, struct error *error)
{
    *pieces = (struct wav_pieces){.count = 1};
    buffer_add_slice(&pieces->bytes, start);
    while (!input_file_has_ended(file) && pieces->bytes.size < PIECE_BYTES)
        if (!input_file_read(file, &pieces->bytes, error))
            return false;
    if (input_file_has_ended(file))
        return true;
    size_t size;
    return scratch_file_open(&pieces->copy, scratch_folder, error) &&
           copy_rest(pieces, file, &size, error) && map_copy(pieces, size, error);
}

void wav_pieces_close(struct wav_pieces *pieces)
{
    if (pieces->whole.data)
        munmap((void *)pieces->whole.data, pieces->whole.size);
    file_close(&pieces->copy);
    buffer_free(&pieces->bytes);
}

static void add_chunk_head(struct wav_pieces *pieces, const char *name, size_t size)
{
    uint32_t word =
        pieces->chunks.is_big_endian ? __builtin_bswap32((uint32_t)size) : (uint32_t)size;
    buffer_add_text(&pieces->bytes, name);
    buffer_add(&pieces->bytes, &word, sizeof word);
}

static bool make_piece(struct wav_pieces *pieces, size_t index, struct error *error)
{
    const struct wav_chunks *chunks = &pieces->chunks;
    size_t offset = index * pieces->piece_bytes;
    size_t size = MIN(pieces->piece_bytes, chunks->data.size - offset);
    size_t format_size = MIN(chunks->format.size / 2 * 2, FORMAT_BYTES_MAX);
    pieces->bytes.size = 0;
    add_chunk_head(pieces, chunks->is_big_endian ? "RIFX" : "RIFF", 4 + 8 + format_size + 8 + size);
    buffer_add_text(&pieces->bytes, "WAVE");
    add_chunk_head(pieces, "fmt ", format_size);
    buffer_add(&pieces->bytes, chunks->format.data, format_size);
    add_chunk_head(pieces, "data", size);
    return file_read(&pieces->copy, (uint64_t)(chunks->data.data - pieces->whole.data) + offset,
                     size, &pieces->bytes, error);
}

bool wav_pieces_get(struct wav_pieces *pieces, size_t index, struct slice *piece,
                    struct error *error)
{
    if (pieces->piece_bytes > 0 && !make_piece(pieces, index, error))
        return false;
    bool is_mapped = pieces->whole.data && pieces->piece_bytes == 0;
    *piece = is_mapped ? pieces->whole : buffer_slice(&pieces->bytes);
    return true;
}
