/* The series that are added at run time. Only for the files in this folder. */
#pragma once

#include "metrics/metrics.h"

struct default_series {
    struct default_series *next;
    char *feature;
    struct default_metrics counts;
};

struct stream_series {
    struct stream_series *next;
    char *name;
    struct stream_metrics values;
    struct default_series *defaults;
};

struct registry {
    pthread_mutex_t lock; /* guards the lists, not the values in them */
    struct stream_series *streams;
};

static const int failure_statuses[] = {FAILURE_STATUSES};

/* The upper bounds of every bucket but the last, which has none. */
static const uint64_t bucket_bounds_us[HISTOGRAM_BUCKETS - 1] = {
    100,   250,    500,    1000,   2500,    5000,    10000,   25000,
    50000, 100000, 250000, 500000, 1000000, 2500000, 10000000};
