#include "tools/import/file_decoder.h"

#include "entry/line.h"
#include "ingest/decode_audio.h"
#include "ingest/decode_csv.h"
#include "ingest/session_key.h"
#include "tools/import/batch_events.h"
#include "tools/import/name_context.h"
#include "tools/input/file_name.h"
#include "tools/input/input_map.h"
#include "tools/input/input_reader.h"
#include "tools/input/line_file.h"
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
    struct line_writer line_writer;
    struct buffer lines;
    int64_t order; /* of the current batch, for its lines */
    int64_t event_count;

    /* Of the current file. */
    const char *path;
    struct input_reader input;
    struct decode_request request;
    struct buffer stem;
    struct name_context name;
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
    name_context_release(&decoder->name);
    buffer_free(&decoder->stem);
    buffer_free(&decoder->lines);
    decoder_free(decoder->body_decoder);
    scratch_release(&decoder->scratch);
    free(decoder);
}

/* Batches */

/* Each batch stands for a request, and comes after the one before it whatever the files' times. */
static void begin_batch(struct file_decoder *decoder)
{
    decoder->order = MAX(decoder->order + 1, decoder->request.received_us);
}

static void release_batch(struct file_decoder *decoder)
{
    batch_release(&decoder->batch, &decoder->reservation);
}

static void describe(const struct file_decoder *decoder, const struct remark *remark,
                     struct error *error)
{
    batch_describe(remark, error);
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
    struct batch *batch = &decoder->batch;
    struct import_summary *summary = decoder->settings.summary;
    if (!decoder->settings.job->skips_bad) {
        describe(decoder, decoder->batch.rejections, error);
        return error_append(error, " (--skip-bad sets such %s aside)", what);
    }
    if (summary->bad == 0)
        describe(decoder, decoder->batch.rejections, &summary->first_bad);
    summary->bad += batch->counts.rejected;
    summary->bad_unkept += batch->counts.rejected_unkept;
    if (!decoder->settings.bad_rows)
        return true;
    lines_set_order(&batch->rejected_lines, decoder->order);
    decoder->lines.size = 0;
    name_context_add_lines(&decoder->name, &decoder->lines, buffer_slice(&batch->rejected_lines));
    return bad_rows_add(decoder->settings.bad_rows, slice_of_text(decoder->input.name),
                        buffer_slice(&decoder->lines), error);
}

static struct slice make_line(struct file_decoder *decoder, const struct batch_head *head,
                              const struct event *event, uint64_t index)
{
    struct raw_event raw = {
        .stream = decoder->stream,
        .received_us = head->received_us,
        .order = decoder->order,
        .index = index,
        .key = event->key,
        .shared = head->shared,
        .own = event->raw,
    };
    decoder->lines.size = 0;
    line_begin(&decoder->line_writer, &decoder->lines, &raw);
    buffer_add_slice(&decoder->lines, buffer_slice(&decoder->name.member));
    line_end(&decoder->lines);
    return buffer_slice(&decoder->lines);
}

static bool take_events(struct file_decoder *decoder, bool may_end, struct error *error)
{
    struct batch_head head;
    struct cursor events = entry_open_batch(buffer_slice(&decoder->batch.entry), &head);
    for (uint64_t index = 0; cursor_left(&events) > 0; index++) {
        struct event event;
        entry_take_event(&events, &event);
        assert(!events.failed);
        if (event.is_rejected)
            continue;
        event.ends &= may_end;
        name_context_apply(&decoder->name, decoder->stream, &event);
        if (event.raw.size > 0)
            event.raw = make_line(decoder, &head, &event, index);
        struct arrival arrival = {++decoder->event_count, head.received_us};
        if (!grouper_add(decoder->settings.grouper, &event, arrival, error))
            return false;
    }
    return true;
}

static bool take_rows(struct file_decoder *decoder, struct error *error)
{
    begin_batch(decoder);
    batch_add_counts(&decoder->batch, decoder->settings.summary);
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

static bool take_name_context(struct file_decoder *decoder, struct error *error)
{
    if (!name_context_decode(&decoder->name, decoder->body_decoder, decoder->request,
                             decoder->settings.job->name_fields, buffer_slice(&decoder->stem),
                             &decoder->batch, error))
        return input_reader_locate(&decoder->input, 0, error);
    bool ok = decoder->batch.counts.rejected == 0;
    decoder->request.skips_all = decoder->name.is_skipped;
    if (ok) {
        take_warnings(decoder);
    } else {
        describe(decoder, decoder->batch.rejections, error);
        error_append(error, " (from the name, by --name-fields)");
    }
    release_batch(decoder);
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

/* Makes an event of one piece of a file's samples, or rejects the file. The first piece stands for
 * the whole file in the archive. */
static bool take_samples(struct file_decoder *decoder, const struct input_map *map,
                         const struct audio_samples *piece, bool keeps, struct error *error)
{
    struct audio_request notes = {slice_of_text(""), slice_of_text(decoder->input.media_type), true,
                                  piece};
    struct decode_request request = decoder->request;
    request.body = map->content;
    begin_batch(decoder);
    if (decode_audio(decoder->body_decoder, &request, &notes, &decoder->batch, error) !=
        DECODE_DONE)
        return input_reader_locate(&decoder->input, 0, error);
    bool ok = decoder->batch.counts.rejected > 0
                  ? take_rejections(decoder, "files", error)
                  : ((!keeps && decoder->batch.counts.skipped == 0) ||
                     take_events(decoder, piece->status == AUDIO_ENDED, error)) &&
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
    if (line_file_is_start(buffer_slice(&decoder->input.bytes)))
        return error_set(error,
                         "%s: expected events, got lines of the archive or of the rejected folder; "
                         "`seqd replay` reads those",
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
    decoder->stem.size = decoder->steps = 0;
    name_context_clear(&decoder->name);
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
