#include "metrics/source_metrics.h"

#include <stdio.h>

const char *source_state_name(enum source_state state)
{
    static const char *const names[] = {
        [SOURCE_STARTING] = "starting",
        [SOURCE_READING] = "reading",
        [SOURCE_WAITING] = "waiting",
        [SOURCE_STOPPED] = "stopped",
    };
    return names[state];
}

bool source_metrics_set(struct source_metrics *metrics, enum source_state state, const char *cause)
{
    pthread_mutex_lock(&metrics->lock);
    bool has_changed = metrics->status.state != state;
    metrics->status.state = state;
    snprintf(metrics->status.cause, sizeof metrics->status.cause, "%s", cause ? cause : "");
    metrics->is_stopped = state == SOURCE_STOPPED;
    pthread_mutex_unlock(&metrics->lock);
    return has_changed;
}

struct source_status source_metrics_status(struct source_metrics *metrics)
{
    pthread_mutex_lock(&metrics->lock);
    struct source_status status = metrics->status;
    pthread_mutex_unlock(&metrics->lock);
    return status;
}

void source_metrics_clear(struct source_metrics *metrics)
{
    source_metrics_set(metrics, SOURCE_STARTING, NULL);
    metrics->lag_messages = metrics->current_us = 0;
}
