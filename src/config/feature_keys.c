#include "config/feature_keys.h"

#include "config/keys.h"
#include "config/names.h"
#include "config/values.h"
#include "util/alloc.h"

#define WIDTH_MAX ((size_t)1 << 24)

static bool add_dimension(struct feature *feature, const struct node *node, struct error *error)
{
    const char *text = node->kind == NODE_SCALAR ? node->text : "";
    char *end;
    int64_t size = strtoll(text, &end, 10);
    bool is_first = feature->rank == 0;
    if (*end || (size < 1 && !(size == -1 && is_first)))
        return node_expected(node,
                             is_first ? "a size of 1 or more, or -1 for one that varies"
                                      : "a size of 1 or more (only the first may be -1)",
                             error);
    if (size > (int64_t)(WIDTH_MAX / feature->width))
        return node_fail(node->parent, error, "a shape holds at most %zu values", WIDTH_MAX);
    feature->shape[feature->rank++] = size;
    feature->is_ragged |= size == -1;
    feature->width *= size == -1 ? 1 : (size_t)size;
    return true;
}

static bool read_shape(struct setting setting, struct error *error)
{
    const struct node *list = setting.node;
    if (list->kind != NODE_LIST)
        return node_expected(list, "a list such as [2, 3] or [-1]", error);
    if (list->count > FEATURE_RANK_MAX)
        return node_fail(list, error, "a shape has at most %d dimensions", FEATURE_RANK_MAX);
    for (size_t i = 0; i < list->count; i++)
        if (!add_dimension(setting.field, list->items[i], error))
            return false;
    return true;
}

static bool check_field(const struct feature *feature, const struct node *field,
                        struct error *error)
{
    if (!field->text[0])
        return node_expected(field, "the name of a field", error);
    if (strcmp(field->text, FEATURE_FROM_RECEIVED) == 0 &&
        (feature->type != FEATURE_TIMESTAMP || feature->rank > 0 || feature->from_is_list))
        return node_fail(field, error, "this is one time; write {type: timestamp, from: %s}",
                         FEATURE_FROM_RECEIVED);
    return true;
}

/* A list of fields is a vector, or else the pieces of one timestamp. */
static bool fit_shape_to_fields(struct feature *feature, const struct node *list,
                                struct error *error)
{
    if (feature->rank == 0 && feature->type == FEATURE_TIMESTAMP)
        return true;
    if (!node_find(list->parent, "shape")) {
        feature->rank = 1;
        feature->width = list->count;
        feature->shape[0] = (int64_t)list->count;
    }
    if (feature->rank == 0 || feature->is_ragged || feature->width != list->count)
        return node_fail(list, error, "%zu fields do not fill the shape; write shape: [%zu]",
                         list->count, list->count);
    return true;
}

static bool replace_fields(struct feature *feature, const struct node *node, struct error *error)
{
    if (keys_value_count(node) == 0)
        return node_expected(node, "a field, or a list such as [x, y, z]", error);
    free(feature->from[0]);
    free(feature->from);
    return keys_copy_values(node, &feature->from, &feature->from_count, error);
}

static bool read_from(struct setting setting, struct error *error)
{
    struct feature *feature = setting.field;
    const struct node *node = setting.node;
    feature->from_is_list = node->kind == NODE_LIST;
    return replace_fields(feature, node, error) &&
           (!feature->from_is_list || fit_shape_to_fields(feature, node, error));
}

static bool read_first_of(struct setting setting, struct error *error)
{
    struct feature *feature = setting.field;
    if (node_find(setting.node->parent, "from"))
        return node_fail(setting.node, error, "this takes the place of `from`; remove one of them");
    feature->is_first_of = true;
    return replace_fields(feature, setting.node, error);
}

static bool check_from(struct setting setting, struct error *error)
{
    for (size_t i = 0; i < keys_value_count(setting.node); i++)
        if (!check_field(setting.target, keys_value(setting.node, i), error))
            return false;
    return true;
}

static bool check_first_of(struct setting setting, struct error *error)
{
    const struct feature *feature = setting.target;
    for (size_t i = 0; i + 1 < feature->from_count; i++)
        if (strcmp(feature->from[i], FEATURE_FROM_RECEIVED) == 0)
            return node_fail(setting.node, error, "every event has %s, so put it last",
                             FEATURE_FROM_RECEIVED);
    return check_from(setting, error);
}

static bool read_dims(struct setting setting, struct error *error)
{
    struct feature *feature = setting.field;
    const struct node *list = setting.node;
    if (list->kind != NODE_LIST)
        return node_expected(list, "a list such as [rows, cols]", error);
    if (feature->rank == 0 || feature->is_ragged)
        return node_fail(list, error, "only a fixed shape has dims; add one, or remove this");
    if (list->count != feature->rank)
        return node_fail(list, error, "write one name for each dimension: %zu, not %zu",
                         feature->rank, list->count);
    for (size_t i = 0; i < list->count; i++) {
        const struct node *item = list->items[i];
        if (item->kind != NODE_SCALAR)
            return node_expected(item, "a name", error);
        if (!name_check(item->text, error))
            return node_blame(item, error);
        feature->dims[i] = alloc_text(item->text);
    }
    return true;
}

