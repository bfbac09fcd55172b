/* Limits a recurring log message to one in ten seconds. Any thread may call it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "util/clock.h"

/* Of all callers within one interval, one gets true. `*quiet_until_us` starts at 0. */
static inline bool log_limit_allows(_Atomic uint64_t *quiet_until_us)
{
    uint64_t now_us = clock_steady_us();
    uint64_t until_us = atomic_load(quiet_until_us);
    return now_us >= until_us &&
           atomic_compare_exchange_strong(quiet_until_us, &until_us, now_us + 10000000);
}
