/* An iterator over all the records of a list of files, in order, with one file open at a time.
 *
 *     struct iterator records = {.files = &files};
 *     while (iterator_next(&records, error))
 *         use(&records.example);
 *     return iterator_close(&records);
 *
 * Errors name the file, the record and its offset. */
#pragma once

#include "record/example.h"
#include "record/file_reader.h"
#include "util/files.h"

struct iterator {
    const struct names *files;
    size_t opened_count;
    struct reader *reader;
    struct record record;   /* the latest */
    struct example example; /* that record, parsed; it lasts until the next */
    bool has_failed;
    uint64_t count; /* of the records so far, in all files */
    uint64_t bytes; /* of the files that have been read to their end */
};

/* Moves on to the record of this number, counted from 1 over all files, and parses only that one.
 * False at the end or after a failure. */
bool iterator_seek(struct iterator *iterator, uint64_t number, struct error *error);

static inline bool iterator_next(struct iterator *iterator, struct error *error)
{
    return iterator_seek(iterator, iterator->count + 1, error);
}

/* Ends the iteration for a fault in the latest record, and puts its place before the message.
 * Returns false. */
bool iterator_fail(struct iterator *iterator, struct error *error);
/* The file of the latest record. */
const char *iterator_path(const struct iterator *iterator);
/* Returns false if the iteration failed. */
bool iterator_close(struct iterator *iterator);
