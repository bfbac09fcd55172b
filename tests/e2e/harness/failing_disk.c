/* Preloaded into seqd, this makes its disk fail on demand.
 *
 * $FAULTS names a folder. While it holds a symbolic link `write`, `sync`, `rename`, `hang`,
 * `hang_sync`, `slow_sync` or `folder_sync`, that fault strikes every file whose path starts with
 * the link's target. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

static bool strikes_path(const char *fault, const char *path)
{
    char link[PATH_MAX];
    char prefix[PATH_MAX] = "";
    snprintf(link, sizeof link, "%s/%s", getenv("FAULTS"), fault);
    return readlink(link, prefix, sizeof prefix - 1) > 0 &&
           strncmp(path, prefix, strlen(prefix)) == 0;
}

static bool strikes(const char *fault, int descriptor)
{
    char link[PATH_MAX];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strikes_path(fault, path);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved
int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    char path[PATH_MAX];
    if (realpath(from, path) && strikes_path("rename", path)) {
        errno = EIO;
        return -1;
    }
    __typeof__(renameat2) *next = dlsym(RTLD_NEXT, "renameat2");
    return next(from_folder, from, to_folder, to, flags);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t pwritev64(int descriptor, const struct iovec *pieces, int count, off64_t offset)
{
    while (strikes("hang", descriptor))
        usleep(10000);
    if (strikes("write", descriptor)) {
        errno = EIO;
        return -1;
    }
    __typeof__(pwritev64) *next = dlsym(RTLD_NEXT, "pwritev64");
    return next(descriptor, pieces, count, offset);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int fdatasync(int descriptor)
{
    while (strikes("hang_sync", descriptor))
        usleep(10000);
    if (strikes("slow_sync", descriptor))
        usleep(100000);
    if (strikes("sync", descriptor)) {
        errno = EIO;
        return -1;
    }
    __typeof__(fdatasync) *next = dlsym(RTLD_NEXT, "fdatasync");
    return next(descriptor);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int fsync(int descriptor)
{
    if (strikes("folder_sync", descriptor)) {
        errno = EIO;
        return -1;
    }
    __typeof__(fsync) *next = dlsym(RTLD_NEXT, "fsync");
    return next(descriptor);
}
