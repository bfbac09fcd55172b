/* Batches: a request's events to their sessions, without the ones that are retries. */
#pragma once

#include "session/stream_state.h"

/* Reads an ENTRY_BATCH from after its type. Fails the cursor if it makes no sense. */
void batch_apply(struct sessions *all, struct cursor *entry);
