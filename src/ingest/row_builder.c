#include "ingest/row_builder.h"

#include "ingest/skip_rules.h"
#include "schema/number.h"
#include "util/alloc.h"
#include "util/text.h"

/* A feature, and where its values are found. A zeroed one ends each array of these. */
struct bound_feature {
    bool is_short;        /* one scalar from one field, and no id */
    struct source source; /* that field */
    struct binding binding;
    struct feature_rule rule;
};

/* A rule of `close.when` that names no feature. */
struct end_field {
    const struct match_rule *rule;
    struct source source;
};

/* A field that helps to tell a step from a held row, and a feature that reads it. */
struct sign_field {
    const struct feature *feature;
    struct source source;
};

/* The value of a field that comes with the body. */
struct given_value {
    uint32_t field;
    struct value value;
};

struct builder {
    struct event_rules rules;
    const struct stream *stream;
    const struct fields *fields;
    struct source *keys; /* for each of the key's `from` */
    struct source end;
    struct end_field *end_fields;
    size_t end_field_count;
    struct skip_rules skip;
    struct bound_feature *context;
    struct bound_feature *steps;
    struct sign_field *sign_fields;
    size_t sign_field_count;       /* 0 without held features */
    const struct binding *step_id; /* if `dedupe_by` names a step feature */
    struct source id_field;        /* if it names no feature; else FIELD_NONE */
    struct buffer *id_payload;     /* in the scratch */

    /* Of the current body. */
    const struct decode_request *request;
    size_t given_count;
    struct given_value given[1 + GIVEN_FIELDS_MAX]; /* the URL's key, and those that are read */
    uint8_t url_key_text[STREAM_KEY_MAX + BUFFER_PADDING];

    /* Of the current event. */
    struct source key;     /* the one of `keys` that it uses */
    struct value head_key; /* its value, if the event has `_steps` */
};

static struct bound_feature *bind_features(struct builder *builder, const struct feature *features,
                                           size_t count, struct fields *fields, bool is_step)
{
    struct bound_feature *all = alloc_zeroed(count + 1, sizeof *all);
    for (size_t i = 0; i < count; i++) {
        struct bound_feature *bound = &all[i];
        binding_init(&bound->binding, &features[i], fields,
                     is_step ? FIELD_FOR_STEP : FIELD_FOR_EVENT);
        binding_set_role(&bound->binding, float_role_of(builder->stream, &features[i]));
        feature_rule_init(&bound->rule, builder->stream, &features[i], is_step);
        bound->is_short =
            features[i].rank == 0 && features[i].from_count == 1 && !bound->rule.is_id;
        bound->source = bound->binding.sources[0];
        if (is_step && bound->rule.is_id)
            builder->step_id = &bound->binding;
    }
    return all;
}

static void free_features(struct bound_feature *all, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        binding_release(&all[i].binding);
        feature_rule_release(&all[i].rule);
    }
    free(all);
}

/* These may stand beside `_steps` and in each step. Steps may repeat the key, which is then not
 * unknown. */
static void bind_rule_fields(struct builder *builder, struct fields *fields)
{
    const struct stream *stream = builder->stream;
    const unsigned anywhere = FIELD_FOR_EVENT | FIELD_FOR_STEP;
    builder->keys = alloc_zeroed(stream->key.from_count, sizeof *builder->keys);
    for (size_t i = 0; i < stream->key.from_count; i++)
        builder->keys[i] = fields_add(fields, stream->key.from[i], anywhere);
    builder->end_fields = alloc_zeroed(stream->close.when.count + 1, sizeof *builder->end_fields);
    for (size_t i = 0; i < stream->close.when.count; i++) {
        const struct match_rule *rule = &stream->close.when.items[i];
        if (!stream_find_feature(stream, rule->name))
            builder->end_fields[builder->end_field_count++] =
                (struct end_field){rule, fields_add(fields, rule->name, anywhere)};
    }
    if (stream->dedupe_by && !stream_find_feature(stream, stream->dedupe_by))
        builder->id_field = fields_add(fields, stream->dedupe_by, anywhere);
}

