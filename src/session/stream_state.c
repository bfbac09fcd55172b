#include "session/stream_state.h"

#include "record/encoder.h"
#include "schema/row.h"
#include "util/alloc.h"

#define PREFETCH_BYTES (32 * KIB)

struct stream_state *stream_state_new(struct sessions *all, struct stream *stream)
{
    struct stream_state *state = alloc_zeroed(1, sizeof *state);
    state->all = all;
    state->versions = alloc_bytes(sizeof(struct stream *));
    state->versions[state->version_count++] = stream;
    stream_state_set_stream(state, stream);
    table_init(&state->table);
    ids_init(&state->ids);
    producers_init(&state->producers);
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++)
        list_init(&state->by_phase[phase]);
    list_init(&state->by_age);
    all->streams = alloc_resize(all->streams, all->stream_count + 1, sizeof(struct stream_state *));
    return all->streams[all->stream_count++] = state;
}

void stream_state_free(struct stream_state *state)
{
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++)
        for (struct session *session; (session = stream_state_first(state, phase));)
            session_free(&state->all->pool, session);
    table_release(&state->table);
    ids_release(&state->ids);
    producers_release(&state->producers);
    for (size_t i = 0; i < state->version_count; i++)
        stream_free(state->versions[i]);
    free(state->versions);
    free(state);
}

void stream_state_set_stream(struct stream_state *state, const struct stream *stream)
{
    state->stream = stream;
    state->gap = gap_rule_of(stream);
    state->overhead_bytes = encoder_overhead_bytes(stream);
}

struct stream_state *stream_state_find(const struct sessions *all, struct slice name)
{
    for (size_t i = 0; i < all->stream_count; i++)
        if (slice_is(name, all->streams[i]->stream->name))
            return all->streams[i];
    return NULL;
}

/* What each of the session's records repeats. */
static uint64_t repeated_bytes(const struct session *session)
{
    return (uint64_t)session->key_size + session->context_size;
}

/* `sign` is 1 to add, or UINT64_MAX to subtract, since unsigned arithmetic wraps. */
static void add_to_sums(struct stream_state *state, const struct session *session, uint64_t sign)
{
    size_t bytes = sign * session_bytes(session, &state->all->rules);
    state->all->session_bytes += bytes;
    state->all->resting_bytes += session->phase == SESSION_RESTING ? bytes : 0;
    state->stats.steps_open += sign * session->step_count;
    state->record_bytes +=
        sign * (session->record_bytes + (session->gap_count + 1) * repeated_bytes(session));
    state->gap_count += sign * session->gap_count;
}

void stream_state_count(struct stream_state *state, const struct session *session)
{
    add_to_sums(state, session, 1);
    state->largest_context_bytes = MAX(state->largest_context_bytes, session->context_size);
}

void stream_state_uncount(struct stream_state *state, const struct session *session)
{
    add_to_sums(state, session, UINT64_MAX);
}

/* Counts a gap if there may be one between the step at `offset` and the one before it. */
static void count_gap(struct stream_state *state, struct session *session, uint32_t offset)
{
    const uint8_t *steps = session->steps;
    if (offset > 0 && gap_may_part(&state->gap, steps + session->last_step, steps + offset)) {
        session->gap_count++;
        state->gap_count++;
        state->most_gaps = MAX(state->most_gaps, session->gap_count);
        state->record_bytes += repeated_bytes(session);
    }
    session->last_step = offset;
}

static void recount_gaps(struct stream_state *state, struct session *session)
{
    stream_state_uncount(state, session);
    session->gap_count = session->last_step = 0;
    stream_state_count(state, session);
    const uint8_t *at = session->steps;
    for (size_t i = 0; state->gap.width.is_set && i < session->step_count; i++) {
        count_gap(state, session, (uint32_t)(at - session->steps));
        at = row_skip_step(at, state->stream->step_count);
    }
}

void stream_state_recount_gaps(struct stream_state *state)
{
    if (!state->gap.width.is_set && state->gap_count == 0)
        return;
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++)
        LIST_EACH (link, &state->by_phase[phase])
            recount_gaps(state, CONTAINER_OF(link, struct session, in_state));
}

