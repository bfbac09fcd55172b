#include "model.h"

#define SPANS_MAX 65
#define EARLIER_CHANGES 256

struct step {
    struct row row;
    int64_t place; /* the same for all without order_by, so that arrival decides */
    size_t arrival;
    uint64_t arrived_ms;
};

struct steps {
    ARRAY(struct step) all;
};

/* An open run keeps all its steps, written or not. Of one that has ended, only the span counts. */
struct run {
    struct steps steps;
    size_t windows;
    size_t written;
    bool has_ended;
    bool is_merged;
    int64_t first;
    int64_t last; /* the last written place */
};

struct change {
    int64_t place;
    int64_t value;
};

struct history {
    ARRAY(struct change) changes; /* by place */
    bool has_forgotten;
};

struct session {
    bool is_open;
    bool is_ending;
    int64_t id;
    uint64_t since_ms; /* the last event, or the end */
    uint64_t parts;
    int64_t label;
    bool has_new_label;
    ARRAY(struct run) runs; /* with a window; by place */
    struct steps part;      /* without one */
    struct history histories[FEATURE_COUNT];
    bool has_written;
    int64_t highest_written;
};

struct model {
    const struct script *script;
    struct records *records;
    struct situations *met;
    const struct settings *settings;
    size_t action;
    uint64_t now_ms;
    size_t arrivals;
    int64_t next_session;
    struct session sessions[KEYS_MAX];
    bool *has_seen_event;
    bool *has_seen_step;
    struct counts counts;
};

static bool has_window(const struct settings *settings)
{
    return settings->window_steps > 0;
}

static uint64_t wait_of(const struct settings *settings)
{
    return has_window(settings) && settings->is_ordered ? settings->wait_ms : 0;
}

static bool has_held(const struct settings *settings)
{
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        if (settings->roles[i] == ROLE_HELD)
            return true;
    return false;
}

static int compare_steps(const void *first, const void *second)
{
    const struct step *a = first;
    const struct step *b = second;
    return a->place != b->place ? COMPARE(a->place, b->place) : COMPARE(a->arrival, b->arrival);
}

static bool are_neighbours(const struct model *model, const struct step *a, const struct step *b)
{
    return model->settings->gap == 0 || b->place - a->place <= model->settings->gap;
}

/* Held values */

/* How many of the changes are at or before this place. */
static size_t changes_up_to(const struct history *history, int64_t place)
{
    size_t count = 0;
    while (count < history->changes.count && history->changes.items[count].place <= place)
        count++;
    return count;
}

static bool is_forgotten(const struct history *history, int64_t place)
{
    return history->has_forgotten && changes_up_to(history, place) == 0;
}

static void set_value(struct model *model, struct session *session, struct history *history,
                      struct change change)
{
    size_t at = changes_up_to(history, change.place);
    if (is_forgotten(history, change.place)) {
        model->counts.late_values++;
        model->met->values_dropped++;
        return;
    }
    model->counts.late_values += model->settings->is_ordered && session->has_written &&
                                 session->highest_written >= change.place;
    if (at > 0 && history->changes.items[at - 1].place == change.place) {
        history->changes.items[at - 1] = change;
        model->met->values_replaced += model->settings->is_ordered;
    } else {
        ARRAY_INSERT(history->changes, at, change);
    }
}

/* Returns whether the step took a value other than a default. */
static bool take_values(const struct model *model, const struct session *session, struct step *step)
{
    bool has_taken = false;
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        const struct history *history = &session->histories[i];
        if (model->settings->roles[i] != ROLE_HELD || step->row.values[i] != LACKING)
            continue;
        size_t count = changes_up_to(history, step->place);
        step->row.values[i] = count > 0 ? history->changes.items[count - 1].value : DEFAULT_VALUE;
        has_taken |= count > 0;
    }
    return has_taken;
}

static bool needs_forgotten_value(const struct session *session, const struct step *step)
{
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        if (step->row.values[i] == LACKING && is_forgotten(&session->histories[i], step->place))
            return true;
    return false;
}

static int64_t lowest_open_place(const struct session *session)
{
    int64_t lowest = INT64_MAX;
    ARRAY_EACH (step, session->part.all)
        lowest = MIN(lowest, step->place);
    ARRAY_EACH (run, session->runs)
        if (!run->has_ended)
            lowest = MIN(lowest, run->written > 0 ? run->last : run->first);
    return lowest;
}