static void list_sign_fields(struct builder *builder)
{
    const struct stream *stream = builder->stream;
    size_t count = 0;
    for (size_t i = 0; i < stream->step_count; i++)
        count += stream->steps[i].from_count;
    builder->sign_fields = alloc_zeroed(count, sizeof *builder->sign_fields);
    for (size_t i = 0; i < stream->step_count; i++) {
        const struct feature *feature = &stream->steps[i];
        for (size_t j = 0; j < feature->from_count; j++)
            if (!event_rules_is_place_field(stream, feature->from[j]))
                builder->sign_fields[builder->sign_field_count++] =
                    (struct sign_field){feature, builder->steps[i].binding.sources[j]};
    }
}

struct builder *row_builder_new(const struct stream *stream, struct fields *fields,
                                struct scratch *scratch)
{
    struct builder *builder = alloc_zeroed(1, sizeof *builder);
    event_rules_init(&builder->rules, stream, scratch, "fields");
    builder->stream = stream;
    builder->fields = fields;
    builder->id_payload = &scratch->payload;
    bind_rule_fields(builder, fields);
    builder->end = fields_add(fields, END_RULES_FIELD, FIELD_FOR_EVENT);
    builder->context =
        bind_features(builder, stream->context, stream->context_count, fields, false);
    builder->steps = bind_features(builder, stream->steps, stream->step_count, fields, true);
    if (stream->held_count > 0)
        list_sign_fields(builder);
    skip_rules_bind(&builder->skip, stream, fields);
    return builder;
}

void row_builder_free(struct builder *builder)
{
    free_features(builder->context, builder->stream->context_count);
    free_features(builder->steps, builder->stream->step_count);
    event_rules_release(&builder->rules);
    skip_rules_release(&builder->skip);
    free(builder->sign_fields);
    free(builder->end_fields);
    free(builder->keys);
    free(builder);
}

/* The text is copied, because a value needs padding after it. */
static bool take_url_key(struct builder *builder, struct slice text)
{
    struct value value = {text, VALUE_TEXT, 0};
    if (!text_is_utf8(text))
        return refuse_value(builder->rules.setting.refusal, REJECT_KEY, NULL, "UTF-8 text", &value);
    if (!event_rules_set_key(&builder->rules, &value, builder->stream->key.from[0]))
        return false;
    value.text = slice_between(builder->url_key_text, slice_put(builder->url_key_text, text));
    builder->given[builder->given_count++] = (struct given_value){builder->keys[0].key, value};
    return true;
}

static void take_given_fields(struct builder *builder, struct slice fields)
{
    for (struct cursor from = cursor_of(fields); cursor_left(&from) > 0;) {
        uint32_t field = fields_find(builder->fields, FIELD_NONE, cursor_sized(&from));
        struct slice text = cursor_sized(&from);
        if (!builder->fields->items[field].is_read)
            continue;
        assert(builder->given_count < COUNT_OF(builder->given));
        builder->given[builder->given_count++] = (struct given_value){
            field, {text, text_is_utf8(text) ? VALUE_TEXT : VALUE_NOT_UTF8, 0}};
    }
}

/* NULL unless the field comes with the body. */
static const struct value *find_given(const struct builder *builder, uint32_t field)
{
    for (size_t i = builder->given_count; i-- > 0;)
        if (builder->given[i].field == field)
            return &builder->given[i].value;
    return NULL;
}

bool row_builder_begin(struct builder *builder, const struct decode_request *request,
                       struct list_reader *lists, struct refusal *refusal)
{
    builder->request = request;
    builder->rules.setting = (struct cell_setting){
        request->reservation, lists, refusal, request->received_us, &builder->rules.result.warning};
    builder->given_count = 0;
    if (request->given_fields.size > 0)
        take_given_fields(builder, request->given_fields);
    return !request->key.data || take_url_key(builder, request->key);
}

/* Cells */

static enum cell_outcome add_any_cell(struct event_rules *rules, const struct bound_feature *bound,
                                      const struct value *values, struct buffer *row)
{
    size_t start;
    if (!event_rules_open_cell(rules, row, &start))
        return CELL_REFUSED;
    enum cell_outcome outcome = cell_encode(&rules->setting, &bound->binding, values, row);
    return event_rules_close_cell(rules, &bound->rule, start, outcome);
}

/* Nearly all values are short scalars. This adds the cells of such, from `bound` on, with no call
 * and with the row's end in a register. It returns the first feature that it did not take. */
