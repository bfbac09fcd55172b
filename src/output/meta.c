#include "output/meta.h"

#include <inttypes.h>

#include "record/framing.h"
#include "util/text.h"
#include "util/wire.h"

#define SCAN_BYTES (256 * KIB)

static struct temp_file *begin(struct meta_target target, const char *stream, struct error *error)
{
    struct temp_file *temp = ledger_add_file(target.ledger, stream);
    return temp_file_create(temp, target.folder, error) ? temp : NULL;
}

static bool add_line(struct meta_target target, struct temp_file *index, uint64_t *offset,
                     uint64_t size, struct error *error)
{
    uint8_t line[48];
    uint8_t *end = text_put_number(line, *offset);
    *end++ = ' ';
    end = text_put_number(end, size);
    *end++ = '\n';
    buffer_add_slice(&index->unwritten, slice_between(line, end));
    *offset += size;
    return index->unwritten.size < SCAN_BYTES || temp_file_write(index, target.file_writer, error);
}

static bool index_from_memory(struct meta_target target, struct temp_file *index,
                              struct slice sizes, struct error *error)
{
    uint64_t offset = 0;
    for (struct cursor from = cursor_of(sizes); cursor_left(&from) > 0;)
        if (!add_line(target, index, &offset, cursor_varint(&from), error))
            return false;
    return true;
}

static bool index_from_file(struct meta_target target, struct temp_file *index,
                            const struct temp_file *temp, struct error *error)
{
    struct file file;
    struct buffer window = {0};
    bool done = file_open(&file, temp_file_path(temp, target.folder).text, DISK_READ, error);
    for (uint64_t offset = 0; done && offset < temp->size;) {
        uint64_t start = offset;
        window.size = 0;
        done = file_read(&file, start, SCAN_BYTES, &window, error) &&
               (window.size >= FRAMING_HEADER_SIZE ||
                error_of_kind(error, ERROR_DAMAGE, "%s is cut short", file.path));
        while (done && offset + FRAMING_HEADER_SIZE <= start + window.size)
            done = add_line(target, index, &offset,
                            FRAMING_HEADER_SIZE + u64_get(window.data + (offset - start)) +
                                FRAMING_FOOTER_SIZE,
                            error);
    }
    buffer_free(&window);
    file_close(&file);
    return done;
}

bool meta_add_index(struct meta_target target, const struct temp_file *temp, struct error *error)
{
    struct temp_file *index = begin(target, temp->stream, error);
    struct path name = path_format("_meta/%s/index%s.idx", temp->stream, strrchr(temp->name, '/'));
    return index &&
           (temp->knows_sizes ? index_from_memory(target, index, buffer_slice(&temp->sizes), error)
                              : index_from_file(target, index, temp, error)) &&
           temp_file_seal(index, target.file_writer, name.text, error);
}

struct path meta_manifest_path(enum file_kind kind, const char *stream, const char *name)
{
    return path_format("_meta/%s/%s/%s.jsonl", stream, file_kind_folders(kind).manifests, name);
}

static void print_archive_listing(struct buffer *to, const struct temp_file *temp)
{
    buffer_format(to,
                  "{\"file\": \"%s\", \"events\": %" PRIu64 ", \"bytes\": %" PRIu64
                  ", \"crc32c\": %" PRIu32 "}\n",
                  temp->name, temp->records, temp->size, temp->crc);
}

static void print_listing(struct buffer *to, const struct temp_file *temp)
{
    buffer_format(to,
                  "{\"file\": \"%s\", \"records\": %" PRIu64 ", \"steps\": %" PRIu64
                  ", \"bytes\": %" PRIu64 ", \"crc32c\": %" PRIu32 ", \"schema_version\": %" PRIu64,
                  temp->name, temp->records, temp->steps, temp->size, temp->crc, temp->version);
    if (temp->has_times && temp->first_time_us <= temp->last_time_us)
        buffer_format(to, ", \"first_time\": %" PRId64 ", \"last_time\": %" PRId64,
                      temp->first_time_us, temp->last_time_us);
    buffer_add_text(to, "}\n");
}

bool meta_add_manifest(struct meta_target target, enum file_kind kind, const char *stream,
                       const char *name, struct error *error)
{
    struct temp_file *manifest = begin(target, stream, error);
    if (!manifest)
        return false;
    const struct link *files = ledger_files_of(target.ledger, slice_of_text(stream));
    LEDGER_EACH_OF (temp, files) {
        if (!temp->name || temp_file_kind(temp) != kind)
            continue;
        if (kind == FILE_ARCHIVE)
            print_archive_listing(&manifest->unwritten, temp);
        else
            print_listing(&manifest->unwritten, temp);
    }
    return temp_file_seal(manifest, target.file_writer, meta_manifest_path(kind, stream, name).text,
                          error);
}

bool meta_add_marker(struct meta_target target, struct day_place place, const struct marker *marker,
                     struct error *error)
{
    struct temp_file *temp = begin(target, place.stream, error);
    if (!temp)
        return false;
    marker_print(&temp->unwritten, marker);
    return temp_file_seal(temp, target.file_writer, marker_path(place).text, error);
}

bool meta_add_schema(struct meta_target target, const struct stream *stream, struct error *error)
{
    struct temp_file *schema = begin(target, stream->name, error);
    if (!schema)
        return false;
    buffer_add_text(&schema->unwritten, stream->source);
    struct path name =
        path_format("_meta/%s/schemas/v%" PRIu64 ".yaml", stream->name, stream->version);
    return temp_file_seal(schema, target.file_writer, name.text, error);
}
