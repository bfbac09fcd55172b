/* A script: all that happens to one stream in one seeded case, in plain numbers.
 *
 * The stream's steps have `n`, which no other step has; `t`, their place; and up to three more
 * features, each of which a reload may add, drop, hold or stop holding. The context is a label.
 * Devices send the steps over a network that delays and repeats them. */
#pragma once

#include <inttypes.h>

#include "schema/sequence.h"
#include "support/array.h"
#include "support/dice.h"

#define KEYS_MAX 12
#define FEATURE_COUNT 3
#define EVENT_ROWS_MAX 8
#define LACKING (-1) /* a value or label that is not there */
#define DEFAULT_VALUE 0
#define SESSIONS_PER_RELOAD 1000000 /* each reload numbers new sessions from a multiple of this */

enum role {
    ROLE_ABSENT,
    ROLE_PLAIN,
    ROLE_HELD,
};

struct settings {
    uint64_t version;
    enum role roles[FEATURE_COUNT];
    bool is_ordered;
    int64_t gap;         /* 0 for none */
    size_t window_steps; /* 0 for no window */
    size_t stride;
    uint64_t wait_ms;
    size_t max_steps; /* these two only without a window */
    uint64_t max_bytes;
    uint64_t idle_ms;
    uint64_t grace_ms;
    bool needs_label;
    uint64_t memory_bytes;
};

/* A step, or a row that only sets held values. */
struct row {
    size_t n;
    bool is_step;
    int64_t place;
    int64_t values[FEATURE_COUNT];
};

enum id_kind {
    ID_NONE,
    ID_OF_EVENT,
    ID_OF_EACH_STEP, /* its `n`; a row that is no step has none */
};

struct sent_event {
    size_t number;
    size_t key;
    int64_t label;
    bool ends;
    enum id_kind id_kind;
    struct row rows[EVENT_ROWS_MAX];
    size_t row_count;
};

enum action_kind {
    ACTION_RELOAD,
    ACTION_BATCH,
    ACTION_TICK,
    ACTION_FLUSH,
    ACTION_EOF,
};

/* One entry of the log. */
struct action {
    enum action_kind kind;
    size_t settings; /* those that a reload brings, or under which a batch was decoded */
    ARRAY(struct sent_event) events;
    uint64_t elapsed_ms;
};

/* How a place is written as `t`. */
enum scale {
    SCALE_INT64,
    SCALE_VAST, /* an int64 so large that the distance between two may overflow */
    SCALE_FLOAT,
};

struct script {
    enum scale scale;
    ARRAY(struct settings) settings;
    ARRAY(struct action) actions; /* the first is a reload, and the last ends every session */
    size_t row_count;
    size_t event_count;
};

/* With `is_pressed`, memory is short, and nothing is sent twice, since ids may be forgotten. */
void script_make(struct script *script, uint64_t seed, bool is_pressed);
void script_release(struct script *script);

/* A record, from the engine or the model. */
struct record {
    size_t action; /* during which it was written */
    size_t key;
    int64_t session;
    uint64_t part;
    uint64_t version;
    int64_t label;
    enum close_reason closed_by;
    bool is_incomplete;
    size_t overlap;
    ARRAY(struct row) steps;
};

struct records {
    ARRAY(struct record) all;
};

void records_release(struct records *records);

/* The figures of session_stats.h, as totals. */
#define COUNTS(X) X(duplicates) X(late_steps) X(late_values) X(unwindowed_steps) X(incomplete)
#define GAUGES(X) X(sessions_open) X(steps_open) X(runs_open)

struct counts {
#define X(name) uint64_t name;
    COUNTS(X)
    GAUGES(X)
#undef X
};
