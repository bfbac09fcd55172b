#include "session/stream_state.h"

#include "record/encoder.h"
#include "schema/row.h"
#include "util/alloc.h"
#include "util/shares.h"

/* What sorting and encoding need for each step, beside the record itself. */
#define STEP_WORK_BYTES 32
#define PREFETCH_BYTES (32 * KIB)

struct stream_state *stream_state_new(struct sessions *all, struct stream *stream)
{
    struct stream_state *stream_state = alloc_zeroed(1, sizeof *stream_state);
    stream_state->all = all;
    stream_state->versions = alloc_bytes(sizeof(struct stream *));
    stream_state->versions[stream_state->version_count++] = stream;
    stream_state_set_stream(stream_state, stream);
    table_init(&stream_state->table);
    ids_init(&stream_state->ids);
    producers_init(&stream_state->producers);
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++)
        list_init(&stream_state->by_state[state]);
    list_init(&stream_state->by_age);
    all->stream_states = alloc_resize(all->stream_states, all->stream_state_count + 1,
                                      sizeof(struct stream_state *));
    return all->stream_states[all->stream_state_count++] = stream_state;
}

void stream_state_free(struct stream_state *stream_state)
{
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++)
        for (struct session *session; (session = stream_state_first(stream_state, state));)
            session_free(&stream_state->all->pool, session);
    table_release(&stream_state->table);
    ids_release(&stream_state->ids);
    producers_release(&stream_state->producers);
    for (size_t i = 0; i < stream_state->version_count; i++)
        stream_free(stream_state->versions[i]);
    free(stream_state->versions);
    free(stream_state);
}

void stream_state_set_stream(struct stream_state *stream_state, const struct stream *stream)
{
    stream_state->stream = stream;
    stream_state->gap = gap_rule_of(stream);
    stream_state->overhead_bytes = encoder_overhead_bytes(stream);
}

struct stream_state *stream_state_find(const struct sessions *all, struct slice name)
{
    for (size_t i = 0; i < all->stream_state_count; i++)
        if (slice_is(name, all->stream_states[i]->stream->name))
            return all->stream_states[i];
    return NULL;
}

/* What each of the session's records repeats. */
static uint64_t repeated_bytes(const struct session *session)
{
    return (uint64_t)session->key_size + session->context_size;
}

/* `sign` is 1, or -1 as unsigned arithmetic wraps. */
static void add_to_sums(struct stream_state *stream_state, const struct session *session,
                        uint64_t sign)
{
    size_t bytes = sign * session_bytes(session);
    stream_state->all->session_bytes += bytes;
    stream_state->all->resting_bytes += session->state == SESSION_RESTING ? bytes : 0;
    stream_state->stats.steps_open += sign * session->step_count;
    stream_state->record_bytes +=
        sign * (session->record_bytes + (session->gap_count + 1) * repeated_bytes(session));
    stream_state->gap_count += sign * session->gap_count;
}

void stream_state_count(struct stream_state *stream_state, const struct session *session)
{
    add_to_sums(stream_state, session, 1);
    stream_state->largest_context_bytes =
        MAX(stream_state->largest_context_bytes, session->context_size);
}

void stream_state_uncount(struct stream_state *stream_state, const struct session *session)
{
    add_to_sums(stream_state, session, UINT64_MAX);
}

/* For the step that starts at this offset in the session's steps. */
static void count_gap(struct stream_state *stream_state, struct session *session, uint32_t offset)
{
    const uint8_t *steps = session->steps;
    if (offset > 0 &&
        gap_may_part(&stream_state->gap, steps + session->last_step, steps + offset)) {
        session->gap_count++;
        stream_state->gap_count++;
        stream_state->most_gaps = MAX(stream_state->most_gaps, session->gap_count);
        stream_state->record_bytes += repeated_bytes(session);
    }
    session->last_step = offset;
}

static void recount_gaps(struct stream_state *stream_state, struct session *session)
{
    stream_state_uncount(stream_state, session);
    session->gap_count = session->last_step = 0;
    stream_state_count(stream_state, session);
    const uint8_t *at = session->steps;
    for (size_t i = 0; stream_state->gap.width.is_set && i < session->step_count; i++) {
        count_gap(stream_state, session, (uint32_t)(at - session->steps));
        at = row_skip_step(at, stream_state->stream->step_count);
    }
}

