#include "output/output.h"

#include <inttypes.h>

#include "output/meta.h"
#include "output/naming.h"
#include "output/publish.h"
#include "record/encoder.h"
#include "record/framing.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/random.h"

#define WRITE_BYTES (512 * KIB)
/* Bounds the ledger when one entry fills a great many files. */
#define SEALED_MAX 256
#define PROMPT_BYTES (4 * MIB)
#define POSTPONED_US 2000000
#define INDEX_LINE_BYTES 20
#define DAY_MS 86400000

/* What is kept for each stream that has had a sequence. A lane holds the open draft of one shard
 * of one split; the last shards' worth are for incomplete sequences. */
struct outlet {
    struct outlet *next;
    const struct stream *stream;
    struct encoder *encoder;
    struct stream_metrics *metrics;
    struct default_metrics **defaults; /* for each context feature */
    struct temp_file *lanes[];
};

struct output {
    struct output_place place;
    char *folder;
    struct publisher publisher;
    struct moment now;

    struct ledger ledger;
    uint64_t sequence_count;
    size_t sealed_count;
    struct outlet *outlets;
    struct file_writer *file_writer;
    size_t buffered_bytes;
    size_t sizes_bytes;
    uint64_t added_bytes;
    uint64_t measure_at_bytes; /* of `added_bytes` */

    bool failed;
    struct error failure;
};

struct path output_temp_folder(const struct output_place *place)
{
    return path_format("%s/_tmp/%s", place->output_dir, place->writer);
}

/* The time, which never goes back, sorts the names. The random part keeps them apart where the
 * ledger cannot: after data_dir was wiped or restored, or between nodes that share a name. */
static struct path next_serial(struct output *output)
{
    if (output->place.run)
        return path_format("%s%06" PRId64, output->place.run, output->ledger.serial_us++);
    uint32_t random;
    random_fill(&random, sizeof random);
    output->ledger.serial_us = MAX(output->ledger.serial_us + 1, output->now.wall_us);
    return path_format("%s%08x", clock_format_compact(output->ledger.serial_us).text, random);
}

static struct meta_place meta_place_of(struct output *output)
{
    return (struct meta_place){&output->ledger, output->folder, output->file_writer};
}

static void forget_sizes(struct output *output, struct temp_file *temp_file)
{
    output->sizes_bytes -= temp_file->sizes.capacity;
    buffer_free(&temp_file->sizes);
    temp_file->knows_sizes = false;
}

static void seal(struct output *output, struct temp_file *temp_file)
{
    if (output->failed)
        return;
    enum compression compression = temp_file->packing.compression;
    struct path name = path_format("%s%s.tfrecord%s", temp_file->stem, next_serial(output).text,
                                   compression_suffix(compression));
    output->buffered_bytes -= temp_file->unwritten.capacity;
    output->failed = !temp_file_seal(temp_file, output->file_writer, name.text, &output->failure) ||
                     (compression == COMPRESSION_NONE && temp_file_is_for_manifest(temp_file) &&
                      !meta_add_index(meta_place_of(output), temp_file, &output->failure));
    forget_sizes(output, temp_file);
    output->sealed_count++;
    if (temp_file->lane)
        *temp_file->lane = NULL;
    temp_file->lane = NULL;
}

/* One for each stream that has files to publish. */
static bool add_manifests(struct output *output, struct error *error)
{
    struct names streams = {0};
    LIST_EACH (link, &output->ledger.temp_files) {
        const struct temp_file *temp_file = CONTAINER_OF(link, struct temp_file, link);
        if (temp_file_is_for_manifest(temp_file) && !names_contain(&streams, temp_file->stream))
            names_add(&streams, temp_file->stream);
    }
    bool done = true;
    for (size_t i = 0; done && i < streams.count; i++) {
        struct path name =
            path_format("%s-%s", output->place.node,
                        output->place.run ? output->place.run : next_serial(output).text);
        done = meta_add_manifest(meta_place_of(output), streams.items[i], name.text, error);
    }
    names_free(&streams);
    return done;
}

bool output_has_run(const struct output_place *place, const char *stream, bool *has_run,
                    struct error *error)
{
    struct path manifest =
        meta_manifest_path(stream, path_format("%s-%s", place->node, place->run).text);
    return file_exists(path_format("%s/%s", place->output_dir, manifest.text).text, has_run, error);
}

