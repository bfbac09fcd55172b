#include "record/view.h"

#include <inttypes.h>

#include "util/alloc.h"
#include "util/text.h"

/* For messages: other writers' names can be any text. */
#define NAME_OF(cells) text_excerpt(slice_of_text((cells)->feature->name)).text

static struct values decode_payload(enum list_kind kind, struct slice payload, struct buffer *pool)
{
    for (const uint8_t *at = payload.data; at < payload.data + payload.size;) {
        struct slice value = payload_take_value(kind, &at);
        if (kind == LIST_OF_INT64)
            buffer_add(pool, &(uint64_t){varint_take(&value.data)}, sizeof(int64_t));
        else if (kind == LIST_OF_BYTES)
            buffer_add(pool, (struct slice[]){payload_bytes_at(value.data)}, sizeof value);
        else
            buffer_add_slice(pool, value);
    }
    return (struct values){kind, (uint32_t)(pool->size / values_item_size(kind)),
                           .start = buffer_slice(pool).data};
}

void view_add_feature(struct view *view, const struct feature *feature, bool is_step)
{
    view->features = alloc_resize(view->features, view->feature_count + 1, sizeof(struct cells));
    struct cells *cells = &view->features[view->feature_count++];
    *cells = (struct cells){.feature = feature, .is_step = is_step};
    if (is_step && feature->is_ragged)
        cells->lengths_name = alloc_format("%s_lengths", feature->name);
    cells->default_values = decode_payload(
        payload_list_kind(feature), buffer_slice(&feature->default_payload), &cells->default_pool);
}

void view_release(struct view *view)
{
    for (size_t i = 0; i < view->feature_count; i++) {
        free(view->features[i].lengths_name);
        buffer_free(&view->features[i].made);
        buffer_free(&view->features[i].default_pool);
    }
    free(view->features);
    *view = (struct view){0};
}

static void clear(struct cells *cells)
{
    cells->is_present = cells->is_defaulted = false;
    cells->count = cells->made.size = 0;
}

static void add_cell(struct cells *cells, struct values values)
{
    buffer_add(&cells->made, &values, sizeof values);
    cells->items = (const struct values *)cells->made.data;
    cells->count++;
}

static void fill(struct cells *cells, struct values values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        add_cell(cells, values);
    cells->is_present = true;
}

static void fill_default(struct cells *cells, size_t count)
{
    fill(cells, cells->default_values, count);
    cells->is_defaulted = count > 0;
}

/* Some writers store null as a Feature of no kind, so that counts as absent too. */
static const struct values *find_values(const struct example *example, const char *name)
{
    const struct column *column = columns_find(&example->context, slice_of_text(name));
    return column && column->features->kind != LIST_NONE ? column->features : NULL;
}

static const struct column *find_list(const struct example *example, const struct cells *cells)
{
    return columns_find(&example->lists, slice_of_text(cells->feature->name));
}

static bool check_kind(const char *name, const struct values *values, enum list_kind kind,
                       struct error *error)
{
    return values->kind == kind || values->count == 0 ||
           error_set(error, "%s: expected %s, got %s", text_excerpt(slice_of_text(name)).text,
                     values_kind_name(kind), values_kind_name(values->kind));
}

static bool check_cell(const struct cells *cells, const struct values *values, struct error *error)
{
    const struct feature *feature = cells->feature;
    if (!check_kind(feature->name, values, payload_list_kind(feature), error))
        return false;
    return (feature->is_ragged ? values->count % feature->width == 0
                               : values->count == feature->width) ||
           error_set(error, "%s: has %" PRIu32 " values where its shape takes %s%zu",
                     NAME_OF(cells), values->count, feature->is_ragged ? "a multiple of " : "",
                     feature->width);
}

/* Makes a cell of some of the values of a flat record's list. */
static bool add_part(struct cells *cells, const struct values *whole, size_t first, size_t count,
                     struct error *error)
{
    struct values part = {whole->kind, (uint32_t)count,
                          .start = whole->start + first * values_item_size(whole->kind)};
    add_cell(cells, part);
    return check_cell(cells, &part, error);
}

static bool read_context(struct cells *cells, const struct example *example, struct error *error)
{
    const struct values *values = find_values(example, cells->feature->name);
    if (values && (cells->feature->is_ragged || values->count > 0)) {
        cells->is_present = true;
        cells->items = values;
        cells->count = 1;
        return check_cell(cells, values, error);
    }
    if (cells->feature->has_default)
        fill_default(cells, 1);
    return true;
}

static bool read_list(struct cells *cells, const struct example *example, struct error *error)
{
    const struct column *list = find_list(example, cells);
    if (!list)
        return true;
    cells->is_present = true;
    cells->items = list->features;
    cells->count = list->count;
    /* Steps that all have the feature's kind and width need no closer look. */
    uint32_t kind = payload_list_kind(cells->feature), width = (uint32_t)cells->feature->width;
    uint32_t differences = 0;
    for (size_t i = 0; i < list->count; i++)
        differences |= (list->features[i].kind ^ kind) | (list->features[i].count ^ width);
    for (size_t i = 0; differences != 0 && i < list->count; i++)
        if (!check_cell(cells, &list->features[i], error))
            return error_prefix(error, "step %zu", i);
    return true;
}

