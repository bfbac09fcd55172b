#include "ingest/event_rules.h"

#include "ingest/hidden_tokens.h"
#include "schema/row.h"
#include "util/alloc.h"
#include "util/text.h"

void feature_rule_init(struct feature_rule *rule, const struct stream *stream,
                       const struct feature *feature, bool is_step)
{
    *rule = (struct feature_rule){
        .feature = feature,
        .end_payloads = end_rules_list_payloads(stream, feature),
        .is_step = is_step,
        .is_id = stream->dedupe_by && strcmp(stream->dedupe_by, feature->name) == 0,
    };
}

void feature_rule_release(struct feature_rule *rule)
{
    buffer_free(&rule->end_payloads);
}

bool event_rules_is_place_field(const struct stream *stream, const char *field)
{
    for (size_t i = 0; stream->order_by && i < stream->order_by->from_count; i++)
        if (strcmp(stream->order_by->from[i], field) == 0)
            return true;
    return false;
}

static bool is_id_place(const struct stream *stream)
{
    if (!stream->dedupe_by)
        return false;
    const struct feature *id = stream_find_feature(stream, stream->dedupe_by);
    return event_rules_is_place_field(stream, id ? id->from[0] : stream->dedupe_by);
}

void event_rules_init(struct event_rules *rules, const struct stream *stream,
                      struct scratch *scratch, const char *fields_noun)
{
    *rules = (struct event_rules){
        .stream = stream,
        .fields_noun = fields_noun,
        .context = &scratch->context,
        .steps = &scratch->steps,
        .ids = &scratch->ids,
        .id_is_place = is_id_place(stream),
        .result.defaulted = alloc_zeroed(stream->step_count, sizeof *rules->result.defaulted),
    };
}

struct slice event_rules_find_key(struct event_rules *rules, const struct value *value)
{
    struct slice key;
    struct refusal ignored;
    bool is_read =
        value_is_scalar(value) &&
        session_key_read(&rules->stream->key, value, &rules->key_digits, &key, &ignored) &&
        text_is_utf8(key) && !tokens_are_in_key(rules->stream, key);
    return is_read ? key : slice_of(NULL, 0);
}

bool event_rules_check_archived_key(struct event_rules *rules, const char *field)
{
    return !tokens_are_in_key(rules->stream, rules->result.event.key) ||
           refuse(rules->setting.refusal, REJECT_KEY, field,
                  "the session key holds one of the stream's tokens, which the archive must not");
}

void event_rules_release(struct event_rules *rules)
{
    free(rules->result.defaulted);
}

/* Ids */

static bool add_id(struct event_rules *rules, struct slice name, bool is_for_step)
{
    if (is_for_step ? rules->has_event_id : name.size == 0)
        return true;
    if (!cell_make_room(&rules->setting, rules->ids, sizeof(struct id)))
        return false;
    struct id id = name.size > 0 ? id_of(rules->result.event.key, name) : (struct id){0};
    buffer_add(rules->ids, &id, sizeof id);
    rules->has_id |= name.size > 0;
    rules->has_event_id = !is_for_step;
    return true;
}

bool event_rules_add_id(struct event_rules *rules, struct slice name, bool is_for_step)
{
    if (lost_digits_may_be_float(name))
        lost_digits_check_name(&rules->result.warning, NULL, name, rules->stream->dedupe_by);
    return add_id(rules, name, is_for_step);
}

/* Senders write empty text or NaN for "no id". If that were an id, all such events but the first
 * would be dropped as duplicates. */
static bool is_blank(enum feature_type type, struct slice payload)
{
    if (type == FEATURE_FLOAT)
        return (u32_get(payload.data) & 0x7fffffff) > 0x7f800000;
    return (type == FEATURE_STRING || type == FEATURE_BYTES) && payload.data[1] == 0;
}

bool event_rules_add_payload_id(struct event_rules *rules, const struct feature *feature,
                                enum cell_outcome outcome, struct slice payload, bool is_for_step)
{
    if (outcome != CELL_GIVEN || is_blank(feature->type, payload))
        payload.size = 0;
    return outcome != CELL_REFUSED && add_id(rules, payload, is_for_step);
}

/* Held rows */

static bool add_step_cell(struct event_rules *rules, struct slice payload)
{
    if (!cell_make_room(&rules->setting, rules->steps, VARINT_MAX + payload.size))
        return false;
    buffer_add_sized(rules->steps, payload);
    return true;
}

