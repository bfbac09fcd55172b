#include "tools/inspect/verify.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "codec/json/scan.h"
#include "record/iterator.h"
#include "tools/inspect/overlap.h"
#include "util/text.h"

static bool check_alignment(const struct example *example, struct error *error)
{
    const struct column *lists = example->lists.items;
    for (size_t i = 1; i < example->lists.count; i++)
        if (lists[i].count != lists[0].count)
            return error_set(error, "the feature lists differ in length: %s has %zu and %s has %zu",
                             text_excerpt(lists[0].name).text, lists[0].count,
                             text_excerpt(lists[i].name).text, lists[i].count);
    if (!columns_find(&example->context, slice_of_text("seqd_length")))
        return true;
    int64_t stated;
    if (!example_find_int64(example, "seqd_length", &stated) || stated < 0)
        return error_set(error, "seqd_length is not a number of steps");
    if (example->lists.count > 0 && (uint64_t)stated != lists[0].count)
        return error_set(error, "seqd_length is %" PRId64 ", but the length of %s is %zu", stated,
                         text_excerpt(lists[0].name).text, lists[0].count);
    return true;
}

static bool check_version(const struct example *example, uint64_t listed, struct error *error)
{
    int64_t version;
    if (example_find_int64(example, "seqd_schema_version", &version) && (uint64_t)version == listed)
        return true;
    return error_set(error, "it is not of schema version %" PRIu64 ", which the manifest lists",
                     listed);
}

static bool check_example(const struct example *example, const struct listing *listing,
                          struct verify_counts *counts, struct error *error)
{
    if (listing && counts->records == listing->records)
        return error_set(error, "the manifest lists only %" PRIu64 " records", listing->records);
    if (!check_alignment(example, error) || !overlap_check(example, error) ||
        (listing && !check_version(example, listing->schema_version, error)))
        return false;
    uint64_t length;
    example_length(example, &length);
    counts->records++;
    counts->snapshots += example_is_snapshot(example);
    counts->steps += length;
    counts->overlap_steps += overlap_steps(example);
    return true;
}

static bool check_total(const char *what, uint64_t found, uint64_t listed, struct error *error)
{
    return found == listed ||
           error_set(error, "its %s is %" PRIu64 ", but the manifest lists %" PRIu64, what, found,
                     listed);
}

static bool check_listing(const char *path, const struct listing *listing,
                          const struct verify_counts *counts, const struct reader_totals *totals,
                          struct error *error)
{
    return (check_total("number of steps", counts->steps, listing->steps, error) &&
            check_total("size in bytes", totals->bytes, listing->bytes, error) &&
            check_total("crc32c", totals->crc, listing->crc32c, error)) ||
           error_prefix(error, "%s", path);
}

bool verify_file(char *path, const struct listing *listing, struct verify_counts *counts,
                 struct error *error)
{
    *counts = (struct verify_counts){0};
    struct iterator records = {.files = &(struct names){&path, 1}};
    while (iterator_next(&records, error))
        if (!check_example(&records.example, listing, counts, error))
            iterator_fail(&records, error);
    if (records.has_failed ||
        (listing && !reader_check_count(records.reader, listing->records, error))) {
        iterator_close(&records);
        return false;
    }
    struct reader_totals totals = reader_totals(records.reader);
    iterator_close(&records);
    counts->gzip_members = totals.gzip_members;
    return !listing || check_listing(path, listing, counts, &totals, error);
}

bool verify_is_archive(const char *path)
{
    return fnmatch("*.ndjson.zst", path, 0) == 0;
}

static bool check_line(struct slice line, struct error *error)
{
    const uint8_t *last = line.data + line.size - 1;
    if (*last != '\n')
        return error_set(error, "the file is cut short within this line");
    return (line.data[0] == '{' && json_scan_value(line.data, last) == last) ||
           error_set(error, "it is not one JSON object");
}

bool verify_archive_file(const char *path, const struct listing *listing,
                         struct verify_counts *counts, struct error *error)
{
    *counts = (struct verify_counts){0};
    struct reader *reader = reader_open(path, error);
    if (!reader)
        return false;
    struct record line;
    enum read_result result;
    while ((result = reader_next_line(reader, &line, error)) == READ_RECORD &&
           (check_line(line.message, error) || reader_locate_error(reader, error)))
        counts->records++;
    struct reader_totals totals = reader_totals(reader);
    reader_close(reader);
    if (result != READ_END || !listing)
        return result == READ_END;
    if (!check_total("number of events", counts->records, listing->records, error))
        return error_prefix(error, "%s", path);
    return check_listing(path, listing, counts, &totals, error);
}
