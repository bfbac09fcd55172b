#include "session/stream_state.h"

#include "record/encoder.h"
#include "schema/row.h"
#include "util/alloc.h"
#include "util/shares.h"

/* What sorting and encoding need for each step, beside the record itself. */
#define STEP_WORK_BYTES 32
#define PREFETCH_BYTES (32 * KIB)

struct roster *roster_new(struct sessions *all, struct stream *stream)
{
    struct roster *roster = alloc_zeroed(1, sizeof *roster);
    roster->all = all;
    roster->versions = alloc_bytes(sizeof(struct stream *));
    roster->versions[roster->version_count++] = stream;
    roster_set_stream(roster, stream);
    table_init(&roster->table);
    ids_init(&roster->ids);
    producers_init(&roster->producers);
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++)
        list_init(&roster->by_state[state]);
    list_init(&roster->by_age);
    all->rosters = alloc_resize(all->rosters, all->roster_count + 1, sizeof(struct roster *));
    return all->rosters[all->roster_count++] = roster;
}

void roster_free(struct roster *roster)
{
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++)
        for (struct session *session; (session = roster_first(roster, state));)
            session_free(&roster->all->pool, session);
    table_release(&roster->table);
    ids_release(&roster->ids);
    producers_release(&roster->producers);
    for (size_t i = 0; i < roster->version_count; i++)
        stream_free(roster->versions[i]);
    free(roster->versions);
    free(roster);
}

void roster_set_stream(struct roster *roster, const struct stream *stream)
{
    roster->stream = stream;
    roster->gap = gap_rule_of(stream);
    roster->overhead_bytes = encoder_overhead_bytes(stream);
}

struct roster *roster_find(const struct sessions *all, struct slice name)
{
    for (size_t i = 0; i < all->roster_count; i++)
        if (slice_is(name, all->rosters[i]->stream->name))
            return all->rosters[i];
    return NULL;
}

/* What each of the session's records repeats. */
static uint64_t repeated_bytes(const struct session *session)
{
    return (uint64_t)session->key_size + session->context_size;
}

/* `sign` is 1, or -1 as unsigned arithmetic wraps. */
static void add_to_sums(struct roster *roster, const struct session *session, uint64_t sign)
{
    size_t bytes = sign * session_bytes(session);
    roster->all->session_bytes += bytes;
    roster->all->resting_bytes += session->state == SESSION_RESTING ? bytes : 0;
    roster->tally.steps_open += sign * session->step_count;
    roster->record_bytes +=
        sign * (session->record_bytes + (session->gap_count + 1) * repeated_bytes(session));
    roster->gap_count += sign * session->gap_count;
}

void roster_count(struct roster *roster, const struct session *session)
{
    add_to_sums(roster, session, 1);
    roster->largest_context_bytes = GREATER(roster->largest_context_bytes, session->context_size);
}

void roster_uncount(struct roster *roster, const struct session *session)
{
    add_to_sums(roster, session, UINT64_MAX);
}

/* For the step that starts at this offset in the session's steps. */
static void count_gap(struct roster *roster, struct session *session, uint32_t offset)
{
    const uint8_t *steps = session->steps;
    if (offset > 0 && gap_may_part(&roster->gap, steps + session->last_step, steps + offset)) {
        session->gap_count++;
        roster->gap_count++;
        roster->most_gaps = GREATER(roster->most_gaps, session->gap_count);
        roster->record_bytes += repeated_bytes(session);
    }
    session->last_step = offset;
}

static void recount_gaps(struct roster *roster, struct session *session)
{
    roster_uncount(roster, session);
    session->gap_count = session->last_step = 0;
    roster_count(roster, session);
    const uint8_t *at = session->steps;
    for (size_t i = 0; roster->gap.width.is_set && i < session->step_count; i++) {
        count_gap(roster, session, (uint32_t)(at - session->steps));
        at = row_skip_step(at, roster->stream->step_count);
    }
}

void roster_recount_gaps(struct roster *roster)
{
    if (!roster->gap.width.is_set && roster->gap_count == 0)
        return;
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++)
        LIST_EACH (link, &roster->by_state[state])
            recount_gaps(roster, CONTAINER_OF(link, struct session, in_state));
}

