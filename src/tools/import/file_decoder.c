#include "tools/import/file_decoder.h"

#include <inttypes.h>

#include "ingest/decode_audio.h"
#include "ingest/decode_csv.h"
#include "ingest/session_key.h"
#include "schema/row.h"
#include "tools/import/name_fields.h"
#include "tools/input/file_name.h"
#include "tools/input/input_map.h"
#include "tools/input/input_reader.h"
#include "util/alloc.h"
#include "util/budget_buffer.h"
#include "util/quota.h"
#include "util/text.h"

/* CSV is decoded this much at a time: a short row may make a long event or a long rejection, and a
 * batch must fit in memory. */
#define CSV_PIECE_BYTES (8 * KIB)
/* Of an audio file's samples. */
#define AUDIO_PIECE_BYTES (256 * KIB)
/* limits.memory is divided by these to bound the decompression window and one event's text. */
#define WINDOW_DIVISOR 4
#define EVENT_DIVISOR 16

struct file_decoder {
    struct file_decoder_settings settings;
    const struct stream *stream;
    struct scratch scratch;
    struct decoder *body_decoder;
    struct budget budget;
    struct reservation reservation;
    struct batch batch;
    struct buffer merged_context;

    /* Of the current file. */
    const char *path;
    struct input_reader input;
    struct decode_request request;
    struct buffer stem;
    struct buffer name_context;
    bool is_converted; /* by `audio.convert` */
    uint64_t steps;
    uint64_t *defaulted; /* for each step feature */
};

struct file_decoder *file_decoder_new(struct file_decoder_settings settings)
{
    struct file_decoder *decoder = alloc_zeroed(1, sizeof *decoder);
    decoder->settings = settings;
    decoder->stream = settings.job->stream;
    decoder->body_decoder = decoder_new(decoder->stream, &decoder->scratch);
    decoder->budget.limit = quota_for_requests(settings.job->config->limits.memory_bytes);
    decoder->defaulted = alloc_zeroed(decoder->stream->step_count, sizeof *decoder->defaulted);
    decoder->reservation.budget = &decoder->budget;
    return decoder;
}

void file_decoder_free(struct file_decoder *decoder)
{
    free(decoder->defaulted);
    buffer_free(&decoder->name_context);
    buffer_free(&decoder->stem);
    buffer_free(&decoder->merged_context);
    decoder_free(decoder->body_decoder);
    scratch_release(&decoder->scratch);
    free(decoder);
}

/* Batches */

static void release_batch(struct file_decoder *decoder)
{
    budget_buffer_free(&decoder->reservation, &decoder->batch.entry);
    budget_buffer_free(&decoder->reservation, &decoder->batch.rejected_lines);
}

static struct cursor events_of(const struct batch *batch)
{
    struct batch_head head;
    struct cursor events = cursor_of(buffer_slice(&batch->entry));
    cursor_varint(&events); /* the entry's type */
    entry_take_batch_head(&events, &head);
    return events;
}

static void describe(const struct file_decoder *decoder, const struct remark *remark,
                     struct error *error)
{
    error_set(error, "%s%s%s", remark->field, remark->field[0] ? ": " : "", remark->message);
    input_reader_locate(&decoder->input, remark->line, error);
}

static void take_warnings(struct file_decoder *decoder)
{
    struct import_summary *summary = decoder->settings.summary;
    if (summary->warned == 0 && decoder->batch.counts.warned > 0)
        describe(decoder, decoder->batch.warnings, &summary->first_warning);
    summary->warned += decoder->batch.counts.warned;
}

static bool take_rejections(struct file_decoder *decoder, const char *what, struct error *error)
{
    const struct batch *batch = &decoder->batch;
    struct import_summary *summary = decoder->settings.summary;
    if (!decoder->settings.job->skips_bad) {
        describe(decoder, decoder->batch.rejections, error);
        return error_append(error, " (--skip-bad sets such %s aside)", what);
    }
    if (summary->bad == 0)
        describe(decoder, decoder->batch.rejections, &summary->first_bad);
    summary->bad += batch->counts.rejected;
    summary->bad_unkept += batch->counts.rejected_unkept;
    return !decoder->settings.bad_rows ||
           bad_rows_add(decoder->settings.bad_rows, decoder->input.name,
                        buffer_slice(&batch->rejected_lines), error);
}

/* Adds the context from the file's name, which outranks the event's own. An event that only ends
 * its session gets none, since context would open a session just to end it. */
