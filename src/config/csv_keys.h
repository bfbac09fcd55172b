/* The keys of a stream's `csv` section. */
#pragma once

#include "config/keys.h"

/* Their target is a `struct csv_rules`. */
extern const struct key csv_keys[];