void stream_state_recount_gaps(struct stream_state *stream_state)
{
    if (!stream_state->gap.width.is_set && stream_state->gap_count == 0)
        return;
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++)
        LIST_EACH (link, &stream_state->by_state[state])
            recount_gaps(stream_state, CONTAINER_OF(link, struct session, in_state));
}

bool stream_state_part_is_too_large(const struct stream_state *stream_state, uint64_t record_bytes,
                                    uint64_t step_count)
{
    return record_bytes + step_count * STEP_WORK_BYTES >
           share_for_record(stream_state->all->memory_limit_bytes);
}

static bool lacks_context(const struct stream *stream, struct slice context)
{
    const uint8_t *at = context.data;
    for (size_t i = 0; i < stream->context_count; i++)
        if (!row_take_context_cell(&at, context.data + context.size).data &&
            !stream->context[i].has_default)
            return true;
    return false;
}

static void emit(struct stream_state *stream_state, struct session *session, size_t first,
                 size_t end, enum close_reason reason, uint32_t padding)
{
    const struct stream *stream = stream_state->stream;
    struct sessions *all = stream_state->all;
    struct sequence sequence = {
        .stream = stream,
        .key = session_key(session),
        .context = session_context(session),
        .steps = all->order.steps + first,
        .step_count = end - first,
        .padding = padding,
        .session = (int64_t)(session->id & INT64_MAX),
        .part = session->part++,
        .closed_by = reason,
        .closed_wall_ms = all->wall_ms,
        .is_incomplete = end - first < stream->close.min_steps ||
                         lacks_context(stream, session_context(session)),
    };
    stream_state->stats.recent.closed[reason]++;
    stream_state->stats.recent.incomplete += sequence.is_incomplete;
    all->sink.take(all->sink.context, &sequence);
}

/* They have long left the cache, and walking them would wait for one line after another. */
static void prefetch_steps(const struct session *session)
{
    for (size_t at = 0; at < MIN(session->steps_size, PREFETCH_BYTES); at += CACHE_LINE)
        __builtin_prefetch(session->steps + at);
}

/* A stream with audio has no order_by, and so a part with padding has no gaps. */
static void close_part(struct stream_state *stream_state, struct session *session,
                       enum close_reason reason, uint32_t padding)
{
    struct sessions *all = stream_state->all;
    size_t count = session->step_count;
    if (count == 0 && !session->has_new_context)
        return;

    prefetch_steps(session);
    order_sort(&all->order, stream_state->stream, session->steps, count);
    size_t first = 0;
    do {
        size_t end = order_find_gap(&all->order, stream_state->stream, first, count);
        emit(stream_state, session, first, end, end < count ? CLOSED_BY_GAP : reason, padding);
        first = end;
    } while (first < count);
    order_shrink(&all->order);

    stream_state_uncount(stream_state, session);
    /* A session that has filled one part is likely to fill the next, and has its first step here.
     */
    bool is_full = reason == CLOSED_BY_MAX_STEPS || reason == CLOSED_BY_MAX_BYTES;
    session_drop_steps(&stream_state->all->pool, session, is_full);
    stream_state_count(stream_state, session);
    session->has_new_context = false;
    list_remove(&session->in_age);
}

void stream_state_cut(struct stream_state *stream_state, struct session *session,
                      enum close_reason reason)
{
    close_part(stream_state, session, reason, 0);
}

static void move_to_state(struct stream_state *stream_state, struct session *session,
                          enum session_state state)
{
    if (session->state == SESSION_RESTING)
        stream_state->all->resting_bytes -= session_bytes(session);
    if (state == SESSION_RESTING)
        stream_state->all->resting_bytes += session_bytes(session);
    list_remove(&session->in_state);
    list_append(&stream_state->by_state[state], &session->in_state);
    session->state = (uint8_t)state;
}

