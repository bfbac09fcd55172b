/* Unindexed values: those that a path has found (path_follow.h). They may have been decoded or
 * gathered, so the event's index (index.h) does not cover them, and they are walked with a scan.
 *
 * Such a value has JSON_UNINDEXED in its position. If it has escapes, it is a copy with as much
 * room after it, and the rest of the position is the distance from the one to the other. Strings
 * are resolved there, as in the index's mirror, so reading a list needs no more memory. */
#pragma once

#include "codec/json/scan.h"
#include "codec/value.h"
#include "util/budget_arena.h"

#define JSON_UNINDEXED ((uint32_t)1 << 31)

static inline bool json_is_unindexed(const struct value *container)
{
    return container->position & JSON_UNINDEXED;
}

/* Makes a value of JSON text. Fails for lack of memory. */
bool json_unindexed_open(struct slice json, struct budget_arena *arena, struct value *value);
/* The value of `json`, which is a key or an item that a scan of `container` gave. */
struct value json_unindexed_item(const struct value *container, struct slice json);
/* As json_cursor_read_items(). What cannot be scanned becomes one last item, which is no value. */
size_t json_unindexed_read_items(struct value *list, struct value *items, size_t capacity);
