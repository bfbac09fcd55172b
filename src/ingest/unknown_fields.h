/* Unknown fields: what becomes of an event that has fields which its stream does not declare.
 *
 * They are ignored, unless the stream has `unknown: reject`. But an event that has one and adds no
 * step has most likely had its step fields renamed, and its data would be lost with nobody told.
 * The stream's `stepless` says whether such an event draws a warning, is rejected, or is let be. */
#pragma once

#include "codec/fields.h"
#include "entry/entry.h"

/* Whether the event is one that `stepless` is about. */
static inline bool unknown_is_stepless(const struct unknown_fields *unknown,
                                       const struct event *event)
{
    return unknown->count > 0 && event->step_count == 0 && event->samples.size == 0 && !event->ends;
}

/* What is said of such an event, after the name of its first unknown field. */
#define UNKNOWN_STEPLESS_MESSAGE                                                                   \
    "this field is not declared, and the event adds no step; if a step field was renamed, "        \
    "change its `from`, or else set `stepless: allow`"

/* Both return false, and blame the field. */
bool unknown_refuse(struct slice name, struct refusal *refusal);
bool unknown_refuse_stepless(struct slice name, struct refusal *refusal);

/* Applies `unknown: reject` and `stepless: reject`. `event` is NULL if it could not be built; that
 * fails too, but an unknown field is then blamed if it may be, being the likeliest cause. */
static inline bool unknown_check(const struct unknown_fields *unknown, const struct stream *stream,
                                 const struct event *event, struct refusal *refusal)
{
    if (unknown->count > 0 && stream->reject_unknown)
        return unknown_refuse(unknown->first, refusal);
    if (event && unknown_is_stepless(unknown, event) && stream->stepless == STEPLESS_REJECT)
        return unknown_refuse_stepless(unknown->first, refusal);
    return event != NULL;
}
