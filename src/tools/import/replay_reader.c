#include "tools/import/replay_reader.h"

#include <inttypes.h>

#include "codec/json/scan.h"
#include "codec/json/split.h"
#include "ingest/decode_line.h"
#include "tools/import/batch_events.h"
#include "tools/import/line_sorter.h"
#include "tools/import/name_context.h"
#include "tools/input/line_file.h"
#include "util/quota.h"

/* limits.memory is divided by this to bound the decompression window, and one line. */
#define MEMORY_DIVISOR 4
/* A file that starts with so many lines of another kind is not read on. */
#define FOREIGN_LINES_MAX 100
/* The end of the year 9999. An arrival must have a day that can name a folder. */
#define LATEST_US INT64_C(253402300799999999)

struct replay_reader {
    struct file_decoder_settings settings;
    struct line_sorter *sorter;
    struct scratch scratch;
    struct line_decoder *decoder;
    struct decoder *name_decoder;
    struct name_context name;
    struct budget budget;
    struct reservation reservation;
    struct batch batch;
    struct buffer head_scratch;
    struct buffer archived; /* paid for by the reservation */
    struct buffer finished;

    /* Of the current file. */
    struct line_file file;
    uint64_t known_count;   /* lines whose start could be read */
    uint64_t foreign_count; /* whole lines whose start could not */
    int64_t last_order;
    uint64_t next_index;
};

static bool locate(const struct replay_reader *reader, struct error *error)
{
    return input_reader_locate(&reader->file.input, reader->file.number, error);
}

/* Only a rejected line has a reason. The line's start has been read, so it is an object. */
static bool has_reason(struct slice line)
{
    struct json_scan scan = json_scan_of(split_trim(line));
    for (struct slice name, value; json_scan_next(&scan, &name, &value) == JSON_SCAN_ITEM;)
        if (slice_is(name, "\"reason\""))
            return true;
    return false;
}

/* Any object with a time could pass for a line of 0.1.0, a plain event too. */
static bool read_head(struct replay_reader *reader, struct slice line, struct line_head *head,
                      struct error *error)
{
    if (!line_read_head(line, &reader->head_scratch, head, error))
        return false;
    return head->version > 1 || has_reason(line) ||
           error_set(error, "expected a line of the archive or of the rejected folder");
}

/* The lines of 0.1.0 have no index, and those of one request share their time. Counting them keeps
 * their order, and tells equal events apart. */
static uint64_t find_index(struct replay_reader *reader, const struct line_head *head)
{
    if (head->version > 1)
        return head->index;
    if (head->order != reader->last_order)
        reader->next_index = 0;
    reader->last_order = head->order;
    return reader->next_index++;
}

/* Gives a line that the decoder has written its index, and the context from its file's name. */
static struct slice finish_line(struct replay_reader *reader, struct slice line, uint64_t index)
{
    static const char no_index[] = ",\"index\":0";
    struct buffer *to = &reader->finished;
    const uint8_t *start = line.data, *end = line.data + line.size;
    const uint8_t *found = memmem(start, line.size, no_index, strlen(no_index) - 1);
    to->size = 0;
    if (found && index > 0 && slice_starts_with(slice_between(found, end), no_index)) {
        buffer_add_slice(to, slice_between(start, found));
        buffer_format(to, ",\"index\":%" PRIu64, index);
        start = found + strlen(no_index);
    }
    name_context_add_lines(&reader->name, to, slice_between(start, end));
    return buffer_slice(to);
}

static enum decode_status decode_name(struct replay_reader *reader, struct slice text,
                                      int64_t received_us, struct error *error)
{
    struct slice member = name_context_find_member(text);
    if (slice_equal(member, buffer_slice(&reader->name.member)))
        return DECODE_DONE;
    name_context_clear(&reader->name);
    if (member.size == 0)
        return DECODE_DONE;
    struct decode_request request = {.received_us = received_us,
                                     .reservation = &reader->reservation};
    if (!name_context_decode_member(&reader->name, reader->name_decoder, request, member,
                                    &reader->batch, error))
        return DECODE_UNREADABLE;
    bool is_rejected = reader->batch.counts.rejected > 0;
    if (is_rejected) {
        batch_describe(reader->batch.rejections, error);
        error_append(error, " (from the name of the file that was imported)");
    }
    batch_release(&reader->batch, &reader->reservation);
    return is_rejected ? DECODE_UNREADABLE : DECODE_DONE;
}

static bool fail_for_memory(const struct replay_reader *reader, struct error *error)
{
    error_set(error, "the event is too large; raise limits.memory");
    return locate(reader, error);
}

/* Copies of a line differ if one is rejected and one archived, but not in the archive's form. */
static bool add_taken(struct replay_reader *reader, struct decoded_line *line, struct error *error)
{
    const struct stream *stream = reader->settings.job->stream;
    struct import_summary *summary = reader->settings.summary;
    struct batch *batch = &reader->batch;
    reader->archived.size = 0;
    if (!line_decoder_add_archived(reader->decoder, &reader->reservation, &reader->archived))
        return fail_for_memory(reader, error);
    struct slice archived = finish_line(reader, buffer_slice(&reader->archived), line->index);
    line->hash = XXH3_128bits(archived.data, archived.size);

    if (reader->name.is_skipped)
        batch->counts = (struct batch_counts){.skipped = 1};
    line->event =
        batch->counts.skipped > 0 ? (struct event){.is_skipped = true} : batch_first_event(batch);
    name_context_apply(&reader->name, stream, &line->event);
    if (stream->archive)
        line->event.raw = archived;

    batch_add_counts(batch, summary);
    if (batch->counts.warned > 0 && summary->warned++ == 0) {
        batch_describe(batch->warnings, &summary->first_warning);
        locate(reader, &summary->first_warning);
    }
    return line_sorter_add(reader->sorter, line, error);
}

