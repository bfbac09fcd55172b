#include "ingest/end_rules.h"

bool end_rules_read_flag(const struct value *flag, bool *ends, struct refusal *refusal)
{
    bool is_true = slice_is(flag->text, "true") || slice_is(flag->text, "1");
    *ends |= is_true;
    return is_true || slice_is(flag->text, "false") || slice_is(flag->text, "0") ||
           refuse_value(refusal, REJECT_VALUE, END_RULES_FIELD, "true or false", flag);
}

bool end_rules_match_value(const struct match_rule *rule, const struct value *value)
{
    for (size_t i = 0; i < rule->value_count && value_is_scalar(value); i++)
        if (scalar_matches(value_as_scalar(value), rule->values[i], false))
            return true;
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

struct buffer end_rules_list_payloads(const struct stream *stream, const struct feature *feature)
{
    struct buffer payloads = {0};
    const struct match_rule *rule =
        match_rules_find(&stream->close.when, slice_of_text(feature->name));
    for (size_t i = 0; rule && i < rule->value_count; i++)
        add_payload(&payloads, feature, rule->values[i]);
    return payloads;
}

bool end_rules_match_payload(const struct buffer *payloads, struct slice payload)
{
    for (struct cursor from = cursor_of(buffer_slice(payloads)); cursor_left(&from) > 0;)
        if (slice_equal(cursor_sized(&from), payload))
            return true;
    return false;
}
