#include "ingest/event_builder.h"

#include "codec/scratch.h"
#include "ingest/cell.h"
#include "ingest/end_rules.h"
#include "ingest/event_id.h"
#include "ingest/session_key.h"
#include "util/alloc.h"
#include "util/budget_buffer.h"
#include "util/text.h"

/* A feature's place in a row. */
struct step_buffer {
    struct binding binding;
    struct buffer end_payloads;
};

/* A row in the making, and the features that it has cells for. */
struct row {
    struct step_buffer *columns;
    size_t count;
    struct buffer *bytes; /* in the scratch */
};

struct builder {
    const struct stream *stream;
    const struct fields *fields;
    struct source *keys; /* for each of the key's `from` */
    struct endings endings;
    struct identity identity;
    struct row context;
    struct row steps;

    /* Of the current body. */
    const struct decode_request *request;
    struct cell_setting setting;
    struct value url_key;
    uint8_t url_key_text[STREAM_KEY_MAX + BUFFER_PADDING];

    /* Of the current event. */
    struct event event;
    struct source key; /* the one of `keys` that it uses */
    struct key_digits key_digits;
    bool has_defaulted;
    uint64_t *defaulted;
};

static void init_row(struct builder *builder, struct row *row, const struct feature *features,
                     size_t count, struct fields *fields)
{
    unsigned uses = row == &builder->steps ? FIELD_FOR_STEP : FIELD_FOR_EVENT;
    row->columns = alloc_zeroed(count + 1, sizeof *row->columns);
    row->count = count;
    for (size_t i = 0; i < count; i++) {
        struct step_buffer *column = &row->columns[i];
        binding_init(&column->binding, &features[i], fields, uses);
        column->end_payloads = endings_list_payloads(builder->stream, &features[i]);
    }
}

struct builder *builder_new(const struct stream *stream, struct fields *fields,
                            struct scratch *scratch)
{
    struct builder *builder = alloc_zeroed(1, sizeof *builder);
    builder->stream = stream;
    builder->fields = fields;
    /* Steps may repeat the key, which is then not unknown. */
    builder->keys = alloc_zeroed(stream->key.from_count, sizeof *builder->keys);
    for (size_t i = 0; i < stream->key.from_count; i++)
        builder->keys[i] =
            fields_add(fields, stream->key.from[i], FIELD_FOR_EVENT | FIELD_FOR_STEP);
    endings_init(&builder->endings, stream, fields);
    identity_init(&builder->identity, stream, fields, scratch);
    builder->context.bytes = &scratch->context;
    builder->steps.bytes = &scratch->steps;
    init_row(builder, &builder->context, stream->context, stream->context_count, fields);
    init_row(builder, &builder->steps, stream->steps, stream->step_count, fields);
    builder->defaulted = alloc_zeroed(stream->step_count, sizeof *builder->defaulted);
    return builder;
}

static void release_row(struct row *row)
{
    for (size_t i = 0; i < row->count; i++) {
        binding_release(&row->columns[i].binding);
        buffer_free(&row->columns[i].end_payloads);
    }
    free(row->columns);
}

void builder_free(struct builder *builder)
{
    endings_release(&builder->endings);
    identity_release(&builder->identity);
    release_row(&builder->context);
    release_row(&builder->steps);
    free(builder->defaulted);
    free(builder->keys);
    free(builder);
}

static bool take_url_key(struct builder *builder, struct slice text)
{
    struct refusal *refusal = builder->setting.refusal;
    struct value value = {text, VALUE_TEXT, 0};
    if (!text_is_utf8(text))
        return refuse_value(refusal, REJECT_KEY, NULL, "UTF-8 text", &value);
    struct slice key;
    if (!key_read(&builder->stream->key, &value, &builder->key_digits, &key, refusal))
        return false;
    value.text = slice_between(builder->url_key_text, slice_put(builder->url_key_text, key));
    builder->url_key = value;
    return true;
}

bool builder_begin(struct builder *builder, const struct decode_request *request,
                   struct list_reader *lists, struct refusal *refusal)
{
    builder->request = request;
    builder->setting =
        (struct cell_setting){request->reservation, lists, refusal, request->received_us};
    builder->url_key.kind = VALUE_ABSENT;
    return !request->key.data || take_url_key(builder, request->key);
}

static bool make_room(const struct builder *builder, struct buffer *bytes, size_t more)
{
    return scratch_make_room(builder->setting.reservation, bytes, more) ||
           refuse_for_memory(builder->setting.refusal);
}

static void note_ending(struct builder *builder, const struct step_buffer *column,
                        struct slice payload)
{
    if (column->end_payloads.size > 0 && endings_match_payload(&column->end_payloads, payload))
        builder->event.ends = true;
}

