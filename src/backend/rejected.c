#include "backend/rejected.h"

#include <time.h>

#include "entry/control.h"
#include "entry/line.h"
#include "schema/topic.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/files.h"
#include "util/log.h"
#include "util/text.h"

#define FILE_BYTES_MAX (16 * MIB)
#define SUFFIX ".ndjson"

struct kept_file {
    char *stream;
    char *name;
    uint64_t size;
    bool is_current; /* of this run, so its last line is whole, and not yet full */
};

struct rejected {
    char *folder;
    uint64_t configured_bytes;
    uint64_t limit_bytes; /* the limit, or less on a tight disk */
    uint64_t total_bytes;
    struct kept_file *files; /* oldest first */
    size_t count;
    int64_t named_ms; /* of the newest file; names never go back, even if the clock does */
    bool is_losing;
};

static struct path path_of(const struct rejected *rejected, const struct kept_file *file)
{
    return path_format("%s/%s/%s", rejected->folder, file->stream, file->name);
}

static struct kept_file *add_file(struct rejected *rejected, const char *stream, char *name)
{
    rejected->files = alloc_resize(rejected->files, rejected->count + 1, sizeof *rejected->files);
    rejected->files[rejected->count] = (struct kept_file){alloc_text(stream), name, 0, false};
    return &rejected->files[rejected->count++];
}

/* The time for which a file is named; 0 if seqd did not name it. */
static int64_t time_of_name_ms(const char *name)
{
    struct tm fields = {0};
    const char *fraction = strptime(name, "%Y%m%dT%H%M%S", &fields);
    if (!fraction || strspn(fraction, "0123456789") != 6 || strcmp(fraction + 6, SUFFIX) != 0)
        return 0;
    return timegm(&fields) * 1000 + strtol(fraction, NULL, 10) / 1000;
}

static struct path folder_of(const struct config *config, const char *stream)
{
    return path_format("%s/rejected/%s", config->data_dir, stream);
}

static bool list_closed(const struct config *config, const char *stream, int64_t until_ms,
                        struct names *paths, struct error *error)
{
    struct path folder = folder_of(config, stream);
    struct names names;
    bool is_listed = folder_list(folder.text, &names, error);
    for (size_t i = 0; is_listed && i < names.count; i++)
        if (time_of_name_ms(names.items[i]) <= until_ms)
            names_add(paths, path_format("%s/%s", folder.text, names.items[i]).text);
    names_free(&names);
    return is_listed;
}

bool rejected_list_closed(const struct config *config, const char *stream, int64_t until_ms,
                          struct names *paths, struct error *error)
{
    return list_closed(config, stream, until_ms, paths, error) &&
           list_closed(config, TOPIC_UNMATCHED_FOLDER, until_ms, paths, error);
}

static bool sync_folder(const struct config *config, const char *stream, struct error *error)
{
    return folder_sync(folder_of(config, stream).text, error) || error_is_missing_file(error);
}

bool rejected_sync(const struct config *config, const char *stream, struct error *error)
{
    return sync_folder(config, stream, error) && sync_folder(config, TOPIC_UNMATCHED_FOLDER, error);
}

static void find_files(struct rejected *rejected, const char *stream)
{
    struct error ignored;
    struct names names;
    folder_list(path_format("%s/%s", rejected->folder, stream).text, &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        const char *suffix = strrchr(names.items[i], '.');
        if (!suffix || strcmp(suffix, SUFFIX) != 0)
            continue;
        struct kept_file *kept = add_file(rejected, stream, alloc_text(names.items[i]));
        struct file file;
        if (file_open(&file, path_of(rejected, kept).text, DISK_READ, &ignored))
            file_size(&file, &kept->size, &ignored);
        file_close(&file);
        rejected->total_bytes += kept->size;
        rejected->named_ms = MAX(rejected->named_ms, time_of_name_ms(kept->name));
    }
    names_free(&names);
}

static int compare_files(const void *a, const void *b)
{
    return strcmp(((const struct kept_file *)a)->name, ((const struct kept_file *)b)->name);
}

static void make_room(struct rejected *rejected, uint64_t size)
{
    while (rejected->count > 0 && rejected->total_bytes + size > rejected->limit_bytes) {
        struct error ignored;
        struct kept_file *oldest = rejected->files;
        file_remove(path_of(rejected, oldest).text, &ignored);
        rejected->total_bytes -= oldest->size;
        free(oldest->stream);
        free(oldest->name);
        memmove(oldest, oldest + 1, --rejected->count * sizeof *oldest);
    }
}

struct rejected *rejected_open(const struct config *config)
{
    struct rejected *rejected = alloc_zeroed(1, sizeof *rejected);
    rejected->folder = alloc_format("%s/rejected", config->data_dir);
    rejected->configured_bytes = rejected->limit_bytes = config->limits.rejected_bytes;
    struct error ignored;
    struct names streams;
    folder_list(rejected->folder, &streams, &ignored);
    for (size_t i = 0; i < streams.count; i++)
        find_files(rejected, streams.items[i]);
    names_free(&streams);
    if (rejected->count > 1)
        qsort(rejected->files, rejected->count, sizeof *rejected->files, compare_files);
    make_room(rejected, 0);
    return rejected;
}

