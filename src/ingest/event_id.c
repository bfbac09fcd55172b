#include "ingest/event_id.h"

#include "codec/scratch.h"
#include "schema/number.h"

void identity_init(struct identity *identity, const struct stream *stream, struct fields *fields,
                   struct scratch *scratch)
{
    *identity = (struct identity){
        .name = stream->dedupe_by, .payload = &scratch->payload, .ids = &scratch->ids};
    if (!identity->name)
        return;
    const struct feature *feature = stream_find_feature(stream, identity->name);
    for (size_t i = 0; i < stream->step_count; i++)
        identity->is_step_feature |= feature == &stream->steps[i];
    if (feature)
        binding_init(&identity->binding, feature, fields,
                     identity->is_step_feature ? FIELD_FOR_STEP : FIELD_FOR_EVENT);
    else
        identity->source = fields_add(fields, identity->name, FIELD_FOR_EVENT);
}

void identity_release(struct identity *identity)
{
    binding_release(&identity->binding);
}

bool identity_reads(const struct identity *identity, struct source source)
{
    for (size_t i = 0; identity->is_step_feature && i < identity->binding.feature->from_count; i++)
        if (identity->binding.sources[i].key == source.key)
            return true;
    return false;
}

/* These leave `*name` empty if there is no id. Empty text and NaN are what senders write for
 * "none": taken as an id, either would make duplicates of all such events but the first. */

static bool read_field(const struct identity *identity, const struct value *values,
                       struct slice *name, struct refusal *refusal)
{
    const struct value *value = source_read(identity->source, values);
    if (!value_is_given(value))
        return true;
    if (!value_check_syntax(value, identity->name, refusal))
        return false;
    struct number number;
    if (value->kind != VALUE_TEXT &&
        !(value->kind == VALUE_NUMBER && number_parse(value->text, &number)))
        return refuse_value(refusal, REJECT_VALUE, identity->name, "an id (text or a number)",
                            value);
    *name = value->text;
    return true;
}

bool identity_is_blank(enum feature_type type, struct slice payload)
{
    if (type == FEATURE_FLOAT)
        return (u32_get(payload.data) & 0x7fffffff) > 0x7f800000;
    return (type == FEATURE_STRING || type == FEATURE_BYTES) && payload.data[1] == 0;
}

static bool read_feature(struct identity *identity, const struct cell_setting *setting,
                         const struct value *values, struct slice *name)
{
    struct buffer *payload = identity->payload;
    payload->size = 0;
    enum cell_outcome outcome = cell_encode(setting, &identity->binding, values, payload);
    if (outcome == CELL_GIVEN &&
        !identity_is_blank(identity->binding.feature->type, buffer_slice(payload)))
        *name = buffer_slice(payload);
    return outcome != CELL_REFUSED;
}

bool identity_take_step(struct identity *identity, const struct cell_setting *setting,
                        struct slice key, const struct value *values)
{
    struct slice name = {0};
    if (!(identity->binding.feature ? read_feature(identity, setting, values, &name)
                                    : read_field(identity, values, &name, setting->refusal)))
        return false;
    if (!scratch_make_room(setting->reservation, identity->ids, sizeof(struct id)))
        return refuse_for_memory(setting->refusal);
    struct id id = name.size > 0 ? id_of(key, name) : (struct id){0};
    buffer_add(identity->ids, &id, sizeof id);
    identity->has_any |= name.size > 0;
    return true;
}

bool identity_take_event(struct identity *identity, const struct cell_setting *setting,
                         struct slice key, const struct value *values)
{
    identity->ids->size = 0;
    identity->has_any = false;
    if (!identity_take_step(identity, setting, key, values))
        return false;
    identity->is_by_step = identity->is_step_feature && !identity->has_any;
    if (identity->is_by_step)
        identity->ids->size = 0;
    return true;
}

void identity_fill(const struct identity *identity, struct event *event)
{
    event->ids = (const struct id *)identity->ids->data;
    event->id_count = identity->has_any ? identity->ids->size / sizeof(struct id) : 0;
}

struct id identity_of_request(const struct decode_request *request)
{
    struct id parts[] = {
        id_of(request->idempotency_key, request->body),
        id_of(slice_of_text(request->closes ? "close" : "events"), request->key),
    };
    return id_of(slice_of(NULL, 0), slice_of(parts, sizeof parts));
}