static bool recover(struct output *output, struct error *error)
{
    struct ledger *ledger = &output->ledger;
    if (output->place.run)
        return folder_make(output->folder, error);
    if (!ledger_load(ledger, output->place.ledger_path, error))
        return false;
    if (ledger->sequences < output->sequence_count)
        return error_of_kind(error, ERROR_DAMAGE, "%s is older than the checkpoint beside it",
                             output->place.ledger_path);
    if (!publish_recover(&output->publisher, ledger, error))
        return false;
    /* Reading a large draft back would hold up the start, so that is left for a moment later. */
    LIST_EACH (link, &ledger->temp_files) {
        struct temp_file *temp_file = CONTAINER_OF(link, struct temp_file, link);
        temp_file->opened_us = output->now.steady_us;
        temp_file->due_us =
            temp_file->size > PROMPT_BYTES ? temp_file->opened_us + POSTPONED_US : 0;
    }
    output_seal(output, false);
    return !output_needs_commit(output) || output_commit(output, error);
}

struct output *output_open(const struct output_place *place, uint64_t first_sequence,
                           struct moment now, struct metrics *metrics, struct error *error)
{
    struct output *output = alloc_zeroed(1, sizeof *output);
    output->place = *place;
    output->folder = alloc_text(output_temp_folder(place).text);
    output->publisher = (struct publisher){output->folder, place->output_dir, place->ledger_path,
                                           metrics, place->is_leased};
    output->now = now;
    output->sequence_count = first_sequence;
    output->file_writer = place->file_writer ? place->file_writer : file_writer_new();
    output->file_writer->progress = &metrics->output_progress;
    ledger_init(&output->ledger);
    if (recover(output, error))
        return output;
    output_close(output);
    return NULL;
}

static void drop_outlet(struct outlet **at)
{
    struct outlet *outlet = *at;
    *at = outlet->next;
    encoder_free(outlet->encoder);
    free(outlet->defaults);
    free(outlet);
}

static void remove_temp_files(const struct output *output)
{
    LIST_EACH (link, &output->ledger.temp_files)
        disk_remove(
            temp_file_path(CONTAINER_OF(link, struct temp_file, link), output->folder).text);
    disk_remove(output->folder);
}

void output_close(struct output *output)
{
    if (!output)
        return;
    while (output->outlets)
        drop_outlet(&output->outlets);
    if (output->place.run)
        remove_temp_files(output);
    ledger_release(&output->ledger);
    if (!output->place.file_writer)
        file_writer_free(output->file_writer);
    free(output->folder);
    free(output);
}

void output_advance(struct output *output, struct moment now, uint64_t log_position)
{
    output->now = now;
    output->ledger.log_position = MAX(output->ledger.log_position, log_position);
}

/* Where the stream's outlet is, or where it would go. */
static struct outlet **find_outlet(struct output *output, const struct stream *stream)
{
    struct outlet **at = &output->outlets;
    while (*at && (*at)->stream != stream)
        at = &(*at)->next;
    return at;
}

static struct outlet *outlet_new(const struct stream *stream, struct metrics *metrics)
{
    struct outlet *outlet = alloc_zeroed(
        1, sizeof *outlet + output_rules_open_files(&stream->output) * sizeof(struct temp_file *));
    outlet->stream = stream;
    outlet->encoder = encoder_new(stream);
    outlet->metrics = metrics_of_stream(metrics, stream->name);
    outlet->defaults = alloc_zeroed(stream->context_count, sizeof(struct default_metrics *));
    for (size_t i = 0; i < stream->context_count; i++)
        outlet->defaults[i] = metrics_of_default(metrics, stream, &stream->context[i]);
    return outlet;
}

static struct outlet *outlet_of(struct output *output, const struct stream *stream)
{
    struct outlet **at = find_outlet(output, stream);
    if (!*at) {
        *at = outlet_new(stream, output->publisher.metrics);
        output->failed = !meta_add_schema(meta_place_of(output), stream, &output->failure);
    }
    return *at;
}

static void count_record(const struct outlet *outlet, struct slice context)
{
    outlet->metrics->records_written++;
    const uint8_t *at = context.data;
    for (size_t i = 0; i < outlet->stream->context_count; i++)
        if (!row_take_context_cell(&at, context.data + context.size).data && outlet->defaults[i])
            outlet->defaults[i]->defaulted++;
}

