#include "promise.h"

#include <check.h>

#define EARLIER_CHANGES 256

/* A row, by its `n`. */
struct sent_row {
    const struct row *row; /* NULL if it never arrived */
    size_t key;
    size_t action;
    size_t arrival; /* from 1 */
    size_t settings;
    const struct record *record; /* the first that has it */
};

struct promise {
    const struct script *script;
    const struct records *records;
    uint64_t seed;
    struct sent_row *rows;
    size_t *settings_at; /* by action: those in force when it began */
};

#define EXPECT(condition, format, ...)                                                             \
    do {                                                                                           \
        if (!(condition))                                                                          \
            ck_abort_msg(                                                                          \
                "seed %" PRIu64 ", action %zu, session %" PRId64 ", part %" PRIu64 ": " format,    \
                promise->seed, record->action, record->session, record->part, ##__VA_ARGS__);      \
    } while (0)

#define EACH_ROW_OF_KEY(sent, record)                                                              \
    for (const struct sent_row *sent = promise->rows;                                              \
         sent < promise->rows + promise->script->row_count; sent++)                                \
        if (sent->row && sent->key == (record)->key)

static void note_arrivals(struct promise *promise)
{
    size_t arrival = 0;
    size_t settings = 0;
    for (size_t i = 0; i < promise->script->actions.count; i++) {
        const struct action *action = &promise->script->actions.items[i];
        promise->settings_at[i] = settings;
        settings = action->kind == ACTION_RELOAD ? action->settings : settings;
        ARRAY_EACH (event, action->events)
            for (const struct row *row = event->rows; row < event->rows + event->row_count; row++)
                promise->rows[row->n] =
                    (struct sent_row){row, event->key, i, ++arrival, action->settings, NULL};
    }
}

/* A reload first ends runs under the old settings, and then makes room under the new ones. */
static const struct settings *settings_of(const struct promise *promise,
                                          const struct record *record)
{
    const struct settings *settings = promise->script->settings.items;
    const struct action *action = &promise->script->actions.items[record->action];
    const struct settings *old = &settings[promise->settings_at[record->action]];
    if (action->kind != ACTION_RELOAD)
        return old;
    const struct settings *new = &settings[action->settings];
    if (old->version != new->version)
        return record->version == old->version ? old : new;
    return record->closed_by == CLOSED_BY_MEMORY ? new : old;
}

static bool precedes(const struct settings *settings, const struct sent_row *a,
                     const struct sent_row *b)
{
    if (settings->is_ordered && a->row->place != b->row->place)
        return a->row->place < b->row->place;
    return a->arrival < b->arrival;
}

static const struct sent_row *step_at(const struct promise *promise, const struct record *record,
                                      size_t index)
{
    return &promise->rows[record->steps.items[index].n];
}

static void check_once(struct promise *promise, const struct record *record)
{
    for (size_t i = record->overlap; i < record->steps.count; i++) {
        const struct row *step = &record->steps.items[i];
        struct sent_row *sent = &promise->rows[step->n];
        EXPECT(sent->row && sent->row->is_step && sent->key == record->key &&
                   sent->row->place == step->place,
               "step %zu was not sent so", step->n);
        EXPECT(!sent->record, "step %zu is written twice", step->n);
        sent->record = record;
    }
}

static void check_shape(const struct promise *promise, const struct record *record)
{
    const struct settings *settings = settings_of(promise, record);
    bool is_window = record->closed_by == CLOSED_BY_WINDOW;
    bool lacks_label = settings->needs_label && record->label == LACKING;
    EXPECT(!is_window || record->steps.count == settings->window_steps, "the window is not full");
    EXPECT(record->overlap == 0 ||
               (is_window && record->overlap == settings->window_steps - settings->stride),
           "its overlap is wrong");
    EXPECT(settings->window_steps == 0 || record->is_incomplete == (!is_window || lacks_label),
           "it is in the wrong folder");
    for (size_t i = 1; i < record->steps.count; i++) {
        const struct sent_row *a = step_at(promise, record, i - 1);
        const struct sent_row *b = step_at(promise, record, i);
        EXPECT(precedes(settings, a, b), "step %zu is out of order", b->row->n);
        EXPECT(record->closed_by == CLOSED_BY_LATE || settings->gap == 0 ||
                   b->row->place - a->row->place <= settings->gap,
               "a gap precedes step %zu", b->row->n);
    }
}

static void check_overlap(const struct promise *promise, const struct record *record)
{
    const struct record *earlier = step_at(promise, record, record->overlap - 1)->record;
    EXPECT(earlier && earlier < record && earlier->session == record->session &&
               earlier->closed_by == CLOSED_BY_WINDOW,
           "it overlaps no earlier window");
    const struct row *tail = earlier->steps.items + earlier->steps.count - record->overlap;
    for (size_t i = 0; i < record->overlap; i++) {
        const struct row *step = &record->steps.items[i];
        EXPECT(step->n == tail[i].n, "its overlap is not the end of an earlier window");
        for (size_t j = 0; j < FEATURE_COUNT; j++)
            EXPECT(tail[i].values[j] == LACKING || tail[i].values[j] == step->values[j],
                   "step %zu has changed", step->n);
    }
}

/* Whether the settings from `first` to `last` all have one order, and all hold this feature. */
static bool is_steady(const struct settings *first, const struct settings *last, size_t feature)
{
    for (const struct settings *at = first; at <= last; at++)
        if (at->is_ordered != last->is_ordered ||
            (feature < FEATURE_COUNT && at->roles[feature] != ROLE_HELD))
            return false;
    return true;
}

/* What is known of the start of a record's session, which memory may have ended unseen before: it
 * came after the last step of any earlier session, and no later than its own first. */
struct start {
    size_t after;
    size_t by;
    const struct settings *settings; /* the earliest that it can have known */
};

static struct start start_of(const struct promise *promise, const struct record *record)
{
    struct start start = {0, SIZE_MAX, promise->script->settings.items};
    EACH_ROW_OF_KEY (sent, record) {
        if (sent->record && sent->record->session < record->session &&
            sent->arrival > start.after) {
            start.after = sent->arrival;
            start.settings = &promise->script->settings.items[sent->settings];
        } else if (sent->record && sent->record->session == record->session) {
            start.by = MIN(start.by, sent->arrival);
        }
    }
    return start;
}

/* A step that sorts among the record's is either late, or was written before they were there. */
static void check_no_step_between(const struct promise *promise, const struct record *record,
                                  struct start start)
{
    const struct settings *settings = settings_of(promise, record);
    const struct sent_row *first = step_at(promise, record, 0);
    const struct sent_row *last = step_at(promise, record, record->steps.count - 1);
    EACH_ROW_OF_KEY (sent, record) {
        const struct record *other = sent->record;
        if (!other || other == record || other->session != record->session ||
            other->closed_by == CLOSED_BY_LATE || !precedes(settings, first, sent) ||
            !precedes(settings, sent, last))
            continue;
        bool is_in_overlap = false;
        for (size_t i = 0; i < record->overlap; i++)
            is_in_overlap |= step_at(promise, record, i) == sent;
        const struct settings *others = settings_of(promise, other);
        bool are_comparable = is_steady(start.settings, MAX(others, settings), FEATURE_COUNT);
        for (const struct settings *at = MIN(others, settings); at <= MAX(others, settings); at++)
            are_comparable &= at->window_steps > 0;
        EXPECT(is_in_overlap || !are_comparable, "step %zu belongs among its steps", sent->row->n);
    }
}

/* A step is late among written ones, or before so many changes that some were forgotten. */
static void check_late(const struct promise *promise, const struct record *record,
                       const struct sent_row *step)
{
    bool is_after_one = false;
    bool is_before_one = false;
    size_t later_rows = 0;
    EACH_ROW_OF_KEY (sent, record) {
        bool is_later = sent->row->place > step->row->place;
        later_rows += is_later && sent->arrival < step->arrival;
        if (!sent->record || sent->record >= record || sent->record->session != record->session)
            continue;
        is_before_one |= is_later;
        is_after_one |= !is_later;
    }
    EXPECT((is_after_one && is_before_one) || later_rows > EARLIER_CHANGES,
           "step %zu has no cause to be late", step->row->n);
}

static void check_held_value(const struct promise *promise, const struct record *record,
                             const struct row *step, size_t feature, struct start start)
{
    const struct settings *settings = settings_of(promise, record);
    const struct sent_row *own = &promise->rows[step->n];
    int64_t value = step->values[feature];
    if (own->row->values[feature] != LACKING) {
        EXPECT(value == own->row->values[feature], "step %zu has lost its own value", step->n);
        return;
    }
    /* The rows of the record's own batch may have come before it or after. */
    const struct sent_row *sure = NULL;
    const struct sent_row *possible = NULL;
    EACH_ROW_OF_KEY (sent, record) {
        bool applies =
            settings->is_ordered ? sent->row->place <= step->place : sent->arrival < own->arrival;
        if (!applies || sent->row->values[feature] == LACKING || sent->arrival <= start.after ||
            sent->action > record->action)
            continue;
        if (sent->row->values[feature] == value &&
            (!possible || precedes(settings, possible, sent)))
            possible = sent;
        if (sent->arrival >= start.by &&
            (sent->action < record->action || sent->arrival < own->arrival) &&
            (!sure || precedes(settings, sure, sent)))
            sure = sent;
    }
    EXPECT(value == DEFAULT_VALUE ? !sure || record->closed_by == CLOSED_BY_LATE
                                  : possible && !(sure && precedes(settings, possible, sure)),
           "step %zu has the wrong value of feature %zu: %" PRId64, step->n, feature, value);
}

static void check_steps(const struct promise *promise, const struct record *record)
{
    const struct settings *settings = settings_of(promise, record);
    struct start start = start_of(promise, record);
    bool is_late = record->closed_by == CLOSED_BY_LATE;
    if (record->overlap > 0)
        check_overlap(promise, record);
    if (!is_late && settings->window_steps > 0 && record->steps.count > 0)
        check_no_step_between(promise, record, start);
    for (size_t i = record->overlap; i < record->steps.count; i++) {
        if (is_late)
            check_late(promise, record, step_at(promise, record, i));
        for (size_t feature = 0; feature < FEATURE_COUNT; feature++)
            if (is_steady(start.settings, settings, feature))
                check_held_value(promise, record, &record->steps.items[i], feature, start);
    }
}

void promise_check(const struct script *script, const struct records *records, uint64_t seed)
{
    struct promise promise = {
        .script = script,
        .records = records,
        .seed = seed,
        .rows = alloc_zeroed(script->row_count + 1, sizeof *promise.rows),
        .settings_at = alloc_zeroed(script->actions.count, sizeof *promise.settings_at),
    };
    note_arrivals(&promise);
    ARRAY_EACH (record, records->all) {
        check_once(&promise, record);
        check_shape(&promise, record);
    }
    for (const struct sent_row *sent = promise.rows; sent < promise.rows + script->row_count;
         sent++)
        if (sent->row && sent->row->is_step && !sent->record)
            ck_abort_msg("seed %" PRIu64 ": step %zu is lost", seed, sent->row->n);
    ARRAY_EACH (record, records->all)
        check_steps(&promise, record);
    free(promise.rows);
    free(promise.settings_at);
}
