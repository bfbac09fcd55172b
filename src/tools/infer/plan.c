#include "tools/infer/plan.h"

#include <ctype.h>

#include "tools/infer/field_name.h"
#include "tools/infer/time_guess.h"
#include "tools/infer/type_guess.h"
#include "util/alloc.h"

/* How a field's values vary within sessions. */
struct variation {
    size_t sessions; /* those in which it has a value */
    size_t repeats;  /* values that equal their session's last */
    size_t changes;
};

/* Types */

static void add_fields(struct plan *plan)
{
    const struct sample *sample = plan->sample;
    plan->fields = alloc_zeroed(2 * sample->fields.count + 1, sizeof *plan->fields);
    for (size_t i = 0; i < sample->fields.count; i++) {
        const struct sample_field *sampled = sample_field_by_number(sample, i);
        if (sampled->is_derived || (sampled->has_pairs && !sampled->has_shape && !sampled->flaw) ||
            (sampled->has_objects && sample_field_entry_count(sampled) == 0 && !sampled->flaw))
            continue;
        struct plan_field field = {.sampled = sampled,
                                   .guess = type_guess_make(sample, sampled, plan->decimal.mark)};
        field.role = sampled == plan->grouping.key ? ROLE_KEY
                     : field.guess.flaw            ? ROLE_LEFT_OUT
                     : sampled->is_beside_steps    ? ROLE_CONTEXT
                                                   : ROLE_STEP;
        plan->fields[plan->field_count++] = field;
        if (field.role == ROLE_CONTEXT && sampled->is_within_steps) {
            field.role = ROLE_STEP;
            plan->fields[plan->field_count++] = field;
        }
    }
}

static bool is_plain_step(const struct plan_field *field, enum feature_type type)
{
    return field->role == ROLE_STEP && field->guess.type == type &&
           !field->sampled->is_beside_steps;
}

static void join_date(const struct plan *plan, struct plan_field *date,
                      struct plan_field *time_of_day)
{
    if (!date->time_of_day && is_plain_step(date, FEATURE_TIMESTAMP) &&
        (is_plain_step(time_of_day, FEATURE_STRING) || is_plain_step(time_of_day, FEATURE_INT64)) &&
        time_guess_join(&date->guess, plan->sample, date->sampled, time_of_day->sampled)) {
        date->time_of_day = time_of_day->sampled;
        time_of_day->role = ROLE_NONE;
    }
}

/* A time of day belongs to the date next to it. One that is named for a time may also stand apart
 * from the first date that is still alone. */
static void join_dates(struct plan *plan)
{
    struct plan_field *fields = plan->fields;
    for (size_t i = 1; i < plan->field_count; i++) {
        join_date(plan, &fields[i - 1], &fields[i]);
        join_date(plan, &fields[i], &fields[i - 1]);
    }
    for (size_t i = 0; i < plan->field_count; i++) {
        if (!is_plain_step(&fields[i], FEATURE_STRING) ||
            !field_name_is_time_of_day(fields[i].sampled->label))
            continue;
        for (size_t j = 0; j < plan->field_count; j++)
            join_date(plan, &fields[j], &fields[i]);
    }
}

/* Context or step */

static bool are_equal(const struct sample *sample, const struct sample_entry *a,
                      const struct sample_entry *b)
{
    for (size_t i = 0; i < a->scalar_count && i < b->scalar_count; i++)
        if (!slice_equal(sample_text(sample, sample_scalar_by_number(sample, a->first_scalar + i)),
                         sample_text(sample, sample_scalar_by_number(sample, b->first_scalar + i))))
            return false;
    return a->scalar_count == b->scalar_count;
}

