#include "codec/json/reader.h"

#include "codec/json/cursor.h"

/* Notes the children of the field `parent` that have one of `uses`, from the object at `position`.
 * Returns the token after the object, or 0 if it is malformed. */
static uint32_t read_object(struct json_reader *reader, uint32_t position, uint32_t parent,
                            unsigned uses, struct value *values)
{
    const struct fields fields = *reader->fields;
    struct json_cursor cursor = json_cursor_enter(&reader->index, position);
    while (json_cursor_has_next(&cursor)) {
        struct slice name;
        if (!json_cursor_take_key(&cursor, &name))
            return 0;
        uint32_t number = fields_find(&fields, parent, name);
        if (fields.items[number].uses & uses) {
            if (!json_cursor_take_value(&cursor, &values[number]))
                return 0;
        } else {
            unknown_add(&reader->unknown, name);
            if (!json_cursor_skip_value(&cursor))
                return 0;
        }
    }
    if (json_cursor_peek(&cursor, 0) != '}')
        return json_cursor_refuse(&reader->index, cursor.at, "',' or '}'");
    return cursor.at + 1;
}

/* Parents come before their children, so one pass reaches every depth. */
static bool follow_paths(struct json_reader *reader, unsigned uses, struct value *values)
{
    const struct fields *fields = reader->fields;
    for (uint32_t i = FIELD_FIRST; fields->has_paths && i < fields->count; i++)
        if (values[i].kind == VALUE_OBJECT && fields->items[i].has_children &&
            !read_object(reader, values[i].position, i, uses, values))
            return false;
    return true;
}

static size_t read_list(struct list_reader *lists, struct value *list, struct value *items,
                        size_t capacity)
{
    const struct json_reader *reader = CONTAINER_OF(lists, struct json_reader, lists);
    return json_cursor_read_items(&reader->index, list, items, capacity);
}

void json_reader_init(struct json_reader *reader, const struct fields *fields,
                      struct scratch *scratch, struct refusal *refusal)
{
    *reader = (struct json_reader){
        .lists = {read_list}, .fields = fields, .index = {.scratch = scratch, .refusal = refusal}};
}

bool json_reader_open_event(struct json_reader *reader, struct slice event,
                            struct reservation *reservation, struct value *values)
{
    const unsigned uses = FIELD_FOR_EVENT | FIELD_FOR_STEP;
    if (!json_index_build(&reader->index, event, reservation))
        return false;
    reader->unknown.count = 0;
    fields_clear_values(reader->fields, values);
    uint32_t next = read_object(reader, JSON_ROOT, FIELD_NONE, uses, values);
    if (next && next <= reader->index.text.last)
        return json_cursor_refuse(&reader->index, next, "nothing after the object");
    return next && follow_paths(reader, uses, values);
}

bool json_reader_read_step(struct json_reader *reader, const struct value *object,
                           struct value *values)
{
    fields_clear_values(reader->fields, values);
    return read_object(reader, object->position, FIELD_NONE, FIELD_FOR_STEP, values) &&
           json_reader_follow_step_paths(reader, values);
}

bool json_reader_follow_step_paths(struct json_reader *reader, struct value *values)
{
    return follow_paths(reader, FIELD_FOR_STEP, values);
}