bool roster_part_is_too_large(const struct roster *roster, uint64_t record_bytes,
                              uint64_t step_count)
{
    return record_bytes + step_count * STEP_WORK_BYTES >
           share_for_record(roster->all->memory_limit_bytes);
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

static void emit(struct roster *roster, struct session *session, size_t first, size_t end,
                 enum close_reason reason, uint32_t padding)
{
    const struct stream *stream = roster->stream;
    struct sessions *all = roster->all;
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
    roster->tally.recent.closed[reason]++;
    roster->tally.recent.incomplete += sequence.is_incomplete;
    all->sink.take(all->sink.context, &sequence);
}

/* They have long left the cache, and walking them would wait for one line after another. */
static void prefetch_steps(const struct session *session)
{
    for (size_t at = 0; at < LESSER(session->steps_size, PREFETCH_BYTES); at += CACHE_LINE)
        __builtin_prefetch(session->steps + at);
}

/* A stream with audio has no order_by, and so a part with padding has no gaps. */
static void close_part(struct roster *roster, struct session *session, enum close_reason reason,
                       uint32_t padding)
{
    struct sessions *all = roster->all;
    size_t count = session->step_count;
    if (count == 0 && !session->has_new_context)
        return;

    prefetch_steps(session);
    order_sort(&all->order, roster->stream, session->steps, count);
    size_t first = 0;
    do {
        size_t end = order_find_gap(&all->order, roster->stream, first, count);
        emit(roster, session, first, end, end < count ? CLOSED_BY_GAP : reason, padding);
        first = end;
    } while (first < count);
    order_shrink(&all->order);

    roster_uncount(roster, session);
    /* A session that has filled one part is likely to fill the next, and has its first step here.
     */
    bool is_full = reason == CLOSED_BY_MAX_STEPS || reason == CLOSED_BY_MAX_BYTES;
    session_drop_steps(&roster->all->pool, session, is_full);
    roster_count(roster, session);
    session->has_new_context = false;
    list_remove(&session->in_age);
}

void roster_cut(struct roster *roster, struct session *session, enum close_reason reason)
{
    close_part(roster, session, reason, 0);
}

static void move_to_state(struct roster *roster, struct session *session, enum session_state state)
{
    if (session->state == SESSION_RESTING)
        roster->all->resting_bytes -= session_bytes(session);
    if (state == SESSION_RESTING)
        roster->all->resting_bytes += session_bytes(session);
    list_remove(&session->in_state);
    list_append(&roster->by_state[state], &session->in_state);
    session->state = (uint8_t)state;
}

void roster_rest(struct roster *roster, struct session *session)
{
    if (session->step_count > 0)
        roster_cut(roster, session, CLOSED_BY_MEMORY);
    move_to_state(roster, session, SESSION_RESTING);
}

static void open_part(struct roster *roster, struct session *session)
{
    if (!list_is_empty(&session->in_age))
        return;
    list_append(&roster->by_age, &session->in_age);
    session->opened_ms = roster->all->now_ms;
}

static void add_context(struct roster *roster, struct session *session, struct slice context)
{
    struct sessions *all = roster->all;
    roster_uncount(roster, session);
    session_merge_context(session, roster->stream, context, &all->scratch);
    roster_count(roster, session);
    buffer_reset(&all->scratch, 64 * KIB);
    if (session->has_new_context)
        open_part(roster, session);
}

static void add_step(struct roster *roster, struct session *session, struct slice step)
{
    const struct close_rules *rules = &roster->stream->close;
    size_t record_bytes = encoder_step_size(step, roster->stream->step_count);
    if (session->step_count >= rules->max_steps)
        roster_cut(roster, session, CLOSED_BY_MAX_STEPS);
    else if (session->step_count > 0 && session->record_bytes + record_bytes > rules->max_bytes)
        roster_cut(roster, session, CLOSED_BY_MAX_BYTES);
    else if (session->step_count > 0 &&
             roster_part_is_too_large(roster, session->record_bytes + record_bytes,
                                      session->step_count + 1))
        roster_cut(roster, session, CLOSED_BY_MEMORY);

    if (session->step_count == 0)
        open_part(roster, session);
    if (step.size > session->steps_capacity - session->steps_size) {
        roster_uncount(roster, session);
        session_reserve_steps(&roster->all->pool, session, session->steps_size + step.size);
        roster_count(roster, session);
    }
    slice_put(session->steps + session->steps_size, step);
    if (roster->gap.width.is_set)
        count_gap(roster, session, session->steps_size);
    session->steps_size += (uint32_t)step.size;
    session->record_bytes += (uint32_t)record_bytes;
    session->step_count++;
    roster->tally.steps_open++;
    roster->record_bytes += record_bytes;
}

static void add_steps(struct roster *roster, struct session *session, const struct event *event)
{
    const uint8_t *at = event->steps.data;
    for (size_t left = event->step_count; left > 0; left--) {
        const uint8_t *next = left == 1 ? event->steps.data + event->steps.size
                                        : row_skip_step(at, roster->stream->step_count);
        add_step(roster, session, slice_between(at, next));
        at = next;
    }
}

static void add_leftover_step(struct roster *roster, struct session *session)
{
    struct buffer *row = &roster->all->scratch;
    row->size = 0;
    leftover_take_step(session->leftover, roster->stream, row);
    add_step(roster, session, buffer_slice(row));
    buffer_reset(row, 64 * KIB);
}

static void add_samples(struct roster *roster, struct session *session, const struct event *event)
{
    if (!session->leftover) {
        roster_uncount(roster, session);
        session->leftover = leftover_new(roster->stream);
        roster_count(roster, session);
    }
    struct slice piece = event->samples;
    while (leftover_fill(session->leftover, &piece, event->samples_are_floats))
        add_leftover_step(roster, session);
}

/* Makes a step of the samples that wait, if any do, and returns how many zeros that took. */
static uint32_t pad_leftover(struct roster *roster, struct session *session)
{
    if (!session->leftover || session->leftover->count == 0)
        return 0;
    uint32_t padding = leftover_pad(session->leftover, roster->stream);
    add_leftover_step(roster, session);
    return padding;
}

void roster_end(struct roster *roster, struct session *session, enum close_reason reason)
{
    uint32_t padding = pad_leftover(roster, session);
    close_part(roster, session, session->state == SESSION_ENDING ? CLOSED_BY_END : reason, padding);
    table_remove(&roster->table, session);
    roster_uncount(roster, session);
    session_free(&roster->all->pool, session);
    if (roster->table.count == 0)
        roster->largest_context_bytes = roster->most_gaps = 0;
}

void roster_add_event(struct roster *roster, const struct event *event, uint64_t hash)
{
    struct session *session = table_find(&roster->table, hash, event->key);
    if (!session) {
        if (event->step_count == 0 && event->context.size == 0 && event->samples.size == 0)
            return;
        session = session_new(&roster->all->pool, event->key, event->context.size,
                              roster->all->next_session++);
        table_insert(&roster->table, hash, session);
        roster_count(roster, session);
    }

    /* Context first, so that every part which this event's steps close carries it. */
    if (event->context.size > 0 && !slice_equal(event->context, session_context(session)))
        add_context(roster, session, event->context);
    if (event->step_count > 0)
        pad_leftover(roster, session); /* whole steps must not overtake earlier samples */
    add_steps(roster, session, event);
    if (event->samples.size > 0 && roster->stream->audio.feature)
        add_samples(roster, session, event);

    if (session->state == SESSION_ENDING)
        return;
    if (event->ends && roster->stream->close.grace_ms == 0) {
        roster_end(roster, session, CLOSED_BY_END);
        return;
    }
    move_to_state(roster, session, event->ends ? SESSION_ENDING : SESSION_ACTIVE);
    session->since_ms = roster->all->now_ms;
}

struct due {
    uint64_t at_ms;
    struct session *session;
    enum close_reason reason;
};

static struct due next_due(const struct roster *roster)
{
    const struct close_rules *rules = &roster->stream->close;
    struct due due = {.at_ms = UINT64_MAX};
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++) {
        struct session *session = roster_first(roster, state);
        uint64_t wait_ms = state == SESSION_ENDING ? rules->grace_ms : rules->idle_ms;
        if (session && session->since_ms + wait_ms < due.at_ms)
            due = (struct due){session->since_ms + wait_ms, session, CLOSED_BY_IDLE};
    }
    if (!list_is_empty(&roster->by_age)) {
        struct session *session = CONTAINER_OF(roster->by_age.next, struct session, in_age);
        if (session->opened_ms + rules->max_age_ms < due.at_ms)
            due = (struct due){session->opened_ms + rules->max_age_ms, session, CLOSED_BY_MAX_AGE};
    }
    return due;
}

