/* The process_* series that Prometheus's own clients give. Any thread may call this. */
#pragma once

#include "util/buffer.h"

/* A series that the system cannot tell, for want of /proc or of a descriptor, is left out. */
void process_expose(int64_t started_wall_us, struct buffer *to);
