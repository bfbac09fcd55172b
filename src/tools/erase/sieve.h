/* The sieve: reads one file, and tells for each record or line whether it is to be erased.
 *
 *     struct sieve sieve;
 *     for (sieve_open(&sieve, path, content, keys, error); sieve_next(&sieve, error);)
 *         if (!sieve.is_erased) keep(sieve.bytes);
 *     return sieve_close(&sieve);
 *
 * A record belongs to the key in its context, and a line to its `key`. A line that has none is
 * erased if it mentions a key (mentions.h). Memory follows the largest record or line. */
#pragma once

#include "record/example.h"
#include "record/file_reader.h"
#include "tools/erase/keys.h"

enum content {
    CONTENT_RECORDS,
    CONTENT_SERVED, /* records too, but counted apart */
    CONTENT_ARCHIVE,
    CONTENT_REJECTED, /* written without a sync, so its lines may be cut or garbled */
    CONTENT_UNKNOWN,  /* a temp file: records or archived lines, of any stream */
};

struct sieve_counts {
    uint64_t kept;
    uint64_t kept_steps;
    uint64_t erased;
    uint64_t erased_steps;
    uint64_t mentions; /* the erased lines whose `key` was none of the keys */
};

struct sieve {
    /* The latest record, with its framing, or line. */
    struct slice bytes;
    bool is_erased;
    struct example example;

    struct sieve_counts counts;
    enum compression_format format;
    struct reader_totals totals; /* once it is closed */

    struct erase_keys *keys;
    enum content content;
    struct reader *reader;
    struct buffer scratch;
    bool has_failed;
};

void sieve_open(struct sieve *sieve, const char *path, enum content content,
                struct erase_keys *keys, struct error *error);
/* False at the end, or after a failure. No message quotes the data. */
bool sieve_next(struct sieve *sieve, struct error *error);
/* False if anything failed. */
bool sieve_close(struct sieve *sieve);

/* All three, for a caller that only counts. */
bool sieve_count(struct sieve *sieve, const char *path, enum content content,
                 struct erase_keys *keys, struct error *error);
