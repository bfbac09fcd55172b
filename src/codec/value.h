/* Values: what a body's format hands to the rules for events, and what it gets back if they refuse.
 *
 * This is the interface between the codecs and ingest. A codec finds the value of each wanted field
 * (fields.h). The rules (ingest/event_rules.h) see only these structs, and never the format. */
#pragma once

#include "schema/reject.h"
#include "schema/scalar.h"

enum value_kind {
    VALUE_ABSENT,
    VALUE_NULL,
    VALUE_NUMBER, /* unquoted, and not yet checked to be a number */
    VALUE_TEXT,
    VALUE_BOOLEAN,
    VALUE_RECEIVED, /* the time of arrival, which has no text */
    VALUE_LIST,
    VALUE_OBJECT,
    /* Text that cannot be read, which matters only if something reads it. */
    VALUE_BAD_ESCAPE,
    VALUE_NOT_UTF8, /* of a field that came with the body */
    VALUE_NOT_JSON, /* on the way of a path, as is the next */
    VALUE_NOT_BASE64,
};

struct value {
    struct slice text; /* followed by BUFFER_PADDING readable bytes */
    enum value_kind kind;
    uint32_t position; /* where the codec finds the items of a list or an object */
};

/* Takes up to `room` items off the front of `list`, and returns how many. */
struct list_reader {
    size_t (*read)(struct list_reader *reader, struct value *list, struct value *items,
                   size_t room);
    /* A shortcut that may take none: puts numbers of a magnitude below 10 as float32. */
    size_t (*read_short_floats)(struct list_reader *reader, struct value *list, uint8_t *to,
                                size_t room);
};

struct refusal {
    bool is_out_of_memory; /* then the event is not at fault, and the rest is not set */
    enum reject_reason reason;
    struct slice field; /* empty if no one field is at fault */
    struct error error;
};

static inline bool value_is_given(const struct value *value)
{
    return value->kind > VALUE_NULL;
}

static inline bool value_is_scalar(const struct value *value)
{
    return value->kind >= VALUE_NUMBER && value->kind <= VALUE_BOOLEAN;
}

static inline struct scalar value_as_scalar(const struct value *value)
{
    enum scalar_kind kind = value->kind == VALUE_TEXT      ? SCALAR_TEXT
                            : value->kind == VALUE_BOOLEAN ? SCALAR_BOOLEAN
                                                           : SCALAR_NUMBER;
    return (struct scalar){kind, value->text};
}

/* These return false, for `return refuse(...)`. `field` may be NULL. */

/* Names reason and field, for a message that is already in `error`. */
bool refusal_blame(struct refusal *refusal, enum reject_reason reason, const char *field);
bool refuse(struct refusal *refusal, enum reject_reason reason, const char *field,
            const char *format, ...) PRINTF_LIKE(4, 5);
/* "expected `what`, got `value`"; or what a path expected, if it could not be followed. */
bool refuse_value(struct refusal *refusal, enum reject_reason reason, const char *field,
                  const char *what, const struct value *value);
bool refuse_for_memory(struct refusal *refusal);

/* Refuses a value that is broken in itself: a bad escape, or an unquoted word that is neither a
 * number as JSON writes them nor NaN or an infinity as C, Python or JavaScript do. */
bool value_check_syntax(const struct value *value, const char *field, struct refusal *refusal);
