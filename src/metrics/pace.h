/* Pace: how fast a counter has grown in each of the last seconds. It belongs to one thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define PACE_SAMPLES 61

struct pace {
    struct {
        uint64_t count;
        uint64_t steady_us;
    } samples[PACE_SAMPLES];
    uint64_t taken;
};

/* Call about once a second. */
static inline void pace_sample(struct pace *pace, uint64_t count, uint64_t steady_us)
{
    size_t at = pace->taken++ % PACE_SAMPLES;
    pace->samples[at].count = count;
    pace->samples[at].steady_us = steady_us;
}

/* The growth for each second, between the samples of these ages. The latest has age 0. */
static inline double pace_between(const struct pace *pace, size_t older, size_t newer)
{
    if (newer + 1 >= pace->taken)
        return 0;
    size_t from = (older < pace->taken ? pace->taken - 1 - older : 0) % PACE_SAMPLES;
    size_t to = (pace->taken - 1 - newer) % PACE_SAMPLES;
    uint64_t elapsed_us = pace->samples[to].steady_us - pace->samples[from].steady_us;
    uint64_t growth = pace->samples[to].count - pace->samples[from].count;
    return elapsed_us > 0 ? 1e6 * (double)growth / (double)elapsed_us : 0;
}
