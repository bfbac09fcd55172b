#include "tools/migrate/normalized.h"

#include <inttypes.h>

#include "util/alloc.h"
#include "util/text.h"

void normalized_init(struct normalized_record *record, const struct stream *stream)
{
    *record = (struct normalized_record){.stream = stream};
    struct view *view = &record->view;
    for (size_t i = 0; i < stream->context_count; i++)
        view_add_feature(view, &stream->context[i], false);
    for (size_t i = 0; i < stream->step_count; i++)
        view_add_feature(view, &stream->steps[i], true);
    record->features = alloc_zeroed(view->feature_count, sizeof *record->features);
    for (size_t i = 0; i < view->feature_count; i++)
        record->features[i].source = &view->features[i];
}

void normalized_release(struct normalized_record *record)
{
    for (size_t i = 0; i < record->view.feature_count; i++) {
        buffer_free(&record->features[i].payload);
        buffer_free(&record->features[i].ends);
    }
    free(record->features);
    view_release(&record->view);
    buffer_free(&record->key);
}

struct slice normalized_cell(const struct feature_cells *cells, size_t index)
{
    const size_t *ends = (const size_t *)cells->ends.data;
    const uint8_t *start = buffer_slice(&cells->payload).data;
    return slice_between(start + (index > 0 ? ends[index - 1] : 0), start + ends[index]);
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
    const struct column *column = columns_find(&example->context, slice_of_text(name));
    size_t count = column ? column->features->count : 0;
    record->key.size = 0;
    record->has_key = count > 0;
    if (count != 1)
        return count == 0 || error_set(error, "%s: has %zu values, but a key is one", name, count);
    const struct values *values = column->features;
    if (values->kind == LIST_OF_BYTES)
        buffer_add_slice(&record->key, values->strings[0]);
    else if (values->kind == LIST_OF_INT64)
        buffer_format(&record->key, "%" PRId64, values->integers[0]);
    else
        add_float_key(&record->key, values->reals[0]);
    return true;
}

static void copy_cells(struct feature_cells *cells)
{
    cells->payload.size = cells->ends.size = 0;
    for (size_t i = 0; i < cells->source->count; i++) {
        values_add(&cells->payload, &cells->source->items[i]);
        buffer_add(&cells->ends, &cells->payload.size, sizeof(size_t));
    }
}

/* The user names the stream, and may have named the wrong one: defaults must not hide that. */
bool normalized_read(struct normalized_record *record, const struct example *example,
                     struct error *error)
{
    if (!view_check_has_steps(&record->view, example, error) ||
        !view_read(&record->view, example, error))
        return false;
    for (size_t i = 0; i < record->view.feature_count; i++)
        copy_cells(&record->features[i]);
    return read_key(record, example, error);
}
