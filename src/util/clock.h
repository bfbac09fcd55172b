/* The clocks. Only the threads' main loops read them; the stages are told the time. */
#pragma once

#include <stdint.h>

/* Never goes back, and stands still while the machine sleeps. */
uint64_t clock_steady_us(void);
/* Since 1970 UTC. It may jump. */
int64_t clock_wall_us(void);

/* As in 2026-12-25T10:15:00.123Z. */
struct time_text {
    char text[32];
};
struct time_text clock_format(int64_t wall_ms);
