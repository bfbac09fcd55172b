/* Decoding an MQTT message whose topic matches no stream. batch.h has the contract, but every event
 * is rejected, unread.
 *
 * Each event gets a line of its own with the topic among its fields, so a replay can take it once a
 * stream has that topic. The tokens of all streams are hidden. */
#pragma once

#include "config/config.h"
#include "ingest/batch.h"

/* The batch has only `rejected_lines`, which are best effort, so this cannot fail. */
void decode_unmatched(const struct config *config, struct decode_request request,
                      struct batch *batch);
