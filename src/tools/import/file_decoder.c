#include "tools/import/intake.h"

#include <inttypes.h>

#include "ingest/decode_audio.h"
#include "ingest/decode_csv.h"
#include "ingest/session_key.h"
#include "schema/row.h"
#include "tools/input/input_reader.h"
#include "tools/input/stem.h"
#include "tools/input/wav_pieces.h"
#include "util/alloc.h"
#include "util/budget_buffer.h"
#include "util/shares.h"
#include "util/text.h"

/* A short row may make a long event or a long rejection, and a batch must fit in memory. */
#define CSV_PIECE_BYTES (8 * KIB)
/* limits.memory is divided by these to bound the decompression window and one event's text. */
#define WINDOW_DIVISOR 4
#define EVENT_DIVISOR 16

struct intake {
    struct intake_setting setting;
    const struct stream *stream;
    struct scratch scratch;
    struct decoder *decoder;
    struct audio_decoder *audio_decoder;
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
    uint64_t steps;
    uint64_t *defaulted; /* for each step feature */
};

struct intake *intake_new(struct intake_setting setting)
{
    struct intake *intake = alloc_zeroed(1, sizeof *intake);
    intake->setting = setting;
    intake->stream = setting.job->stream;
    intake->decoder = decoder_new(intake->stream, &intake->scratch);
    intake->audio_decoder = audio_decoder_new(intake->stream, &intake->scratch);
    intake->budget.limit = share_for_requests(setting.job->config->limits.memory_bytes);
    intake->defaulted = alloc_zeroed(intake->stream->step_count, sizeof *intake->defaulted);
    intake->reservation.budget = &intake->budget;
    return intake;
}

void intake_free(struct intake *intake)
{
    free(intake->defaulted);
    buffer_free(&intake->name_context);
    buffer_free(&intake->stem);
    buffer_free(&intake->merged_context);
    audio_decoder_free(intake->audio_decoder);
    decoder_free(intake->decoder);
    scratch_release(&intake->scratch);
    free(intake);
}

/* Batches */

static void release_batch(struct intake *intake)
{
    budget_buffer_free(&intake->reservation, &intake->batch.entry);
    budget_buffer_free(&intake->reservation, &intake->batch.rejected_lines);
}

static struct cursor events_of(const struct batch *batch)
{
    struct batch_head head;
    struct cursor events = cursor_of(buffer_slice(&batch->entry));
    cursor_varint(&events); /* the entry's type */
    entry_take_batch_head(&events, &head);
    return events;
}

static void describe(const struct intake *intake, const struct remark *remark, struct error *error)
{
    error_set(error, "%s%s%s", remark->field, remark->field[0] ? ": " : "", remark->message);
    input_reader_locate(&intake->input, remark->line, error);
}

static void take_warnings(struct intake *intake)
{
    struct import_summary *summary = intake->setting.summary;
    if (summary->warned == 0 && intake->batch.warned > 0)
        describe(intake, intake->batch.warnings, &summary->first_warning);
    summary->warned += intake->batch.warned;
}

static bool take_rejections(struct intake *intake, const char *what, struct error *error)
{
    const struct batch *batch = &intake->batch;
    struct import_summary *summary = intake->setting.summary;
    if (!intake->setting.job->skips_bad) {
        describe(intake, intake->batch.rejections, error);
        return error_append(error, " (--skip-bad sets such %s aside)", what);
    }
    if (summary->bad == 0)
        describe(intake, intake->batch.rejections, &summary->first_bad);
    summary->bad += batch->rejected;
    summary->bad_unkept += batch->rejected_unkept;
    return aside_add(intake->setting.aside, intake->input.name,
                     buffer_slice(&batch->rejected_lines), error);
}

/* An event that only ends its session gets none, or it would open one to end. */
static void add_name_context(struct intake *intake, struct event *event)
{
    struct slice named = buffer_slice(&intake->name_context);
    struct slice own = event->context;
    if (named.size == 0 || own.size + event->step_count + event->samples.size == 0)
        return;
    const uint8_t *named_at = named.data;
    const uint8_t *own_at = own.data;
    intake->merged_context.size = 0;
    for (size_t i = 0; i < intake->stream->context_count; i++) {
        struct slice first = row_take_context_cell(&named_at, named.data + named.size);
        struct slice second = row_take_context_cell(&own_at, own.data + own.size);
        row_add_context_cell(&intake->merged_context, first.data ? first : second);
    }
    event->context = buffer_slice(&intake->merged_context);
}

