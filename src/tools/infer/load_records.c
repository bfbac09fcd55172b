#include "tools/infer/load_records.h"

#include <math.h>

#include "record/iterator.h"
#include "record/paths.h"
#include "util/alloc.h"
#include "util/text.h"

#define OWN_PREFIX "seqd_"

static void add_value(struct sample *sample, const struct values *feature, size_t index)
{
    const struct slice none = slice_of_text("");
    if (feature->kind == LIST_OF_INT64) {
        sample_add_scalar(sample, SAMPLE_INTEGER,
                          slice_of(&feature->integers[index], sizeof(int64_t)));
    } else if (feature->kind == LIST_OF_FLOAT) {
        sample_add_scalar(sample, isfinite(feature->reals[index]) ? SAMPLE_FLOAT : SAMPLE_NAN,
                          none);
    } else {
        struct slice text = feature->strings[index];
        bool is_text = text_is_utf8(text);
        sample_add_scalar(sample, is_text ? SAMPLE_STRING : SAMPLE_BYTES, is_text ? text : none);
    }
}

static void add_feature(struct sample *sample, struct slice name, uint32_t row,
                        const struct values *feature)
{
    struct sample_field *field = sample_field_at(sample, name);
    field->has_non_csv_value = true;
    if (feature->kind == LIST_NONE)
        return;
    uint32_t first_scalar = sample_scalar_count(sample);
    size_t count = feature->count;
    for (size_t i = 0; i < count; i++)
        add_value(sample, feature, i);
    sample_add_entry(sample, field, row, first_scalar, &(struct shape){1, {(int64_t)count}});
}

static void add_example(struct sample *sample, const struct example *example)
{
    uint32_t head = sample_add_row(sample, ROW_HEAD);
    for (size_t i = 0; i < example->context.count; i++) {
        const struct column *column = &example->context.items[i];
        add_feature(sample, column->name, head, column->features);
    }
    for (size_t i = 0; i < example->lists.count; i++) {
        const struct column *column = &example->lists.items[i];
        for (uint32_t step = 0, row = head + 1; step < column->count; step++, row++) {
            if (row == sample_row_count(sample))
                sample_add_row(sample, ROW_STEP);
            add_feature(sample, column->name, row, &column->features[step]);
        }
    }
}

bool load_records(struct sample *sample, char *const *path, struct error *error)
{
    struct names files;
    if (!paths_find(path, 1, &files, error))
        return false;
    sample->has_records = true;
    struct iterator records = {.files = &files};
    while (iterator_next(&records, error) && (records.count == 1 || !sample_is_full(sample)))
        add_example(sample, &records.example);
    names_free(&files);
    return iterator_close(&records);
}

/* What the lists stand for */

/* Finds the integer field that describes a feature, such as `frames_shape`, or NULL. */
static struct sample_field *find_companion(const struct sample *sample, const char *name,
                                           const char *suffix)
{
    char *path = alloc_format("%s%s", name, suffix);
    struct sample_field *field = intern_table_find(&sample->fields, slice_of_text(path));
    free(path);
    if (!field || !field->has_shape || field->is_within_steps)
        return NULL;
    struct sample_walk walk = {.sample = sample, .field = field};
    for (const struct sample_scalar *scalar; (scalar = sample_walk_next(&walk));)
        if (scalar->kind != SAMPLE_INTEGER)
            return NULL;
    return field;
}

static int64_t integer_at(const struct sample *sample, size_t scalar)
{
    int64_t value;
    memcpy(&value, sample_text(sample, sample_scalar_by_number(sample, scalar)).data, sizeof value);
    return value;
}

/* How many values the field has for each step, if that is the same in all records. Else 0. */
static int64_t find_width(const struct sample_field *field, const int64_t *steps)
{
    int64_t width = 0;
    for (size_t i = 0; i < sample_field_entry_count(field); i++) {
        const struct sample_entry *entry = sample_field_entry(field, i);
        int64_t length = steps[entry->row], values = entry->scalar_count;
        if (length <= 0 && values == 0)
            continue;
        if (length <= 0 || values == 0 || values % length != 0 ||
            (width > 0 && values / length != width))
            return 0;
        width = values / length;
    }
    return width;
}