static void forget_values(struct session *session)
{
    int64_t lowest = lowest_open_place(session);
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        struct history *history = &session->histories[i];
        while (changes_up_to(history, lowest) > 1 + EARLIER_CHANGES) {
            ARRAY_REMOVE(history->changes, 0);
            history->has_forgotten = true;
        }
    }
}

/* Records */

static void write_record(struct model *model, struct session *session, struct step *steps,
                         size_t count, size_t overlap, enum close_reason reason)
{
    const struct settings *settings = model->settings;
    bool is_whole =
        has_window(settings) ? reason == CLOSED_BY_WINDOW : reason != CLOSED_BY_LATE && count > 0;
    struct record record = {
        .action = model->action,
        .key = (size_t)(session - model->sessions),
        .session = session->id,
        .part = session->parts++,
        .version = settings->version,
        .label = session->label,
        .closed_by = reason,
        .is_incomplete = !is_whole || (settings->needs_label && session->label == LACKING),
        .overlap = overlap,
    };
    for (size_t i = 0; i < count; i++) {
        bool is_carried_over = take_values(model, session, &steps[i]) && i == 0 && record.part > 0;
        model->met->values_held_across_windows += is_carried_over && has_window(settings);
        model->met->values_held_across_parts += is_carried_over && !has_window(settings);
        ARRAY_ADD(record.steps, steps[i].row);
        if (!session->has_written || steps[i].place > session->highest_written)
            session->highest_written = steps[i].place;
        session->has_written = true;
    }
    ARRAY_ADD(model->records->all, record);
    session->has_new_label &= reason == CLOSED_BY_LATE && !has_window(settings);
    model->counts.incomplete += record.is_incomplete;
    model->met->empty_records += count == 0;
    model->met->windows_without_context += reason == CLOSED_BY_WINDOW && record.is_incomplete;
}

/* Without a window: one record for each stretch between gaps. */
static void close_part(struct model *model, struct session *session, enum close_reason reason)
{
    struct step *steps = session->part.all.items;
    size_t count = session->part.all.count;
    ARRAY_SORT(session->part.all, compare_steps);
    for (size_t first = 0, end = 1; end <= count; end++) {
        if (end < count && are_neighbours(model, &steps[end - 1], &steps[end]))
            continue;
        write_record(model, session, steps + first, end - first, 0,
                     end < count ? CLOSED_BY_GAP : reason);
        first = end;
    }
    session->part.all.count = 0;
}

/* Runs */

/* The step follows all that were dealt before it. */
static void deal_step(struct model *model, struct session *session, const struct step *step)
{
    size_t at = 0;
    while (at < session->runs.count && session->runs.items[at].first <= step->place)
        at++;
    struct run *run = at > 0 ? &session->runs.items[at - 1] : NULL;
    if (!run || run->has_ended ||
        !are_neighbours(model, &run->steps.all.items[run->steps.all.count - 1], step)) {
        ARRAY_INSERT(session->runs, at, (struct run){.first = step->place});
        run = &session->runs.items[at];
    }
    ARRAY_ADD(run->steps.all, *step);
}

/* Only what is written is fixed. All other steps are taken out, sorted and dealt again. */
static void add_to_runs(struct model *model, struct session *session, const struct step *step)
{
    struct steps loose = {0};
    ARRAY_ADD(loose.all, *step);
    for (size_t i = session->runs.count; i-- > 0;) {
        struct run *run = &session->runs.items[i];
        for (; run->steps.all.count > run->written; run->steps.all.count--)
            ARRAY_ADD(loose.all, run->steps.all.items[run->steps.all.count - 1]);
        model->met->steps_at_the_last_written_place +=
            model->settings->is_ordered && run->written > 0 && step->place == run->last;
        model->met->runs_beside_a_fixed_start += run->written > 0 && step->place == run->first - 1;
        if (run->written == 0) {
            free(run->steps.all.items);
            ARRAY_REMOVE(session->runs, i);
        }
    }
    ARRAY_SORT(loose.all, compare_steps);
    ARRAY_EACH (next, loose.all)
        deal_step(model, session, next);
    free(loose.all.items);
}

