/* Members: a walk over JSON whose fields are not known beforehand, as they are in decode.
 *
 * It does not check the syntax: given broken text it stays within it, and ends early. Pure. */
#pragma once

#include "codec/value.h"
#include "util/buffer.h"

/* What is left of an object or list. */
struct members {
    struct slice rest;
    bool has_keys;
};

/* `container` starts with its bracket. */
struct members members_of(struct slice container);
/* Text comes without its quotes and with its escapes. In a list, `key` is left alone. */
bool members_next(struct members *members, struct slice *key, struct value *value);
/* Adds text with its escapes resolved. False, adding nothing, for an unknown escape. */
bool members_unescape(struct buffer *to, struct slice text);
