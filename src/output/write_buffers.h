/* Write buffers: encoded records on their way to the temp files, within one budget of memory.
 *
 * Each open file collects records until it has enough for a large write. With many files that would
 * take too much memory, so when the total passes the budget, all of them are written out. An
 * uncompressed file also remembers the size of each record, for its index. When those take more
 * than a quarter of the budget, a file forgets them, and is read back when it is sealed. */
#pragma once

#include "entry/line.h"
#include "output/ledger.h"
#include "record/encoder.h"
#include "schema/live.h"

struct write_buffers {
    struct ledger *ledger;
    struct file_writer *file_writer;
    size_t max_bytes;
    size_t unwritten_bytes; /* of temp_file_buffer_bytes() for all files */
    size_t sizes_bytes;     /* the capacity of their `sizes` */
    uint64_t added_bytes;   /* of all records so far, before compression */
    uint64_t owed_bytes;    /* what the open files have yet to write, their indexes included */
    struct line_writer line_writer;
};

/* These keep the totals right: count a file that was reopened, and uncount any before sealing it.
 */
void write_buffers_count(struct write_buffers *buffers, const struct temp_file *temp);
void write_buffers_uncount(struct write_buffers *buffers, const struct temp_file *temp);

bool write_buffers_add(struct write_buffers *buffers, struct temp_file *temp,
                       struct encoder *encoder, const struct sequence *sequence,
                       struct error *error);
bool write_buffers_add_served(struct write_buffers *buffers, struct temp_file *temp,
                              const struct served_record *record, struct error *error);
/* These add a line of the archive: one that is made here, or one that is ready. */
bool write_buffers_add_raw(struct write_buffers *buffers, struct temp_file *temp,
                           const struct raw_event *event, struct error *error);
bool write_buffers_add_line(struct write_buffers *buffers, struct temp_file *temp,
                            struct slice line, struct error *error);
/* Writes out every file's records, and frees their buffers. */
bool write_buffers_drain(struct write_buffers *buffers, struct error *error);
void write_buffers_forget_sizes(struct write_buffers *buffers, struct temp_file *temp);