static bool is_among_written(struct model *model, const struct session *session, int64_t place)
{
    ARRAY_EACH (run, session->runs) {
        if (run->written == 0 || place < run->first || place >= run->last)
            continue;
        model->met->steps_late_in_a_run += !run->has_ended;
        model->met->steps_late_in_a_span += run->has_ended;
        model->met->steps_late_in_forgotten_spans += run->is_merged;
        return true;
    }
    return false;
}

/* When the run's next window is due; UINT64_MAX if it is not full. */
static uint64_t window_due_ms(const struct model *model, const struct run *run)
{
    size_t end = run->windows * model->settings->stride + model->settings->window_steps;
    if (run->has_ended || end > run->steps.all.count)
        return UINT64_MAX;
    return run->steps.all.items[end - 1].arrived_ms + wait_of(model->settings);
}

/* The latest step of the open run that has been quiet longest, or NULL. */
static const struct step *find_quietest(const struct session *session, struct run **quietest)
{
    const struct step *found = NULL;
    ARRAY_EACH (run, session->runs) {
        const struct step *latest = NULL;
        ARRAY_EACH (step, run->steps.all)
            latest = latest && latest->arrival > step->arrival ? latest : step;
        if (latest && (!found || latest->arrival < found->arrival)) {
            found = latest;
            *quietest = run;
        }
    }
    return found;
}

static void note_window(struct model *model, const struct session *session, const struct run *run,
                        const struct step *steps)
{
    const struct settings *settings = model->settings;
    struct situations *met = model->met;
    met->windows_by_arrival += !settings->is_ordered;
    if (!settings->is_ordered)
        return;
    met->windows_by_float += model->script->scale == SCALE_FLOAT;
    met->windows_by_int64 += model->script->scale != SCALE_FLOAT;
    met->windows_with_overlap += run->windows > 0 && settings->stride < settings->window_steps;
    met->windows_without_wait += settings->wait_ms == 0;
    met->windows_of_a_backlog +=
        session->has_written && session->highest_written > steps->place && run->windows == 0;
    if (settings->window_steps > 1) {
        met->windows_put_right += steps[0].arrived_ms > steps[1].arrived_ms;
        met->windows_with_ties += steps[0].place == steps[1].place;
    }
}

static void write_window(struct model *model, struct session *session, struct run *run)
{
    size_t start = run->windows * model->settings->stride;
    size_t count = model->settings->window_steps;
    struct step *steps = run->steps.all.items + start;
    note_window(model, session, run, steps);
    write_record(model, session, steps, count, run->written - start, CLOSED_BY_WINDOW);
    run->windows++;
    run->written = start + count;
    run->last = steps[count - 1].place;
    forget_values(session);
}

static size_t count_spans(const struct session *session)
{
    size_t count = 0;
    ARRAY_EACH (run, session->runs)
        count += run->has_ended;
    return count;
}

/* False if none of the lowest spans are neighbours. */
static bool merge_lowest_spans(struct session *session)
{
    struct run *runs = session->runs.items;
    for (size_t i = 0, spans = 0; i < session->runs.count && spans <= SPANS_MAX; i++) {
        spans += runs[i].has_ended;
        if (i == 0 || !runs[i].has_ended || !runs[i - 1].has_ended)
            continue;
        runs[i - 1].last = runs[i].last;
        runs[i - 1].is_merged = true;
        ARRAY_REMOVE(session->runs, i);
        return true;
    }
    return false;
}

static void end_run(struct model *model, struct session *session, struct run *run,
                    enum close_reason reason)
{
    while (window_due_ms(model, run) != UINT64_MAX)
        write_window(model, session, run);
    size_t rest = run->steps.all.count - run->written;
    if (rest > 0)
        write_record(model, session, run->steps.all.items + run->written, rest, 0, reason);
    model->counts.unwindowed_steps += rest;
    run->written += rest;
    run->last = run->steps.all.items[run->written - 1].place;
    run->has_ended = true;
    free(run->steps.all.items);
    run->steps = (struct steps){0};

    if (!model->settings->is_ordered)
        session->runs.count = 0;
    while (count_spans(session) > SPANS_MAX && merge_lowest_spans(session))
        continue;
    forget_values(session);
}

static struct run *lowest_open_run(const struct session *session)
{
    ARRAY_EACH (run, session->runs)
        if (!run->has_ended)
            return run;
    return NULL;
}

