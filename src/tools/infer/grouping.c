#include "tools/infer/grouping.h"

#include "codec/csv/split.h"
#include "schema/number.h"
#include "schema/stream.h"
#include "tools/infer/field_name.h"
#include "tools/infer/guess.h"
#include "util/alloc.h"
#include "util/text.h"

#define FIELDS_SHOWN 12

static bool is_key(const struct sample *sample, const struct sample_scalar *scalar)
{
    struct slice text = sample_text(sample, scalar);
    return scalar->kind != SAMPLE_BOOLEAN && text.size > 0 && text.size <= STREAM_KEY_MAX &&
           (scalar->kind != SAMPLE_NUMBER || number_is_integer_text(text));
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

/* Numbers the sessions. After `_end`, a key starts a new one. */
static void group(struct grouping *grouping, const struct sample *sample)
{
    /* For each key, its open session plus 1, or 0. */
    struct intern_table open = {.item_size = sizeof(uint32_t)};
    size_t next_entry = 0;
    grouping->count = 0;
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
            key = sample_text(
                sample, sample_scalar_by_number(
                            sample, sample_field_entry(grouping->key, next_entry)->first_scalar));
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

static const struct sample_field *guess_key(struct grouping *trial, const struct sample *sample)
{
    const struct sample_field *best = NULL;
    size_t best_rank = 0, events = count_events(sample);
    for (size_t i = 0; i < sample->fields.count; i++) {
        const struct sample_field *field = sample_field_by_number(sample, i);
        size_t rank = field_name_key_rank(field->path);
        if (rank <= best_rank || count_keys(sample, field, false) < events)
            continue;
        /* In flat events, `item_id` is no key, nor is an `id` that never repeats. */
        if (rank <= FIELD_NAME_KEY_WEAK && !field->is_beside_steps && !sample->has_records) {
            trial->key = field;
            group(trial, sample);
            if (rank < FIELD_NAME_KEY_WEAK || trial->count == events)
                continue;
        }
        best = field;
        best_rank = rank;
    }
    return best;
}

static const struct sample_field *find_key(const struct sample *sample, const char *wanted,
                                           struct error *error)
{
    struct slice name = slice_of_text(wanted);
    const struct sample_field *key = intern_table_find(&sample->fields, name);
    for (size_t i = 0; !key && i < sample->fields.count; i++)
        if (csv_names_alike(intern_table_key(&sample->fields, i), name))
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
