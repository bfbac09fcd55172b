/* The `csv` section of a stream. */
#pragma once

#include "config/keys.h"

/* The target is a struct csv_rules. */
bool read_csv(struct setting setting, struct error *error);
