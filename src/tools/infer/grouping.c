#include "tools/infer/sessions.h"

#include "codec/csv/split.h"
#include "schema/number.h"
#include "schema/stream.h"
#include "tools/infer/guess.h"
#include "tools/infer/labels.h"
#include "util/alloc.h"
#include "util/text.h"

#define NO_SESSION UINT32_MAX
#define FIELDS_SHOWN 12

static bool is_key(const struct sample *sample, const struct atom *atom)
{
    struct slice text = sample_text(sample, atom);
    return atom->kind != ATOM_BOOLEAN && text.size > 0 && text.size <= STREAM_KEY_MAX &&
           (atom->kind != ATOM_NUMBER || number_is_integer_text(text));
}

static size_t count_events(const struct sample *sample)
{
    size_t count = 0;
    for (size_t i = 0; i < sample_row_count(sample); i++)
        count += sample_row(sample, i)->kind != ROW_STEP;
    return count;
}

/* How many events have a key in this trait. Only on the user's word is "NA" one. */
static size_t count_keys(const struct sample *sample, const struct trait *trait, bool is_wanted)
{
    if (trait->flaw || trait->is_twice || trait->is_nameless || trait->is_derived ||
        trait->shape.rank > 0 || !trait->has_shape)
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < trait_entry_count(trait); i++) {
        const struct sample_entry *entry = trait_entry(trait, i);
        if (sample_row(sample, entry->row)->kind == ROW_STEP || entry->atom_count != 1)
            continue;
        const struct atom *atom = sample_atom(sample, entry->first_atom);
        count += is_key(sample, atom) && (is_wanted || !guess_is_gap(sample, atom));
    }
    return count;
}

/* Numbers the sessions. After `_end`, a key starts a new one. */
static void group(struct grouping *grouping, const struct sample *sample)
{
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
            while (trait_entry(grouping->key, next_entry)->row < i)
                next_entry++;
            key = sample_text(
                sample, sample_atom(sample, trait_entry(grouping->key, next_entry)->first_atom));
        }
        uint32_t *session = intern_table_find(&open, key);
        if (!session || *session == NO_SESSION) {
            session = session ? session : intern_table_add(&open, key);
            *session = grouping->count++;
        }
        grouping->session_of[i] = *session;
        if (row->ends || sample->has_records)
            *session = NO_SESSION;
    }
    intern_table_release(&open);
}

static const struct trait *guess_key(struct grouping *trial, const struct sample *sample)
{
    const struct trait *best = NULL;
    size_t best_rank = 0, events = count_events(sample);
    for (size_t i = 0; i < sample->traits.count; i++) {
        const struct trait *trait = sample_trait(sample, i);
        size_t rank = label_key_rank(trait->path);
        if (rank <= best_rank || count_keys(sample, trait, false) < events)
            continue;
        /* In flat events, `item_id` is no key, nor is an `id` that never repeats. */
        if (rank <= LABEL_KEY_WEAK && !trait->is_beside_steps && !sample->has_records) {
            trial->key = trait;
            group(trial, sample);
            if (rank < LABEL_KEY_WEAK || trial->count == events)
                continue;
        }
        best = trait;
        best_rank = rank;
    }
    return best;
}

static const struct trait *find_key(const struct sample *sample, const char *wanted,
                                    struct error *error)
{
    struct slice name = slice_of_text(wanted);
    const struct trait *key = intern_table_find(&sample->traits, name);
    for (size_t i = 0; !key && i < sample->traits.count; i++)
        if (csv_names_alike(intern_table_key(&sample->traits, i), name))
            key = sample_trait(sample, i);
    if (!key) {
        error_set(error, "the sample has no field \"%s\"; it has", text_excerpt(name).text);
        for (size_t i = 0; i < MIN(sample->traits.count, FIELDS_SHOWN); i++)
            error_append(error, "%s \"%s\"", i > 0 ? "," : "",
                         text_excerpt(intern_table_key(&sample->traits, i)).text);
        error_append(error, "%s", sample->traits.count > FIELDS_SHOWN ? " and more" : "");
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
