/* Adds JSON events to the sample: a row for each event and step, and an entry for each field.
 *
 * It uses the decoder's splitter, reader and rule for `_end`, so that the two agree on what a file
 * says. Unlike the decoder it knows no fields beforehand, so it walks all of them with a cursor. */
#pragma once

#include "tools/infer/sample.h"

struct events;

struct events *load_json_new(struct sample *sample);
void load_json_free(struct events *events);

/* Adds a body from json_pieces.h. Malformed events are skipped. On failure `*line` has moved on
 * to the event at fault. */
bool load_json_body(struct events *events, struct slice body, uint64_t *line, struct error *error);
/* Adds a CSV cell that holds a JSON list, or returns false. */
bool load_json_list(struct events *events, struct sample_field *field, uint32_t row,
                    struct slice cell);
