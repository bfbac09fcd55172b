/* Reads one file of events for `import` or `infer`: opens it, tells its format, and hands out its
 * content in pieces that the decoders take.
 *
 * The format is told from the decompressed content, and also from the extension (before any .gz or
 * .zst), since the start of a file may be damaged. The first row that applies decides:
 *
 *     records  a record's header, or .tfrecord
 *     audio    the start of an audio file, or .wav, .flac, .ogg, .oga, .opus or .mp3
 *     JSON     the start of an object or of an array of objects, or .json, .jsonl or .ndjson
 *     CSV      anything else
 *
 * A format that ingest/file_format.h knows is refused, whatever its extension.
 *
 * Open it, look at `format`, call input_reader_next() until that gives no piece, and close it. An
 * audio file goes to input_map.h instead. Every error names the file. It belongs to one thread. */
#pragma once

#include "codec/charset.h"
#include "tools/input/input_file.h"
#include "tools/input/json_pieces.h"

enum input_format {
    INPUT_RECORDS,
    INPUT_AUDIO,
    INPUT_JSON,
    INPUT_CSV,
};

struct input_limits {
    size_t window_bytes; /* for decompression */
    size_t event_bytes;  /* of one JSON event's text */
};

struct input_reader {
    const char *name; /* what messages call the file */
    enum input_format format;
    /* Of audio: what to call its format, and the Content-Type for which its extension stands. */
    const char *audio_name;
    const char *media_type;
    struct input_file *file;
    struct buffer bytes; /* the last that were read; after opening, the file's start */

    bool are_bytes_taken;
    struct charset_reader charset;
    struct json_pieces json;
};

/* JSON comes as whole events in UTF-8. CSV is cut anywhere and keeps its encoding, because
 * codec/csv/rows.h converts it as the stream's `csv.encoding` says. */
struct input_piece {
    struct slice text; /* valid until the next call */
    uint64_t line;     /* where a piece of JSON starts */
    bool is_last;      /* the file has been read to its end; JSON may still have more pieces */
};

enum input_status {
    INPUT_PIECE,
    INPUT_END,
    INPUT_FAILED,
};

/* `path` and `meter` must outlive the reader. Close it after a failure too. */
bool input_reader_open(struct input_reader *reader, const char *path, struct input_limits limits,
                       struct progress_meter *meter, struct error *error);
void input_reader_close(struct input_reader *reader);

enum input_status input_reader_next(struct input_reader *reader, struct input_piece *piece,
                                    struct error *error);
/* Puts the file's name before the error, and the line unless that is 0. Returns false. */
bool input_reader_locate(const struct input_reader *reader, uint64_t line, struct error *error);

/* Whether the path is for record/reader.h: it is named .tfrecord, or is a regular file that starts
 * with a whole record. It reads nothing from a pipe. */
bool input_is_record_file(const char *path);
