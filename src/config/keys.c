#include "config/keys.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "config/units.h"
#include "util/alloc.h"
#include "util/text.h"

#define KEY_NAME_MAX 31

/* The edits that turn one into the other (Levenshtein's distance), whatever their case. */
static size_t distance(const char *written, const char *name)
{
    size_t size = strlen(name);
    assert(size <= KEY_NAME_MAX);
    size_t row[KEY_NAME_MAX + 1];
    for (size_t j = 0; j <= size; j++)
        row[j] = j;
    for (; *written; written++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= size; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)*written) != name[j - 1]);
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[size];
}

static const struct key *nearest_key(const struct key *keys, const char *written)
{
    const struct key *nearest = NULL;
    size_t least = strlen(written) < 4 ? 2 : 3;
    for (const struct key *key = keys; key->name; key++) {
        size_t edits = distance(written, key->name);
        if (edits < least) {
            least = edits;
            nearest = key;
        }
    }
    return nearest;
}

static bool check_known(const struct key *keys, const struct node *item, struct error *error)
{
    for (const struct key *key = keys; key->name; key++)
        if (strcmp(key->name, item->key) == 0)
            return true;
    const struct key *nearest = nearest_key(keys, item->key);
    if (nearest)
        return node_fail(item, error, "unknown key; did you mean %s?", nearest->name);
    node_fail(item, error, "unknown key; the keys here are ");
    for (const struct key *key = keys; key->name; key++)
        error_append(error, "%s%s", key == keys ? "" : ", ", key->name);
    return false;
}

static struct node *add_fallback(struct node *map, const struct key *key)
{
    struct node *node = node_new(key->section ? NODE_MAP : NODE_SCALAR, map->line);
    node->text = key->section ? NULL : alloc_text(key->fallback);
    node->is_plain = true;
    node_add(map, key->name, node);
    return node;
}

bool keys_read(const struct key *keys, struct node *map, void *target, struct error *error)
{
    if (!keys_expect_map(map, "a map of keys and values", error))
        return false;
    for (size_t i = 0; i < map->count; i++)
        if (!check_known(keys, map->items[i], error))
            return false;
    for (const struct key *key = keys; key->name; key++) {
        struct node *node = node_find(map, key->name);
        if (!node && key->required)
            return node_fail(map, error, "%s is missing; add it, as in `%s: %s`", key->name,
                             key->name, key->required);
        if (!node && (key->fallback || (key->section && !key->is_optional)))
            node = add_fallback(map, key);
        if (!node)
            continue;
        struct setting setting = {key, node, (char *)target + key->offset, target};
        if (!key->read(setting, error) ||
            (key->check && !node_is_stored(node) && !key->check(setting, error)))
            return false;
    }
    return true;
}

bool read_section(struct setting setting, struct error *error)
{
    return keys_read(setting.key->section, setting.node, setting.field, error);
}

bool read_text(struct setting setting, struct error *error)
{
    if (setting.node->kind != NODE_SCALAR || !setting.node->text[0])
        return node_expected(setting.node, "some text", error);
    *(char **)setting.field = alloc_text(setting.node->text);
    return true;
}

bool read_count(struct setting setting, struct error *error)
{
    const struct key *key = setting.key;
    const char *text = setting.node->kind == NODE_SCALAR ? setting.node->text : "";
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 10);
    if (isdigit((unsigned char)text[0]) && !*end && errno == 0 && value >= key->least &&
        value <= key->most) {
        *(uint64_t *)setting.field = value;
        return true;
    }
    char what[80];
    snprintf(what, sizeof what, "a whole number from %" PRIu64 " to %" PRIu64, key->least,
             key->most);
    return node_expected(setting.node, what, error);
}

static bool read_quantity(struct setting setting, enum measure measure, const char *what,
                          struct error *error)
{
    const struct node *node = setting.node;
    uint64_t *value = setting.field;
    if (node->kind != NODE_SCALAR)
        return node_expected(node, what, error);
    if (!units_parse(measure, node->text, value, error))
        return node_blame(node, error);
    if (*value < setting.key->least)
        return node_fail(node, error, "%s is too little; write at least %s", node->text,
                         units_format(measure, setting.key->least).text);
    if (*value > setting.key->most)
        return node_fail(node, error, "%s is too much; write at most %s", node->text,
                         units_format(measure, setting.key->most).text);
    return true;
}

bool read_size(struct setting setting, struct error *error)
{
    return read_quantity(setting, MEASURE_BYTES, "a size such as 64MiB", error);
}

bool read_duration(struct setting setting, struct error *error)
{
    return read_quantity(setting, MEASURE_MS, "a duration such as 30s", error);
}

static bool choose(const struct node *node, const struct key *key, unsigned *index,
                   struct error *error)
{
    const char *const *choices = key->choices;
    for (*index = 0; node->kind == NODE_SCALAR && choices[*index]; ++*index)
        if (strcasecmp(node->text, choices[*index]) == 0 ||
            (key->aliases && strcmp(node->text, key->aliases[*index]) == 0))
            return true;
    struct buffer what = {0};
    for (size_t i = 0; choices[i]; i++)
        buffer_format(&what, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    node_expected(node, buffer_text(&what), error);
    buffer_free(&what);
    return false;
}

bool read_choice(struct setting setting, struct error *error)
{
    return choose(setting.node, setting.key, setting.field, error);
}

bool read_either(struct setting setting, struct error *error)
{
    unsigned index;
    bool chosen = choose(setting.node, setting.key, &index, error);
    *(bool *)setting.field = index == 1;
    return chosen;
}

bool read_boolean(struct setting setting, struct error *error)
{
    static const char *const words[] = {"false", "true", NULL};
    setting.key = &(const struct key){.choices = words};
    return read_either(setting, error);
}

bool keys_expect_map(struct node *node, const char *what, struct error *error)
{
    if (node->kind == NODE_NULL)
        node->kind = NODE_MAP;
    return node->kind == NODE_MAP || node_expected(node, what, error);
}

size_t keys_value_count(const struct node *node)
{
    return node->kind == NODE_LIST ? node->count : 1;
}

const struct node *keys_value(const struct node *node, size_t index)
{
    return node->kind == NODE_LIST ? node->items[index] : node;
}

bool keys_copy_values(const struct node *node, char ***texts, size_t *count, struct error *error)
{
    *texts = alloc_zeroed(keys_value_count(node), sizeof(char *));
    for (*count = 0; *count < keys_value_count(node); ++*count) {
        const struct node *value = keys_value(node, *count);
        if (value->kind != NODE_SCALAR)
            return node_expected(value, "a number or text (in quotes, if empty or null)", error);
        (*texts)[*count] = alloc_text(value->text);
    }
    return true;
}