static struct variation measure_variation(const struct plan *plan, const struct plan_field *field)
{
    struct variation variation = {0};
    size_t *last_of =
        alloc_zeroed(plan->grouping.count, sizeof *last_of); /* each session's last entry, plus 1 */
    for (size_t i = 0; i < sample_field_entry_count(field->sampled); i++) {
        const struct sample_entry *entry = sample_field_entry(field->sampled, i);
        if (!guess_takes(&field->guess, plan->sample, entry) ||
            (field->role == ROLE_CONTEXT && sample_row(plan->sample, entry->row)->kind == ROW_STEP))
            continue;
        size_t *last = &last_of[plan->grouping.session_of[entry->row]];
        if (*last == 0)
            variation.sessions++;
        else if (are_equal(plan->sample, entry, sample_field_entry(field->sampled, *last - 1)) &&
                 (!field->time_of_day ||
                  are_equal(plan->sample, sample_field_entry(field->time_of_day, i),
                            sample_field_entry(field->time_of_day, *last - 1))))
            variation.repeats++;
        else
            variation.changes++;
        *last = i + 1;
    }
    free(last_of);
    return variation;
}

/* Whether the field comes only in events that have no field which varies. */
static bool is_outside_steps(const struct plan_field *field, const bool *varies)
{
    for (size_t i = 0; i < sample_field_entry_count(field->sampled); i++)
        if (varies[sample_field_entry(field->sampled, i)->row])
            return false;
    return true;
}

/* Whether most events have the field, in the sessions that have it at all. Two purchases at one
 * price do not make the price context. */
static bool is_in_most_events(const struct plan *plan, const struct plan_field *field,
                              const struct variation *variation, const size_t *lengths)
{
    bool *is_counted = alloc_zeroed(plan->grouping.count, sizeof *is_counted);
    size_t events = 0;
    for (size_t i = 0; i < sample_field_entry_count(field->sampled); i++) {
        const struct sample_entry *entry = sample_field_entry(field->sampled, i);
        uint32_t session = plan->grouping.session_of[entry->row];
        if (is_counted[session] || !guess_takes(&field->guess, plan->sample, entry))
            continue;
        is_counted[session] = true;
        events += lengths[session];
    }
    free(is_counted);
    return 2 * (variation->sessions + variation->repeats) > events;
}

static bool may_order(const struct plan_field *field)
{
    enum feature_type type = field->guess.type;
    return field->role == ROLE_STEP && field->guess.shape.rank == 0 &&
           (type == FEATURE_TIMESTAMP || ((type == FEATURE_INT64 || type == FEATURE_FLOAT) &&
                                          field_name_suggests_order(field->sampled->label)));
}

/* Marks the rows of a field that varies. A time alone does not make a step of an end. */
static void mark_varying(const struct plan *plan, const struct plan_field *field, bool *varies)
{
    bool is_time = may_order(field);
    for (size_t i = 0; i < sample_field_entry_count(field->sampled); i++) {
        uint32_t row = sample_field_entry(field->sampled, i)->row;
        varies[row] |= !(is_time && sample_row(plan->sample, row)->ends);
    }
}

/* Moves to the context what stays the same, as long as something else does not. */
static void find_context(struct plan *plan)
{
    struct variation *variations = alloc_zeroed(plan->field_count + 1, sizeof *variations);
    bool *varies = alloc_zeroed(sample_row_count(plan->sample), sizeof *varies);
    size_t *lengths = alloc_zeroed(plan->grouping.count, sizeof *lengths);
    for (size_t row = 0; row < sample_row_count(plan->sample); row++)
        lengths[plan->grouping.session_of[row]]++;
    bool has_steps = false;
    for (size_t i = 0; i < plan->field_count; i++) {
        const struct plan_field *field = &plan->fields[i];
        if (field->role != ROLE_STEP)
            continue;
        variations[i] = measure_variation(plan, field);
        variations[i].changes += field->sampled->is_within_steps;
        has_steps |= variations[i].changes > 0;
        if (variations[i].changes > 0)
            mark_varying(plan, field, varies);
    }
    for (size_t i = 0; has_steps && i < plan->field_count; i++) {
        struct plan_field *field = &plan->fields[i];
        if (field->role != ROLE_STEP || variations[i].changes > 0)
            continue;
        /* In a single session, a steady sensor would look the same. */
        bool is_steady = variations[i].repeats > 0 && plan->grouping.count > 1;
        bool is_common = is_in_most_events(plan, field, &variations[i], lengths);
        if ((is_steady && is_common) || is_outside_steps(field, varies))
            field->role = ROLE_CONTEXT;
        field->is_role_guessed = is_common || field->role == ROLE_CONTEXT;
    }
    free(lengths);
    free(varies);
    free(variations);
}

