#include "codec/fields.h"

#include "util/alloc.h"

/* The table is sparse, so that a search seldom probes a second slot. */
#define SLOTS_FOR_EACH_FIELD 16

static uint32_t append(struct fields *fields, uint32_t parent, const char *from, struct slice name)
{
    size_t path_size = (size_t)((const char *)name.data - from) + name.size;
    char *path = alloc_zeroed(path_size + sizeof(uint64_t), 1);
    memcpy(path, from, path_size);
    const char *own_name = path + path_size - name.size;
    fields->items = alloc_resize(fields->items, fields->count + 1, sizeof *fields->items);
    fields->items[fields->count] = (struct field){
        .head = field_head(slice_of(own_name, name.size)),
        .size = name.size,
        .parent = parent,
        .path = path,
        .name = own_name,
    };
    return fields->count++;
}

/* `name` lies within `from`. */
static uint32_t add_child(struct fields *fields, uint32_t parent, const char *from,
                          struct slice name, unsigned uses)
{
    uint32_t number = FIELD_FIRST;
    while (number < fields->count &&
           !(fields->items[number].parent == parent && slice_is(name, fields->items[number].name)))
        number++;
    if (number == fields->count)
        append(fields, parent, from, name);
    fields->items[number].uses |= uses;
    fields->items[parent].has_children = true;
    fields->has_paths |= parent != FIELD_NONE;
    return number;
}

static uint32_t add_path(struct fields *fields, const char *from, unsigned uses)
{
    uint32_t number = FIELD_NONE;
    for (const char *part = from;; part++) {
        size_t size = strcspn(part, ".");
        number = add_child(fields, number, from, slice_of(part, size), uses);
        part += size;
        if (*part == '\0')
            return number;
    }
}

struct source fields_add(struct fields *fields, const char *from, unsigned uses)
{
    while (fields->count < FIELD_FIRST)
        append(fields, FIELD_NONE, from, slice_of(from, 0));
    if (strcmp(from, FEATURE_FROM_RECEIVED) == 0)
        return (struct source){FIELD_RECEIVED, FIELD_RECEIVED};
    struct source source;
    source.key = add_child(fields, FIELD_NONE, from, slice_of_text(from), uses);
    source.path = add_path(fields, from, uses);
    fields->items[source.key].is_read = true;
    fields->items[source.path].is_read = true;
    return source;
}

void fields_seal(struct fields *fields)
{
    size_t slot_count = 1;
    while (slot_count < (size_t)fields->count * SLOTS_FOR_EACH_FIELD)
        slot_count *= 2;
    fields->slots = alloc_zeroed(slot_count, sizeof *fields->slots);
    fields->slot_mask = slot_count - 1;
    for (uint32_t number = FIELD_FIRST; number < fields->count; number++) {
        const struct field *field = &fields->items[number];
        size_t slot = field_hash(field->parent, slice_of(field->name, field->size));
        while (fields->slots[slot & fields->slot_mask] != FIELD_NONE)
            slot++;
        fields->slots[slot & fields->slot_mask] = number;
    }
}

void fields_release(struct fields *fields)
{
    for (uint32_t i = 0; i < fields->count; i++)
        free(fields->items[i].path);
    free(fields->items);
    free(fields->slots);
}
