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

struct committer;

/* Takes over the writer. */
struct committer *committer_new(struct wal_writer *writer, struct moment now);
void committer_free(struct committer *committer);

/* Has the config's streams logged with the next frame. */
void committer_configure(struct committer *committer, const struct config *config);

/* The time since the last tick was spent refusing events, and is not to count. */
void committer_skip_time(struct committer *committer, struct moment now);

/* Appends the entries of the chain, which may be empty, and sets each submission's `outcome` and
 * `position`. One that has a `refusal` already is left out. After a failure, the next call repairs
 * the log first. */
bool committer_commit(struct committer *committer, struct submission *first, struct moment now,
                      struct error *error);

/* How far the log is durable; 0 until the first commit has succeeded. */
uint64_t committer_end(const struct committer *committer);
