/* Units: sizes and durations as people write them, such as 64MiB and 1.5h. Pure. */
#pragma once

#include <stdint.h>

#include "util/clock.h"
#include "util/error.h"

enum measure {
    MEASURE_BYTES,
    MEASURE_MS,
    MEASURE_US,
};

/* The unit is required. A fraction of the measure's smallest step is dropped. */
bool units_parse(enum measure measure, const char *text, uint64_t *value, struct error *error);

/* The value in the largest unit that gives a whole number. */
struct quantity_text {
    char text[32];
};
struct quantity_text units_format(enum measure measure, uint64_t value);
