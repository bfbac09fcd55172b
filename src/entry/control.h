/* Control entries: those that tell the sessions about time, settings, flushes and erasures. */
#pragma once

#include "entry/id.h"
#include "entry/type.h"
#include "schema/stream.h"

/* Time passes: `elapsed_ms` of serving since the last tick. */
void entry_add_tick(struct buffer *entry, uint64_t elapsed_ms, int64_t wall_ms);
/* From here on these streams exist. New sessions are numbered from `first_session`. */
void entry_add_settings(struct buffer *entry, struct stream *const *streams, size_t count,
                        uint64_t memory_bytes, uint64_t first_session);
/* The same from one of several nodes. It never removes a stream or takes one back to an earlier
 * version. Add its streams with entry_add_stream(). */
void entry_begin_node_settings(struct buffer *entry, uint64_t memory_bytes, uint64_t first_session);
/* Asks for every closed sequence to be published, after ending all sessions if `close_all`. */
void entry_add_flush(struct buffer *entry, bool close_all);
/* The same for one stream. The others keep their sessions and their open files. */
void entry_add_stream_flush(struct buffer *entry, const char *stream, bool close_all);
/* The input has nothing more for the sessions that are open. */
void entry_add_eof(struct buffer *entry);
/* From here on, sessions are cut by this version of the rules (session/session_rules.h). A version
 * of the rules has the number of the ENTRY_VERSION that introduced it. */
void entry_add_rules(struct buffer *entry, uint8_t version);
/* Adds a stream's name and the text of its config. */
void entry_add_stream(struct buffer *to, const struct stream *stream);

static inline bool entry_is_flush(struct slice entry)
{
    return entry.data[0] == ENTRY_FLUSH || entry.data[0] == ENTRY_STREAM_FLUSH;
}

struct flush_entry {
    bool closes_all;
    struct slice stream; /* empty for all streams */
};

/* Reads a flush of either type, from its first byte. The caller checks `from->failed`. */
struct flush_entry entry_take_flush(struct cursor *from);

/* So many hashes fit into the disk's slack when it is full, and into a Kafka message of the default
 * size. A longer list takes several entries. */
#define ERASE_KEYS_MAX 32768

/* Drops open sessions of the stream without writing them. The entry has only the hashes of their
 * keys, so it is no trace of them itself. Add each with entry_add_erased_key(). */
void entry_begin_erase(struct buffer *entry, const char *stream);
void entry_add_erased_key(struct buffer *entry, struct id hash);
/* It is stored, so it never changes. */
struct id erased_key_hash(struct slice stream, struct slice key);

static inline bool entry_is_erase(struct slice entry)
{
    return entry.size > 0 && entry.data[0] == ENTRY_ERASE;
}

struct erase_entry {
    struct slice stream;
    const struct id *hashes;
    size_t count;
};

/* Reads it from its first byte. The caller checks `from->failed`. */
struct erase_entry entry_take_erase(struct cursor *from);
