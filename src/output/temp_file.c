#include "output/temp_file.h"

#include <inttypes.h>

#include "util/alloc.h"
#include "util/checksum.h"

/* Bounds the packer's buffer, however large a record is. */
#define PIECE_MAX (MIB + 32 * KIB)

struct file_writer *file_writer_new(void)
{
    struct file_writer *file_writer = alloc_zeroed(1, sizeof *file_writer);
    file_writer->compressor = compressor_new();
    return file_writer;
}

void file_writer_free(struct file_writer *file_writer)
{
    compressor_free(file_writer->compressor);
    staging_release(&file_writer->staging);
    free(file_writer);
}

void temp_file_free(struct temp_file *temp_file)
{
    list_remove(&temp_file->link);
    file_close(&temp_file->file);
    buffer_free(&temp_file->unwritten);
    buffer_free(&temp_file->sizes);
    free(temp_file->stream);
    free(temp_file->stem);
    free(temp_file->name);
    free(temp_file);
}

struct path temp_file_path(const struct temp_file *temp_file, const char *folder)
{
    return path_format("%s/%" PRIu64, folder, temp_file->number);
}

struct path temp_file_final_path(const struct temp_file *temp_file, const char *output_dir)
{
    return path_format("%s/%s", output_dir, temp_file->name);
}

bool temp_file_create(struct temp_file *temp_file, const char *folder, struct error *error)
{
    return file_open(&temp_file->file, temp_file_path(temp_file, folder).text, DISK_CREATE, error);
}

static bool is_lost(const struct temp_file *temp_file, const char *path, const char *how,
                    struct error *error)
{
    return error_of_kind(error, ERROR_DAMAGE,
                         "%s is %s, and held %" PRIu64 " unpublished records of stream %s", path,
                         how, temp_file->records, temp_file->stream);
}

bool temp_file_reopen(struct temp_file *temp_file, const char *folder, struct error *error)
{
    struct path path = temp_file_path(temp_file, folder);
    uint64_t size;
    if (!file_open(&temp_file->file, path.text, DISK_UPDATE, error))
        return error_is_missing_file(error) && is_lost(temp_file, path.text, "missing", error);
    temp_file->is_unchecked = true;
    return file_size(&temp_file->file, &size, error) &&
           (size >= temp_file->size || is_lost(temp_file, path.text, "cut short", error)) &&
           file_truncate(&temp_file->file, temp_file->size, error) &&
           spool_resume(&temp_file->spool, &temp_file->file, temp_file->size, error);
}

bool temp_file_check(const struct temp_file *temp_file, struct error *error)
{
    struct buffer piece = {0};
    uint32_t crc = 0;
    bool is_read = true;
    for (uint64_t at = 0; is_read && at < temp_file->size; at += PIECE_MAX) {
        piece.size = 0;
        is_read =
            file_read(&temp_file->file, at, MIN(temp_file->size - at, PIECE_MAX), &piece, error);
        crc = checksum_add(crc, buffer_slice(&piece));
    }
    buffer_free(&piece);
    return is_read &&
           (crc == temp_file->crc || is_lost(temp_file, temp_file->file.path, "damaged", error));
}

static bool append(struct temp_file *temp_file, struct file_writer *file_writer, struct slice bytes,
                   struct error *error)
{
    if (!spool_add(&temp_file->spool, &temp_file->file, &file_writer->staging, bytes, error))
        return false;
    temp_file->size += bytes.size;
    temp_file->crc = checksum_add(temp_file->crc, bytes);
    temp_file->is_unsynced = true;
    ++*file_writer->progress;
    return true;
}

bool temp_file_write(struct temp_file *temp_file, struct file_writer *file_writer,
                     struct error *error)
{
    struct buffer *unwritten = &temp_file->unwritten;
    for (size_t at = 0; at < unwritten->size; at += PIECE_MAX) {
        struct slice piece = slice_of(unwritten->data + at, MIN(unwritten->size - at, PIECE_MAX));
        if (!append(temp_file, file_writer,
                    compressor_add(file_writer->compressor, &temp_file->packing, piece), error))
            return false;
    }
    buffer_reset(unwritten, 2 * PIECE_MAX);
    return true;
}

bool temp_file_sync(struct temp_file *temp_file, struct file_writer *file_writer,
                    struct error *error)
{
    if (!temp_file_write(temp_file, file_writer, error) ||
        (temp_file->is_unsynced && !(spool_flush(&temp_file->spool, &temp_file->file, error) &&
                                     file_sync(&temp_file->file, error))))
        return false;
    temp_file->is_unsynced = false;
    ++*file_writer->progress;
    return true;
}

bool temp_file_seal(struct temp_file *temp_file, struct file_writer *file_writer, const char *name,
                    struct error *error)
{
    if ((temp_file->is_unchecked && !temp_file_check(temp_file, error)) ||
        !temp_file_write(temp_file, file_writer, error) ||
        !append(temp_file, file_writer,
                compressor_finish(file_writer->compressor, &temp_file->packing), error) ||
        !temp_file_sync(temp_file, file_writer, error))
        return false;
    temp_file->name = alloc_text(name);
    file_close(&temp_file->file);
    buffer_free(&temp_file->unwritten);
    return true;
}
