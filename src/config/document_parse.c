#include "config/document.h"

#include <yaml.h>

#include "util/alloc.h"
#include "util/text.h"

#define DEPTH_MAX 32
#define MAP_KEYS_MAX 10000
#define COPIED_BYTES_MAX (32 * MIB)

struct parser {
    const char *name;
    struct slice text;
    yaml_parser_t yaml;
    yaml_event_t event;
    struct node *anchors; /* a map of copies, by the anchor's name */
    size_t copied_bytes;
    struct error *error;
};

static size_t event_line(const struct parser *parser)
{
    return parser->event.start_mark.line + 1;
}

static size_t line_at(const struct parser *parser, size_t offset)
{
    return 1 + text_count_line_breaks(slice_of(parser->text.data, MIN(offset, parser->text.size)));
}

/* Where `needle` first stands, if that is no later than the fault's line; else 0. */
static size_t line_of(const struct parser *parser, const char *needle)
{
    const uint8_t *found = memmem(parser->text.data, parser->text.size, needle, strlen(needle));
    size_t line = found ? line_at(parser, (size_t)(found - parser->text.data)) : 0;
    return line <= parser->yaml.problem_mark.line + 1 ? line : 0;
}

/* Finds the characters that come along when a config is copied from a web page. */
static void append_paste_hint(const struct parser *parser)
{
    size_t space = line_of(parser, "\xc2\xa0");
    size_t fence = line_of(parser, "```");
    if (space > 0)
        error_append(parser->error, "; line %zu has a no-break space: type a plain one", space);
    if (fence > 0)
        error_append(parser->error, "; line %zu has a Markdown fence: remove it", fence);
}

/* libyaml says what it could not parse, but not what people usually did to cause it. */
static const char *syntax_hint(const struct parser *parser)
{
    const char *context = parser->yaml.context ? parser->yaml.context : "";
    const char *problem = parser->yaml.problem ? parser->yaml.problem : "";
    if (strstr(context, "flow") && memmem(parser->text.data, parser->text.size, "${", 2))
        return "; inside {} or [], write \"${NAME}\" in quotes";
    if (strstr(problem, "cannot start any token") || strstr(problem, "tab character"))
        return "; indent with spaces, not tabs, and quote a value that starts with % or @";
    return "; check the indentation, and quote a value that holds : # [ or {";
}

static bool fail_syntax(const struct parser *parser)
{
    const yaml_parser_t *yaml = &parser->yaml;
    const char *problem = yaml->problem ? yaml->problem : "out of memory";
    if (yaml->error == YAML_READER_ERROR)
        return error_set(parser->error, "%s:%zu: %s; save the file as UTF-8 text", parser->name,
                         line_at(parser, yaml->problem_offset), problem);
    error_set(parser->error, "%s:%zu: not valid YAML: %s", parser->name,
              yaml->problem_mark.line + 1, problem);
    if (yaml->context && yaml->context_mark.line != yaml->problem_mark.line)
        error_append(parser->error, " %s that starts on line %zu", yaml->context,
                     yaml->context_mark.line + 1);
    append_paste_hint(parser);
    return error_append(parser->error, "%s", syntax_hint(parser));
}

static bool fail(const struct parser *parser, const char *message)
{
    return error_set(parser->error, "%s:%zu: %s", parser->name, event_line(parser), message);
}

static bool advance(struct parser *parser)
{
    yaml_event_delete(&parser->event);
    return yaml_parser_parse(&parser->yaml, &parser->event) || fail_syntax(parser);
}

static bool has_room(const struct parser *parser, const struct node *parent)
{
    size_t depth = 0;
    for (const struct node *above = parent->parent; above; above = above->parent)
        depth++;
    if (depth >= DEPTH_MAX)
        return fail(parser, "this is nested too deeply");
    if (parent->kind == NODE_MAP && parent->count == MAP_KEYS_MAX)
        return fail(parser, "there are too many keys or anchors");
    return true;
}

/* Nodes join the tree before they are filled: an error then has a path, and leaks nothing. */
static struct node *add_empty(struct parser *parser, struct node *parent, const char *key,
                              size_t line)
{
    if (!has_room(parser, parent))
        return NULL;
    struct node *node = node_new(NODE_NULL, line);
    node_add(parent, key, node);
    return node;
}

static bool copy_into(struct parser *parser, struct node *to, const struct node *from)
{
    parser->copied_bytes +=
        sizeof *to + (from->text ? strlen(from->text) : 0) + (from->key ? strlen(from->key) : 0);
    if (parser->copied_bytes > COPIED_BYTES_MAX)
        return fail(parser, "the aliases expand to too much");
    to->kind = from->kind;
    to->is_plain = from->is_plain;
    to->text = from->text ? alloc_text(from->text) : NULL;
    for (size_t i = 0; i < from->count; i++) {
        const struct node *item = from->items[i];
        struct node *copy = add_empty(parser, to, item->key, item->line);
        if (!copy || !copy_into(parser, copy, item))
            return false;
    }
    return true;
}

/* Adds the keys that `map` lacks. */
static bool merge_map(struct parser *parser, struct node *map, const struct node *other)
{
    if (other->kind != NODE_MAP)
        return node_expected(other, "a map to merge, such as *name", parser->error);
    for (size_t i = 0; i < other->count; i++) {
        const struct node *item = other->items[i];
        if (node_find(map, item->key))
            continue;
        struct node *copy = add_empty(parser, map, item->key, item->line);
        if (!copy || !copy_into(parser, copy, item))
            return false;
    }
    return true;
}

