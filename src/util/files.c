#include "util/files.h"

#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>

#include "util/alloc.h"

struct path path_format(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    if (size < 0 || (size_t)size >= sizeof path.text)
        memset(path.text + sizeof path.text / 2, '_', sizeof path.text / 2 - 1);
    return path;
}

struct path path_parent(const char *path)
{
    char *copy = alloc_text(path);
    struct path parent = path_format("%s", dirname(copy));
    free(copy);
    return parent;
}

static bool succeeded(int64_t result, const char *action, const char *path, struct error *error)
{
    return result >= 0 || error_system(error, (int)-result, "cannot %s %s", action, path);
}

bool error_is_missing_file(const struct error *error)
{
    return error->kind == ERROR_SYSTEM && error->code == ENOENT;
}

bool error_is_held_lock(const struct error *error)
{
    return error->kind == ERROR_SYSTEM && error->code == EWOULDBLOCK;
}

bool error_is_full_disk(const struct error *error)
{
    return error->kind == ERROR_SYSTEM && (error->code == ENOSPC || error->code == EDQUOT);
}

bool file_open(struct file *file, const char *path, enum disk_mode mode, struct error *error)
{
    int descriptor = disk_open(path, mode);
    *file = (struct file){descriptor < 0 ? NULL : alloc_text(path), descriptor};
    return succeeded(descriptor, mode == DISK_CREATE ? "create" : "open", path, error);
}

void file_close(struct file *file)
{
    if (file->path)
        disk_close(file->descriptor);
    free(file->path);
    *file = (struct file){0};
}

bool file_open_locked(struct file *file, const char *path, struct error *error)
{
    if (!file_open(file, path, DISK_UPDATE, error) && !file_open(file, path, DISK_CREATE, error))
        return false;
    int result = disk_lock(file->descriptor);
    if (result < 0)
        file_close(file);
    return succeeded(result, "lock", path, error);
}

bool file_is_locked(const struct file *file)
{
    return disk_lock_shared(file->descriptor) == -EWOULDBLOCK;
}

bool file_read(const struct file *file, uint64_t offset, size_t size, struct buffer *to,
               struct error *error)
{
    while (size > 0) {
        ssize_t count = disk_read(file->descriptor, buffer_reserve(to, size), size, offset);
        if (count == -EINTR)
            continue;
        if (count <= 0)
            return succeeded(count, "read", file->path, error);
        to->size += (size_t)count;
        offset += (size_t)count;
        size -= (size_t)count;
    }
    return true;
}

bool file_write(const struct file *file, uint64_t offset, struct slice bytes, struct error *error)
{
    struct iovec piece = {(void *)bytes.data, bytes.size};
    return file_write_pieces(file, offset, &piece, 1, error);
}

bool file_write_pieces(const struct file *file, uint64_t offset, struct iovec *pieces, size_t count,
                       struct error *error)
{
    for (size_t written = 0;;) {
        for (; count > 0 && written >= pieces->iov_len; pieces++, count--)
            written -= pieces->iov_len;
        if (count == 0)
            return true;
        pieces->iov_base = (char *)pieces->iov_base + written;
        pieces->iov_len -= written;

        ssize_t result = disk_write(file->descriptor, pieces, count, offset);
        if (result <= 0 && result != -EINTR)
            return succeeded(result < 0 ? result : -ENOSPC, "write", file->path, error);
        written = result > 0 ? (size_t)result : 0;
        offset += written;
    }
}

bool file_size(const struct file *file, uint64_t *size, struct error *error)
{
    int64_t result = disk_size(file->descriptor);
    *size = result < 0 ? 0 : (uint64_t)result;
    return succeeded(result, "measure", file->path, error);
}

bool file_truncate(const struct file *file, uint64_t size, struct error *error)
{
    return succeeded(disk_truncate(file->descriptor, size), "truncate", file->path, error);
}

bool file_sync(const struct file *file, struct error *error)
{
    return succeeded(disk_sync(file->descriptor), "sync", file->path, error);
}

bool file_exists(const char *path, bool *exists, struct error *error)
{
    struct file file;
    *exists = file_open(&file, path, DISK_READ, error);
    file_close(&file);
    return *exists || error_is_missing_file(error);
}

