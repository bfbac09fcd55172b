#include "session/windows.h"

#include <math.h>

#include "schema/row.h"
#include "session/emit.h"
#include "session/past.h"

/* The queue */

static struct run *queued_run(const struct tree_node *node)
{
    return CONTAINER_OF(node, struct run, in_queue);
}

/* The order of runs that fall due together must not depend on their history, which a dump
 * does not keep. */
static bool precedes(const struct tree_node *node, const struct tree_node *other)
{
    const struct run *a = queued_run(node);
    const struct run *b = queued_run(other);
    return a->session != b->session ? a->session->id < b->session->id
                                    : a->in_session.key < b->in_session.key;
}

static void leave_queue(struct stream_state *state, struct run *run)
{
    if (run->is_queued)
        tree_remove(&state->window_queue, &run->in_queue);
    run->is_queued = false;
}

static bool is_full(const struct stream_state *state, const struct run *run)
{
    return tree_count(&run->steps) >= state->stream->window.steps;
}

static void requeue(struct stream_state *state, struct run *run)
{
    const struct window_rules *window = &state->stream->window;
    leave_queue(state, run);
    if (!is_full(state, run))
        return;
    const struct item *last = item_of(tree_at(&run->steps, window->steps - 1));
    uint64_t due_ms = last->arrived_ms + window->wait_ms;
    /* In sorted input, a later place shows that all held values for this one have come. */
    if (state->all->is_input_sorted) {
        if (last->node.key == run->last)
            return;
        due_ms = 0;
    }
    tree_insert_by(&state->window_queue, &run->in_queue, (int64_t)MIN(due_ms, INT64_MAX), precedes);
    run->is_queued = true;
}

static struct run *quietest_run(const struct stream_state *state)
{
    const struct link *head = &state->runs_by_idle;
    return list_is_empty(head) ? NULL : CONTAINER_OF(head->next, struct run, in_idle);
}

static void detach(struct stream_state *state, struct run *run)
{
    leave_queue(state, run);
    list_remove(&run->in_idle);
}

/* Writing. The session is uncounted meanwhile. */

/* Puts some of the run's steps in `order`, which must have room, from the index `at` on. */
static void put_steps(struct order *order, size_t at, const struct run *run, size_t first,
                      size_t count)
{
    tree_prefetch(&run->steps, first + count);
    struct tree_node *node = tree_at(&run->steps, first);
    for (size_t i = at; i < at + count; i++, node = tree_next(node)) {
        item_prefetch(item_of(node));
        order->steps[i] = item_of(node)->bytes;
        order->keys[i] = node->key;
    }
}

/* Lists them for emit.h. */
static void list_steps(struct order *order, const struct run *run, size_t first, size_t count)
{
    order_reserve(order, count);
    put_steps(order, 0, run, first, count);
}

/* Runs need not be a gap apart: a step just before one that has written begins another. */
size_t windows_list_last_steps(struct order *order, const struct runs *runs, size_t most)
{
    size_t count = MIN(runs->step_count, most);
    order_reserve(order, count);
    for (size_t left = count, index = tree_count(&runs->all); left > 0;) {
        const struct run *run = run_of(tree_at(&runs->all, --index));
        size_t taken = MIN(tree_count(&run->steps), left);
        left -= taken;
        put_steps(order, left, run, tree_count(&run->steps) - taken, taken);
    }
    return count;
}

/* A step keeps the held values with which it was first written. */
static void keep_filled_steps(struct stream_state *state, struct run *run)
{
    const struct stream *stream = state->stream;
    struct run_setting setting = stream_state_run_setting(state);
    size_t at = MAX(run->overlap, stream->window.stride);
    for (struct tree_node *node = tree_at(&run->steps, at); at < stream->window.steps; at++) {
        const uint8_t *step = state->all->order.steps[at];
        node = tree_next(
            run_replace_step(session_runs(run->session), &setting, run, node,
                             slice_between(step, row_skip_step(step, stream->step_count))));
    }
}

/* False if the window is too large for the memory limit. `padding` is that of the run's last
 * step. */
static bool write_window(struct stream_state *state, struct run *run, uint32_t padding)
{
    const struct window_rules *window = &state->stream->window;
    struct session *session = run->session;
    enum close_reason limit;
    list_steps(&state->all->order, run, 0, window->steps);
    if (emit_prepare(state, session, 0, window->steps, &limit) < window->steps)
        return false;
    emit_sequence(
        state, session, 0, window->steps,
        (struct closing){CLOSED_BY_WINDOW, .overlap = run->overlap,
                         .padding = tree_count(&run->steps) == window->steps ? padding : 0});
    session->has_new_context = false;
    past_add(state, session, window->stride);
    if (session_held(session) && state->stream->order_by)
        keep_filled_steps(state, run);
    struct run_setting setting = stream_state_run_setting(state);
    run_advance(session_runs(session), &setting, run, window->steps, window->stride);
    return true;
}

static void write_rest(struct stream_state *state, struct run *run, enum close_reason reason,
                       uint32_t padding)
{
    struct session *session = run->session;
    size_t count = tree_count(&run->steps) - run->overlap;
    if (reason == CLOSED_BY_MEMORY && (is_full(state, run) || !tree_next(&run->in_session)))
        state->stats.recent.cut_runs++;
    if (past_is_kept(state, session)) {
        size_t kept = MIN(tree_count(&run->steps), state->live_steps);
        list_steps(&state->all->order, run, tree_count(&run->steps) - kept, kept);
        past_add(state, session, kept);
    }
    if (count > 0) {
        list_steps(&state->all->order, run, run->overlap, count);
        emit_in_pieces(state, session, 0, count,
                       (struct closing){reason, padding, .is_incomplete = true});
        session->has_new_context = false;
        state->stats.recent.unwindowed_steps += count;
    }
    detach(state, run);
    struct run_setting setting = stream_state_run_setting(state);
    runs_end(session_runs(session), &setting, run);
}