static void open_temp_file(struct output *output, const struct sequence *sequence,
                           struct destination destination, struct temp_file **lane)
{
    const struct stream *stream = sequence->stream;
    struct temp_file *temp_file = *lane = ledger_add_file(&output->ledger, stream->name);
    temp_file->lane = lane;
    temp_file->stem = naming_stem(sequence, destination, output->place.node);
    temp_file->version = stream->version;
    temp_file->day = sequence->closed_wall_ms / DAY_MS;
    temp_file->packing.compression = stream->output.compression;
    temp_file->knows_sizes = stream->output.compression == COMPRESSION_NONE;
    temp_file->opened_us = output->now.steady_us;
    temp_file->due_us = temp_file->opened_us + stream->output.rotate.max_age_ms * 1000;
    output->failed = !temp_file_create(temp_file, output->folder, &output->failure);
}

/* NULL after a failure. */
static struct temp_file *temp_file_for(struct output *output, struct outlet *outlet,
                                       const struct sequence *sequence)
{
    struct destination destination = naming_destination(sequence);
    struct temp_file **lane = &outlet->lanes[naming_lane(&sequence->stream->output, destination)];
    if (*lane && (*lane)->day != sequence->closed_wall_ms / DAY_MS)
        seal(output, *lane);
    if (!*lane && !output->failed)
        open_temp_file(output, sequence, destination, lane);
    return output->failed ? NULL : *lane;
}

/* When they take too much memory, a draft's sizes are read back from its file instead. */
static void note_size(struct output *output, struct temp_file *temp_file, size_t size)
{
    if (!temp_file->knows_sizes)
        return;
    output->sizes_bytes -= temp_file->sizes.capacity;
    buffer_add_varint(&temp_file->sizes, size);
    output->sizes_bytes += temp_file->sizes.capacity;
    if (output->sizes_bytes > output->place.buffer_bytes / 4)
        forget_sizes(output, temp_file);
}

/* Writes out every draft's records, and gives their buffers back. */
static void write_all(struct output *output)
{
    LIST_EACH (link, &output->ledger.temp_files) {
        struct temp_file *temp_file = CONTAINER_OF(link, struct temp_file, link);
        output->failed =
            output->failed || !temp_file_write(temp_file, output->file_writer, &output->failure);
        buffer_free(&temp_file->unwritten);
    }
    output->buffered_bytes = 0;
}

static void add_record(struct output *output, struct temp_file *temp_file, struct encoder *encoder,
                       const struct sequence *sequence)
{
    output->buffered_bytes -= temp_file->unwritten.capacity;
    size_t start = framing_begin(&temp_file->unwritten);
    encoder_add(encoder, sequence, &temp_file->unwritten);
    framing_end(&temp_file->unwritten, start);
    note_size(output, temp_file, temp_file->unwritten.size - start);
    output->added_bytes += temp_file->unwritten.size - start;
    temp_file->records++;
    temp_file->steps += sequence->step_count;
    if (temp_file->unwritten.size >= WRITE_BYTES)
        output->failed = !temp_file_write(temp_file, output->file_writer, &output->failure);
    output->buffered_bytes += temp_file->unwritten.capacity;
    if (output->buffered_bytes > output->place.buffer_bytes)
        write_all(output);
}

static bool is_full(const struct temp_file *temp_file, const struct rotation *rule)
{
    return temp_file->records >= rule->max_records ||
           temp_file->packing.raw_bytes + temp_file->unwritten.size >= rule->max_bytes;
}

/* One entry can yield more records than the disk has room for. Held back for one commit they would
 * fill it at every replay, with nothing published that could be moved away. So they are published
 * once they take more room than is left. */
static void publish_if_cramped(struct output *output)
{
    struct disk_space space;
    output->failed =
        output->failed || !folder_measure(output->place.output_dir, &space, &output->failure);
    if (output->failed)
        return;
    uint64_t free_bytes = space.free_bytes - MIN(space.free_bytes, output_owed_bytes(output));
    output->measure_at_bytes = output->added_bytes + free_bytes / 4;
    uint64_t held_bytes = 0;
    LIST_EACH (link, &output->ledger.temp_files) {
        const struct temp_file *temp_file = CONTAINER_OF(link, struct temp_file, link);
        held_bytes += temp_file->size + temp_file->unwritten.size;
    }
    if (held_bytes <= free_bytes)
        return;
    struct error kept_in_failure;
    output_seal(output, true);
    output_commit(output, &kept_in_failure);
}

