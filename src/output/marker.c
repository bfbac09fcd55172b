#include "output/marker.h"

#include <errno.h>
#include <inttypes.h>

#include "codec/json/member.h"
#include "util/clock.h"

#define MARKER_VERSION 1

struct path marker_path(struct day_place place)
{
    return path_format("_meta/%s/done/%s/%s.json", place.stream, day_folder(place.day).text,
                       place.node);
}

static void print_counts(struct buffer *to, struct file_counts counts)
{
    buffer_format(to, "\"files\": %" PRIu64 ", \"records\": %" PRIu64 ", \"steps\": %" PRIu64,
                  counts.files, counts.records, counts.steps);
}

/* The members for one kind of file: what is left of it, and what was erased. */
static void print_kind(struct buffer *to, const struct marker *marker, enum file_kind kind)
{
    struct file_counts left = marker->published.of[kind], erased = marker->erased.of[kind];
    left.files -= MIN(left.files, erased.files);
    left.records -= MIN(left.records, erased.records);
    left.steps -= MIN(left.steps, erased.steps);
    print_counts(to, left);
    if (erased.records > 0) {
        buffer_add_text(to, ", \"erased\": {");
        print_counts(to, erased);
        buffer_add_text(to, "}");
    }
}

void marker_print(struct buffer *to, const struct marker *marker)
{
    buffer_format(to, "{\"version\": %d, ", MARKER_VERSION);
    print_kind(to, marker, FILE_RECORDS);
    if (marker->published.of[FILE_SERVED].records + marker->erased.of[FILE_SERVED].records > 0) {
        buffer_add_text(to, ", \"served\": {");
        print_kind(to, marker, FILE_SERVED);
        buffer_add_text(to, "}");
    }
    if (marker->partitions > 0)
        buffer_format(to, ", \"partitions\": %" PRIu64, marker->partitions);
    buffer_add_text(to, "}\n");
}

static bool read_counts(struct slice object, struct file_counts *counts)
{
    return json_member_count(object, "files", &counts->files) &&
           json_member_count(object, "records", &counts->records) &&
           json_member_count(object, "steps", &counts->steps);
}

static bool read_kind(struct slice object, struct marker *marker, enum file_kind kind)
{
    struct slice erased = json_member(object, "erased");
    return read_counts(object, &marker->published.of[kind]) &&
           (erased.size == 0 || read_counts(erased, &marker->erased.of[kind]));
}

static bool parse(struct slice text, const char *path, struct marker *marker, struct error *error)
{
    *marker = (struct marker){0};
    uint64_t version;
    bool has_version = json_member_count(text, "version", &version);
    if (has_version && version > MARKER_VERSION)
        return error_newer_format(error, path, (unsigned)version, MARKER_VERSION);
    struct slice served = json_member(text, "served");
    if (!has_version || !read_kind(text, marker, FILE_RECORDS) ||
        (served.size > 0 && !read_kind(served, marker, FILE_SERVED)))
        return error_of_kind(error, ERROR_DAMAGE, "%s is not a day's marker", path);
    json_member_count(text, "partitions", &marker->partitions);
    day_totals_add(&marker->published, &marker->erased);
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

static void count_lines(struct days *days, int64_t first, const char *stream, enum file_kind kind,
                        struct slice text)
{
    for (const uint8_t *end; (end = memchr(text.data, '\n', text.size));
         text = slice_between(end + 1, text.data + text.size)) {
        struct slice line = slice_between(text.data, end);
        int64_t day =
            day_of_path(path_format("%.*s", SLICE_PRINTF(json_member(line, "file"))).text);
        if (day == DAY_NONE || day < first || days_next_open(days, day) != day)
            continue;
        struct file_counts listed = {.files = 1};
        json_member_count(line, "records", &listed.records);
        json_member_count(line, "steps", &listed.steps);
        day_totals_count(days_totals(days, stream, day), kind, listed);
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

static bool recount_kind(struct days *days, int64_t first, const char *meta, const char *stream,
                         enum file_kind kind, const char *node, struct error *error)
{
    struct path folder = path_format("%s/%s/%s", meta, stream, file_kind_folders(kind).manifests);
    struct names names;
    struct buffer text = {0};
    bool done = folder_list(folder.text, &names, error) || error->code == ENOTDIR;
    for (size_t i = 0; done && i < names.count; i++) {
        if (!may_list(names.items[i], node, first))
            continue;
        text.size = 0;
        done = file_load(path_format("%s/%s", folder.text, names.items[i]).text, &text, error) ||
               error_is_missing_file(error);
        count_lines(days, first, stream, kind, buffer_slice(&text));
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
        day_totals_add(&open->totals, &erased);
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
        for (enum file_kind kind = 0; done && kind < COUNTED_KINDS; kind++)
            done = recount_kind(days, first, meta.text, streams.items[i], kind, node, error);
    names_free(&streams);
    return done && add_erased(days, output_dir, node, error);
}
