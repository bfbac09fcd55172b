#include "tools/infer/load_json.h"

#include "codec/json/cursor.h"
#include "codec/json/reader.h"
#include "codec/json/split.h"
#include "ingest/end_rules.h"
#include "tools/infer/field_name.h"
#include "util/alloc.h"
#include "util/text.h"

#define STEPS_FIELD "_steps"
#define OBJECT_DEPTH_MAX 16

struct events {
    struct sample *sample;
    struct fields fields;
    struct source end;
    struct value *values;
    struct scratch scratch;
    struct json_reader reader;
    struct refusal refusal;
    struct budget budget;
    struct reservation reservation;
    struct buffer path;    /* of the member that is being added */
    struct buffer wrapped; /* a CSV cell within an object, since only objects are indexed */
    bool has_sought_steps;
};

struct events *load_json_new(struct sample *sample)
{
    struct events *events = alloc_zeroed(1, sizeof *events);
    events->sample = sample;
    events->end = fields_add(&events->fields, END_RULES_FIELD, FIELD_FOR_EVENT);
    fields_seal(&events->fields);
    events->values = alloc_zeroed(events->fields.count, sizeof *events->values);
    json_reader_init(&events->reader, &events->fields, &events->scratch, &events->refusal);
    events->budget.limit = SIZE_MAX / 2;
    events->reservation.budget = &events->budget;
    return events;
}

void load_json_free(struct events *events)
{
    json_index_end(&events->reader.index, &events->reservation);
    scratch_release(&events->scratch);
    fields_release(&events->fields);
    buffer_free(&events->path);
    buffer_free(&events->wrapped);
    free(events->values);
    free(events);
}

/* Checks the syntax of an event, so that cursors can walk it. */
static bool open_event(struct events *events, struct slice text)
{
    return json_reader_index_event(&events->reader, text, &events->reservation, events->values);
}

static struct json_cursor enter(const struct events *events, uint32_t position)
{
    return json_cursor_enter(&events->reader.index, position);
}

/* Whether the open event has `_end`, true or not. */
static bool has_end(const struct events *events)
{
    return value_is_given(&events->values[events->end.key]);
}

/* The open event's member with this key, which may be absent. Of two, the last wins. */
static struct value find_member(const struct events *events, const char *key)
{
    struct value found = {0};
    struct json_cursor cursor = enter(events, JSON_ROOT);
    for (struct json_item member; json_cursor_next(&cursor, &member);)
        if (slice_is(member.key, key))
            found = member.value;
    return found;
}

/* Values */