bool file_load(const char *path, struct buffer *to, struct error *error)
{
    struct file file;
    uint64_t size;
    bool loaded = file_open(&file, path, DISK_READ, error) && file_size(&file, &size, error) &&
                  file_read(&file, 0, size, to, error);
    file_close(&file);
    return loaded;
}

bool file_rename(const char *from, const char *to, bool replace, struct error *error)
{
    int result = disk_rename(from, to, replace);
    return result == 0 || error_system(error, -result, "cannot rename %s to %s", from, to);
}

bool file_remove(const char *path, struct error *error)
{
    int result = disk_remove(path);
    return result == -ENOENT || succeeded(result, "remove", path, error);
}

bool file_open_replacement(struct file *temp_file, const char *path, struct error *error)
{
    return file_open(temp_file, path_format("%s.new", path).text, DISK_CREATE, error);
}

bool file_install_replacement(struct file *temp_file, const char *path, bool written,
                              struct error *error)
{
    bool renamed =
        written && file_sync(temp_file, error) && file_rename(temp_file->path, path, true, error);
    if (!renamed)
        disk_remove(temp_file->path);
    file_close(temp_file);
    return renamed && folder_sync(path_parent(path).text, error);
}

bool file_copy_content(const struct file *from, const struct file *to, struct error *error)
{
    struct buffer piece = {0};
    uint64_t offset = 0;
    bool done;
    do {
        piece.size = 0;
        done = file_read(from, offset, MIB, &piece, error) &&
               file_write(to, offset, buffer_slice(&piece), error);
        offset += piece.size;
    } while (done && piece.size > 0);
    buffer_free(&piece);
    return done;
}

bool file_copy(const char *from, const char *to, struct error *error)
{
    struct file source;
    struct file temp_file;
    bool done = file_open(&source, from, DISK_READ, error) &&
                file_open_replacement(&temp_file, to, error) &&
                file_install_replacement(&temp_file, to,
                                         file_copy_content(&source, &temp_file, error), error);
    file_close(&source);
    return done;
}

bool folder_sync(const char *path, struct error *error)
{
    return succeeded(disk_sync_folder(path), "sync", path, error);
}

bool folder_measure(const char *path, struct disk_space *space, struct error *error)
{
    return succeeded(disk_measure(path, space), "measure the free space of", path, error);
}

bool folder_make_last(const char *path, struct error *error)
{
    struct path parent = path_parent(path);
    int made = disk_make_folder(path);
    if (made != -EEXIST && !succeeded(made, "create the folder", path, error))
        return false;
    int synced = disk_sync_folder(parent.text);
    /* A parent that we may not read, or that cannot be synced, is not one that we wrote to. */
    if (made == -EEXIST && (synced == -EACCES || synced == -EROFS || synced == -EINVAL))
        return true;
    return succeeded(synced, "sync", parent.text, error);
}

bool folder_make(const char *path, struct error *error)
{
    /* A run that crashed may have made any of the parents and not synced it, so all are synced. */
    struct path parent = path_parent(path);
    return strcmp(parent.text, path) == 0 ||
           (folder_make(parent.text, error) && folder_make_last(path, error));
}

void folder_remove(const char *path, unsigned depth)
{
    /* This removes a file, a link or an empty folder. Only a real folder can be "not empty". */
    int result = disk_remove(path);
    if (depth == 0 || (result != -ENOTEMPTY && result != -EEXIST))
        return;
    struct error ignored;
    struct names names;
    folder_list(path, &names, &ignored);
    for (size_t i = 0; i < names.count; i++)
        folder_remove(path_format("%s/%s", path, names.items[i]).text, depth - 1);
    names_free(&names);
    disk_remove(path);
}

static void add_name(void *names, const char *name)
{
    names_add(names, name);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

bool folder_list(const char *path, struct names *names, struct error *error)
{
    *names = (struct names){0};
    int result = disk_list(path, add_name, names);
    if (result < 0) {
        names_free(names);
        return result == -ENOENT || succeeded(result, "list", path, error);
    }
    if (names->count > 1)
        qsort(names->items, names->count, sizeof *names->items, compare_names);
    return true;
}