void output_add(struct output *output, const struct sequence *sequence)
{
    if (output->sequence_count++ < output->ledger.sequences || output->failed)
        return;
    struct outlet *outlet = outlet_of(output, sequence->stream);
    struct temp_file *temp_file = temp_file_for(output, outlet, sequence);
    if (!temp_file)
        return;
    add_record(output, temp_file, outlet->encoder, sequence);
    count_record(outlet, sequence->context);
    if (is_full(temp_file, &sequence->stream->output.rotate))
        seal(output, temp_file);
    struct error kept_in_failure;
    if (output->sealed_count >= SEALED_MAX && !output->place.run)
        output_commit(output, &kept_in_failure);
    if (output->added_bytes >= output->measure_at_bytes && !output->place.run)
        publish_if_cramped(output);
}

void output_retire(struct output *output, const struct stream *stream)
{
    struct outlet **at = find_outlet(output, stream);
    if (!*at)
        return;
    for (size_t i = 0; i < output_rules_open_files(&stream->output); i++)
        if ((*at)->lanes[i])
            seal(output, (*at)->lanes[i]);
    drop_outlet(at);
}

void output_seal(struct output *output, bool all)
{
    LIST_EACH (link, &output->ledger.temp_files) {
        struct temp_file *temp_file = CONTAINER_OF(link, struct temp_file, link);
        if (!temp_file->name && (all || temp_file->due_us <= output->now.steady_us))
            seal(output, temp_file);
    }
}

void output_seal_stream(struct output *output, struct slice stream)
{
    LIST_EACH (link, &output->ledger.temp_files) {
        struct temp_file *temp_file = CONTAINER_OF(link, struct temp_file, link);
        if (!temp_file->name && slice_is(stream, temp_file->stream))
            seal(output, temp_file);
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
    if (output->place.before_commit && !output->place.before_commit(output->place.context, error))
        return false;
    LIST_EACH (link, &ledger->temp_files)
        if (!temp_file_sync(CONTAINER_OF(link, struct temp_file, link), output->file_writer, error))
            return false;
    ledger->sequences = MAX(ledger->sequences, output->sequence_count);
    output->sealed_count = 0;
    return add_manifests(output, error) && publish(&output->publisher, ledger, error);
}

bool output_commit(struct output *output, struct error *error)
{
    write_all(output);
    output->failed = output->failed || !commit(output, &output->failure);
    if (output->failed)
        *error = output->failure;
    return !output->failed;
}

uint64_t output_sequence_count(const struct output *output)
{
    return output->sequence_count;
}

uint64_t output_due_us(const struct output *output)
{
    uint64_t due_us = UINT64_MAX;
    LIST_EACH (link, &output->ledger.temp_files) {
        const struct temp_file *temp_file = CONTAINER_OF(link, struct temp_file, link);
        if (!temp_file->name)
            due_us = MIN(due_us, temp_file->due_us);
    }
    return due_us;
}

size_t output_memory_bytes(const struct output *output)
{
    return output->buffered_bytes + output->sizes_bytes;
}

uint64_t output_owed_bytes(const struct output *output)
{
    uint64_t bytes = 0;
    LIST_EACH (link, &output->ledger.temp_files) {
        const struct temp_file *temp_file = CONTAINER_OF(link, struct temp_file, link);
        if (temp_file->name)
            continue;
        bytes += temp_file->unwritten.size + output->place.file_bytes;
        if (temp_file->packing.compression == COMPRESSION_NONE)
            bytes += temp_file->records * INDEX_LINE_BYTES;
    }
    return bytes;
}

uint64_t output_added_bytes(const struct output *output)
{
    return output->added_bytes;
}

struct backlog output_backlog(const struct output *output, const char *stream)
{
    struct backlog backlog = {0};
    LIST_EACH (link, &output->ledger.temp_files) {
        const struct temp_file *temp_file = CONTAINER_OF(link, struct temp_file, link);
        if (strcmp(temp_file->stream, stream) != 0)
            continue;
        backlog.steps += temp_file->steps;
        if (backlog.oldest_us == 0)
            backlog.oldest_us = temp_file->opened_us;
    }
    return backlog;
}
