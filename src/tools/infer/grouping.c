#include "tools/infer/grouping.h"

#include "codec/csv/split.h"
#include "schema/number.h"
#include "schema/stream.h"
#include "tools/infer/field_name.h"
#include "tools/infer/guess.h"
#include "tools/infer/time_guess.h"
#include "util/alloc.h"
#include "util/text.h"

#define FIELDS_SHOWN 12

/* 17.0 without its fraction. */
static struct slice whole_part(struct slice text)
{
    size_t size = text.size;
    while (size > 0 && text.data[size - 1] == '0')
        size--;
    return size > 1 && size < text.size && text.data[size - 1] == '.'
               ? slice_of(text.data, size - 1)
               : text;
}

static bool is_key(const struct sample *sample, const struct sample_scalar *scalar)
{
    struct slice text = sample_text(sample, scalar);
    return scalar->kind != SAMPLE_BOOLEAN && text.size > 0 && text.size <= STREAM_KEY_MAX &&
           (scalar->kind != SAMPLE_NUMBER || number_is_integer_text(whole_part(text)));
}

static size_t count_events(const struct sample *sample)
{
    size_t count = 0;
    for (size_t i = 0; i < sample_row_count(sample); i++)
        count += sample_row(sample, i)->kind != ROW_STEP;
    return count;
}

/* How many events have a valid key in this field. "NA" counts only if the user chose the field. */
static size_t count_keys(const struct sample *sample, const struct sample_field *field,
                         bool is_wanted)
{
    if (field->flaw || field->is_duplicate || field->is_unnameable || field->is_derived ||
        field->shape.rank > 0 || !field->has_shape)
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < sample_field_entry_count(field); i++) {
        const struct sample_entry *entry = sample_field_entry(field, i);
        if (sample_row(sample, entry->row)->kind == ROW_STEP || entry->scalar_count != 1)
            continue;
        const struct sample_scalar *scalar = sample_scalar_by_number(sample, entry->first_scalar);
        count += is_key(sample, scalar) && (is_wanted || !guess_is_gap(sample, scalar));
    }
    return count;
}

static struct slice text_of_entry(const struct sample *sample, const struct sample_field *field,
                                  size_t number)
{
    uint32_t scalar = sample_field_entry(field, number)->first_scalar;
    return sample_text(sample, sample_scalar_by_number(sample, scalar));
}

/* pandas writes 17.0 for 17 if the column has a gap. */
static bool has_integers_as_floats(const struct sample *sample, const struct sample_field *field)
{
    bool has_fraction = false;
    for (size_t i = 0; !sample->has_records && i < sample_field_entry_count(field); i++) {
        struct slice text = text_of_entry(sample, field, i), whole = whole_part(text);
        struct number number;
        int64_t value;
        if (!number_is_integer_text(whole) || !number_parse(whole, &number) ||
            number_to_int64(&number, 0, &value) != NUMBER_EXACT)
            return false;
        has_fraction |= whole.size < text.size;
    }
    return has_fraction;
}

/* Numbers the sessions. After `_end`, a key starts a new one. */
static void group(struct grouping *grouping, const struct sample *sample)
{
    /* For each key, its open session plus 1, or 0. */
    struct intern_table open = {.item_size = sizeof(uint32_t)};
    size_t next_entry = 0;
    grouping->count = 0;
    grouping->is_integer = grouping->key && has_integers_as_floats(sample, grouping->key);
    for (uint32_t i = 0; i < sample_row_count(sample); i++) {
        const struct sample_row *row = sample_row(sample, i);
        if (row->kind == ROW_STEP) {
            grouping->session_of[i] = grouping->session_of[i - 1];
            continue;
        }
        struct slice key = slice_of(&row->file, sizeof row->file);
        if (grouping->key) {
            while (sample_field_entry(grouping->key, next_entry)->row < i)
                next_entry++;
            key = text_of_entry(sample, grouping->key, next_entry);
            key = grouping->is_integer ? whole_part(key) : key;
        }
        uint32_t *session = intern_table_add(&open, key);
        if (*session == 0)
            *session = ++grouping->count;
        grouping->session_of[i] = *session - 1;
        if (row->ends || sample->has_records)
            *session = 0;
    }
    intern_table_release(&open);
}

