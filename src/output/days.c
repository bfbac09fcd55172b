#include "output/days.h"

#include <stdio.h>

#include "schema/calendar.h"
#include "schema/timestamp.h"
#include "util/alloc.h"

void day_totals_count(struct day_totals *totals, enum file_kind kind, struct file_counts counts)
{
    if (kind >= COUNTED_KINDS)
        return;
    totals->of[kind].files += counts.files;
    totals->of[kind].records += counts.records;
    totals->of[kind].steps += counts.steps;
}

void day_totals_add(struct day_totals *totals, const struct day_totals *more)
{
    for (enum file_kind kind = 0; kind < COUNTED_KINDS; kind++)
        day_totals_count(totals, kind, more->of[kind]);
}

struct time_text day_folder(int64_t day)
{
    struct time_text name;
    snprintf(name.text, sizeof name.text, "dt=%.10s", clock_format(day * DAY_MS).text);
    return name;
}

int64_t day_of_path(const char *path)
{
    const char *folder = strstr(path, "/dt=");
    size_t size = strlen("2026-12-25");
    int64_t time_us;
    if (!folder || strlen(folder += strlen("/dt=")) < size ||
        !timestamp_parse_iso(slice_of(folder, size), &time_us))
        return DAY_NONE;
    return time_us / CALENDAR_DAY_US;
}

/* The item of `places`, which is 0 if the stream has no totals for the day. */
static size_t *find_place(struct days *days, const char *stream, int64_t day)
{
    struct buffer key = {0};
    buffer_add(&key, &day, sizeof day);
    buffer_add_text(&key, stream);
    size_t *place = intern_table_add(&days->places, buffer_slice(&key));
    buffer_free(&key);
    return place;
}

static void note_place(struct days *days, size_t index)
{
    const struct open_day *open = &days->open[index];
    *find_place(days, open->stream, open->day) = index + 1;
    days->earliest_open = MIN(days->earliest_open, open->day);
}

/* For when items have left `open`. */
static void note_places_again(struct days *days)
{
    intern_table_release(&days->places);
    days->earliest_open = DAY_NONE;
    for (size_t i = 0; i < days->open_count; i++)
        note_place(days, i);
}

void days_forget_totals(struct days *days)
{
    for (size_t i = 0; i < days->open_count; i++)
        free(days->open[i].stream);
    days->open_count = 0;
    note_places_again(days);
}

void days_release(struct days *days)
{
    days_forget_totals(days);
    free(days->open);
    *days = DAYS_EMPTY;
}

int64_t days_next_open(const struct days *days, int64_t day)
{
    for (size_t i = 0; i < days->range_count; i++)
        if (days->marked[i].first <= day && day <= days->marked[i].last)
            return days->marked[i].last + 1;
    return day;
}

static struct open_day *add_open_day(struct days *days, struct slice stream, int64_t day)
{
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it misses that DAYS_EMPTY clears the pointer
    days->open = alloc_resize(days->open, days->open_count + 1, sizeof *days->open);
    struct open_day *added = &days->open[days->open_count++];
    *added = (struct open_day){alloc_text_of(stream), .day = day};
    note_place(days, days->open_count - 1);
    return added;
}

struct day_totals *days_totals(struct days *days, const char *stream, int64_t day)
{
    size_t place = *find_place(days, stream, day);
    if (place > 0)
        return &days->open[place - 1].totals;
    return &add_open_day(days, slice_of_text(stream), day)->totals;
}

int64_t days_find_due(const struct days *days, int64_t today)
{
    int64_t day = days_next_open(days, MAX(days->first, today - DAYS_CATCH_UP));
    day = MIN(day, days->earliest_open);
    return day < today ? day : DAY_NONE;
}

static void join_with_next(struct days *days, size_t index)
{
    struct day_range *range = &days->marked[index];
    range->last = range[1].last;
    memmove(range + 1, range + 2, (--days->range_count - index - 1) * sizeof *range);
}

static void add_to_ranges(struct days *days, int64_t day)
{
    struct day_range *ranges = days->marked;
    size_t at = 0;
    while (at < days->range_count && ranges[at].first < day)
        at++;
    memmove(ranges + at + 1, ranges + at, (days->range_count++ - at) * sizeof *ranges);
    ranges[at] = (struct day_range){day, day};
    for (size_t i = days->range_count - 1; i-- > 0;)
        if (ranges[i].last + 1 == ranges[i + 1].first)
            join_with_next(days, i);
    /* The oldest gap is given up, and its days count as marked. */
    if (days->range_count > DAY_RANGES_MAX)
        join_with_next(days, 0);
}

void days_mark(struct days *days, int64_t day)
{
    if (days_next_open(days, day) == day)
        add_to_ranges(days, day);
    size_t kept = 0;
    for (size_t i = 0; i < days->open_count; i++) {
        if (days->open[i].day == day)
            free(days->open[i].stream);
        else
            days->open[kept++] = days->open[i];
    }
    days->open_count = kept;
    note_places_again(days);
}

void day_totals_save(const struct day_totals *totals, struct buffer *to)
{
    for (enum file_kind kind = 0; kind < COUNTED_KINDS; kind++) {
        buffer_add_varint(to, totals->of[kind].files);
        buffer_add_varint(to, totals->of[kind].records);
        buffer_add_varint(to, totals->of[kind].steps);
    }
}

void day_totals_load(struct day_totals *totals, struct cursor *from)
{
    for (enum file_kind kind = 0; kind < COUNTED_KINDS; kind++) {
        totals->of[kind].files = cursor_varint(from);
        totals->of[kind].records = cursor_varint(from);
        totals->of[kind].steps = cursor_varint(from);
    }
}

void days_save(const struct days *days, struct buffer *to)
{
    buffer_add_varint(to, (uint64_t)days->first);
    buffer_add_varint(to, days->range_count);
    for (size_t i = 0; i < days->range_count; i++) {
        buffer_add_varint(to, (uint64_t)days->marked[i].first);
        buffer_add_varint(to, (uint64_t)days->marked[i].last);
    }
    buffer_add_varint(to, days->open_count);
    for (size_t i = 0; i < days->open_count; i++) {
        const struct open_day *each = &days->open[i];
        buffer_add_sized(to, slice_of_text(each->stream));
        buffer_add_varint(to, (uint64_t)each->day);
        day_totals_save(&each->totals, to);
    }
}

void days_load(struct days *days, struct cursor *from)
{
    days_release(days);
    days->first = (int64_t)cursor_varint(from);
    uint64_t range_count = cursor_varint(from);
    if (range_count > DAY_RANGES_MAX)
        cursor_fail(from);
    for (; !from->failed && days->range_count < range_count; days->range_count++) {
        days->marked[days->range_count].first = (int64_t)cursor_varint(from);
        days->marked[days->range_count].last = (int64_t)cursor_varint(from);
    }
    for (uint64_t left = cursor_varint(from); !from->failed && left > 0; left--) {
        struct slice stream = cursor_sized(from);
        struct open_day *added = add_open_day(days, stream, (int64_t)cursor_varint(from));
        day_totals_load(&added->totals, from);
    }
}
