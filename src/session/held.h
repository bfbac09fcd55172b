/* Held values: for each held feature of one session, its changes in the session's order.
 *
 * A step comes with a lacking cell (schema/row.h) for each held feature that it did not bring. The
 * cell is filled when the step is first written, since a change may yet arrive that lies before it.
 * Without `order_by` none can, so the step is filled as it arrives.
 *
 * Changes that no open step needs are forgotten, but for the last 256. A step whose value is no
 * longer known is late: it must not take a wrong one in silence. */
#pragma once

#include "schema/stream.h"
#include "session/item.h"

/* How many changes are kept before the first that is needed. This is a stored rule. */
#define HELD_EARLIER_CHANGES 256

struct held_history {
    struct tree changes;    /* items, at most one at each place */
    uint32_t largest_bytes; /* of all its values so far, and its default */
    bool has_forgotten;     /* so the default is not what comes before the first change */
};

struct held {
    uint64_t change_count;
    uint64_t change_bytes;
    uint64_t growth_bytes; /* an upper bound on what filling adds to one step of a record */

    int64_t lowest_in_part; /* of the steps in the open part; INT64_MAX if it has none */
    int64_t highest_written;
    bool has_written;

    size_t count;
    struct held_history histories[]; /* in the order of the stream's held features */
};

struct held *held_new(const struct stream *stream);
/* Harmless for NULL. */
void held_free(struct held *held, struct pool *pool);
/* Moves the histories to another version of the stream, by name, and frees `held`. Only the latest
 * values outlive a change of `order_by`. Returns NULL if `to` has no held feature. */
struct held *held_translate(struct held *held, struct pool *pool, const struct stream *from,
                            const struct stream *to);

enum held_row {
    HELD_STEP,
    HELD_LATE_STEP, /* it lacks a value that has been forgotten */
    HELD_NO_STEP,   /* it only sets held values */
};

bool held_row_is_step(const struct stream *stream, const uint8_t *row);
/* Notes the held values that the row brings, and adds those that are late to `*late_count`. */
enum held_row held_take_row(struct held *held, struct pool *pool, const struct stream *stream,
                            const uint8_t *row, int64_t place, uint64_t *late_count);
/* Sets one value from this place on. */
void held_set(struct held *held, struct pool *pool, struct held_history *history, int64_t place,
              struct slice value);
/* Notes that the history has had a value of this size. */
void held_note_size(struct held *held, struct held_history *history, size_t size);

/* Adds the step to `to`, with its lacking cells filled. */
void held_fill(const struct held *held, const struct stream *stream, const uint8_t *step,
               int64_t place, struct buffer *to);

static inline void held_note_written(struct held *held, int64_t place)
{
    held->highest_written = held->has_written ? MAX(held->highest_written, place) : place;
    held->has_written = true;
}

static inline bool held_may_trim(const struct held *held)
{
    return held->change_count > HELD_EARLIER_CHANGES + 1;
}

/* Forgets what the steps from this place on do not need. */
void held_trim(struct held *held, struct pool *pool, int64_t lowest_open);
