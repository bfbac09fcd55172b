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

static struct time_text format(const char *seconds_format, time_t seconds,
                               const char *fraction_format, int64_t fraction)
{
    struct time_text result;
    struct tm fields = {0};
    gmtime_r(&seconds, &fields);
    size_t size = strftime(result.text, sizeof result.text, seconds_format, &fields);
    snprintf(result.text + size, sizeof result.text - size, fraction_format, (int)fraction);
    return result;
}

struct time_text clock_format(int64_t wall_ms)
{
    return format("%Y-%m-%dT%H:%M:%S", wall_ms / 1000, ".%03dZ", wall_ms % 1000);
}

struct time_text clock_format_compact(int64_t wall_us)
{
    return format("%Y%m%dT%H%M%S", wall_us / 1000000, "%06d", wall_us % 1000000);
}