static void add_name_context(struct file_decoder *decoder, struct event *event)
{
    struct slice named = buffer_slice(&decoder->name_context);
    struct slice own = event->context;
    if (named.size == 0 || own.size + event->step_count + event->samples.size == 0)
        return;
    const uint8_t *named_at = named.data;
    const uint8_t *own_at = own.data;
    decoder->merged_context.size = 0;
    for (size_t i = 0; i < decoder->stream->context_count; i++) {
        struct slice first = row_take_context_cell(&named_at, named.data + named.size);
        struct slice second = row_take_context_cell(&own_at, own.data + own.size);
        row_add_context_cell(&decoder->merged_context, first.data ? first : second);
    }
    event->context = buffer_slice(&decoder->merged_context);
}

static bool take_events(struct file_decoder *decoder, bool may_end, struct error *error)
{
    for (struct cursor events = events_of(&decoder->batch); cursor_left(&events) > 0;) {
        struct event event;
        entry_take_event(&events, &event);
        assert(!events.failed);
        event.ends &= may_end;
        add_name_context(decoder, &event);
        if (!grouper_add(decoder->settings.grouper, &event, error))
            return false;
    }
    return true;
}

static bool take_rows(struct file_decoder *decoder, struct error *error)
{
    decoder->settings.summary->events += batch_counts_acknowledged(&decoder->batch.counts);
    decoder->settings.summary->skipped += decoder->batch.counts.skipped;
    decoder->settings.summary->skipped_steps += decoder->batch.counts.skipped_steps;
    decoder->settings.summary->unknown_fields += decoder->batch.counts.unknown_fields;
    decoder->settings.summary->stepless += decoder->batch.counts.stepless;
    take_warnings(decoder);
    decoder->steps += decoder->batch.counts.steps;
    for (size_t i = 0; i < decoder->stream->step_count; i++)
        decoder->defaulted[i] += decoder->batch.defaulted[i];
    bool ok = (decoder->batch.counts.rejected == 0 || take_rejections(decoder, "rows", error)) &&
              take_events(decoder, true, error);
    release_batch(decoder);
    return ok;
}

/* The file's name */

static bool take_stem_as_key(struct file_decoder *decoder, struct error *error)
{
    struct value value = {buffer_slice(&decoder->stem), VALUE_TEXT, 0};
    if (strcmp(decoder->path, INPUT_FILE_STANDARD) == 0)
        return error_set(error, "standard input has no name to be its session's key");
    if (!text_is_utf8(value.text))
        return error_set(error, "%s: the name is the session's key, and is not UTF-8",
                         decoder->input.name);
    struct number_text digits;
    struct slice key;
    struct refusal refusal;
    if (!session_key_read(&decoder->stream->key, &value, &digits, &key, &refusal))
        return error_set(error, "%s: the name is the session's key: %s", decoder->input.name,
                         refusal.error.message);
    decoder->request.key = value.text;
    return true;
}

/* The values are decoded as the context of a close request is. That needs a key, and any valid one
 * will do. */
static bool decode_name_context(struct file_decoder *decoder, struct slice text,
                                struct error *error)
{
    struct decode_request request = decoder->request;
    const struct bound *least = &decoder->stream->key.min;
    const struct bound *bound = least->is_set ? least : &decoder->stream->key.max;
    struct path key = path_format("%" PRId64, bound->is_set ? bound->integer : INT64_MAX);
    request.key = slice_of_text(key.text);
    request.body = text;
    request.closes = true;
    if (decode_json(decoder->body_decoder, &request, &decoder->batch, error) != DECODE_DONE)
        return input_reader_locate(&decoder->input, 0, error);
    bool ok = decoder->batch.counts.rejected == 0;
    if (decoder->batch.counts.skipped > 0) {
        decoder->request.skips_all = true;
    } else if (ok) {
        take_warnings(decoder);
        struct event event;
        struct cursor events = events_of(&decoder->batch);
        entry_take_event(&events, &event);
        buffer_add_slice(&decoder->name_context, event.context);
    } else {
        describe(decoder, decoder->batch.rejections, error);
        error_append(error, " (from the name, by --name-fields)");
    }
    release_batch(decoder);
    return ok;
}

static bool take_name_context(struct file_decoder *decoder, struct error *error)
{
    struct buffer text = {0};
    bool ok = (name_fields_add_event(&text, buffer_slice(&decoder->stem),
                                     decoder->settings.job->name_fields, decoder->stream, error) ||
               input_reader_locate(&decoder->input, 0, error)) &&
              decode_name_context(decoder, buffer_slice(&text), error);
    buffer_free(&text);
    return ok;
}

/* The formats */

static bool take_json(struct file_decoder *decoder, const struct input_piece *piece,
                      struct error *error)
{
    struct decode_request request = decoder->request;
    request.body = piece->text;
    request.first_line = piece->line;
    if (decode_json(decoder->body_decoder, &request, &decoder->batch, error) != DECODE_DONE)
        return input_reader_locate(&decoder->input, piece->line, error);
    return take_rows(decoder, error);
}

