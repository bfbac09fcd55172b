/* Decodes each input file with the server's own decoders, and passes the good events to the
 * grouper.
 *
 * A bad event fails the import with its file, line and field, or with --skip-bad is added to the
 * bad rows. The file's name may give the session key and context. tools/input does the reading. */
#pragma once

#include <xxhash.h>

#include "tools/import/bad_rows.h"
#include "tools/import/grouper.h"
#include "tools/import/job.h"
#include "tools/input/input_copy.h"

/* All of these must outlive the decoder. It counts what it reads in `summary`. */
struct file_decoder_settings {
    const struct import_job *job;
    const struct sort_settings *sorting;
    struct grouper *grouper;
    struct bad_rows *bad_rows; /* or NULL, to count them only */
    struct import_summary *summary;
};

struct file_decoder;

struct file_decoder *file_decoder_new(struct file_decoder_settings settings);
void file_decoder_free(struct file_decoder *decoder);

/* `*hash` covers the content, and also the stem if the events depend on it. */
bool file_decoder_read(struct file_decoder *decoder, const char *path, int64_t received_us,
                       XXH128_hash_t *hash, struct error *error);
/* Decodes the first `count` pieces of JSON or CSV that has been read before. */
bool file_decoder_replay(struct file_decoder *decoder, const struct input_copy *copy, size_t count,
                         int64_t received_us, struct error *error);
