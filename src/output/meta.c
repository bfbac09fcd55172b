#include "output/meta.h"

#include <inttypes.h>

#include "record/framing.h"
#include "util/text.h"
#include "util/wire.h"

#define SCAN_BYTES (256 * KIB)

static struct draft *begin(struct meta_place place, const char *stream, struct error *error)
{
    struct draft *draft = ledger_add_draft(place.ledger, stream);
    return draft_create(draft, place.folder, error) ? draft : NULL;
}

static bool add_line(struct meta_place place, struct draft *index, uint64_t *offset, uint64_t size,
                     struct error *error)
{
    uint8_t line[48];
    uint8_t *end = text_put_number(line, *offset);
    *end++ = ' ';
    end = text_put_number(end, size);
    *end++ = '\n';
    buffer_add_slice(&index->unwritten, slice_between(line, end));
    *offset += size;
    return index->unwritten.size < SCAN_BYTES || draft_write(index, place.desk, error);
}

static bool index_from_memory(struct meta_place place, struct draft *index, struct slice sizes,
                              struct error *error)
{
    uint64_t offset = 0;
    for (struct cursor from = cursor_of(sizes); cursor_left(&from) > 0;)
        if (!add_line(place, index, &offset, cursor_varint(&from), error))
            return false;
    return true;
}

static bool index_from_file(struct meta_place place, struct draft *index, const struct draft *draft,
                            struct error *error)
{
    struct file file;
    struct buffer window = {0};
    bool done = file_open(&file, draft_path(draft, place.folder).text, DISK_READ, error);
    for (uint64_t offset = 0; done && offset < draft->size;) {
        uint64_t start = offset;
        window.size = 0;
        done = file_read(&file, start, SCAN_BYTES, &window, error) &&
               (window.size >= FRAMING_HEAD_SIZE ||
                error_of_kind(error, ERROR_DAMAGE, "%s is cut short", file.path));
        while (done && offset + FRAMING_HEAD_SIZE <= start + window.size)
            done = add_line(place, index, &offset,
                            FRAMING_HEAD_SIZE + u64_get(window.data + (offset - start)) +
                                FRAMING_TAIL_SIZE,
                            error);
    }
    buffer_free(&window);
    file_close(&file);
    return done;
}

bool meta_add_index(struct meta_place place, const struct draft *draft, struct error *error)
{
    struct draft *index = begin(place, draft->stream, error);
    struct path name =
        path_format("_meta/%s/index%s.idx", draft->stream, strrchr(draft->name, '/'));
    return index &&
           (draft->knows_sizes ? index_from_memory(place, index, buffer_slice(&draft->sizes), error)
                               : index_from_file(place, index, draft, error)) &&
           draft_seal(index, place.desk, name.text, error);
}

struct path meta_manifest_path(const char *stream, const char *name)
{
    return path_format("_meta/%s/manifest/%s.jsonl", stream, name);
}

bool meta_add_manifest(struct meta_place place, const char *stream, const char *name,
                       struct error *error)
{
    struct draft *manifest = begin(place, stream, error);
    if (!manifest)
        return false;
    LIST_EACH (link, &place.ledger->drafts) {
        const struct draft *draft = CONTAINER_OF(link, struct draft, link);
        if (draft_is_for_manifest(draft) && strcmp(draft->stream, stream) == 0)
            buffer_format(&manifest->unwritten,
                          "{\"file\": \"%s\", \"records\": %" PRIu64 ", \"steps\": %" PRIu64
                          ", \"bytes\": %" PRIu64 ", \"crc32c\": %" PRIu32
                          ", \"schema_version\": %" PRIu64 "}\n",
                          draft->name, draft->records, draft->steps, draft->size, draft->crc,
                          draft->version);
    }
    return draft_seal(manifest, place.desk, meta_manifest_path(stream, name).text, error);
}

bool meta_add_schema(struct meta_place place, const struct stream *stream, struct error *error)
{
    struct draft *schema = begin(place, stream->name, error);
    if (!schema)
        return false;
    buffer_add_text(&schema->unwritten, stream->source);
    struct path name =
        path_format("_meta/%s/schemas/v%" PRIu64 ".yaml", stream->name, stream->version);
    return draft_seal(schema, place.desk, name.text, error);
}
