/* The state of an output, for output.c, adding.c and day_end.c alone. */
#pragma once

#include "output/meta.h"
#include "output/place.h"
#include "output/publish.h"
#include "output/stream_output.h"
#include "output/supplement.h"
#include "output/write_buffers.h"

struct output {
    struct output_place settings;
    char *folder;
    struct publisher publisher;
    struct moment now;

    struct ledger ledger;
    struct supplement supplement;
    int64_t logged_order; /* of the last archived event, before it was raised */
    uint64_t sequence_count;
    size_t sealed_count;
    uint64_t commit_count;
    struct tree streams;     /* of struct stream_output */
    struct tree open_by_due; /* the temp files that are not sealed, by `due_us` */
    struct tree open_by_day; /* and by `day` */
    struct file_writer *file_writer;
    struct write_buffers buffers;
    struct meta_target meta;
    uint64_t measure_at_bytes; /* the disk is measured when `buffers.added_bytes` reaches this */

    bool has_warned_of_markers;
    bool failed;
    struct error failure;
};

/* Counts a temp file that has just been made or reopened among the open ones. */
void output_note_open(struct output *output, struct temp_file *temp);
/* Seals an open temp file, and empties its slot. A failure is kept in `output`. */
void output_seal_file(struct output *output, struct temp_file *temp);
/* Frees it. Its temp files belong to the ledger, and stay. */
void output_drop_stream(struct output *output, struct stream_output *out);
