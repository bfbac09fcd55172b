#include "output/erased.h"

#include "util/block_file.h"
#include "util/clock.h"

static const struct block_format format = {{'s', 'e', 'q', 'd', '-', 'e', 'r', 'a'}, 1};

bool erased_lock(struct file *lock, const char *output_dir, bool is_shared, struct error *error)
{
    struct path path = path_format("%s/_tmp/erase.lock", output_dir);
    /* Sharing needs only the right to read, which is all there may be if root has made the file. */
    if (!(is_shared && file_open(lock, path.text, DISK_READ, error)) &&
        !file_open(lock, path.text, DISK_CREATE, error))
        return false;
    int result = is_shared ? disk_lock_shared(lock->descriptor) : disk_lock(lock->descriptor);
    if (result < 0)
        file_close(lock);
    return result == 0 || error_system(error, -result, "cannot lock %s", path.text);
}

struct path erased_path(struct day_place place)
{
    return path_format("_tmp/erased/%s/%s/%s", place.stream, day_folder(place.day).text,
                       place.node);
}

bool erased_load(const char *output_dir, struct day_place place, struct day_totals *erased,
                 struct error *error)
{
    struct path path = path_format("%s/%s", output_dir, erased_path(place).text);
    struct block_reader reader;
    block_reader_start(&reader, path.text, &format, error);
    block_reader_next(&reader);
    day_totals_load(erased, &reader.item);
    if (block_reader_finish(&reader))
        return true;
    *erased = (struct day_totals){0};
    return error_is_missing_file(error);
}

bool erased_save(const char *path, struct day_totals erased, struct error *error)
{
    struct block_writer writer;
    block_writer_start(&writer, path, &format, error);
    day_totals_save(&erased, block_writer_next(&writer));
    return block_writer_finish(&writer);
}
