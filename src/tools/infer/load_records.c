#include "tools/infer/records.h"

#include <math.h>

#include "record/example.h"
#include "record/reader.h"
#include "util/alloc.h"
#include "util/text.h"

#define OWN_PREFIX "seqd_"

static void add_value(struct sample *sample, const Tf__Feature *feature, size_t index)
{
    const struct slice none = slice_of_text("");
    if (feature->kind_case == TF__FEATURE__KIND_INT64_LIST) {
        sample_add_atom(sample, ATOM_INTEGER,
                        slice_of(&feature->int64_list->value[index], sizeof(int64_t)));
    } else if (feature->kind_case == TF__FEATURE__KIND_FLOAT_LIST) {
        sample_add_atom(sample, isfinite(feature->float_list->value[index]) ? ATOM_FLOAT : ATOM_NAN,
                        none);
    } else {
        struct slice text = example_slice(feature->bytes_list->value[index]);
        bool is_text = text_is_utf8(text);
        sample_add_atom(sample, is_text ? ATOM_STRING : ATOM_BYTES, is_text ? text : none);
    }
}

static void add_feature(struct sample *sample, struct slice name, uint32_t row,
                        const Tf__Feature *feature)
{
    struct trait *trait = sample_trait_at(sample, name);
    trait->is_beyond_csv = true;
    if (!feature || feature->kind_case == TF__FEATURE__KIND__NOT_SET)
        return;
    uint32_t first_atom = sample_atom_count(sample);
    size_t count = example_value_count(feature);
    for (size_t i = 0; i < count; i++)
        add_value(sample, feature, i);
    sample_add_entry(sample, trait, row, first_atom, &(struct shape){1, {(int64_t)count}});
}

static void add_example(struct sample *sample, const struct example *example)
{
    uint32_t head = sample_add_row(sample, ROW_HEAD);
    for (size_t i = 0; i < example->context.count; i++) {
        const struct column *column = &example->context.items[i];
        add_feature(sample, column->name, head, column->features[0]);
    }
    for (size_t i = 0; i < example->lists.count; i++) {
        const struct column *column = &example->lists.items[i];
        for (uint32_t step = 0, row = head + 1; step < column->count; step++, row++) {
            if (row == sample_row_count(sample))
                sample_add_row(sample, ROW_STEP);
            add_feature(sample, column->name, row, column->features[step]);
        }
    }
}

static bool add_records(struct sample *sample, struct reader *reader, struct error *error)
{
    struct record record;
    enum read_result result;
    for (size_t count = 0; (result = reader_next(reader, &record, error)) == READ_RECORD; count++) {
        if (count > 0 && sample_is_full(sample))
            return true;
        struct example example;
        if (!example_parse(&example, record.message, error))
            return reader_blame(reader, error);
        add_example(sample, &example);
        example_release(&example);
    }
    return result == READ_END;
}

bool records_read(struct sample *sample, const char *path, struct error *error)
{
    sample->has_records = true;
    struct reader *reader = reader_open(path, error);
    bool ok = reader && add_records(sample, reader, error);
    reader_close(reader);
    return ok;
}

/* What the lists stand for */

/* The integers that go with a feature, such as `frames_shape`, or NULL. */
static struct trait *find_companion(const struct sample *sample, const char *name,
                                    const char *suffix)
{
    char *path = alloc_format("%s%s", name, suffix);
    struct trait *trait = intern_table_find(&sample->traits, slice_of_text(path));
    free(path);
    if (!trait || !trait->has_shape || trait->is_within_steps)
        return NULL;
    struct atom_walk walk = {.sample = sample, .trait = trait};
    for (const struct atom *atom; (atom = atom_walk_next(&walk));)
        if (atom->kind != ATOM_INTEGER)
            return NULL;
    return trait;
}

static int64_t integer_at(const struct sample *sample, size_t atom)
{
    int64_t value;
    memcpy(&value, sample_text(sample, sample_atom(sample, atom)).data, sizeof value);
    return value;
}

/* How many values the trait has for each step, if that is the same in all records. Else 0. */
static int64_t find_width(const struct trait *trait, const int64_t *steps)
{
    int64_t width = 0;
    for (size_t i = 0; i < trait_entry_count(trait); i++) {
        const struct sample_entry *entry = trait_entry(trait, i);
        int64_t length = steps[entry->row], values = entry->atom_count;
        if (length <= 0 && values == 0)
            continue;
        if (length <= 0 || values == 0 || values % length != 0 ||
            (width > 0 && values / length != width))
            return 0;
        width = values / length;
    }
    return width;
}