bool stream_state_part_is_too_large(const struct stream_state *state, uint64_t record_bytes,
                                    uint64_t step_count)
{
    return record_bytes + step_count * state->all->rules.step_work_bytes >
           state->all->record_max_bytes;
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

static void emit(struct stream_state *state, struct session *session, size_t first, size_t end,
                 enum close_reason reason, uint32_t padding)
{
    const struct stream *stream = state->stream;
    struct sessions *all = state->all;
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
    state->stats.recent.closed[reason]++;
    state->stats.recent.incomplete += sequence.is_incomplete;
    all->sink.take(all->sink.context, &sequence);
}

/* By the time a part closes its steps have left the cache, and each line would be a miss. */
static void prefetch_steps(const struct session *session)
{
    for (size_t at = 0; at < MIN(session->steps_size, PREFETCH_BYTES); at += CACHE_LINE)
        __builtin_prefetch(session->steps + at);
}

/* Sorts the open part, and emits a sequence for each stretch between gaps. Only audio has
 * `padding`, and audio has no gaps, so the padding goes to just one sequence. */
static void close_part(struct stream_state *state, struct session *session,
                       enum close_reason reason, uint32_t padding)
{
    struct sessions *all = state->all;
    size_t count = session->step_count;
    if (count == 0 && !session->has_new_context)
        return;

    prefetch_steps(session);
    order_sort(&all->order, state->stream, session->steps, count);
    size_t first = 0;
    do {
        size_t end = order_find_gap(&all->order, state->stream, first, count);
        emit(state, session, first, end, end < count ? CLOSED_BY_GAP : reason, padding);
        first = end;
    } while (first < count);
    order_shrink(&all->order);

    stream_state_uncount(state, session);
    /* A session that has filled one part is likely to fill the next, so it keeps its buffer. */
    bool is_full = reason == CLOSED_BY_MAX_STEPS || reason == CLOSED_BY_MAX_BYTES;
    session_drop_steps(&all->pool, session,
                       is_full && session->steps_capacity <= all->rules.kept_capacity_max);
    stream_state_count(state, session);
    session->has_new_context = false;
    list_remove(&session->in_age);
}

void stream_state_cut(struct stream_state *state, struct session *session, enum close_reason reason)
{
    close_part(state, session, reason, 0);
}

static void move_to_phase(struct stream_state *state, struct session *session,
                          enum session_phase phase)
{
    if (session->phase == SESSION_RESTING)
        state->all->resting_bytes -= session_bytes(session, &state->all->rules);
    if (phase == SESSION_RESTING)
        state->all->resting_bytes += session_bytes(session, &state->all->rules);
    list_remove(&session->in_state);
    list_append(&state->by_phase[phase], &session->in_state);
    session->phase = (uint8_t)phase;
}

void stream_state_rest(struct stream_state *state, struct session *session)
{
    if (session->step_count > 0)
        stream_state_cut(state, session, CLOSED_BY_MEMORY);
    move_to_phase(state, session, SESSION_RESTING);
}

static void open_part(struct stream_state *state, struct session *session)
{
    if (!list_is_empty(&session->in_age))
        return;
    list_append(&state->by_age, &session->in_age);
    session->opened_ms = state->all->now_ms;
}

static void add_context(struct stream_state *state, struct session *session, struct slice context)
{
    struct sessions *all = state->all;
    stream_state_uncount(state, session);
    session_merge_context(session, state->stream, context, &all->scratch);
    stream_state_count(state, session);
    buffer_reset(&all->scratch, 64 * KIB);
    if (session->has_new_context)
        open_part(state, session);
}

static void add_step(struct stream_state *state, struct session *session, struct slice step)
{
    const struct close_rules *rules = &state->stream->close;
    size_t record_bytes = encoder_step_size(step, state->stream->step_count);
    if (session->step_count >= rules->max_steps)
        stream_state_cut(state, session, CLOSED_BY_MAX_STEPS);
    else if (session->step_count > 0 && session->record_bytes + record_bytes > rules->max_bytes)
        stream_state_cut(state, session, CLOSED_BY_MAX_BYTES);
    else if (session->step_count > 0 &&
             stream_state_part_is_too_large(state, session->record_bytes + record_bytes,
                                            session->step_count + 1))
        stream_state_cut(state, session, CLOSED_BY_MEMORY);

    if (session->step_count == 0)
        open_part(state, session);
    if (step.size > session->steps_capacity - session->steps_size) {
        stream_state_uncount(state, session);
        session_reserve_steps(&state->all->pool, session, session->steps_size + step.size);
        stream_state_count(state, session);
    }
    slice_put(session->steps + session->steps_size, step);
    if (state->gap.width.is_set)
        count_gap(state, session, session->steps_size);
    session->steps_size += (uint32_t)step.size;
    session->record_bytes += (uint32_t)record_bytes;
    session->step_count++;
    state->stats.steps_open++;
    state->record_bytes += record_bytes;
}

static void add_steps(struct stream_state *state, struct session *session,
                      const struct event *event)
{
    const uint8_t *at = event->steps.data;
    for (size_t left = event->step_count; left > 0; left--) {
        const uint8_t *next = left == 1 ? event->steps.data + event->steps.size
                                        : row_skip_step(at, state->stream->step_count);
        add_step(state, session, slice_between(at, next));
        at = next;
    }
}

static void add_partial_step(struct stream_state *state, struct session *session)
{
    struct buffer *row = &state->all->scratch;
    row->size = 0;
    partial_step_take(session->partial, state->stream, row);
    add_step(state, session, buffer_slice(row));
    buffer_reset(row, 64 * KIB);
}

static void add_samples(struct stream_state *state, struct session *session,
                        const struct event *event)
{
    if (!session->partial) {
        stream_state_uncount(state, session);
        session->partial = partial_step_new(state->stream);
        stream_state_count(state, session);
    }
    struct slice piece = event->samples;
    while (partial_step_fill(session->partial, &piece, event->samples_are_floats))
        add_partial_step(state, session);
}

/* Completes the partial step with zeros, if there is one, and returns how many it added. */
static uint32_t pad_partial_step(struct stream_state *state, struct session *session)
{
    if (!session->partial || session->partial->count == 0)
        return 0;
    uint32_t padding = partial_step_pad(session->partial, state->stream);
    add_partial_step(state, session);
    return padding;
}

void stream_state_end(struct stream_state *state, struct session *session, enum close_reason reason)
{
    uint32_t padding = pad_partial_step(state, session);
    close_part(state, session, session->phase == SESSION_ENDING ? CLOSED_BY_END : reason, padding);
    table_remove(&state->table, session);
    stream_state_uncount(state, session);
    session_free(&state->all->pool, session);
    if (state->table.count == 0)
        state->largest_context_bytes = state->most_gaps = 0;
}

void stream_state_add_event(struct stream_state *state, const struct event *event, uint64_t hash)
{
    struct session *session = table_find(&state->table, hash, event->key);
    if (!session) {
        if (event->step_count == 0 && event->context.size == 0 && event->samples.size == 0)
            return;
        session = session_new(&state->all->pool, event->key, event->context.size,
                              state->all->next_session++);
        table_insert(&state->table, hash, session);
        stream_state_count(state, session);
    }

    /* Context first, so that every part which this event's steps close carries it. */
    if (event->context.size > 0 && !slice_equal(event->context, session_context(session)))
        add_context(state, session, event->context);
    if (event->step_count > 0)
        pad_partial_step(state, session); /* whole steps must not overtake earlier samples */
    add_steps(state, session, event);
    if (event->samples.size > 0 && state->stream->audio.feature)
        add_samples(state, session, event);

    if (session->phase == SESSION_ENDING)
        return;
    if (event->ends && state->stream->close.grace_ms == 0) {
        stream_state_end(state, session, CLOSED_BY_END);
        return;
    }
    move_to_phase(state, session, event->ends ? SESSION_ENDING : SESSION_ACTIVE);
    session->since_ms = state->all->now_ms;
}

struct due {
    uint64_t at_ms;
    struct session *session;
    enum close_reason reason;
};

static struct due next_due(const struct stream_state *state)
{
    const struct close_rules *rules = &state->stream->close;
    struct due due = {.at_ms = UINT64_MAX};
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++) {
        struct session *session = stream_state_first(state, phase);
        uint64_t wait_ms = phase == SESSION_ENDING ? rules->grace_ms : rules->idle_ms;
        if (session && session->since_ms + wait_ms < due.at_ms)
            due = (struct due){session->since_ms + wait_ms, session, CLOSED_BY_IDLE};
    }
    if (!list_is_empty(&state->by_age)) {
        struct session *session = CONTAINER_OF(state->by_age.next, struct session, in_age);
        if (session->opened_ms + rules->max_age_ms < due.at_ms)
            due = (struct due){session->opened_ms + rules->max_age_ms, session, CLOSED_BY_MAX_AGE};
    }
    return due;
}

