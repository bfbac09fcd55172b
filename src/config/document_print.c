#include "config/document.h"

#include <yaml.h>

#include "util/alloc.h"

/* Enough for any name, number or boolean. Other text means the same in quotes. */
#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.+-"

static int write_to_buffer(void *buffer, unsigned char *data, size_t size)
{
    buffer_add(buffer, data, size);
    return 1;
}

/* The tree's text is UTF-8 and the output is memory, so only an allocation can fail. */
static int or_abort(int result)
{
    if (!result)
        abort();
    return result;
}

static int add_text(yaml_document_t *document, const char *text, bool is_plain)
{
    /* libyaml would put single quotes around what starts like a document's marker. */
    bool is_word = text[0] && text[strspn(text, WORD_CHARACTERS)] == '\0' &&
                   strspn(text, "-") < 3 && strspn(text, ".") < 3 && strcmp(text, "-") != 0;
    yaml_scalar_style_t style =
        is_plain && is_word ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    return or_abort(yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1, style));
}

static bool fits_one_line(const struct node *map)
{
    for (size_t i = 0; i < map->count; i++)
        if (map->items[i]->kind == NODE_MAP)
            return false;
    return true;
}

/* Returns libyaml's number for the node. The first that is added is the root. */
static int add_node(yaml_document_t *document, const struct node *node)
{
    if (node->kind == NODE_NULL)
        return add_text(document, "null", true);
    if (node->kind == NODE_SCALAR)
        return add_text(document, node->text, node->is_plain);
    if (node->kind == NODE_LIST) {
        int list = or_abort(yaml_document_add_sequence(document, NULL, YAML_FLOW_SEQUENCE_STYLE));
        for (size_t i = 0; i < node->count; i++) {
            int item = add_node(document, node->items[i]);
            or_abort(yaml_document_append_sequence_item(document, list, item));
        }
        return list;
    }
    yaml_mapping_style_t style =
        fits_one_line(node) ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE;
    int map = or_abort(yaml_document_add_mapping(document, NULL, style));
    for (size_t i = 0; i < node->count; i++) {
        int key = add_text(document, node->items[i]->key, true);
        int value = add_node(document, node->items[i]);
        or_abort(yaml_document_append_mapping_pair(document, map, key, value));
    }
    return map;
}

char *document_print(const struct node *node)
{
    yaml_document_t document;
    or_abort(yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1));
    add_node(&document, node);

    struct buffer text = {0};
    yaml_emitter_t emitter;
    or_abort(yaml_emitter_initialize(&emitter));
    yaml_emitter_set_output(&emitter, write_to_buffer, &text);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    or_abort(yaml_emitter_dump(&emitter, &document)); /* which frees the document */
    or_abort(yaml_emitter_close(&emitter));
    yaml_emitter_delete(&emitter);

    char *printed = alloc_text(buffer_text(&text));
    buffer_free(&text);
    return printed;
}
