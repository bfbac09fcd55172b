#include "output/output.h"

#include <inttypes.h>

#include "output/naming.h"
#include "output/state.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/random.h"

/* Bounds the ledger when one entry fills a great many files. */
#define SEALED_MAX 256
/* After a restart, a temp file that is larger than this is sealed only after a delay. */
#define SEAL_AT_START_BYTES (4 * MIB)
#define SEAL_DELAY_US 2000000

struct path output_temp_folder(const struct output_place *settings)
{
    return path_format("%s/_tmp/%s", settings->output_dir, settings->writer);
}

/* The part of a file's name that makes it unique. The time, which never goes back, sorts the names.
 * The random part keeps them apart where the ledger cannot: after data_dir was wiped or restored,
 * or between nodes that share a name. */
static struct path next_serial(struct output *output)
{
    if (output->settings.run)
        return path_format("%s%06" PRId64, output->settings.run, output->ledger.serial_us++);
    uint32_t random;
    random_fill(&random, sizeof random);
    output->ledger.serial_us = MAX(output->ledger.serial_us + 1, output->now.wall_us);
    return path_format("%s%08x", clock_format_compact(output->ledger.serial_us).text, random);
}

/* Any file gets its day a marker, but only records and snapshots are counted there. */
static void count_in_day(struct output *output, const struct temp_file *temp)
{
    if (output->settings.run)
        return;
    struct day_totals *totals = days_totals(&output->supplement.days, temp->stream, temp->day);
    day_totals_count(totals, temp_file_kind(temp),
                     (struct file_counts){1, temp->records, temp->steps});
}

static void note_open(struct output *output, struct temp_file *temp)
{
    tree_insert(&output->open_by_due, &temp->by_due, (int64_t)MIN(temp->due_us, INT64_MAX));
    tree_insert(&output->open_by_day, &temp->by_day, temp->day);
    write_buffers_count(&output->buffers, temp);
}

static void forget_open(struct output *output, struct temp_file *temp)
{
    tree_remove(&output->open_by_due, &temp->by_due);
    tree_remove(&output->open_by_day, &temp->by_day);
    write_buffers_uncount(&output->buffers, temp);
}

static void seal(struct output *output, struct temp_file *temp)
{
    if (output->failed)
        return;
    enum compression compression = temp->compressed.compression;
    struct path name = path_format("%s%s.%s%s", temp->stem, next_serial(output).text,
                                   temp_file_is_archive(temp) ? "ndjson" : "tfrecord",
                                   compression_suffix(compression));
    forget_open(output, temp);
    output->failed = !temp_file_seal(temp, output->file_writer, name.text, &output->failure) ||
                     (compression == COMPRESSION_NONE && temp_file_kind(temp) == FILE_RECORDS &&
                      !meta_add_index(output->meta, temp, &output->failure));
    write_buffers_forget_sizes(&output->buffers, temp);
    count_in_day(output, temp);
    output->sealed_count++;
    if (temp->slot)
        *temp->slot = NULL;
    temp->slot = NULL;
}

/* One of a stream's files that is sealed and of this kind, or NULL. */
static const struct temp_file *find_sealed(const struct link *files, enum file_kind kind)
{
    LEDGER_EACH_OF (temp, files) {
        if (temp->name && temp_file_kind(temp) == kind)
            return temp;
    }
    return NULL;
}

/* Adds a manifest for each stream that has files of this kind to publish. */
static bool add_manifests(struct output *output, enum file_kind kind, struct error *error)
{
    for (size_t i = 0; i < output->ledger.streams.count; i++) {
        const struct temp_file *sealed = find_sealed(ledger_files_at(&output->ledger, i), kind);
        if (!sealed)
            continue;
        struct path name =
            path_format("%s-%s", output->settings.node,
                        output->settings.run ? output->settings.run : next_serial(output).text);
        if (!meta_add_manifest(output->meta, kind, sealed->stream, name.text, error))
            return false;
    }
    return true;
}

