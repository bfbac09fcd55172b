/* Days: which days a writer has marked as complete, and what it has published in the others.
 *
 * A day is counted from 1970, in UTC. The marked days are kept as ranges, not as one latest day,
 * since a clock that jumps a year ahead and comes back must not close the days between. Pure. */
#pragma once

#include "output/file_kind.h"
#include "util/clock.h"
#include "util/intern_table.h"
#include "util/wire.h"

/* After a stop, so many of the days that had no files are marked. */
#define DAYS_CATCH_UP 31
#define DAY_RANGES_MAX 16
#define DAY_NONE INT64_MAX

struct file_counts {
    uint64_t files;
    uint64_t records;
    uint64_t steps;
};

struct day_totals {
    struct file_counts of[COUNTED_KINDS];
};

/* Does nothing for a kind that markers do not count. */
void day_totals_count(struct day_totals *totals, enum file_kind kind, struct file_counts counts);
void day_totals_add(struct day_totals *totals, const struct day_totals *more);

/* What one stream has in a day that is not marked. */
struct open_day {
    char *stream;
    int64_t day;
    struct day_totals totals;
};

/* Start from DAYS_EMPTY. */
struct days {
    int64_t first; /* the first on which the writer ran */
    struct day_range {
        int64_t first;
        int64_t last;
    } marked[DAY_RANGES_MAX + 1]; /* in order, with days between them */
    size_t range_count;
    struct open_day *open;
    size_t open_count;
    struct intern_table places; /* by day and stream, the index in `open` plus 1 */
    int64_t earliest_open;      /* the least day in `open`, or DAY_NONE */
};

#define DAYS_EMPTY                                                                                 \
    ((struct days){                                                                                \
        .first = DAY_NONE, .places.item_size = sizeof(size_t), .earliest_open = DAY_NONE})

static inline int64_t day_of_ms(int64_t wall_ms)
{
    return wall_ms / DAY_MS - (wall_ms % DAY_MS < 0);
}

/* The name of the day's folder, as in dt=2026-12-25. */
struct time_text day_folder(int64_t day);
/* Reads the dt= folder in a path. DAY_NONE if there is none. */
int64_t day_of_path(const char *path);

void days_release(struct days *days);

/* The first day from this one on that is not marked. */
int64_t days_next_open(const struct days *days, int64_t day);
/* The stream's totals for an unmarked day. Asking for them makes that day one to be marked. */
struct day_totals *days_totals(struct days *days, const char *stream, int64_t day);
void days_forget_totals(struct days *days);

/* The earliest day before `today` that is to be marked, or DAY_NONE. */
int64_t days_find_due(const struct days *days, int64_t today);
/* Drops its totals too. */
void days_mark(struct days *days, int64_t day);

/* As parts of stored formats (supplement.h, erased.h). The caller checks `from->failed`. */
void day_totals_save(const struct day_totals *totals, struct buffer *to);
void day_totals_load(struct day_totals *totals, struct cursor *from);
void days_save(const struct days *days, struct buffer *to);
void days_load(struct days *days, struct cursor *from);
