#include "ingest/json_steps.h"

/* Adds the step's number to the refusal, and returns false. */
static bool name_step(struct refusal *refusal, size_t index)
{
    return !refusal->is_out_of_memory && error_append(&refusal->error, " (in step %zu)", index);
}

/* Adds the step that has just been read. `unknown_count` is as it was before, since the undeclared
 * fields of a skipped step do not count. */
static inline bool take_step(const struct json_steps *steps, size_t unknown_count)
{
    if (!steps->skipped_count)
        return row_builder_add_step(steps->builder, steps->step);
    if (!row_builder_skips(steps->builder, steps->step))
        return !steps->only_skips && row_builder_add_step(steps->builder, steps->step);
    steps->reader->unknown.count = unknown_count;
    ++*steps->skipped_count;
    return true;
}

static bool add_object(const struct json_steps *steps, const struct value *item)
{
    if (item->kind != VALUE_OBJECT)
        return refuse_value(steps->reader->index.refusal, REJECT_SHAPE, steps->name, "an object",
                            item);
    size_t unknown_count = steps->reader->unknown.count;
    return json_reader_read_step(steps->reader, item, steps->step) &&
           take_step(steps, unknown_count);
}

static bool add_objects(const struct json_steps *steps, struct value list)
{
    struct list_reader *lists = &steps->reader->lists;
    struct value item;
    for (size_t index = 0; lists->read(lists, &list, &item, 1) > 0; index++)
        if (!add_object(steps, &item))
            return name_step(steps->reader->index.refusal, index);
    return true;
}

static size_t measure_list(struct list_reader *lists, struct value list)
{
    struct value items[32];
    size_t length = 0;
    for (size_t count; (count = lists->read(lists, &list, items, COUNT_OF(items))) > 0;)
        length += count;
    return length;
}

/* Finds the length that all columns share. A column that is absent or null is absent from each
 * step. */
static bool measure_columns(const struct json_steps *steps, size_t *length)
{
    struct json_reader *reader = steps->reader;
    const char *first = NULL;
    for (uint32_t i = FIELD_FIRST; i < reader->fields->count; i++) {
        const struct field *field = &reader->fields->items[i];
        const struct value *column = &steps->columns[i];
        if (column->kind != VALUE_LIST) {
            if (value_is_given(column) && (field->is_read || field->starts_brackets) &&
                field->uses == FIELD_FOR_STEP)
                return refuse_value(reader->index.refusal, REJECT_SHAPE, field->path,
                                    "a column: a list with a value for each step", column);
            continue;
        }
        size_t own = measure_list(&reader->lists, *column);
        if (first && own != *length)
            return refuse(reader->index.refusal, REJECT_SHAPE, field->path,
                          "expected columns of equal length, but %s has %zu and %s has %zu", first,
                          *length, field->path, own);
        first = first ? first : field->path;
        *length = own;
    }
    return true;
}

static bool add_next_of_columns(const struct json_steps *steps)
{
    struct json_reader *reader = steps->reader;
    fields_clear_values(reader->fields, steps->step);
    for (uint32_t i = FIELD_FIRST; i < reader->fields->count; i++)
        if (steps->columns[i].kind == VALUE_LIST)
            reader->lists.read(&reader->lists, &steps->columns[i], &steps->step[i], 1);
    size_t unknown_count = reader->unknown.count;
    return json_reader_follow_step_paths(reader, steps->step) && take_step(steps, unknown_count);
}

static bool add_columns(const struct json_steps *steps, const struct value *object)
{
    size_t length = 0;
    if (!json_reader_read_columns(steps->reader, object, steps->columns) ||
        !measure_columns(steps, &length))
        return false;
    for (size_t index = 0; index < length; index++)
        if (!add_next_of_columns(steps))
            return name_step(steps->reader->index.refusal, index);
    return true;
}

bool json_steps_add(const struct json_steps *steps, const struct value *list)
{
    if (list->kind == VALUE_LIST)
        return add_objects(steps, *list);
    if (list->kind == VALUE_OBJECT)
        return add_columns(steps, list);
    return refuse_value(steps->reader->index.refusal, REJECT_SHAPE, steps->name,
                        "a list of steps or an object of columns", list);
}

bool json_steps_are_skipped(const struct json_steps *steps, const struct value *list)
{
    size_t unknown_count = steps->reader->unknown.count;
    size_t skipped_count = 0;
    struct json_steps trial = *steps;
    trial.skipped_count = &skipped_count;
    trial.only_skips = true;
    bool are_skipped = json_steps_add(&trial, list) && skipped_count > 0;
    steps->reader->unknown.count = unknown_count;
    return are_skipped;
}
