/* Batches: hands the events of one logged request to their sessions, leaving out retries.
 *
 * A retry is recognised in three ways: by the request's Idempotency-Key, by a TCP producer's
 * serial, or by the `dedupe_by` id of an event or step. A batch of an earlier schema version is
 * translated on the way. The memory budget is enforced after each event. */
#pragma once

#include "session/stream_state.h"

/* Reads an ENTRY_BATCH from after its type. Fails the cursor if it makes no sense. */
void batch_apply(struct sessions *all, struct cursor *entry);