ALWAYS_INLINE const struct bound_feature *add_short_cells(struct event_rules *rules,
                                                          const struct bound_feature *bound,
                                                          const struct value *values,
                                                          struct buffer *row, bool is_step)
{
    if (!buffer_has_room(row, FAST_SCALAR_ROOM))
        return bound;
    uint8_t *cell = row->data + row->size;
    for (const uint8_t *last = row->data + row->capacity - FAST_SCALAR_ROOM; cell < last; bound++) {
        uint8_t *end = bound->is_short
                           ? fast_scalar_put(&bound->binding.fast,
                                             source_read(bound->source, values), cell + 1)
                           : NULL;
        if (!end)
            break;
        *cell = (uint8_t)event_rules_note_payload(rules, &bound->rule, slice_between(cell + 1, end),
                                                  is_step);
        cell = end;
    }
    buffer_commit(row, cell);
    return bound;
}

/* Adds a cell that add_short_cells() did not take. False if it is refused. */
NEVER_INLINE bool add_other_cell(struct event_rules *rules, const struct bound_feature *bound,
                                 const struct value *values, struct buffer *row)
{
    bool is_step = bound->rule.is_step;
    bool is_absent = bound->is_short && !value_is_given(source_read(bound->source, values));
    enum cell_outcome outcome = is_absent && buffer_has_room(row, 1)
                                    ? event_rules_add_absent(rules, &bound->rule, is_step)
                                    : add_any_cell(rules, bound, values, row);
    if (outcome == CELL_ABSENT && is_step)
        return cell_refuse_absent(&rules->setting, &bound->binding, values);
    return outcome != CELL_REFUSED;
}

ALWAYS_INLINE bool add_cells(struct event_rules *rules, const struct bound_feature *bound,
                             const struct value *values, bool is_step)
{
    struct buffer *row = is_step ? rules->steps : rules->context;
    for (;; bound++) {
        bound = add_short_cells(rules, bound, values, row, is_step);
        if (!bound->rule.feature)
            return true;
        if (!add_other_cell(rules, bound, values, row))
            return false;
    }
}

static bool add_step(struct builder *builder, const struct value *values)
{
    struct event_rules *rules = &builder->rules;
    if (builder->request->closes)
        return refuse(rules->setting.refusal, REJECT_SHAPE, NULL,
                      "expected only context on the close route; post steps as events");
    if (!add_cells(rules, builder->steps, values, true))
        return false;
    rules->result.event.step_count++;
    return true;
}

/* Ids that do not come with a cell */

static bool take_field_id(struct builder *builder, const struct value *values, bool is_for_step)
{
    const char *field = builder->stream->dedupe_by;
    struct refusal *refusal = builder->rules.setting.refusal;
    const struct value *value = source_read(builder->id_field, values);
    if (!value_is_given(value))
        return event_rules_add_id(&builder->rules, slice_of(NULL, 0), is_for_step);
    if (!value_check_syntax(value, field, refusal))
        return false;
    struct number number;
    if (value->kind != VALUE_TEXT &&
        !(value->kind == VALUE_NUMBER && number_parse(value->text, &number)))
        return refuse_value(refusal, REJECT_VALUE, field, "an id (text or a number)", value);
    return event_rules_add_id(&builder->rules, value->text, is_for_step);
}

/* A step feature that is the id may also stand outside any step, for the whole event. */
static bool take_id_outside_steps(struct builder *builder, const struct value *values)
{
    const struct binding *id = builder->step_id;
    if (!id)
        return true;
    builder->id_payload->size = 0;
    enum cell_outcome outcome =
        cell_encode(&builder->rules.setting, id, values, builder->id_payload);
    return event_rules_add_payload_id(&builder->rules, id->feature, outcome,
                                      buffer_slice(builder->id_payload), false);
}

/* Rows */

/* The key and the time of arrival say nothing of an event, since every event has them. */
static inline bool is_senders(const struct builder *builder, struct source source)
{
    return source.key != builder->key.key && source.key != FIELD_RECEIVED;
}

/* Whether the sender gave a value for the feature. */
static inline bool is_sent(const struct builder *builder, const struct binding *binding,
                           const struct value *values)
{
    for (size_t i = 0; i < binding->feature->from_count; i++) {
        struct source source = binding->sources[i];
        if (is_senders(builder, source) &&
            cell_is_present(binding->feature, source_read(source, values)))
            return true;
    }
    return false;
}

