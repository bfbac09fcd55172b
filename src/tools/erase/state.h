/* The first half of an erase: takes keys out of a server's open sessions, log, checkpoint and
 * status page. A running server is asked through its admin listener. With none running, and without
 * Kafka, this process does the same in data_dir.
 *
 * Afterwards all that came earlier for the stream, and was not dropped, is in published files: no
 * temp file of this writer has any of it. With Kafka that holds for every partition.
 *
 * No lock is kept, since a server that starts meanwhile does no harm. It never writes to a
 * published file, nor to a rejected file of an earlier run, and its markers wait for the erase
 * lock. */
#pragma once

#include "config/config.h"
#include "util/files.h"

struct erase_state {
    bool was_running;
    /* False with Kafka, and for a dry run on a running server. */
    bool has_counted;
    uint64_t sessions; /* the open ones that were dropped, or would be */
    /* The name of this writer's folder under <output_dir>/_tmp; empty if data_dir was never used.
     * Any other folder there belongs to a writer that was not reached. */
    struct path writer;
    /* The paths of all in <data_dir>/rejected/<stream>/ that no server will append to, though one
     * may delete them to make room. Any other file there has only later events. After a dry run,
     * which closes none, it is all of them. The caller frees it, even after a failure. */
    struct names rejected_files;
};

/* `keys` are text as a session has it. A dry run makes the same checks, and changes nothing. After
 * a failure some keys may be erased, and calling it again finishes the work. */
bool erase_state(const struct config *config, const struct stream *stream, const struct names *keys,
                 bool is_dry_run, struct erase_state *state, struct error *error);
