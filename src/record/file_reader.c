#include "record/file_reader.h"

#include "util/alloc.h"
#include "util/files.h"

struct file_source {
    struct file file;
    uint64_t offset;
};

static bool read_source(void *context, size_t size, struct buffer *to, struct error *error)
{
    struct file_source *source = context;
    size_t before = to->size;
    bool ok = file_read(&source->file, source->offset, size, to, error);
    source->offset += to->size - before;
    return ok;
}

static void close_source(void *context)
{
    struct file_source *source = context;
    file_close(&source->file);
    free(source);
}

struct reader *reader_open(const char *path, struct error *error)
{
    struct file_source *source = alloc_zeroed(1, sizeof *source);
    if (file_open(&source->file, path, DISK_READ, error))
        return reader_new(
            (struct reader_source){source->file.path, source, read_source, close_source}, error);
    close_source(source);
    return NULL;
}