/* Which rows add a step, by the rules for events. The caller frees it. */
static bool *mark_steps(const struct plan *plan, const struct plan_field *order_by)
{
    const struct sample *sample = plan->sample;
    bool *is_step = alloc_zeroed(sample_row_count(sample), sizeof *is_step);
    for (size_t row = 0; row < sample_row_count(sample); row++)
        is_step[row] = !sample_row(sample, row)->has_end;
    /* Context alone makes no step, but any step field beside it does. */
    for (enum role role = ROLE_CONTEXT; role <= ROLE_STEP; role++) {
        for (const struct plan_field *field = plan->fields;
             field < plan->fields + plan->field_count; field++) {
            size_t count = field->role == role && field != order_by
                               ? sample_field_entry_count(field->sampled)
                               : 0;
            for (size_t i = 0; i < count; i++) {
                const struct sample_entry *entry = sample_field_entry(field->sampled, i);
                if (role == ROLE_STEP || guess_takes(&field->guess, sample, entry))
                    is_step[entry->row] = role == ROLE_STEP;
            }
        }
    }
    for (size_t row = 0; row < sample_row_count(sample); row++)
        if (sample_row(sample, row)->kind != ROW_FLAT)
            is_step[row] = sample_row(sample, row)->kind == ROW_STEP || sample->is_flat;
    return is_step;
}

static size_t count_absences(const struct plan *plan, const struct plan_field *field,
                             const bool *is_step)
{
    size_t absences = 0;
    for (size_t row = 0; row < sample_row_count(plan->sample); row++)
        absences += is_step[row];
    for (size_t i = 0; i < sample_field_entry_count(field->sampled); i++) {
        const struct sample_entry *entry = sample_field_entry(field->sampled, i);
        absences -= is_step[entry->row] && guess_takes(&field->guess, plan->sample, entry);
    }
    return absences;
}

/* Text that is named for a time and has a digit, as a zone's name does not. */
static bool is_unread_time(const struct plan *plan, const struct plan_field *field)
{
    if (!is_plain_step(field, FEATURE_STRING) || !field_name_suggests_time(field->sampled->label))
        return false;
    struct sample_walk walk = {.sample = plan->sample, .field = field->sampled};
    const struct sample_scalar *first = sample_walk_next(&walk);
    struct slice text = first ? sample_text(plan->sample, first) : (struct slice){0};
    for (size_t i = 0; i < text.size; i++)
        if (isdigit(text.data[i]))
            return true;
    return false;
}

/* Among the times that every step has, chooses the one with the fewest ties. So a full timestamp
 * beats a date. A time of handling, such as `received_at`, needs far fewer. */
static void find_order(struct plan *plan)
{
    size_t best_score = 0;
    for (const struct plan_field *field = plan->fields; field < plan->fields + plan->field_count;
         field++) {
        if (is_unread_time(plan, field))
            plan->unread_time = field;
        if (!may_order(field))
            continue;
        if (field->guess.is_coarse) {
            plan->coarse_order = field;
            continue;
        }
        size_t weight = field->guess.type != FEATURE_TIMESTAMP                ? 2
                        : field_name_suggests_handling(field->sampled->label) ? 1
                                                                              : 4;
        size_t score = (measure_variation(plan, field).changes + 1) * weight;
        bool *is_step = mark_steps(plan, field);
        if (score > best_score && count_absences(plan, field, is_step) == 0) {
            best_score = score;
            plan->order_by = field;
        }
        free(is_step);
    }
}

