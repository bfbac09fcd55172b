/* A consumer: reads one stream's topic into the log, each message once.
 *
 * It works in rounds, and has one under way at a time:
 *
 *   1. Read. Messages are decoded into a bundle (round.h) until that is full, or a moment has
 *      passed.
 *   2. Check. A topic can be made anew between two fetches, and librdkafka would read on in the new
 *      one without a word. So it asks the brokers whether they still have a message of an earlier
 *      round (gap.h). Since it asks after reading, the answer covers all that was read.
 *   3. Store. The events and the offsets that follow them are one entry of the log.
 *
 * Any failure is handled alike: the round is dropped, the fetcher is closed, and reading starts
 * again at the stored offsets, as it would after a crash. That is also right after a sync whose
 * outcome is unknown. The log is cut back before it takes another entry, and if the process dies
 * before that, the entry comes back whole with its offsets.
 *
 * Memory. All sources together take a quarter of the budget for requests, as if they were idle
 * connections, and size librdkafka's queues to stay within it. A bundle is paid for like a request.
 *
 * It belongs to one thread, and blocks for the brokers and the disk. */
#pragma once

#include "backend/backend.h"
#include "net/request_memory.h"

/* What a stream's consumers have in common, from one config to the next. */
struct consumer_setting {
    struct backend *backend;
    struct request_memory *memory;
    struct metrics *metrics;
    char *stream;
    const _Atomic bool *is_interrupted; /* once this is set, nothing more is read */
    struct offset_table offsets;        /* all that the stream has stored; it starts empty */
};

struct consumer;

/* NULL if the stream has no source in this config. Both arguments must outlive it. */
struct consumer *consumer_new(struct consumer_setting *setting, const struct config *config);
/* Harmless for NULL. */
void consumer_free(struct consumer *consumer);

/* Does one round, or tries to. Failures go to the log and the metrics. Returns when to call it
 * again, by clock_steady_us(). */
uint64_t consumer_step(struct consumer *consumer);
