#include "codec/json/reader.h"

#include "codec/json/cursor.h"
#include "codec/json/float_list.h"
#include "codec/json/path_follow.h"
#include "codec/json/unindexed.h"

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

/* The same for an object that a path has found. */
static bool read_unindexed_object(struct json_reader *reader, struct value object, uint32_t parent,
                                  unsigned uses, struct value *values)
{
    struct json_scan scan = json_scan_of(object.text);
    struct slice key, json;
    enum json_scan_status status;
    while ((status = json_scan_next(&scan, &key, &json)) == JSON_SCAN_ITEM) {
        struct slice name = json_unindexed_item(&object, key).text;
        uint32_t number = fields_find(reader->fields, parent, name);
        if (reader->fields->items[number].uses & uses)
            values[number] = json_unindexed_item(&object, json);
        else
            unknown_add(&reader->unknown, name);
    }
    return status == JSON_SCAN_END ||
           refuse_value(reader->index.refusal, REJECT_SYNTAX, NULL, "a JSON object", &object);
}

static inline bool read_members(struct json_reader *reader, const struct value *object,
                                uint32_t parent, unsigned uses, struct value *values)
{
    return json_is_unindexed(object) ? read_unindexed_object(reader, *object, parent, uses, values)
                                     : read_object(reader, object->position, parent, uses, values);
}

/* Paths */

/* Whether the step goes into the text. Where all values are text, it need not be told to. */
static bool enters_text(const struct path_step *step, struct slice text, bool is_all_text)
{
    return path_step_decodes(step) ||
           (is_all_text && text.size > 0 && text.data[0] == (step->kind == PATH_KEY ? '{' : '['));
}

/* Sets `*to`, unless the path leads nowhere. Fails only for lack of memory. */
static bool follow_from(struct json_reader *reader, const struct path_start *start,
                        const struct value *from, bool is_all_text, struct value *to)
{
    const struct field_path *path = &start->path->path;
    if (start->step == path->count || from->kind >= VALUE_BAD_ESCAPE) {
        if (start->step == path->count || path_step_decodes(&path->steps[start->step]))
            *to = *from;
        return true;
    }
    struct budget_arena *arena = &reader->index.scratch->found;
    struct slice found;
    enum path_outcome outcome = PATH_ABSENT;
    if (from->kind != VALUE_TEXT)
        outcome = path_follow(path, start->step, from->text, arena, &found);
    else if (enters_text(&path->steps[start->step], from->text, is_all_text))
        outcome = path_follow_text(path, start->step, from->text, arena, &found);

    if (outcome == PATH_NO_MEMORY ||
        (outcome == PATH_FOUND && !json_unindexed_open(found, arena, to)))
        return refuse_for_memory(reader->index.refusal);
    if (outcome != PATH_FOUND && outcome != PATH_ABSENT)
        *to = (struct value){found, outcome == PATH_NOT_BASE64 ? VALUE_NOT_BASE64 : VALUE_NOT_JSON,
                             0};
    return true;
}

enum path_scope {
    SCOPE_JSON,
    SCOPE_TEXT,
    SCOPE_COLUMNS, /* a list holds a value for each step, so brackets apply only later */
};

static bool follow_starts(struct json_reader *reader, enum path_scope scope, unsigned uses,
                          struct value *values)
{
    const struct fields *fields = reader->fields;
    const struct path_starts starts =
        scope == SCOPE_TEXT ? fields->text_starts : fields->json_starts;
    for (size_t i = 0; i < starts.count; i++) {
        const struct path_start *start = &starts.items[i];
        if (!value_is_given(&values[start->field]))
            continue;
        struct value *to = &values[start->path->key];
        if (value_is_given(to) || !(start->path->uses & uses) ||
            (scope == SCOPE_COLUMNS && path_has_brackets(&start->path->path)))
            continue;
        if (!follow_from(reader, start, &values[start->field], scope == SCOPE_TEXT, to))
            return false;
    }
    return true;
}

/* Parents come before their children, so one pass reaches every depth. */
static bool follow_chains(struct json_reader *reader, unsigned uses, struct value *values)
{
    const struct fields *fields = reader->fields;
    for (size_t i = 0; i < fields->parent_count; i++) {
        uint32_t parent = fields->parents[i];
        if (values[parent].kind == VALUE_OBJECT &&
            !read_members(reader, &values[parent], parent, uses, values))
            return false;
    }
    return true;
}

