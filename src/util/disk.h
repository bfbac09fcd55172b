/* The disk interface: every system call by which the write-ahead log, the backends and the output
 * touch files.
 *
 * A test may link its own versions of these functions in place of disk.c, to inject faults. Each is
 * one system call, and returns 0 or a count on success and a negative errno on failure. Most code
 * should use util/files.h, which adds retries and messages. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

enum disk_mode {
    DISK_READ,
    DISK_UPDATE, /* read and write a file that exists */
    DISK_CREATE, /* read and write; created, or emptied if it exists */
};

/* Returns a descriptor. */
int disk_open(const char *path, enum disk_mode mode);
void disk_close(int descriptor);
/* Reads and writes may be short. A large write of whole, aligned pages goes past the page cache
 * where the file system allows; it needs a sync all the same. */
ssize_t disk_read(int descriptor, void *to, size_t size, uint64_t offset);
ssize_t disk_write(int descriptor, const struct iovec *pieces, size_t count, uint64_t offset);
int64_t disk_size(int descriptor);
int disk_truncate(int descriptor, uint64_t size);
/* Makes the file's content and size durable, but not its name. */
int disk_sync(int descriptor);
/* Excludes other processes until the descriptor is closed; -EWOULDBLOCK if one holds it. */
int disk_lock(int descriptor);
/* The same, but it excludes only disk_lock(). */
int disk_lock_shared(int descriptor);

/* Without `replace`, -EEXIST if `to` exists. */
int disk_rename(const char *from, const char *to, bool replace);
int disk_remove(const char *path);
int disk_make_folder(const char *path);
/* Makes the names in a folder durable. */
int disk_sync_folder(const char *path);
/* Calls `visit` with each name in the folder but "." and "..", in any order. */
int disk_list(const char *path, void (*visit)(void *context, const char *name), void *context);

struct disk_space {
    uint64_t free_bytes; /* that may still be written */
    uint64_t size_bytes;
};

/* Of the file system that holds `path`. */
int disk_measure(const char *path, struct disk_space *space);
