#include "tools/migrate/normalized.h"

#include <inttypes.h>

#include "util/alloc.h"
#include "util/text.h"

void normalized_init(struct normalized_record *record, const struct stream *stream)
{
    size_t count = stream->context_count + stream->step_count;
    *record =
        (struct normalized_record){.stream = stream,
                                   .features = alloc_zeroed(count, sizeof(struct feature_cells)),
                                   .feature_count = count};
    for (size_t i = 0; i < stream->context_count; i++)
        record->features[i].feature = &stream->context[i];
    for (size_t i = 0; i < stream->step_count; i++) {
        struct feature_cells *cells = &record->features[stream->context_count + i];
        cells->feature = &stream->steps[i];
        if (cells->feature->is_ragged)
            cells->lengths_name = alloc_format("%s_lengths", cells->feature->name);
    }
}

void normalized_release(struct normalized_record *record)
{
    for (size_t i = 0; i < record->feature_count; i++) {
        free(record->features[i].lengths_name);
        buffer_free(&record->features[i].payload);
        buffer_free(&record->features[i].ends);
    }
    free(record->features);
    buffer_free(&record->key);
}

struct slice normalized_cell(const struct feature_cells *cells, size_t index)
{
    const size_t *ends = (const size_t *)cells->ends.data;
    const uint8_t *start = buffer_slice(&cells->payload).data;
    return slice_between(start + (index > 0 ? ends[index - 1] : 0), start + ends[index]);
}

static void end_cell(struct feature_cells *cells)
{
    buffer_add(&cells->ends, &cells->payload.size, sizeof(size_t));
}

static void fill(struct feature_cells *cells, struct slice payload, size_t cell_count)
{
    for (size_t i = 0; i < cell_count; i++) {
        buffer_add_slice(&cells->payload, payload);
        end_cell(cells);
    }
    cells->is_present = true;
}

static void fill_default(struct feature_cells *cells, size_t cell_count)
{
    fill(cells, buffer_slice(&cells->feature->default_payload), cell_count);
    cells->is_defaulted = cell_count > 0;
}

/* Some writers store null as a Feature of no kind, so that counts as absent too. */
static const Tf__Feature *find_values(const struct example *example, const char *name)
{
    const struct column *column = columns_find(&example->context, slice_of_text(name));
    return column && values_kind(column->features[0]) != LIST_NONE ? column->features[0] : NULL;
}

static bool check_kind(const char *name, const Tf__Feature *values, enum list_kind kind,
                       struct error *error)
{
    return values_kind(values) == kind || example_value_count(values) == 0 ||
           error_set(error, "%s: expected %s, got %s", name, values_kind_name(kind),
                     values_kind_name(values_kind(values)));
}

static bool add_cell(struct feature_cells *cells, const Tf__Feature *values, size_t first,
                     size_t count, struct error *error)
{
    const struct feature *feature = cells->feature;
    if (values && !check_kind(feature->name, values, payload_list_kind(feature), error))
        return false;
    if (feature->is_ragged ? count % feature->width != 0 : count != feature->width)
        return error_set(error, "%s: has %zu values where its shape takes %s%zu", feature->name,
                         count, feature->is_ragged ? "a multiple of " : "", feature->width);
    values_add(&cells->payload, values, first, count);
    end_cell(cells);
    return true;
}

/* A table with gaps in an integer column is often written as floats. */
static void add_float_key(struct buffer *key, float number)
{
    if (number > -0x1p63F && number < 0x1p63F && number == (float)(int64_t)number)
        buffer_format(key, "%" PRId64, (int64_t)number);
    else
        text_add_float(key, number);
}

static bool read_key(struct normalized_record *record, const struct example *example,
                     struct error *error)
{
    const char *name = record->stream->key.name;
    const Tf__Feature *values = find_values(example, name);
    size_t count = values ? example_value_count(values) : 0;
    record->key.size = 0;
    record->has_key = count > 0;
    if (count != 1)
        return count == 0 || error_set(error, "%s: has %zu values, but a key is one", name, count);
    if (values_kind(values) == LIST_OF_BYTES)
        buffer_add_slice(&record->key, example_slice(values->bytes_list->value[0]));
    else if (values_kind(values) == LIST_OF_INT64)
        buffer_format(&record->key, "%" PRId64, values->int64_list->value[0]);
    else
        add_float_key(&record->key, values->float_list->value[0]);
    return true;
}

static bool read_context(struct feature_cells *cells, const struct example *example,
                         struct error *error)
{
    const struct feature *feature = cells->feature;
    if (columns_find(&example->lists, slice_of_text(feature->name)))
        return error_set(error, "%s: is a feature list, but is declared under context",
                         feature->name);
    const Tf__Feature *values = find_values(example, feature->name);
    cells->is_present = values && (feature->is_ragged || example_value_count(values) > 0);
    if (cells->is_present)
        return add_cell(cells, values, 0, example_value_count(values), error);
    if (feature->has_default)
        fill_default(cells, 1);
    return true;
}

