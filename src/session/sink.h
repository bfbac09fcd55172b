/* The sink: where closed sequences and archived events go. It is called while an entry is being
 * applied. */
#pragma once

#include "schema/live.h"
#include "schema/raw_event.h"
#include "schema/sequence.h"

struct sink {
    /* It cannot refuse the sequence, whose contents are valid only during the call. */
    void (*take)(void *context, const struct sequence *sequence);
    /* The stream's settings have changed, or it was removed. The pointer may be freed next. */
    void (*retire)(void *context, const struct stream *stream);
    void *context;
    /* Like `take`, for each event of an archived batch that is no duplicate. It may be NULL. */
    void (*archive)(void *context, const struct raw_event *event);
    /* Like `take`, for a snapshot that was stored at that time. It may be NULL. */
    void (*serve)(void *context, const struct stream *stream, const struct served_record *record,
                  int64_t wall_ms);
};
