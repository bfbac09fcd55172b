#include "tools/infer/load.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "codec/audio/wav.h"
#include "codec/charset.h"
#include "record/paths.h"
#include "tools/infer/records.h"
#include "tools/infer/rows.h"
#include "tools/input/json_pieces.h"
#include "tools/input/stem.h"

#define EVENT_MAX_BYTES (64 * MIB)

struct load {
    struct sample *sample;
    struct events *events;
    struct watch watch;
    bool has_events;

    /* Of the current file. */
    struct input_file *file;
    struct buffer bytes;
    uint64_t line;
};

static bool add_bodies(struct load *load, struct json_pieces *pieces, struct error *error)
{
    for (;;) {
        struct slice body;
        enum pieces_status status =
            json_pieces_next(pieces, input_file_has_ended(load->file), &body, error);
        load->line = pieces->line;
        if (status != PIECES_BODY)
            return status == PIECES_USED_UP;
        if (!events_add(load->events, body, &load->line, error))
            return false;
    }
}

static bool read_json(struct load *load, struct error *error)
{
    struct charset_reader charset = {0};
    struct json_pieces pieces = {.event_max_bytes = EVENT_MAX_BYTES};
    bool ok = true;
    while (ok) {
        bool is_last = input_file_has_ended(load->file);
        charset_convert(&charset, buffer_slice(&load->bytes), is_last, &pieces.text);
        ok = add_bodies(load, &pieces, error);
        if (!ok || is_last || sample_is_full(load->sample))
            break;
        load->bytes.size = load->line = 0;
        ok = input_file_read(load->file, &load->bytes, error);
    }
    buffer_free(&pieces.text);
    return ok;
}

static bool read_events(struct load *load, const char *path, struct error *error)
{
    const char *name = input_file_name(path);
    load->bytes.size = load->line = 0;
    if (!input_file_read(load->file, &load->bytes, error))
        return false;
    struct slice start = buffer_slice(&load->bytes);
    if (wav_is_one(start))
        return error_set(error, "%s: a WAV file has no fields to infer; write `audio` by hand",
                         name);
    bool ok = json_pieces_suit(path, start) ? read_json(load, error)
                                            : rows_read(load->sample, load->events, load->file,
                                                        &load->bytes, &load->line, error);
    return ok || (load->line > 0 && error_prefix(error, "%s:%" PRIu64, name, load->line));
}

static bool read_folder(struct sample *sample, char *const *path, struct error *error)
{
    struct names files;
    bool ok = paths_find(path, 1, &files, error);
    for (size_t i = 0; ok && i < files.count && !sample_is_full(sample); i++)
        ok = records_read(sample, files.items[i], error);
    names_free(&files);
    return ok;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* The name speaks for a file whose first record is damaged. */
static bool is_record_file(const char *path)
{
    return stem_has_extension(path, ".tfrecord") || records_are_in(path);
}

/* A folder of events stands for its files, since each may be a session. One of records stays. */
static bool add_path(struct names *paths, char *const *path, struct error *error)
{
    struct names files = {0};
    if (is_folder(*path) && !paths_find(path, 1, &files, error))
        return false;
    bool has_events = files.count > 0;
    for (size_t i = 0; has_events && i < files.count; i++)
        has_events = !is_record_file(files.items[i]);
    names_free(&files);
    if (has_events)
        return input_file_add_folder(paths, path, error);
    names_add(paths, *path);
    return true;
}

static bool read_path(struct load *load, char *const *path, struct error *error)
{
    if (is_folder(*path))
        return read_folder(load->sample, path, error);
    if (is_record_file(*path))
        return records_read(load->sample, *path, error);
    load->has_events = true;
    watch_start(&load->watch);
    load->watch.draws = false;
    load->file = input_file_open(*path, LOAD_MAX_BYTES, &load->watch, error);
    bool ok = load->file && read_events(load, *path, error);
    input_file_close(load->file);
    watch_stop(&load->watch);
    return ok;
}

bool load_paths(struct sample *sample, char *const *paths, size_t count, struct error *error)
{
    struct load load = {.sample = sample, .events = events_new(sample)};
    struct names inputs = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_path(&inputs, &paths[i], error);
    for (; ok && sample->file < inputs.count; sample->file++) {
        sample->limit_bytes += LOAD_MAX_BYTES / inputs.count;
        ok = read_path(&load, &inputs.items[sample->file], error);
        if (ok && load.has_events && sample->has_records)
            ok = error_set(error, "%s: expected either records or events, got files of both",
                           input_file_name(inputs.items[sample->file]));
    }
    if (ok && sample->has_records)
        records_settle(sample);
    names_free(&inputs);
    buffer_free(&load.bytes);
    events_free(load.events);
    return ok;
}