/* `error` says why it failed. */
static bool add_failed(struct replay_reader *reader, struct decoded_line line, struct slice text,
                       bool was_accepted, struct error *error)
{
    locate(reader, error);
    if (was_accepted && !reader->settings.job->skips_bad)
        return error_append(error, " (it was accepted once; --skip-bad leaves such events out)");
    struct error reason = *error;
    if (line.outcome == LINE_REJECTED && reader->batch.rejected_lines.size > 0)
        text = line.rejected =
            finish_line(reader, buffer_slice(&reader->batch.rejected_lines), line.index);
    line.hash = XXH3_128bits(text.data, text.size);
    line.file = slice_of_text(reader->file.input.name);
    line.message = slice_of_text(reason.message);
    return line_sorter_add(reader->sorter, &line, error);
}

static bool take_line(struct replay_reader *reader, struct slice text, const struct line_head *head,
                      struct error *error)
{
    struct decoded_line line = {
        .order = MAX(head->order, 0),
        .index = find_index(reader, head),
        .received_us = MIN(MAX(head->received_us, 0), LATEST_US),
        .id = head->id,
    };
    enum decode_status status = decode_name(reader, text, head->received_us, error);
    if (status == DECODE_DONE)
        status = decode_line(reader->decoder, text, &reader->reservation, &reader->batch, error);
    if (status == DECODE_NO_MEMORY)
        return fail_for_memory(reader, error);
    if (status == DECODE_UNREADABLE) {
        line.outcome = LINE_UNUSABLE;
    } else if (reader->batch.counts.rejected > 0) {
        line.outcome = LINE_REJECTED;
        batch_describe(reader->batch.rejections, error);
    }
    bool ok = line.outcome == LINE_TAKEN ? add_taken(reader, &line, error)
                                         : add_failed(reader, line, text, !has_reason(text), error);
    batch_release(&reader->batch, &reader->reservation);
    return ok;
}

/* `error` says why its start cannot be read. Without that it has no place in the order. */
static bool count_unreadable(struct replay_reader *reader, struct error *error)
{
    struct import_summary *summary = reader->settings.summary;
    if (error->kind == ERROR_VERSION)
        return locate(reader, error);
    if (reader->file.is_cut)
        error_set(error, "the last line is cut short");
    reader->foreign_count += !reader->file.is_cut;
    locate(reader, error);
    if (summary->unusable++ == 0)
        summary->first_unusable = *error;
    return true;
}

static bool read_lines(struct replay_reader *reader, struct error *error)
{
    struct slice text;
    enum input_status status = INPUT_END;
    while ((reader->known_count > 0 || reader->foreign_count < FOREIGN_LINES_MAX) &&
           (status = line_file_next(&reader->file, &text, error)) == INPUT_PIECE) {
        struct line_head head;
        bool is_known = read_head(reader, text, &head, error);
        reader->known_count += is_known;
        if (!(is_known ? take_line(reader, text, &head, error) : count_unreadable(reader, error)))
            return false;
    }
    if (status == INPUT_FAILED)
        return false;
    return reader->known_count > 0 || reader->foreign_count == 0 ||
           error_set(error,
                     "%s: expected lines of the archive or of the rejected folder; `seqd import` "
                     "reads plain events",
                     reader->file.input.name);
}

static bool read_file(struct replay_reader *reader, const char *path, struct error *error)
{
    const struct import_job *job = reader->settings.job;
    size_t bytes = job->config->limits.memory_bytes / MEMORY_DIVISOR;
    reader->known_count = reader->foreign_count = reader->next_index = 0;
    reader->settings.summary->input_files++;
    bool ok = line_file_open(&reader->file, path, (struct input_limits){bytes, bytes},
                             reader->settings.sorting->meter, error) &&
              read_lines(reader, error);
    line_file_close(&reader->file);
    return ok;
}

bool replay_read(struct file_decoder_settings settings, const struct names *paths,
                 XXH128_hash_t *hash, struct error *error)
{
    struct replay_reader reader = {
        .settings = settings,
        .sorter = line_sorter_new((struct line_sorter_settings){
            settings.sorting, settings.grouper, settings.bad_rows, settings.summary}),
        .budget.limit = quota_for_requests(settings.job->config->limits.memory_bytes),
    };
    reader.reservation.budget = &reader.budget;
    reader.decoder = line_decoder_new(settings.job->stream, &reader.scratch);
    reader.name_decoder = decoder_new(settings.job->stream, &reader.scratch);
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = read_file(&reader, paths->items[i], error);
    buffer_free(&reader.finished);
    budget_buffer_free(&reader.reservation, &reader.archived);
    buffer_free(&reader.head_scratch);
    name_context_release(&reader.name);
    decoder_free(reader.name_decoder);
    line_decoder_free(reader.decoder);
    scratch_release(&reader.scratch);

    ok = ok && line_sorter_finish(reader.sorter, hash, error);
    line_sorter_free(reader.sorter);
    return ok;
}
