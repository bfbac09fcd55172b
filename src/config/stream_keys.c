#include "config/stream_keys.h"

#include "config/access_keys.h"
#include "config/address.h"
#include "config/audio_keys.h"
#include "config/csv_keys.h"
#include "config/document.h"
#include "config/doubts.h"
#include "config/feature_keys.h"
#include "config/kafka_keys.h"
#include "config/keys.h"
#include "config/mqtt_keys.h"
#include "config/names.h"
#include "config/stream_checks.h"
#include "config/units.h"
#include "config/values.h"
#include "config/window_keys.h"
#include "schema/payload.h"
#include "util/alloc.h"
#include "util/text.h"

#define DURATION_MAX_MS (3650 * DAY_MS)

static bool read_declared_key(struct feature *key, struct node *node, struct error *error)
{
    if (!feature_read(key, node, false, error))
        return false;
    /* A key is never a vector: of several fields, it is the first that an event has. */
    if (key->from_is_list) {
        key->from_is_list = false;
        key->rank = 0;
        key->width = 1;
    }
    if (key->type == FEATURE_BYTES)
        key->type = FEATURE_STRING;
    if ((key->type != FEATURE_STRING && key->type != FEATURE_INT64) || key->rank > 0)
        return node_fail(node, error, "the session key must be one string or int64");
    for (size_t i = 0; i < node->count; i++) {
        const char *name = node->items[i]->key;
        if (strcmp(name, "type") != 0 && strcmp(name, "from") != 0 && strcmp(name, "first_of") != 0)
            return node_fail(
                node->items[i], error,
                "the session key has only `type` and `from` or `first_of`; remove this");
    }
    return true;
}

static bool read_session_key(struct setting setting, struct error *error)
{
    const struct node *node = setting.node;
    if (node->kind != NODE_SCALAR)
        return node_expected(node, "the name of a field", error);
    if (node_find(node_find(node->parent, "steps"), node->text))
        return node_fail(node, error,
                         "the key is the same in every step; declare it under context, not steps");
    struct node *declared = node_find(node_find(node->parent, "context"), node->text);
    if (declared)
        return read_declared_key(setting.field, declared, error);
    if (!name_check(node->text, error)) {
        error_append(error,
                     "; write `session_key: key`, and under context "
                     "`key: {type: string, from: \"%s\"}`",
                     text_excerpt(slice_of_text(node->text)).text);
        return node_blame(node, error);
    }
    *(struct feature *)setting.field = feature_named(node->text);
    return true;
}

static int compare_features(const void *a, const void *b)
{
    return strcmp(((const struct feature *)a)->name, ((const struct feature *)b)->name);
}

static bool read_features(struct stream *stream, struct node *map, bool are_steps,
                          struct error *error)
{
    if (!keys_expect_map(map, "a map of names and types, such as {item_id: int64}", error))
        return false;
    struct feature *features = alloc_zeroed(map->count, sizeof *features);
    size_t *count = are_steps ? &stream->step_count : &stream->context_count;
    *(are_steps ? &stream->steps : &stream->context) = features;
    for (size_t i = 0; i < map->count; i++)
        if (strcmp(map->items[i]->key, stream->key.name) != 0 &&
            !feature_read(&features[(*count)++], map->items[i], are_steps, error))
            return false;
    qsort(features, *count, sizeof *features, compare_features);
    return true;
}

static bool read_context(struct setting setting, struct error *error)
{
    return read_features(setting.field, setting.node, false, error);
}

/* It is the other features that tell a step from an event that only sets held values. */
static bool check_not_all_held(const struct stream *stream, const struct node *steps,
                               struct error *error)
{
    size_t count = stream->held_count + (stream->order_by != NULL);
    return stream->held_count == 0 || count < stream->step_count ||
           node_fail(steps, error,
                     "no event could add a step; at least one feature must be neither held nor "
                     "order_by");
}

static bool read_steps(struct setting setting, struct error *error)
{
    struct stream *stream = setting.field;
    if (!read_features(stream, setting.node, true, error))
        return false;
    if (stream->step_count == 0)
        return node_fail(setting.node, error, "add at least one feature, as in `item_id: int64`");
    for (size_t i = 0; i < stream->step_count; i++)
        stream->held_count += stream->steps[i].is_held;
    return names_check_unique(stream, setting.node->parent, error) &&
           check_not_all_held(stream, setting.node, error);
}

static bool read_order_by(struct setting setting, struct error *error)
{
    struct stream *stream = setting.field;
    const struct node *node = setting.node;
    if (node->kind != NODE_SCALAR || !node_find(node_find(node->parent, "steps"), node->text))
        return node_expected(node, "the name of a feature under steps", error);
    const struct feature *feature = stream_find_feature(stream, node->text);
    if (feature->rank > 0 || payload_list_kind(feature) == LIST_OF_BYTES)
        return node_fail(node, error, "%s must be one int64, float or timestamp", feature->name);
    if (feature->is_held)
        return node_fail(node, error, "each step needs its own %s; remove `hold` from it",
                         feature->name);
    stream->order_by = feature;
    return check_not_all_held(stream, node_find(node->parent, "steps"), error);
}