/* A cell starts with its size plus `bias` (schema/row.h), for which one byte was left at `start`.
 */
static bool finish_cell(struct builder *builder, struct buffer *bytes, size_t start, size_t bias)
{
    size_t size = bytes->size - start - 1;
    size_t shift = varint_size(size + bias) - 1;
    if (shift > 0) {
        if (!make_room(builder, bytes, shift))
            return false;
        memmove(bytes->data + start + 1 + shift, bytes->data + start + 1, size);
        bytes->size += shift;
    }
    varint_put(bytes->data + start, size + bias);
    return true;
}

static enum cell_outcome add_any_cell(struct builder *builder, const struct step_buffer *column,
                                      const struct value *values, struct buffer *bytes, size_t bias)
{
    if (!make_room(builder, bytes, 1 + FAST_SCALAR_ROOM))
        return CELL_REFUSED;
    size_t start = bytes->size++;
    enum cell_outcome outcome = cell_encode(&builder->setting, &column->binding, values, bytes);
    if (outcome == CELL_ABSENT || outcome == CELL_REFUSED) {
        bytes->size = start;
        return outcome;
    }
    note_ending(builder, column, slice_of(bytes->data + start + 1, bytes->size - start - 1));
    return finish_cell(builder, bytes, start, bias) ? outcome : CELL_REFUSED;
}

/* If the value is absent it adds nothing, but leaves room for a byte. */
ALWAYS_INLINE enum cell_outcome add_cell(struct builder *builder, const struct step_buffer *column,
                                         const struct value *values, struct buffer *bytes,
                                         size_t bias)
{
    const struct binding *binding = &column->binding;
    if (binding->is_plain && buffer_has_room(bytes, FAST_SCALAR_ROOM)) {
        const struct value *value = source_read(binding->sources[0], values);
        if (!value_is_given(value))
            return CELL_ABSENT;
        uint8_t *payload = bytes->data + bytes->size + 1;
        uint8_t *end = fast_scalar_put(&binding->fast, value, payload);
        if (end) {
            buffer_commit(bytes, end);
            payload[-1] = (uint8_t)((size_t)(end - payload) + bias);
            note_ending(builder, column, slice_between(payload, end));
            return CELL_GIVEN;
        }
    }
    return add_any_cell(builder, column, values, bytes, bias);
}

static bool add_context(struct builder *builder, const struct value *values)
{
    struct row *row = &builder->context;
    bool has_any = false;
    for (size_t i = 0; i < row->count; i++) {
        enum cell_outcome outcome = add_cell(builder, &row->columns[i], values, row->bytes, 1);
        if (outcome == CELL_REFUSED)
            return false;
        if (outcome == CELL_ABSENT)
            buffer_add_byte(row->bytes, 0);
        has_any |= outcome != CELL_ABSENT;
    }
    if (!has_any)
        row->bytes->size = 0;
    return true;
}

static bool add_default(struct builder *builder, const struct binding *binding,
                        const struct value *values)
{
    if (!binding->feature->has_default)
        return cell_refuse_absent(&builder->setting, binding, values);
    struct slice payload = buffer_slice(&binding->feature->default_payload);
    if (!make_room(builder, builder->steps.bytes, VARINT_MAX + payload.size))
        return false;
    buffer_add_sized(builder->steps.bytes, payload);
    return true;
}

static bool add_step(struct builder *builder, const struct value *values)
{
    if (builder->request->closes)
        return refuse(builder->setting.refusal, REJECT_SHAPE, NULL,
                      "expected only context on the close route; post steps as events");
    const struct row *row = &builder->steps;
    struct buffer *bytes = row->bytes;
    for (size_t i = 0; i < row->count; i++) {
        const struct step_buffer *column = &row->columns[i];
        enum cell_outcome outcome = add_cell(builder, column, values, bytes, 0);
        if (outcome == CELL_GIVEN)
            continue;
        if (outcome == CELL_REFUSED ||
            (outcome == CELL_ABSENT && !add_default(builder, &column->binding, values)))
            return false;
        builder->has_defaulted = true;
        builder->defaulted[i]++;
    }
    builder->event.step_count++;
    return true;
}

/* Whether the sender gave a value for the feature. The key and the time of arrival don't count,
 * since every event has them. */
static inline bool carries(const struct builder *builder, const struct binding *binding,
                           const struct value *values)
{
    for (size_t i = 0; i < binding->feature->from_count; i++) {
        struct source source = binding->sources[i];
        if (source.key != builder->key.key && source.key != FIELD_RECEIVED &&
            binding_takes(binding, source_read(source, values)))
            return true;
    }
    return false;
}

static bool carries_context(const struct builder *builder, const struct value *values)
{
    for (size_t i = 0; i < builder->context.count; i++)
        if (carries(builder, &builder->context.columns[i].binding, values))
            return true;
    return false;
}