bool output_has_run(const struct output_place *settings, const char *stream, bool *has_run,
                    struct error *error)
{
    struct path manifest = meta_manifest_path(
        FILE_RECORDS, stream, path_format("%s-%s", settings->node, settings->run).text);
    return file_exists(path_format("%s/%s", settings->output_dir, manifest.text).text, has_run,
                       error);
}

/* Another program wrote the ledger. Markers go on from the first day that it may have had open. */
static bool recount_days(struct output *output, struct error *error)
{
    struct days *days = &output->supplement.days;
    int64_t serial_us = output->ledger.serial_us;
    int64_t first = day_of_ms((serial_us > 0 ? serial_us : output->now.wall_us) / 1000);
    LEDGER_EACH (temp, &output->ledger)
        first = MIN(first, temp->day);
    days->first = MIN(days->first, first);
    first = MIN(first, days_find_due(days, first));
    return marker_recount(days, first, output->settings.output_dir, output->settings.node, error);
}

static bool recover(struct output *output, struct error *error)
{
    struct ledger *ledger = &output->ledger;
    if (output->settings.run)
        return folder_make(output->folder, error);
    if (!ledger_load(ledger, output->settings.ledger_path, error))
        return false;
    if (ledger->sequences < output->sequence_count)
        return error_of_kind(error, ERROR_DAMAGE, "%s is older than the checkpoint beside it",
                             output->settings.ledger_path);
    bool is_current;
    if (!supplement_load(&output->supplement, ledger, output->settings.ledger_path, &is_current,
                         error) ||
        !publish_recover(&output->publisher, ledger, error) ||
        (!is_current && !recount_days(output, error)))
        return false;
    /* Reading a large temp file back would hold up the start, so that is left for a moment later.
     */
    LEDGER_EACH (temp, ledger) {
        temp->opened_us = output->now.steady_us;
        temp->due_us = temp->size > SEAL_AT_START_BYTES ? temp->opened_us + SEAL_DELAY_US : 0;
        note_open(output, temp);
    }
    output_seal(output, false);
    return !output_needs_commit(output) || output_commit(output, error);
}

struct output *output_open(const struct output_place *settings, uint64_t first_sequence,
                           struct moment now, struct metrics *metrics, struct error *error)
{
    struct output *output = alloc_zeroed(1, sizeof *output);
    output->settings = *settings;
    output->folder = alloc_text(output_temp_folder(settings).text);
    output->publisher = (struct publisher){output->folder, settings->output_dir,
                                           settings->ledger_path, metrics, settings->is_leased};
    output->now = now;
    output->sequence_count = first_sequence;
    output->file_writer = settings->file_writer ? settings->file_writer : file_writer_new();
    output->file_writer->progress = &metrics->output_progress;
    output->buffers = (struct write_buffers){&output->ledger, output->file_writer,
                                             .max_bytes = settings->buffer_bytes};
    output->meta = (struct meta_target){&output->ledger, output->folder, output->file_writer};
    ledger_init(&output->ledger);
    output->supplement = SUPPLEMENT_EMPTY;
    if (recover(output, error))
        return output;
    output_close(output);
    return NULL;
}

static void drop_stream(struct output *output, struct stream_output *out)
{
    tree_remove(&output->streams, &out->in_output);
    stream_output_free(out);
}

void output_close(struct output *output)
{
    if (!output)
        return;
    while (output->streams.root)
        drop_stream(output, CONTAINER_OF(output->streams.root, struct stream_output, in_output));
    if (output->settings.run) {
        LEDGER_EACH (temp, &output->ledger)
            disk_remove(temp_file_path(temp, output->folder).text);
        disk_remove(output->folder);
    }
    ledger_release(&output->ledger);
    supplement_release(&output->supplement);
    if (!output->settings.file_writer)
        file_writer_free(output->file_writer);
    free(output->folder);
    free(output);
}

void output_advance(struct output *output, struct moment now, uint64_t log_position)
{
    output->now = now;
    output->ledger.log_position = MAX(output->ledger.log_position, log_position);
}

