#include "session/session.h"

#include "schema/row.h"
#include "util/alloc.h"

/* If this fails, the count has become too low: shrink the struct, or add a version of the rules. */
_Static_assert(sizeof(struct session) <= 120, "version 1 counts 120 bytes for the struct");

struct session *session_new(struct pool *pool, struct slice key, size_t context_capacity,
                            uint64_t id)
{
    assert(key.size <= STREAM_KEY_MAX);
    struct session *session = pool_alloc(pool, sizeof *session + key.size + context_capacity);
    *session = (struct session){
        .id = id,
        .key_size = (uint16_t)key.size,
        .context_capacity = (uint32_t)context_capacity,
    };
    session->context = slice_put(session->key, key);
    list_init(&session->in_state);
    list_init(&session->in_age);
    return session;
}

static bool context_is_outside(const struct session *session)
{
    return session->context_size > session->context_capacity;
}

void session_drop_past(struct pool *pool, struct session *session)
{
    struct past *past = session_past(session);
    if (!past)
        return;
    pool_free(pool, past, sizeof *past + past->size);
    session->extras->past = NULL;
}

void session_free(struct pool *pool, struct session *session)
{
    list_remove(&session->in_state);
    list_remove(&session->in_age);
    if (context_is_outside(session))
        free(session->context);
    if (session->extras) {
        free(session->extras->partial);
        session_drop_past(pool, session);
        runs_free(session->extras->runs, pool);
        held_free(session->extras->held, pool);
        free(session->extras);
    }
    pool_free(pool, session->steps, session->steps_capacity);
    pool_free(pool, session, sizeof *session + session->key_size + session->context_capacity);
}

static size_t extras_bytes(const struct session_extras *extras, const struct session_rules *rules)
{
    const struct runs *runs = extras->runs;
    const struct held *held = extras->held;
    size_t bytes = 0;
    if (extras->partial)
        bytes +=
            rules->partial_step_bytes + (size_t)extras->partial->capacity * rules->sample_bytes;
    if (runs && runs->all.root)
        bytes += (tree_count(&runs->all) + 1) * rules->run_bytes +
                 runs->step_count * rules->item_bytes + runs->step_bytes;
    if (held)
        bytes += (held->count + 1 + held->change_count) * rules->item_bytes + held->change_bytes;
    if (extras->past)
        bytes += rules->item_bytes + extras->past->size;
    return bytes;
}

size_t session_bytes(const struct session *session, const struct session_rules *rules)
{
    size_t bytes = (size_t)rules->session_bytes + session->key_size + session->context_capacity;
    if (context_is_outside(session))
        bytes += rules->allocation_bytes + session->context_size;
    if (session->steps)
        bytes += rules->allocation_bytes + session->steps_capacity;
    return session->extras ? bytes + extras_bytes(session->extras, rules) : bytes;
}

struct session_extras *session_make_extras(struct session *session)
{
    if (!session->extras)
        session->extras = alloc_zeroed(1, sizeof *session->extras);
    return session->extras;
}

struct partial_step *session_make_partial(struct session *session, const struct stream *stream)
{
    struct session_extras *extras = session_make_extras(session);
    if (!extras->partial)
        extras->partial = partial_step_new(stream);
    return extras->partial;
}

struct runs *session_make_runs(struct session *session)
{
    struct session_extras *extras = session_make_extras(session);
    if (!extras->runs)
        extras->runs = alloc_zeroed(1, sizeof *extras->runs);
    return extras->runs;
}

void session_make_held(struct session *session, const struct stream *stream)
{
    session_make_extras(session)->held = held_new(stream);
}

void session_trim(struct pool *pool, struct session *session)
{
    struct runs *runs = session_runs(session);
    struct held *held = session_held(session);
    if (runs && !runs->all.root) {
        runs_free(runs, pool);
        runs = session->extras->runs = NULL;
    }
    if (!held || !held_may_trim(held))
        return;
    const struct run *run = runs_first_open(runs);
    if (run)
        held_trim(held, pool, run->has_written ? run->last_written : run->in_session.key);
    else
        held_trim(held, pool, held->lowest_in_part);
}

void session_set_context(struct session *session, struct slice context)
{
    if (context_is_outside(session))
        free(session->context);
    session->context_size = (uint32_t)context.size;
    session->context =
        context_is_outside(session) ? alloc_bytes(context.size) : session->key + session->key_size;
    slice_put(session->context, context);
}

void session_merge_context(struct session *session, const struct stream *stream,
                           struct slice context, struct buffer *scratch)
{
    struct slice old = session_context(session);
    const uint8_t *old_at = old.data;
    const uint8_t *new_at = context.data;
    scratch->size = 0;
    for (size_t i = 0; i < stream->context_count; i++) {
        struct slice held = row_take_context_cell(&old_at, old.data + old.size);
        struct slice given = row_take_context_cell(&new_at, context.data + context.size);
        bool keeps = !given.data || (held.data && stream->context[i].keep_first);
        row_add_context_cell(scratch, keeps ? held : given);
    }
    if (slice_equal(buffer_slice(scratch), old))
        return;
    session_set_context(session, buffer_slice(scratch));
    session->has_new_context = true;
}

/* The capacity for `size` bytes of steps. A small buffer grows in large jumps, because each move
 * costs several cache misses. From 1 KiB on there are two sizes for each power of two, few
 * enough that freed blocks are soon reused. Capacity is counted as memory, so this is one of the
 * rules that session_rules.h is about. */
static size_t size_class(size_t size)
{
    if (size <= 256)
        return size <= 64 ? 64 : 256;
    size_t power = (size_t)1 << (63 - __builtin_clzll(size - 1));
    return power >= KIB && size <= power + power / 2 ? power + power / 2 : 2 * power;
}

void session_reserve_steps(struct pool *pool, struct session *session, size_t size)
{
    size_t capacity = size_class(size);
    assert(capacity <= UINT32_MAX);
    if (capacity <= session->steps_capacity)
        return;
    if (session->steps_capacity > POOL_BLOCK_MAX) {
        session->steps = alloc_resize(session->steps, capacity, 1);
    } else {
        uint8_t *steps = pool_alloc(pool, capacity);
        slice_put(steps, slice_of(session->steps, session->steps ? session->steps_size : 0));
        pool_free(pool, session->steps, session->steps_capacity);
        session->steps = steps;
    }
    session->steps_capacity = (uint32_t)capacity;
}

void session_set_steps(struct pool *pool, struct session *session, struct slice steps)
{
    if (steps.size == 0)
        return;
    session_reserve_steps(pool, session, steps.size);
    slice_put(session->steps, steps);
    session->steps_size = (uint32_t)steps.size;
}

void session_drop_steps(struct pool *pool, struct session *session, bool keeps_capacity)
{
    session->steps_size = session->step_count = session->record_bytes = 0;
    session->gap_count = session->last_step = 0;
    if (keeps_capacity)
        return;
    pool_free(pool, session->steps, session->steps_capacity);
    session->steps = NULL;
    session->steps_capacity = 0;
}