static bool take_csv(struct file_decoder *decoder, struct csv_reader *reader,
                     const struct input_piece *piece, struct error *error)
{
    struct decode_request request = decoder->request;
    struct cursor rest = cursor_of(piece->text);
    do {
        request.body = cursor_bytes(&rest, MIN(cursor_left(&rest), CSV_PIECE_BYTES));
        bool is_last = cursor_left(&rest) == 0 && piece->is_last;
        if (csv_read(reader, &request, is_last, &decoder->batch, error) != DECODE_DONE)
            return input_reader_locate(&decoder->input, csv_reader_line(reader), error);
        if (!take_rows(decoder, error))
            return false;
    } while (cursor_left(&rest) > 0);
    return true;
}

static bool read_text(struct file_decoder *decoder, struct error *error)
{
    struct csv_reader *csv = NULL;
    if (decoder->input.format == INPUT_CSV)
        csv = csv_reader_new(decoder->stream, &decoder->scratch);
    struct input_piece piece;
    enum input_status status;
    while ((status = input_reader_next(&decoder->input, &piece, error)) == INPUT_PIECE)
        if (!(csv ? take_csv(decoder, csv, &piece, error) : take_json(decoder, &piece, error)))
            break;
    if (csv)
        csv_reader_free(csv);
    return status == INPUT_END;
}

/* Makes an event of one piece of a file's samples, or rejects the file. */
static bool take_samples(struct file_decoder *decoder, const struct input_map *map,
                         const struct audio_samples *piece, bool keeps, struct error *error)
{
    struct audio_request notes = {slice_of_text(""), slice_of_text(""), true, piece};
    struct decode_request request = decoder->request;
    request.body = map->content;
    if (decode_audio(decoder->body_decoder, &request, &notes, &decoder->batch, error) !=
        DECODE_DONE)
        return input_reader_locate(&decoder->input, 0, error);
    bool ok = decoder->batch.counts.rejected > 0
                  ? take_rejections(decoder, "files", error)
                  : (!keeps || take_events(decoder, piece->status == AUDIO_ENDED, error)) &&
                        progress_meter_advance(decoder->settings.sorting->meter, 0, error);
    release_batch(decoder);
    return ok;
}

/* Decodes the file up to the first piece that is rejected or skipped. Without `keeps`, it only
 * checks a file of several pieces, and `is_done` tells whether that is still to be taken. */
static bool take_audio(struct file_decoder *decoder, struct input_map *map,
                       const struct audio_input *input, bool keeps, bool *is_done,
                       struct error *error)
{
    const struct batch_counts *counts = &decoder->batch.counts;
    struct audio_file *file = audio_file_open(input);
    struct audio_samples piece = {0};
    bool ok, is_first = true;
    do {
        audio_file_read(file, AUDIO_PIECE_BYTES, &piece);
        keeps |= is_first && piece.status != AUDIO_GOES_ON;
        is_first = false;
        if (map->is_interrupted)
            *error = piece.refusal.error;
        ok = !map->is_interrupted && take_samples(decoder, map, &piece, keeps, error);
    } while (ok && piece.status == AUDIO_GOES_ON && counts->accepted > 0);
    *is_done = keeps || counts->accepted == 0;
    decoder->is_converted = counts->accepted > 0 && audio_file_is_converted(file);
    budget_buffer_free(&decoder->reservation, &piece.floats);
    audio_file_close(file);
    return ok;
}

static bool take_audio_file(struct file_decoder *decoder, struct input_map *map,
                            struct error *error)
{
    const struct audio *audio = &decoder->stream->audio;
    struct audio_samples refused = {.status = AUDIO_REFUSED};
    struct audio_input input = {
        .bytes = map->content,
        .kind = audio_kind_of(map->content, slice_of_text(decoder->input.media_type), audio,
                              &refused.refusal.error),
        .audio = audio,
        .reservation = &decoder->reservation,
        .progress = &map->progress,
    };
    if (!audio_kind_is_file(input.kind)) {
        if (map->content.size == 0)
            error_set(&refused.refusal.error, "the file is empty");
        refusal_blame(&refused.refusal, REJECT_SYNTAX, audio->feature->name);
        return take_samples(decoder, map, &refused, true, error);
    }
    /* A file is taken or set aside whole, and its last piece may be the bad one. So if the import
     * would go on after that, a file of several pieces is checked first. */
    bool is_done;
    return take_audio(decoder, map, &input, !decoder->settings.job->skips_bad, &is_done, error) &&
           (is_done || take_audio(decoder, map, &input, true, &is_done, error));
}