/* Sessions */

/* Writes all that the session has and no record does. */
static void cut_session(struct model *model, struct session *session, enum close_reason reason)
{
    for (struct run *run; (run = lowest_open_run(session));) {
        end_run(model, session, run, reason);
        model->met->runs_ended_by_a_reload += reason == CLOSED_BY_SCHEMA;
    }
    close_part(model, session, reason);
    if (session->has_new_label)
        write_record(model, session, NULL, 0, 0, reason);
    forget_values(session);
}

static void end_session(struct model *model, struct session *session, enum close_reason reason)
{
    reason = session->is_ending ? CLOSED_BY_END : reason;
    cut_session(model, session, reason);
    free(session->runs.items);
    free(session->part.all.items);
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        free(session->histories[i].changes.items);
    *session = (struct session){0};
}

static uint64_t ending_ms(const struct settings *settings)
{
    return MAX(settings->grace_ms, wait_of(settings));
}

/* Does what is due first, if anything is. Only a tick ends runs and sessions. Of things that
 * fall due together, windows come first, lowest first; then runs; then the session. */
static bool do_next_due(struct model *model, struct session *session, bool is_tick)
{
    const struct settings *settings = model->settings;
    uint64_t due_ms = model->now_ms + 1;
    struct run *due = NULL;
    ARRAY_EACH (run, session->runs) {
        if (window_due_ms(model, run) < due_ms) {
            due_ms = window_due_ms(model, run);
            due = run;
        }
    }
    struct run *quietest;
    const struct step *latest = is_tick ? find_quietest(session, &quietest) : NULL;
    bool is_idle = latest && latest->arrived_ms + settings->idle_ms < due_ms;
    if (is_idle) {
        due_ms = latest->arrived_ms + settings->idle_ms;
        due = quietest;
    }
    uint64_t end_ms =
        session->since_ms + (session->is_ending ? ending_ms(settings) : settings->idle_ms);
    if (is_tick && end_ms < due_ms) {
        model->met->ends_that_waited += session->is_ending && has_window(settings);
        end_session(model, session, CLOSED_BY_IDLE);
        return false;
    }
    model->met->runs_ended_for_idle += is_idle;
    if (is_idle)
        end_run(model, session, due, CLOSED_BY_IDLE);
    else if (due)
        write_window(model, session, due);
    return due != NULL;
}

static void do_all_due(struct model *model, bool is_tick)
{
    for (struct session *session = model->sessions; session < model->sessions + KEYS_MAX; session++)
        while (session->is_open && do_next_due(model, session, is_tick))
            continue;
}

/* Events */

static void add_step(struct model *model, struct session *session, struct step step,
                     struct steps *late)
{
    const struct settings *settings = model->settings;
    if (!settings->is_ordered)
        model->met->values_held_by_arrival += take_values(model, session, &step);
    if (has_window(settings) && is_among_written(model, session, step.place)) {
        ARRAY_ADD(late->all, step);
    } else if (needs_forgotten_value(session, &step)) {
        ARRAY_ADD(late->all, step);
        model->met->steps_late_for_a_forgotten_value += has_window(settings);
        model->met->the_same_without_a_window += !has_window(settings);
    } else if (has_window(settings)) {
        add_to_runs(model, session, &step);
        if (!settings->is_ordered && window_due_ms(model, session->runs.items) != UINT64_MAX)
            write_window(model, session, session->runs.items);
    } else {
        if (session->part.all.count >= settings->max_steps)
            close_part(model, session, CLOSED_BY_MAX_STEPS);
        ARRAY_ADD(session->part.all, step);
    }
}

static void add_row(struct model *model, struct session *session, struct row row,
                    struct steps *late)
{
    int64_t place = model->settings->is_ordered ? row.place : 0;
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        if (model->settings->roles[i] == ROLE_HELD && row.values[i] != LACKING)
            set_value(model, session, &session->histories[i],
                      (struct change){place, row.values[i]});
    if (row.is_step)
        add_step(model, session, (struct step){row, place, model->arrivals++, model->now_ms}, late);
    forget_values(session);
}

