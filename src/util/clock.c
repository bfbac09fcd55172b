#include "util/clock.h"

#include <stdio.h>
#include <time.h>

static int64_t read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

uint64_t clock_steady_us(void)
{
    return (uint64_t)read_us(CLOCK_MONOTONIC);
}

int64_t clock_wall_us(void)
{
    return read_us(CLOCK_REALTIME);
}

struct time_text clock_format(int64_t wall_ms)
{
    struct time_text result;
    struct tm fields = {0};
    time_t seconds = wall_ms / 1000;
    gmtime_r(&seconds, &fields);
    size_t size = strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%S", &fields);
    snprintf(result.text + size, sizeof result.text - size, ".%03dZ", (int)(wall_ms % 1000));
    return result;
}
