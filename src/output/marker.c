#include "output/marker.h"

#include <errno.h>
#include <inttypes.h>

#include "codec/json/member.h"
#include "util/clock.h"

#define MARKER_VERSION 1

struct path marker_path(struct day_place place)
{
    return path_format("_meta/%s/done/dt=%.10s/%s.json", place.stream,
                       clock_format(place.day * DAY_MS).text, place.node);
}

static void print_totals(struct buffer *to, struct day_totals totals)
{
    buffer_format(to, "\"files\": %" PRIu64 ", \"records\": %" PRIu64 ", \"steps\": %" PRIu64,
                  totals.files, totals.records, totals.steps);
}

void marker_print(struct buffer *to, const struct marker *marker)
{
    struct day_totals left = marker->published, erased = marker->erased;
    left.files -= MIN(left.files, erased.files);
    left.records -= MIN(left.records, erased.records);
    left.steps -= MIN(left.steps, erased.steps);
    buffer_format(to, "{\"version\": %d, ", MARKER_VERSION);
    print_totals(to, left);
    if (marker->partitions > 0)
        buffer_format(to, ", \"partitions\": %" PRIu64, marker->partitions);
    if (erased.records > 0) {
        buffer_add_text(to, ", \"erased\": {");
        print_totals(to, erased);
        buffer_add_text(to, "}");
    }
    buffer_add_text(to, "}\n");
}

static bool read_totals(struct slice object, struct day_totals *totals)
{
    return json_member_count(object, "files", &totals->files) &&
           json_member_count(object, "records", &totals->records) &&
           json_member_count(object, "steps", &totals->steps);
}

static bool parse(struct slice text, const char *path, struct marker *marker, struct error *error)
{
    *marker = (struct marker){0};
    uint64_t version;
    bool has_version = json_member_count(text, "version", &version);
    if (has_version && version > MARKER_VERSION)
        return error_newer_format(error, path, (unsigned)version, MARKER_VERSION);
    struct day_totals left;
    struct slice erased = json_member(text, "erased");
    if (!has_version || !read_totals(text, &left) ||
        (erased.size > 0 && !read_totals(erased, &marker->erased)))
        return error_of_kind(error, ERROR_DAMAGE, "%s is not a day's marker", path);
    json_member_count(text, "partitions", &marker->partitions);
    marker->published = day_totals_add(left, marker->erased);
    return true;
}

bool marker_load(const char *output_dir, struct day_place place, struct marker *marker,
                 struct error *error)
{
    struct path path = path_format("%s/%s", output_dir, marker_path(place).text);
    struct buffer text = {0};
    bool done =
        file_load(path.text, &text, error) && parse(buffer_slice(&text), path.text, marker, error);
    buffer_free(&text);
    return done;
}

static void count_lines(struct days *days, int64_t first, const char *stream, struct slice text)
{
    for (const uint8_t *end; (end = memchr(text.data, '\n', text.size));
         text = slice_between(end + 1, text.data + text.size)) {
        struct slice line = slice_between(text.data, end);
        int64_t day =
            day_of_path(path_format("%.*s", SLICE_PRINTF(json_member(line, "file"))).text);
        if (day == DAY_NONE || day < first || days_next_open(days, day) != day)
            continue;
        struct day_totals listed = {.files = 1}, *totals = days_totals(days, stream, day);
        json_member_count(line, "records", &listed.records);
        json_member_count(line, "steps", &listed.steps);
        *totals = day_totals_add(*totals, listed);
    }
}

/* A server's manifest is named <node>-<day>T<time>, for when it was written. An import's has no T.
 */
static bool may_list(const char *name, const char *node, int64_t first)
{
    struct path earliest =
        path_format("%s-%.9s", node, clock_format_compact(first * DAY_MS * 1000).text);
    size_t size = strlen(earliest.text);
    return strlen(name) > size && strncmp(name, earliest.text, strlen(node) + 1) == 0 &&
           name[size - 1] == 'T' && strcmp(name, earliest.text) >= 0;
}

static bool recount_stream(struct days *days, int64_t first, const char *meta, const char *stream,
                           const char *node, struct error *error)
{
    struct path folder = path_format("%s/%s/manifest", meta, stream);
    struct names names;
    struct buffer text = {0};
    bool done = folder_list(folder.text, &names, error) || error->code == ENOTDIR;
    for (size_t i = 0; done && i < names.count; i++) {
        if (!may_list(names.items[i], node, first))
            continue;
        text.size = 0;
        done = file_load(path_format("%s/%s", folder.text, names.items[i]).text, &text, error) ||
               error_is_missing_file(error);
        count_lines(days, first, stream, buffer_slice(&text));
    }
    buffer_free(&text);
    names_free(&names);
    return done;
}

/* A manifest already lacks what was erased, which the marker will take off again. */
static bool add_erased(struct days *days, const char *output_dir, const char *node,
                       struct error *error)
{
    for (size_t i = 0; i < days->open_count; i++) {
        struct open_day *open = &days->open[i];
        struct day_totals erased;
        if (!erased_load(output_dir, (struct day_place){open->stream, open->day, node}, &erased,
                         error))
            return false;
        open->totals = day_totals_add(open->totals, erased);
    }
    return true;
}

bool marker_recount(struct days *days, int64_t first, const char *output_dir, const char *node,
                    struct error *error)
{
    days_forget_totals(days);
    struct path meta = path_format("%s/_meta", output_dir);
    struct names streams;
    bool done = folder_list(meta.text, &streams, error);
    for (size_t i = 0; done && i < streams.count; i++)
        done = recount_stream(days, first, meta.text, streams.items[i], node, error);
    names_free(&streams);
    return done && add_erased(days, output_dir, node, error);
}
