#include "ingest/end_rules.h"

#include "util/alloc.h"

void endings_init(struct endings *endings, const struct stream *stream, struct fields *fields)
{
    *endings = (struct endings){
        .end = fields_add(fields, ENDINGS_FIELD, FIELD_FOR_EVENT),
        .rules = alloc_zeroed(stream->close.when_count + 1, sizeof *endings->rules),
    };
    for (size_t i = 0; i < stream->close.when_count; i++) {
        const struct end_rule *rule = &stream->close.when[i];
        if (stream_find_feature(stream, rule->name))
            continue;
        const char *from = strcmp(rule->name, stream->key.name) ? rule->name : stream->key.from[0];
        endings->rules[endings->rule_count++] =
            (struct field_rule){rule, fields_add(fields, from, FIELD_FOR_EVENT | FIELD_FOR_STEP)};
    }
}

void endings_release(struct endings *endings)
{
    free(endings->rules);
}

bool endings_read_flag(const struct value *flag, bool *ends, struct refusal *refusal)
{
    bool is_true = slice_is(flag->text, "true") || slice_is(flag->text, "1");
    *ends |= is_true;
    return is_true || slice_is(flag->text, "false") || slice_is(flag->text, "0") ||
           refuse_value(refusal, REJECT_VALUE, ENDINGS_FIELD, "true or false", flag);
}

bool endings_match_fields(const struct endings *endings, const struct value *values)
{
    for (size_t i = 0; i < endings->rule_count; i++) {
        const struct end_rule *rule = endings->rules[i].rule;
        const struct value *value = source_read(endings->rules[i].source, values);
        for (size_t j = 0; j < rule->value_count && value_is_scalar(value); j++)
            if (scalar_matches(value_as_scalar(value), rule->values[j], false))
                return true;
    }
    return false;
}

/* A value that the feature cannot take is left out: no event can match it. */
static void add_payload(struct buffer *payloads, const struct feature *feature, const char *text)
{
    bool is_boolean = strcmp(text, "true") == 0 || strcmp(text, "false") == 0;
    struct scalar scalar = {is_boolean ? SCALAR_BOOLEAN : SCALAR_TEXT, slice_of_text(text)};
    struct buffer payload = {0};
    struct error ignored;
    if (scalar_encode(feature, scalar, &payload, &ignored))
        buffer_add_sized(payloads, buffer_slice(&payload));
    buffer_free(&payload);
}

struct buffer endings_list_payloads(const struct stream *stream, const struct feature *feature)
{
    struct buffer payloads = {0};
    for (size_t i = 0; i < stream->close.when_count; i++) {
        const struct end_rule *rule = &stream->close.when[i];
        for (size_t j = 0; j < rule->value_count && strcmp(rule->name, feature->name) == 0; j++)
            add_payload(&payloads, feature, rule->values[j]);
    }
    return payloads;
}

bool endings_match_payload(const struct buffer *payloads, struct slice payload)
{
    for (struct cursor from = cursor_of(buffer_slice(payloads)); cursor_left(&from) > 0;)
        if (slice_equal(cursor_sized(&from), payload))
            return true;
    return false;
}
