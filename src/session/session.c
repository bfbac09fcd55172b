#include "session/session.h"

#include "schema/row.h"
#include "util/alloc.h"

/* These decide where sessions are cut for memory, so they are part of the log's format: a release
 * with other values would not replay its predecessor's log to the same sequences. */
#define ALLOCATION_OVERHEAD 16
#define HEADER_BYTES 168 /* the struct, malloc's overhead, and a share of the table */

_Static_assert(sizeof(struct session) + ALLOCATION_OVERHEAD + 32 <= HEADER_BYTES, "count it all");

struct session *session_new(struct pool *pool, struct slice key, size_t context_room, uint64_t id)
{
    assert(key.size <= STREAM_KEY_MAX);
    struct session *session = pool_take(pool, sizeof *session + key.size + context_room);
    *session = (struct session){
        .id = id,
        .key_size = (uint16_t)key.size,
        .context_room = (uint32_t)context_room,
    };
    session->context = slice_put(session->key, key);
    list_init(&session->in_state);
    list_init(&session->in_age);
    return session;
}

static bool context_is_outside(const struct session *session)
{
    return session->context_size > session->context_room;
}

void session_free(struct pool *pool, struct session *session)
{
    list_remove(&session->in_state);
    list_remove(&session->in_age);
    if (context_is_outside(session))
        free(session->context);
    free(session->leftover);
    pool_give(pool, session->steps, session->steps_capacity);
    pool_give(pool, session, sizeof *session + session->key_size + session->context_room);
}

size_t session_bytes(const struct session *session)
{
    return HEADER_BYTES + (session->leftover ? leftover_bytes(session->leftover) : 0) +
           session->key_size + session->context_room +
           (context_is_outside(session) ? ALLOCATION_OVERHEAD + session->context_size : 0) +
           (session->steps ? ALLOCATION_OVERHEAD + session->steps_capacity : 0);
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

/* Large strides while the steps are few, since each growth of a cold session is several cache
 * misses; then two sizes for each power of two, few enough that freed blocks are soon reused. */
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
        uint8_t *steps = pool_take(pool, capacity);
        slice_put(steps, slice_of(session->steps, session->steps ? session->steps_size : 0));
        pool_give(pool, session->steps, session->steps_capacity);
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

void session_drop_steps(struct pool *pool, struct session *session, bool keeps_room)
{
    session->steps_size = session->step_count = session->record_bytes = 0;
    session->gap_count = session->last_step = 0;
    if (keeps_room && session->steps_capacity <= SESSION_KEPT_ROOM_MAX)
        return;
    pool_give(pool, session->steps, session->steps_capacity);
    session->steps = NULL;
    session->steps_capacity = 0;
}