static bool read_samples(struct file_decoder *decoder, struct error *error)
{
    if (!decoder->stream->audio.feature)
        return error_set(error, "%s: stream %s takes no %s files; give it `audio` in the config",
                         decoder->input.name, decoder->stream->name, decoder->input.audio_name);
    const struct file_decoder_settings *settings = &decoder->settings;
    struct input_map map;
    bool ok = input_map_open(&map, buffer_slice(&decoder->input.bytes), decoder->input.file,
                             settings->sorting->meter, settings->sorting->scratch_folder, error) &&
              take_audio_file(decoder, &map, error);
    input_map_close(&map);
    settings->summary->events += ok && decoder->batch.counts.rejected == 0;
    settings->summary->skipped += ok && decoder->batch.counts.skipped > 0;
    return ok;
}

static bool read_content(struct file_decoder *decoder, struct error *error)
{
    const struct import_job *job = decoder->settings.job;
    if (decoder->input.format == INPUT_RECORDS)
        return error_set(error,
                         "%s: expected events, got TFRecord records; `seqd convert` reads those",
                         decoder->input.name);
    bool is_audio = decoder->input.format == INPUT_AUDIO;
    if (((is_audio || job->has_session_per_file) && !take_stem_as_key(decoder, error)) ||
        (job->name_fields && !take_name_context(decoder, error)))
        return false;
    return is_audio ? read_samples(decoder, error) : read_text(decoder, error);
}

/* A misspelt field is no error if its feature has a default, so the summary points out features
 * that took the default in every step of a file. */
static void note_all_default(struct file_decoder *decoder)
{
    struct error *note = &decoder->settings.summary->first_all_default;
    if (decoder->steps == 0 || note->message[0])
        return;
    for (size_t i = 0; i < decoder->stream->step_count; i++) {
        if (decoder->defaulted[i] != decoder->steps)
            continue;
        const char *name = decoder->stream->steps[i].name;
        if (note->message[0])
            error_append(note, ", %s", name);
        else
            error_set(note, "every step of %s took the default for %s", decoder->input.name, name);
    }
}

static void begin_file(struct file_decoder *decoder, const char *path, int64_t received_us)
{
    decoder->path = path;
    decoder->is_converted = false;
    decoder->request = (struct decode_request){
        .keeps_rejected = true, .received_us = received_us, .reservation = &decoder->reservation};
    decoder->stem.size = decoder->name_context.size = decoder->steps = 0;
    memset(decoder->defaulted, 0, decoder->stream->step_count * sizeof *decoder->defaulted);
    buffer_add_slice(&decoder->stem, file_name_stem(path));
}

bool file_decoder_read(struct file_decoder *decoder, const char *path, int64_t received_us,
                       XXH128_hash_t *hash, struct error *error)
{
    const struct import_job *job = decoder->settings.job;
    begin_file(decoder, path, received_us);
    size_t memory_bytes = job->config->limits.memory_bytes;
    struct input_limits limits = {memory_bytes / WINDOW_DIVISOR, memory_bytes / EVENT_DIVISOR};
    bool ok =
        input_reader_open(&decoder->input, path, limits, decoder->settings.sorting->meter, error) &&
        read_content(decoder, error);
    if (ok) {
        note_all_default(decoder);
        bool uses_stem = decoder->request.key.data || job->name_fields;
        XXH128_hash_t parts[] = {
            input_file_hash(decoder->input.file),
            XXH3_128bits(decoder->stem.data, uses_stem ? decoder->stem.size : 0),
        };
        /* `audio.convert` makes a new import only where it makes other records. */
        *hash = XXH3_128bits_withSeed(parts, sizeof parts, decoder->is_converted);
    }
    input_reader_close(&decoder->input);
    return ok;
}

bool file_decoder_replay(struct file_decoder *decoder, const struct input_copy *copy, size_t count,
                         int64_t received_us, struct error *error)
{
    if (count == 0)
        return true;
    begin_file(decoder, copy->name, received_us);
    decoder->input = (struct input_reader){.name = copy->name, .format = copy->format};
    struct csv_reader *csv = NULL;
    if (copy->format == INPUT_CSV)
        csv = csv_reader_new(decoder->stream, &decoder->scratch);
    bool ok = !decoder->settings.job->has_session_per_file || take_stem_as_key(decoder, error);
    for (size_t i = 0; ok && i < count; i++) {
        struct input_piece piece = input_copy_piece(copy, i);
        ok = csv ? take_csv(decoder, csv, &piece, error) : take_json(decoder, &piece, error);
    }
    if (csv)
        csv_reader_free(csv);
    return ok;
}
