#include "config/doubts.h"

#include "config/keys.h"
#include "schema/path.h"
#include "schema/time_format.h"
#include "util/text.h"

/* `feature` is the one whose whole value the field is; NULL if the field is not such a value. */
static bool check_gathering(const struct field_path *path, const struct feature *feature,
                            struct error *error)
{
    size_t depth = path_count_steps(path, PATH_ALL);
    if (depth <= (feature ? feature->rank : 0))
        return true;
    if (!feature)
        return error_set(error, "[] gives a list, and this takes one value; pick an element, as "
                                "with [0]");
    if (depth > 1)
        return error_set(error, "each [] adds a dimension, so %s needs a shape with %zu",
                         feature->name, depth);
    return error_set(error,
                     "[] gives a list, and %s has no shape; add `shape: [-1]`, or pick an "
                     "element, as with [0]",
                     feature->name);
}

/* `takes_list` is for the settings that name a list of events or steps. */
static bool check_name(const struct node *node, const char *name, const struct feature *feature,
                       bool takes_list, struct error *error)
{
    struct field_path path;
    struct excerpt quoted = text_excerpt(slice_of_text(name));
    if (!path_parse(slice_of_text(name), &path, error))
        error_prefix(error, "\"%s\" is a malformed path", quoted.text);
    else if (takes_list || check_gathering(&path, feature, error))
        return true;
    error_append(error, "; for a key of just this name, write '[\"%s\"]'", quoted.text);
    return node_blame(node, error);
}

/* These pass a node that is NULL. */

static bool check_names(const struct node *node, const struct feature *feature, bool takes_list,
                        struct error *error)
{
    for (size_t i = 0; node && i < keys_value_count(node); i++) {
        const struct node *item = keys_value(node, i);
        if (item->kind == NODE_SCALAR && !check_name(item, item->text, feature, takes_list, error))
            return false;
    }
    return true;
}

static bool check_keys(const struct node *map, struct error *error)
{
    for (size_t i = 0; map && i < map->count; i++)
        if (!check_name(map->items[i], map->items[i]->key, NULL, false, error))
            return false;
    return true;
}

static bool check_format(const struct node *node, struct error *error)
{
    return !node || node->kind != NODE_SCALAR || time_format_check(node->text, error) ||
           node_blame(node, error);
}

static bool check_features(const struct stream *stream, const struct node *map, struct error *error)
{
    for (size_t i = 0; map && i < map->count; i++) {
        const struct node *node = map->items[i];
        const struct feature *feature = stream_find_feature(stream, node->key);
        const struct feature *whole = feature && !feature->from_is_list ? feature : NULL;
        if (!check_names(node_find(node, "from"), whole, false, error) ||
            !check_names(node_find(node, "first_of"), feature, false, error) ||
            !check_format(node_find(node, "format"), error))
            return false;
    }
    return true;
}

static bool check_routes(const struct node *list, struct error *error)
{
    for (size_t i = 0; list && i < list->count; i++)
        if (!check_names(node_find(list->items[i], "events_at"), NULL, true, error) ||
            !check_names(node_find(list->items[i], "token_at"), NULL, false, error))
            return false;
    return true;
}

bool doubts_check(const struct stream *stream, const struct node *map, struct error *error)
{
    return check_features(stream, node_find(map, "context"), error) &&
           check_features(stream, node_find(map, "steps"), error) &&
           check_names(node_find(map, "steps_at"), NULL, true, error) &&
           check_names(node_find(map, "dedupe_by"), NULL, false, error) &&
           check_keys(node_find(node_find(map, "close"), "when"), error) &&
           check_keys(node_find(map, "skip"), error) &&
           check_routes(node_find(map, "routes"), error);
}
