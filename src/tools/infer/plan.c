#include "tools/infer/plan.h"

#include "tools/infer/labels.h"
#include "tools/infer/times.h"
#include "util/alloc.h"

/* How a part's values behave within sessions. */
struct habit {
    size_t sessions; /* that have a value */
    size_t repeats;  /* values that equal their session's last */
    size_t changes;
};

/* Types */

static void add_parts(struct plan *plan)
{
    const struct sample *sample = plan->sample;
    plan->parts = alloc_zeroed(2 * sample->traits.count + 1, sizeof *plan->parts);
    for (size_t i = 0; i < sample->traits.count; i++) {
        const struct trait *trait = sample_trait(sample, i);
        if (trait->is_derived ||
            (trait->has_objects && trait_entry_count(trait) == 0 && !trait->flaw))
            continue;
        struct part part = {.trait = trait, .guess = guess_type(sample, trait, plan->decimal.mark)};
        part.role = trait == plan->grouping.key ? ROLE_KEY
                    : part.guess.flaw           ? ROLE_LEFT_OUT
                    : trait->is_beside_steps    ? ROLE_CONTEXT
                                                : ROLE_STEP;
        plan->parts[plan->part_count++] = part;
        if (part.role == ROLE_CONTEXT && trait->is_within_steps) {
            part.role = ROLE_STEP;
            plan->parts[plan->part_count++] = part;
        }
    }
}

static bool is_plain_step(const struct part *part, enum feature_type type)
{
    return part->role == ROLE_STEP && part->guess.type == type && !part->trait->is_beside_steps;
}

/* A time of day belongs to the date next to it. */
static void join_dates(struct plan *plan)
{
    for (size_t i = 1; i < plan->part_count; i++) {
        bool is_date_first = plan->parts[i - 1].guess.type == FEATURE_TIMESTAMP;
        struct part *date = &plan->parts[i - is_date_first];
        struct part *clock = &plan->parts[i - !is_date_first];
        if (!date->clock && is_plain_step(date, FEATURE_TIMESTAMP) &&
            is_plain_step(clock, FEATURE_STRING) &&
            times_join(&date->guess, plan->sample, date->trait, clock->trait)) {
            date->clock = clock->trait;
            clock->role = ROLE_NONE;
        }
    }
}

/* Context or step */

static bool are_equal(const struct sample *sample, const struct sample_entry *a,
                      const struct sample_entry *b)
{
    for (size_t i = 0; i < a->atom_count && i < b->atom_count; i++)
        if (!slice_equal(sample_text(sample, sample_atom(sample, a->first_atom + i)),
                         sample_text(sample, sample_atom(sample, b->first_atom + i))))
            return false;
    return a->atom_count == b->atom_count;
}

static struct habit find_habit(const struct plan *plan, const struct part *part)
{
    struct habit habit = {0};
    size_t *last_of = alloc_zeroed(plan->grouping.count, sizeof *last_of); /* plus 1 */
    for (size_t i = 0; i < trait_entry_count(part->trait); i++) {
        const struct sample_entry *entry = trait_entry(part->trait, i);
        if (!guess_takes(&part->guess, plan->sample, entry) ||
            (part->role == ROLE_CONTEXT && sample_row(plan->sample, entry->row)->kind == ROW_STEP))
            continue;
        size_t *last = &last_of[plan->grouping.session_of[entry->row]];
        if (*last == 0)
            habit.sessions++;
        else if (are_equal(plan->sample, entry, trait_entry(part->trait, *last - 1)) &&
                 (!part->clock || are_equal(plan->sample, trait_entry(part->clock, i),
                                            trait_entry(part->clock, *last - 1))))
            habit.repeats++;
        else
            habit.changes++;
        *last = i + 1;
    }
    free(last_of);
    return habit;
}

/* Whether it comes only on events that end their session, or in which nothing `varies`. */
static bool stands_apart(const struct plan *plan, const struct part *part, const bool *varies)
{
    for (size_t i = 0; i < trait_entry_count(part->trait); i++) {
        uint32_t row = trait_entry(part->trait, i)->row;
        if (varies[row] && !sample_row(plan->sample, row)->ends)
            return false;
    }
    return true;
}

/* Moves to the context what stays the same, as long as something else does not. */
static void find_context(struct plan *plan)
{
    struct habit *habits = alloc_zeroed(plan->part_count + 1, sizeof *habits);
    bool *varies = alloc_zeroed(sample_row_count(plan->sample), sizeof *varies);
    bool has_steps = false;
    for (size_t i = 0; i < plan->part_count; i++) {
        const struct part *part = &plan->parts[i];
        if (part->role != ROLE_STEP)
            continue;
        habits[i] = find_habit(plan, part);
        habits[i].changes += part->trait->is_within_steps;
        has_steps |= habits[i].changes > 0;
        for (size_t j = 0; habits[i].changes > 0 && j < trait_entry_count(part->trait); j++)
            varies[trait_entry(part->trait, j)->row] = true;
    }
    for (size_t i = 0; has_steps && i < plan->part_count; i++) {
        struct part *part = &plan->parts[i];
        if (part->role != ROLE_STEP || habits[i].changes > 0)
            continue;
        /* In a single session, a steady sensor would look the same. */
        bool is_steady = habits[i].repeats > 0 && plan->grouping.count > 1;
        part->is_role_guessed = true;
        if (is_steady || stands_apart(plan, part, varies))
            part->role = ROLE_CONTEXT;
    }
    free(varies);
    free(habits);
}

