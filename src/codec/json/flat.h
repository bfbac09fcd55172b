/* The fast path for a flat event: one line of ASCII with no escapes, whose values are all strings,
 * numbers, true, false or null. Most clicks are like that. It takes one pass and builds no index.
 *
 * A *label* runs from the end of one value to the next colon, as in `, "price":`. A sender writes
 * the same labels in the same order, event after event. So each is first compared with the one that
 * the last event had in its place, and only a label that differs is parsed and looked up. If a
 * sender turns out to keep no order, the comparing is left out for a while.
 *
 * It has no rules of its own. It either notes just what reader.h would, or declines, and then the
 * reader indexes the event or says what is wrong with it. What it takes is strict JSON (strict.h).
 * Without SSE2 it always declines. */
#pragma once

#include "codec/fields.h"

#define FLAT_LABEL_BYTES 32
#define FLAT_LABELS 32

struct flat_label {
    uint8_t text[FLAT_LABEL_BYTES];
    uint32_t unused; /* a bit for each byte of `text` that is past its end */
    uint32_t field;  /* FIELD_NONE if the name is unknown */
    uint8_t size;    /* with `unused`, 0 if there is none yet */
    uint8_t name_start;
};

/* It starts zeroed, and is always used with the same fields. */
struct flat_reader {
    struct flat_label labels[FLAT_LABELS]; /* all further members share the last */
    unsigned disorder_streak;              /* how many events in a row were out of order */
    unsigned unordered_left;               /* how many events to read without the labels */
    unsigned rest;                         /* how many events to decline unseen */
};

/* `event` has no white space at either end, and BUFFER_PADDING readable bytes follow it. `values`
 * must be clear and `unknown` empty. If it declines, they may no longer be. */
bool flat_read(struct flat_reader *reader, const struct fields *fields, struct slice event,
               struct value *values, struct unknown_fields *unknown);

/* Whether to try this event. After one that was declined, the next few are likely to be too. */
static inline bool flat_is_worth_trying(struct flat_reader *reader)
{
    if (reader->rest == 0)
        return true;
    reader->rest--;
    return false;
}
