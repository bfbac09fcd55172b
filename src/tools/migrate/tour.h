/* A tour: every record of some files, in order. */
#pragma once

#include "record/example.h"
#include "record/reader.h"
#include "util/files.h"

/* A zeroed struct with `files` set is at the start. */
struct tour {
    const struct names *files;
    size_t opened_count;
    struct reader *reader;
    struct record record; /* the latest */
    uint64_t count;       /* of the records so far, in all files */
};

enum read_result tour_next(struct tour *tour, struct error *error);
/* Parses the latest record. Release the example after a success. */
bool tour_parse(const struct tour *tour, struct example *example, struct error *error);
/* The file of the latest record. */
const char *tour_path(const struct tour *tour);
void tour_end(struct tour *tour);
