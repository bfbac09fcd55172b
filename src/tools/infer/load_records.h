/* Records from any writer, into the sample. */
#pragma once

#include "tools/infer/sample.h"

bool records_read(struct sample *sample, const char *path, struct error *error);
/* After the last file: finds the steps of flat records, and the shapes that lists stand for. */
void records_settle(struct sample *sample);
