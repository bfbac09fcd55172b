#include "output/temp_file.h"

#include <inttypes.h>

#include "util/alloc.h"
#include "util/checksum.h"

/* Bounds the compressor's buffer, however large a record is. */
#define PIECE_MAX (MIB + 32 * KIB)
/* A write costs much the same at any size, and 512 KiB of lines shrink to a tenth. */
#define WRITE_BYTES_MIN (256 * KIB)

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

void temp_file_free(struct temp_file *temp)
{
    list_remove(&temp->link);
    list_remove(&temp->in_stream);
    file_close(&temp->file);
    buffer_free(&temp->unwritten);
    buffer_free(&temp->packed);
    buffer_free(&temp->sizes);
    free(temp->stream);
    free(temp->stem);
    free(temp->name);
    free(temp);
}

struct path temp_file_path(const struct temp_file *temp, const char *folder)
{
    return path_format("%s/%" PRIu64, folder, temp->number);
}

struct path temp_file_final_path(const struct temp_file *temp, const char *output_dir)
{
    return path_format("%s/%s", output_dir, temp->name);
}

bool temp_file_create(struct temp_file *temp, const char *folder, struct error *error)
{
    return file_open(&temp->file, temp_file_path(temp, folder).text, DISK_CREATE, error);
}

static bool is_lost(const struct temp_file *temp, const char *path, const char *how,
                    struct error *error)
{
    return error_of_kind(error, ERROR_DAMAGE,
                         "%s is %s, and held %" PRIu64 " unpublished records of stream %s", path,
                         how, temp->records, temp->stream);
}

bool temp_file_reopen(struct temp_file *temp, const char *folder, struct error *error)
{
    struct path path = temp_file_path(temp, folder);
    uint64_t size;
    if (!file_open(&temp->file, path.text, DISK_UPDATE, error))
        return error_is_missing_file(error) && is_lost(temp, path.text, "missing", error);
    temp->is_unchecked = true;
    return file_size(&temp->file, &size, error) &&
           (size >= temp->size || is_lost(temp, path.text, "cut short", error)) &&
           file_truncate(&temp->file, temp->size, error) &&
           spool_resume(&temp->spool, &temp->file, temp->size, error);
}

bool temp_file_check(const struct temp_file *temp, struct error *error)
{
    struct buffer piece = {0};
    uint32_t crc = 0;
    bool is_read = true;
    for (uint64_t at = 0; is_read && at < temp->size; at += PIECE_MAX) {
        piece.size = 0;
        is_read = file_read(&temp->file, at, MIN(temp->size - at, PIECE_MAX), &piece, error);
        crc = checksum_add(crc, buffer_slice(&piece));
    }
    buffer_free(&piece);
    return is_read && (crc == temp->crc || is_lost(temp, temp->file.path, "damaged", error));
}

static bool write_packed(struct temp_file *temp, struct file_writer *file_writer,
                         struct error *error)
{
    bool is_written = spool_add(&temp->spool, &temp->file, &file_writer->staging,
                                buffer_slice(&temp->packed), error);
    buffer_free(&temp->packed);
    return is_written;
}

static bool append(struct temp_file *temp, struct file_writer *file_writer, struct slice bytes,
                   struct error *error)
{
    if (temp->packed.size == 0 && bytes.size >= WRITE_BYTES_MIN) {
        if (!spool_add(&temp->spool, &temp->file, &file_writer->staging, bytes, error))
            return false;
    } else {
        buffer_add_slice(&temp->packed, bytes);
        if (temp->packed.size >= WRITE_BYTES_MIN && !write_packed(temp, file_writer, error))
            return false;
    }
    temp->size += bytes.size;
    temp->crc = checksum_add(temp->crc, bytes);
    temp->is_unsynced = true;
    ++*file_writer->progress;
    return true;
}

bool temp_file_pack(struct temp_file *temp, struct file_writer *file_writer, struct error *error)
{
    struct buffer *unwritten = &temp->unwritten;
    for (size_t at = 0; at < unwritten->size; at += PIECE_MAX) {
        struct slice piece = slice_of(unwritten->data + at, MIN(unwritten->size - at, PIECE_MAX));
        if (!append(temp, file_writer,
                    compressor_add(file_writer->compressor, &temp->compressed, piece), error))
            return false;
    }
    buffer_reset(unwritten, 2 * PIECE_MAX);
    return true;
}

bool temp_file_write(struct temp_file *temp, struct file_writer *file_writer, struct error *error)
{
    return temp_file_pack(temp, file_writer, error) && write_packed(temp, file_writer, error);
}

bool temp_file_sync(struct temp_file *temp, struct file_writer *file_writer, struct error *error)
{
    if (!temp_file_write(temp, file_writer, error) ||
        (temp->is_unsynced &&
         !(spool_flush(&temp->spool, &temp->file, error) && file_sync(&temp->file, error))))
        return false;
    temp->is_unsynced = false;
    ++*file_writer->progress;
    return true;
}

bool temp_file_seal(struct temp_file *temp, struct file_writer *file_writer, const char *name,
                    struct error *error)
{
    if ((temp->is_unchecked && !temp_file_check(temp, error)) ||
        !temp_file_pack(temp, file_writer, error) ||
        !append(temp, file_writer, compressor_finish(file_writer->compressor, &temp->compressed),
                error) ||
        !temp_file_sync(temp, file_writer, error))
        return false;
    temp->name = alloc_text(name);
    file_close(&temp->file);
    buffer_free(&temp->unwritten);
    return true;
}
