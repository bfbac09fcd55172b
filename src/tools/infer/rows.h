/* The rows of a CSV file, into the sample. */
#pragma once

#include "tools/infer/events.h"
#include "tools/input/input_file.h"

/* `bytes` holds the file's first piece. On failure `*line` is where the fault is, or 0. */
bool rows_read(struct sample *sample, struct events *events, struct input_file *file,
               struct buffer *bytes, uint64_t *line, struct error *error);