/* Senders stamp everything with the time, so `order_by` alone is no sign of a step. */
static bool carries_step(const struct builder *builder, const struct value *values)
{
    for (size_t i = 0; i < builder->steps.count; i++) {
        const struct binding *binding = &builder->steps.columns[i].binding;
        if ((binding->feature != builder->stream->order_by || builder->steps.count == 1) &&
            carries(builder, binding, values))
            return true;
    }
    return false;
}

static void fill_from_request(const struct builder *builder, struct value *values)
{
    values[FIELD_RECEIVED].kind = VALUE_RECEIVED;
    if (builder->url_key.kind != VALUE_ABSENT)
        values[builder->keys[0].key] = builder->url_key;
}

static void note_field_endings(struct builder *builder, const struct value *values)
{
    if (builder->endings.rule_count > 0 && endings_match_fields(&builder->endings, values))
        builder->event.ends = true;
}

/* The first of the key's fields that holds something; if none does, the first, to be refused. */
static size_t choose_key(const struct builder *builder, const struct value *values)
{
    for (size_t i = 0; i < builder->stream->key.from_count; i++) {
        const struct value *value = source_read(builder->keys[i], values);
        if (value_is_given(value) && !(value->kind == VALUE_TEXT && value->text.size == 0))
            return i;
    }
    return 0;
}

static bool take_key(struct builder *builder, const struct value *values)
{
    const struct feature *feature = &builder->stream->key;
    size_t chosen = choose_key(builder, values);
    builder->key = builder->keys[chosen];
    if (key_read(feature, source_read(builder->key, values), &builder->key_digits,
                 &builder->event.key, builder->setting.refusal))
        return true;
    builder->setting.refusal->field = slice_of_text(feature->from[chosen]);
    return false;
}

static bool take_common(struct builder *builder, struct value *values)
{
    if (builder->has_defaulted)
        memset(builder->defaulted, 0, builder->steps.count * sizeof *builder->defaulted);
    builder->has_defaulted = false;
    builder->context.bytes->size = builder->steps.bytes->size = 0;
    struct event *event = &builder->event;
    event->step_count = 0;
    event->ends = builder->request->closes;

    fill_from_request(builder, values);
    note_field_endings(builder, values);
    struct refusal *refusal = builder->setting.refusal;
    const struct value *end = &values[builder->endings.end.key];
    return take_key(builder, values) &&
           (!value_is_given(end) || endings_read_flag(end, &event->ends, refusal)) &&
           add_context(builder, values) &&
           (!builder->identity.name ||
            identity_take_event(&builder->identity, &builder->setting, event->key, values));
}

bool builder_take_event(struct builder *builder, struct value *values)
{
    if (!take_common(builder, values))
        return false;
    if (carries_step(builder, values))
        return add_step(builder, values);
    if (carries_context(builder, values))
        return true;
    if (!builder->request->closes && !value_is_given(&values[builder->endings.end.key]))
        return add_step(builder, values);
    /* Context made of the time of arrival alone must not open a session just to end it. */
    builder->context.bytes->size = 0;
    return true;
}

/* Whether the source's value is one that nothing but a step reads. */
static bool is_stray(const struct builder *builder, const struct binding *binding,
                     struct source source, const struct value *values)
{
    return builder->fields->items[source.key].uses == FIELD_FOR_STEP &&
           !identity_reads(&builder->identity, source) &&
           binding_takes(binding, source_read(source, values));
}

bool builder_take_head(struct builder *builder, struct value *values)
{
    if (!take_common(builder, values))
        return false;
    for (size_t i = 0; i < builder->steps.count; i++) {
        const struct binding *binding = &builder->steps.columns[i].binding;
        for (size_t j = 0; j < binding->feature->from_count; j++)
            if (is_stray(builder, binding, binding->sources[j], values))
                return refuse(builder->setting.refusal, REJECT_SHAPE, binding->feature->from[j],
                              "expected only the key, context, an id and _end beside %s, "
                              "got a step field",
                              builder->stream->steps_at);
    }
    return true;
}

bool builder_add_step(struct builder *builder, struct value *values)
{
    fill_from_request(builder, values);
    note_field_endings(builder, values);
    return add_step(builder, values) &&
           (!builder->identity.is_by_step ||
            identity_take_step(&builder->identity, &builder->setting, builder->event.key, values));
}

const struct event *builder_event(struct builder *builder)
{
    builder->event.context = buffer_slice(builder->context.bytes);
    builder->event.steps = buffer_slice(builder->steps.bytes);
    identity_fill(&builder->identity, &builder->event);
    return &builder->event;
}

const uint64_t *builder_defaulted(const struct builder *builder)
{
    return builder->has_defaulted ? builder->defaulted : NULL;
}
