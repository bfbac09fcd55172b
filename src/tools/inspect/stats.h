/* Statistics of any number of records, in memory that does not grow with them. Pure. */
#pragma once

#include "record/example.h"
#include "tools/inspect/distinct.h"
#include "util/intern_table.h"

/* For each of the context and the feature lists. Features beyond these are only counted. */
#define STATS_FEATURES_MAX 4096
#define STATS_NAMES_MAX_BYTES (4 * MIB)
/* A length falls into the bucket of its number of bits: 0, 1, 2 to 3, 4 to 7, and so on. */
#define STATS_BUCKETS 65

/* A summary of integers. Its other fields mean nothing while `count` is 0. */
struct summary {
    uint64_t count;
    int64_t min;
    int64_t max;
    double sum;
};

struct feature_stats {
    unsigned kinds; /* a bit for each enum list_kind; writers may disagree */
    uint64_t records;
    uint64_t values;
    uint64_t empty;        /* entries with no value; an entry is a context feature, or a step */
    struct summary widths; /* the values in an entry */
    struct summary integers;
    struct summary sizes; /* of bytes values */
    struct {
        uint64_t count;
        uint64_t not_finite; /* NaNs and infinities, which the other fields leave out */
        float min;
        float max;
        double sum;
    } reals;
    struct distinct distinct;
};

struct stats {
    uint64_t files;
    uint64_t bytes;
    uint64_t records;
    uint64_t snapshots; /* of those */
    uint64_t steps;
    uint64_t overlap_steps; /* of those; the features' figures leave them out */
    bool has_overlap;       /* some record states it, if only as 0 */
    struct summary lengths;
    uint64_t histogram[STATS_BUCKETS];
    struct intern_table context; /* of struct feature_stats */
    struct intern_table lists;
    uint64_t left_out; /* how often a feature was skipped, being beyond the limits */
};

void stats_init(struct stats *stats);
void stats_release(struct stats *stats);
void stats_add(struct stats *stats, const struct example *example);