static void count_values(const struct sample *sample, const struct sample_field *field,
                         int64_t *steps)
{
    memset(steps, 0, sample_row_count(sample) * sizeof *steps);
    for (size_t i = 0; field && i < sample_field_entry_count(field); i++)
        steps[sample_field_entry(field, i)->row] = sample_field_entry(field, i)->scalar_count;
}

/* Counts the steps of each flat record: `seqd_length` if seqd wrote it, and else the length that
 * explains the most lists. */
static void count_steps(const struct sample *sample, int64_t *steps)
{
    const struct sample_field *best = find_companion(sample, OWN_PREFIX, "length");
    if (best && best->shape.sizes[0] == 1) {
        for (size_t i = 0; i < sample_field_entry_count(best); i++)
            steps[sample_field_entry(best, i)->row] =
                integer_at(sample, sample_field_entry(best, i)->first_scalar);
        return;
    }
    size_t best_score = 0;
    for (size_t i = 0; i < sample->fields.count; i++) {
        const struct sample_field *field = sample_field_by_number(sample, i);
        if (!field->has_shape || field->shape.sizes[0] == 1)
            continue;
        count_values(sample, field, steps);
        /* A length that varies is a better sign of steps than any number of equal vectors. */
        size_t score = field->shape.sizes[0] < 0 ? sample->fields.count : 0;
        for (size_t j = 0; j < sample->fields.count; j++)
            score += find_width(sample_field_by_number(sample, j), steps) > 0;
        if (score > best_score) {
            best_score = score;
            best = field;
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
    for (size_t i = 0; i < sample->fields.count; i++) {
        struct sample_field *field = sample_field_by_number(sample, i);
        struct sample_field *lengths = find_companion(sample, field->path, "_lengths");
        int64_t width = find_width(field, steps);
        if (lengths && find_width(lengths, steps) == 1) {
            lengths->is_derived = true;
            width = -1;
        }
        if (width == 0 || field->is_derived)
            continue;
        field->is_beside_steps = false;
        field->is_within_steps = true;
        field->shape.sizes[0] = width;
    }
    free(steps);
    sample->is_flat = true;
}

static void restore_shape(struct sample *sample, struct sample_field *field)
{
    struct sample_field *noted = find_companion(sample, field->path, "_shape");
    if (!noted || noted->shape.sizes[0] < 2 || noted->shape.sizes[0] > FEATURE_RANK_MAX)
        return;
    struct shape shape = {.rank = (size_t)noted->shape.sizes[0]};
    int64_t width = 1;
    for (size_t i = 0; i < shape.rank; i++) {
        shape.sizes[i] = integer_at(sample, sample_field_entry(noted, 0)->first_scalar + i);
        if (i == 0 && shape.sizes[0] == -1)
            continue;
        if (shape.sizes[i] < 1 || __builtin_mul_overflow(width, shape.sizes[i], &width))
            return;
    }
    for (size_t i = 0; i < sample_field_entry_count(field); i++)
        if (sample_field_entry(field, i)->scalar_count % width != 0)
            return;
    if (shape.sizes[0] > 0 && width != field->shape.sizes[0])
        return;
    field->shape = shape;
    noted->is_derived = true;
}

void load_records_finish(struct sample *sample)
{
    bool has_steps = false;
    for (size_t i = 0; i < sample->fields.count; i++) {
        struct sample_field *field = sample_field_by_number(sample, i);
        field->is_derived = strncmp(field->path, OWN_PREFIX, strlen(OWN_PREFIX)) == 0;
        has_steps |= field->is_within_steps;
    }
    if (!has_steps)
        find_flat_steps(sample);
    for (size_t i = 0; i < sample->fields.count; i++) {
        struct sample_field *field = sample_field_by_number(sample, i);
        if (field->is_within_steps)
            restore_shape(sample, field);
        if (field->shape.rank == 1 && field->shape.sizes[0] == 1)
            field->shape.rank = 0;
    }
}
