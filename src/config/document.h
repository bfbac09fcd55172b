/* Documents: YAML text to nodes, and back.
 *
 * Aliases and `<<` merges are resolved, so the tree is a plain one. Depth, the size of a map and
 * what aliases may expand to are bounded. Duplicate keys, tags and a second document are refused.
 */
#pragma once

#include "config/node.h"

/* `name` stands for the file in messages. The text is UTF-8, or UTF-16 with a byte order mark. */
struct node *document_parse(const char *name, struct slice yaml, struct error *error);

/* Replaces ${NAME} in every value by that environment variable, and $${ by ${. */
bool document_expand(struct node *node, struct error *error);

/* YAML that parses to the same values. What could be a number or a boolean stays plain or quoted,
 * as it was. The caller frees it. */
char *document_print(const struct node *node);

/* Whether YAML takes this text for null unless it is quoted. */
bool document_is_null_word(const char *text);
