/* The keys of a stream's `window`, and what a window asks of `close`. */
#pragma once

#include "config/keys.h"

/* The field of both is the whole stream. */
bool read_window(struct setting setting, struct error *error);
/* Reads `close`, which has fewer keys beside a window. */
bool read_close(struct setting setting, struct error *error);
