/* The JSON reader: finds the value of each field that a stream wants (fields.h) in one event.
 *
 * JSON is read in two layers. The splitter (split.h, on scan.h) works on raw bytes, and cuts a body
 * into events without looking into them, so that a fault in one event costs no other. Each event is
 * then tokenized (index.h) and walked with a cursor (cursor.h). The reader is that walk for the
 * decoder: it looks each key up, and notes where the value is. It converts nothing. A flat
 * event takes a shorter way (flat.h).
 *
 * The value of any other field is counted as unknown and skipped, in the event and in each object
 * of a chain of keys (fields.h); past that, a path picks what it wants (path_follow.h). Of two
 * equal keys the last wins. A function that returns false has said why in the refusal. A reader
 * belongs to one thread, whose owner calls json_index_end() on its index after each body. */
#pragma once

#include "codec/json/flat.h"
#include "codec/json/index.h"

struct json_reader {
    struct list_reader lists;
    const struct fields *fields;
    struct json_index index;
    struct unknown_fields unknown; /* since the event was opened */
    struct flat_reader flat;
};

void json_reader_init(struct json_reader *reader, const struct fields *fields,
                      struct scratch *scratch, struct refusal *refusal);

/* Checks the syntax of the whole event, and fills `values`. They last until the next event. */
bool json_reader_open_event(struct json_reader *reader, struct slice event,
                            struct reservation *reservation, struct value *values);
/* The same, but even a flat event is indexed, so that a cursor can walk it. */
bool json_reader_index_event(struct json_reader *reader, struct slice event,
                             struct reservation *reservation, struct value *values);
/* Fills `values` from an object within the event. Only step fields are wanted there. */
bool json_reader_read_step(struct json_reader *reader, const struct value *object,
                           struct value *values);
/* The same from an object of columns, each of which is a list with a value for each step. */
bool json_reader_read_columns(struct json_reader *reader, const struct value *object,
                              struct value *values);
/* Follows the paths of step fields into `values`, which are one item of each column. */
bool json_reader_follow_step_paths(struct json_reader *reader, struct value *values);
/* Follows paths into the cells of a row or the parameters of a query, which may hold JSON. It takes
 * the place of opening an event, and fails only for lack of memory. */
bool json_reader_follow_text_paths(struct json_reader *reader, struct reservation *reservation,
                                   struct value *values);
