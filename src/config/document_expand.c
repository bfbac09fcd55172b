#include "config/document.h"

#include "util/alloc.h"
#include "util/text.h"

#define VARIABLE_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

/* Adds the value of the ${NAME} at `*at`, and moves past it. */
static bool add_variable(struct buffer *to, const char **at, struct error *error)
{
    const char *start = *at + strlen("${");
    size_t size = strspn(start, VARIABLE_CHARACTERS);
    if (size == 0 || start[size] != '}')
        return error_set(error,
                         "write ${NAME} for an environment variable, or $${ for the text ${");
    *at = start + size + 1;

    char *name = alloc_format("%.*s", (int)size, start);
    const char *value = getenv(name);
    bool usable = value && text_is_utf8(slice_of_text(value));
    if (usable)
        buffer_add_text(to, value);
    else
        error_set(error, "the environment variable %s is not %s", name, value ? "UTF-8" : "set");
    free(name);
    return usable;
}

static bool add_expanded(struct buffer *to, const char *at, struct error *error)
{
    while (*at) {
        if (strncmp(at, "$${", 3) == 0) {
            buffer_add_text(to, "${");
            at += 3;
        } else if (strncmp(at, "${", 2) != 0) {
            buffer_add_byte(to, (uint8_t)*at++);
        } else if (!add_variable(to, &at, error)) {
            return false;
        }
    }
    return true;
}

static bool expand_scalar(struct node *node, struct error *error)
{
    struct buffer text = {0};
    bool expanded = add_expanded(&text, node->text, error) || node_blame(node, error);
    free(node->text);
    node->text = alloc_text(buffer_text(&text));
    buffer_free(&text);
    /* A variable's value is text even if it is empty or spells null. */
    if (document_is_null_word(node->text))
        node->is_plain = false;
    return expanded;
}

bool document_expand(struct node *node, struct error *error)
{
    if (node->kind == NODE_SCALAR && strstr(node->text, "${"))
        return expand_scalar(node, error);
    for (size_t i = 0; i < node->count; i++)
        if (!document_expand(node->items[i], error))
            return false;
    return true;
}
