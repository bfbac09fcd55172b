/* The committer: a group of submissions to one frame in the log, and an outcome for each.
 *
 * It also writes the entries that come from no sender: every frame starts with a tick, and new
 * settings go ahead of the first batch that may depend on them. It reads no clock, and belongs to
 * one thread. */
#pragma once

#include "backend/submission.h"
#include "config/config.h"
#include "util/clock.h"
#include "wal/wal.h"

struct committer {
    /* The caller sets these, and zeroes the rest. */
    struct wal_writer *writer;
    uint64_t ticked_us; /* the time since then goes into the next tick */

    uint64_t end; /* how far the log is durable; 0 until the first commit has succeeded */
    struct buffer tick;
    struct buffer settings; /* empty once they are in the log */
    struct buffer rules;    /* likewise */
    struct buffer entries;  /* of struct slice */
    uint8_t version;        /* that a frame of those entries needs */
};

/* Closes the writer too, if there is one. */
void committer_release(struct committer *committer);

/* Has the config's streams logged with the next frame. */
void committer_configure(struct committer *committer, const struct config *config);

/* The time since the last tick was spent refusing events, and is not to count. */
void committer_skip_time(struct committer *committer, struct moment now);

/* Appends the entries of the chain, which may be empty, and sets each submission's `outcome` and
 * `position`. One that has a `refusal` already is left out. After a failure, the next call repairs
 * the log first.
 *
 * An erase begins a frame of its own in a new file, so that all before it can be deleted. So a call
 * that fails may have stored the submissions ahead of an erase, as their outcomes say. */
bool committer_commit(struct committer *committer, struct submission *first, struct moment now,
                      struct error *error);