/* NULL if the stream has had no output yet. */
static struct stream_output *find_stream(const struct output *output, const struct stream *stream)
{
    struct tree_node *node = tree_floor(&output->streams, (intptr_t)stream);
    return node && node->key == (intptr_t)stream
               ? CONTAINER_OF(node, struct stream_output, in_output)
               : NULL;
}

static struct stream_output *stream_output_for(struct output *output, const struct stream *stream)
{
    struct stream_output *out = find_stream(output, stream);
    if (!out) {
        out = stream_output_new(stream, output->publisher.metrics);
        tree_insert(&output->streams, &out->in_output, (intptr_t)stream);
        output->failed = !meta_add_schema(output->meta, stream, &output->failure);
    }
    return out;
}

/* A file holds only one day. Returns the day for that time, and seals the slot's file if that is of
 * another. */
static int64_t turn_to_day(struct output *output, struct temp_file **slot, int64_t wall_ms)
{
    int64_t day = days_next_open(&output->supplement.days, day_of_ms(wall_ms));
    if (*slot && (*slot)->day != day)
        seal(output, *slot);
    return day;
}

/* Takes ownership of `stem`. */
static void open_temp_file(struct output *output, const struct stream *stream, char *stem,
                           enum compression compression, struct temp_file **slot)
{
    struct temp_file *temp = *slot = ledger_add_file(&output->ledger, stream->name);
    temp->slot = slot;
    temp->stem = stem;
    temp->version = stream->version;
    temp->day = day_of_path(stem);
    temp->compressed.compression = compression;
    temp->compressed.is_lines = temp_file_is_archive(temp);
    temp->knows_sizes = compression == COMPRESSION_NONE;
    temp->opened_us = output->now.steady_us;
    temp->due_us = temp->opened_us + stream->output.rotate.max_age_ms * 1000;
    note_open(output, temp);
    output->failed = !temp_file_create(temp, output->folder, &output->failure);
}

/* The open file that the sequence belongs in. NULL after a failure. */
static struct temp_file *temp_file_for(struct output *output, struct stream_output *out,
                                       const struct sequence *sequence)
{
    const struct stream *stream = sequence->stream;
    struct destination destination = naming_destination(sequence);
    struct temp_file **slot = &out->open_files[naming_slot(&stream->output, destination)];
    int64_t day = turn_to_day(output, slot, sequence->closed_wall_ms);
    if (!*slot && !output->failed) {
        open_temp_file(output, stream,
                       naming_stem(sequence, destination, day, output->settings.node),
                       stream->output.compression, slot);
        (*slot)->has_times = stream->order_by && stream->order_by->type == FEATURE_TIMESTAMP;
        (*slot)->first_time_us = INT64_MAX;
        (*slot)->last_time_us = INT64_MIN;
    }
    return output->failed ? NULL : *slot;
}

/* The same for a line of the archive. */
static struct temp_file *archive_file_for(struct output *output, const struct stream *stream,
                                          int64_t wall_ms)
{
    struct temp_file **slot = &stream_output_for(output, stream)->archive;
    int64_t day = turn_to_day(output, slot, wall_ms);
    if (!*slot && !output->failed)
        open_temp_file(output, stream, naming_archive_stem(stream, day, output->settings.node),
                       COMPRESSION_ZSTD, slot);
    return output->failed ? NULL : *slot;
}

static bool is_full(const struct temp_file *temp, const struct rotation *rule)
{
    return temp->records >= rule->max_records ||
           temp->compressed.raw_bytes + temp->unwritten.size >= rule->max_bytes;
}

/* One entry can yield more records than the disk has room for. If they all waited for one commit,
 * every replay would fill the disk again, and the user would have no published files to move away.
 * So they are published early, once they take more space than is left. */
