/* Adds the rows of a CSV file to the sample. It uses the same reader as import, so the two agree.
 */
#pragma once

#include "tools/infer/load_json.h"
#include "tools/input/input_reader.h"

/* Reads until the file ends or the sample is full. `events` parses cells that hold a JSON list. */
bool load_csv(struct sample *sample, struct json_events *events, struct input_reader *input,
              struct error *error);
