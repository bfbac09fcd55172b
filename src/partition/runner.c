#include "partition/runner.h"

#define RETRY_US 500000

/* When work that began at `started_us`, and has just ended, may be repeated so that it takes at
 * most a fifth of the time. Loading a large checkpoint is slow, and may not help. */
static uint64_t repeat_after_us(const struct runner *runner, uint64_t started_us)
{
    uint64_t now_us = runner->clock().steady_us;
    return now_us + 4 * (now_us - started_us);
}

void runner_close(struct runner *runner)
{
    partition_close(runner->partition);
    runner->partition = NULL;
}

bool runner_fail(struct runner *runner, const struct error *error)
{
    runner_close(runner);
    runner->is_recovering = true;
    runner->is_broken = error->kind != ERROR_SYSTEM;
    return false;
}

bool runner_open(struct runner *runner, struct error *error)
{
    uint64_t started_us = runner->clock().steady_us;
    if (!runner->before_open || runner->before_open(runner->context, error))
        runner->partition =
            partition_open(&runner->options, runner->counted_from, runner->clock(), error);
    runner->retry_us = repeat_after_us(runner, started_us) + RETRY_US;
    return runner->partition || runner_fail(runner, error);
}

bool runner_save(struct runner *runner, struct error *error)
{
    return partition_save(runner->partition, error) || runner_fail(runner, error);
}

static bool compact_if_due(struct runner *runner, struct error *error)
{
    if (!runner->wants_compaction && !partition_is_oversized(runner->partition))
        return true;
    uint64_t started_us = runner->clock().steady_us;
    if (runner->is_recovering || started_us < runner->compact_after_us)
        return true;
    if (!runner_save(runner, error))
        return false;
    runner_close(runner);
    if (!runner_open(runner, error))
        return false;
    runner->wants_compaction = false;
    runner->compact_after_us = repeat_after_us(runner, started_us);
    runner->options.counters->compactions++;
    return true;
}

bool runner_step(struct runner *runner, uint64_t log_end, bool may_compact, struct error *error)
{
    if (runner->partition && may_compact && !compact_if_due(runner, error))
        return false;
    if (!runner->partition && !runner_open(runner, error))
        return false;
    if (!partition_advance(runner->partition, log_end, runner->clock(), error))
        return runner_fail(runner, error);
    uint64_t position = partition_position(runner->partition);
    runner->counted_from = MAX(runner->counted_from, position);
    if (!runner->is_recovering || position < log_end)
        return true;
    runner->is_recovering = false;
    return runner_save(runner, error);
}
