/* A spool: a buffered appender for a file that will not be read soon, such as records or a
 * checkpoint.
 *
 * It writes large runs of whole pages from aligned memory, which disk_write() sends past the page
 * cache. That takes a fifth of the CPU and leaves the cache to the write-ahead log. It also leaves
 * no mass of dirty pages for a sync of that log to wait behind. The last, partial page is kept in
 * the spool until more follows. */
#pragma once

#include "util/files.h"

#define SPOOL_PAGE 4096

/* An aligned buffer that all the spools of one thread may write through. It starts zeroed. */
struct staging {
    uint8_t *bytes;
};

void staging_release(struct staging *staging);

/* A zeroed spool starts at the beginning of its file. */
struct spool {
    uint64_t size;            /* of all that was added */
    uint8_t tail[SPOOL_PAGE]; /* the bytes since the last page boundary */
};

bool spool_add(struct spool *spool, const struct file *file, struct staging *staging,
               struct slice bytes, struct error *error);
/* Writes the tail too, as is needed before a sync. More may be added afterwards. */
bool spool_flush(struct spool *spool, const struct file *file, struct error *error);
/* Continues to append to a file that already has `size` bytes. */
bool spool_resume(struct spool *spool, const struct file *file, uint64_t size, struct error *error);
