#include "consumer.h"

#include <xxhash.h>

#include "record/framing.h"
#include "util/decompress.h"
#include "util/files.h"
#include "util/wire.h"

void record_release(struct record *record)
{
    example_release(&record->example);
    buffer_free(&record->message);
}

void consumer_release(struct consumer *consumer)
{
    for (size_t i = 0; i < consumer->files.count; i++)
        free(consumer->files.items[i].path);
    ARRAY_EACH (record, consumer->records)
        record_release(record);
    ARRAY_EACH (record, consumer->snapshots)
        record_release(record);
    free(consumer->snapshots.items);
    free(consumer->files.items);
    free(consumer->records.items);
    free(consumer->archive.lines.items);
    markers_release(&consumer->markers);
    catalog_release(&consumer->catalog);
}

static void unpack(const char *path, enum compression_format compression_format, struct slice bytes,
                   struct buffer *to)
{
    const size_t room = 16 * KIB;
    struct error error;
    struct decompressor *decompressor = decompressor_new(compression_format, 8 * MIB);
    struct slice left = bytes;
    size_t before;
    do {
        before = to->size;
        EXPECT(decompressor_run(decompressor, &left, to, room, &error), "%s: %s", path,
               error.message);
    } while (to->size - before == room);
    EXPECT(decompressor_finish(decompressor, &error), "%s: %s", path, error.message);
    decompressor_free(decompressor);
    /* A gzip member ends with the size of its own data. */
    EXPECT(compression_format != COMPRESSED_GZIP ||
               u32_get(bytes.data + bytes.size - 4) == to->size,
           "%s has several gzip members", path);
}

static struct slice take_checked(const char *path, struct cursor *from, uint64_t size)
{
    struct slice bytes = cursor_bytes(from, size);
    struct slice checksum = cursor_bytes(from, 4);
    EXPECT(!from->failed && u32_get(checksum.data) == framing_checksum(bytes),
           "%s is cut short or damaged", path);
    return bytes;
}

static void read_records(struct consumer *consumer, struct listing *listing, struct slice bytes)
{
    const char *path = listing->path;
    EXPECT(bytes.size > 0, "%s has no records", path);
    for (struct cursor from = cursor_of(bytes); cursor_left(&from) > 0;) {
        const uint8_t *start = from.at;
        struct slice message =
            take_checked(path, &from, u64_get(take_checked(path, &from, 8).data));
        struct record record = {.hash = XXH3_64bits(message.data, message.size),
                                .file = consumer->files.count};
        struct error error;
        buffer_add_slice(&record.message, message);
        EXPECT(example_parse(&record.example, buffer_slice(&record.message), &error), "%s: %s",
               path, error.message);
        if (is_served(path))
            ARRAY_ADD(consumer->snapshots, record);
        else
            ARRAY_ADD(consumer->records, record);
        listing_add(listing, consumer->scenario, &record.example, (uint64_t)(start - bytes.data),
                    (uint64_t)(from.at - start));
    }
}

static void read_file(struct consumer *consumer, const char *path, struct slice bytes)
{
    bool is_archive = slice_starts_with(slice_of_text(path), "_raw/");
    const char *suffix = strstr(path, is_archive ? ".ndjson.zst" : ".tfrecord");
    EXPECT(suffix && bytes.size > 0, "%s is empty or no record file", path);
    struct listing listing = {.path = path, .bytes = bytes};
    struct buffer unpacked = {0};
    if (strcmp(suffix, ".tfrecord") != 0) {
        unpack(path, strstr(suffix, ".gz") ? COMPRESSED_GZIP : COMPRESSED_ZSTD, bytes, &unpacked);
        bytes = buffer_slice(&unpacked);
    }
    if (is_archive)
        archive_read(&consumer->archive, &listing, bytes);
    else
        read_records(consumer, &listing, bytes);
    markers_see_file(&consumer->markers, &listing);
    catalog_expect(&consumer->catalog, &listing);
    figures.files++;
    buffer_free(&unpacked);
}

