/* The context that `--name-fields` takes from a file's stem, and adds to each of its events.
 *
 * A line (entry/line.h) of such an event ends with the member "name_fields": the pattern, a zero
 * byte and the stem, in base64. A replay reads the context from that again, under its own stream.
 */
#pragma once

#include "ingest/decode.h"

/* A zeroed struct gives no context. */
struct name_context {
    struct buffer row;
    bool is_skipped;      /* `skip` matches it, and so all of the file's events */
    struct buffer member; /* for a line, with its comma */
    struct buffer merged;
};

void name_context_clear(struct name_context *context);
void name_context_release(struct name_context *context);

/* `request` gives the time and the reservation. If it succeeds, the caller finds any rejection or
 * warning in `batch`, and frees that. */
bool name_context_decode(struct name_context *context, struct decoder *decoder,
                         struct decode_request request, const char *pattern, struct slice stem,
                         struct batch *batch, struct error *error);
/* The same from a member that name_context_find_member() has found. */
bool name_context_decode_member(struct name_context *context, struct decoder *decoder,
                                struct decode_request request, struct slice member,
                                struct batch *batch, struct error *error);
/* Empty if the line, which comes without its line break, has none. */
struct slice name_context_find_member(struct slice line);

/* The name's context outranks the event's own. The result lasts until the next call. */
void name_context_apply(struct name_context *context, const struct stream *stream,
                        struct event *event);
/* Adds whole lines to `to`, each with the member. */
void name_context_add_lines(const struct name_context *context, struct buffer *to,
                            struct slice lines);
