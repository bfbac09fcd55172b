/* Entries: what the log holds, and all that the sessions ever learn. docs/storage.md has the
 * layout. An entry is its type, as one byte, and then its fields. */
#pragma once

#include "schema/stream.h"
#include "util/wire.h"

enum entry_type {
    ENTRY_TICK = 1,
    ENTRY_SETTINGS = 2,
    ENTRY_BATCH = 3,
    ENTRY_FLUSH = 4,
    ENTRY_EOF = 5, /* only an import makes it, so it is in no log */
    ENTRY_NODE_SETTINGS = 6,
    ENTRY_STREAM_FLUSH = 7,
    ENTRY_RULES = 8,
};

#define ENTRY_VERSION 2 /* the newest that this seqd knows */

/* The version that a frame needs in order to hold this entry. Frames get no higher a version than
 * they need, so that an older seqd can read them, and refuses only those that it would misread. */
static inline uint8_t entry_version(struct slice entry)
{
    if (entry.data[0] == ENTRY_RULES && entry.size > 1)
        return entry.data[1];
    return entry.data[0] == ENTRY_STREAM_FLUSH ? 2 : 1;
}

/* Time passes: `elapsed_ms` of serving since the last tick. */
void entry_add_tick(struct buffer *entry, uint64_t elapsed_ms, int64_t wall_ms);
/* From here on these streams exist. New sessions are numbered from `first_session`. */
void entry_add_settings(struct buffer *entry, struct stream *const *streams, size_t count,
                        uint64_t memory_bytes, uint64_t first_session);
/* The same from one of several nodes: it removes no stream, and takes none back to an earlier
 * version. Streams follow, by entry_add_stream(). */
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
/* A stream's name and source. */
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

/* What a retry is recognised by. */
struct id {
    uint8_t bytes[11];
};

/* The id of `name` within `scope`. Ids are stored, so this never changes. */
struct id id_of(struct slice scope, struct slice name);

/* What a batch is known by if it comes again. */
struct origin {
    const struct id *id; /* of a request with an Idempotency-Key, or of a TCP producer; or NULL */
    uint64_t serial;     /* the producer's, from 1; else 0 */
};

/* Starts the entry of one request. Its events follow, up to the end of the entry. */
void entry_begin_batch(struct buffer *entry, const struct stream *stream, struct origin origin);

struct batch_head {
    struct slice stream;
    uint64_t version;
    struct origin origin;
};

void entry_take_batch_head(struct cursor *from, struct batch_head *head);

enum event_flag {
    EVENT_END = 1,
    EVENT_CONTEXT = 2,
    EVENT_ONE_STEP = 4,
    EVENT_STEPS = 8,
    EVENT_ID = 16,
    EVENT_STEP_IDS = 32,
    EVENT_REJECTED = 64,
    EVENT_PCM = 128,
    EVENT_FLOATS = 256,
    EVENT_ELSEWHERE = 512,
};

/* A checked event. Context and steps are rows (schema/row.h); either may be empty. */
struct event {
    struct slice key;
    struct slice context;
    struct slice steps;
    size_t step_count;
    /* None; one for the whole event; or one for each of several steps, all zeros where a step has
     * no id. An event whose steps are all duplicates is one. */
    const struct id *ids;
    size_t id_count;
    /* Audio, in place of steps: any number of bytes of 16-bit PCM, or of float32 samples. */
    struct slice samples;
    bool samples_are_floats;
    /* If not 0, this only keeps the places of so many events that went to other partitions. */
    size_t elsewhere_count;
    bool ends;
    bool is_rejected; /* only keeps a place, in a batch that has a request id */
};

/* No less than entry_add_event() adds. */
static inline size_t event_size_bound(const struct event *event)
{
    return 6 * VARINT_MAX + event->samples.size + event->key.size + event->context.size +
           event->steps.size + event->id_count * sizeof(struct id);
}

static inline unsigned event_flags(const struct event *event)
{
    unsigned samples = event->samples_are_floats ? EVENT_FLOATS : EVENT_PCM;
    return (event->ends ? EVENT_END : 0) | (event->context.size ? EVENT_CONTEXT : 0) |
           (event->step_count == 1 ? EVENT_ONE_STEP : 0) |
           (event->step_count > 1 ? EVENT_STEPS : 0) | (event->id_count == 1 ? EVENT_ID : 0) |
           (event->id_count > 1 ? EVENT_STEP_IDS : 0) | (event->is_rejected ? EVENT_REJECTED : 0) |
           (event->samples.size ? samples : 0) | (event->elsewhere_count ? EVENT_ELSEWHERE : 0);
}

static inline void entry_add_event(struct buffer *entry, const struct event *event)
{
    uint8_t *to = buffer_reserve(entry, event_size_bound(event));
    to = varint_put(to, event_flags(event));
    to = slice_put(varint_put(to, event->key.size), event->key);
    if (event->elsewhere_count > 0)
        to = varint_put(to, event->elsewhere_count);
    if (event->context.size > 0)
        to = slice_put(varint_put(to, event->context.size), event->context);
    if (event->step_count > 1)
        to = varint_put(to, event->step_count);
    if (event->step_count > 0) {
        to = varint_put(to, event->steps.size);
        to = event->steps.data ? slice_put(to, event->steps) : to + event->steps.size;
    }
    if (event->samples.size > 0)
        to = slice_put(varint_put(to, event->samples.size), event->samples);
    buffer_commit(entry, slice_put(to, slice_of(event->ids, event->id_count * sizeof(struct id))));
}

/* Steps that have a size but no `data` are left for the caller to write. This is their place, while
 * that event is the entry's last. */
static inline uint8_t *entry_last_steps(struct buffer *entry, const struct event *event)
{
    return entry->data + entry->size - event->id_count * sizeof(struct id) - event->steps.size;
}

/* Reads the next event of a batch. The caller checks `from->failed`. */
static inline void entry_take_event(struct cursor *from, struct event *event)
{
    uint64_t flags = cursor_varint(from);
    struct slice none = slice_of(from->at, 0);
    event->ends = flags & EVENT_END;
    event->key = cursor_sized(from);
    event->elsewhere_count = flags & EVENT_ELSEWHERE ? cursor_varint(from) : 0;
    event->context = flags & EVENT_CONTEXT ? cursor_sized(from) : none;
    event->step_count = flags & EVENT_STEPS ? cursor_varint(from) : (flags & EVENT_ONE_STEP) != 0;
    event->steps = event->step_count > 0 ? cursor_sized(from) : none;
    event->samples = flags & (EVENT_PCM | EVENT_FLOATS) ? cursor_sized(from) : none;
    event->samples_are_floats = flags & EVENT_FLOATS;
    event->id_count = flags & EVENT_STEP_IDS ? event->step_count : (flags & EVENT_ID) != 0;
    event->ids = (const struct id *)cursor_bytes(from, event->id_count * sizeof(struct id)).data;
    event->is_rejected = flags & EVENT_REJECTED;
}
