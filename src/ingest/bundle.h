/* An ingest bundle: many bodies in one submission, for a source that answers no sender. Each body
 * is decoded as a request of its own, and then joins the sum. entry/bundle.h has the format.
 *
 *   1. ingest_bundle_add(), for each body. All are for one stream's decoders and one reservation.
 *   2. ingest_bundle_finish(), and the source adds its offsets to the entry and submits it.
 *   3. ingest_request_count() on `sum`, if it was stored.
 *   4. ingest_bundle_release(), whatever the outcome. */
#pragma once

#include "entry/bundle.h"
#include "ingest/request.h"

/* It starts zeroed, and can be used again once it is released. */
struct ingest_bundle {
    struct ingest_request sum;
    struct bundle_writer writer;
};

/* The body must be one that `rejects_unreadable`. Unless this returns INGEST_READY, the bundle is
 * as it was. It sets the body's memory policy: a body is rejected for lack of memory only by an
 * empty bundle, since earlier ones share its reservation. */
enum ingest_status ingest_bundle_add(struct ingest_bundle *bundle, struct intake *intake,
                                     struct ingest_body *body, struct error *error);

static inline size_t ingest_bundle_bytes(const struct ingest_bundle *bundle)
{
    return bundle->sum.submission.entry.size + bundle->sum.submission.rejected_lines.size;
}

/* The bundle may be empty. */
struct submission *ingest_bundle_finish(struct ingest_bundle *bundle,
                                        struct stream_decoders *stream_decoders,
                                        struct reservation *reservation);
void ingest_bundle_release(struct ingest_bundle *bundle);
