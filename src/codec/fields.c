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
        .tail = field_tail(slice_of(own_name, name.size)),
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
    return number;
}

static uint32_t add_chain(struct fields *fields, const char *from, unsigned uses)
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

static void note_path(struct fields *fields, uint32_t key, unsigned uses)
{
    for (size_t i = 0; i < fields->path_count; i++) {
        if (fields->paths[i].key == key) {
            fields->paths[i].uses |= uses;
            return;
        }
    }
    struct named_path path = {.key = key, .uses = uses};
    struct error ignored;
    path_parse(slice_of_text(fields->items[key].path), &path.path, &ignored);
    if (path.path.count == 1)
        return;
    fields->paths = alloc_resize(fields->paths, fields->path_count + 1, sizeof *fields->paths);
    fields->paths[fields->path_count++] = path;
}

struct source fields_add(struct fields *fields, const char *from, unsigned uses)
{
    while (fields->count < FIELD_FIRST)
        append(fields, FIELD_NONE, from, slice_of(from, 0));
    if (strcmp(from, FEATURE_FROM_RECEIVED) == 0)
        return (struct source){FIELD_RECEIVED, FIELD_RECEIVED};
    struct slice literal = path_literal(slice_of_text(from));
    uint32_t key = add_child(fields, FIELD_NONE, (const char *)literal.data, literal, uses);
    struct source source = {key, key};
    if (literal.size == strlen(from)) {
        source.path = add_chain(fields, from, uses);
        note_path(fields, key, uses);
    }
    fields->items[source.key].is_read = true;
    fields->items[source.path].is_read = true;
    return source;
}

size_t fields_count_for(const char *from)
{
    size_t count = strchr(from, '.') ? 2 : 1;
    for (const char *at = from; *at; at++)
        count += *at == '.';
    struct field_path path;
    struct error ignored;
    path_parse(slice_of_text(from), &path, &ignored);
    for (size_t i = 0; path.count > 1 && i < path.count && path.steps[i].kind == PATH_KEY; i++)
        count += path.count - i;
    return count;
}

/* Sealing */

static void add_start(struct path_starts *starts, struct path_start start)
{
    starts->items = alloc_resize(starts->items, starts->count + 1, sizeof *starts->items);
    starts->items[starts->count++] = start;
}

/* Under each object of the chain, a field for each key that spells further steps, longest first. */
static void add_starts(struct fields *fields, const struct named_path *named)
{
    const struct field_path *path = &named->path;
    const char *from = fields->items[named->key].path;
    uint32_t parent = FIELD_NONE;
    for (size_t first = 0; first < path->count && path->steps[first].kind == PATH_KEY; first++) {
        uint32_t number = FIELD_NONE;
        for (size_t end = path->count - (first == 0); end > first; end--) {
            number = add_child(fields, parent, from, path_span(path, first, end), named->uses);
            struct path_start start = {number, (uint32_t)end, named};
            bool has_brackets_next = end < path->count && path->steps[end].kind != PATH_KEY;
            bool is_in_chain = end == first + 1 && !has_brackets_next;
            fields->items[number].starts_path = true;
            fields->items[number].starts_brackets |= has_brackets_next;
            /* A label may hold a dot, at which add_chain() has divided it. */
            if (!is_in_chain || (end == path->count && !fields->items[number].is_read))
                add_start(&fields->json_starts, start);
            if (first == 0)
                add_start(&fields->text_starts, start);
        }
        parent = number;
    }
}

/* What a path finds goes into the field that has its name, from which a longer path may start. That
 * one must see only what was sent, so it goes first. */
static int compare_longest_first(const void *a, const void *b)
{
    const struct named_path *first = a, *second = b;
    if (first->path.count != second->path.count)
        return first->path.count > second->path.count ? -1 : 1;
    return first->key < second->key ? -1 : 1;
}

static void list_parents(struct fields *fields)
{
    fields->parents = alloc_zeroed(fields->count, sizeof *fields->parents);
    for (uint32_t number = FIELD_FIRST; number < fields->count; number++)
        if (fields->items[number].has_children)
            fields->parents[fields->parent_count++] = number;
}

void fields_seal(struct fields *fields)
{
    if (fields->path_count > 1)
        qsort(fields->paths, fields->path_count, sizeof *fields->paths, compare_longest_first);
    for (size_t i = 0; i < fields->path_count; i++)
        add_starts(fields, &fields->paths[i]);
    list_parents(fields);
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
    free(fields->parents);
    free(fields->paths);
    free(fields->json_starts.items);
    free(fields->text_starts.items);
}
