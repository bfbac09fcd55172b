#include "tools/migrate/conversion.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "output/compressor.h"
#include "record/framing.h"
#include "record/iterator.h"
#include "util/random.h"

#define PIECE_BYTES MIB

struct conversion_output {
    struct file file;
    uint64_t size;
    struct compressor *compressor;
    struct compression_state compression;
    struct buffer unwritten;
};

bool conversion_check_target(const char *path, const struct names *inputs, struct error *error)
{
    struct stat target, input;
    if (stat(path, &target) != 0)
        return true;
    for (size_t i = 0; i < inputs->count; i++)
        if (stat(inputs->items[i], &input) == 0 && input.st_dev == target.st_dev &&
            input.st_ino == target.st_ino)
            return error_set(error, "%s is also an input; name another file", path);
    /* The rename would replace a link such as /dev/stdout, not what it points to. */
    return (lstat(path, &target) == 0 && S_ISREG(target.st_mode)) ||
           error_set(error, "%s is a folder, link or device; name a file", path);
}

static enum compression compression_of(const char *path)
{
    const char *suffix = strrchr(path, '.');
    if (suffix && strcmp(suffix, compression_suffix(COMPRESSION_GZIP)) == 0)
        return COMPRESSION_GZIP;
    if (suffix && strcmp(suffix, compression_suffix(COMPRESSION_ZSTD)) == 0)
        return COMPRESSION_ZSTD;
    return COMPRESSION_NONE;
}

static bool append(struct conversion_output *target, struct slice bytes, struct error *error)
{
    target->size += bytes.size;
    return file_write(&target->file, target->size - bytes.size, bytes, error);
}

static bool flush(struct conversion_output *target, struct error *error)
{
    struct slice all = buffer_slice(&target->unwritten);
    target->unwritten.size = 0;
    for (size_t at = 0; at < all.size; at += 2 * PIECE_BYTES) {
        struct slice piece = slice_of(all.data + at, MIN(all.size - at, 2 * PIECE_BYTES));
        if (!append(target, compressor_add(target->compressor, &target->compression, piece), error))
            return false;
    }
    return true;
}

static bool write_all(struct conversion_output *target, struct rewriter *rewriter,
                      struct iterator *records, struct error *error)
{
    while (iterator_next(records, error)) {
        size_t start = framing_begin(&target->unwritten);
        if (!rewriter_add(rewriter, &records->example, &target->unwritten, error))
            return iterator_fail(records, error);
        framing_end(&target->unwritten, start);
        if (target->unwritten.size >= PIECE_BYTES && !flush(target, error))
            return false;
    }
    return !records->has_failed &&
           (records->count > 0 || error_set(error, "there are no records")) &&
           flush(target, error) &&
           append(target, compressor_finish(target->compressor, &target->compression), error);
}

bool conversion_run(struct rewriter *rewriter, const struct names *inputs, const char *path,
                    uint64_t *record_count, struct error *error)
{
    uint64_t random;
    random_fill(&random, sizeof random);
    struct path temp_file = path_format("%s/_convert-%016" PRIx64, path_parent(path).text, random);
    struct conversion_output target = {.compression.compression = compression_of(path)};
    if (!file_open(&target.file, temp_file.text, DISK_CREATE, error))
        return error_prefix(error, "cannot write %s", path);
    target.compressor = compressor_new();
    struct iterator records = {.files = inputs};
    bool is_written = write_all(&target, rewriter, &records, error);
    *record_count = records.count;
    iterator_close(&records);
    compressor_free(target.compressor);
    buffer_free(&target.unwritten);
    return file_install_replacement(&target.file, path, is_written, error);
}
