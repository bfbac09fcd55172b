#include "tools/input/line_file.h"

#include <fnmatch.h>

#include "tools/input/file_name.h"

/* Enough for the name of an import's file, and the members that follow it. */
#define START_BYTES 4400

bool line_file_is_start(struct slice start)
{
    char text[START_BYTES + 1];
    *slice_put((uint8_t *)text, slice_of(start.data, MIN(start.size, START_BYTES))) = '\0';
    text[strcspn(text, "\n")] = '\0';
    return fnmatch("{*\"order\":*,\"version\":*,\"time\":\"*\",\"received_us\":*,\"index\":*", text,
                   0) == 0;
}

bool line_file_open(struct line_file *file, const char *path, struct input_limits limits,
                    struct progress_meter *meter, struct error *error)
{
    *file = (struct line_file){
        .input = {.name = input_file_name(path),
                  .file = input_file_open(path, limits.window_bytes, meter, error)},
        .line_max_bytes = limits.event_bytes,
    };
    if (!file->input.file)
        return false;
    if (file_name_has_extension(path, ".tfrecord"))
        return error_set(
            error, "%s: expected lines, got TFRecord records; the archive is in <output_dir>/_raw",
            path);
    if (fnmatch("*.zst", path, 0) == 0 && !input_file_is_compressed(file->input.file))
        return error_set(error, "%s: the file is damaged: it does not start as zstd does", path);
    return true;
}

void line_file_close(struct line_file *file)
{
    input_reader_close(&file->input);
}

static bool read_more(struct line_file *file, struct error *error)
{
    struct buffer *bytes = &file->input.bytes;
    if (file->taken > 0)
        memmove(bytes->data, bytes->data + file->taken, bytes->size - file->taken);
    file->searched = bytes->size -= file->taken;
    file->taken = 0;
    if (bytes->size <= file->line_max_bytes)
        return input_file_read(file->input.file, bytes, error);
    error_set(error, "the line is longer than %zu bytes; raise limits.memory",
              file->line_max_bytes);
    return input_reader_locate(&file->input, file->number + 1, error);
}

enum input_status line_file_next(struct line_file *file, struct slice *line, struct error *error)
{
    for (;;) {
        struct slice bytes = buffer_slice(&file->input.bytes);
        const uint8_t *end = memchr(bytes.data + file->searched, '\n', bytes.size - file->searched);
        if (!end && !input_file_has_ended(file->input.file)) {
            if (!read_more(file, error))
                return INPUT_FAILED;
            continue;
        }
        if (file->taken == bytes.size)
            return INPUT_END;
        file->is_cut = !end;
        *line = slice_between(bytes.data + file->taken, end ? end : bytes.data + bytes.size);
        file->searched = file->taken += line->size + !file->is_cut;
        file->number++;
        if (line->size > 0 && !slice_is(*line, "\r"))
            return INPUT_PIECE;
    }
}
