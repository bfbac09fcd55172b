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
static void emit(yaml_emitter_t *emitter, yaml_event_t *event, int is_initialized)
{
    if (!is_initialized || !yaml_emitter_emit(emitter, event))
        abort();
}

static void emit_text(yaml_emitter_t *emitter, const char *text, bool is_plain)
{
    bool is_word = text[0] && text[strspn(text, WORD_CHARACTERS)] == '\0';
    yaml_scalar_style_t style =
        is_plain && is_word ? YAML_PLAIN_SCALAR_STYLE : YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    yaml_event_t event;
    emit(emitter, &event,
         yaml_scalar_event_initialize(&event, NULL, NULL, (const yaml_char_t *)text, -1, 1, 1,
                                      style));
}

static bool fits_one_line(const struct node *map)
{
    for (size_t i = 0; i < map->count; i++)
        if (map->items[i]->kind == NODE_MAP)
            return false;
    return true;
}

static void emit_node(yaml_emitter_t *emitter, const struct node *node);

static void emit_list(yaml_emitter_t *emitter, const struct node *list)
{
    yaml_event_t event;
    emit(emitter, &event,
         yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_FLOW_SEQUENCE_STYLE));
    for (size_t i = 0; i < list->count; i++)
        emit_node(emitter, list->items[i]);
    emit(emitter, &event, yaml_sequence_end_event_initialize(&event));
}

static void emit_map(yaml_emitter_t *emitter, const struct node *map)
{
    yaml_mapping_style_t style =
        fits_one_line(map) ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE;
    yaml_event_t event;
    emit(emitter, &event, yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, style));
    for (size_t i = 0; i < map->count; i++) {
        emit_text(emitter, map->items[i]->key, true);
        emit_node(emitter, map->items[i]);
    }
    emit(emitter, &event, yaml_mapping_end_event_initialize(&event));
}

static void emit_node(yaml_emitter_t *emitter, const struct node *node)
{
    if (node->kind == NODE_MAP)
        emit_map(emitter, node);
    else if (node->kind == NODE_LIST)
        emit_list(emitter, node);
    else if (node->kind == NODE_SCALAR)
        emit_text(emitter, node->text, node->is_plain);
    else
        emit_text(emitter, "null", true);
}

char *document_print(const struct node *node)
{
    struct buffer text = {0};
    yaml_emitter_t emitter;
    if (!yaml_emitter_initialize(&emitter))
        abort();
    yaml_emitter_set_output(&emitter, write_to_buffer, &text);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);

    yaml_event_t event;
    emit(&emitter, &event, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING));
    emit(&emitter, &event, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1));
    emit_node(&emitter, node);
    emit(&emitter, &event, yaml_document_end_event_initialize(&event, 1));
    emit(&emitter, &event, yaml_stream_end_event_initialize(&event));
    yaml_emitter_delete(&emitter);

    char *printed = alloc_text(buffer_text(&text));
    buffer_free(&text);
    return printed;
}