uint64_t stream_state_due_ms(const struct stream_state *state)
{
    return next_due(state).at_ms;
}

void stream_state_expire(struct stream_state *state)
{
    for (struct due due; (due = next_due(state)).session && due.at_ms <= state->all->now_ms;)
        (due.reason == CLOSED_BY_MAX_AGE ? stream_state_cut : stream_state_end)(state, due.session,
                                                                                due.reason);
}

/* Starts fetching all that ending the next session will touch, and the header of the one after. */
static void prefetch_next(const struct stream_state *state, const struct session *session)
{
    if (session->in_state.next == &state->by_phase[session->phase])
        return;
    const struct session *next = CONTAINER_OF(session->in_state.next, struct session, in_state);
    session_prefetch(CONTAINER_OF(next->in_state.next, struct session, in_state));
    prefetch_steps(next);
    __builtin_prefetch(next->in_age.next, 1);
    __builtin_prefetch(next->in_age.previous, 1);
    table_prefetch(&state->table, table_hash(&state->table, session_key(next)));
}

void stream_state_end_all(struct stream_state *state, enum close_reason reason)
{
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++) {
        for (struct session *session; (session = stream_state_first(state, phase));) {
            prefetch_next(state, session);
            stream_state_end(state, session, reason);
        }
    }
}
