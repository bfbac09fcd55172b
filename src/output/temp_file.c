#include "output/temp_file.h"

#include <inttypes.h>

#include "util/alloc.h"
#include "util/checksum.h"

/* Bounds the packer's buffer, however large a record is. */
#define PIECE_MAX (MIB + 32 * KIB)

struct desk *desk_new(void)
{
    struct desk *desk = alloc_zeroed(1, sizeof *desk);
    desk->packer = packer_new();
    return desk;
}

void desk_free(struct desk *desk)
{
    packer_free(desk->packer);
    staging_release(&desk->staging);
    free(desk);
}

void draft_free(struct draft *draft)
{
    list_remove(&draft->link);
    file_close(&draft->file);
    buffer_free(&draft->unwritten);
    buffer_free(&draft->sizes);
    free(draft->stream);
    free(draft->stem);
    free(draft->name);
    free(draft);
}

struct path draft_path(const struct draft *draft, const char *folder)
{
    return path_format("%s/%" PRIu64, folder, draft->number);
}

struct path draft_final_path(const struct draft *draft, const char *output_dir)
{
    return path_format("%s/%s", output_dir, draft->name);
}

bool draft_create(struct draft *draft, const char *folder, struct error *error)
{
    return file_open(&draft->file, draft_path(draft, folder).text, DISK_CREATE, error);
}

static bool is_lost(const struct draft *draft, const char *path, const char *how,
                    struct error *error)
{
    return error_of_kind(error, ERROR_DAMAGE,
                         "%s is %s, and held %" PRIu64 " unpublished records of stream %s", path,
                         how, draft->records, draft->stream);
}

bool draft_reopen(struct draft *draft, const char *folder, struct error *error)
{
    struct path path = draft_path(draft, folder);
    uint64_t size;
    if (!file_open(&draft->file, path.text, DISK_UPDATE, error))
        return error_is_missing_file(error) && is_lost(draft, path.text, "missing", error);
    draft->is_unchecked = true;
    return file_size(&draft->file, &size, error) &&
           (size >= draft->size || is_lost(draft, path.text, "cut short", error)) &&
           file_truncate(&draft->file, draft->size, error) &&
           spool_resume(&draft->spool, &draft->file, draft->size, error);
}

bool draft_check(const struct draft *draft, struct error *error)
{
    struct buffer piece = {0};
    uint32_t crc = 0;
    bool is_read = true;
    for (uint64_t at = 0; is_read && at < draft->size; at += PIECE_MAX) {
        piece.size = 0;
        is_read = file_read(&draft->file, at, LESSER(draft->size - at, PIECE_MAX), &piece, error);
        crc = checksum_add(crc, buffer_slice(&piece));
    }
    buffer_free(&piece);
    return is_read && (crc == draft->crc || is_lost(draft, draft->file.path, "damaged", error));
}

static bool append(struct draft *draft, struct desk *desk, struct slice bytes, struct error *error)
{
    if (!spool_add(&draft->spool, &draft->file, &desk->staging, bytes, error))
        return false;
    draft->size += bytes.size;
    draft->crc = checksum_add(draft->crc, bytes);
    draft->is_unsynced = true;
    ++*desk->progress;
    return true;
}

bool draft_write(struct draft *draft, struct desk *desk, struct error *error)
{
    struct buffer *unwritten = &draft->unwritten;
    for (size_t at = 0; at < unwritten->size; at += PIECE_MAX) {
        struct slice piece =
            slice_of(unwritten->data + at, LESSER(unwritten->size - at, PIECE_MAX));
        if (!append(draft, desk, packer_pack(desk->packer, &draft->packing, piece), error))
            return false;
    }
    buffer_reset(unwritten, 2 * PIECE_MAX);
    return true;
}

bool draft_sync(struct draft *draft, struct desk *desk, struct error *error)
{
    if (!draft_write(draft, desk, error) ||
        (draft->is_unsynced &&
         !(spool_flush(&draft->spool, &draft->file, error) && file_sync(&draft->file, error))))
        return false;
    draft->is_unsynced = false;
    ++*desk->progress;
    return true;
}

bool draft_seal(struct draft *draft, struct desk *desk, const char *name, struct error *error)
{
    if ((draft->is_unchecked && !draft_check(draft, error)) || !draft_write(draft, desk, error) ||
        !append(draft, desk, packer_finish(desk->packer, &draft->packing), error) ||
        !draft_sync(draft, desk, error))
        return false;
    draft->name = alloc_text(name);
    file_close(&draft->file);
    buffer_free(&draft->unwritten);
    return true;
}
