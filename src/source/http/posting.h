/* Posting: what the routes that take events share. A body is decoded, submitted as one entry, and
 * answered when the store says what became of it.
 *
 * Before such a route is called, its stream has been found and the sender let in (routes.h), so
 * `exchange->posting.feed` is set. The route calls posting_begin(), reads what else it wants of the
 * head, and sets `take_body` to a function that calls posting_submit(). */
#pragma once

#include "source/http/exchange.h"

/* Reads the Idempotency-Key and, if `has_key`, the session's key from the second capture. Replies
 * if that is bad, or if the intake is refusing events. */
bool posting_begin(struct exchange *exchange, const struct request *request, bool has_key);

/* Turns a body into a batch, as decode_json() does. It may add to the request first. */
typedef enum decode_status posting_decoder(struct exchange *exchange,
                                           struct decode_request *request, struct batch *batch,
                                           struct error *error);

/* Sees to the reply, whatever happens. */
void posting_submit(struct exchange *exchange, struct slice body, posting_decoder *decode);
