/* What the output keeps for one stream: its encoder, its counters, and the file that is open for
 * each shard of each split. It is made for the stream's first sequence, and lasts until the
 * stream's settings change. The files belong to the ledger. */
#pragma once

#include "metrics/metrics.h"
#include "output/temp_file.h"
#include "record/encoder.h"

struct stream_output {
    struct tree_node in_output; /* by the address of `stream` */
    const struct stream *stream;
    struct encoder *encoder;
    struct stream_metrics *metrics;
    struct default_metrics **defaults; /* for each context feature */
    struct temp_file *archive;         /* the open file of the archive, or NULL */
    struct temp_file *open_files[];    /* NULL where none is open */
};

/* `open_files` has the records' slots, by naming_slot(), and then one for each split's snapshots.
 */
static inline size_t stream_output_served_slot(const struct stream *stream, size_t split)
{
    return output_rules_open_files(&stream->output) + split;
}

static inline size_t stream_output_slot_count(const struct stream *stream)
{
    return stream_output_served_slot(stream, MAX(stream->output.split_count, 1));
}

struct stream_output *stream_output_new(const struct stream *stream, struct metrics *metrics);
void stream_output_free(struct stream_output *out);

/* Counts a record with this context, and each default that it took. */
void stream_output_count(const struct stream_output *out, struct slice context);