static struct row_signs read_signs(const struct builder *builder, const struct value *values)
{
    struct row_signs signs = {0};
    for (size_t i = 0; i < builder->sign_field_count && signs.other != SIGN_VALUE; i++) {
        const struct sign_field *field = &builder->sign_fields[i];
        const struct value *value = source_read(field->source, values);
        bool is_there = value->kind != VALUE_ABSENT || values[field->source.key].kind == VALUE_NULL;
        if (is_there && is_senders(builder, field->source))
            row_signs_add(&signs, field->feature,
                          cell_is_present(field->feature, value) ? SIGN_VALUE : SIGN_BLANK);
    }
    return signs;
}

static bool add_held_row(struct builder *builder, const struct value *values)
{
    struct event_rules *rules = &builder->rules;
    if (builder->request->closes)
        return refuse(rules->setting.refusal, REJECT_SHAPE, NULL,
                      "expected only context on the close route; post held values as events");
    const struct bound_feature *end = builder->steps + builder->stream->step_count;
    for (const struct bound_feature *bound = builder->steps; bound < end; bound++) {
        const struct feature *feature = bound->rule.feature;
        if (feature != builder->stream->order_by &&
            !(feature->is_held && is_sent(builder, &bound->binding, values))) {
            if (!event_rules_add_lacking(rules, &bound->rule))
                return false;
            continue;
        }
        enum cell_outcome outcome = add_any_cell(rules, bound, values, rules->steps);
        if (outcome == CELL_REFUSED)
            return false;
        if (outcome == CELL_ABSENT)
            return cell_refuse_absent(&rules->setting, &bound->binding, values);
    }
    rules->result.event.step_count++;
    return true;
}

/* With `takes_id`, these give the row an id of its own, from the field of `dedupe_by`. */

static bool add_step_or_held_row(struct builder *builder, const struct value *values, bool takes_id)
{
    struct event_rules *rules = &builder->rules;
    struct row_signs signs = read_signs(builder, values);
    bool is_held_row = row_signs_mean_held_row(signs);
    if (!(is_held_row ? add_held_row(builder, values) : add_step(builder, values)) ||
        (takes_id && !take_field_id(builder, values, true)))
        return false;
    if (is_held_row)
        event_rules_note_held_row(rules, rules->result.event.step_count - 1, signs);
    return true;
}

ALWAYS_INLINE bool add_row(struct builder *builder, const struct value *values, bool takes_id)
{
    if (builder->sign_field_count > 0)
        return add_step_or_held_row(builder, values, takes_id);
    return add_step(builder, values) && (!takes_id || take_field_id(builder, values, true));
}

/* The event */

/* Senders stamp everything with the time, so `order_by` alone is no sign of a row. */
static bool has_row(const struct builder *builder, const struct value *values)
{
    const struct stream *stream = builder->stream;
    for (size_t i = 0; i < stream->step_count; i++) {
        const struct binding *binding = &builder->steps[i].binding;
        if ((binding->feature != stream->order_by || stream->step_count == 1) &&
            is_sent(builder, binding, values))
            return true;
    }
    return false;
}

static void note_sent_context(struct builder *builder, const struct value *values)
{
    for (size_t i = 0; i < builder->stream->context_count; i++)
        builder->rules.has_sent_context |= is_sent(builder, &builder->context[i].binding, values);
}

static inline void fill_from_request(const struct builder *builder, struct value *values)
{
    values[FIELD_RECEIVED].kind = VALUE_RECEIVED;
    for (size_t i = 0; i < builder->given_count; i++)
        values[builder->given[i].field] = builder->given[i].value;
}

/* Fills in the values that come from the request, and applies `close.when` to plain fields. */
static inline void prepare_values(struct builder *builder, struct value *values)
{
    fill_from_request(builder, values);
    for (size_t i = 0; i < builder->end_field_count; i++)
        event_rules_match_field(&builder->rules, builder->end_fields[i].rule,
                                source_read(builder->end_fields[i].source, values));
}

bool row_builder_skips(const struct builder *builder, struct value *values)
{
    fill_from_request(builder, values);
    return builder->request->skips_all || skip_rules_match(&builder->skip, values);
}

