/* The TCP source, which speaks proto/ingest.proto: a Hello, then Batches in a pipeline.
 *
 * Each Batch is decoded and submitted as it arrives. Its Reply waits for the backend, which answers
 * in order. A Failure is also sent in order, after the Replies to all that came before it. The
 * connection stops reading when the pipeline is full, or when memory is short and Batches in flight
 * will give some back. */
#pragma once

#include "net/connection.h"

extern const struct protocol tcp_protocol;
