/* What every decoder takes and gives: a request's body goes in, and a batch comes out.
 *
 * A batch is one log entry with the accepted events, and the reasons why the others were rejected.
 * Everything that can be refused is refused while decoding, because later stages have no way to
 * say no. With the stream's `archive`, the entry also has each accepted or skipped event as it came
 * (sent_event.h). Decoders do no I/O and read no clock. The memory that they need is taken from the
 * request's reservation (util/budget.h).
 *
 * A decoder has three parts. A codec finds the values in the bytes, a builder makes an event of
 * them by the rules in event_rules.h, and batch_writer.h enters the outcome in the batch. */
#pragma once

#include "entry/batch.h"
#include "entry/line.h"
#include "ingest/rate_limit.h"
#include "schema/reject.h"
#include "schema/stream.h"
#include "schema/warning.h"
#include "util/budget.h"
#include "util/error.h"

/* A reply lists this many rejections, and as many warnings. */
#define BATCH_REMARKS_MAX 20
/* A sender may ask for up to this many rejections. */
#define BATCH_REJECTIONS_MAX 1000

/* What a sender is told about one event: why it was rejected, or a warning. */
struct remark {
    size_t index;
    const char *reason; /* the name of a reject_reason or a warning_reason */
    uint64_t line;      /* in CSV or a file, from 1; else 0 */
    char field[128];    /* empty if no one field is at fault */
    char message[256];
};

/* What a batch adds to the metrics, once it is stored. */
struct batch_counts {
    size_t accepted; /* and in the entry */
    size_t skipped;  /* accepted, and dropped by `skip` */
    size_t logged;   /* in the entry: `accepted`, and with `archive` also `skipped` */
    size_t rejected;
    size_t rejected_by[REJECT_REASON_COUNT];
    size_t rejected_unkept; /* left out of `rejected_lines`, which is bounded */
    uint64_t retry_after_s; /* the longest wait of a key that is over its rate */

    /* Of the accepted events. */
    size_t unknown_fields;
    size_t steps; /* rows that only set held values are none */
    size_t skipped_steps;
    size_t stepless;
    size_t largest_context_bytes;
    size_t warned;
    size_t warned_by[WARNING_REASON_COUNT];
};

/* What senders and operators are told was accepted. */
static inline size_t batch_counts_acknowledged(const struct batch_counts *counts)
{
    return counts->accepted + counts->skipped;
}

/* Whether nothing was accepted, and waiting would put that right. */
static inline bool batch_counts_are_over_rate(const struct batch_counts *counts)
{
    return batch_counts_acknowledged(counts) == 0 && counts->rejected > 0 &&
           counts->rejected == counts->rejected_by[REJECT_RATE];
}

/* What came of one body. */
struct batch {
    /* These two become the caller's. Their capacity has been taken from the reservation. */
    struct buffer entry;          /* an ENTRY_BATCH; empty if it would hold no event */
    struct buffer rejected_lines; /* as in entry/line.h, with reason, field, message and raw */
    /* So does this, if the request has a `rejections_max`: the remarks that follow the first few.
     */
    struct buffer more_rejections;

    struct batch_counts counts;
    const uint64_t *defaulted; /* for each step feature; valid until the decoder's next call */

    /* The first few. They come last, since they are large and are not cleared. */
    struct remark rejections[BATCH_REMARKS_MAX];
    struct remark warnings[BATCH_REMARKS_MAX];
};

/* A body comes with at most this many fields. */
#define GIVEN_FIELDS_MAX 16

struct decode_request {
    struct slice body; /* followed by BUFFER_PADDING readable bytes */
    struct slice key;  /* from the URL, percent-decoded; `data` is NULL if events carry their own */
    bool closes;       /* the close route: the body is empty or one object of context */
    /* Fields that come with a JSON body, such as the levels of a topic. Each event and each of its
     * steps has them in place of its own, as text. Those that the stream does not read are not
     * unknown fields, but lines keep them all. This is a name, a text, a name and so on, as
     * buffer_add_sized() writes them, and BUFFER_PADDING readable bytes follow. */
    struct slice given_fields;
    /* For a JSON body whose sender cannot be turned away. If it is empty, or is not JSON as a
     * whole, it counts as one rejected event, and the status is never DECODE_UNREADABLE. */
    bool rejects_unreadable;
    bool is_too_large;     /* with that: it is rejected unread, so its start is enough */
    bool is_unmatched;     /* its lines say that no stream had its topic (decode_unmatched.h) */
    bool exceeds_log;      /* its batch was too large for Kafka, so each event is rejected */
    const char *events_at; /* the field of the body that holds the events, or NULL */
    struct slice idempotency_key; /* `data` is NULL if there is none */
    /* If not 0, each line is one event, so that it does not matter where a flow of lines was
     * divided into bodies. A line that is longer than this is rejected unread. */
    size_t line_max_bytes;
    uint64_t first_line;    /* of a JSON body that is a piece of a file; else 0 */
    uint64_t first_index;   /* for rejected lines, if it joins a bundle (bundle.h); else 0 */
    bool is_one_event;      /* a JSON body is one event, whatever it holds */
    bool skips_all;         /* `skip` has matched context that the events get from elsewhere */
    bool keeps_rejected;    /* keep every rejected event that the reservation can pay for */
    struct origin producer; /* of a TCP Batch; `id` is NULL if there is none */
    size_t rejections_max;  /* how many to describe, if more than BATCH_REMARKS_MAX */
    int64_t received_us;
    const struct rate_limit *rate_limit; /* or NULL */
    uint64_t steady_us;                  /* the time for that */
    /* Of the line from which the event is read again, or NULL. Such a batch is never archived. */
    const struct line_head *replayed;
    struct buffer *key_found; /* with `replayed`: gets the key of an accepted or skipped event */
    /* Pays for the batch, and for large scratch space during the call. */
    struct reservation *reservation;
};

enum decode_status {
    DECODE_DONE,       /* each event was accepted or rejected */
    DECODE_UNREADABLE, /* events cannot be told apart, or the URL's key is bad; see the error */
    DECODE_NO_MEMORY,  /* the reservation was refused */
};