void rejected_close(struct rejected *rejected)
{
    if (!rejected)
        return;
    for (size_t i = 0; i < rejected->count; i++) {
        free(rejected->files[i].stream);
        free(rejected->files[i].name);
    }
    free(rejected->files);
    free(rejected->folder);
    free(rejected);
}

void rejected_fit(struct rejected *rejected, uint64_t spare_bytes)
{
    uint64_t fair_bytes = MAX(rejected->total_bytes, (rejected->total_bytes + spare_bytes) / 2);
    rejected->limit_bytes = MIN(rejected->configured_bytes, fair_bytes);
}

static struct kept_file *current_file(struct rejected *rejected, const char *stream,
                                      int64_t wall_ms)
{
    for (size_t i = rejected->count; i-- > 0;)
        if (rejected->files[i].is_current && strcmp(rejected->files[i].stream, stream) == 0)
            return &rejected->files[i];
    rejected->named_ms = MAX(rejected->named_ms + 1, wall_ms);
    struct kept_file *file =
        add_file(rejected, stream,
                 alloc_format("%s" SUFFIX, clock_format_compact(rejected->named_ms * 1000).text));
    file->is_current = true;
    return file;
}

static bool append(struct rejected *rejected, struct kept_file *kept, struct slice lines,
                   struct error *error)
{
    struct path path = path_of(rejected, kept);
    struct file file;
    if (!file_open(&file, path.text, DISK_UPDATE, error) &&
        !(error_is_missing_file(error) && folder_make(path_parent(path.text).text, error) &&
          file_open(&file, path.text, DISK_CREATE, error)))
        return false;

    uint64_t size;
    bool is_measured = file_size(&file, &size, error);
    bool is_written = is_measured && file_write(&file, size, lines, error);
    if (is_written) {
        rejected->total_bytes += size + lines.size - kept->size;
        kept->size = size + lines.size;
        kept->is_current = kept->size < MIN(rejected->limit_bytes / 8, FILE_BYTES_MAX);
    } else if (is_measured) {
        disk_truncate(file.descriptor, size);
    }
    file_close(&file);
    return is_written;
}

/* Returns how many of the lines could not be kept, with the reason. */
static size_t add_lines(struct rejected *rejected, const char *stream, struct slice lines,
                        int64_t wall_ms, struct error *error)
{
    const uint8_t *last_end = memrchr(lines.data, '\n', MIN(lines.size, rejected->limit_bytes));
    struct slice kept = slice_between(lines.data, last_end ? last_end + 1 : lines.data);
    make_room(rejected, kept.size);
    if (kept.size > 0 && !append(rejected, current_file(rejected, stream, wall_ms), kept, error))
        return text_count_line_breaks(lines);
    if (kept.size < lines.size)
        error_set(error, "they are larger than %s",
                  rejected->limit_bytes < rejected->configured_bytes ? "the disk can spare"
                                                                     : "limits.rejected");
    return text_count_line_breaks(slice_of(lines.data + kept.size, lines.size - kept.size));
}

/* `seqd erase` is about to replace the stream's files, and a line appended meanwhile would be lost.
 */
static void close_files(struct rejected *rejected, struct submission *erase)
{
    for (size_t i = 0; i < rejected->count; i++)
        if (strcmp(rejected->files[i].stream, erase->stream) == 0 ||
            strcmp(rejected->files[i].stream, TOPIC_UNMATCHED_FOLDER) == 0)
            rejected->files[i].is_current = false;
    erase->rejected_until_ms = rejected->named_ms = MAX(rejected->named_ms, clock_wall_us() / 1000);
}

void rejected_keep(struct rejected *rejected, struct submission *submission,
                   struct metrics *metrics)
{
    if (entry_is_erase(buffer_slice(&submission->entry)))
        close_files(rejected, submission);
    /* A request that is refused will come again, and bring its bad events with it. */
    bool is_final = submission->outcome == OUTCOME_STORED || submission->entry.size == 0;
    if (submission->rejected_lines.size == 0 || !is_final)
        return;
    lines_set_order(&submission->rejected_lines, submission->order);
    struct error error;
    size_t lost = add_lines(rejected, submission->stream, buffer_slice(&submission->rejected_lines),
                            clock_wall_us() / 1000, &error);
    if (lost > 0)
        metrics_of_stream(metrics, submission->stream)->rejected_unkept += lost;
    if (lost > 0 && !rejected->is_losing)
        log_message(LEVEL_WARNING, "rejected events are not being kept: %s", error.message);
    rejected->is_losing = lost > 0;
}
