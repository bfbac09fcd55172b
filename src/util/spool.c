#include "util/spool.h"

#include "util/alloc.h"

#define STAGING_BYTES (MIB + 64 * KIB)

void staging_release(struct staging *staging)
{
    free(staging->bytes);
    staging->bytes = NULL;
}

bool spool_add(struct spool *spool, const struct file *file, struct staging *staging,
               struct slice bytes, struct error *error)
{
    if (!staging->bytes)
        staging->bytes = alloc_aligned(SPOOL_PAGE, STAGING_BYTES);
    while (bytes.size > 0) {
        size_t held = spool->size % SPOOL_PAGE;
        size_t taken = MIN(bytes.size, STAGING_BYTES - held);
        size_t whole = (held + taken) / SPOOL_PAGE * SPOOL_PAGE;
        memcpy(staging->bytes, spool->tail, held);
        memcpy(staging->bytes + held, bytes.data, taken);
        if (!file_write(file, spool->size - held, slice_of(staging->bytes, whole), error))
            return false;
        memcpy(spool->tail, staging->bytes + whole, held + taken - whole);
        spool->size += taken;
        bytes = slice_of(bytes.data + taken, bytes.size - taken);
    }
    return true;
}

bool spool_flush(struct spool *spool, const struct file *file, struct error *error)
{
    size_t held = spool->size % SPOOL_PAGE;
    return file_write(file, spool->size - held, slice_of(spool->tail, held), error);
}

bool spool_resume(struct spool *spool, const struct file *file, uint64_t size, struct error *error)
{
    struct buffer tail = {0};
    bool is_read = file_read(file, size - size % SPOOL_PAGE, size % SPOOL_PAGE, &tail, error);
    slice_put(spool->tail, buffer_slice(&tail));
    buffer_free(&tail);
    spool->size = size;
    return is_read;
}
