/* Naming: which split and shard a sequence belongs to, and what their files are called. Pure.
 *
 * Users rely on the hashes (docs/output.md), so these never change. */
#pragma once

#include "schema/sequence.h"

struct destination {
    uint64_t shard;
    size_t split; /* an index among the stream's; one past the last for an incomplete sequence */
};

/* The index of the key's split; 0 if there are none. */
size_t naming_split(const struct output_rules *rules, struct slice key);
struct destination naming_destination(const struct sequence *sequence);

/* The destination's index among output_rules_open_files(). */
size_t naming_slot(const struct output_rules *rules, struct destination destination);

/* The path within output_dir of a file that starts with this sequence, up to the serial. The caller
 * frees it. */
char *naming_stem(const struct sequence *sequence, struct destination destination, int64_t day,
                  const char *node);
/* The same for a file of snapshots, of which each split has one at a time. */
char *naming_served_stem(const struct stream *stream, size_t split, int64_t day, const char *node);
/* The same for a file of the archive. */
char *naming_archive_stem(const struct stream *stream, int64_t day, const char *node);
