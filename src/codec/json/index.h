/* The index of one event: where each of its tokens starts, and the memory that this takes.
 *
 * Each event is indexed on its own, so that invalid UTF-8 or a broken string costs no other. Small
 * events share the thread's tokenizer. A large one gets its own, whose memory is reserved from the
 * budget until the next event is indexed or json_index_end() is called. */
#pragma once

#include "codec/scratch.h"
#include "codec/value.h"
#include "util/budget.h"

/* The first token is `{`, and the last is `}`. */
struct json_text {
    const uint8_t *bytes;
    const uint32_t *starts;
    uint32_t last;
    /* A buffer as large as the text, or NULL if the text has no backslash. A string with escapes is
     * resolved to its own offset there, so strings can be read in any order, and more than once. */
    uint8_t *mirror;
    bool is_flat; /* it was read without an index (flat.h), so the rest is not set */
};

/* Set `scratch` and `refusal`, and leave the rest zero. */
struct json_index {
    struct json_text text;
    struct scratch *scratch;
    struct refusal *refusal; /* where the index and its cursors report faults */
    struct tokenizer *large; /* for an event that is too large for the scratch's tokenizer */
    size_t reserved_bytes;   /* for `large` */
};

/* `event` is not empty, and has no white space at either end. */
bool json_index_build(struct json_index *index, struct slice event,
                      struct reservation *reservation);
/* After a body: frees the large tokenizer, and returns its memory to the reservation. */
void json_index_end(struct json_index *index, struct reservation *reservation);
