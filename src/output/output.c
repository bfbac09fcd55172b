#include "output/output.h"

#include <inttypes.h>

#include "output/state.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/random.h"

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

void output_note_open(struct output *output, struct temp_file *temp)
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

void output_seal_file(struct output *output, struct temp_file *temp)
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
        output_note_open(output, temp);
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

void output_drop_stream(struct output *output, struct stream_output *out)
{
    tree_remove(&output->streams, &out->in_output);
    stream_output_free(out);
}

void output_close(struct output *output)
{
    if (!output)
        return;
    while (output->streams.root)
        output_drop_stream(output,
                           CONTAINER_OF(output->streams.root, struct stream_output, in_output));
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

void output_seal(struct output *output, bool all)
{
    if (!all && output_due_us(output) > output->now.steady_us)
        return;
    LEDGER_EACH (temp, &output->ledger) {
        if (!temp->name && (all || temp->due_us <= output->now.steady_us))
            output_seal_file(output, temp);
    }
}

void output_seal_before(struct output *output, int64_t day)
{
    LEDGER_EACH (temp, &output->ledger) {
        if (!temp->name && temp->day < day)
            output_seal_file(output, temp);
    }
}

void output_seal_stream(struct output *output, struct slice stream)
{
    const struct link *files = ledger_files_of(&output->ledger, stream);
    LEDGER_EACH_OF (temp, files) {
        if (!temp->name)
            output_seal_file(output, temp);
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