static inline bool follow_paths(struct json_reader *reader, enum path_scope scope, unsigned uses,
                                struct value *values)
{
    const struct fields *fields = reader->fields;
    return (fields->parent_count == 0 || follow_chains(reader, uses, values)) &&
           (fields->json_starts.count == 0 || follow_starts(reader, scope, uses, values));
}

/* Frees what the paths of the event before have found. */
static void begin_paths(struct json_reader *reader, struct reservation *reservation)
{
    struct budget_arena *arena = &reader->index.scratch->found;
    budget_arena_clear(arena);
    arena->reservation = reservation;
}

static size_t read_list(struct list_reader *lists, struct value *list, struct value *items,
                        size_t capacity)
{
    const struct json_reader *reader = CONTAINER_OF(lists, struct json_reader, lists);
    return json_is_unindexed(list) ? json_unindexed_read_items(list, items, capacity)
                                   : json_cursor_read_items(&reader->index, list, items, capacity);
}

static size_t read_short_floats(struct list_reader *lists, struct value *list, uint8_t *to,
                                size_t room)
{
    const struct json_reader *reader = CONTAINER_OF(lists, struct json_reader, lists);
    return json_is_unindexed(list) ? 0
                                   : json_read_short_floats(&reader->index.text, list, to, room);
}

void json_reader_init(struct json_reader *reader, const struct fields *fields,
                      struct scratch *scratch, struct refusal *refusal)
{
    *reader = (struct json_reader){.lists = {read_list, read_short_floats},
                                   .fields = fields,
                                   .index = {.scratch = scratch, .refusal = refusal}};
}

static inline void begin_event(struct json_reader *reader, struct reservation *reservation,
                               struct value *values)
{
    if (reader->fields->json_starts.count > 0)
        begin_paths(reader, reservation);
    reader->unknown.count = 0;
    fields_clear_values(reader->fields, values);
}

bool json_reader_open_event(struct json_reader *reader, struct slice event,
                            struct reservation *reservation, struct value *values)
{
    if (flat_is_worth_trying(&reader->flat)) {
        begin_event(reader, reservation, values);
        if (flat_read(&reader->flat, reader->fields, event, values, &reader->unknown)) {
            reader->index.text.is_flat = true;
            return follow_paths(reader, SCOPE_JSON, FIELD_FOR_EVENT | FIELD_FOR_STEP, values);
        }
    }
    return json_reader_index_event(reader, event, reservation, values);
}

bool json_reader_index_event(struct json_reader *reader, struct slice event,
                             struct reservation *reservation, struct value *values)
{
    const unsigned uses = FIELD_FOR_EVENT | FIELD_FOR_STEP;
    if (!json_index_build(&reader->index, event, reservation))
        return false;
    begin_event(reader, reservation, values);
    uint32_t next = read_object(reader, JSON_ROOT, FIELD_NONE, uses, values);
    if (next && next <= reader->index.text.last)
        return json_cursor_refuse(&reader->index, next, "nothing after the object");
    return next && follow_paths(reader, SCOPE_JSON, uses, values);
}

bool json_reader_read_step(struct json_reader *reader, const struct value *object,
                           struct value *values)
{
    fields_clear_values(reader->fields, values);
    return read_members(reader, object, FIELD_NONE, FIELD_FOR_STEP, values) &&
           follow_paths(reader, SCOPE_JSON, FIELD_FOR_STEP, values);
}

bool json_reader_read_columns(struct json_reader *reader, const struct value *object,
                              struct value *values)
{
    fields_clear_values(reader->fields, values);
    return read_members(reader, object, FIELD_NONE, FIELD_FOR_STEP, values) &&
           follow_paths(reader, SCOPE_COLUMNS, FIELD_FOR_STEP, values);
}

bool json_reader_follow_step_paths(struct json_reader *reader, struct value *values)
{
    return follow_paths(reader, SCOPE_JSON, FIELD_FOR_STEP, values);
}

bool json_reader_follow_text_paths(struct json_reader *reader, struct reservation *reservation,
                                   struct value *values)
{
    begin_paths(reader, reservation);
    return follow_starts(reader, SCOPE_TEXT, FIELD_FOR_EVENT | FIELD_FOR_STEP, values);
}
