#include "source/kafka/lag.h"

#include "util/clock.h"

void lag_init(struct lag *lag, struct source_metrics *metrics)
{
    *lag = (struct lag){.metrics = metrics};
    if (metrics->current_us == 0)
        metrics->current_us = clock_steady_us();
}

void lag_release(struct lag *lag)
{
    offsets_resize(&lag->ends, 0);
    offsets_resize(&lag->goal, 0);
}

void lag_measure(struct lag *lag, const struct topic_extent *extent, uint64_t asked_us)
{
    offsets_resize(&lag->ends, extent->count);
    for (size_t i = 0; i < extent->count; i++)
        lag->ends.partitions[i].next = (uint64_t)extent->highs[i];
    lag->ends_us = asked_us;
    if (lag->goal.count == 0) {
        offsets_copy(&lag->goal, &lag->ends);
        lag->goal_us = asked_us;
    }
}

static uint64_t distance(const struct topic_offsets *from, const struct topic_offsets *to)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < to->count; i++) {
        uint64_t next = i < from->count ? from->partitions[i].next : 0;
        sum += MAX(to->partitions[i].next, next) - next;
    }
    return sum;
}

void lag_update(struct lag *lag, const struct topic_offsets *stored)
{
    if (stored->count == 0 || lag->ends.count == 0)
        return;
    uint64_t messages = distance(stored, &lag->ends);
    lag->metrics->lag_messages = messages;
    if (messages == 0 || (lag->goal.count > 0 && distance(stored, &lag->goal) == 0)) {
        lag->metrics->current_us = messages == 0 ? lag->ends_us : lag->goal_us;
        offsets_resize(&lag->goal, 0);
    }
}
