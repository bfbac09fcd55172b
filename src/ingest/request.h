/* An ingest request: one body on its way from a source to the backend. Every source uses this, so
 * a source only speaks its protocol. Nothing here knows of sockets or event loops.
 *
 *   1. ingest_request_prepare() checks that the backend takes events, decodes the body into a log
 *      entry, and reserves the memory for all that must be kept until the outcome is known.
 *   2. The source hands `submission` to the backend's intake. A source with a connection does that
 *      through net/connection_request.h.
 *   3. If it was stored, ingest_request_acknowledge() or ingest_request_count() updates
 *      the metrics.
 *   4. Whatever the outcome, ingest_request_release() frees it.
 *
 * A body may come more than once: a sender retries, or a source waits for memory and offers it
 * again. So rejections and warnings reach the log and the status page only once step 1 can no
 * longer fail, and nothing is counted before step 3. The stream's `rate` is charged in step 1, and
 * refunded whenever the events turn out not to be stored.
 *
 * A request belongs to the thread of its decoder set. */
#pragma once

#include "backend/submission.h"
#include "ingest/decoder_set.h"

/* What to do when there is not enough memory for a body. */
enum memory_policy {
    /* Fail with INGEST_NO_MEMORY, for a sender that can be told to try again. */
    MEMORY_REFUSE,
    /* Return INGEST_WAIT, for a source whose earlier requests will soon give memory back. */
    MEMORY_WAIT,
    /* For NDJSON from a sender that cannot be refused. Take as many whole lines as fit, and return
     * INGEST_WAIT if none does. A line that could never fit is rejected as too long. The source
     * keeps the request and submits it until it is stored, so the intake is not checked here. */
    MEMORY_TAKE_FEWER_LINES,
};

enum ingest_status {
    INGEST_READY,      /* to be submitted; with any other status the request holds nothing */
    INGEST_WAIT,       /* offer the body again later */
    INGEST_NO_MEMORY,  /* the reservation's `never_fits` tells whether a retry could succeed */
    INGEST_REFUSED,    /* the backend takes no events just now; the error says why */
    INGEST_UNREADABLE, /* the error says why */
};

/* It starts zeroed, and can be used again once it is released. */
struct ingest_request {
    struct submission submission;
    struct stream_decoders *stream_decoders; /* NULL while the request holds nothing */
    struct batch_counts counts;
    struct buffer defaulted; /* a copy of the batch's array; empty if that is all zeros */
    struct buffer remarks;   /* what the reply says of single events, in the source's own format */
    size_t body_bytes;       /* how much of the body was taken */
    bool is_partly_stored;   /* see ingest_request_take_held_back() */

    /* The rest is private. */
    struct reservation *reservation;
    size_t reserved_bytes;  /* for all the buffers above */
    size_t held_back_bytes; /* of events that lie after the entry's end, in its buffer */
    uint64_t received_us;   /* by clock_steady_us() */
};

struct ingest_body {
    struct stream_decoders *stream_decoders;
    enum body_format format;
    enum memory_policy memory_policy;
    /* With `rejects_unreadable`, a body that is larger than `limits.body`, or could never fit in
     * memory, is one rejected event too. MEMORY_WAIT puts off the second of these verdicts. If
     * its events are more than the backend takes in one batch, each of them is rejected. */
    struct decode_request decode;
    /* The source has set `decode.received_us`, which is otherwise the time of the call. The order
     * is always that of the calls. */
    bool has_received_us;
    const struct audio_request *audio; /* for BODY_AUDIO */
    /* May be NULL. Lets the source amend the decoded batch, and fill `request->remarks` at the
     * reservation's expense (BODY_PROTO fills them by itself). False if memory is short. */
    bool (*on_decoded)(struct ingest_request *request, const struct ingest_body *body,
                       struct batch *batch);
};

enum ingest_status ingest_request_prepare(struct ingest_request *request, struct intake *intake,
                                          const struct ingest_body *body, struct error *error);

/* For `on_decoded`: nothing of the batch is stored or counted but its rejections. */
void ingest_body_drop_accepted(const struct ingest_body *body, struct batch *batch);

/* Adds the request's events to the metrics. */
void ingest_request_count(const struct ingest_request *request);
/* The same for a sender that gets a reply. It also records how long that sender waited. */
void ingest_request_acknowledge(const struct ingest_request *request);
/* Refunds the events unless the submission's outcome is OUTCOME_STORED, and leaves that readable.
 * Harmless if the request holds nothing. */
void ingest_request_release(struct ingest_request *request);

/* For a source that cannot ask its sender for fewer events when the backend says `was_too_much`.
 * Takes about half of the events out of the entry and keeps them. False if there is only one. */
bool ingest_request_hold_back_half(struct ingest_request *request);
/* Once the entry is stored, makes the next one of the events that were held back. False if there
 * are none. */
bool ingest_request_take_held_back(struct ingest_request *request);