uint64_t roster_due_ms(const struct roster *roster)
{
    return next_due(roster).at_ms;
}

void roster_expire(struct roster *roster)
{
    for (struct due due; (due = next_due(roster)).session && due.at_ms <= roster->all->now_ms;)
        (due.reason == CLOSED_BY_MAX_AGE ? roster_cut : roster_end)(roster, due.session,
                                                                    due.reason);
}

/* Starts fetching all that ending the next session will touch, and the header of the one after. */
static void prefetch_next(const struct roster *roster, const struct session *session)
{
    if (session->in_state.next == &roster->by_state[session->state])
        return;
    const struct session *next = CONTAINER_OF(session->in_state.next, struct session, in_state);
    session_prefetch(CONTAINER_OF(next->in_state.next, struct session, in_state));
    prefetch_steps(next);
    __builtin_prefetch(next->in_age.next, 1);
    __builtin_prefetch(next->in_age.previous, 1);
    table_prefetch(&roster->table, table_hash(&roster->table, session_key(next)));
}

void roster_end_all(struct roster *roster, enum close_reason reason)
{
    for (size_t state = 0; state < SESSION_STATE_COUNT; state++) {
        for (struct session *session; (session = roster_first(roster, state));) {
            prefetch_next(roster, session);
            roster_end(roster, session, reason);
        }
    }
}