static bool take_events(struct intake *intake, bool may_end, struct error *error)
{
    for (struct cursor events = events_of(&intake->batch); cursor_left(&events) > 0;) {
        struct event event;
        entry_take_event(&events, &event);
        assert(!events.failed);
        event.ends &= may_end;
        add_name_context(intake, &event);
        if (!gather_add(intake->setting.gather, &event, error))
            return false;
    }
    return true;
}

static bool take_rows(struct intake *intake, struct error *error)
{
    intake->setting.summary->events += intake->batch.accepted;
    intake->setting.summary->unknown_fields += intake->batch.unknown_fields;
    intake->setting.summary->stepless += intake->batch.stepless;
    take_warnings(intake);
    intake->steps += intake->batch.steps;
    for (size_t i = 0; i < intake->stream->step_count; i++)
        intake->defaulted[i] += intake->batch.defaulted[i];
    bool ok = (intake->batch.rejected == 0 || take_rejections(intake, "rows", error)) &&
              take_events(intake, true, error);
    release_batch(intake);
    return ok;
}

/* The file's name */

static bool take_stem_as_key(struct intake *intake, struct error *error)
{
    struct value value = {buffer_slice(&intake->stem), VALUE_TEXT, 0};
    if (strcmp(intake->path, INPUT_FILE_STANDARD) == 0)
        return error_set(error, "standard input has no name to be its session's key");
    if (!text_is_utf8(value.text))
        return error_set(error, "%s: the name is the session's key, and is not UTF-8",
                         intake->input.name);
    struct key_digits digits;
    struct slice key;
    struct refusal refusal;
    if (!key_read(&intake->stream->key, &value, &digits, &key, &refusal))
        return error_set(error, "%s: the name is the session's key: %s", intake->input.name,
                         refusal.error.message);
    intake->request.key = value.text;
    return true;
}

/* The values are decoded as the close route's context is. Any valid key would do for that. */
static bool decode_name_context(struct intake *intake, struct slice text, struct error *error)
{
    struct decode_request request = intake->request;
    const struct bound *least = &intake->stream->key.min;
    const struct bound *bound = least->is_set ? least : &intake->stream->key.max;
    struct path key = path_format("%" PRId64, bound->is_set ? bound->integer : INT64_MAX);
    request.key = slice_of_text(key.text);
    request.body = text;
    request.closes = true;
    if (decode_json(intake->decoder, &request, &intake->batch, error) != DECODE_DONE)
        return input_reader_locate(&intake->input, 0, error);
    bool ok = intake->batch.rejected == 0;
    if (ok) {
        struct event event;
        struct cursor events = events_of(&intake->batch);
        entry_take_event(&events, &event);
        buffer_add_slice(&intake->name_context, event.context);
    } else {
        describe(intake, intake->batch.rejections, error);
        error_append(error, " (from the name, by --name-fields)");
    }
    release_batch(intake);
    return ok;
}

static bool take_name_context(struct intake *intake, struct error *error)
{
    struct buffer text = {0};
    bool ok = (stem_add_event(&text, buffer_slice(&intake->stem), intake->setting.job->name_fields,
                              intake->stream, error) ||
               input_reader_locate(&intake->input, 0, error)) &&
              decode_name_context(intake, buffer_slice(&text), error);
    buffer_free(&text);
    return ok;
}

/* The formats */

static bool take_json(struct intake *intake, const struct input_piece *piece, struct error *error)
{
    struct decode_request request = intake->request;
    request.body = piece->text;
    request.first_line = piece->line;
    if (decode_json(intake->decoder, &request, &intake->batch, error) != DECODE_DONE)
        return input_reader_locate(&intake->input, piece->line, error);
    return take_rows(intake, error);
}

static bool take_csv(struct intake *intake, struct csv_reader *reader,
                     const struct input_piece *piece, struct error *error)
{
    struct decode_request request = intake->request;
    struct cursor rest = cursor_of(piece->text);
    do {
        request.body = cursor_bytes(&rest, MIN(cursor_left(&rest), CSV_PIECE_BYTES));
        bool is_last = cursor_left(&rest) == 0 && piece->is_last;
        if (csv_read(reader, &request, is_last, &intake->batch, error) != DECODE_DONE)
            return input_reader_locate(&intake->input, csv_reader_line(reader), error);
        if (!take_rows(intake, error))
            return false;
    } while (cursor_left(&rest) > 0);
    return true;
}

static bool read_text(struct intake *intake, struct error *error)
{
    struct csv_reader *csv = NULL;
    if (intake->input.format == INPUT_CSV)
        csv = csv_reader_new(intake->stream, &intake->scratch);
    struct input_piece piece;
    enum input_status status;
    while ((status = input_reader_next(&intake->input, &piece, error)) == INPUT_PIECE)
        if (!(csv ? take_csv(intake, csv, &piece, error) : take_json(intake, &piece, error)))
            break;
    if (csv)
        csv_reader_free(csv);
    return status == INPUT_END;
}