void stream_state_rest(struct stream_state *stream_state, struct session *session)
{
    if (session->step_count > 0)
        stream_state_cut(stream_state, session, CLOSED_BY_MEMORY);
    move_to_state(stream_state, session, SESSION_RESTING);
}

static void open_part(struct stream_state *stream_state, struct session *session)
{
    if (!list_is_empty(&session->in_age))
        return;
    list_append(&stream_state->by_age, &session->in_age);
    session->opened_ms = stream_state->all->now_ms;
}

static void add_context(struct stream_state *stream_state, struct session *session,
                        struct slice context)
{
    struct sessions *all = stream_state->all;
    stream_state_uncount(stream_state, session);
    session_merge_context(session, stream_state->stream, context, &all->scratch);
    stream_state_count(stream_state, session);
    buffer_reset(&all->scratch, 64 * KIB);
    if (session->has_new_context)
        open_part(stream_state, session);
}

static void add_step(struct stream_state *stream_state, struct session *session, struct slice step)
{
    const struct close_rules *rules = &stream_state->stream->close;
    size_t record_bytes = encoder_step_size(step, stream_state->stream->step_count);
    if (session->step_count >= rules->max_steps)
        stream_state_cut(stream_state, session, CLOSED_BY_MAX_STEPS);
    else if (session->step_count > 0 && session->record_bytes + record_bytes > rules->max_bytes)
        stream_state_cut(stream_state, session, CLOSED_BY_MAX_BYTES);
    else if (session->step_count > 0 &&
             stream_state_part_is_too_large(stream_state, session->record_bytes + record_bytes,
                                            session->step_count + 1))
        stream_state_cut(stream_state, session, CLOSED_BY_MEMORY);

    if (session->step_count == 0)
        open_part(stream_state, session);
    if (step.size > session->steps_capacity - session->steps_size) {
        stream_state_uncount(stream_state, session);
        session_reserve_steps(&stream_state->all->pool, session, session->steps_size + step.size);
        stream_state_count(stream_state, session);
    }
    slice_put(session->steps + session->steps_size, step);
    if (stream_state->gap.width.is_set)
        count_gap(stream_state, session, session->steps_size);
    session->steps_size += (uint32_t)step.size;
    session->record_bytes += (uint32_t)record_bytes;
    session->step_count++;
    stream_state->stats.steps_open++;
    stream_state->record_bytes += record_bytes;
}

static void add_steps(struct stream_state *stream_state, struct session *session,
                      const struct event *event)
{
    const uint8_t *at = event->steps.data;
    for (size_t left = event->step_count; left > 0; left--) {
        const uint8_t *next = left == 1 ? event->steps.data + event->steps.size
                                        : row_skip_step(at, stream_state->stream->step_count);
        add_step(stream_state, session, slice_between(at, next));
        at = next;
    }
}

static void add_leftover_step(struct stream_state *stream_state, struct session *session)
{
    struct buffer *row = &stream_state->all->scratch;
    row->size = 0;
    leftover_take_step(session->leftover, stream_state->stream, row);
    add_step(stream_state, session, buffer_slice(row));
    buffer_reset(row, 64 * KIB);
}

static void add_samples(struct stream_state *stream_state, struct session *session,
                        const struct event *event)
{
    if (!session->leftover) {
        stream_state_uncount(stream_state, session);
        session->leftover = leftover_new(stream_state->stream);
        stream_state_count(stream_state, session);
    }
    struct slice piece = event->samples;
    while (leftover_fill(session->leftover, &piece, event->samples_are_floats))
        add_leftover_step(stream_state, session);
}

/* Makes a step of the samples that wait, if any do, and returns how many zeros that took. */
static uint32_t pad_leftover(struct stream_state *stream_state, struct session *session)
{
    if (!session->leftover || session->leftover->count == 0)
        return 0;
    uint32_t padding = leftover_pad(session->leftover, stream_state->stream);
    add_leftover_step(stream_state, session);
    return padding;
}

