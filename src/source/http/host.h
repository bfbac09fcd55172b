/* The Host header: whether it names this machine in a way that no stranger's DNS can. */
#pragma once

#include "util/slice.h"

/* True of an IP address, `localhost`, and `own_name` with or without its domain. A port may
 * follow. */
bool host_is_local(struct slice host, const char *own_name);