static bool read_gap(struct setting setting, struct error *error)
{
    struct stream *stream = setting.field;
    const struct node *node = setting.node;
    const struct feature *order_by = stream->order_by;
    struct bound *gap = &stream->close.gap;
    if (!order_by)
        return node_fail(node, error, "a gap is measured in the order_by feature; add order_by");
    if (order_by->type == FEATURE_TIMESTAMP) {
        uint64_t gap_us;
        if (node->kind != NODE_SCALAR)
            return node_expected(node, "a duration such as 30m", error);
        if (!units_parse(MEASURE_US, node->text, &gap_us, error))
            return node_blame(node, error);
        *gap = (struct bound){.is_set = true, .integer = (int64_t)gap_us};
        return true;
    }
    if (!value_to_bound(order_by, node, gap, error))
        return error_append(error, "; %s is no timestamp, so write a plain number", order_by->name);
    return (gap->integer >= 0 && gap->real >= 0) || node_expected(node, "0 or more", error);
}

static bool read_match_rules(struct setting setting, struct error *error)
{
    const struct stream *stream = setting.target;
    struct match_rules *rules = setting.field;
    struct node *map = setting.node;
    if (!keys_expect_map(map, "a map such as {event: [purchase, logout]}", error))
        return false;
    rules->items = alloc_zeroed(map->count, sizeof *rules->items);
    for (size_t i = 0; i < map->count; i++) {
        struct match_rule *rule = &rules->items[rules->count++];
        rule->name = alloc_text(map->items[i]->key);
        if (!values_copy(stream_find_feature(stream, rule->name), map->items[i], &rule->values,
                         &rule->value_count, error))
            return false;
    }
    return true;
}

static int compare_splits(const void *a, const void *b)
{
    return strcmp(((const struct split *)a)->name, ((const struct split *)b)->name);
}

/* Sorted, so that reordering the file moves no session to another split. */
static bool read_splits(struct setting setting, struct error *error)
{
    static const struct key percent = {"percent", KEY_RANGE(1, 100)};
    struct output_rules *rules = setting.field;
    struct node *map = setting.node;
    if (!keys_expect_map(map, "names and percentages, such as {train: 90, eval: 10}", error))
        return false;
    uint64_t total = 0;
    rules->splits = alloc_zeroed(map->count, sizeof *rules->splits);
    for (size_t i = 0; i < map->count; i++) {
        struct split *split = &rules->splits[rules->split_count++];
        split->name = alloc_text(map->items[i]->key);
        if (!name_check(split->name, error))
            return node_blame(map->items[i], error);
        if (!read_count((struct setting){&percent, map->items[i], &split->percent, split}, error))
            return false;
        total += split->percent;
    }
    qsort(rules->splits, rules->split_count, sizeof *rules->splits, compare_splits);
    return map->count == 0 || total == 100 ||
           node_fail(map, error, "the percentages add up to %u, not 100", (unsigned)total);
}

/* A flat record has further names, so they are checked again. */
static bool read_record(struct setting setting, struct error *error)
{
    const struct stream *stream = setting.target;
    return read_either(setting, error) &&
           (!stream->output.is_flat ||
            names_check_unique(stream, setting.node->parent->parent, error));
}

static const char *const layouts[] = {"sequence", "flat", NULL};
static const char *const unknowns[] = {"ignore", "reject", NULL};
static const char *const stepless_choices[] = {
    [STEPLESS_WARN] = "warn", [STEPLESS_REJECT] = "reject", [STEPLESS_ALLOW] = "allow", NULL};
static const char *const compressions[] = {
    [COMPRESSION_NONE] = "none", [COMPRESSION_GZIP] = "gzip", [COMPRESSION_ZSTD] = "zstd", NULL};

#define FIELD(member) .offset = offsetof(struct stream, member)

static const struct key close_keys[] = {
    {"idle", .read = read_duration, FIELD(close.idle_ms), .fallback = "30m",
     KEY_RANGE(1, DURATION_MAX_MS)},
    {"max_steps", .read = read_count, FIELD(close.max_steps), .fallback = "10000",
     KEY_RANGE(1, 1U << 31)},
    {"max_bytes", .read = read_size, FIELD(close.max_bytes), .fallback = "16MiB",
     KEY_RANGE(1, GIB)},
    {"max_age", .read = read_duration, FIELD(close.max_age_ms), .fallback = "24h",
     KEY_RANGE(1, DURATION_MAX_MS)},
    {"min_steps", .read = read_count, FIELD(close.min_steps), .fallback = "1",
     KEY_RANGE(0, 1U << 31)},
    {"grace", .read = read_duration, FIELD(close.grace_ms), .fallback = "0s",
     KEY_RANGE(0, DURATION_MAX_MS)},
    {"gap", .read = read_gap},
    {"when", .read = read_match_rules, .check = check_when, FIELD(close.when)},
    {0},
};

