/* The session engine: log entries in, closed sequences out.
 *
 * A session is the events of one key in one stream. Its steps collect in an open part. Cutting
 * the session closes that part, which becomes a sequence (or several, under `close.gap`), and
 * the session goes on with its context. Ending it closes the part and forgets the key. With
 * `window`, the steps collect in runs instead, and each window is a sequence. An entry takes this
 * way:
 *
 *   sessions.c       dispatches on the entry's type
 *   batch.c          drops retries (ids.h, producers.h)
 *   lifecycle.c      finds each event's session, and cuts and ends sessions when they are due
 *   steps.c          takes held values (held.h), and hands each step to one of these two:
 *     part.c         appends it to the open part, and sorts that when it closes (order.h)
 *     windows.c      puts it in its run (runs.h), and writes the windows that are due
 *   emit.c           makes the sequences, which go to the sink
 *   past.c           with `live`, keeps the last of their steps, for live.h
 *   memory.c         after each event, makes room if the sessions have outgrown their budget
 *   erase.c          drops the sessions of erased keys
 *   settings.c       brings a new config to the open sessions (translate.h)
 *   figures.c        last, brings the streams that have changed up to date in overview.h
 *
 * The engine is a deterministic function of the entries. It reads no clock, no config and no
 * file: time and settings arrive as entries. Nothing that it does depends on addresses or on the
 * order of a hash table. Replaying the log therefore gives the same sequences in the same order,
 * so the output can tell by counting which ones it already has. session_rules.h keeps that true
 * across releases, and dump.h across checkpoints.
 *
 * One thread uses it at a time. */
#pragma once

#include "session/session_rules.h"
#include "session/session_stats.h"
#include "session/sink.h"
#include "util/files.h"

struct sessions;

struct sessions *sessions_new(struct sink sink);
void sessions_free(struct sessions *all);

/* For an import, in which no time passes: each session's steps will come in their order, so a
 * window need not wait. */
void sessions_expect_sorted_input(struct sessions *all);

/* Fails only for an entry that this release cannot have written. */
bool sessions_apply(struct sessions *all, struct slice entry, struct error *error);

/* How long a tick would have to be for something to close; UINT64_MAX if nothing is waiting. */
uint64_t sessions_next_due_ms(const struct sessions *all);
/* The wall clock at the last tick; 0 before the first. */
int64_t sessions_wall_ms(const struct sessions *all);
/* Adds the names of the streams that the settings have. */
void sessions_list_streams(const struct sessions *all, struct names *streams);
/* How far the sources have read. */
const struct offset_table *sessions_offsets(const struct sessions *all);
/* The rules that are in force. */
const struct session_rules *sessions_rules(const struct sessions *all);
/* The memory of sessions and ids, as those rules count it. */
size_t sessions_memory_bytes(const struct sessions *all);
/* Whether they still hold memory that only an earlier, higher limit allowed. */
bool sessions_are_oversized(const struct sessions *all);

/* What the output would have to take, at most, if every session ended now. */
struct prospect {
    uint64_t bytes; /* before compression */
    uint64_t files;
    /* Maxima over the open sessions. They may include some that have ended since. */
    uint64_t largest_context_bytes;
    uint64_t largest_growth_bytes; /* of a step, by its held values */
    uint64_t most_gaps;            /* or windows and rests */
};

struct prospect sessions_prospect(const struct sessions *all);

/* The figures of the stream with this index; false after the last. */
bool sessions_stats(struct sessions *all, size_t index, struct session_stats *stats);
/* The same for a stream whose figures may have changed since they were last taken; false if none.
 */
bool sessions_changed_stats(struct sessions *all, struct session_stats *stats);
