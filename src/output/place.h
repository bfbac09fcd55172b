/* The settings of an output (output.h). */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

/* Where and how to write. The strings must outlive the output. */
struct output_place {
    const char *output_dir;
    const char *writer; /* the name of our folder under _tmp */
    const char *node;
    const char *ledger_path;
    size_t buffer_bytes; /* for all temp files together */
    /* For an import, in place of a ledger: letters and digits that stand for its input. Files are
     * then named for it, and published by the one commit at the end, the manifest last. */
    const char *run;
    /* Another Kafka node may take the temp folder away, and then it must not be made again. */
    bool is_leased;
    size_t partition_count; /* for the markers; 0 without Kafka */
    /* Buffers to share with the thread's other outputs; NULL if it is to have its own. */
    struct file_writer *file_writer;
    /* If set, it is called before each commit, which fails with it. */
    bool (*before_commit)(void *context, struct error *error);
    void *context;
    /* What a file takes on disk beyond its content, with its index and its line in a manifest. */
    uint64_t file_bytes;
};