/* Which rows add a step, by the rules for events. The caller frees it. */
static bool *mark_steps(const struct plan *plan, const struct part *order_by)
{
    const struct sample *sample = plan->sample;
    bool *is_step = alloc_zeroed(sample_row_count(sample), sizeof *is_step);
    for (size_t row = 0; row < sample_row_count(sample); row++)
        is_step[row] = !sample_row(sample, row)->has_end;
    /* Context alone makes no step, but any step field beside it does. */
    for (enum role role = ROLE_CONTEXT; role <= ROLE_STEP; role++) {
        for (const struct part *part = plan->parts; part < plan->parts + plan->part_count; part++) {
            size_t count =
                part->role == role && part != order_by ? trait_entry_count(part->trait) : 0;
            for (size_t i = 0; i < count; i++) {
                const struct sample_entry *entry = trait_entry(part->trait, i);
                if (role == ROLE_STEP || guess_takes(&part->guess, sample, entry))
                    is_step[entry->row] = role == ROLE_STEP;
            }
        }
    }
    for (size_t row = 0; row < sample_row_count(sample); row++)
        if (sample_row(sample, row)->kind != ROW_FLAT)
            is_step[row] = sample_row(sample, row)->kind == ROW_STEP || sample->is_flat;
    return is_step;
}

static size_t count_absences(const struct plan *plan, const struct part *part, const bool *is_step)
{
    size_t absences = 0;
    for (size_t row = 0; row < sample_row_count(plan->sample); row++)
        absences += is_step[row];
    for (size_t i = 0; i < trait_entry_count(part->trait); i++) {
        const struct sample_entry *entry = trait_entry(part->trait, i);
        absences -= is_step[entry->row] && guess_takes(&part->guess, plan->sample, entry);
    }
    return absences;
}

/* Of the times that every step has, the one with the fewest ties: a clock beats a date. */
static void find_order(struct plan *plan)
{
    size_t best_score = 0;
    for (const struct part *part = plan->parts; part < plan->parts + plan->part_count; part++) {
        enum feature_type type = part->guess.type;
        bool is_number = type == FEATURE_INT64 || type == FEATURE_FLOAT;
        if (part->role != ROLE_STEP || part->guess.shape.rank > 0 ||
            !(type == FEATURE_TIMESTAMP || (is_number && label_is_ordinal(part->trait->path))))
            continue;
        size_t score = (find_habit(plan, part).changes + 1) * (is_number ? 1 : 2);
        bool *is_step = mark_steps(plan, part);
        if (score > best_score && count_absences(plan, part, is_step) == 0) {
            best_score = score;
            plan->order_by = part;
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
    for (struct part *part = plan->parts; part < plan->parts + plan->part_count; part++) {
        if (part->role == ROLE_STEP)
            part->absences = count_absences(plan, part, is_step);
        else if (part->role == ROLE_CONTEXT)
            part->absences = plan->grouping.count - find_habit(plan, part).sessions;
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
        for (struct part *part = plan->parts; part < plan->parts + plan->part_count; part++) {
            if (part->role < ROLE_KEY || part->name)
                continue;
            char *stem = part->clock ? alloc_text("time") : label_to_name(part->trait->path);
            if (round > 0 || strcmp(stem, part->trait->path) == 0)
                part->name = take_numbered(&taken, stem,
                                           part->role == ROLE_STEP && part->guess.shape.rank > 1);
            if (part->name && part->role == ROLE_KEY)
                plan->key_name = alloc_text(part->name);
            free(stem);
        }
    }
    for (size_t i = 0; !plan->key_name && i < plan->sample->traits.count; i++)
        take_name(&taken, sample_trait(plan->sample, i)->path, false);
    if (!plan->key_name)
        plan->key_name = take_numbered(&taken, "session", false);
    intern_table_release(&taken);
}

static bool check_steps(const struct plan *plan, struct error *error)
{
    for (size_t i = 0; i < plan->part_count; i++)
        if (plan->parts[i].role == ROLE_STEP)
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
    plan->decimal = decimal_guess(sample);
    add_parts(plan);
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
    for (size_t i = 0; i < plan->part_count; i++)
        free(plan->parts[i].name);
    free(plan->parts);
    free(plan->key_name);
    free(plan->grouping.session_of);
}