/* Stops at a piece that is rejected. Unless it `keeps`, it only looks for one. */
static bool take_wav(struct intake *intake, struct wav_pieces *pieces, bool keeps,
                     struct error *error)
{
    struct audio_notes notes = {slice_of_text(""), slice_of_text("audio/wav"), true};
    struct decode_request request = intake->request;
    bool ok = true;
    intake->batch.rejected = 0;
    for (size_t i = 0; ok && i < pieces->count && intake->batch.rejected == 0; i++) {
        if (!wav_pieces_get(pieces, i, &request.body, error))
            return false;
        if (decode_audio(intake->audio_decoder, &request, &notes, &intake->batch, error) !=
            DECODE_DONE)
            return input_reader_locate(&intake->input, 0, error);
        ok = intake->batch.rejected > 0
                 ? take_rejections(intake, "files", error)
                 : (!keeps || take_events(intake, i + 1 == pieces->count, error)) &&
                       watch_advance(intake->setting.place->watch, 0, error);
        release_batch(intake);
    }
    intake->setting.summary->events += keeps && intake->batch.rejected == 0;
    return ok;
}

static bool read_wav(struct intake *intake, struct error *error)
{
    if (!intake->audio_decoder)
        return error_set(error, "%s: stream %s takes no WAV files; give it `audio` in the config",
                         intake->input.name, intake->stream->name);
    struct wav_pieces pieces;
    bool ok = wav_pieces_open(&pieces, buffer_slice(&intake->input.bytes), intake->input.file,
                              intake->setting.place->scratch_folder, error);
    /* A file is taken or set aside whole, so one of several pieces is checked first. */
    bool is_checked = ok && pieces.count > 1;
    ok = ok && (!is_checked || take_wav(intake, &pieces, false, error));
    ok = ok &&
         ((is_checked && intake->batch.rejected > 0) || take_wav(intake, &pieces, true, error));
    wav_pieces_close(&pieces);
    return ok;
}

static bool read_content(struct intake *intake, struct error *error)
{
    const struct import_job *job = intake->setting.job;
    if (intake->input.format == INPUT_RECORDS)
        return error_set(error, "%s: expected events, got records; `seqd convert` reads those",
                         intake->input.name);
    bool is_wav = intake->input.format == INPUT_WAV;
    if (((is_wav || job->has_session_per_file) && !take_stem_as_key(intake, error)) ||
        (job->name_fields && !take_name_context(intake, error)))
        return false;
    return is_wav ? read_wav(intake, error) : read_text(intake, error);
}

/* A misspelt name is no error where its feature has a default, so the summary has to tell. */
static void note_gaps(struct intake *intake)
{
    struct error *gap = &intake->setting.summary->first_gap;
    if (intake->steps == 0 || gap->message[0])
        return;
    for (size_t i = 0; i < intake->stream->step_count; i++) {
        if (intake->defaulted[i] != intake->steps)
            continue;
        const char *name = intake->stream->steps[i].name;
        if (gap->message[0])
            error_append(gap, ", %s", name);
        else
            error_set(gap, "every step of %s took the default for %s", intake->input.name, name);
    }
}

bool intake_read(struct intake *intake, const char *path, int64_t received_us, XXH128_hash_t *hash,
                 struct error *error)
{
    const struct import_job *job = intake->setting.job;
    intake->path = path;
    intake->request = (struct decode_request){
        .keeps_rejected = true, .received_us = received_us, .reservation = &intake->reservation};
    intake->stem.size = intake->name_context.size = intake->steps = 0;
    memset(intake->defaulted, 0, intake->stream->step_count * sizeof *intake->defaulted);
    buffer_add_slice(&intake->stem, stem_of_path(path));
    size_t memory_bytes = job->config->limits.memory_bytes;
    struct input_limits limits = {memory_bytes / WINDOW_DIVISOR, memory_bytes / EVENT_DIVISOR};
    bool ok =
        input_reader_open(&intake->input, path, limits, intake->setting.place->watch, error) &&
        read_content(intake, error);
    if (ok) {
        note_gaps(intake);
        bool uses_stem = intake->request.key.data || job->name_fields;
        XXH128_hash_t parts[] = {
            input_file_hash(intake->input.file),
            XXH3_128bits(intake->stem.data, uses_stem ? intake->stem.size : 0),
        };
        *hash = XXH3_128bits(parts, sizeof parts);
    }
    input_reader_close(&intake->input);
    return ok;
}
