/* The markers: what the consumer has been told of each day, against the files that it has seen.
 *
 * A marker must come after all of its day's files and their manifests, count them, and be followed
 * by no other file of that day. In the end each day that is over has one. */
#pragma once

#include "catalog.h"
#include "output/days.h"

struct seen_day {
    char stream;
    int64_t day;
    struct file_counts records;
    struct file_counts served;
    struct buffer marker; /* empty until one is seen */
    bool is_checked;      /* the visit that found the marker is over */
};

struct markers {
    ARRAY(struct seen_day) days;
};

void markers_release(struct markers *markers);

/* A file of records, of snapshots or of the archive, or a marker, seen for the first time. */
void markers_see_file(struct markers *markers, const struct listing *listing);
void markers_see_marker(struct markers *markers, const char *path, struct slice bytes);
/* Call it after each visit, which sees files in no order. */
void markers_check_new(struct markers *markers, const struct catalog *catalog);
/* Whether the day of this file has a marker that can be seen now. */
bool markers_cover(const struct scenario *scenario, const struct volume *volume, const char *path);

/* The server first ran on day `first`, and has now marked the days before `today`. */
void markers_check_all(struct markers *markers, const struct scenario *scenario, int64_t first,
                       int64_t today);
