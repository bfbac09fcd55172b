#include "session/held.h"

#include "schema/row.h"
#include "util/alloc.h"

/* By how much the three lengths around a payload can grow with it. */
#define LENGTHS_BYTES 12

#define EACH_STEP_FEATURE(feature, stream)                                                         \
    for (const struct feature *feature = (stream)->steps;                                          \
         (feature) < (stream)->steps + (stream)->step_count; (feature)++)

void held_note_size(struct held *held, struct held_history *history, size_t size)
{
    if (size <= history->largest_bytes)
        return;
    held->growth_bytes += size - history->largest_bytes;
    history->largest_bytes = (uint32_t)size;
}

struct held *held_new(const struct stream *stream)
{
    struct held *held =
        alloc_zeroed(1, sizeof *held + stream->held_count * sizeof(struct held_history));
    held->lowest_in_part = INT64_MAX;
    held->growth_bytes = stream->held_count * LENGTHS_BYTES;
    EACH_STEP_FEATURE (feature, stream)
        if (feature->is_held)
            held_note_size(held, &held->histories[held->count++], feature->default_payload.size);
    return held;
}

static void drop_change(struct held *held, struct pool *pool, struct held_history *history,
                        struct tree_node *node)
{
    tree_remove(&history->changes, node);
    held->change_count--;
    held->change_bytes -= item_of(node)->size;
    item_free(pool, item_of(node));
}

void held_free(struct held *held, struct pool *pool)
{
    for (size_t i = 0; held && i < held->count; i++)
        for (struct tree_node *node; (node = tree_first(&held->histories[i].changes));)
            drop_change(held, pool, &held->histories[i], node);
    free(held);
}

void held_set(struct held *held, struct pool *pool, struct held_history *history, int64_t place,
              struct slice value)
{
    struct tree_node *earlier = tree_floor(&history->changes, place);
    if (earlier && earlier->key == place)
        drop_change(held, pool, history, earlier);
    tree_insert(&history->changes, &item_new(pool, value, 0)->node, place);
    held->change_count++;
    held->change_bytes += value.size;
    held_note_size(held, history, value.size);
}

bool held_row_is_step(const struct stream *stream, const uint8_t *row)
{
    EACH_STEP_FEATURE (feature, stream)
        if (row_is_lacking(row_take_cell(&row)) && !feature->is_held)
            return false;
    return true;
}

static bool is_forgotten(const struct held_history *history, int64_t place)
{
    return history->has_forgotten && !tree_floor(&history->changes, place);
}

enum held_row held_take_row(struct held *held, struct pool *pool, const struct stream *stream,
                            const uint8_t *row, int64_t place, uint64_t *late_count)
{
    bool is_behind = stream->order_by && held->has_written && place <= held->highest_written;
    bool is_step = true;
    bool is_late = false;
    struct held_history *next = held->histories;
    EACH_STEP_FEATURE (feature, stream) {
        struct slice cell = row_take_cell(&row);
        if (!feature->is_held) {
            is_step &= !row_is_lacking(cell);
            continue;
        }
        struct held_history *history = next++;
        bool is_too_old = is_forgotten(history, place);
        if (row_is_lacking(cell)) {
            is_late |= is_too_old;
            continue;
        }
        *late_count += is_behind || is_too_old;
        /* A forgotten change may lie after it, so it would be wrong for the steps that follow. */
        if (!is_too_old)
            held_set(held, pool, history, place, cell);
    }
    return !is_step ? HELD_NO_STEP : is_late ? HELD_LATE_STEP : HELD_STEP;
}

static struct slice value_at(const struct held_history *history, const struct feature *feature,
                             int64_t place)
{
    struct tree_node *change = tree_floor(&history->changes, place);
    return change ? item_bytes(item_of(change)) : buffer_slice(&feature->default_payload);
}

void held_fill(const struct held *held, const struct stream *stream, const uint8_t *step,
               int64_t place, struct buffer *to)
{
    const struct held_history *history = held->histories;
    EACH_STEP_FEATURE (feature, stream) {
        struct slice cell = row_take_cell(&step);
        bool lacks = feature->is_held && row_is_lacking(cell);
        buffer_add_sized(to, lacks ? value_at(history, feature, place) : cell);
        history += feature->is_held;
    }
}

void held_trim(struct held *held, struct pool *pool, int64_t lowest_open)
{
    for (size_t i = 0; i < held->count; i++) {
        struct held_history *history = &held->histories[i];
        for (const struct tree_node *kept;
             (kept = tree_at(&history->changes, HELD_EARLIER_CHANGES + 1)) &&
             kept->key <= lowest_open;) {
            drop_change(held, pool, history, tree_first(&history->changes));
            history->has_forgotten = true;
        }
    }
}

/* The history of the feature of this name, or NULL if the stream does not hold one. */
static struct held_history *find_history(struct held *held, const struct stream *stream,
                                         const char *name)
{
    struct held_history *history = held->histories;
    EACH_STEP_FEATURE (feature, stream) {
        if (feature->is_held && strcmp(feature->name, name) == 0)
            return history;
        history += feature->is_held;
    }
    return NULL;
}

/* It moves the changes one by one, so that they are never held twice. */
static void move_history(struct held *from, struct held_history *old, struct held *to,
                         struct held_history *history, struct pool *pool, bool keeps_places)
{
    history->has_forgotten = old->has_forgotten && keeps_places;
    for (struct tree_node *node; (node = tree_first(&old->changes));) {
        held_set(to, pool, history, keeps_places ? node->key : INT64_MIN,
                 item_bytes(item_of(node)));
        drop_change(from, pool, old, node);
    }
}

struct held *held_translate(struct held *held, struct pool *pool, const struct stream *from,
                            const struct stream *to)
{
    struct held *moved = to->held_count > 0 ? held_new(to) : NULL;
    bool keeps_places = stream_orders_alike(from, to);
    if (moved && keeps_places) {
        moved->lowest_in_part = held->lowest_in_part;
        moved->highest_written = held->highest_written;
        moved->has_written = held->has_written;
    }
    EACH_STEP_FEATURE (feature, from) {
        struct held_history *history =
            moved && feature->is_held ? find_history(moved, to, feature->name) : NULL;
        if (history)
            move_history(held, find_history(held, from, feature->name), moved, history, pool,
                         keeps_places);
    }
    held_free(held, pool);
    return moved;
}
