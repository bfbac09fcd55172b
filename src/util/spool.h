/* A spool: appends to a file that will not be read again soon, such as records or a checkpoint.
 *
 * It writes large runs of whole pages from aligned memory, which the disk seam sends past the page
 * cache. That takes a fifth of the CPU, leaves the cache to the log, and leaves no mass of dirty
 * pages for a sync of the log to wait behind. The last, partial page waits in the spool. */
#pragma once

#include "util/files.h"

#define SPOOL_PAGE 4096

/* Aligned room through which any number of one thread's spools write. Starts zeroed. */
struct staging {
    uint8_t *bytes;
};

void staging_release(struct staging *staging);

/* Zeroed, it starts at the beginning of its file. */
struct spool {
    uint64_t size;            /* of all that was added */
    uint8_t tail[SPOOL_PAGE]; /* the bytes since the last page boundary */
};

bool spool_add(struct spool *spool, const struct file *file, struct staging *staging,
               struct slice bytes, struct error *error);
/* Writes the tail too, as is needed before a sync. More may be added afterwards. */
bool spool_flush(struct spool *spool, const struct file *file, struct error *error);
/* Goes on from `size` in a file that has that many bytes. */
bool spool_resume(struct spool *spool, const struct file *file, uint64_t size, struct error *error);
