/* Checks that a Host header names this machine, and is not a name that someone else's DNS could
 * point here. */
#pragma once

#include "util/slice.h"

/* True of an IP address, `localhost`, and `own_name` with or without its domain. A port may
 * follow. */
bool host_is_local(struct slice host, const char *own_name);
