/* The state of a stream's Kafka source, for the metrics and the status page. Any thread may use
 * this. A zeroed struct is that of a stream that has none, or whose source has not yet begun. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "util/error.h"

enum source_state {
    SOURCE_STARTING,
    SOURCE_READING,
    SOURCE_WAITING, /* for the brokers, or for seqd to take events; it goes on by itself */
    SOURCE_STOPPED, /* by a gap, until a salvage */
};

struct source_status {
    enum source_state state;
    char cause[sizeof(struct error){0}.message]; /* empty unless it is waiting or stopped */
};

struct source_metrics {
    _Atomic uint64_t lag_messages;
    /* All that the topic had at this time, by clock_steady_us(), is stored. 0 without a source. */
    _Atomic uint64_t current_us;
    _Atomic uint64_t tombstones;
    _Atomic uint64_t is_stopped;

    pthread_mutex_t lock; /* guards `status` */
    struct source_status status;
};

const char *source_state_name(enum source_state state);

/* Returns whether the state has changed. `cause` may be NULL. */
bool source_metrics_set(struct source_metrics *metrics, enum source_state state, const char *cause);
struct source_status source_metrics_status(struct source_metrics *metrics);
/* For a source that was removed. */
void source_metrics_clear(struct source_metrics *metrics);
