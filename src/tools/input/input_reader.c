#include "tools/input/input_reader.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "codec/audio/kind.h"
#include "codec/json/split.h"
#include "ingest/file_format.h"
#include "record/file_reader.h"
#include "record/framing.h"
#include "tools/input/file_name.h"

#define RECORD_EXTENSION ".tfrecord"

static const struct audio_extension {
    const char *extension;
    const char *name;
    const char *media_type;
} audio_extensions[] = {
    {".wav", "WAV", "audio/wav"}, {".flac", "FLAC", "audio/flac"}, {".ogg", "Ogg", "audio/ogg"},
    {".oga", "Ogg", "audio/ogg"}, {".opus", "Ogg", "audio/ogg"},   {".mp3", "MP3", "audio/mpeg"},
};

static bool detect_audio(struct input_reader *reader, const char *path, struct slice start)
{
    reader->audio_name = audio_format_name(start);
    reader->media_type = "";
    for (size_t i = 0; !reader->audio_name && i < COUNT_OF(audio_extensions); i++) {
        if (file_name_has_extension(path, audio_extensions[i].extension)) {
            reader->audio_name = audio_extensions[i].name;
            reader->media_type = audio_extensions[i].media_type;
        }
    }
    return reader->audio_name != NULL;
}

static enum input_format detect_format(struct input_reader *reader, const char *path,
                                       struct slice start)
{
    if ((start.size >= FRAMING_HEADER_SIZE && framing_header_is_valid(start.data)) ||
        file_name_has_extension(path, RECORD_EXTENSION))
        return INPUT_RECORDS;
    if (detect_audio(reader, path, start))
        return INPUT_AUDIO;
    if (split_looks_like_json(start) || file_name_has_extension(path, ".json") ||
        file_name_has_extension(path, ".jsonl") || file_name_has_extension(path, ".ndjson"))
        return INPUT_JSON;
    return INPUT_CSV;
}

bool input_is_record_file(const char *path)
{
    if (file_name_has_extension(path, RECORD_EXTENSION))
        return true;
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    struct error ignored;
    struct record record;
    struct reader *reader = reader_open(path, &ignored);
    bool found = reader && reader_next(reader, &record, &ignored) == READ_RECORD;
    reader_close(reader);
    return found;
}

bool input_reader_open(struct input_reader *reader, const char *path, struct input_limits limits,
                       struct progress_meter *meter, struct error *error)
{
    *reader = (struct input_reader){
        .name = input_file_name(path),
        .file = input_file_open(path, limits.window_bytes, meter, error),
        .json.event_max_bytes = limits.event_bytes,
    };
    if (!reader->file || !input_file_read(reader->file, &reader->bytes, error))
        return false;
    struct slice start = buffer_slice(&reader->bytes);
    reader->format = detect_format(reader, path, start);
    return reader->format == INPUT_RECORDS || file_format_check(start, error) ||
           input_reader_locate(reader, 0, error);
}

void input_reader_close(struct input_reader *reader)
{
    buffer_free(&reader->json.text);
    charset_release(&reader->charset);
    buffer_free(&reader->bytes);
    input_file_close(reader->file);
}

bool input_reader_locate(const struct input_reader *reader, uint64_t line, struct error *error)
{
    return line > 0 ? error_prefix(error, "%s:%" PRIu64, reader->name, line)
                    : error_prefix(error, "%s", reader->name);
}

static enum input_status next_bytes(struct input_reader *reader, struct input_piece *piece,
                                    struct error *error)
{
    if (reader->are_bytes_taken) {
        if (input_file_has_ended(reader->file))
            return INPUT_END;
        reader->bytes.size = 0;
        if (!input_file_read(reader->file, &reader->bytes, error))
            return INPUT_FAILED;
    }
    reader->are_bytes_taken = true;
    *piece =
        (struct input_piece){buffer_slice(&reader->bytes), 0, input_file_has_ended(reader->file)};
    return INPUT_PIECE;
}

static enum input_status next_json(struct input_reader *reader, struct input_piece *piece,
                                   struct error *error)
{
    for (;;) {
        enum pieces_status split = PIECES_USED_UP;
        piece->is_last = input_file_has_ended(reader->file);
        if (reader->are_bytes_taken)
            split = json_pieces_next(&reader->json, piece->is_last, &piece->text, error);
        piece->line = reader->json.line;
        if (split == PIECES_BODY)
            return INPUT_PIECE;
        if (split == PIECES_BROKEN)
            break;
        enum input_status status = next_bytes(reader, piece, error);
        if (status != INPUT_PIECE)
            return status;
        if (!charset_convert(&reader->charset, piece->text, piece->is_last, &reader->json.text,
                             error))
            break;
    }
    input_reader_locate(reader, piece->line, error);
    return INPUT_FAILED;
}

enum input_status input_reader_next(struct input_reader *reader, struct input_piece *piece,
                                    struct error *error)
{
    return reader->format == INPUT_JSON ? next_json(reader, piece, error)
                                        : next_bytes(reader, piece, error);
}