static void write_late(struct model *model, struct session *session, struct steps *late)
{
    ARRAY_SORT(late->all, compare_steps);
    if (late->all.count > 0)
        write_record(model, session, late->all.items, late->all.count, 0, CLOSED_BY_LATE);
    model->counts.late_steps += late->all.count;
    late->all.count = 0;
}

static void add_event(struct model *model, const struct sent_event *event, bool is_by_step)
{
    struct session *session = &model->sessions[event->key];
    if (!session->is_open && event->row_count == 0 && event->label == LACKING)
        return;
    if (!session->is_open)
        *session = (struct session){.is_open = true, .id = model->next_session++, .label = LACKING};
    if (event->label != LACKING && event->label != session->label) {
        session->label = event->label;
        session->has_new_label = true;
    }
    struct steps late = {0};
    for (size_t i = 0; i < event->row_count; i++) {
        add_row(model, session, event->rows[i], &late);
        if (is_by_step)
            write_late(model, session, &late);
    }
    write_late(model, session, &late);
    free(late.all.items);

    if (session->is_ending)
        return;
    session->since_ms = model->now_ms;
    session->is_ending = event->ends;
    if (event->ends && ending_ms(model->settings) == 0)
        end_session(model, session, CLOSED_BY_END);
}

static bool is_new(bool *has_seen)
{
    bool was_seen = *has_seen;
    *has_seen = true;
    return !was_seen;
}

/* Drops the steps that came before. False if the whole event is a duplicate. */
static bool drop_retries(struct model *model, struct sent_event *event)
{
    if (event->id_kind == ID_OF_EVENT)
        return is_new(&model->has_seen_event[event->number]);
    if (event->id_kind == ID_NONE || event->row_count == 0)
        return true;
    size_t count = 0;
    for (size_t i = 0; i < event->row_count; i++)
        if (!event->rows[i].is_step || is_new(&model->has_seen_step[event->rows[i].n]))
            event->rows[count++] = event->rows[i];
    model->met->steps_retried += event->row_count - count;
    event->row_count = count;
    return count > 0;
}

/* Brings a row to the features of the next settings. */
static void translate_row(struct row *row, const struct settings *to)
{
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        if (to->roles[i] == ROLE_ABSENT || (to->roles[i] == ROLE_PLAIN && !row->is_step))
            row->values[i] = LACKING;
        else if (to->roles[i] == ROLE_PLAIN && row->values[i] == LACKING)
            row->values[i] = DEFAULT_VALUE;
    }
}

/* A row that only sets values is dropped, and counted as late, if they can no longer be placed. */
static void translate_event(struct model *model, struct sent_event *event,
                            const struct settings *from, const struct settings *to)
{
    size_t count = 0;
    for (size_t i = 0; i < event->row_count; i++) {
        translate_row(&event->rows[i], to);
        if (event->rows[i].is_step || (has_held(to) && from->is_ordered == to->is_ordered))
            event->rows[count++] = event->rows[i];
    }
    model->counts.late_values += event->row_count - count;
    event->row_count = count;
}

/* An open step has the default of a feature that is new, held or not. */
static void add_defaults(struct row *row, const struct settings *from, const struct settings *to)
{
    translate_row(row, to);
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        if (from->roles[i] == ROLE_ABSENT && to->roles[i] == ROLE_HELD)
            row->values[i] = DEFAULT_VALUE;
}

static void add_batch(struct model *model, const struct action *batch)
{
    const struct settings *decoded_under = &model->script->settings.items[batch->settings];
    bool is_older = decoded_under->version < model->settings->version;
    model->met->batches_of_an_older_version += is_older;
    ARRAY_EACH (sent, batch->events) {
        struct sent_event event = *sent;
        if (!drop_retries(model, &event)) {
            model->counts.duplicates++;
            continue;
        }
        for (const struct settings *to = decoded_under + 1; to <= model->settings; to++)
            translate_event(model, &event, to - 1, to);
        add_event(model, &event, is_older || event.id_kind == ID_OF_EACH_STEP);
    }
    do_all_due(model, false);
}

/* Reloads */

static bool ends_runs(const struct settings *from, const struct settings *to)
{
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        if (to->roles[i] < from->roles[i])
            return true;
    if (!has_window(from) && !has_window(to))
        return has_held(from) && from->is_ordered != to->is_ordered;
    return from->window_steps != to->window_steps || from->stride != to->stride ||
           wait_of(from) != wait_of(to) || from->gap != to->gap ||
           from->is_ordered != to->is_ordered;
}

