/* The half of the output (output.h) that puts each record or line into its temp file. It opens the
 * file if need be, and has it sealed once it is full. output.c seals, commits and recovers. */
#include "output/naming.h"
#include "output/output.h"
#include "output/state.h"

/* Bounds the ledger when one entry fills a great many files. */
#define SEALED_MAX 256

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
        output_seal_file(output, *slot);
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
    output_note_open(output, temp);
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
        output_seal_file(output, temp);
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
        output_seal_file(output, *slot);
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
            output_seal_file(output, out->open_files[i]);
    if (out->archive)
        output_seal_file(output, out->archive);
    output_drop_stream(output, out);
}
