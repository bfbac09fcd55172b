/* Runs: the steps of one session in a stream with `window`, and the run that each belongs to.
 *
 * A run is a stretch of the session's order in which no neighbours are more than `close.gap` apart.
 * Runs never overlap, so they are kept sorted, and a step has to look at two at most: the one that
 * starts at or before it, and the next. It may lie inside the first, lengthen either, join both
 * into one, or begin its own. A run that has written a window keeps its start, so it is never
 * lengthened at the front, nor joined to the one before it.
 *
 * A run that has ended stays as a *span* with no steps, so that a step inside it is known to be
 * late. Beyond 64 spans, the lowest two neighbours become one. Forgetting the oldest instead would
 * let one wild timestamp make every later step late.
 *
 * This file only stores. windows.h decides when to write and when a run ends. The structs are
 * public for that file and for the dump. */
#pragma once

#include "session/item.h"
#include "session/order.h"
#include "util/list.h"

struct session;

struct run {
    struct tree_node in_session; /* its key is the place of the first step */
    int64_t last;                /* the place of the last step */
    int64_t last_written;
    bool has_written;
    bool has_ended;

    /* Items, from the start of the next window on. The first `overlap` have been written. */
    struct tree steps;
    uint32_t overlap;
    uint64_t record_bytes; /* what they take in a record */

    /* For windows.h, while it is open. */
    struct session *session;
    struct link in_idle;
    uint64_t since_ms; /* its latest step arrived then */
    bool is_queued;
    union {
        struct tree_node in_queue;
        struct tree_node in_spans; /* once it has ended */
    };
};

struct runs {
    struct tree all;
    struct tree spans;

    /* Of the steps that they hold. */
    uint64_t step_count;
    uint64_t step_bytes;
    uint64_t unwritten_count;
    /* Upper bounds on what the open runs would write if they ended now, overlap included. */
    struct {
        uint64_t records;
        uint64_t steps;
        uint64_t bytes;
    } output;
};

/* What a run's functions need of its stream. */
struct run_setting {
    struct pool *pool;
    const struct stream *stream;
};

static inline struct run *run_of(struct tree_node *in_session)
{
    return in_session ? CONTAINER_OF(in_session, struct run, in_session) : NULL;
}

static inline size_t runs_open_count(const struct runs *runs)
{
    return tree_count(&runs->all) - tree_count(&runs->spans);
}

/* Where a step belongs. It begins a run if it is not late and has neither. */
struct placement {
    bool is_late;
    struct run *run;
    struct run *joined;    /* the next run, if the step closes the gap between the two */
    double break_distance; /* from the run before, if that is more than the gap; else 0 */
};

struct placement runs_place(const struct runs *runs, const struct gap_rule *gap, int64_t place);
/* The lowest open run, or NULL, as it is for NULL. */
struct run *runs_first_open(const struct runs *runs);

/* Adds a run that has no steps yet. */
struct run *runs_begin(struct runs *runs, int64_t place);
/* Moves the steps of `next` to `run`, and frees it. */
void runs_join(struct runs *runs, const struct run_setting *setting, struct run *run,
               struct run *next);
/* Drops the run's steps, and leaves its span. Without `order_by` it leaves nothing. */
void runs_end(struct runs *runs, const struct run_setting *setting, struct run *run);
/* For a dump. */
void runs_add_span(struct runs *runs, int64_t first, int64_t last);
/* Frees the runs, open or not, and the struct. Harmless for NULL. */
void runs_free(struct runs *runs, struct pool *pool);

void run_add_step(struct runs *runs, const struct run_setting *setting, struct run *run,
                  int64_t place, struct slice row, uint64_t arrived_ms);
/* Gives a step another row, and returns its new node. */
struct tree_node *run_replace_step(struct runs *runs, const struct run_setting *setting,
                                   struct run *run, struct tree_node *node, struct slice row);
/* Notes that the first `written` steps have been written, and drops the first `dropped`. */
void run_advance(struct runs *runs, const struct run_setting *setting, struct run *run,
                 size_t written, size_t dropped);
