/* The JSON reader: walks an event's tokens, and notes the value of each wanted field.
 *
 * It converts nothing. The value of any other field is skipped unread, at any depth and without
 * recursion, with only its brackets and separators checked. Of two equal keys the last wins. */
#pragma once

#include "codec/fields.h"
#include "codec/json/index.h"

struct json_reader {
    struct list_reader lists;
    const struct fields *fields;
    struct refusal *refusal;
    struct json_index index;
    struct unknown_fields unknown; /* since the event was opened */
};

void json_reader_init(struct json_reader *reader, const struct fields *fields,
                      struct scratch *scratch, struct refusal *refusal);

/* Checks the syntax of the whole event, and fills `values`. They last until the next event. */
bool json_open_event(struct json_reader *reader, struct slice event,
                     struct reservation *reservation, struct value *values);
/* Fills `values` from an object within the event. Only step fields are wanted there. */
bool json_read_step(struct json_reader *reader, const struct value *object, struct value *values);
/* Adds to `values` the step fields that lie within those of them that are objects. */
bool json_follow_step_paths(struct json_reader *reader, struct value *values);