static bool read_fixed(struct cells *cells, const struct example *example, struct error *error)
{
    const struct feature *feature = cells->feature;
    const struct values *values = find_values(example, feature->name);
    size_t count = values ? values->count : 0;
    if (count % feature->width != 0)
        return error_set(error, "%s: has %zu values, which are not whole steps of %zu",
                         feature->name, count, feature->width);
    cells->is_present = values != NULL;
    for (size_t first = 0; first < count; first += feature->width)
        if (!add_part(cells, values, first, feature->width, error))
            return false;
    return true;
}

static bool read_ragged(struct cells *cells, const struct example *example, struct error *error)
{
    static const struct values none = {.start = (const uint8_t *)""};
    const char *name = cells->feature->name;
    const struct values *values = find_values(example, name);
    const struct values *lengths = find_values(example, cells->lengths_name);
    size_t count = values ? values->count : 0;
    if (!lengths)
        return count == 0 || error_set(error,
                                       "%s: its shape starts with -1, so a flat record needs %s, "
                                       "the number of values in each step",
                                       name, cells->lengths_name);
    if (!check_kind(cells->lengths_name, lengths, LIST_OF_INT64, error))
        return false;
    cells->is_present = true;
    size_t first = 0, step = 0;
    for (; step < lengths->count; step++) {
        uint64_t length = (uint64_t)lengths->integers[step];
        if (length > count - first)
            break;
        if (!add_part(cells, values ? values : &none, first, length, error))
            return error_prefix(error, "step %zu", step);
        first += length;
    }
    return (step == lengths->count && first == count) ||
           error_set(error, "%s does not add up to the %zu values of %s", cells->lengths_name,
                     count, name);
}

static bool read_declared(struct cells *cells, const struct example *example, struct error *error)
{
    const char *name = cells->feature->name;
    if (!cells->is_step)
        return find_list(example, cells)
                   ? error_set(error, "%s: is a feature list, but is declared under context", name)
                   : read_context(cells, example, error);
    if (!example->is_sequence)
        return (cells->lengths_name ? read_ragged : read_fixed)(cells, example, error);
    return find_values(example, name)
               ? error_set(error, "%s: is in the context, but is declared under steps", name)
               : read_list(cells, example, error);
}

bool view_check_has_steps(const struct view *view, const struct example *example,
                          struct error *error)
{
    const char *name = "";
    for (size_t i = 0; i < view->feature_count; i++) {
        const struct cells *cells = &view->features[i];
        if (!cells->is_step)
            continue;
        if (find_list(example, cells) ||
            columns_find(&example->context, slice_of_text(cells->feature->name)) ||
            (cells->lengths_name && find_values(example, cells->lengths_name)))
            return true;
        name = *name ? name : cells->feature->name;
    }
    return error_set(error, "it has none of the stream's step features, such as %s", name);
}

/* A wrong shape in the config can miscount all lists alike. Only seqd_length reveals that. It is
 * also all that a record has to go by if later versions replaced each of its step features. */
static bool count_steps(struct view *view, const struct example *example, struct error *error)
{
    const struct cells *first = NULL;
    for (size_t i = 0; i < view->feature_count; i++) {
        const struct cells *cells = &view->features[i];
        if (!cells->is_step || !cells->is_present)
            continue;
        first = first ? first : cells;
        if (cells->count != first->count)
            return error_set(error, "%s has %zu steps, but %s has %zu", first->feature->name,
                             first->count, cells->feature->name, cells->count);
    }
    view->step_count = first ? first->count : 0;
    int64_t length;
    if (!example_find_int64(example, "seqd_length", &length))
        return view_check_has_steps(view, example, error);
    /* A step takes a byte at least, so a wrong length cannot ask for any number of defaults. */
    if (!first && (uint64_t)length <= example->size)
        view->step_count = (size_t)length;
    return (uint64_t)length == view->step_count ||
           error_set(error, "seqd_length is %" PRId64 ", but the step features have %zu steps",
                     length, view->step_count);
}

static bool fill_steps(struct cells *cells, const struct example *example, size_t step_count,
                       struct error *error)
{
    const struct feature *feature = cells->feature;
    /* A feature that is there but was not read is a ragged list with no values and no lengths. */
    if (step_count == 0 || find_values(example, feature->name))
        fill(cells, (struct values){0}, step_count);
    else if (feature->has_default)
        fill_default(cells, step_count);
    return cells->is_present ||
           error_set(error, "%s: is missing, and has no default", feature->name);
}

bool view_read(struct view *view, const struct example *example, struct error *error)
{
    for (size_t i = 0; i < view->feature_count; i++) {
        clear(&view->features[i]);
        if (!read_declared(&view->features[i], example, error))
            return false;
    }
    if (!count_steps(view, example, error))
        return false;
    for (size_t i = 0; i < view->feature_count; i++) {
        struct cells *cells = &view->features[i];
        if (cells->is_step && !cells->is_present &&
            !fill_steps(cells, example, view->step_count, error))
            return false;
    }
    return true;
}

bool view_read_loosely(struct view *view, const struct example *example, struct error *error)
{
    view->step_count = 0;
    for (size_t i = 0; i < view->feature_count; i++) {
        struct cells *cells = &view->features[i];
        clear(cells);
        if (!(cells->is_step ? read_list : read_context)(cells, example, error))
            return false;
        if (cells->is_step)
            view->step_count = MAX(view->step_count, cells->count);
    }
    return true;
}
