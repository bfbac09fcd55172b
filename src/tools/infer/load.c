#include "tools/infer/load.h"

#include "record/paths.h"
#include "tools/infer/load_csv.h"
#include "tools/infer/load_records.h"
#include "tools/input/input_paths.h"
#include "util/alloc.h"

#define EVENT_MAX_BYTES (64 * MIB)

static bool read_json(struct sample *sample, struct json_events *events, struct input_reader *input,
                      struct error *error)
{
    struct input_piece piece;
    enum input_status status;
    while ((status = input_reader_next(input, &piece, error)) == INPUT_PIECE) {
        sample_copy_piece(sample, input, &piece);
        if (!load_json_body(events, piece.text, &piece.line, error))
            return input_reader_locate(input, piece.line, error);
        if (!piece.is_last && sample_is_full(sample))
            break;
    }
    return status != INPUT_FAILED;
}

static bool read_content(struct sample *sample, struct json_events *events,
                         struct input_reader *input, struct error *error)
{
    if (input->format == INPUT_AUDIO)
        return error_set(error, "%s: %s files have no fields to infer; write `audio` by hand",
                         input->name, input->audio_name);
    if (input->format == INPUT_RECORDS)
        return error_set(error, "%s: its first record is damaged, or it is not a regular file",
                         input->name);
    return input->format == INPUT_JSON ? read_json(sample, events, input, error)
                                       : load_csv(sample, events, input, error);
}

static bool read_events(struct sample *sample, struct json_events *events, const char *path,
                        struct error *error)
{
    struct progress_meter meter;
    struct input_reader input;
    struct input_limits limits = {LOAD_MAX_BYTES, EVENT_MAX_BYTES};
    uint32_t earlier_rows = sample_row_count(sample);
    sample->bad_line = 0;
    progress_meter_start(&meter);
    bool ok = input_reader_open(&input, path, limits, &meter, error) &&
              read_content(sample, events, &input, error);
    if (ok && sample->bad_line > 0 && sample_row_count(sample) == earlier_rows) {
        *error = sample->bad_row;
        ok = input_reader_locate(&input, sample->bad_line, error);
    }
    input_reader_close(&input);
    progress_meter_stop(&meter);
    return ok;
}

/* Whether the path is a record file, or a folder with one. */
static bool holds_records(char *const *path)
{
    struct error left_to_reading;
    struct names files;
    bool found = false;
    paths_find(path, 1, &files, &left_to_reading);
    for (size_t i = 0; !found && i < files.count; i++)
        found = input_is_record_file(files.items[i]);
    names_free(&files);
    return found;
}

/* A folder of events stands for its files, since each may be a session. A folder of records stays
 * one input, and is read as `seqd cat` would. */
static bool find_inputs(struct names *inputs, char *const *operands, size_t count,
                        struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (holds_records(&operands[i]))
            names_add(inputs, operands[i]);
        else if (!input_paths_add(inputs, &operands[i], error))
            return false;
    }
    return input_paths_drop_repeats(inputs, error);
}

bool load_paths(struct sample *sample, char *const *paths, size_t count, struct error *error)
{
    struct json_events *events = json_events_new(sample);
    struct names inputs = {0};
    bool has_events = false;
    bool ok = find_inputs(&inputs, paths, count, error);
    sample->copies = alloc_zeroed(inputs.count + 1, sizeof *sample->copies);
    for (; ok && sample->file < inputs.count; sample->file++) {
        char *const *path = &inputs.items[sample->file];
        bool is_records = holds_records(path);
        has_events |= !is_records;
        sample->limit_bytes += LOAD_MAX_BYTES / inputs.count;
        ok = is_records ? load_records(sample, path, error)
                        : read_events(sample, events, *path, error);
        if (ok && has_events && sample->has_records)
            ok = error_set(error, "%s: expected either records or events, got files of both",
                           input_file_name(*path));
    }
    if (ok && sample->has_records)
        load_records_finish(sample);
    names_free(&inputs);
    json_events_free(events);
    return ok;
}
