/* The `kafka` section. */
#pragma once

#include "config/config.h"
#include "config/keys.h"

/* The field is the whole config, whose output_dir has been read. */
bool read_kafka(struct setting setting, struct error *error);