bool event_rules_add_lacking(struct event_rules *rules, const struct feature_rule *rule)
{
    return (!rule->is_id || add_id(rules, slice_of(NULL, 0), true)) &&
           add_step_cell(rules, row_lacking());
}

void event_rules_note_held_row(struct event_rules *rules, size_t index, struct row_signs signs)
{
    rules->result.held_row_count++;
    rules->result.sets_held_value |= signs.held == SIGN_VALUE;
    if (rules->id_is_place && !rules->has_event_id && index < rules->ids->size / sizeof(struct id))
        ((struct id *)rules->ids->data)[index] = (struct id){0};
}

/* Cells */

static void count_default(struct event_rules *rules, const struct feature_rule *rule)
{
    rules->result.has_defaulted = true;
    rules->result.defaulted[rule->feature - rules->stream->steps]++;
}

enum cell_outcome event_rules_add_default(struct event_rules *rules,
                                          const struct feature_rule *rule)
{
    const struct feature *feature = rule->feature;
    if (!feature->has_default)
        return CELL_ABSENT;
    if (!add_step_cell(rules,
                       feature->is_held ? row_lacking() : buffer_slice(&feature->default_payload)))
        return CELL_REFUSED;
    if (!feature->is_held)
        count_default(rules, rule);
    return CELL_PATCHED;
}

enum cell_outcome event_rules_close_cell(struct event_rules *rules, const struct feature_rule *rule,
                                         size_t start, enum cell_outcome outcome)
{
    struct buffer *row = rule->is_step ? rules->steps : rules->context;
    struct slice payload = slice_of(row->data + start + 1, row->size - start - 1);
    if (outcome == CELL_REFUSED ||
        (rule->is_id &&
         !event_rules_add_payload_id(rules, rule->feature, outcome, payload, rule->is_step)))
        return CELL_REFUSED;
    if (outcome == CELL_ABSENT) {
        row->size = start;
        return event_rules_add_absent(rules, rule, rule->is_step);
    }
    if (outcome == CELL_PATCHED && rule->is_step)
        count_default(rules, rule);

    /* A long payload moves up, since its size needs more than the byte that was left for it. */
    size_t prefix = event_rules_note_payload(rules, rule, payload, rule->is_step);
    size_t shift = varint_size(prefix) - 1;
    if (shift > 0) {
        if (!cell_make_room(&rules->setting, row, shift))
            return CELL_REFUSED;
        memmove(row->data + start + 1 + shift, row->data + start + 1, payload.size);
        row->size += shift;
    }
    varint_put(row->data + start, prefix);
    return outcome;
}

/* The whole event */

static bool check_unknown(struct event_rules *rules, bool is_built)
{
    struct refusal *refusal = rules->setting.refusal;
    struct slice name = rules->result.unknown->first;
    if (rules->stream->reject_unknown)
        refuse(refusal, REJECT_UNKNOWN, NULL,
               "expected only declared %s (`unknown: reject`), got \"%s\"", rules->fields_noun,
               text_excerpt(name).text);
    else if (is_built && rules->stream->stepless == STEPLESS_REJECT &&
             event_rules_is_stepless(&rules->result))
        refuse(refusal, REJECT_STEPLESS, NULL, EVENT_RULES_STEPLESS_MESSAGE);
    else
        return true;
    refusal->field = name;
    return false;
}

const struct checked_event *event_rules_finish(struct event_rules *rules, bool is_built,
                                               const struct unknown_fields *unknown)
{
    rules->result.unknown = unknown;
    if ((unknown->count > 0 && !check_unknown(rules, is_built)) || !is_built)
        return NULL;
    struct event *event = &rules->result.event;
    bool has_steps = checked_event_steps(&rules->result) + event->samples.size > 0;
    bool keeps_context = rules->has_context && (rules->has_sent_context || has_steps);
    if (!has_steps && rules->result.held_row_count > 0 && rules->id_is_place)
        rules->has_id = false;
    event->context = slice_of(rules->context->data, keeps_context ? rules->context->size : 0);
    event->ids = (const struct id *)rules->ids->data;
    event->id_count = rules->has_id ? rules->ids->size / sizeof(struct id) : 0;
    return &rules->result;
}
