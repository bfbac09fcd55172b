/* Files and folders, on top of util/disk.h. Reads and writes are retried until they are complete,
 * and a failure is an ERROR_SYSTEM that names the path. Nothing is durable until it is synced,
 * except where a function says so. */
#pragma once

#include "util/buffer.h"
#include "util/disk.h"
#include "util/error.h"
#include "util/names.h"

struct path {
    char text[4096];
};

/* A path that is too long becomes one that no system call accepts. Merely cutting it could name
 * another file. */
struct path path_format(const char *format, ...) PRINTF_LIKE(1, 2);
/* The folder that holds `path`. */
struct path path_parent(const char *path);

/* An open file. A zeroed struct is a closed one. */
struct file {
    char *path;
    int descriptor;
};

bool file_open(struct file *file, const char *path, enum disk_mode mode, struct error *error);
/* Harmless for a closed file. */
void file_close(struct file *file);
/* Adds `size` bytes to `to`, or fewer if the file ends first. */
bool file_read(const struct file *file, uint64_t offset, size_t size, struct buffer *to,
               struct error *error);
bool file_write(const struct file *file, uint64_t offset, struct slice bytes, struct error *error);
/* Modifies `pieces` as it goes. */
bool file_write_pieces(const struct file *file, uint64_t offset, struct iovec *pieces, size_t count,
                       struct error *error);
/* Writes all of `from` at the start of `to`. */
bool file_copy_content(const struct file *from, const struct file *to, struct error *error);
bool file_size(const struct file *file, uint64_t *size, struct error *error);
bool file_truncate(const struct file *file, uint64_t size, struct error *error);
bool file_sync(const struct file *file, struct error *error);

bool file_exists(const char *path, bool *exists, struct error *error);
/* Adds a whole file to `to`. */
bool file_load(const char *path, struct buffer *to, struct error *error);
bool file_rename(const char *from, const char *to, bool replace, struct error *error);
/* A file that is already gone is no error. */
bool file_remove(const char *path, struct error *error);

/* To replace a file durably, so that a crash leaves the old content or the new, write a temporary
 * file (`path` with ".new" added) and then install it. */
bool file_open_replacement(struct file *temp_file, const char *path, struct error *error);
/* Closes the temporary file. If `written` is false, or the file cannot be installed, removes it and
 * fails. */
bool file_install_replacement(struct file *temp_file, const char *path, bool written,
                              struct error *error);

/* Replaces `to` in that way. */
bool file_copy(const char *from, const char *to, struct error *error);

/* Opens the file, or creates it, and locks it until it is closed. It does not wait for another
 * process to let go. After a failure the file is closed. */
bool file_open_locked(struct file *file, const char *path, struct error *error);
/* Whether another process holds the open file in that way. If not, the caller now shares its lock.
 */
bool file_is_locked(const struct file *file);

/* The failures that callers tell apart. */
bool error_is_missing_file(const struct error *error);
bool error_is_held_lock(const struct error *error);
bool error_is_full_disk(const struct error *error);

bool folder_sync(const char *path, struct error *error);
bool folder_measure(const char *path, struct disk_space *space, struct error *error);
/* Makes a folder and its missing parents, and makes its name durable even if it existed. */
bool folder_make(const char *path, struct error *error);
/* The last step of that, for a folder whose parent has been made. */
bool folder_make_last(const char *path, struct error *error);
/* Removes a folder and what it holds, down to `depth` levels: 1 takes its files, but leaves a
 * folder in it that is not empty. A symbolic link is removed and not followed. Failures are
 * ignored. */
void folder_remove(const char *path, unsigned depth);

/* The names in a folder, sorted bytewise. A missing folder is an empty one. */
bool folder_list(const char *path, struct names *names, struct error *error);
