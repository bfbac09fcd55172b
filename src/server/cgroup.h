/* The process's control group. libuv's uv_get_constrained_memory() knows cgroup v2 only from
 * version 1.45, and never looks at a group's parents. */
#pragma once

#include <stdint.h>

/* The lowest memory limit of the group and its parents; UINT64_MAX if there is none. */
uint64_t cgroup_memory_limit_bytes(void);