void stream_state_end(struct stream_state *stream_state, struct session *session,
                      enum close_reason reason)
{
    uint32_t padding = pad_leftover(stream_state, session);
    close_part(stream_state, session, session->state == SESSION_ENDING ? CLOSED_BY_END : reason,
               padding);
    table_remove(&stream_state->table, session);
    stream_state_uncount(stream_state, session);
    session_free(&stream_state->all->pool, session);
    if (stream_state->table.count == 0)
        stream_state->largest_context_bytes = stream_state->most_gaps = 0;
}

void stream_state_add_event(struct stream_state *stream_state, const struct event *event,
                            uint64_t hash)
{
    struct session *session = table_find(&stream_state->table, hash, event->key);
    if (!session) {
        if (event->step_count == 0 && event->context.size == 0 && event->samples.size == 0)
            return;
        session = session_new(&stream_state->all->pool, event->key, event->context.size,
                              stream_state->all->next_session++);
        table_insert(&stream_state->table, hash, session);
        stream_state_count(stream_state, session);
    }

    /* Context first, so that every part which this event's steps close carries it. */
    if (event->context.size > 0 && !slice_equal(event->context, session_context(session)))
        add_context(stream_state, session, event->context);
    if (event->step_count > 0)
        pad_leftover(stream_state, session); /* whole steps must not overtake earlier samples */
    add_steps(stream_state, session, event);
    if (event->samples.size > 0 && stream_state->stream->audio.feature)
        add_samples(stream_state, session, event);

    if (session->state == SESSION_ENDING)
        return;
    if (event->ends && stream_state->stream->close.grace_ms == 0) {
        stream_state_end(stream_state, session, CLOSED_BY_END);
        return;
    }
    move_to_state(stream_state, session, event->ends ? SESSION_ENDING : SESSION_ACTIVE);
    session->since_ms = stream_state->all->now_ms;
}

struct due {
    uint64_t at_ms;
    struct session *session;
    enum close_reason reason;
};

static struct due next_due(const struct stream_state *stream_state)
{
    const struct close_rules *rules = &stream_state->stream->close;
    struct due due = {.at_ms = UINT64_MAX};
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++) {
        struct session *session = stream_state_first(stream_state, state);
        uint64_t wait_ms = state == SESSION_ENDING ? rules->grace_ms : rules->idle_ms;
        if (session && session->since_ms + wait_ms < due.at_ms)
            due = (struct due){session->since_ms + wait_ms, session, CLOSED_BY_IDLE};
    }
    if (!list_is_empty(&stream_state->by_age)) {
        struct session *session = CONTAINER_OF(stream_state->by_age.next, struct session, in_age);
        if (session->opened_ms + rules->max_age_ms < due.at_ms)
            due = (struct due){session->opened_ms + rules->max_age_ms, session, CLOSED_BY_MAX_AGE};
    }
    return due;
}

uint64_t stream_state_due_ms(const struct stream_state *stream_state)
{
    return next_due(stream_state).at_ms;
}

void stream_state_expire(struct stream_state *stream_state)
{
    for (struct due due;
         (due = next_due(stream_state)).session && due.at_ms <= stream_state->all->now_ms;)
        (due.reason == CLOSED_BY_MAX_AGE ? stream_state_cut
                                         : stream_state_end)(stream_state, due.session, due.reason);
}

/* Starts fetching all that ending the next session will touch, and the header of the one after. */
static void prefetch_next(const struct stream_state *stream_state, const struct session *session)
{
    if (session->in_state.next == &stream_state->by_state[session->state])
        return;
    const struct session *next = CONTAINER_OF(session->in_state.next, struct session, in_state);
    session_prefetch(CONTAINER_OF(next->in_state.next, struct session, in_state));
    prefetch_steps(next);
    __builtin_prefetch(next->in_age.next, 1);
    __builtin_prefetch(next->in_age.previous, 1);
    table_prefetch(&stream_state->table, table_hash(&stream_state->table, session_key(next)));
}

void stream_state_end_all(struct stream_state *stream_state, enum close_reason reason)
{
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++) {
        for (struct session *session; (session = stream_state_first(stream_state, state));) {
            prefetch_next(stream_state, session);
            stream_state_end(stream_state, session, reason);
        }
    }
}