static bool merge(struct parser *parser, struct node *map)
{
    const struct node *others = node_find(map, "<<");
    if (!others)
        return true;
    if (others->kind != NODE_LIST && !merge_map(parser, map, others))
        return false;
    for (size_t i = 0; others->kind == NODE_LIST && i < others->count; i++)
        if (!merge_map(parser, map, others->items[i]))
            return false;
    node_remove(map, "<<");
    return true;
}

bool document_is_null_word(const char *text)
{
    static const char *const words[] = {"", "~", "null", "Null", "NULL"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcmp(text, words[i]) == 0)
            return true;
    return false;
}

static const char *scalar_text(const struct parser *parser)
{
    const char *text = (const char *)parser->event.data.scalar.value;
    if (strlen(text) == parser->event.data.scalar.length)
        return text;
    fail(parser, "text cannot hold a zero byte");
    return NULL;
}

static bool parse_value(struct parser *parser, struct node *node);

static bool parse_scalar(struct parser *parser, struct node *node)
{
    const char *text = scalar_text(parser);
    if (!text)
        return false;
    node->is_plain = parser->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    if (!node->is_plain || !document_is_null_word(text)) {
        node->kind = NODE_SCALAR;
        node->text = alloc_text(text);
    }
    return true;
}

static bool parse_list(struct parser *parser, struct node *list)
{
    list->kind = NODE_LIST;
    while (advance(parser)) {
        if (parser->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        struct node *item = add_empty(parser, list, NULL, event_line(parser));
        if (!item || !parse_value(parser, item))
            return false;
    }
    return false;
}

static bool parse_pair(struct parser *parser, struct node *map)
{
    if (parser->event.type != YAML_SCALAR_EVENT)
        return fail(parser, "a key must be a name; quote a value that holds [ or {");
    const char *key = scalar_text(parser);
    if (!key)
        return false;
    const struct node *earlier = node_find(map, key);
    struct node *item = add_empty(parser, map, key, event_line(parser));
    if (item && earlier)
        return node_fail(item, parser->error, "this key is already on line %zu; keep one of them",
                         earlier->line);
    return item && advance(parser) && parse_value(parser, item);
}

static bool parse_map(struct parser *parser, struct node *map)
{
    map->kind = NODE_MAP;
    while (advance(parser)) {
        if (parser->event.type == YAML_MAPPING_END_EVENT)
            return merge(parser, map);
        if (!parse_pair(parser, map))
            return false;
    }
    return false;
}

static bool parse_alias(struct parser *parser, struct node *node)
{
    const char *name = (const char *)parser->event.data.alias.anchor;
    const struct node *target = node_find(parser->anchors, name);
    if (!target)
        return node_fail(
            node, parser->error,
            "no value before this is marked with this name; quote text that starts with *");
    return copy_into(parser, node, target);
}

/* An anchor counts only once its value is whole, so an alias cannot make a cycle. */
static bool set_anchor(struct parser *parser, const char *name, const struct node *node)
{
    node_remove(parser->anchors, name);
    struct node *copy = add_empty(parser, parser->anchors, name, node->line);
    return copy && copy_into(parser, copy, node);
}

static bool parse_marked(struct parser *parser, struct node *node, const yaml_char_t *anchor,
                         const yaml_char_t *tag, bool (*parse)(struct parser *, struct node *))
{
    if (tag)
        return node_fail(node, parser->error, "YAML tags are not read; quote text that has a !");
    char *name = anchor ? alloc_text((const char *)anchor) : NULL; /* it outlives the event */
    bool parsed = parse(parser, node) && (!name || set_anchor(parser, name, node));
    free(name);
    return parsed;
}

/* Fills the node with the value that the current event starts. */
static bool parse_value(struct parser *parser, struct node *node)
{
    const yaml_event_t *event = &parser->event;
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return parse_marked(parser, node, event->data.scalar.anchor, event->data.scalar.tag,
                            parse_scalar);
    case YAML_SEQUENCE_START_EVENT:
        return parse_marked(parser, node, event->data.sequence_start.anchor,
                            event->data.sequence_start.tag, parse_list);
    case YAML_MAPPING_START_EVENT:
        return parse_marked(parser, node, event->data.mapping_start.anchor,
                            event->data.mapping_start.tag, parse_map);
    case YAML_ALIAS_EVENT:
        return parse_alias(parser, node);
    default:
        return fail(parser, "a value is missing");
    }
}

static bool parse_stream(struct parser *parser, struct node *root)
{
    bool has_document = false;
    while (advance(parser)) {
        if (parser->event.type == YAML_STREAM_END_EVENT)
            return true;
        if (parser->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (has_document)
            return fail(parser, "a second YAML document starts here; remove the ---");
        has_document = true;
        if (!advance(parser) || !parse_value(parser, root))
            return false;
    }
    return false;
}

struct node *document_parse(const char *name, struct slice yaml, struct error *error)
{
    struct parser parser = {.name = name, .error = error};
    parser.text = yaml.data ? yaml : slice_of_text("");
    if (!yaml_parser_initialize(&parser.yaml))
        abort();
    yaml_parser_set_input_string(&parser.yaml, parser.text.data, parser.text.size);
    parser.anchors = node_new(NODE_MAP, 1);

    struct node *root = node_new(NODE_NULL, 1);
    root->key = alloc_text(name);
    if (!parse_stream(&parser, root)) {
        node_free(root);
        root = NULL;
    }
    node_free(parser.anchors);
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
    return root;
}