static void count_steps(struct plan *plan)
{
    bool *is_step = mark_steps(plan, plan->order_by);
    size_t *lengths = alloc_zeroed(plan->grouping.count, sizeof *lengths);
    for (size_t row = 0; row < sample_row_count(plan->sample); row++) {
        size_t length = lengths[plan->grouping.session_of[row]] += is_step[row];
        plan->longest_session = MAX(plan->longest_session, length);
        plan->step_count += is_step[row];
    }
    for (struct plan_field *field = plan->fields; field < plan->fields + plan->field_count;
         field++) {
        if (field->role == ROLE_STEP)
            field->absences = count_absences(plan, field, is_step);
        else if (field->role == ROLE_CONTEXT)
            field->absences = plan->grouping.count - measure_variation(plan, field).sessions;
    }
    free(lengths);
    free(is_step);
}

/* Names */

/* Takes the name if it is free, with `<name>_shape` if seqd will add that. */
static bool take_name(struct intern_table *taken, const char *name, bool adds_shape)
{
    char *shape = alloc_format("%s_shape", name);
    bool is_free = !intern_table_find(taken, slice_of_text(name)) &&
                   !(adds_shape && intern_table_find(taken, slice_of_text(shape)));
    if (is_free)
        intern_table_add(taken, slice_of_text(name));
    if (is_free && adds_shape)
        intern_table_add(taken, slice_of_text(shape));
    free(shape);
    return is_free;
}

static char *take_numbered(struct intern_table *taken, const char *stem, bool adds_shape)
{
    char *name = alloc_text(stem);
    for (size_t number = 2; !take_name(taken, name, adds_shape); number++) {
        free(name);
        name = alloc_format("%.100s_%zu", stem, number);
    }
    return name;
}

static void give_names(struct plan *plan)
{
    struct intern_table taken = {.item_size = 1};
    /* Fields whose own name is valid come first, so that they keep it. */
    for (int round = 0; round < 2; round++) {
        for (struct plan_field *field = plan->fields; field < plan->fields + plan->field_count;
             field++) {
            if (field->role < ROLE_KEY || field->name)
                continue;
            char *stem = field->time_of_day ? alloc_text("time")
                                            : field_name_to_feature(field->sampled->label);
            if (round > 0 || strcmp(stem, field->sampled->path) == 0)
                field->name = take_numbered(
                    &taken, stem, field->role == ROLE_STEP && field->guess.shape.rank > 1);
            if (field->name && field->role == ROLE_KEY)
                plan->key_name = alloc_text(field->name);
            free(stem);
        }
    }
    for (size_t i = 0; !plan->key_name && i < plan->sample->fields.count; i++)
        take_name(&taken, sample_field_by_number(plan->sample, i)->path, false);
    if (!plan->key_name)
        plan->key_name = take_numbered(&taken, "session", false);
    intern_table_release(&taken);
}

static bool check_steps(const struct plan *plan, struct error *error)
{
    for (size_t i = 0; i < plan->field_count; i++)
        if (plan->fields[i].role == ROLE_STEP)
            return true;
    return error_set(error, "a stream needs a step feature, and no field of the sample can be one");
}

bool plan_make(struct plan *plan, const struct sample *sample, const char *session_key,
               struct error *error)
{
    *plan = (struct plan){.sample = sample, .is_key_guessed = !session_key};
    if (sample_row_count(sample) == 0)
        return error_set(error, "the sample is empty: expected events, rows or records");
    if (!grouping_find(&plan->grouping, sample, session_key, error))
        return false;
    plan->decimal = decimal_mark_guess(sample);
    add_fields(plan);
    if (!check_steps(plan, error))
        return false;
    join_dates(plan);
    find_context(plan);
    /* The steps of a record are in order already. */
    if (!sample->has_records)
        find_order(plan);
    count_steps(plan);
    give_names(plan);
    return true;
}

void plan_release(struct plan *plan)
{
    for (size_t i = 0; i < plan->field_count; i++)
        free(plan->fields[i].name);
    free(plan->fields);
    free(plan->key_name);
    free(plan->grouping.session_of);
}
