#include "tools/infer/load_json.h"

#include "ingest/end_rules.h"
#include "tools/infer/field_name.h"
#include "tools/infer/steps_guess.h"
#include "util/text.h"

#define OBJECT_DEPTH_MAX 16

/* Values */

static const char *add_scalar(struct json_events *events, struct value value)
{
    static const enum sample_scalar_kind kinds[] = {
        [VALUE_NULL] = SAMPLE_NULL,
        [VALUE_NUMBER] = SAMPLE_NUMBER,
        [VALUE_TEXT] = SAMPLE_TEXT,
        [VALUE_BOOLEAN] = SAMPLE_BOOLEAN,
    };
    if (value.kind == VALUE_BAD_ESCAPE || !value_check_syntax(&value, NULL, &events->refusal))
        return "some of its values are not valid JSON";
    sample_add_scalar(events->sample, kinds[value.kind], value.text);
    return NULL;
}

/* Adds a value's scalars and measures its shape. Returns why no feature can read it, or NULL. */
static const char *add_scalars(struct json_events *events, struct value value, size_t depth,
                               struct shape *shape)
{
    static const char uneven[] = "it holds lists of uneven shape";
    if (value.kind == VALUE_OBJECT)
        return "it is a list of objects; a feature with a `shape` can read `list[].member`";
    if (value.kind != VALUE_LIST)
        return depth == shape->rank ? add_scalar(events, value) : uneven;
    if (depth == shape->rank)
        return depth == FEATURE_RANK_MAX ? "its lists are nested too deeply" : uneven;
    int64_t length = 0;
    struct json_cursor cursor = json_events_enter(events, value.position);
    for (struct json_item item; json_cursor_next(&cursor, &item); length++) {
        const char *flaw = add_scalars(events, item.value, depth + 1, shape);
        if (flaw)
            return flaw;
    }
    if (shape->sizes[depth] > 0 && shape->sizes[depth] != length)
        return uneven;
    shape->sizes[depth] = length;
    return length == 0 && depth > 0 ? uneven : NULL;
}

static void add_entry(struct json_events *events, struct sample_field *field, uint32_t row,
                      struct value value)
{
    struct shape shape = {0};
    struct json_cursor first = {.text = events->reader.index.text, .at = value.position};
    while (value.kind == VALUE_LIST && shape.rank < FEATURE_RANK_MAX &&
           json_cursor_peek(&first, (uint32_t)shape.rank) == '[')
        shape.rank++;
    uint32_t first_scalar = sample_scalar_count(events->sample);
    const char *flaw = add_scalars(events, value, 0, &shape);
    sample_add_entry(events->sample, field, row, first_scalar, &shape);
    if (flaw)
        field->flaw = flaw;
}

/* Lists of pairs, such as [{"key": "page", "value": ...}] */

/* Adds a pair's value, or one member of it, whose path so far is `list[key=page].value`. Google
 * Analytics and OpenTelemetry name that member for its type, and quote their integers. */
static void add_pair_value(struct json_events *events, uint32_t row, struct slice key,
                           struct json_item member)
{
    if (!value_is_given(&member.value))
        return;
    size_t parent_size = events->path.size, known = events->sample->fields.count;
    if (member.key.size > 0)
        buffer_format(&events->path, ".%.*s", SLICE_PRINTF(member.key));
    struct sample_field *field = sample_field_at(events->sample, buffer_slice(&events->path));
    events->path.size = parent_size;
    if (events->sample->fields.count > known) {
        free(field->label);
        field->label = field_name_of_pair(key, member.key, &field->is_numeric);
        field->has_non_csv_value = true;
        field->is_unnameable |= key.size == 0 || memchr(key.data, ']', key.size);
    }
    /* Of two pairs with one key, the first wins. */
    size_t count = sample_field_entry_count(field);
    if (member.value.kind == VALUE_OBJECT)
        field->flaw = "its objects are nested too deeply";
    else if (count == 0 || sample_field_entry(field, count - 1)->row != row)
        add_entry(events, field, row, member.value);
}

static void add_pairs(struct json_events *events, uint32_t row, struct value list)
{
    size_t parent_size = events->path.size;
    struct json_cursor cursor = json_events_enter(events, list.position);
    struct pair pair;
    for (struct json_item item;
         json_cursor_next(&cursor, &item) && json_events_read_pair(events, item.value, &pair);) {
        struct slice key = pair.key.value.text;
        buffer_format(&events->path, "[%.*s=", SLICE_PRINTF(pair.key.key));
        buffer_add_slice(&events->path, key);
        buffer_format(&events->path, "].%.*s", SLICE_PRINTF(pair.value.key));
        if (pair.value.value.kind == VALUE_OBJECT) {
            struct json_cursor members = json_events_enter(events, pair.value.value.position);
            for (struct json_item member; json_cursor_next(&members, &member);)
                add_pair_value(events, row, key, member);
        } else {
            add_pair_value(events, row, key,
                           (struct json_item){slice_of_text(""), pair.value.value});
        }
        events->path.size = parent_size;
    }
}

/* Rows */

