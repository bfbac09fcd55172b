/* The consumer: a reader of output_dir, who may look at any moment and takes files away.
 *
 * Whatever it sees must be a finished file, and a name must always show the same bytes. A power
 * loss may hide a file for a while, but each must be there in the end unless it was taken. */
#pragma once

#include "archive.h"
#include "markers.h"

struct record {
    struct buffer message;
    struct example example;
    uint64_t hash;
    size_t file;
};

struct published {
    char *path; /* within output_dir */
    uint64_t hash;
    bool is_taken;
};

struct consumer {
    const struct scenario *scenario;
    struct machine *machine;
    ARRAY(struct published) files;
    ARRAY(struct record) records;
    ARRAY(struct record) snapshots;
    struct catalog catalog;
    struct archive archive;
    struct markers markers;
};

void record_release(struct record *record);
void consumer_release(struct consumer *consumer);

/* Reads what is new, and takes this share of the files and of the folders that are empty. */
void consumer_visit(struct consumer *consumer, uint64_t take_percent);
/* After a power loss, no marker may be there without the files of its day. */
void consumer_check_marked_files(const struct consumer *consumer);
/* Takes everything, and checks that nothing has gone missing or stayed behind. */
void consumer_finish(struct consumer *consumer);
