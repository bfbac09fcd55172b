#include "arrow/column.h"

#include "util/text.h"

#define SHORT_STRING_BYTES 32
_Static_assert(SHORT_STRING_BYTES <= BUFFER_PADDING, "a short copy stays within the padding");

void arrow_column_release(struct arrow_column *column)
{
    buffer_free(&column->validity);
    buffer_free(&column->step_offsets);
    buffer_free(&column->ragged_offsets);
    buffer_free(&column->string_offsets);
    buffer_free(&column->data);
    *column = (struct arrow_column){0};
}

size_t arrow_column_size(const struct arrow_column *column)
{
    return column->step_offsets.size + column->ragged_offsets.size + column->string_offsets.size +
           column->data.size;
}

/* Returns where the last item ends. Offsets start with a 0, which this adds when it is missing. */
static uint32_t last_offset(struct buffer *offsets)
{
    if (offsets->size == 0)
        buffer_add(offsets, &(uint32_t){0}, sizeof(uint32_t));
    return u32_get(offsets->data + offsets->size - sizeof(uint32_t));
}

static void add_item(struct buffer *offsets, size_t size)
{
    uint32_t end = last_offset(offsets) + (uint32_t)size;
    buffer_add(offsets, &end, sizeof end);
}

static bool is_ascii(struct slice text)
{
    uint8_t bits = 0;
    for (size_t i = 0; i < text.size; i++)
        bits |= text.data[i];
    return bits < 0x80;
}

static bool add_strings(struct arrow_column *column, const struct feature *feature,
                        const struct slice *strings, size_t count, struct error *error)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += strings[i].size;
    uint32_t end = last_offset(&column->string_offsets);
    uint8_t *offsets = buffer_reserve(&column->string_offsets, count * sizeof end);
    uint8_t *start = buffer_reserve(&column->data, size), *to = start;
    for (size_t i = 0; i < count; i++) {
        /* Both sides are padded, and a copy of a fixed size needs no call. */
        if (strings[i].size <= SHORT_STRING_BYTES)
            memcpy(to, strings[i].data, SHORT_STRING_BYTES);
        else
            memcpy(to, strings[i].data, strings[i].size);
        to += strings[i].size;
        end += (uint32_t)strings[i].size;
        offsets = u32_put(offsets, end);
    }
    buffer_commit(&column->string_offsets, offsets);
    buffer_commit(&column->data, to);

    if (feature->type == FEATURE_STRING && !is_ascii(slice_of(start, size)))
        for (size_t i = 0; i < count; i++)
            if (!text_is_utf8(strings[i]))
                return error_set(error, "it is declared as a string, but is not UTF-8");
    return true;
}

/* Adds the values of the cells from `*index` on, as far as they are neighbours in memory. A
 * record's own steps are, so they are copied in one piece. */
static bool add_run(struct arrow_column *column, const struct cells *cells, size_t *index,
                    struct error *error)
{
    const struct feature *feature = cells->feature;
    enum list_kind kind = payload_list_kind(feature);
    const struct values *first = &cells->items[*index];
    size_t count = 0, item_size = values_item_size(kind);
    const struct values *next = first, *end = cells->items + cells->count;
    do
        count += next++->count;
    while (count > 0 && next < end && next->start == first->start + count * item_size);
    *index += (size_t)(next - first);
    for (const struct values *each = first; feature->is_ragged && each < next; each++)
        add_item(&column->ragged_offsets, each->count / feature->width);

    if (kind != LIST_OF_BYTES)
        buffer_add(&column->data, first->start, count * item_size);
    else if (!add_strings(column, feature, first->strings, count, error))
        return false;
    return arrow_column_size(column) <= INT32_MAX ||
           error_set(error, "its values take more than 2 GiB, which one Arrow array cannot hold");
}

/* A null of a fixed size takes as much space as a value does. */
static void add_null_cell(struct arrow_column *column, const struct feature *feature)
{
    enum list_kind kind = payload_list_kind(feature);
    if (feature->is_ragged) {
        add_item(&column->ragged_offsets, 0);
        return;
    }
    for (size_t i = 0; i < feature->width; i++) {
        if (kind == LIST_OF_BYTES)
            add_item(&column->string_offsets, 0);
        else
            buffer_add(&column->data, &(int64_t){0}, values_item_size(kind));
    }
}

bool arrow_column_add(struct arrow_column *column, const struct cells *cells, struct error *error)
{
    size_t bit = column->row_count++ % 8;
    if (bit == 0)
        buffer_add_byte(&column->validity, 0);
    column->validity.data[column->validity.size - 1] |= (uint8_t)(cells->is_present << bit);
    column->null_count += !cells->is_present;

    if (cells->is_step)
        add_item(&column->step_offsets, cells->count);
    else if (!cells->is_present)
        add_null_cell(column, cells->feature);
    for (size_t i = 0; i < cells->count;)
        if (!add_run(column, cells, &i, error))
            return error_prefix(error, "%s",
                                text_excerpt(slice_of_text(cells->feature->name)).text);
    return true;
}

/* Makes `array` a list of `*length` items. Returns its child, and sets that child's length. */
static struct ArrowArray *finish_list(struct ArrowArray *array, size_t *length,
                                      struct buffer *offsets)
{
    arrow_array_init(array, *length, 1);
    *length = last_offset(offsets);
    arrow_array_add_buffer(array, offsets);
    return array->children[0];
}

void arrow_column_finish(struct arrow_column *column, const struct cells *cells,
                         struct ArrowArray *array)
{
    const struct feature *feature = cells->feature;
    struct ArrowArray *inner = array;
    size_t length = column->row_count;
    if (cells->is_step)
        inner = finish_list(inner, &length, &column->step_offsets);
    if (feature->is_ragged)
        inner = finish_list(inner, &length, &column->ragged_offsets);
    for (size_t i = feature->is_ragged; i < feature->rank; i++) {
        arrow_array_init(inner, length, 1);
        length *= (size_t)feature->shape[i];
        inner = inner->children[0];
    }
    arrow_array_init(inner, length, 0);
    if (payload_list_kind(feature) == LIST_OF_BYTES) {
        last_offset(&column->string_offsets);
        arrow_array_add_buffer(inner, &column->string_offsets);
    }
    arrow_array_add_buffer(inner, &column->data);
    if (column->null_count > 0)
        arrow_array_set_validity(array, &column->validity, column->null_count);
    arrow_column_release(column);
}
