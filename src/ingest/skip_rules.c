#include "ingest/skip_rules.h"

#include "ingest/cell.h"
#include "schema/number.h"
#include "util/alloc.h"

struct skip_binding {
    const struct match_rule *rule;
    struct binding feature; /* zeroed if the rule names a plain field */
    struct source field;
};

/* TCP has no booleans, a spreadsheet writes TRUE, and pandas writes True, or 1.0 in a column with a
 * gap. Returns the integer that they all mean, or else `text`. */
static struct slice as_integer(struct slice text)
{
    if (slice_is_caseless(text, "true"))
        return slice_of_text("1");
    if (slice_is_caseless(text, "false"))
        return slice_of_text("0");
    if (text.size <= 2 || memcmp(text.data + text.size - 2, ".0", 2) != 0)
        return text;
    struct slice whole = slice_of(text.data, text.size - 2);
    return number_is_integer_text(whole) ? whole : text;
}

bool skip_rule_matches(const struct match_rule *rule, const struct feature *feature,
                       const struct value *value)
{
    if (!value_is_scalar(value))
        return false;
    bool is_numeric = feature && payload_list_kind(feature) != LIST_OF_BYTES;
    bool may_be_integer = !feature || feature->type == FEATURE_INT64;
    struct scalar sent = value_as_scalar(value);
    struct slice integer = as_integer(sent.text);
    for (size_t i = 0; i < rule->value_count; i++) {
        const char *listed = rule->values[i];
        if (scalar_matches(sent, listed, is_numeric) ||
            (may_be_integer && slice_equal(integer, as_integer(slice_of_text(listed)))))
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
