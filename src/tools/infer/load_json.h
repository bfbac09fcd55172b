/* Adds JSON events to the sample: a row for each event and step, and an entry for each field. */
#pragma once

#include "tools/infer/json_events.h"

/* Adds a body from json_pieces.h. Malformed events are skipped. On failure `*line` has moved on
 * to the event at fault. */
bool load_json_body(struct json_events *events, struct slice body, uint64_t *line,
                    struct error *error);
/* Adds a CSV cell that holds a JSON list, or returns false. */
bool load_json_list(struct json_events *events, struct sample_field *field, uint32_t row,
                    struct slice cell);