static void publish_if_disk_is_short(struct output *output)
{
    struct disk_space space;
    output->failed =
        output->failed || !folder_measure(output->settings.output_dir, &space, &output->failure);
    if (output->failed)
        return;
    uint64_t free_bytes = space.free_bytes - MIN(space.free_bytes, output_owed_bytes(output));
    output->measure_at_bytes = output->buffers.added_bytes + free_bytes / 4;
    uint64_t held_bytes = 0;
    LEDGER_EACH (temp, &output->ledger) {
        held_bytes += temp->size + temp->unwritten.size;
    }
    if (held_bytes <= free_bytes)
        return;
    struct error kept_in_failure;
    output_seal(output, true);
    output_commit(output, &kept_in_failure);
}

/* Numbers the next sequence or line. Returns false if the ledger has counted it already. */
static bool is_to_be_added(struct output *output)
{
    return output->sequence_count++ >= output->ledger.sequences && !output->failed;
}

static void finish_adding(struct output *output, struct temp_file *temp, struct rotation rule)
{
    if (is_full(temp, &rule))
        seal(output, temp);
    struct error kept_in_failure;
    if (output->sealed_count >= SEALED_MAX && !output->settings.run)
        output_commit(output, &kept_in_failure);
    if (output->buffers.added_bytes >= output->measure_at_bytes && !output->settings.run)
        publish_if_disk_is_short(output);
}

void output_add(struct output *output, const struct sequence *sequence)
{
    if (!is_to_be_added(output))
        return;
    struct stream_output *out = stream_output_for(output, sequence->stream);
    struct temp_file *temp = temp_file_for(output, out, sequence);
    if (!temp)
        return;
    output->failed =
        !write_buffers_add(&output->buffers, temp, out->encoder, sequence, &output->failure);
    stream_output_count(out, sequence->context);
    finish_adding(output, temp, sequence->stream->output.rotate);
}

void output_add_served(struct output *output, const struct stream *stream, uint64_t version,
                       const struct served_record *record, int64_t wall_ms)
{
    if (!is_to_be_added(output))
        return;
    size_t split = naming_split(&stream->output, record->key);
    struct temp_file **slot =
        &stream_output_for(output, stream)->open_files[stream_output_served_slot(stream, split)];
    int64_t day = turn_to_day(output, slot, wall_ms);
    if (*slot && (*slot)->version != version)
        seal(output, *slot);
    if (!*slot && !output->failed)
        open_temp_file(output, stream,
                       naming_served_stem(stream, split, day, output->settings.node),
                       stream->output.compression, slot);
    if (output->failed)
        return;
    (*slot)->version = version;
    output->failed = !write_buffers_add_served(&output->buffers, *slot, record, &output->failure);
    finish_adding(output, *slot, stream->output.rotate);
}

/* A line is far less than a record, so `rotate.records` would give tiny files. */
static struct rotation archive_rotation(const struct stream *stream)
{
    struct rotation rule = stream->output.rotate;
    rule.max_records = UINT64_MAX;
    return rule;
}

/* The order in the log goes back if the clock did between two runs, or if Kafka's nodes disagree on
 * the time. That of the lines never does. */
void output_add_raw(struct output *output, const struct raw_event *event)
{
    struct temp_file *temp = is_to_be_added(output)
                                 ? archive_file_for(output, event->stream, event->stored_wall_ms)
                                 : NULL;
    if (!temp)
        return;
    int64_t *order = &output->supplement.archive_order;
    if (event->order != output->logged_order)
        *order = MAX(event->order, *order + 1);
    output->logged_order = event->order;
    /* The copy is rarely needed, and would wait for the sessions' stores to reach memory. */
    struct raw_event raised;
    if (event->order != *order) {
        raised = *event;
        raised.order = *order;
        event = &raised;
    }
    output->failed = !write_buffers_add_raw(&output->buffers, temp, event, &output->failure);
    finish_adding(output, temp, archive_rotation(event->stream));
}

void output_add_line(struct output *output, const struct stream *stream, int64_t wall_ms,
                     struct slice line)
{
    struct temp_file *temp =
        is_to_be_added(output) ? archive_file_for(output, stream, wall_ms) : NULL;
    if (!temp)
        return;
    output->failed = !write_buffers_add_line(&output->buffers, temp, line, &output->failure);
    finish_adding(output, temp, archive_rotation(stream));
}

