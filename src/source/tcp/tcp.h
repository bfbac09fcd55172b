/* The protocol of proto/ingest.proto, as a connection's: a Hello, then Batches in a pipeline.
 *
 * Each Batch is decoded and submitted as it arrives, and its Reply waits for the store, which
 * answers in order. So does a Failure: it follows the Replies to all that came before it. When the
 * pipeline is full, or memory is short while it holds some, the connection stops reading. */
#pragma once

#include "net/connection.h"

extern const struct protocol tcp_protocol;
