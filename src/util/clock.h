/* The clocks. Only the threads' main loops read them. Other code is given the time as an argument,
 * so that tests and replays can choose it. */
#pragma once

#include <stdint.h>

#define DAY_MS INT64_C(86400000)

/* Never goes back, and stands still while the machine sleeps. */
uint64_t clock_steady_us(void);
/* Since 1970 UTC. It may jump. */
int64_t clock_wall_us(void);

/* Both clocks, read together. */
struct moment {
    uint64_t steady_us;
    int64_t wall_us;
};

static inline struct moment clock_now(void)
{
    return (struct moment){clock_steady_us(), clock_wall_us()};
}

struct time_text {
    char text[32];
};

/* As in 2026-12-25T10:15:00.123Z. */
struct time_text clock_format(int64_t wall_ms);
/* For file names, as in 20261225T101500123456. */
struct time_text clock_format_compact(int64_t wall_us);
