/* A batch entry: the events of one request. Each writer stands next to its reader.
 *
 *   batch   type, stream*, schema version, flags, [origin's id], [origin's serial],
 *           [time of arrival, shared members*, order in 8 bytes], event...
 *   event   flags, key*, [count elsewhere], [raw*], [context*], [step count], [steps*],
 *           [samples*], [ids]
 *
 * Numbers are varints, and an id is its 11 bytes. A part with a star follows its size. The flags
 * say which of the parts in brackets are there. The events run to the end of the entry. Their
 * functions are inline because they run for every event. */
#pragma once

#include "entry/id.h"
#include "entry/type.h"
#include "schema/stream.h"

/* What identifies a batch if it is sent again. */
struct origin {
    const struct id *id; /* of a request with an Idempotency-Key, or of a TCP producer; or NULL */
    uint64_t serial;     /* the producer's, from 1; else 0 */
};

/* Starts the entry of one request. Its events follow, up to the end of the entry. */
void entry_begin_batch(struct buffer *entry, const struct stream *stream, struct origin origin);

/* The same for a stream with `archive`, whose events all have `raw`. Each rejected one must leave a
 * placeholder, so that the others keep their indexes. schema/raw_event.h explains the arguments. */
void entry_begin_archived_batch(struct buffer *entry, const struct stream *stream,
                                struct origin origin, int64_t received_us, struct slice shared);
/* Only for such a batch, whose order is at first its time of arrival. */
void entry_set_order(struct buffer *entry, int64_t order);

struct batch_head {
    struct slice stream;
    uint64_t version;
    struct origin origin;

    bool is_archived; /* if not, the rest is zero */
    int64_t received_us;
    int64_t order;
    struct slice shared;
};

/* Reads what entry_begin_batch() wrote, from after the type. */
void entry_take_batch_head(struct cursor *from, struct batch_head *head);
/* The same for a whole entry. Returns its events, of which an empty entry has none. */
struct cursor entry_open_batch(struct slice entry, struct batch_head *head);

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
    EVENT_RAW = 1024,
    EVENT_SKIPPED = 2048,
    EVENT_HAS_RATE = 4096,
};

/* A checked event. Context and steps are rows (schema/row.h); either may be empty. */
struct event {
    struct slice key;
    struct slice context;
    struct slice steps;
    size_t step_count;
    /* None; one for the whole event; or one for each of several steps, all zeros where a step has
     * no id. An event whose steps are all duplicates counts as a duplicate. */
    const struct id *ids;
    size_t id_count;
    /* Audio, in place of steps: any number of bytes of 16-bit PCM, or of float32 samples. */
    struct slice samples;
    bool samples_are_floats;
    /* If not 0, this is a placeholder for so many events that were skipped, or went to other
     * partitions. */
    size_t elsewhere_count;
    struct slice raw; /* for the archive, as `own` in schema/raw_event.h; else empty */
    bool ends;
    bool is_rejected; /* a placeholder, in a batch that has an origin or is archived */
    bool has_rate;    /* such a placeholder, from a stream with a `rate` (session/marks.h) */
    bool is_skipped;  /* only for the archive: it has `raw`, and its key if that could be read */
};

/* An upper bound on the bytes that entry_add_event() adds. */
static inline size_t event_size_bound(const struct event *event)
{
    return 7 * VARINT_MAX + event->raw.size + event->samples.size + event->key.size +
           event->context.size + event->steps.size + event->id_count * sizeof(struct id);
}

static inline unsigned event_flags(const struct event *event)
{
    unsigned samples = event->samples_are_floats ? EVENT_FLOATS : EVENT_PCM;
    return (event->ends ? EVENT_END : 0) | (event->context.size ? EVENT_CONTEXT : 0) |
           (event->step_count == 1 ? EVENT_ONE_STEP : 0) |
           (event->step_count > 1 ? EVENT_STEPS : 0) | (event->id_count == 1 ? EVENT_ID : 0) |
           (event->id_count > 1 ? EVENT_STEP_IDS : 0) | (event->is_rejected ? EVENT_REJECTED : 0) |
           (event->samples.size ? samples : 0) | (event->elsewhere_count ? EVENT_ELSEWHERE : 0) |
           (event->raw.size ? EVENT_RAW : 0) | (event->is_skipped ? EVENT_SKIPPED : 0) |
           (event->has_rate ? EVENT_HAS_RATE : 0);
}

ALWAYS_INLINE void entry_add_event(struct buffer *entry, const struct event *event)
{
    uint8_t *to = buffer_reserve(entry, event_size_bound(event));
    to = varint_put(to, event_flags(event));
    to = slice_put_short(varint_put(to, event->key.size), event->key);
    if (UNLIKELY(event->elsewhere_count > 0))
        to = varint_put(to, event->elsewhere_count);
    if (event->raw.size > 0)
        to = slice_put(varint_put(to, event->raw.size), event->raw);
    if (event->context.size > 0)
        to = slice_put_short(varint_put(to, event->context.size), event->context);
    if (event->step_count > 1)
        to = varint_put(to, event->step_count);
    if (event->step_count > 0) {
        to = varint_put(to, event->steps.size);
        to = event->steps.data ? slice_put_short(to, event->steps) : to + event->steps.size;
    }
    if (event->samples.size > 0)
        to = slice_put(varint_put(to, event->samples.size), event->samples);
    buffer_commit(entry, slice_put(to, slice_of(event->ids, event->id_count * sizeof(struct id))));
}

/* Reads the next event of a batch. The caller checks `from->failed`. */
ALWAYS_INLINE void entry_take_event(struct cursor *from, struct event *event)
{
    uint64_t flags = cursor_varint(from);
    struct slice none = slice_of(from->at, 0);
    event->ends = flags & EVENT_END;
    event->key = cursor_sized(from);
    event->elsewhere_count = flags & EVENT_ELSEWHERE ? cursor_varint(from) : 0;
    event->raw = flags & EVENT_RAW ? cursor_sized(from) : none;
    event->context = flags & EVENT_CONTEXT ? cursor_sized(from) : none;
    event->step_count = flags & EVENT_STEPS ? cursor_varint(from) : (flags & EVENT_ONE_STEP) != 0;
    event->steps = event->step_count > 0 ? cursor_sized(from) : none;
    event->samples = flags & (EVENT_PCM | EVENT_FLOATS) ? cursor_sized(from) : none;
    event->samples_are_floats = flags & EVENT_FLOATS;
    event->id_count = flags & EVENT_STEP_IDS ? event->step_count : (flags & EVENT_ID) != 0;
    event->ids = (const struct id *)cursor_bytes(from, event->id_count * sizeof(struct id)).data;
    event->is_rejected = flags & EVENT_REJECTED;
    event->has_rate = flags & EVENT_HAS_RATE;
    event->is_skipped = flags & EVENT_SKIPPED;
}

/* Steps that have a size but no `data` are left for the caller to write. Returns where they go,
 * provided that the event is the entry's last. */
static inline uint8_t *entry_last_steps(struct buffer *entry, const struct event *event)
{
    return entry->data + entry->size - event->id_count * sizeof(struct id) - event->steps.size;
}