/* The first of the key's fields that holds something; if none does, the first, to be refused. */
ALWAYS_INLINE size_t choose_key(const struct builder *builder, const struct value *values)
{
    if (builder->stream->key.from_count == 1)
        return 0;
    for (size_t i = 0; i < builder->stream->key.from_count; i++) {
        const struct value *value = source_read(builder->keys[i], values);
        if (value_is_given(value) && !(value->kind == VALUE_TEXT && value->text.size == 0))
            return i;
    }
    return 0;
}

struct slice row_builder_find_key(struct builder *builder, struct value *values)
{
    if (values)
        fill_from_request(builder, values);
    const struct value *value =
        values ? source_read(builder->keys[choose_key(builder, values)], values)
               : find_given(builder, builder->keys[0].key);
    return value ? event_rules_find_key(&builder->rules, value) : slice_of(NULL, 0);
}

/* Takes the key, `_end`, the context, and an id that is no feature. */
ALWAYS_INLINE bool take_common(struct builder *builder, struct value *values)
{
    struct event_rules *rules = &builder->rules;
    event_rules_begin(rules, builder->request->closes);
    prepare_values(builder, values);
    size_t chosen = choose_key(builder, values);
    builder->key = builder->keys[chosen];
    const struct value *end = &values[builder->end.key];
    return event_rules_set_key(rules, source_read(builder->key, values),
                               builder->stream->key.from[chosen]) &&
           (!value_is_given(end) ||
            end_rules_read_flag(end, &rules->result.event.ends, rules->setting.refusal)) &&
           add_cells(rules, builder->context, values, false) &&
           (builder->id_field.key == FIELD_NONE || take_field_id(builder, values, false));
}

bool row_builder_take_event(struct builder *builder, struct value *values)
{
    if (!take_common(builder, values))
        return false;
    if (!has_row(builder, values)) {
        note_sent_context(builder, values);
        if (builder->rules.has_sent_context || builder->request->closes ||
            value_is_given(&values[builder->end.key]))
            return take_id_outside_steps(builder, values);
        /* An event that says nothing else is a step of defaults, or is refused for lack of one. */
    }
    if (!add_row(builder, values, false))
        return false;
    if (builder->rules.result.held_row_count > 0)
        note_sent_context(builder, values);
    return true;
}

/* Whether nothing but a step reads the field. */
static bool is_only_for_steps(const struct builder *builder, struct source source)
{
    const struct binding *id = builder->step_id;
    for (size_t i = 0; id && i < id->feature->from_count; i++)
        if (id->sources[i].key == source.key)
            return false;
    return builder->fields->items[source.key].uses == FIELD_FOR_STEP;
}

bool row_builder_take_head(struct builder *builder, struct value *values)
{
    if (!take_common(builder, values) || !take_id_outside_steps(builder, values))
        return false;
    builder->head_key = *source_read(builder->key, values);
    note_sent_context(builder, values);
    for (size_t i = 0; i < builder->stream->step_count; i++) {
        const struct binding *binding = &builder->steps[i].binding;
        for (size_t j = 0; j < binding->feature->from_count; j++)
            if (cell_is_present(binding->feature, source_read(binding->sources[j], values)) &&
                is_only_for_steps(builder, binding->sources[j]) &&
                !find_given(builder, binding->sources[j].key))
                return refuse(builder->rules.setting.refusal, REJECT_SHAPE,
                              binding->feature->from[j],
                              "expected only the key, context, an id and _end beside %s, "
                              "got a step field",
                              builder->stream->steps_at);
    }
    return true;
}

bool row_builder_add_step(struct builder *builder, struct value *values)
{
    /* A step feature that reads the key gets it even if the step does not repeat it. */
    if (!value_is_given(source_read(builder->key, values)))
        values[builder->key.key] = builder->head_key;
    prepare_values(builder, values);
    return add_row(builder, values,
                   builder->id_field.key != FIELD_NONE && !builder->rules.has_event_id);
}

struct event *row_builder_event(struct builder *builder)
{
    return &builder->rules.result.event;
}

const struct checked_event *row_builder_finish(struct builder *builder, bool is_built,
                                               const struct unknown_fields *unknown)
{
    builder->rules.result.event.steps = buffer_slice(builder->rules.steps);
    return event_rules_finish(&builder->rules, is_built, unknown);
}
