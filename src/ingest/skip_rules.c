#include "ingest/skip_rules.h"

#include "ingest/cell.h"
#include "util/alloc.h"

struct skip_binding {
    const struct match_rule *rule;
    struct binding feature; /* zeroed if the rule names a plain field */
    struct source field;
};

/* An int64 feature stores a boolean as 1 or 0, so both spellings mean the same. */
static const char *as_digit(struct slice text)
{
    return slice_is(text, "true") ? "1" : slice_is(text, "false") ? "0" : NULL;
}

bool skip_rule_matches(const struct match_rule *rule, const struct feature *feature,
                       const struct value *value)
{
    if (!value_is_scalar(value))
        return false;
    bool is_numeric = feature && payload_list_kind(feature) != LIST_OF_BYTES;
    bool takes_booleans = feature && feature->type == FEATURE_INT64;
    struct scalar sent = value_as_scalar(value);
    const char *digit = takes_booleans ? as_digit(sent.text) : NULL;
    if (digit)
        sent.text = slice_of_text(digit);
    for (size_t i = 0; i < rule->value_count; i++) {
        digit = takes_booleans ? as_digit(slice_of_text(rule->values[i])) : NULL;
        if (scalar_matches(sent, digit ? digit : rule->values[i], is_numeric))
            return true;
    }
    return false;
}

void skip_rules_bind(struct skip_rules *rules, const struct stream *stream, struct fields *fields)
{
    rules->count = stream->skip.count;
    rules->items = alloc_zeroed(rules->count + 1, sizeof *rules->items);
    for (size_t i = 0; i < rules->count; i++) {
        struct skip_binding *bound = &rules->items[i];
        bound->rule = &stream->skip.items[i];
        const struct feature *feature = stream_find_key_or_feature(stream, bound->rule->name);
        /* A feature's fields are read wherever the feature reads them, and nowhere else. */
        if (feature)
            binding_init(&bound->feature, feature, fields, 0);
        else
            bound->field = fields_add(fields, bound->rule->name, FIELD_FOR_EVENT | FIELD_FOR_STEP);
    }
}

void skip_rules_release(struct skip_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        binding_release(&rules->items[i].feature);
    free(rules->items);
}

static bool matches(const struct skip_binding *bound, const struct value *values)
{
    const struct feature *feature = bound->feature.feature;
    if (!feature)
        return skip_rule_matches(bound->rule, NULL, source_read(bound->field, values));
    size_t first = cell_find_present(&bound->feature, values);
    struct source source = bound->feature.sources[first == SIZE_MAX ? 0 : first];
    return skip_rule_matches(bound->rule, feature, source_read(source, values));
}

bool skip_rules_match(const struct skip_rules *rules, const struct value *values)
{
    for (size_t i = 0; i < rules->count; i++)
        if (matches(&rules->items[i], values))
            return true;
    return false;
}