static bool read_list(struct feature_cells *cells, const struct example *example,
                      struct error *error)
{
    const char *name = cells->feature->name;
    const struct column *list = columns_find(&example->lists, slice_of_text(name));
    if (find_values(example, name))
        return error_set(error, "%s: is in the context, but is declared under steps", name);
    cells->is_present = list != NULL;
    for (size_t i = 0; list && i < list->count; i++)
        if (!add_cell(cells, list->features[i], 0, example_value_count(list->features[i]), error))
            return error_prefix(error, "step %zu", i);
    return true;
}

static bool read_fixed(struct feature_cells *cells, const struct example *example,
                       struct error *error)
{
    const struct feature *feature = cells->feature;
    const Tf__Feature *values = find_values(example, feature->name);
    size_t count = values ? example_value_count(values) : 0;
    if (count % feature->width != 0)
        return error_set(error, "%s: has %zu values, which are not whole steps of %zu",
                         feature->name, count, feature->width);
    cells->is_present = values != NULL;
    for (size_t first = 0; first < count; first += feature->width)
        if (!add_cell(cells, values, first, feature->width, error))
            return false;
    return true;
}

static bool read_ragged(struct feature_cells *cells, const struct example *example,
                        struct error *error)
{
    const char *name = cells->feature->name;
    const Tf__Feature *values = find_values(example, name);
    const Tf__Feature *lengths = find_values(example, cells->lengths_name);
    size_t count = values ? example_value_count(values) : 0;
    if (!lengths)
        return count == 0 || error_set(error,
                                       "%s: its shape starts with -1, so a flat record needs %s, "
                                       "the number of values in each step",
                                       name, cells->lengths_name);
    if (!check_kind(cells->lengths_name, lengths, LIST_OF_INT64, error))
        return false;
    cells->is_present = true;
    size_t first = 0, step = 0, step_count = example_value_count(lengths);
    for (; step < step_count; step++) {
        uint64_t length = (uint64_t)lengths->int64_list->value[step];
        if (length > count - first)
            break;
        if (!add_cell(cells, values, first, length, error))
            return error_prefix(error, "step %zu", step);
        first += length;
    }
    return (step == step_count && first == count) ||
           error_set(error, "%s does not add up to the %zu values of %s", cells->lengths_name,
                     count, name);
}

static bool read_steps(struct feature_cells *cells, const struct example *example,
                       struct error *error)
{
    if (example->is_sequence)
        return read_list(cells, example, error);
    return (cells->lengths_name ? read_ragged : read_fixed)(cells, example, error);
}

static bool count_steps(struct normalized_record *record, const struct example *example,
                        struct error *error)
{
    const struct feature_cells *first = NULL;
    bool has_any = false;
    for (size_t i = record->stream->context_count; i < record->feature_count; i++) {
        const struct feature_cells *cells = &record->features[i];
        has_any |= cells->is_present ||
                   columns_find(&example->context, slice_of_text(cells->feature->name));
        if (!cells->is_present)
            continue;
        first = first ? first : cells;
        if (normalized_cell_count(cells) != normalized_cell_count(first))
            return error_set(error, "%s has %zu steps, but %s has %zu", first->feature->name,
                             normalized_cell_count(first), cells->feature->name,
                             normalized_cell_count(cells));
    }
    record->step_count = first ? normalized_cell_count(first) : 0;
    return has_any || error_set(error, "it has none of the step features of stream %s, such as %s",
                                record->stream->name, record->stream->steps[0].name);
}

/* A wrong shape in the config can miscount all lists alike. Only seqd_length reveals that. */
static bool check_length(const struct normalized_record *record, const struct example *example,
                         struct error *error)
{
    int64_t length;
    if (!example_find_int64(example, "seqd_length", &length) ||
        (uint64_t)length == record->step_count)
        return true;
    return error_set(error, "seqd_length is %" PRId64 ", but the step features have %zu steps",
                     length, record->step_count);
}

static bool fill_steps(struct feature_cells *cells, const struct example *example,
                       size_t step_count, struct error *error)
{
    const struct feature *feature = cells->feature;
    if (cells->is_present)
        return true;
    /* A feature that is there but was not read is a ragged list with no values and no lengths. */
    if (step_count == 0 || find_values(example, feature->name))
        fill(cells, slice_of_text(""), step_count);
    else if (feature->has_default)
        fill_default(cells, step_count);
    return cells->is_present ||
           error_set(error, "%s: is missing, and has no default", feature->name);
}

bool normalized_read(struct normalized_record *record, const struct example *example,
                     struct error *error)
{
    size_t context_count = record->stream->context_count;
    for (size_t i = 0; i < record->feature_count; i++) {
        struct feature_cells *cells = &record->features[i];
        cells->payload.size = cells->ends.size = 0;
        cells->is_present = cells->is_defaulted = false;
        if (!(i < context_count ? read_context : read_steps)(cells, example, error))
            return false;
    }
    if (!count_steps(record, example, error) || !check_length(record, example, error))
        return false;
    for (size_t i = context_count; i < record->feature_count; i++)
        if (!fill_steps(&record->features[i], example, record->step_count, error))
            return false;
    return read_key(record, example, error);
}
