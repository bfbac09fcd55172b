#include "session/stream_state.h"

#include "record/encoder.h"
#include "util/alloc.h"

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
    list_init(&state->runs_by_idle);
    usage_join(&all->session_usage, &state->session_share);
    usage_join(&all->id_usage, &state->id_share);
    overview_join(&all->overview, &state->row);
    *(struct stream_state **)intern_table_add(&all->by_name, slice_of_text(stream->name)) = state;
    all->streams = alloc_resize(all->streams, all->stream_count + 1, sizeof(struct stream_state *));
    return all->streams[all->stream_count++] = state;
}

void stream_state_free(struct stream_state *state)
{
    for (size_t phase = 0; phase < SESSION_PHASE_COUNT; phase++)
        for (struct session *session; (session = stream_state_first(state, phase));)
            session_free(&state->all->pool, session);
    encoder_free(state->live_encoder);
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
    state->places_steps = stream_has_window(stream) || stream->held_count > 0;
    state->live_steps = state->all->is_input_sorted ? 0 : stream->live_steps;
    encoder_free(state->live_encoder);
    state->live_encoder = NULL;
    state->gap = gap_rule_of(stream);
    state->overhead_bytes = encoder_overhead_bytes(stream);
}

struct stream_state *stream_state_find(const struct sessions *all, struct slice name)
{
    struct stream_state **found = intern_table_find(&all->by_name, name);
    return found ? *found : NULL;
}

/* `sign` is 1 to add, or UINT64_MAX to subtract, since unsigned arithmetic wraps. */
static void add_extras_to_sums(struct stream_state *state, const struct session *session,
                               uint64_t sign)
{
    const struct runs *runs = session->extras->runs;
    const struct held *held = session->extras->held;
    if (held) {
        uint64_t steps = runs ? runs->output.steps : 0;
        state->record_bytes += sign * held->growth_bytes * (steps + session->step_count);
        state->largest_growth_bytes = MAX(state->largest_growth_bytes, held->growth_bytes);
    }
    if (!runs)
        return;
    state->stats.steps_open += sign * runs->unwritten_count;
    state->stats.runs_open += sign * runs_open_count(runs);
    state->record_bytes +=
        sign * (runs->output.bytes + runs->output.records * session_repeated_bytes(session));
    state->further_records += sign * runs->output.records;
    state->most_gaps = MAX(state->most_gaps, runs->output.records);
}

static void add_to_sums(struct stream_state *state, const struct session *session, uint64_t sign)
{
    size_t bytes = sign * session_bytes(session, &state->all->rules);
    usage_add(&state->all->session_usage, &state->session_share, bytes);
    if (session->phase == SESSION_RESTING)
        stream_state_count_resting(state, bytes);
    state->stats.steps_open += sign * session->step_count;
    state->record_bytes +=
        sign * (session->record_bytes + (session->gap_count + 1) * session_repeated_bytes(session));
    state->further_records += sign * session->gap_count;
    if (session->extras)
        add_extras_to_sums(state, session, sign);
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

void stream_state_trim(struct stream_state *state, struct session *session)
{
    stream_state_uncount(state, session);
    session_trim(&state->all->pool, session);
    stream_state_count(state, session);
}

void stream_state_remove(struct stream_state *state, struct session *session)
{
    table_remove(&state->table, session);
    stream_state_uncount(state, session);
    session_free(&state->all->pool, session);
    if (state->table.count == 0)
        state->largest_context_bytes = state->largest_growth_bytes = state->most_gaps = 0;
}

bool stream_state_part_is_too_large(const struct stream_state *state, uint64_t record_bytes,
                                    uint64_t step_count)
{
    return record_bytes + step_count * state->all->rules.step_work_bytes >
           state->all->record_max_bytes;
}