static bool read_missing(struct setting setting, struct error *error)
{
    struct feature *feature = setting.field;
    return values_copy(feature, setting.node, &feature->missing, &feature->missing_count, error);
}

static bool read_bound(struct setting setting, struct error *error)
{
    return value_to_bound(setting.target, setting.node, setting.field, error);
}

static bool check_max(struct setting setting, struct error *error)
{
    const struct feature *feature = setting.target;
    const struct bound *min = &feature->min;
    if (min->is_set && (feature->type == FEATURE_FLOAT ? min->real > feature->max.real
                                                       : min->integer > feature->max.integer))
        return node_fail(setting.node, error, "this is below min, so no value would be accepted");
    return true;
}

static bool read_default(struct setting setting, struct error *error)
{
    struct feature *feature = setting.field;
    if (setting.node->kind == NODE_NULL)
        return node_fail(setting.node, error,
                         "a record has no null; write a value such as 0 or \"\"");
    feature->has_default = true;
    return value_encode_shaped(feature, setting.node, &feature->default_payload, error);
}

static bool read_hold(struct setting setting, struct error *error)
{
    const struct feature *feature = setting.target;
    return read_boolean(setting, error) &&
           (!feature->is_held || feature->has_default ||
            node_fail(setting.node, error,
                      "add a `default`, for the steps that come before the first value"));
}

#define TYPE(name) (1U << FEATURE_##name)

/* The keys that only some types have. */
static const struct {
    const char *key;
    unsigned types;
    const char *described;
} typed_keys[] = {
    {"unit", TYPE(TIMESTAMP), "a timestamp"},
    {"format", TYPE(TIMESTAMP), "a timestamp"},
    {"allow_nan", TYPE(FLOAT), "a float"},
    {"min", TYPE(INT64) | TYPE(FLOAT) | TYPE(TIMESTAMP), "a number or timestamp"},
    {"max", TYPE(INT64) | TYPE(FLOAT) | TYPE(TIMESTAMP), "a number or timestamp"},
};

static bool check_type(struct setting setting, struct error *error)
{
    enum feature_type type = *(enum feature_type *)setting.field;
    for (size_t i = 0; i < COUNT_OF(typed_keys); i++) {
        const struct node *node = node_find(setting.node->parent, typed_keys[i].key);
        if (node && !(typed_keys[i].types & (1U << type)))
            return node_fail(node, error, "only %s has this, and the type is %s; remove it",
                             typed_keys[i].described, feature_type_name(type));
    }
    return true;
}

static const char *const keeps[] = {"last", "first", NULL};

#define FIELD(member) .offset = offsetof(struct feature, member)

static const struct key feature_keys[] = {
    {"type", .read = read_choice, .check = check_type, FIELD(type), .choices = feature_type_names,
     .required = "int64"},
    {"shape", .read = read_shape},
    {"from", .read = read_from, .check = check_from},
    {"first_of", .read = read_first_of, .check = check_first_of},
    {"dims", .read = read_dims},
    {"unit", .read = read_choice, FIELD(unit), .choices = time_unit_names},
    {"format", .read = read_text, FIELD(format)},
    {"allow_nan", .read = read_boolean, FIELD(allow_nan)},
    {"min", .read = read_bound, FIELD(min)},
    {"max", .read = read_bound, .check = check_max, FIELD(max)},
    {"default", .read = read_default},
    {"hold", .read = read_hold, FIELD(is_held)},
    {"missing", .read = read_missing},
    {"keep", .read = read_either, FIELD(keep_first), .choices = keeps},
    {0},
};

struct feature feature_named(const char *name)
{
    struct feature feature = {
        .name = alloc_text(name),
        .type = FEATURE_STRING,
        .width = 1,
        .from = alloc_zeroed(1, sizeof(char *)),
        .from_count = 1,
        .unit = UNIT_MS,
    };
    feature.from[0] = alloc_text(name);
    return feature;
}

bool feature_read(struct feature *feature, struct node *node, bool is_step, struct error *error)
{
    *feature = feature_named(node->key);
    if (!name_check(node->key, error)) {
        error_append(error, "; `from` can read a field of any name");
        return node_blame(node, error);
    }
    if (node->kind == NODE_SCALAR)
        return read_choice((struct setting){&feature_keys[0], node, &feature->type, feature},
                           error);
    if (node->kind != NODE_MAP)
        return node_expected(node, "a type such as int64, or {type: int64, default: 0}", error);
    const struct node *keep = node_find(node, "keep");
    if (keep && is_step)
        return node_fail(keep, error, "only context has this, as every step is kept; remove it");
    const struct node *hold = node_find(node, "hold");
    if (hold && !is_step)
        return node_fail(hold, error,
                         "only a step feature has this, as context lasts for the whole session; "
                         "move the feature to steps, or remove this");
    return keys_read(feature_keys, node, feature, error);
}