static void finish_writing(struct stream_state *state, struct session *session)
{
    emit_finish(state->all);
    session_trim(&state->all->pool, session);
    stream_state_count(state, session);
}

static void write_next_window(struct stream_state *state, struct run *run, uint32_t padding)
{
    struct session *session = run->session;
    stream_state_uncount(state, session);
    if (write_window(state, run, padding))
        requeue(state, run);
    else
        write_rest(state, run, CLOSED_BY_MEMORY, padding);
    finish_writing(state, session);
}

static void end_run(struct stream_state *state, struct run *run, enum close_reason reason,
                    uint32_t padding)
{
    struct session *session = run->session;
    stream_state_uncount(state, session);
    while (is_full(state, run) && write_window(state, run, padding))
        continue;
    write_rest(state, run, is_full(state, run) ? CLOSED_BY_MEMORY : reason, padding);
    finish_writing(state, session);
}

void windows_end_runs(struct stream_state *state, struct session *session, enum close_reason reason,
                      uint32_t padding)
{
    for (struct run *run; (run = runs_first_open(session_runs(session)));)
        end_run(state, run, reason, padding);
}

/* Adding */

static void note_placement(struct run_figures *figures, const struct placement *placement,
                           int64_t place)
{
    double distance = placement->break_distance;
    figures->steps++;
    figures->ties += placement->run && placement->run->last == place;
    figures->runs += (placement->run == NULL) - (placement->joined != NULL);
    if (!isgreater(distance, 0))
        return;
    if (figures->breaks++ == 0 || distance < figures->least_break)
        figures->least_break = distance;
}

bool windows_add_step(struct stream_state *state, struct session *session, struct slice step,
                      int64_t place, uint32_t padding)
{
    struct sessions *all = state->all;
    struct runs *runs = session_make_runs(session);
    struct placement placement = runs_place(runs, &state->gap, place);
    if (placement.is_late)
        return false;
    note_placement(&state->stats.recent.runs, &placement, place);

    struct run_setting setting = stream_state_run_setting(state);
    stream_state_uncount(state, session);
    struct run *run = placement.run ? placement.run : runs_begin(runs, place);
    bool is_appended = place >= run->last;
    run->session = session;
    run_add_step(runs, &setting, run, place, step, all->now_ms);
    if (placement.joined) {
        detach(state, placement.joined);
        runs_join(runs, &setting, run, placement.joined);
    }
    stream_state_count(state, session);

    run->since_ms = all->now_ms;
    list_remove(&run->in_idle);
    list_append(&state->runs_by_idle, &run->in_idle);
    if (!state->stream->order_by && is_full(state, run))
        write_next_window(state, run, padding);
    else if (!run->is_queued || !is_appended)
        requeue(state, run);
    return true;
}

void windows_restore_run(struct stream_state *state, struct run *run)
{
    if (list_is_empty(&run->in_idle))
        list_append(&state->runs_by_idle, &run->in_idle);
    requeue(state, run);
}

void windows_abandon_runs(struct stream_state *state, struct session *session)
{
    if (!session_runs(session))
        return;
    TREE_EACH (in_session, &session_runs(session)->all)
        detach(state, run_of(in_session));
}

/* Time and memory */

static uint64_t next_window_ms(const struct stream_state *state)
{
    const struct tree_node *first = tree_first(&state->window_queue);
    return first ? (uint64_t)first->key : UINT64_MAX;
}

static void write_first_in_queue(struct stream_state *state)
{
    write_next_window(state, queued_run(tree_first(&state->window_queue)), 0);
}

static uint64_t next_idle_ms(const struct stream_state *state)
{
    const struct run *run = quietest_run(state);
    return run ? run->since_ms + state->stream->close.idle_ms : UINT64_MAX;
}

uint64_t windows_due_ms(const struct stream_state *state)
{
    return MIN(next_window_ms(state), next_idle_ms(state));
}

void windows_expire_next(struct stream_state *state)
{
    if (state->window_queue.root && next_window_ms(state) <= next_idle_ms(state))
        write_first_in_queue(state);
    else
        end_run(state, quietest_run(state), CLOSED_BY_IDLE, 0);
}

bool windows_write_next_due(struct stream_state *state)
{
    if (!state->window_queue.root || next_window_ms(state) > state->all->now_ms)
        return false;
    write_first_in_queue(state);
    return true;
}

uint64_t windows_quiet_since_ms(const struct stream_state *state)
{
    const struct run *run = quietest_run(state);
    return run ? run->since_ms : UINT64_MAX;
}

/* If even the quietest run is busy, the memory is held by windows that wait. Writing one early
 * only risks a late step, while ending a run is sure to spoil a window. */
void windows_give_way(struct stream_state *state)
{
    struct run *run = quietest_run(state);
    bool is_busy = state->all->now_ms - run->since_ms <= state->stream->window.wait_ms;
    if (is_busy && state->window_queue.root)
        write_first_in_queue(state);
    else
        end_run(state, run, CLOSED_BY_MEMORY, 0);
}
