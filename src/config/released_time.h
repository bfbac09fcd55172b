/* A time in a config, as release 0.1.0 read it: by strptime(3), which ignores some of what it
 * reads, and never for a number. A stored default must keep that value, or a replay would give
 * other records. Pure. */
#pragma once

#include "schema/scalar.h"

bool released_time_read(const struct feature *feature, struct scalar scalar, int64_t *value_us);
