#include "tools/input/input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/decompress.h"

/* The window that a file from `zstd -19` needs. */
#define WINDOW_BYTES_MIN (8 * MIB)

struct input_file {
    const char *name;
    int descriptor;
    struct progress_meter *meter;
    struct buffer raw;
    struct slice unread; /* the part of `raw` that has not been handed on */
    bool is_at_eof;
    struct decompressor *decompressor;
    bool has_ended;
    XXH3_state_t *hash;
};

const char *input_file_name(const char *path)
{
    return strcmp(path, INPUT_FILE_STANDARD) == 0 ? "standard input" : path;
}

/* Always fills a whole piece, so that nothing depends on how a pipe's writer divided its data. */
static bool read_raw(struct input_file *file, struct error *error)
{
    struct buffer *raw = &file->raw;
    for (raw->size = 0; raw->size < INPUT_FILE_PIECE_BYTES && !file->is_at_eof;) {
        if (!progress_meter_wait(file->meter, file->descriptor, error))
            return false;
        size_t room = INPUT_FILE_PIECE_BYTES - raw->size;
        ssize_t size = read(file->descriptor, buffer_reserve(raw, room), room);
        if (size < 0 && errno != EINTR && errno != EAGAIN)
            return error_system(error, errno, "cannot read %s", file->name);
        raw->size += (size_t)MAX(size, 0);
        file->is_at_eof = size == 0;
    }
    file->unread = buffer_slice(raw);
    return progress_meter_advance(file->meter, raw->size, error);
}

struct input_file *input_file_open(const char *path, size_t memory_bytes,
                                   struct progress_meter *meter, struct error *error)
{
    /* Without O_NONBLOCK, opening a named pipe would block where no signal can interrupt it. */
    int descriptor = strcmp(path, INPUT_FILE_STANDARD) == 0
                         ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                         : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        error_system(error, errno, "cannot read %s", input_file_name(path));
        return NULL;
    }
    struct input_file *file = alloc_bytes(sizeof *file);
    *file =
        (struct input_file){input_file_name(path), descriptor, meter, .hash = XXH3_createState()};
    assert(file->hash);
    XXH3_128bits_reset(file->hash);
    if (!read_raw(file, error)) {
        input_file_close(file);
        return NULL;
    }
    /* zlib is not detected: its two bytes of header could be the start of a column's name. */
    enum compression_format compression_format = decompressor_detect_format(file->unread);
    if (compression_format == COMPRESSED_GZIP || compression_format == COMPRESSED_ZSTD)
        file->decompressor =
            decompressor_new(compression_format, MAX(memory_bytes, WINDOW_BYTES_MIN));
    return file;
}

void input_file_close(struct input_file *file)
{
    if (!file)
        return;
    decompressor_free(file->decompressor);
    XXH3_freeState(file->hash);
    buffer_free(&file->raw);
    close(file->descriptor);
    free(file);
}

static void add_plain(struct input_file *file, struct buffer *to)
{
    buffer_add_slice(to, file->unread);
    file->unread.size = 0;
    file->has_ended = file->is_at_eof;
}

static bool add_decompressed(struct input_file *file, struct buffer *to, size_t end,
                             struct error *error)
{
    if (!decompressor_run(file->decompressor, &file->unread, to, end - to->size, error))
        return error_prefix(error, "%s", file->name);
    file->has_ended = file->is_at_eof && file->unread.size == 0 && to->size < end;
    return !file->has_ended || decompressor_finish(file->decompressor, error) ||
           error_prefix(error, "%s", file->name);
}

bool input_file_read(struct input_file *file, struct buffer *to, struct error *error)
{
    size_t start = to->size;
    size_t end = start + INPUT_FILE_PIECE_BYTES;
    buffer_reserve(to, INPUT_FILE_PIECE_BYTES);
    while (to->size < end && !file->has_ended) {
        if (file->unread.size == 0 && !read_raw(file, error))
            return false;
        if (!file->decompressor)
            add_plain(file, to);
        else if (!add_decompressed(file, to, end, error))
            return false;
    }
    XXH3_128bits_update(file->hash, to->data + start, to->size - start);
    return !file->decompressor || progress_meter_advance(file->meter, 0, error);
}

bool input_file_is_compressed(const struct input_file *file)
{
    return file->decompressor != NULL;
}

bool input_file_has_ended(const struct input_file *file)
{
    return file->has_ended;
}

XXH128_hash_t input_file_hash(const struct input_file *file)
{
    return XXH3_128bits_digest(file->hash);
}
