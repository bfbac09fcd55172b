/* A scenario: all that a seed settles before its run starts, and the configs that follow from it.
 *
 * A step has `n`, which no other step has, `ts` and `pad`; even schema versions add `extra`. The
 * context is `label`, the number of the event that brought it. Some streams also have a held
 * `level`, which is the `n` of the row that set it. */
#pragma once

#include "config/config.h"
#include "machine.h"

#define STREAMS_MAX 2
#define DATA_DIR "/srv/data"
#define DEFAULT_VALUE (-1)
/* Every recovery parses every version, which would soon take most of the time. */
#define VERSIONS_MAX 5

struct window {
    uint64_t steps; /* or 0, for no window */
    uint64_t stride;
    uint64_t wait_ms;
};

struct rules {
    char name[4];
    bool is_ordered;
    bool has_event_ids;
    bool needs_label;
    bool has_level;
    bool is_windowed;                        /* in some version */
    struct window windows[VERSIONS_MAX + 1]; /* by version */
    bool is_archived[VERSIONS_MAX + 1];      /* likewise */
    uint64_t live_steps[VERSIONS_MAX + 1];   /* likewise; 0 for no `live` */
    uint64_t gap;                            /* or 0 */
    uint64_t min_steps;
    uint64_t max_steps;
    uint64_t idle_ms;
    uint64_t max_age_ms;
    uint64_t grace_ms;
    uint64_t shards;
    uint64_t eval_percent; /* or 0, for no splits */
    enum compression compression;
    uint64_t rotate_bytes;
    uint64_t rotate_records;
    uint64_t rotate_ms;
};

struct scenario {
    struct rules streams[STREAMS_MAX];
    size_t stream_count;
    const char *output_dir;
    uint64_t memory_bytes;
    uint64_t dedupe_window_ms;

    /* Far below a real server's, so that a short run goes through many segments and checkpoints. */
    uint64_t segment_bytes;
    uint64_t checkpoint_log_bytes;
    uint64_t slack_bytes;
    uint64_t buffer_bytes;

    struct odds odds;
    uint64_t capacity_bytes;
    uint64_t turns;
    uint64_t keys;
    uint64_t pad_bytes;
    uint64_t apply_percent; /* the lower, the further the partition lags */
    uint64_t take_percent;  /* of the files that the consumer comes across */
    uint64_t power_percent; /* of the restarts */
    uint64_t reload_odds;
    uint64_t erase_odds;
    uint64_t read_odds;
    uint64_t
        upgrade_position; /* before it, the log is written as by a release of the first rules */
};

void scenario_choose(struct scenario *scenario, struct dice *dice);
struct config *scenario_config(const struct scenario *scenario, uint64_t version);

static inline bool version_has_extra(uint64_t version)
{
    return version % 2 == 0;
}
