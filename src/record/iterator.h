/* An iterator over all the records of a list of files, in order, with one file open at a time.
 *
 * Call iterator_next() until it returns READ_END or READ_FAILED, and iterator_close() in any case.
 * Errors name the file, the record and its offset. */
#pragma once

#include "record/example.h"
#include "record/reader.h"
#include "util/files.h"

/* A zeroed struct with `files` set is at the start. */
struct iterator {
    const struct names *files;
    size_t opened_count;
    struct reader *reader;
    struct record record; /* the latest */
    uint64_t count;       /* of the records so far, in all files */
};

enum read_result iterator_next(struct iterator *iterator, struct error *error);
/* Parses the latest record. Release the example after a success. */
bool iterator_parse(const struct iterator *iterator, struct example *example, struct error *error);
/* The file of the latest record. */
const char *iterator_path(const struct iterator *iterator);
void iterator_close(struct iterator *iterator);
