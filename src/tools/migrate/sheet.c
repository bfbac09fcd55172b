#include "tools/migrate/sheet.h"

#include <inttypes.h>

#include "util/alloc.h"
#include "util/text.h"

void sheet_init(struct sheet *sheet, const struct stream *stream)
{
    size_t count = stream->context_count + stream->step_count;
    *sheet = (struct sheet){.stream = stream,
                            .tracks = alloc_zeroed(count, sizeof(struct track)),
                            .track_count = count};
    for (size_t i = 0; i < stream->context_count; i++)
        sheet->tracks[i].feature = &stream->context[i];
    for (size_t i = 0; i < stream->step_count; i++) {
        struct track *track = &sheet->tracks[stream->context_count + i];
        track->feature = &stream->steps[i];
        if (track->feature->is_ragged)
            track->lengths_name = alloc_format("%s_lengths", track->feature->name);
    }
}

void sheet_release(struct sheet *sheet)
{
    for (size_t i = 0; i < sheet->track_count; i++) {
        free(sheet->tracks[i].lengths_name);
        buffer_free(&sheet->tracks[i].payload);
        buffer_free(&sheet->tracks[i].ends);
    }
    free(sheet->tracks);
    buffer_free(&sheet->key);
}

struct slice track_cell(const struct track *track, size_t index)
{
    const size_t *ends = (const size_t *)track->ends.data;
    const uint8_t *start = buffer_slice(&track->payload).data;
    return slice_between(start + (index > 0 ? ends[index - 1] : 0), start + ends[index]);
}

static void end_cell(struct track *track)
{
    buffer_add(&track->ends, &track->payload.size, sizeof(size_t));
}

static void fill(struct track *track, struct slice payload, size_t cell_count)
{
    for (size_t i = 0; i < cell_count; i++) {
        buffer_add_slice(&track->payload, payload);
        end_cell(track);
    }
    track->is_present = true;
}

static void fill_default(struct track *track, size_t cell_count)
{
    fill(track, buffer_slice(&track->feature->default_payload), cell_count);
    track->is_defaulted = cell_count > 0;
}

/* Some writers spell null as a Feature of no kind, so that is absent too. */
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

