/* Fields: the names that a stream reads from its events, each with a number.
 *
 * A format notes each field's value in an array at that number, and so never handles the names
 * again. The table is filled once, from the config; senders only look names up, so its hash needs
 * no key.
 *
 * A name may be a path (schema/path.h). Its leading keys are a chain of fields, each the child of
 * the one before, so the usual path costs no more than its keys. Wherever the path may leave that
 * chain, at a bracket or by a key with dots in it, the table has a `path_start`. If an event has
 * that field, the rest of the path is followed from there (json/reader.h), and what it finds is
 * noted as if it had been sent under the whole name. */
#pragma once

#include "codec/value.h"
#include "schema/path.h"
#include "util/wire.h"

enum {
    FIELD_NONE,     /* what a failed search gives; as a parent, the event itself */
    FIELD_RECEIVED, /* stands for `_received`, which no sender can set */
    FIELD_FIRST,
};

enum field_use {
    FIELD_FOR_EVENT = 1, /* the key, context and the like: read once for each event */
    FIELD_FOR_STEP = 2,  /* read from each step */
};

struct field {
    uint64_t head; /* the name's first bytes */
    uint64_t tail; /* and its last */
    size_t size;
    uint32_t parent;
    unsigned uses;
    bool is_read; /* false if it is only a part of a path */
    bool has_children;
    bool starts_path;
    bool starts_brackets; /* a path goes on from it with a step in brackets */
    char *path;           /* from the event down */
    const char *name;     /* the last part of `path` */
};

/* A name that has more than one step. */
struct named_path {
    struct field_path path;
    uint32_t key; /* the field that has the whole name */
    unsigned uses;
};

struct path_start {
    uint32_t field;
    uint32_t step; /* the first that is still to be taken from there */
    const struct named_path *path;
};

/* In the order in which they are tried. */
struct path_starts {
    struct path_start *items;
    size_t count;
};

/* A zeroed struct is an empty table. */
struct fields {
    struct field *items; /* by number; a parent comes before its children */
    uint32_t count;
    uint32_t *parents; /* the fields that have children, in order */
    size_t parent_count;
    struct named_path *paths;
    size_t path_count;
    struct path_starts json_starts;
    struct path_starts text_starts; /* for CSV and queries, which have no chain of objects */
    uint32_t *slots;                /* open addressing, mostly empty */
    size_t slot_mask;
};

/* Where one `from` is found: under that very key, else at the end of its path. */
struct source {
    uint32_t key;
    uint32_t path;
};

struct source fields_add(struct fields *fields, const char *from, unsigned uses);
/* Builds the hash table. Afterwards fields can be found, but no more can be added. */
void fields_seal(struct fields *fields);
void fields_release(struct fields *fields);
/* At least as many fields as fields_add() makes for `from`. */
size_t fields_count_for(const char *from);

/* Whether anything reads a cell or a parameter of this name that holds `text`. */
static inline bool field_takes_text(const struct field *field, struct slice text)
{
    return field->is_read || field->starts_brackets ||
           (field->starts_path && text.size > 0 && text.data[0] == '{');
}

/* Makes every value absent but the time of arrival. */
static inline void fields_clear_values(const struct fields *fields, struct value *values)
{
    for (uint32_t i = FIELD_FIRST, count = fields->count; i < count; i++)
        values[i].kind = VALUE_ABSENT;
}

static inline const struct value *source_read(struct source source, const struct value *values)
{
    const struct value *value = &values[source.key];
    return LIKELY(value_is_given(value)) ? value : &values[source.path];
}

/* These two have no branch on the size, which is hard to predict if names come in any order. */

static inline uint64_t field_head(struct slice name)
{
    uint64_t if_long = -(uint64_t)(name.size >= 8);
    return u64_get(name.data) & (if_long | ~(UINT64_MAX << 8 * name.size % 64));
}

static inline uint64_t field_tail(struct slice name)
{
    uint64_t if_long = -(uint64_t)(name.size > 8);
    return u64_get(name.data + ((name.size - 8) & if_long)) & if_long;
}

static inline size_t field_hash(uint32_t parent, struct slice name)
{
    uint64_t mixed = field_head(name) + 3 * field_tail(name) + parent;
    return ((mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15) >> 40;
}

/* Eight bytes after `name` must be readable. */
ALWAYS_INLINE uint32_t fields_find(const struct fields *fields, uint32_t parent, struct slice name)
{
    for (size_t slot = field_hash(parent, name);; slot++) {
        uint32_t number = fields->slots[slot & fields->slot_mask];
        if (number == FIELD_NONE)
            return FIELD_NONE;
        const struct field *field = &fields->items[number];
        if (field->head == field_head(name) && field->size == name.size &&
            field->parent == parent && field->tail == field_tail(name) &&
            (name.size <= 16 || memcmp(field->name, name.data, name.size) == 0))
            return number;
    }
}

/* The fields of one event that its stream does not declare. */
struct unknown_fields {
    size_t count;
    struct slice first; /* its name, if there are any */
};

static inline void unknown_add(struct unknown_fields *unknown, struct slice name)
{
    if (unknown->count++ == 0)
        unknown->first = name;
}
