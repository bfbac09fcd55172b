/* The index of one event's JSON text: its tokens, and the memory that reading them takes.
 *
 * Each event is indexed on its own, so that invalid UTF-8 or a broken string costs no other. */
#pragma once

#include "codec/scratch.h"
#include "codec/value.h"
#include "util/budget.h"

/* The first token is `{`, and the last is `}`. */
struct json_text {
    const uint8_t *bytes;
    const uint32_t *starts;
    uint32_t last;
    /* Room as large as the text, or NULL if it has no backslash. A string with escapes is resolved
     * to its own offset there, so it stays put however often and in whatever order it is read. */
    uint8_t *mirror;
};

/* Set `scratch`, and leave the rest zero. */
struct json_index {
    struct json_text text;
    struct scratch *scratch;
    struct tokenizer *large; /* for one event that is too large for the scratch's */
    size_t large_paid;
};

/* `event` is not empty, and has no white space at either end. */
bool json_index_build(struct json_index *index, struct slice event, struct reservation *reservation,
                      struct refusal *refusal);
/* After a body: frees the large tokenizer, which the claim paid for, and gives that back. */
void json_index_end(struct json_index *index, struct reservation *reservation);
