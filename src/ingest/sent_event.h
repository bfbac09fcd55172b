/* A sent event: an event as it came, and the members that stand for it in a line (entry/line.h).
 * docs/archive.md lists them, and decode_line.h reads them again.
 *
 * Tokens are hidden on the way (hidden_tokens.h). A function that returns false lacked memory. */
#pragma once

#include "codec/csv/rows.h"
#include "codec/json/index.h"
#include "codec/proto/chunk.h"
#include "ingest/batch.h"

/* How much is kept of a line or a message that is too long: enough to tell who sent it. */
#define SENT_START_BYTES 256

enum sent_format {
    SENT_JSON,
    SENT_CSV,
    SENT_CHUNK,
    SENT_AUDIO,
};

struct sent_json {
    const struct json_text *index; /* NULL unless the reader has taken the event */
    bool is_cut;                   /* the bytes are only the start of a line that is too long */
};

struct sent_csv {
    const struct csv_rows *rows;
    const struct csv_row *row;
    unsigned marks_seen; /* as in struct csv_marks */
};

/* As in struct audio_request. */
struct sent_audio {
    struct slice fields;
    struct slice content_type;
    bool ends;
};

struct sent_event {
    enum sent_format format;
    struct slice bytes;
    struct slice key; /* of an event that is skipped or rejected, if it can be read */
    bool is_part;     /* a later event has the same bytes, so only that one is archived */
    union {
        struct sent_json json;
        struct sent_csv csv;
        struct sent_audio audio;
    };
};

/* The members of one request's lines. Set the first two, and zero the rest. */
struct line_members {
    const struct stream *stream;
    const struct decode_request *request; /* whose reservation pays for the buffers */
    const char *blamed; /* the field at fault, while a rejected event is described */
    bool has_shared;
    struct buffer shared;
    struct buffer own;
    struct buffer copy; /* of bytes that have to be changed */
    struct buffer raw;  /* of a rejected event that is not kept as its bytes */
};

void line_members_release(struct line_members *members);

/* Fills `shared` from any event of the request, unless that has been done. */
bool line_members_share(struct line_members *members, const struct sent_event *sent);

/* These give an event's own members (schema/raw_event.h), which last until the next call. */
bool line_members_for_archive(struct line_members *members, const struct sent_event *sent,
                              struct slice *own);
/* A rejected line also has `raw`, which the caller adds with line_add_raw(). */
bool line_members_for_rejection(struct line_members *members, const struct sent_event *sent,
                                const char *field, struct slice *own, struct slice *raw);

/* Adds the member "raw", and "raw_base64" too unless the bytes are UTF-8. */
void line_add_raw(struct buffer *to, struct slice raw);
/* The room that this needs. */
size_t line_raw_size_bound(struct slice raw);
