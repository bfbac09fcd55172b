/* A decoder set: the decoders and metrics that one event loop uses for the streams of one config.
 *
 * It is reference-counted. The loop holds the current one, and each request holds the one under
 * which it began, so a reload disturbs no request. It belongs to its loop's thread.
 *
 * The decoders are a cache. There could be one of each kind for every loop and every stream, each
 * as large as the stream is wide. So a loop builds them as it needs them, and drops them all when
 * one more would exceed its part of the memory for decoders. */
#pragma once

#include "config/config.h"
#include "ingest/decode.h"
#include "ingest/decode_audio.h"
#include "ingest/decode_proto.h"
#include "metrics/metrics.h"

enum body_format {
    BODY_JSON,
    BODY_CSV,
    BODY_AUDIO,
    BODY_PROTO,
};

/* One stream's part of the set. */
struct stream_decoders {
    const struct stream *stream;
    struct decoder_set *decoders;
    struct stream_metrics *metrics;
    struct default_metrics **defaults; /* for each step feature; NULL for one that has no default */
    struct rate_limit *rate_limit;     /* NULL if none applies */

    /* NULL until they are built. See decoder_set_build(). */
    struct decoder *decoder;
    struct proto_decoder *proto_decoder;
};

struct decoder_set {
    const struct config *config;
    struct metrics *metrics;
    struct rate_table *rate_table; /* or NULL */
    size_t holders;
    struct scratch scratch;
    size_t decoder_bytes;
    size_t decoder_max_bytes;         /* a single decoder may be larger */
    struct stream_decoders streams[]; /* in the config's order; each is filled in on first use */
};

/* For one of `loop_count` loops. The metrics must outlive the decoder set, which holds the config.
 */
struct decoder_set *decoder_set_new(const struct config *config, struct metrics *metrics,
                                    size_t loop_count);
/* The same for senders, to whom each stream's `rate` applies. All their loops share `*rate_table`,
 * which this makes when a config first needs it. The caller frees it after the last decoder set. */
struct decoder_set *decoder_set_new_with_rates(const struct config *config, struct metrics *metrics,
                                               size_t loop_count, struct rate_table **rate_table);
struct decoder_set *decoder_set_hold(struct decoder_set *decoders);
void decoder_set_release(struct decoder_set *decoders);
/* Releases a decoder set that has been replaced. A slow request may hold it for long, so its
 * decoders go at once. */
void decoder_set_retire(struct decoder_set *decoders);

/* NULL if there is no such stream. */
struct stream_decoders *decoder_set_find(struct decoder_set *decoders, struct slice name);

/* Makes sure that the stream has its decoder for the format, until the next such call on the loop.
 */
void decoder_set_build(struct stream_decoders *stream_decoders, enum body_format format);
