/* The checkpoint: a file with the sessions as they were at one position of the log. A start loads
 * it and replays from there, so the log before it can be released. It is replaced atomically, and
 * only after the ledger holds every sequence that the log had yielded by then. */
#pragma once

#include "session/sessions.h"
#include "util/block_file.h"

struct checkpoint {
    uint64_t position;
    uint64_t sequences; /* how many the log had yielded by then; the ledger holds them all */
    uint64_t size;      /* of the file */
    uint64_t offset;    /* Kafka's, at `position`; else 0 */
};

/* Sets `size`. */
bool checkpoint_save(const char *path, struct checkpoint *checkpoint, struct sessions *sessions,
                     struct error *error);

/* Restores it into new sessions, or only checks it if `sessions` is NULL. With no file, the
 * checkpoint is the start of the log. */
bool checkpoint_load(const char *path, struct checkpoint *checkpoint, struct sessions *sessions,
                     struct error *error);

/* Restores the items that are whole, and says how many bytes of the file were given up. If the head
 * is lost, that is all of them, and the checkpoint is the start of the log. */
bool checkpoint_salvage(const char *path, struct checkpoint *checkpoint, struct sessions *sessions,
                        size_t *lost_bytes, struct error *error);
