#include "tools/infer/json_events.h"

#include "ingest/end_rules.h"
#include "util/alloc.h"
#include "util/text.h"

struct json_events *json_events_new(struct sample *sample)
{
    struct json_events *events = alloc_zeroed(1, sizeof *events);
    events->sample = sample;
    events->end = fields_add(&events->fields, END_RULES_FIELD, FIELD_FOR_EVENT);
    fields_seal(&events->fields);
    events->values = alloc_zeroed(events->fields.count, sizeof *events->values);
    json_reader_init(&events->reader, &events->fields, &events->scratch, &events->refusal);
    events->budget.limit = SIZE_MAX / 2;
    events->reservation.budget = &events->budget;
    return events;
}

void json_events_free(struct json_events *events)
{
    json_index_end(&events->reader.index, &events->reservation);
    scratch_release(&events->scratch);
    fields_release(&events->fields);
    buffer_free(&events->path);
    buffer_free(&events->wrapped);
    free(events->values);
    free(events);
}

bool json_events_open(struct json_events *events, struct slice text)
{
    return json_reader_index_event(&events->reader, text, &events->reservation, events->values);
}

enum split_status json_events_open_next(struct json_events *events, struct splitter *splitter,
                                        struct slice body, uint64_t line, struct piece *piece,
                                        struct error *error)
{
    enum split_status status;
    while ((status = split_next(splitter, piece, error)) == SPLIT_PIECE &&
           !json_events_open(events, piece->text)) {
        if (piece->is_guess)
            split_take_back(splitter, piece);
        else if (events->sample->bad_line == 0)
            sample_skip_row(events->sample,
                            line +
                                text_count_line_breaks(slice_between(body.data, piece->text.data)),
                            &events->refusal.error);
    }
    return status;
}

struct json_cursor json_events_enter(const struct json_events *events, uint32_t position)
{
    return json_cursor_enter(&events->reader.index, position);
}

bool json_events_has_end(const struct json_events *events)
{
    return value_is_given(&events->values[events->end.key]);
}

struct value json_events_member(const struct json_events *events, const char *key)
{
    struct value found = {0};
    struct json_cursor cursor = json_events_enter(events, JSON_ROOT);
    for (struct json_item member; json_cursor_next(&cursor, &member);)
        if (slice_is(member.key, key))
            found = member.value;
    return found;
}

bool json_events_read_pair(const struct json_events *events, struct value object, struct pair *pair)
{
    *pair = (struct pair){0};
    if (object.kind != VALUE_OBJECT)
        return false;
    struct json_cursor cursor = json_events_enter(events, object.position);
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

bool json_events_are_pairs(const struct json_events *events, struct value value)
{
    if (value.kind != VALUE_LIST)
        return false;
    struct intern_table keys = {.item_size = 1};
    struct json_cursor cursor = json_events_enter(events, value.position);
    bool are_pairs = true, has_values = false;
    for (struct json_item item; are_pairs && json_cursor_next(&cursor, &item);) {
        struct pair pair;
        are_pairs = json_events_read_pair(events, item.value, &pair);
        if (are_pairs && slice_is_caseless(pair.key.key, "name"))
            are_pairs = (*(uint8_t *)intern_table_add(&keys, pair.key.value.text))++ == 0;
        has_values |= pair.value.key.size > 0;
    }
    intern_table_release(&keys);
    return are_pairs && has_values;
}

bool json_events_are_objects(const struct json_events *events, struct value value)
{
    if (value.kind != VALUE_LIST)
        return false;
    struct json_cursor cursor = json_events_enter(events, value.position);
    for (struct json_item item; json_cursor_next(&cursor, &item);)
        if (item.value.kind != VALUE_OBJECT)
            return false;
    return true;
}