void output_retire(struct output *output, const struct stream *stream)
{
    struct stream_output *out = find_stream(output, stream);
    if (!out)
        return;
    for (size_t i = 0; i < stream_output_slot_count(stream); i++)
        if (out->open_files[i])
            seal(output, out->open_files[i]);
    if (out->archive)
        seal(output, out->archive);
    drop_stream(output, out);
}

void output_seal(struct output *output, bool all)
{
    if (!all && output_due_us(output) > output->now.steady_us)
        return;
    LEDGER_EACH (temp, &output->ledger) {
        if (!temp->name && (all || temp->due_us <= output->now.steady_us))
            seal(output, temp);
    }
}

void output_seal_before(struct output *output, int64_t day)
{
    LEDGER_EACH (temp, &output->ledger) {
        if (!temp->name && temp->day < day)
            seal(output, temp);
    }
}

void output_seal_stream(struct output *output, struct slice stream)
{
    const struct link *files = ledger_files_of(&output->ledger, stream);
    LEDGER_EACH_OF (temp, files) {
        if (!temp->name)
            seal(output, temp);
    }
}

void output_flush(struct output *output, bool has_ended_all, uint64_t log_position)
{
    if (has_ended_all)
        output->ledger.emptied_position = MAX(output->ledger.emptied_position, log_position);
    output_seal(output, true);
}

bool output_needs_commit(const struct output *output)
{
    return output->sealed_count > 0 || output->failed;
}

static bool commit(struct output *output, struct error *error)
{
    struct ledger *ledger = &output->ledger;
    if (!write_buffers_drain(&output->buffers, error))
        return false;
    if (output->settings.before_commit &&
        !output->settings.before_commit(output->settings.context, error))
        return false;
    LEDGER_EACH (temp, ledger)
        if (!temp_file_sync(temp, output->file_writer, error))
            return false;
    ledger->sequences = MAX(ledger->sequences, output->sequence_count);
    output->sealed_count = 0;
    output->commit_count++;
    /* The records' manifest comes last, since an import's says that all of it is published. */
    for (enum file_kind kind = FILE_UNLISTED; kind-- > FILE_RECORDS;)
        if (!add_manifests(output, kind, error))
            return false;
    return (output->settings.run ||
            supplement_save(&output->supplement, ledger, output->settings.ledger_path, error)) &&
           publish(&output->publisher, ledger, error);
}

bool output_commit(struct output *output, struct error *error)
{
    output->failed = output->failed || !commit(output, &output->failure);
    if (output->failed)
        *error = output->failure;
    return !output->failed;
}

uint64_t output_sequence_count(const struct output *output)
{
    return output->sequence_count;
}

uint64_t output_commit_count(const struct output *output)
{
    return output->commit_count;
}

uint64_t output_due_us(const struct output *output)
{
    const struct tree_node *first = tree_first(&output->open_by_due);
    return first ? CONTAINER_OF(first, struct temp_file, by_due)->due_us : UINT64_MAX;
}

size_t output_memory_bytes(const struct output *output)
{
    return output->buffers.unwritten_bytes + output->buffers.sizes_bytes;
}

uint64_t output_owed_bytes(const struct output *output)
{
    return output->buffers.owed_bytes +
           tree_count(&output->open_by_due) * output->settings.file_bytes;
}

uint64_t output_added_bytes(const struct output *output)
{
    return output->buffers.added_bytes;
}

struct backlog output_backlog(const struct output *output, const char *stream)
{
    struct backlog backlog = {0};
    const struct link *files = ledger_files_of(&output->ledger, slice_of_text(stream));
    LEDGER_EACH_OF (temp, files) {
        if (temp_file_is_archive(temp) || temp_file_kind(temp) == FILE_SERVED)
            continue;
        backlog.steps += temp->steps - temp->overlap_steps;
        if (backlog.oldest_us == 0)
            backlog.oldest_us = temp->opened_us;
    }
    return backlog;
}
