#include "util/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "util/macros.h"

#define DIRECT_ALIGNMENT 4096
#define DIRECT_BYTES_MIN (64 * KIB)

static int64_t or_errno(int64_t result)
{
    return result < 0 ? -errno : result;
}

int disk_open(const char *path, enum disk_mode mode)
{
    static const int flags[] = {
        [DISK_READ] = O_RDONLY,
        [DISK_UPDATE] = O_RDWR,
        [DISK_CREATE] = O_RDWR | O_CREAT | O_TRUNC,
    };
    return (int)or_errno(open(path, flags[mode] | O_CLOEXEC, 0666));
}

void disk_close(int descriptor)
{
    close(descriptor);
}

ssize_t disk_read(int descriptor, void *to, size_t size, uint64_t offset)
{
    return or_errno(pread(descriptor, to, size, (off_t)offset));
}

static bool suits_direct_io(const struct iovec *piece, uint64_t offset)
{
    return piece->iov_len >= DIRECT_BYTES_MIN &&
           ((uintptr_t)piece->iov_base | piece->iov_len | offset) % DIRECT_ALIGNMENT == 0;
}

ssize_t disk_write(int descriptor, const struct iovec *pieces, size_t count, uint64_t offset)
{
    if (count == 1 && suits_direct_io(pieces, offset) &&
        fcntl(descriptor, F_SETFL, O_DIRECT) == 0) {
        ssize_t result = or_errno(pwritev(descriptor, pieces, 1, (off_t)offset));
        fcntl(descriptor, F_SETFL, 0);
        if (result != -EINVAL)
            return result;
    }
    return or_errno(pwritev(descriptor, pieces, (int)MIN(count, IOV_MAX), (off_t)offset));
}

int64_t disk_size(int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) < 0 ? -errno : status.st_size;
}

int disk_truncate(int descriptor, uint64_t size)
{
    return (int)or_errno(ftruncate(descriptor, (off_t)size));
}

int disk_sync(int descriptor)
{
    return (int)or_errno(fdatasync(descriptor));
}

int disk_lock_shared(int descriptor)
{
    return (int)or_errno(flock(descriptor, LOCK_SH | LOCK_NB));
}

int disk_lock(int descriptor)
{
    return (int)or_errno(flock(descriptor, LOCK_EX | LOCK_NB));
}

int disk_rename(const char *from, const char *to, bool replace)
{
    if (!replace) {
        if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE) == 0)
            return 0;
        if (errno != EINVAL && errno != ENOSYS)
            return -errno;
        /* NFS lacks the flag. Looking first is enough, since no two writers choose one name. */
        if (access(from, F_OK) == 0 && access(to, F_OK) == 0)
            return -EEXIST;
    }
    return (int)or_errno(rename(from, to));
}

int disk_remove(const char *path)
{
    return (int)or_errno(remove(path));
}

int disk_make_folder(const char *path)
{
    return (int)or_errno(mkdir(path, 0777));
}

int disk_sync_folder(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return -errno;
    int result = (int)or_errno(fsync(descriptor));
    close(descriptor);
    return result;
}

int disk_list(const char *path, void (*visit)(void *context, const char *name), void *context)
{
    /* TSan does not see opendir() take its descriptor, and reports a race with the last holder. */
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return -errno;
    DIR *folder = fdopendir(descriptor);
    if (!folder) {
        close(descriptor);
        return -ENOMEM;
    }
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            break;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(context, entry->d_name);
    }
    int result = -errno;
    closedir(folder);
    return result;
}

int disk_measure(const char *path, struct disk_space *space)
{
    struct statvfs status;
    if (statvfs(path, &status) < 0)
        return -errno;
    /* Some network file systems report no size at all. */
    *space = status.f_blocks == 0 ? (struct disk_space){INT64_MAX, INT64_MAX}
                                  : (struct disk_space){status.f_bavail * status.f_frsize,
                                                        status.f_blocks * status.f_frsize};
    return 0;
}
