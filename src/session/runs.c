#include "session/runs.h"

#include "record/encoder.h"
#include "util/alloc.h"

/* Those of the last 64 runs, and one for all before them. This is a stored rule. */
#define SPANS_MAX 65

static struct run *next_run(const struct run *run)
{
    return run_of(tree_next(&run->in_session));
}

struct placement runs_place(const struct runs *runs, const struct gap_rule *gap, int64_t place)
{
    struct run *before = run_of(tree_floor(&runs->all, place));
    if (before && before->has_written && place < before->last_written)
        return (struct placement){.is_late = true};
    if (before && !before->has_ended && place <= before->last)
        return (struct placement){.run = before};

    struct run *after = before ? next_run(before) : run_of(tree_first(&runs->all));
    if (after && (after->has_written || gap_divides(gap, place, after->in_session.key)))
        after = NULL;
    bool is_apart = before && gap_divides(gap, before->last, place);
    if (before && !before->has_ended && !is_apart)
        return (struct placement){.run = before, .joined = after};
    return (struct placement){.run = after,
                              .break_distance =
                                  is_apart && !after ? gap_distance(gap, before->last, place) : 0};
}

/* Only SPANS_MAX spans can come before it, since further ones would have been merged. */
struct run *runs_first_open(const struct runs *runs)
{
    struct run *run = runs ? run_of(tree_first(&runs->all)) : NULL;
    while (run && run->has_ended)
        run = next_run(run);
    return run;
}

/* Keeps the totals right: -1 before a run changes, and 1 after. Unsigned arithmetic wraps. */
static void count(struct runs *runs, const struct stream *stream, const struct run *run, int sign)
{
    const struct window_rules *window = &stream->window;
    uint64_t steps = tree_count(&run->steps);
    uint64_t windows = 0;
    uint64_t copies = 1; /* in how many records one step can be */
    if (steps >= window->steps) {
        windows = (steps - window->steps) / window->stride + 1;
        copies = MIN(windows, window_copies(window));
    }
    uint64_t factor = (uint64_t)sign;
    runs->step_count += factor * steps;
    runs->unwritten_count += factor * (steps - run->overlap);
    runs->output.records += factor * (windows + (steps > 0));
    runs->output.steps += factor * copies * steps;
    runs->output.bytes += factor * copies * run->record_bytes;
}

static struct item *new_step(struct runs *runs, const struct run_setting *setting, struct run *run,
                             struct slice row, uint64_t arrived_ms)
{
    struct item *step = item_new(setting->pool, row, arrived_ms);
    step->record_bytes = (uint32_t)encoder_step_size(row, setting->stream->step_count);
    runs->step_bytes += step->size;
    run->record_bytes += step->record_bytes;
    return step;
}

static void free_step(struct runs *runs, struct pool *pool, struct run *run, struct item *step)
{
    runs->step_bytes -= step->size;
    run->record_bytes -= step->record_bytes;
    item_free(pool, step);
}

struct dropping {
    struct runs *runs;
    struct pool *pool;
    struct run *run;
};

static void drop_step(struct tree_node *node, void *context)
{
    struct dropping *dropping = context;
    free_step(dropping->runs, dropping->pool, dropping->run, item_of(node));
}

static void drop_steps(struct runs *runs, struct pool *pool, struct run *run, size_t step_count)
{
    tree_remove_first(&run->steps, step_count, drop_step, &(struct dropping){runs, pool, run});
}

void run_add_step(struct runs *runs, const struct run_setting *setting, struct run *run,
                  int64_t place, struct slice row, uint64_t arrived_ms)
{
    count(runs, setting->stream, run, -1);
    struct item *step = new_step(runs, setting, run, row, arrived_ms);
    if (place >= run->last)
        tree_append(&run->steps, &step->node, place);
    else
        tree_insert(&run->steps, &step->node, place);
    run->in_session.key = MIN(run->in_session.key, place);
    run->last = MAX(run->last, place);
    count(runs, setting->stream, run, 1);
}

struct tree_node *run_replace_step(struct runs *runs, const struct run_setting *setting,
                                   struct run *run, struct tree_node *node, struct slice row)
{
    struct item *old = item_of(node);
    count(runs, setting->stream, run, -1);
    struct item *step = new_step(runs, setting, run, row, old->arrived_ms);
    tree_replace(&run->steps, node, &step->node);
    free_step(runs, setting->pool, run, old);
    count(runs, setting->stream, run, 1);
    return &step->node;
}

void run_advance(struct runs *runs, const struct run_setting *setting, struct run *run,
                 size_t written, size_t dropped)
{
    if (written == 0)
        return;
    count(runs, setting->stream, run, -1);
    run->has_written = true;
    run->last_written = tree_at(&run->steps, written - 1)->key;
    run->overlap = (uint32_t)(written - dropped);
    drop_steps(runs, setting->pool, run, dropped);
    count(runs, setting->stream, run, 1);
}

struct run *runs_begin(struct runs *runs, int64_t place)
{
    struct run *run = alloc_zeroed(1, sizeof *run);
    run->last = place;
    list_init(&run->in_idle);
    tree_insert(&runs->all, &run->in_session, place);
    return run;
}

/* It must have no steps left. */
static void remove_run(struct runs *runs, struct run *run)
{
    tree_remove(&runs->all, &run->in_session);
    if (run->has_ended)
        tree_remove(&runs->spans, &run->in_spans);
    free(run);
}

void runs_join(struct runs *runs, const struct run_setting *setting, struct run *run,
               struct run *next)
{
    count(runs, setting->stream, run, -1);
    count(runs, setting->stream, next, -1);
    tree_append_all(&run->steps, &next->steps);
    run->record_bytes += next->record_bytes;
    run->last = next->last;
    count(runs, setting->stream, run, 1);
    remove_run(runs, next);
}

/* Makes one span of the lowest two that have no open run between them. The search is bounded, so
 * it may fail while open runs and spans alternate; it catches up as those runs end. */
static bool merge_spans(struct runs *runs)
{
    struct tree_node *node = tree_first(&runs->spans);
    for (size_t i = 0; i < SPANS_MAX; i++, node = tree_next(node)) {
        struct run *span = CONTAINER_OF(node, struct run, in_spans);
        struct run *next = next_run(span);
        if (next->has_ended) {
            span->last = span->last_written = next->last;
            remove_run(runs, next);
            return true;
        }
    }
    return false;
}

static void make_span(struct runs *runs, struct run *run)
{
    run->has_ended = run->has_written = true;
    run->last_written = run->last;
    tree_insert(&runs->spans, &run->in_spans, run->in_session.key);
}

void runs_add_span(struct runs *runs, int64_t first, int64_t last)
{
    struct run *run = runs_begin(runs, first);
    run->last = last;
    make_span(runs, run);
}

void runs_end(struct runs *runs, const struct run_setting *setting, struct run *run)
{
    size_t step_count = tree_count(&run->steps);
    run_advance(runs, setting, run, step_count, step_count);
    if (!setting->stream->order_by) {
        remove_run(runs, run);
        return;
    }
    make_span(runs, run);
    while (tree_count(&runs->spans) > SPANS_MAX && merge_spans(runs))
        continue;
}

void runs_free(struct runs *runs, struct pool *pool)
{
    for (struct run *run; runs && (run = run_of(tree_first(&runs->all)));) {
        drop_steps(runs, pool, run, tree_count(&run->steps));
        remove_run(runs, run);
    }
    free(runs);
}