static bool add_cell(struct track *track, const Tf__Feature *values, size_t first, size_t count,
                     struct error *error)
{
    const struct feature *feature = track->feature;
    if (values && !check_kind(feature->name, values, payload_list_kind(feature), error))
        return false;
    if (feature->is_ragged ? count % feature->width != 0 : count != feature->width)
        return error_set(error, "%s: has %zu values where its shape takes %s%zu", feature->name,
                         count, feature->is_ragged ? "a multiple of " : "", feature->width);
    values_add(&track->payload, values, first, count);
    end_cell(track);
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

static bool read_key(struct sheet *sheet, const struct example *example, struct error *error)
{
    const char *name = sheet->stream->key.name;
    const Tf__Feature *values = find_values(example, name);
    size_t count = values ? example_value_count(values) : 0;
    sheet->key.size = 0;
    sheet->has_key = count > 0;
    if (count != 1)
        return count == 0 || error_set(error, "%s: has %zu values, but a key is one", name, count);
    if (values_kind(values) == LIST_OF_BYTES)
        buffer_add_slice(&sheet->key, example_slice(values->bytes_list->value[0]));
    else if (values_kind(values) == LIST_OF_INT64)
        buffer_format(&sheet->key, "%" PRId64, values->int64_list->value[0]);
    else
        add_float_key(&sheet->key, values->float_list->value[0]);
    return true;
}

static bool read_context(struct track *track, const struct example *example, struct error *error)
{
    const struct feature *feature = track->feature;
    if (columns_find(&example->lists, slice_of_text(feature->name)))
        return error_set(error, "%s: is a feature list, but is declared under context",
                         feature->name);
    const Tf__Feature *values = find_values(example, feature->name);
    track->is_present = values && (feature->is_ragged || example_value_count(values) > 0);
    if (track->is_present)
        return add_cell(track, values, 0, example_value_count(values), error);
    if (feature->has_default)
        fill_default(track, 1);
    return true;
}

static bool read_list(struct track *track, const struct example *example, struct error *error)
{
    const char *name = track->feature->name;
    const struct column *list = columns_find(&example->lists, slice_of_text(name));
    if (find_values(example, name))
        return error_set(error, "%s: is in the context, but is declared under steps", name);
    track->is_present = list != NULL;
    for (size_t i = 0; list && i < list->count; i++)
        if (!add_cell(track, list->features[i], 0, example_value_count(list->features[i]), error))
            return error_prefix(error, "step %zu", i);
    return true;
}

static bool read_fixed(struct track *track, const struct example *example, struct error *error)
{
    const struct feature *feature = track->feature;
    const Tf__Feature *values = find_values(example, feature->name);
    size_t count = values ? example_value_count(values) : 0;
    if (count % feature->width != 0)
        return error_set(error, "%s: has %zu values, which are not whole steps of %zu",
                         feature->name, count, feature->width);
    track->is_present = values != NULL;
    for (size_t first = 0; first < count; first += feature->width)
        if (!add_cell(track, values, first, feature->width, error))
            return false;
    return true;
}

static bool read_ragged(struct track *track, const struct example *example, struct error *error)
{
    const char *name = track->feature->name;
    const Tf__Feature *values = find_values(example, name);
    const Tf__Feature *lengths = find_values(example, track->lengths_name);
    size_t count = values ? example_value_count(values) : 0;
    if (!lengths)
        return count == 0 || error_set(error,
                                       "%s: its shape starts with -1, so a flat record needs %s, "
                                       "the number of values in each step",
                                       name, track->lengths_name);
    if (!check_kind(track->lengths_name, lengths, LIST_OF_INT64, error))
        return false;
    track->is_present = true;
    size_t first = 0, step = 0, step_count = example_value_count(lengths);
    for (; step < step_count; step++) {
        uint64_t length = (uint64_t)lengths->int64_list->value[step];
        if (length > count - first)
            break;
        if (!add_cell(track, values, first, length, error))
            return error_prefix(error, "step %zu", step);
        first += length;
    }
    return (step == step_count && first == count) ||
           error_set(error, "%s does not add up to the %zu values of %s", track->lengths_name,
                     count, name);
}

static bool read_steps(struct track *track, const struct example *example, struct error *error)
{
    if (example->is_sequence)
        return read_list(track, example, error);
    return (track->lengths_name ? read_ragged : read_fixed)(track, example, error);
}

static bool count_steps(struct sheet *sheet, const struct example *example, struct error *error)
{
    const struct track *first = NULL;
    bool has_any = false;
    for (size_t i = sheet->stream->context_count; i < sheet->track_count; i++) {
        const struct track *track = &sheet->tracks[i];
        has_any |= track->is_present ||
                   columns_find(&example->context, slice_of_text(track->feature->name));
        if (!track->is_present)
            continue;
        first = first ? first : track;
        if (track_cell_count(track) != track_cell_count(first))
            return error_set(error, "%s has %zu steps, but %s has %zu", first->feature->name,
                             track_cell_count(first), track->feature->name,
                             track_cell_count(track));
    }
    sheet->step_count = first ? track_cell_count(first) : 0;
    return has_any || error_set(error, "it has none of the step features of stream %s, such as %s",
                                sheet->stream->name, sheet->stream->steps[0].name);
}

/* This is what notices a wrong shape in the config when all lists are wrong alike. */
static bool check_length(const struct sheet *sheet, const struct example *example,
                         struct error *error)
{
    const Tf__Feature *length = find_values(example, "seqd_length");
    if (!length || values_kind(length) != LIST_OF_INT64 || length->int64_list->n_value != 1)
        return true;
    return (uint64_t)length->int64_list->value[0] == sheet->step_count ||
           error_set(error, "seqd_length is %" PRId64 ", but the step features have %zu steps",
                     length->int64_list->value[0], sheet->step_count);
}

static bool fill_steps(struct track *track, const struct example *example, size_t step_count,
                       struct error *error)
{
    const struct feature *feature = track->feature;
    if (track->is_present)
        return true;
    /* What is left in the context is a ragged list with no values, which needs no lengths. */
    if (step_count == 0 || find_values(example, feature->name))
        fill(track, slice_of_text(""), step_count);
    else if (feature->has_default)
        fill_default(track, step_count);
    return track->is_present ||
           error_set(error, "%s: is missing, and has no default", feature->name);
}

bool sheet_read(struct sheet *sheet, const struct example *example, struct error *error)
{
    size_t context_count = sheet->stream->context_count;
    for (size_t i = 0; i < sheet->track_count; i++) {
        struct track *track = &sheet->tracks[i];
        track->payload.size = track->ends.size = 0;
        track->is_present = track->is_defaulted = false;
        if (!(i < context_count ? read_context : read_steps)(track, example, error))
            return false;
    }
    if (!count_steps(sheet, example, error) || !check_length(sheet, example, error))
        return false;
    for (size_t i = context_count; i < sheet->track_count; i++)
        if (!fill_steps(&sheet->tracks[i], example, sheet->step_count, error))
            return false;
    return read_key(sheet, example, error);
}
