/* The rules for an event, whatever its format.
 *
 * Two loops build events. row_builder.h goes step by step, for formats whose fields hold text
 * (JSON, CSV, the query of an audio request). proto_builder.h goes feature by feature, for the
 * typed columns of a TCP Chunk. They are separate for speed, and only find and encode values. What
 * the values mean is decided here, so that all routes agree:
 *
 *   The key    names the session. A feature that reads it sees it as it was sent.
 *   Defaults   stand in for a step's absent values. Absent context stays absent.
 *   Held       features take no default here. A step's cell for an absent one is lacking, and the
 *              session fills it in. A row that has held values and nothing else of a step's is a
 *              *held row*. It is no step: all its other cells are lacking, but for `order_by`.
 *   Context    that nobody sent (the time of arrival, the key) is kept only beside a step, so that
 *              it cannot open a session just to end it.
 *   Ids        come from the payload if `dedupe_by` names a feature, and else from the field's
 *              text. An id for the whole event overrides those of its steps. Ids are stored, so
 *              the way in which they are derived must never change. A held row takes no id
 *              from `order_by`, since a step at the same place would have the same one.
 *   Endings    `close.when` compares a feature's payload, or else what was sent (end_rules.h).
 *              A default neither ends a session nor is an id.
 *   Unknown    fields are ignored, unless the stream has `unknown: reject`. But an event that has
 *              one, and neither adds a step nor sets a held value, has most likely had its step
 *              fields renamed, and its data would be lost unnoticed. `stepless` says whether to
 *              warn, reject or allow that.
 *
 * Both loops also use cell.h, which fills gaps inside a vector, and lost_digits.h, which warns of
 * rounded numbers. Events that `skip` drops (skip_rules.h) never get here.
 *
 * For each event a loop calls event_rules_begin() and event_rules_set_key(), adds a cell for each
 * feature, and calls event_rules_finish(). A function that fails leaves the reason in the setting's
 * refusal. The struct is public, and some functions are inline, because they run for every value.
 */
#pragma once

#include "codec/scratch.h"
#include "entry/batch.h"
#include "ingest/cell.h"
#include "ingest/end_rules.h"
#include "ingest/session_key.h"

/* What the stream's settings say about one feature. */
struct feature_rule {
    const struct feature *feature;
    struct buffer end_payloads; /* the values that `close.when` lists for it */
    bool is_step;
    bool is_id;
};

void feature_rule_init(struct feature_rule *rule, const struct stream *stream,
                       const struct feature *feature, bool is_step);
void feature_rule_release(struct feature_rule *rule);

/* An event that has passed the rules, and what the metrics count about it. */
struct checked_event {
    struct event event; /* its `step_count` includes held rows */
    size_t held_row_count;
    bool sets_held_value; /* in one of those */
    const struct unknown_fields *unknown;
    uint64_t *defaulted; /* for each step feature, how often it took its default */
    bool has_defaulted;
    struct value_warning warning;
};

static inline size_t checked_event_steps(const struct checked_event *checked)
{
    return checked->event.step_count - checked->held_row_count;
}

struct event_rules {
    const struct stream *stream;
    const char *fields_noun; /* what messages call the format's fields */
    struct buffer *context;  /* these three are in the scratch */
    struct buffer *steps;
    struct buffer *ids;
    bool id_is_place; /* `dedupe_by` reads what `order_by` reads */

    /* Of the current body. The loop sets it. */
    struct cell_setting setting;

    /* Of the current event. */
    struct checked_event result;
    struct number_text key_digits;
    bool has_context;
    bool has_sent_context; /* the loop sets it, at least for an event without steps */
    bool has_id;
    bool has_event_id;
};

/* The stream and the scratch must outlive the rules. */
void event_rules_init(struct event_rules *rules, const struct stream *stream,
                      struct scratch *scratch, const char *fields_noun);
void event_rules_release(struct event_rules *rules);

ALWAYS_INLINE void event_rules_begin(struct event_rules *rules, bool ends)
{
    struct checked_event *result = &rules->result;
    if (result->has_defaulted)
        memset(result->defaulted, 0, rules->stream->step_count * sizeof *result->defaulted);
    result->has_defaulted = result->sets_held_value = false;
    result->held_row_count = 0;
    result->warning.advice = NULL;
    result->event.step_count = result->event.samples.size = 0;
    result->event.ends = ends;
    rules->context->size = rules->steps->size = rules->ids->size = 0;
    rules->has_context = rules->has_sent_context = rules->has_id = rules->has_event_id = false;
}

/* Applies `close.when` to the value of a field that is no feature. `rule` may be NULL. */
static inline void event_rules_match_field(struct event_rules *rules, const struct match_rule *rule,
                                           const struct value *value)
{
    if (rule && end_rules_match_value(rule, value))
        rules->result.event.ends = true;
}

/* The key that the value gives, or nothing. For an event that is skipped or rejected. */
struct slice event_rules_find_key(struct event_rules *rules, const struct value *value);
/* A key must stay as it is, so one that holds a token cannot be archived. */
bool event_rules_check_archived_key(struct event_rules *rules, const char *field);

