#include "catalog.h"

#include <xxhash.h>

#include "util/checksum.h"
#include "util/files.h"

void catalog_release(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->expected.count; i++)
        free(catalog->expected.items[i]);
    for (size_t i = 0; i < catalog->found.count; i++)
        free(catalog->found.items[i]);
    free(catalog->expected.items);
    free(catalog->found.items);
}

static const struct values *context_of(const struct example *example, const char *name)
{
    const struct column *column = columns_find(&example->context, slice_of_text(name));
    EXPECT(column, "a record has no %s", name);
    return column->features;
}

static void check_split(const char *path, const struct rules *rules, struct slice key)
{
    bool is_eval = XXH64(key.data, key.size, 1) % 100 < rules->eval_percent;
    const char *split = rules->eval_percent == 0 ? "" : is_eval ? "eval/" : "train/";
    struct path folder = path_format("%s/%sdt=", rules->name, split);
    EXPECT(strncmp(path, folder.text, strlen(folder.text)) == 0,
           "%s has key %.*s, which belongs under %s", path, SLICE_PRINTF(key), folder.text);
    figures.records_in_splits += rules->eval_percent > 0;
}

/* The path from the stream's name on. */
static const char *skip_served(const char *path)
{
    return is_served(path) ? strchr(path, '/') + 1 : path;
}

void listing_add(struct listing *listing, const struct scenario *scenario,
                 const struct example *example, uint64_t offset, uint64_t size)
{
    uint64_t version = (uint64_t)context_of(example, "seqd_schema_version")->integers[0];
    EXPECT(listing->records == 0 || version == listing->version, "%s holds two versions",
           listing->path);
    listing->version = version;
    listing->records++;
    listing->steps += (uint64_t)context_of(example, "seqd_length")->integers[0];
    buffer_format(&listing->index, "%" PRIu64 " %" PRIu64 "\n", offset, size);
    const char *path = skip_served(listing->path);
    if (path[0] != '_')
        check_split(path, &scenario->streams[path[0] - 'a'],
                    context_of(example, "key")->strings[0]);
}

void catalog_expect(struct catalog *catalog, struct listing *listing)
{
    const char *path = listing->path;
    if (slice_starts_with(slice_of_text(path), "_raw/"))
        ARRAY_ADD(catalog->expected,
                  alloc_format("_meta/%c/raw_manifest: {\"file\": \"%s\", \"events\": %" PRIu64
                               ", \"bytes\": %zu, \"crc32c\": %" PRIu32 "}",
                               path[strlen("_raw/")], path, listing->records, listing->bytes.size,
                               checksum_add(0, listing->bytes)));
    if (skip_served(path)[0] != '_')
        ARRAY_ADD(catalog->expected,
                  alloc_format("_meta/%c/%smanifest: {\"file\": \"%s\", \"records\": %" PRIu64
                               ", \"steps\": %" PRIu64 ", \"bytes\": %zu, \"crc32c\": %" PRIu32
                               ", \"schema_version\": %" PRIu64 "}",
                               skip_served(path)[0], is_served(path) ? "served_" : "", path,
                               listing->records, listing->steps, listing->bytes.size,
                               checksum_add(0, listing->bytes), listing->version));
    if (path[0] != '_' && strcmp(strrchr(path, '.'), ".tfrecord") == 0)
        ARRAY_ADD(catalog->expected,
                  alloc_format("_meta/%c/index%s.idx: %s", path[0], strrchr(path, '/'),
                               buffer_text(&listing->index)));
    buffer_free(&listing->index);
}

static void find_lines(struct catalog *catalog, const char *path, struct slice bytes)
{
    while (bytes.size > 0) {
        const uint8_t *end = memchr(bytes.data, '\n', bytes.size);
        EXPECT(end, "%s ends within a line", path);
        ARRAY_ADD(catalog->found, alloc_format("%s: %.*s", path_parent(path).text,
                                               SLICE_PRINTF(slice_between(bytes.data, end))));
        bytes = slice_between(end + 1, bytes.data + bytes.size);
        figures.manifest_lines++;
    }
}

void catalog_find(struct catalog *catalog, const char *path, struct slice bytes)
{
    EXPECT(bytes.size > 0, "%s is empty", path);
    if (strstr(path, "manifest/")) {
        find_lines(catalog, path, bytes);
    } else if (!strstr(path, "/schemas/")) {
        ARRAY_ADD(catalog->found, alloc_format("%s: %.*s", path, SLICE_PRINTF(bytes)));
        figures.indexes++;
    }
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void catalog_check(struct catalog *catalog)
{
    ARRAY_SORT(catalog->expected, compare_lines);
    ARRAY_SORT(catalog->found, compare_lines);
    for (size_t i = 0; i < MAX(catalog->expected.count, catalog->found.count); i++) {
        const char *expected = i < catalog->expected.count ? catalog->expected.items[i] : "nothing";
        const char *found = i < catalog->found.count ? catalog->found.items[i] : "nothing";
        EXPECT(strcmp(expected, found) == 0, "expected %s, but found %s", expected, found);
    }
}
