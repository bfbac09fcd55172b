#include "codec/json/unindexed.h"

#include "codec/json/cursor.h"
#include "codec/json/escape.h"

static struct value read_string(struct slice text, uint32_t distance)
{
    if (distance == 0 || !memchr(text.data, '\\', text.size))
        return (struct value){text, VALUE_TEXT, 0};
    uint8_t *start = (uint8_t *)(uintptr_t)text.data + distance;
    const uint8_t *end = json_unescape(text, start);
    return end ? (struct value){slice_between(start, end), VALUE_TEXT, 0}
               : (struct value){text, VALUE_BAD_ESCAPE, 0};
}

struct value json_unindexed_item(const struct value *container, struct slice json)
{
    uint8_t first = json.data[0];
    if (first == '"')
        return read_string(slice_of(json.data + 1, json.size - 2),
                           container->position & ~JSON_UNINDEXED);
    if (json_is_opening(first))
        return (struct value){json, first == '[' ? VALUE_LIST : VALUE_OBJECT, container->position};
    return (struct value){json, json_cursor_word_kind(json), 0};
}

bool json_unindexed_open(struct slice json, struct budget_arena *arena, struct value *value)
{
    struct value whole = {.position = JSON_UNINDEXED};
    if (memchr(json.data, '\\', json.size)) {
        uint8_t *copy = json.size < JSON_UNINDEXED ? budget_arena_take(arena, 2 * json.size) : NULL;
        if (!copy)
            return false;
        json = slice_between(copy, slice_put(copy, json));
        whole.position |= (uint32_t)json.size;
    }
    *value = json_unindexed_item(&whole, json);
    return true;
}

/* The list's text moves on to the separator before the next item, where the next call resumes. */
size_t json_unindexed_read_items(struct value *list, struct value *items, size_t capacity)
{
    struct json_scan scan = json_scan_of(list->text);
    size_t count = 0;
    for (struct slice json; count < capacity && scan.separator + 1 < scan.end;) {
        enum json_scan_status status = json_scan_next(&scan, NULL, &json);
        if (status == JSON_SCAN_ITEM) {
            items[count++] = json_unindexed_item(list, json);
            continue;
        }
        if (status != JSON_SCAN_END)
            items[count++] = (struct value){list->text, VALUE_NOT_JSON, 0};
        scan.separator = scan.end - 1;
    }
    list->text = slice_between(scan.separator, scan.end);
    return count;
}