/* A refusal blames `field`. */
ALWAYS_INLINE bool event_rules_set_key(struct event_rules *rules, const struct value *value,
                                       const char *field)
{
    const struct feature *key = &rules->stream->key;
    if (!session_key_read(key, value, &rules->key_digits, &rules->result.event.key,
                          rules->setting.refusal)) {
        rules->setting.refusal->field = slice_of_text(field);
        return false;
    }
    if (lost_digits_may_be_float(value->text))
        lost_digits_check_name(&rules->result.warning, key, value->text, field);
    return !rules->stream->archive || event_rules_check_archived_key(rules, field);
}

/* Ids. Both add the id of the next step or, unless `is_for_step`, of the whole event. */

/* Adds the id that the field of `dedupe_by` spells. An empty name stands for no id. */
bool event_rules_add_id(struct event_rules *rules, struct slice name, bool is_for_step);
/* Adds the id of what was encoded for the feature that `dedupe_by` names. */
bool event_rules_add_payload_id(struct event_rules *rules, const struct feature *feature,
                                enum cell_outcome outcome, struct slice payload, bool is_for_step);

/* Held rows. In a stream with held features, a loop first gathers the signs of each row. */

/* What the sender gave for a feature. The key and the time of arrival count as nothing. */
enum sign {
    SIGN_NONE,
    SIGN_BLANK, /* null, or one of the feature's `missing` */
    SIGN_VALUE,
};

/* The strongest sign among a row's held features, and among its others but `order_by`. */
struct row_signs {
    uint8_t held;
    uint8_t other;
};

static inline void row_signs_add(struct row_signs *signs, const struct feature *feature,
                                 enum sign sign)
{
    uint8_t *strongest = feature->is_held ? &signs->held : &signs->other;
    *strongest = MAX(*strongest, (uint8_t)sign);
}

/* Blanks count for something, so that a slow sensor that has no reading adds no step either. */
static inline bool row_signs_mean_held_row(struct row_signs signs)
{
    return signs.held > signs.other;
}

/* Whether `order_by` reads the field. It is then no sign, even for another feature. */
bool event_rules_is_place_field(const struct stream *stream, const char *field);
/* Adds a held row's cell for a feature of which it has no value. */
bool event_rules_add_lacking(struct event_rules *rules, const struct feature_rule *rule);
/* Notes that the event's row at `index` is a held row. Its id must have been added. */
void event_rules_note_held_row(struct event_rules *rules, size_t index, struct row_signs signs);

/* Cells (schema/row.h). A loop encodes a payload straight into its row, between these two calls. */

/* Leaves a byte for the cell's size, at `*start`. */
static inline bool event_rules_open_cell(struct event_rules *rules, struct buffer *row,
                                         size_t *start)
{
    if (!cell_make_room(&rules->setting, row, 1 + FAST_SCALAR_ROOM))
        return false;
    *start = row->size++;
    return true;
}

/* Applies the rules to the payload, or to the lack of one. A step that takes its default, or is
 * left to take a held value, counts as CELL_PATCHED. CELL_ABSENT for a step means that there is no
 * default, and the loop must refuse. */
enum cell_outcome event_rules_close_cell(struct event_rules *rules, const struct feature_rule *rule,
                                         size_t start, enum cell_outcome outcome);

/* Shortcuts for a feature that is no id, in place of opening and closing a cell. They take
 * `is_step` as an argument so that the compiler can make a version for each row. */

enum cell_outcome event_rules_add_default(struct event_rules *rules,
                                          const struct feature_rule *rule);

/* For an absent value. The row must have room for a byte. */
ALWAYS_INLINE enum cell_outcome
event_rules_add_absent(struct event_rules *rules, const struct feature_rule *rule, bool is_step)
{
    if (is_step)
        return event_rules_add_default(rules, rule);
    buffer_add_byte(rules->context, 0);
    return CELL_ABSENT;
}

/* For a payload that is in its row already. Returns the number with which its cell starts. */
ALWAYS_INLINE size_t event_rules_note_payload(struct event_rules *rules,
                                              const struct feature_rule *rule, struct slice payload,
                                              bool is_step)
{
    if (rule->end_payloads.size > 0 && end_rules_match_payload(&rule->end_payloads, payload))
        rules->result.event.ends = true;
    if (!is_step)
        rules->has_context = true;
    return payload.size + !is_step;
}

/* Returns the event, valid until the next one begins, or NULL if it is refused. Call it even if the
 * event could not be built: an unknown field is then blamed if the stream rejects those, because a
 * misspelt name is the likeliest cause of any other fault. */
const struct checked_event *event_rules_finish(struct event_rules *rules, bool is_built,
                                               const struct unknown_fields *unknown);

/* Whether the event is one that the stream's `stepless` setting is about. */
static inline bool event_rules_is_stepless(const struct checked_event *checked)
{
    const struct event *event = &checked->event;
    return checked->unknown->count > 0 && checked_event_steps(checked) == 0 &&
           !checked->sets_held_value && event->samples.size == 0 && !event->ends;
}

/* What is said of such an event, after the name of its first unknown field. */
#define EVENT_RULES_STEPLESS_MESSAGE                                                               \
    "this field is not declared, and the event adds no step; if a step field was renamed, "        \
    "change its `from`, or else set `stepless: allow`"