static struct published *look_at(struct consumer *consumer, const char *path, struct inode *inode)
{
    struct slice bytes = slice_of(inode->content.cached, inode->content.size);
    uint64_t hash = XXH3_64bits(bytes.data, bytes.size);
    inode->seen_revision = inode->content.revision;
    for (size_t i = 0; i < consumer->files.count; i++) {
        struct published *file = &consumer->files.items[i];
        if (strcmp(file->path, path) != 0)
            continue;
        EXPECT(file->hash == hash, "%s has changed", path);
        /* A schema that is gone comes back with the next record after a start. */
        EXPECT(!file->is_taken || strstr(path, "/schemas/"),
               "%s was taken away, and has been published again", path);
        return file;
    }
    if (strstr(path, "/done/"))
        markers_see_marker(&consumer->markers, path, bytes);
    else if (strncmp(path, "_meta/", strlen("_meta/")) == 0)
        catalog_find(&consumer->catalog, path, bytes);
    else
        read_file(consumer, path, bytes);
    ARRAY_ADD(consumer->files, (struct published){alloc_text(path), hash, false});
    return &consumer->files.items[consumer->files.count - 1];
}

/* A consumer that did not sync its own move could get a file twice from any writer. */
static void take(struct consumer *consumer, const char *path)
{
    struct volume *volume = &consumer->machine->volume;
    struct spot spot =
        volume_spot(volume, path_format("%s/%s", consumer->scenario->output_dir, path).text);
    trace("the consumer takes %s", path);
    volume_remove(volume, &spot);
    volume_sync_latest(volume);
}

static void visit(struct consumer *consumer, const struct inode *folder, const char *prefix,
                  uint64_t take_percent)
{
    /* Backwards, since taking a name moves the last one into its place. */
    for (size_t i = folder->cached.count; i-- > 0;) {
        struct name name = folder->cached.items[i];
        struct inode *inode = name.inode;
        bool takes = dice_percent(consumer->machine->dice, take_percent);
        if (strcmp(name.text, "_tmp") == 0 ||
            (!takes && inode->seen_revision == inode->content.revision))
            continue;
        char *path = alloc_format("%s%s%s", prefix, *prefix ? "/" : "", name.text);
        if (inode->is_folder)
            visit(consumer, inode, path, take_percent);
        else
            look_at(consumer, path, inode)->is_taken = takes;
        if (takes && inode->cached.count == 0)
            take(consumer, path);
        free(path);
    }
}

void consumer_visit(struct consumer *consumer, uint64_t take_percent)
{
    const struct inode *folder =
        volume_find(&consumer->machine->volume, consumer->scenario->output_dir);
    if (folder)
        visit(consumer, folder, "", take_percent);
    markers_check_new(&consumer->markers, &consumer->catalog);
}

void consumer_check_marked_files(const struct consumer *consumer)
{
    const struct volume *volume = &consumer->machine->volume;
    for (size_t i = 0; i < consumer->files.count; i++) {
        const struct published *file = &consumer->files.items[i];
        EXPECT(
            file->is_taken || strstr(file->path, "/done/") ||
                !markers_cover(consumer->scenario, volume, file->path) ||
                volume_find(volume,
                            path_format("%s/%s", consumer->scenario->output_dir, file->path).text),
            "the marker of %s has outlasted it", file->path);
    }
}

static void expect_no_files(const struct inode *folder)
{
    for (size_t i = 0; folder && i < folder->cached.count; i++) {
        struct name name = folder->cached.items[i];
        EXPECT(name.inode->is_folder || strstr(name.text, ".lock"),
               "the temporary file %s was left under _tmp", name.text);
        expect_no_files(name.inode);
    }
}

void consumer_finish(struct consumer *consumer)
{
    for (size_t i = 0; i < consumer->files.count; i++)
        figures.files_taken += consumer->files.items[i].is_taken;
    consumer_visit(consumer, 100);
    for (size_t i = 0; i < consumer->files.count; i++)
        EXPECT(consumer->files.items[i].is_taken, "%s was published, and is gone",
               consumer->files.items[i].path);
    catalog_check(&consumer->catalog);
    expect_no_files(volume_find(&consumer->machine->volume, consumer->scenario->output_dir));
}
