/* A catalog: all that one event loop derives from one config.
 *
 * It is counted: the loop holds the current one, and each request holds the one under which it
 * began, so replacing it disturbs no request. It belongs to its loop's thread. */
#pragma once

#include "config/config.h"
#include "decode/audio.h"
#include "decode/chunk.h"
#include "decode/decode.h"
#include "metrics/metrics.h"

/* One stream, as one loop feeds it. */
struct feed {
    const struct stream *stream;
    struct decoder *decoder;
    struct audio_decoder *audio_decoder; /* NULL if the stream takes no audio */
    struct chunk_decoder *chunk_decoder;
    struct stream_metrics *metrics;
    struct default_metrics **defaults; /* for each step feature; NULL for one that has no default */
    /* Shared by all loops: no rejection is reported before this time, by clock_steady_us(). */
    _Atomic uint64_t *quiet_until_us;
};

struct catalog {
    const struct config *config;
    struct metrics *metrics;
    _Atomic uint64_t *quiet_until_us;
    size_t holders;
    struct feed feeds[]; /* in the config's order; each is filled in on first use */
};

/* `quiet_until_us` has one item for each stream. It and the metrics must outlive the catalog,
 * which holds the config. */
struct catalog *catalog_new(const struct config *config, struct metrics *metrics,
                            _Atomic uint64_t *quiet_until_us);
struct catalog *catalog_hold(struct catalog *catalog);
void catalog_release(struct catalog *catalog);

/* NULL if there is no such stream. */
struct feed *catalog_find(struct catalog *catalog, struct slice name);