static const struct key rotate_keys[] = {
    {"size", .read = read_size, FIELD(output.rotate.max_bytes), .fallback = "256MiB",
     KEY_RANGE(1, INT64_MAX)},
    {"age", .read = read_duration, FIELD(output.rotate.max_age_ms), .fallback = "10m",
     KEY_RANGE(1, DURATION_MAX_MS)},
    {"records", .read = read_count, FIELD(output.rotate.max_records), KEY_RANGE(1, INT64_MAX)},
    {0},
};

static const struct key output_keys[] = {
    {"shards", .read = read_count, FIELD(output.shards), .fallback = "4",
     KEY_RANGE(1, STREAM_SHARDS_MAX)},
    {"compression", .read = read_choice, FIELD(output.compression), .fallback = "none",
     .choices = compressions},
    {"record", .read = read_record, FIELD(output.is_flat), .fallback = "sequence",
     .choices = layouts},
    {"rotate", .read = read_section, .section = rotate_keys},
    {"split", .read = read_splits, FIELD(output)},
    {0},
};

/* A step is charged in whole nanoseconds, which is within 1% even at the highest rate. */
static const struct key rate_keys[] = {
    {"per_second", .read = read_count, FIELD(rate.per_second), .required = "2000",
     KEY_RANGE(1, 10000000)},
    {"burst", .read = read_count, FIELD(rate.burst), .required = "20000", KEY_RANGE(1, 1000000000)},
    {0},
};

static const struct key live_keys[] = {
    {"steps", .read = read_count, FIELD(live_steps), .required = "50", KEY_RANGE(1, 10000)},
    {"tokens", .read = read_tokens, FIELD(access.read_tokens)},
    {0},
};

static const struct key stream_keys[] = {
    {"version", .read = read_count, FIELD(version), .fallback = "1", KEY_RANGE(1, INT64_MAX)},
    {"session_key", .read = read_session_key, FIELD(key), .required = "session_id"},
    {"context", .read = read_context},
    {"steps", .read = read_steps, .required = "{item_id: int64}"},
    {"order_by", .read = read_order_by},
    {"dedupe_window", .read = read_duration, FIELD(dedupe_window_ms), .fallback = "1h",
     KEY_RANGE(1, DURATION_MAX_MS)},
    {"unknown", .read = read_either, FIELD(reject_unknown), .fallback = "ignore",
     .choices = unknowns},
    {"stepless", .read = read_choice, FIELD(stepless), .choices = stepless_choices,
     .is_unlogged = true},
    {"archive", .read = read_boolean, FIELD(archive), .is_unlogged = true},
    {"rate", .read = read_section, .section = rate_keys, .is_optional = true, .is_unlogged = true},
    {"steps_at", .read = read_text, .check = check_steps_at, FIELD(steps_at), .fallback = "_steps"},
    {"dedupe_by", .read = read_text, .check = check_dedupe_by, FIELD(dedupe_by)},
    {"skip", .read = read_match_rules, .check = check_skip, FIELD(skip)},
    {"audio", .read = read_audio},
    {"csv", .read = read_section, FIELD(csv), .section = csv_keys, .is_optional = true},
    {"window", .read = read_window},
    {"close", .read = read_close, .check = check_close, .section = close_keys},
    {"output", .read = read_section, .section = output_keys},
    {"live", .read = read_section, .check = check_live, .section = live_keys, .is_optional = true},
    {"routes", .read = read_routes, FIELD(access), .is_unlogged = true},
    {"lines", .read = read_address, FIELD(access.lines), .is_unlogged = true},
    {"source", .read = read_source, FIELD(access.source), .is_unlogged = true},
    {"mqtt", .read = read_section, .section = mqtt_keys, .is_optional = true, .is_unlogged = true},
    {"tokens", .read = read_tokens, FIELD(access.tokens), .is_unlogged = true},
    {"public", .read = read_boolean, FIELD(access.is_public), .is_unlogged = true},
    {"origins", .read = read_origins, FIELD(access.origins), .is_unlogged = true},
    {0},
};

struct stream *stream_read(const struct config *config, const char *name, struct node *map,
                           struct error *error)
{
    if (!name_check(name, error)) {
        node_blame(map, error);
        return NULL;
    }
    struct stream *stream = alloc_zeroed(1, sizeof *stream);
    stream->name = alloc_text(name);
    stream->output.rotate.max_records = UINT64_MAX;
    if (!keys_read(stream_keys, map, stream, error) ||
        (config && !access_check(config, &stream->access, map, error))) {
        stream_free(stream);
        return NULL;
    }
    struct error fault;
    if (config && !doubts_check(stream, map, &fault))
        stream->doubt = alloc_text(fault.message);
    for (const struct key *key = stream_keys; key->name; key++)
        if (key->is_unlogged)
            node_remove(map, key->name);
    if (stream->live_steps > 0)
        node_remove(node_find(map, "live"), "tokens");
    stream->source = document_print(map);
    return stream;
}
