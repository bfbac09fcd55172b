/* Finds the day of a sequence's last arrival, which a replay takes for its `dt`.
 *
 * Steps carry no time of arrival through the sessions. But a session gets its steps in their final
 * order, and its sequences take them from the front. So it is enough to note which stretch of the
 * session arrived on which day, and to forget the stretches that have been written. */
#pragma once

#include "entry/batch.h"
#include "schema/sequence.h"

/* Starts zeroed but for `stream`. Positions count steps, or in a stream with audio the bytes that
 * the samples would take as 16-bit PCM, since a step may be made of several events. */
struct arrival_days {
    const struct stream *stream;
    struct buffer stretches;
    size_t first;         /* the stretches before this one are forgotten */
    uint64_t end;         /* the position after all that was added */
    uint64_t written;     /* how many steps have been in a sequence */
    int64_t stepless_day; /* the latest on which context, a held value or an end arrived */
};

void arrival_days_release(struct arrival_days *days);

/* Forgets the session. */
void arrival_days_clear(struct arrival_days *days);
/* Notes the session's next event, before the sessions get it. */
void arrival_days_add(struct arrival_days *days, const struct event *event, int64_t received_us);
/* The day of the session's next sequence. Events without a step count for its last one. */
int64_t arrival_days_take(struct arrival_days *days, const struct sequence *sequence);
