/* Sessions: entries in, closed sequences out.
 *
 * A deterministic function of the entries: it reads no clock, no config and no file, and nothing
 * that it does depends on addresses or on the order of a hash table. Replaying the log therefore
 * gives the same sequences in the same order, which is what lets the output count them to know
 * which it already has. One thread uses it at a time. */
#pragma once

#include "schema/sequence.h"
#include "util/error.h"

/* Where sequences go. It cannot refuse one. */
struct sink {
    void (*take)(void *context, const struct sequence *sequence);
    /* The stream's settings have changed, or it was removed. The pointer may be freed. */
    void (*retire)(void *context, const struct stream *stream);
    void *context;
};

struct sessions;

struct sessions *sessions_new(struct sink sink);
void sessions_free(struct sessions *all);

/* Fails only for an entry that this release cannot have written. */
bool sessions_apply(struct sessions *all, struct slice entry, struct error *error);

/* How long a tick would have to be for something to close; UINT64_MAX if nothing is waiting. */
uint64_t sessions_next_due_ms(const struct sessions *all);
/* The wall clock at the last tick; 0 before the first. */
int64_t sessions_wall_ms(const struct sessions *all);
size_t sessions_memory_bytes(const struct sessions *all);
/* Whether they still hold memory that only an earlier, higher limit allowed. */
bool sessions_are_oversized(const struct sessions *all);

/* What the output would have to take, at most, if every session ended now. */
struct prospect {
    uint64_t bytes; /* before compression */
    uint64_t files;
    /* Among the open sessions, and some that were open lately. */
    uint64_t largest_context_bytes;
    uint64_t most_gaps;
};

struct prospect sessions_prospect(const struct sessions *all);

struct session_stats {
    const char *stream;
    uint64_t sessions_open;
    uint64_t steps_open;
    uint64_t ids;
    /* Since the last sessions_stats(). */
    struct {
        uint64_t closed[CLOSE_REASON_COUNT];
        uint64_t incomplete;
        uint64_t duplicates;
        uint64_t ids_dropped; /* for want of memory */
    } recent;
};

/* The figures of the stream with this index; false after the last. */
bool sessions_stats(struct sessions *all, size_t index, struct session_stats *stats);
