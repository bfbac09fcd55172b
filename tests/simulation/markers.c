#include "markers.h"

#include "util/files.h"

void markers_release(struct markers *markers)
{
    for (size_t i = 0; i < markers->days.count; i++)
        buffer_free(&markers->days.items[i].marker);
    free(markers->days.items);
}

static char stream_of(const char *path)
{
    return path[0] == '_' ? strchr(path, '/')[1] : path[0];
}

static struct seen_day *find_day(struct markers *markers, char stream, int64_t day)
{
    for (size_t i = 0; i < markers->days.count; i++)
        if (markers->days.items[i].stream == stream && markers->days.items[i].day == day)
            return &markers->days.items[i];
    ARRAY_ADD(markers->days, (struct seen_day){stream, .day = day});
    return &markers->days.items[markers->days.count - 1];
}

void markers_see_file(struct markers *markers, const struct listing *listing)
{
    struct seen_day *seen = find_day(markers, stream_of(listing->path), day_of_path(listing->path));
    EXPECT(!seen->is_checked, "%s came after its day's marker", listing->path);
    if (listing->path[0] == '_' && !is_served(listing->path))
        return;
    struct file_counts *counts = is_served(listing->path) ? &seen->served : &seen->records;
    counts->files++;
    counts->records += listing->records;
    counts->steps += listing->steps;
}

void markers_see_marker(struct markers *markers, const char *path, struct slice bytes)
{
    buffer_add_slice(&find_day(markers, stream_of(path), day_of_path(path))->marker, bytes);
}

/* The manifests' lines that name a file of this day. */
static size_t count_lines(char *const *lines, size_t count, const struct seen_day *seen)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += stream_of(lines[i]) == seen->stream && day_of_path(lines[i]) == seen->day;
    return found;
}

static struct path print_counts(struct file_counts counts)
{
    return path_format("\"files\": %" PRIu64 ", \"records\": %" PRIu64 ", \"steps\": %" PRIu64,
                       counts.files, counts.records, counts.steps);
}

void markers_check_new(struct markers *markers, const struct catalog *catalog)
{
    for (size_t i = 0; i < markers->days.count; i++) {
        struct seen_day *seen = &markers->days.items[i];
        if (seen->is_checked || seen->marker.size == 0)
            continue;
        struct path served = path_format(", \"served\": {%s}", print_counts(seen->served).text);
        struct path expected =
            path_format("{\"version\": 1, %s%s}\n", print_counts(seen->records).text,
                        seen->served.files > 0 ? served.text : "");
        EXPECT(slice_is(buffer_slice(&seen->marker), expected.text),
               "the marker of day %" PRId64 " says %s, but its files make %s", seen->day,
               buffer_text(&seen->marker), expected.text);
        EXPECT(count_lines(catalog->found.items, catalog->found.count, seen) ==
                   count_lines(catalog->expected.items, catalog->expected.count, seen),
               "the marker of day %" PRId64 " came before its manifests", seen->day);
        seen->is_checked = true;
        figures.markers++;
        figures.markers_of_empty_days += seen->records.files == 0;
        figures.markers_with_snapshots += seen->served.files > 0;
    }
}

bool markers_cover(const struct scenario *scenario, const struct volume *volume, const char *path)
{
    const char *day = strstr(path, "/dt=");
    const struct inode *folder =
        day ? volume_find(volume, path_format("%s/_meta/%c/done%.14s", scenario->output_dir,
                                              stream_of(path), day)
                                      .text)
            : NULL;
    return folder && folder->cached.count > 0;
}

void markers_check_all(struct markers *markers, const struct scenario *scenario, int64_t first,
                       int64_t today)
{
    for (size_t i = 0; i < scenario->stream_count; i++)
        for (int64_t day = MAX(first, today - DAYS_CATCH_UP); day < today; day++)
            find_day(markers, scenario->streams[i].name[0], day);
    for (size_t i = 0; i < markers->days.count; i++) {
        const struct seen_day *seen = &markers->days.items[i];
        EXPECT(seen->is_checked == (seen->day < today), "day %" PRId64 " of stream %c is %s",
               seen->day, seen->stream, seen->is_checked ? "marked too early" : "not marked");
    }
}
