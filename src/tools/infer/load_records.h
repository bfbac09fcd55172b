/* Adds TFRecord files from any writer to the sample: a row for each record, and one for each step
 * of its feature lists. A flat Example has no feature lists, so its steps are inferred at the end,
 * from the lengths of its lists. */
#pragma once

#include "tools/infer/sample.h"

/* `*path` is a file or a folder. Reads until it ends or the sample is full. */
bool load_records(struct sample *sample, char *const *path, struct error *error);
/* After the last file: finds the steps of flat records, and the shapes that lists stand for. */
void load_records_finish(struct sample *sample);
