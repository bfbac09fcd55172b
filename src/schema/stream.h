/* A stream: its schema, and the rules for its sessions and files. The config makes one; it never
 * changes afterwards, so any thread may read it. */
#pragma once

#include "schema/access.h"
#include "schema/csv_rules.h"
#include "schema/feature.h"

#define STREAM_KEY_MAX 256
#define STREAM_SHARDS_MAX 1024

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
};

/* What becomes of an event that adds no step, ends no session, and has an undeclared field. */
enum stepless {
    STEPLESS_WARN,
    STEPLESS_REJECT,
    STEPLESS_ALLOW,
};

/* One key of `close.when` or `skip`. */
struct match_rule {
    char *name; /* a declared scalar feature, or else a field of the event */
    char **values;
    size_t value_count;
};

struct match_rules {
    struct match_rule *items;
    size_t count;
};

/* The rule that has this name, or NULL. */
const struct match_rule *match_rules_find(const struct match_rules *rules, struct slice name);

struct close_rules {
    uint64_t idle_ms;
    uint64_t max_steps; /* at most 2^31 */
    uint64_t max_bytes; /* at most 1 GiB */
    uint64_t max_age_ms;
    uint64_t min_steps;
    uint64_t grace_ms;
    struct bound gap; /* in the terms of the `order_by` feature */
    struct match_rules when;
};

/* All are 0 in a stream without `window`. */
struct window_rules {
    uint64_t steps;
    uint64_t stride;  /* from 1 to `steps` */
    uint64_t wait_ms; /* 0 without `order_by` */
};

/* In how many windows one step can be. */
static inline uint64_t window_copies(const struct window_rules *window)
{
    return (window->steps + window->stride - 1) / window->stride;
}

struct rotation {
    uint64_t max_bytes;
    uint64_t max_records; /* UINT64_MAX if there is no such rule */
    uint64_t max_age_ms;
};

struct split {
    char *name;
    uint64_t percent;
};

struct output_rules {
    uint64_t shards;
    enum compression compression;
    bool is_flat; /* records are tf.train.Example */
    struct rotation rotate;
    struct split *splits; /* sorted by name; the percentages add up to 100 */
    size_t split_count;
};

/* How many files may be open at once: each shard has one for each split and one for _incomplete. */
static inline size_t output_rules_open_files(const struct output_rules *rules)
{
    return rules->shards * (MAX(rules->split_count, 1) + 1);
}

struct audio {
    const struct feature *feature; /* one of `steps`; NULL if the stream takes no audio */
    uint64_t sample_rate;
    uint64_t channels;
    bool converts; /* whole files; this acts before the log, so a stored stream never has it */
};

/* In steps of each session key. Both are 0 in a stream without `rate`. */
struct rate {
    uint64_t per_second;
    uint64_t burst;
};

struct stream {
    char *name;
    uint64_t version;

    /* Named by `session_key`: a scalar string or int64. Even if the config declares it under
     * `context`, it is here and not there. */
    struct feature key;
    /* Each sorted bytewise by name, as in a record. There is at least one step feature. */
    struct feature *context;
    size_t context_count;
    struct feature *steps;
    size_t step_count;
    size_t held_count;              /* how many of `steps` are held */
    const struct feature *order_by; /* one of `steps`, or NULL */

    char *dedupe_by; /* a declared scalar feature, or else a field of the event; or NULL */
    uint64_t dedupe_window_ms;

    struct match_rules skip;
    bool reject_unknown;
    char *steps_at;
    struct audio audio;
    struct csv_rules csv;
    struct window_rules window;
    struct close_rules close;
    struct output_rules output;
    uint64_t live_steps; /* 0 in a stream without `live` */

    /* All of the above as YAML that config_parse_stream() reads back: what the log stores. The
     * environment is already filled in, and nothing about access is in it. */
    char *source;
    char *doubt; /* the first one (config/doubts.h), or NULL */

    /* These act before the log, so `source` leaves them out. */
    struct access access;
    enum stepless stepless;
    bool archive;
    struct rate rate;
};

static inline bool stream_has_window(const struct stream *stream)
{
    return stream->window.steps > 0;
}

static inline bool stream_has_rate(const struct stream *stream)
{
    return stream->rate.per_second > 0;
}

/* How long a session that was told to end still takes events. */
static inline uint64_t stream_ending_ms(const struct stream *stream)
{
    return MAX(stream->close.grace_ms, stream->window.wait_ms);
}

/* Whether both have the same `order_by`, or neither has one. */
bool stream_orders_alike(const struct stream *a, const struct stream *b);

/* The context or step feature of that name, or NULL. */
const struct feature *stream_find_feature(const struct stream *stream, const char *name);
const struct feature *stream_find_key_or_feature(const struct stream *stream, const char *name);
/* The same within a stream's context alone, or its steps. */
const struct feature *features_find(const struct feature *features, size_t count,
                                    struct slice name);
/* Has `stream` use the earlier version's copy of each default that is unchanged, so that a long
 * history of a large default takes its memory once. `earlier` must not be freed while `stream` is
 * in use. */
void stream_share_defaults(struct stream *stream, const struct stream *earlier);
void stream_free(struct stream *stream);