static void count_values(const struct sample *sample, const struct trait *trait, int64_t *steps)
{
    memset(steps, 0, sample_row_count(sample) * sizeof *steps);
    for (size_t i = 0; trait && i < trait_entry_count(trait); i++)
        steps[trait_entry(trait, i)->row] = trait_entry(trait, i)->atom_count;
}

/* The steps of each flat record: what seqd noted, else the length that explains the most lists. */
static void count_steps(const struct sample *sample, int64_t *steps)
{
    const struct trait *best = find_companion(sample, OWN_PREFIX, "length");
    if (best && best->shape.sizes[0] == 1) {
        for (size_t i = 0; i < trait_entry_count(best); i++)
            steps[trait_entry(best, i)->row] = integer_at(sample, trait_entry(best, i)->first_atom);
        return;
    }
    size_t best_score = 0;
    for (size_t i = 0; i < sample->traits.count; i++) {
        const struct trait *trait = sample_trait(sample, i);
        if (!trait->has_shape || trait->shape.sizes[0] == 1)
            continue;
        count_values(sample, trait, steps);
        /* A length that varies is a better sign of steps than any number of equal vectors. */
        size_t score = trait->shape.sizes[0] < 0 ? sample->traits.count : 0;
        for (size_t j = 0; j < sample->traits.count; j++)
            score += find_width(sample_trait(sample, j), steps) > 0;
        if (score > best_score) {
            best_score = score;
            best = trait;
        }
    }
    count_values(sample, best, steps);
    for (size_t row = 0; !best && row < sample_row_count(sample); row++)
        steps[row] = 1;
}

static void find_flat_steps(struct sample *sample)
{
    int64_t *steps = alloc_zeroed(sample_row_count(sample) + 1, sizeof *steps);
    count_steps(sample, steps);
    for (size_t i = 0; i < sample->traits.count; i++) {
        struct trait *trait = sample_trait(sample, i);
        struct trait *lengths = find_companion(sample, trait->path, "_lengths");
        int64_t width = find_width(trait, steps);
        if (lengths && find_width(lengths, steps) == 1) {
            lengths->is_derived = true;
            width = -1;
        }
        if (width == 0 || trait->is_derived)
            continue;
        trait->is_beside_steps = false;
        trait->is_within_steps = true;
        trait->shape.sizes[0] = width;
    }
    free(steps);
    sample->is_flat = true;
}

static void restore_shape(struct sample *sample, struct trait *trait)
{
    struct trait *noted = find_companion(sample, trait->path, "_shape");
    if (!noted || noted->shape.sizes[0] < 2 || noted->shape.sizes[0] > FEATURE_RANK_MAX)
        return;
    struct shape shape = {.rank = (size_t)noted->shape.sizes[0]};
    int64_t width = 1;
    for (size_t i = 0; i < shape.rank; i++) {
        shape.sizes[i] = integer_at(sample, trait_entry(noted, 0)->first_atom + i);
        if (i == 0 && shape.sizes[0] == -1)
            continue;
        if (shape.sizes[i] < 1 || __builtin_mul_overflow(width, shape.sizes[i], &width))
            return;
    }
    for (size_t i = 0; i < trait_entry_count(trait); i++)
        if (trait_entry(trait, i)->atom_count % width != 0)
            return;
    if (shape.sizes[0] > 0 && width != trait->shape.sizes[0])
        return;
    trait->shape = shape;
    noted->is_derived = true;
}

void records_settle(struct sample *sample)
{
    bool has_steps = false;
    for (size_t i = 0; i < sample->traits.count; i++) {
        struct trait *trait = sample_trait(sample, i);
        trait->is_derived = strncmp(trait->path, OWN_PREFIX, strlen(OWN_PREFIX)) == 0;
        has_steps |= trait->is_within_steps;
    }
    if (!has_steps)
        find_flat_steps(sample);
    for (size_t i = 0; i < sample->traits.count; i++) {
        struct trait *trait = sample_trait(sample, i);
        if (trait->is_within_steps)
            restore_shape(sample, trait);
        if (trait->shape.rank == 1 && trait->shape.sizes[0] == 1)
            trait->shape.rank = 0;
    }
}