/* Adds a member that lies `depth` objects below its row. */
static void add_member(struct json_events *events, uint32_t row, struct slice name,
                       struct value value, size_t depth)
{
    if (depth == 0 && slice_is(name, END_RULES_FIELD)) {
        sample_mark_end(events->sample, row, &value);
        return;
    }
    size_t parent_size = events->path.size;
    buffer_add_text(&events->path, depth > 0 ? "." : "");
    buffer_add_slice(&events->path, name);
    struct sample_field *field = sample_field_at(events->sample, buffer_slice(&events->path));
    bool is_object = value.kind == VALUE_OBJECT;
    field->has_non_csv_value = true;
    field->has_objects |= is_object;
    if (json_events_are_pairs(events, value)) {
        field->has_pairs = true;
        add_pairs(events, row, value);
    } else if (is_object && depth == OBJECT_DEPTH_MAX) {
        field->flaw = "its objects are nested too deeply";
    } else if (is_object) {
        struct json_cursor cursor = json_events_enter(events, value.position);
        for (struct json_item member; json_cursor_next(&cursor, &member);)
            add_member(events, row, member.key, member.value, depth + 1);
    } else if (value_is_given(&value)) {
        add_entry(events, field, row, value);
    }
    events->path.size = parent_size;
}

/* Adds an object as a row, without the member `except` unless that is NULL. */
static void add_row(struct json_events *events, enum row_kind kind, uint32_t position,
                    const char *except)
{
    uint32_t row = sample_add_row(events->sample, kind);
    struct json_cursor cursor = json_events_enter(events, position);
    for (struct json_item member; json_cursor_next(&cursor, &member);)
        if (!except || !slice_is(member.key, except))
            add_member(events, row, member.key, member.value, 0);
}

/* Steps */

static bool add_columns(struct json_events *events, struct value object, struct error *error)
{
    struct sample *sample = events->sample;
    uint32_t first_row = sample_row_count(sample);
    bool is_first = true;
    struct json_cursor columns = json_events_enter(events, object.position);
    for (struct json_item column; json_cursor_next(&columns, &column);) {
        if (!value_is_given(&column.value))
            continue;
        if (column.value.kind != VALUE_LIST)
            return error_set(error, "expected each column of steps to be a list");
        uint32_t row = first_row;
        struct json_cursor cells = json_events_enter(events, column.value.position);
        for (struct json_item cell; json_cursor_next(&cells, &cell); row++) {
            if (is_first)
                sample_add_row(sample, ROW_STEP);
            if (row < sample_row_count(sample))
                add_member(events, row, column.key, cell.value, 0);
        }
        if (row != sample_row_count(sample))
            return error_set(error, "expected columns of equal length, but \"%s\" differs",
                             text_excerpt(column.key).text);
        is_first = false;
    }
    return true;
}

static bool add_event(struct json_events *events, struct error *error)
{
    const char *steps_at = events->sample->steps_at ? events->sample->steps_at : STEPS_FIELD;
    struct value steps = json_events_member(events, steps_at);
    if (!value_is_given(&steps)) {
        add_row(events, ROW_FLAT, JSON_ROOT, NULL);
        return true;
    }
    add_row(events, ROW_HEAD, JSON_ROOT, steps_at);
    if (steps.kind == VALUE_OBJECT)
        return add_columns(events, steps, error);
    if (!json_events_are_objects(events, steps))
        return error_set(error, "%s: expected a list of steps or an object of columns",
                         text_excerpt(slice_of_text(steps_at)).text);
    struct json_cursor cursor = json_events_enter(events, steps.position);
    for (struct json_item step; json_cursor_next(&cursor, &step);)
        add_row(events, ROW_STEP, step.value.position, NULL);
    return true;
}

/* Bodies */

bool load_json_body(struct json_events *events, struct slice body, uint64_t *line,
                    struct error *error)
{
    if (!events->has_sought_steps)
        events->has_sought_steps = steps_guess(events, body, *line);
    struct splitter splitter;
    struct piece piece = {body, false};
    enum split_status status;
    split_begin(&splitter, body);
    do
        status = json_events_open_next(events, &splitter, body, *line, &piece, error);
    while (status == SPLIT_PIECE && add_event(events, error));
    if (status != SPLIT_END)
        *line += text_count_line_breaks(slice_between(body.data, piece.text.data));
    return status == SPLIT_END;
}

bool load_json_list(struct json_events *events, struct sample_field *field, uint32_t row,
                    struct slice cell)
{
    events->wrapped.size = 0;
    buffer_add_text(&events->wrapped, "{\"\":");
    buffer_add_slice(&events->wrapped, cell);
    buffer_add_text(&events->wrapped, "}");
    if (!json_events_open(events, buffer_slice(&events->wrapped)))
        return false;
    struct json_cursor cursor = json_events_enter(events, JSON_ROOT);
    struct json_item list;
    if (!json_cursor_next(&cursor, &list) || json_cursor_has_next(&cursor))
        return false;
    add_entry(events, field, row, list.value);
    /* The field will be text, and the scalars read so far may not tell its cells apart. */
    if (field->flaw) {
        sample_add_scalar(events->sample, SAMPLE_CELL, cell);
        ((struct sample_entry *)field->entries.data)[sample_field_entry_count(field) - 1]
            .scalar_count++;
    }
    return true;
}