static const char *add_scalar(struct events *events, struct value value)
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
static const char *add_scalars(struct events *events, struct value value, size_t depth,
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
    struct json_cursor cursor = enter(events, value.position);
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

static void add_entry(struct events *events, struct sample_field *field, uint32_t row,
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

struct pair {
    struct json_item key;
    struct json_item value;
};

static bool read_pair(const struct events *events, struct value object, struct pair *pair)
{
    *pair = (struct pair){0};
    if (object.kind != VALUE_OBJECT)
        return false;
    struct json_cursor cursor = enter(events, object.position);
    for (struct json_item member; json_cursor_next(&cursor, &member);) {
        if (slice_is_caseless(member.key, "key") || slice_is_caseless(member.key, "name") ||
            slice_is(member.key, "k"))
            pair->key = member;
        else if (slice_is_caseless(member.key, "value") || slice_is(member.key, "v"))
            pair->value = member;
        else
            return false;
    }
    return pair->key.value.kind == VALUE_TEXT;
}

/* Whether the value is a list of pairs, and not empty. If a `name` comes twice, it is rather a list
 * of readings. */
static bool is_list_of_pairs(const struct events *events, struct value value)
{
    if (value.kind != VALUE_LIST)
        return false;
    struct intern_table keys = {.item_size = 1};
    struct json_cursor cursor = enter(events, value.position);
    bool are_pairs = true, has_values = false;
    for (struct json_item item; are_pairs && json_cursor_next(&cursor, &item);) {
        struct pair pair;
        are_pairs = read_pair(events, item.value, &pair);
        if (are_pairs && slice_is_caseless(pair.key.key, "name"))
            are_pairs = (*(uint8_t *)intern_table_add(&keys, pair.key.value.text))++ == 0;
        has_values |= pair.value.key.size > 0;
    }
    intern_table_release(&keys);
    return are_pairs && has_values;
}

/* Adds a pair's value, or one member of it, whose path so far is `list[key=page].value`. Google
 * Analytics and OpenTelemetry name that member for its type, and quote their integers. */
static void add_pair_value(struct events *events, uint32_t row, struct slice key,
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

static void add_pairs(struct events *events, uint32_t row, struct value list)
{
    size_t parent_size = events->path.size;
    struct json_cursor cursor = enter(events, list.position);
    struct pair pair;
    for (struct json_item item;
         json_cursor_next(&cursor, &item) && read_pair(events, item.value, &pair);) {
        struct slice key = pair.key.value.text;
        buffer_format(&events->path, "[%.*s=", SLICE_PRINTF(pair.key.key));
        buffer_add_slice(&events->path, key);
        buffer_format(&events->path, "].%.*s", SLICE_PRINTF(pair.value.key));
        if (pair.value.value.kind == VALUE_OBJECT) {
            struct json_cursor members = enter(events, pair.value.value.position);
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
static void add_member(struct events *events, uint32_t row, struct slice name, struct value value,
                       size_t depth)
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
    if (is_list_of_pairs(events, value)) {
        field->has_pairs = true;
        add_pairs(events, row, value);
    } else if (is_object && depth == OBJECT_DEPTH_MAX) {
        field->flaw = "its objects are nested too deeply";
    } else if (is_object) {
        struct json_cursor cursor = enter(events, value.position);
        for (struct json_item member; json_cursor_next(&cursor, &member);)
            add_member(events, row, member.key, member.value, depth + 1);
    } else if (value_is_given(&value)) {
        add_entry(events, field, row, value);
    }
    events->path.size = parent_size;
}

/* Adds an object as a row, without the member `except` unless that is NULL. */
static void add_row(struct events *events, enum row_kind kind, uint32_t position,
                    const char *except)
{
    uint32_t row = sample_add_row(events->sample, kind);
    struct json_cursor cursor = enter(events, position);
    for (struct json_item member; json_cursor_next(&cursor, &member);)
        if (!except || !slice_is(member.key, except))
            add_member(events, row, member.key, member.value, 0);
}

/* Steps */

static bool is_list_of_objects(const struct events *events, struct value value)
{
    if (value.kind != VALUE_LIST)
        return false;
    struct json_cursor cursor = enter(events, value.position);
    for (struct json_item item; json_cursor_next(&cursor, &item);)
        if (item.value.kind != VALUE_OBJECT)
            return false;
    return true;
}

static bool add_columns(struct events *events, struct value object, struct error *error)
{
    struct sample *sample = events->sample;
    uint32_t first_row = sample_row_count(sample);
    bool is_first = true;
    struct json_cursor columns = enter(events, object.position);
    for (struct json_item column; json_cursor_next(&columns, &column);) {
        if (!value_is_given(&column.value))
            continue;
        if (column.value.kind != VALUE_LIST)
            return error_set(error, "expected each column of steps to be a list");
        uint32_t row = first_row;
        struct json_cursor cells = enter(events, column.value.position);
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

static bool add_event(struct events *events, struct error *error)
{
    const char *steps_at = events->sample->steps_at ? events->sample->steps_at : STEPS_FIELD;
    struct value steps = find_member(events, steps_at);
    if (!value_is_given(&steps)) {
        add_row(events, ROW_FLAT, JSON_ROOT, NULL);
        return true;
    }
    add_row(events, ROW_HEAD, JSON_ROOT, steps_at);
    if (steps.kind == VALUE_OBJECT)
        return add_columns(events, steps, error);
    if (!is_list_of_objects(events, steps))
        return error_set(error, "%s: expected a list of steps or an object of columns",
                         text_excerpt(slice_of_text(steps_at)).text);
    struct json_cursor cursor = enter(events, steps.position);
    for (struct json_item step; json_cursor_next(&cursor, &step);)
        add_row(events, ROW_STEP, step.value.position, NULL);
    return true;
}

/* Bodies */

static uint64_t count_line_breaks(const uint8_t *start, const uint8_t *end)
{
    uint64_t count = 0;
    for (const uint8_t *at = start; at < end; at++)
        count += *at == '\n';
    return count;
}

/* Opens the next event that is well formed. The splitter's `body` starts at `line`. */
static enum split_status open_next(struct events *events, struct splitter *splitter,
                                   struct slice body, uint64_t line, struct piece *piece,
                                   struct error *error)
{
    enum split_status status;
    while ((status = split_next(splitter, piece, error)) == SPLIT_PIECE &&
           !open_event(events, piece->text)) {
        if (piece->is_guess)
            split_take_back(splitter, piece);
        else if (events->sample->bad_line == 0)
            sample_skip_row(events->sample, line + count_line_breaks(body.data, piece->text.data),
                            &events->refusal.error);
    }
    return status;
}

/* Adds the value that looks most like the open event's session key to `seen`, and tells whether it
 * was there already. */
static bool repeats_session(struct events *events, struct intern_table *seen)
{
    struct slice key = {0};
    size_t best_rank = FIELD_NAME_KEY_WEAK;
    struct json_cursor cursor = enter(events, JSON_ROOT);
    for (struct json_item member; json_cursor_next(&cursor, &member);) {
        char *name = alloc_format("%.*s", SLICE_PRINTF(member.key));
        bool is_container = member.value.kind == VALUE_LIST || member.value.kind == VALUE_OBJECT;
        size_t rank = is_container ? 0 : field_name_key_rank(name);
        key = rank > best_rank ? member.value.text : key;
        best_rank = MAX(rank, best_rank);
        free(name);
    }
    if (!key.data || has_end(events))
        return false;
    size_t known = seen->count;
    intern_table_add(seen, key);
    return seen->count == known;
}

/* Guesses `steps_at` from the first body: the member that is a list of objects in every event, and
 * of several the one with the most tokens. If a session has many events, or the events have
 * a time and a list of pairs, they are probably the steps themselves, and only a member named
 * "events" or "steps" is believed. */
static void seek_steps(struct events *events, struct slice body, uint64_t line)
{
    struct use {
        size_t events;
        size_t tokens;
        size_t pair_tokens;
    };
    struct intern_table keys = {.item_size = sizeof(struct use)};
    struct intern_table sessions = {.item_size = 1};
    struct splitter splitter;
    struct piece piece;
    struct error ignored;
    size_t count = 0, most_tokens = 0;
    bool has_own_steps = false, are_steps = false, has_time = false;
    for (split_begin(&splitter, body);
         open_next(events, &splitter, body, line, &piece, &ignored) == SPLIT_PIECE;) {
        struct value own_steps = find_member(events, STEPS_FIELD);
        has_own_steps |= value_is_given(&own_steps);
        are_steps |= repeats_session(events, &sessions);
        count += !has_end(events);
        struct json_cursor cursor = enter(events, JSON_ROOT);
        for (struct json_item member; json_cursor_next(&cursor, &member);) {
            struct slice key = member.key;
            has_time = has_time || field_name_suggests_time(text_excerpt(key).text);
            if (key.size == 0 || key.data[0] == '_' || !is_list_of_objects(events, member.value))
                continue;
            struct use *use = intern_table_add(&keys, key);
            bool has_pairs = is_list_of_pairs(events, member.value);
            use->pair_tokens += has_pairs ? cursor.at - member.value.position : 0;
            use->events++;
            size_t tokens = cursor.at - member.value.position;
            use->tokens += tokens > 2 ? tokens : 0; /* an empty list counts for nothing */
        }
    }
    for (size_t i = 0; i < keys.count; i++) {
        const struct use *use = intern_table_item(&keys, i);
        are_steps |=
            use->tokens > 0 && use->pair_tokens == use->tokens && use->events >= count && has_time;
    }
    for (size_t i = 0; i < keys.count && !has_own_steps; i++) {
        const struct use *use = intern_table_item(&keys, i);
        struct slice key = intern_table_key(&keys, i);
        if (use->events < count || use->tokens <= most_tokens ||
            ((are_steps || use->pair_tokens == use->tokens) && !slice_is(key, "events") &&
             !slice_is(key, "steps")))
            continue;
        most_tokens = use->tokens;
        free(events->sample->steps_at);
        events->sample->steps_at = alloc_format("%.*s", SLICE_PRINTF(key));
    }
    events->has_sought_steps = count > 0 || keys.count > 0;
    intern_table_release(&sessions);
    intern_table_release(&keys);
}

bool load_json_body(struct events *events, struct slice body, uint64_t *line, struct error *error)
{
    if (!events->has_sought_steps)
        seek_steps(events, body, *line);
    struct splitter splitter;
    struct piece piece = {body, false};
    enum split_status status;
    split_begin(&splitter, body);
    do
        status = open_next(events, &splitter, body, *line, &piece, error);
    while (status == SPLIT_PIECE && add_event(events, error));
    if (status != SPLIT_END)
        *line += count_line_breaks(body.data, piece.text.data);
    return status == SPLIT_END;
}

bool load_json_list(struct events *events, struct sample_field *field, uint32_t row,
                    struct slice cell)
{
    events->wrapped.size = 0;
    buffer_add_text(&events->wrapped, "{\"\":");
    buffer_add_slice(&events->wrapped, cell);
    buffer_add_text(&events->wrapped, "}");
    if (!open_event(events, buffer_slice(&events->wrapped)))
        return false;
    struct json_cursor cursor = enter(events, JSON_ROOT);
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
