/* JSON events, into the sample. The decoder's own reader checks the syntax, so the two agree. */
#pragma once

#include "tools/infer/sample.h"

struct events;

struct events *events_new(struct sample *sample);
void events_free(struct events *events);

/* Adds a body from json_pieces.h. On failure `*line` has moved on to the event at fault. */
bool events_add(struct events *events, struct slice body, uint64_t *line, struct error *error);
/* Adds a CSV cell that holds a JSON list, or returns false. */
bool events_add_list(struct events *events, struct trait *trait, uint32_t row, struct slice cell);
