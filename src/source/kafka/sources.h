/* Kafka topics as sources. docs/kafka-source.md is the manual.
 *
 * Each stream that has a `source` gets a thread, which runs one consumer (consumer.h). So a topic
 * that is slow, absent or stopped holds up nothing else. A reload replaces each thread's consumer.
 * The thread itself lasts until the stop, since it keeps the stream's offsets meanwhile.
 *
 *   consumer.h   the loop: read, check, store
 *   round.h      messages to one entry of the log
 *   fetcher.h    the client that fetches the messages, and tells the group how far we are
 *   probe.h      the client that asks what the topic holds now
 *   gap.h        whether that still continues what was read
 *   gap_note.h   what keeps a source stopped until a salvage
 *   lag.h        how far behind it is
 *
 * These functions belong to one thread. */
#pragma once

#include "backend/backend.h"
#include "net/request_memory.h"

struct kafka_sources;

/* Whether this build has Kafka, and librdkafka takes the options. True if there is no source. */
bool kafka_sources_check(const struct config *config, struct error *error);

/* All three must outlive the sources. */
struct kafka_sources *kafka_sources_new(struct backend *backend, struct request_memory *memory,
                                        struct metrics *metrics);
/* Starts, restarts and ends sources to match the config, which the backend must have been given
 * first. It does not wait, but no message that arrives later is read under an earlier config. */
void kafka_sources_configure(struct kafka_sources *sources, const struct config *config);
/* Waits until they have ended. The backend must keep answering meanwhile. Harmless for NULL. */
void kafka_sources_free(struct kafka_sources *sources);