/* What trackers write where they have no id. */
static bool is_placeholder(struct slice text)
{
    static const char *const words[] = {
        "-1",        "-1.0",      "undefined",
        "unknown",   "(not set)", "(none)",
        "anonymous", "guest",     "00000000-0000-0000-0000-000000000000",
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (slice_is_caseless(text, words[i]))
            return true;
    return false;
}

/* How well a field would do for the key. */
struct candidate {
    const struct sample_field *field;
    size_t rank;
    const char *doubt; /* or NULL */
    bool has_placeholder;
    bool is_useless; /* it would put all or most events into one session */
};

static void weigh_values(struct candidate *candidate, const struct sample *sample)
{
    const struct sample_field *field = candidate->field;
    size_t count = sample_field_entry_count(field), placeholders = 0;
    bool varies = false;
    for (size_t i = 0; i < count && !sample->has_records; i++) {
        if (sample_field_entry(field, i)->scalar_count != 1)
            return;
        struct slice text = text_of_entry(sample, field, i);
        placeholders += is_placeholder(text);
        varies |= !slice_equal(text, text_of_entry(sample, field, 0));
    }
    candidate->is_useless = !sample->has_records && (!varies || 2 * placeholders > count);
    candidate->has_placeholder = placeholders > 0;
    if (placeholders > 0)
        candidate->doubt = "holds a placeholder such as -1, which would join unrelated events";
    else if (candidate->is_useless)
        candidate->doubt = "has only one value";
}

/* Whether a field whose name says little divides the events into several sessions of several. */
static bool groups_events(struct grouping *trial, const struct sample *sample,
                          const struct sample_field *field)
{
    trial->key = field;
    group(trial, sample);
    return trial->count < count_events(sample) && (trial->count > 1 || !field->is_numbered);
}

/* The rank is 0 if the field cannot be the key. */
static struct candidate weigh(struct grouping *trial, const struct sample *sample, size_t number,
                              size_t events)
{
    const struct sample_field *field = sample_field_by_number(sample, number);
    /* A table with no header usually starts with its key, or else with a time. */
    size_t rank = field->is_numbered ? (number == 0) * FIELD_NAME_KEY_WEAK
                                     : field_name_key_rank(field->label);
    struct candidate candidate = {.field = field, .rank = rank};
    if (rank == 0 || count_keys(sample, field, false) < events)
        return (struct candidate){0};
    if (field->is_numbered && time_guess_find_clock(text_of_entry(sample, field, 0)) > 0 &&
        time_guess_is_time(text_of_entry(sample, field, 0)))
        return (struct candidate){0};
    /* In flat events, `item_id` is no key, nor is an `id` that never repeats. */
    if (rank <= FIELD_NAME_KEY_WEAK && !field->is_beside_steps && !sample->has_records &&
        (rank < FIELD_NAME_KEY_WEAK || !groups_events(trial, sample, field)))
        return (struct candidate){0};
    weigh_values(&candidate, sample);
    return candidate;
}

/* Notes the best name above `rank` that most events have, but not all. */
static void doubt_gaps(struct grouping *grouping, const struct sample *sample, size_t rank,
                       size_t events)
{
    for (size_t i = 0; i < sample->fields.count; i++) {
        const struct sample_field *field = sample_field_by_number(sample, i);
        size_t own_rank = field_name_key_rank(field->label);
        if (own_rank <= MAX(rank, FIELD_NAME_KEY_WEAK) ||
            2 * count_keys(sample, field, false) <= events)
            continue;
        rank = own_rank;
        grouping->doubted = field;
        grouping->doubt = "is absent from some events, which would be rejected";
    }
}

static const struct sample_field *guess_key(struct grouping *grouping, const struct sample *sample)
{
    struct candidate best = {0}, useful = {0};
    size_t events = count_events(sample);
    for (size_t i = 0; i < sample->fields.count; i++) {
        struct candidate candidate = weigh(grouping, sample, i, events);
        if (candidate.rank > best.rank)
            best = candidate;
        if (candidate.rank > MAX(useful.rank, FIELD_NAME_KEY_WEAK) && !candidate.is_useless)
            useful = candidate;
    }
    /* With no other to turn to, the trial reports a key that has one value. */
    if (best.doubt && (useful.field || best.has_placeholder)) {
        grouping->doubted = best.field;
        grouping->doubt = best.doubt;
    } else {
        doubt_gaps(grouping, sample, best.rank, events);
    }
    return useful.field ? useful.field : best.field;
}

static const struct sample_field *find_key(const struct sample *sample, const char *wanted,
                                           struct error *error)
{
    struct slice name = slice_of_text(wanted);
    const struct sample_field *key = intern_table_find(&sample->fields, name);
    for (size_t i = 0; !key && i < sample->fields.count; i++)
        if (csv_names_alike(intern_table_key(&sample->fields, i), name) ||
            csv_names_alike(slice_of_text(sample_field_by_number(sample, i)->label), name))
            key = sample_field_by_number(sample, i);
    if (!key) {
        error_set(error, "the sample has no field \"%s\"; it has", text_excerpt(name).text);
        for (size_t i = 0; i < MIN(sample->fields.count, FIELDS_SHOWN); i++)
            error_append(error, "%s \"%s\"", i > 0 ? "," : "",
                         text_excerpt(intern_table_key(&sample->fields, i)).text);
        error_append(error, "%s", sample->fields.count > FIELDS_SHOWN ? " and more" : "");
        return NULL;
    }
    size_t events = count_events(sample), keys = count_keys(sample, key, true);
    if (keys == events)
        return key;
    error_set(error, "in %zu of %zu events, \"%s\" is not text or an integer of 1 to %d bytes",
              events - keys, events, text_excerpt(name).text, STREAM_KEY_MAX);
    return NULL;
}

bool grouping_find(struct grouping *grouping, const struct sample *sample, const char *wanted,
                   struct error *error)
{
    grouping->session_of = alloc_zeroed(sample_row_count(sample), sizeof *grouping->session_of);
    grouping->key = wanted ? find_key(sample, wanted, error) : guess_key(grouping, sample);
    if (wanted && !grouping->key)
        return error_prefix(error, "--session-key");
    group(grouping, sample);
    return true;
}