/* Places of the old order mean nothing in the new one, so only the latest values go on. */
static void forget_places(struct session *session)
{
    session->runs.count = 0;
    session->has_written = false;
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        struct history *history = &session->histories[i];
        while (history->changes.count > 1)
            ARRAY_REMOVE(history->changes, 0);
        ARRAY_EACH (change, history->changes)
            change->place = INT64_MIN;
        history->has_forgotten = false;
    }
}

static void reload_session(struct model *model, struct session *session, const struct settings *to)
{
    const struct settings *from = model->settings;
    if (ends_runs(from, to))
        cut_session(model, session, CLOSED_BY_SCHEMA);
    if (from->is_ordered != to->is_ordered)
        forget_places(session);
    if (!has_window(to))
        session->runs.count = 0;
    session->has_written &= has_held(from);
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        if (to->roles[i] == ROLE_HELD)
            continue;
        free(session->histories[i].changes.items);
        session->histories[i] = (struct history){0};
    }
    ARRAY_EACH (step, session->part.all) {
        add_defaults(&step->row, from, to);
        step->place = to->is_ordered ? step->row.place : 0;
    }
    ARRAY_EACH (run, session->runs) {
        model->met->runs_that_outlast_a_reload += !run->has_ended && to->version > from->version;
        ARRAY_EACH (step, run->steps.all)
            add_defaults(&step->row, from, to);
    }
}

static void reload(struct model *model, const struct settings *to)
{
    const struct settings *from = model->settings;
    for (struct session *session = model->sessions; session < model->sessions + KEYS_MAX; session++)
        if (session->is_open)
            reload_session(model, session, to);
    model->settings = to;
    model->next_session = (to - model->script->settings.items) * SESSIONS_PER_RELOAD;
    model->met->windows_added += !has_window(from) && has_window(to);
    model->met->windows_removed += has_window(from) && !has_window(to);
    model->met->orders_changed += from->is_ordered != to->is_ordered;
    for (size_t i = 0; i < FEATURE_COUNT; i++) {
        model->met->holds_added += from->roles[i] != ROLE_HELD && to->roles[i] == ROLE_HELD;
        model->met->holds_removed += from->roles[i] == ROLE_HELD && to->roles[i] != ROLE_HELD;
    }
}

static void end_all(struct model *model, enum close_reason reason)
{
    for (struct session *session = model->sessions; session < model->sessions + KEYS_MAX; session++)
        if (session->is_open)
            end_session(model, session, reason);
}

void model_apply(struct model *model, size_t index)
{
    const struct action *action = &model->script->actions.items[index];
    model->action = index;
    model->now_ms += action->elapsed_ms;
    if (action->kind == ACTION_RELOAD)
        reload(model, &model->script->settings.items[action->settings]);
    else if (action->kind == ACTION_BATCH)
        add_batch(model, action);
    else if (action->kind == ACTION_TICK)
        do_all_due(model, true);
    else
        end_all(model, action->kind == ACTION_EOF ? CLOSED_BY_EOF : CLOSED_BY_FLUSH);
}

struct counts model_counts(const struct model *model)
{
    struct counts counts = model->counts;
    for (size_t key = 0; key < KEYS_MAX; key++) {
        const struct session *session = &model->sessions[key];
        counts.sessions_open += session->is_open;
        counts.steps_open += session->part.all.count;
        ARRAY_EACH (run, session->runs) {
            counts.runs_open += !run->has_ended;
            counts.steps_open += run->has_ended ? 0 : run->steps.all.count - run->written;
        }
    }
    return counts;
}

struct model *model_new(const struct script *script, struct records *records,
                        struct situations *met)
{
    struct model *model = alloc_bytes(sizeof *model);
    *model = (struct model){
        .script = script,
        .records = records,
        .met = met,
        .settings = script->settings.items,
        .has_seen_event = alloc_zeroed(script->event_count + 1, sizeof(bool)),
        .has_seen_step = alloc_zeroed(script->row_count + 1, sizeof(bool)),
    };
    return model;
}

/* The script has ended every session. */
void model_free(struct model *model)
{
    free(model->has_seen_event);
    free(model->has_seen_step);
    free(model);
}
