/* Preloaded into a command, this ends it at one step of its work on the disk.
 *
 * With $KILL_AT set to N, it is killed just before its Nth rename, removal or sync of a file. With
 * $FULL_AT, its Nth write and all later ones find the disk full. */
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

static bool has_come(const char *variable, atomic_long *count)
{
    const char *limit = getenv(variable);
    return limit && ++*count >= strtol(limit, NULL, 10);
}

static void take_step(void)
{
    static atomic_long count;
    if (has_come("KILL_AT", &count))
        raise(SIGKILL);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved
int rename(const char *from, const char *to)
{
    take_step();
    __typeof__(rename) *next = dlsym(RTLD_NEXT, "rename");
    return next(from, to);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    take_step();
    __typeof__(renameat2) *next = dlsym(RTLD_NEXT, "renameat2");
    return next(from_folder, from, to_folder, to, flags);
}

int remove(const char *path)
{
    take_step();
    __typeof__(remove) *next = dlsym(RTLD_NEXT, "remove");
    return next(path);
}

/* A kill cannot tell whether a sync was done, so it is left out, which makes a sweep quick. */
int fdatasync(int descriptor)
{
    (void)descriptor;
    take_step();
    return 0;
}

int fsync(int descriptor)
{
    (void)descriptor;
    return 0;
}

ssize_t pwritev64(int descriptor, const struct iovec *pieces, int count, off64_t offset)
{
    static atomic_long writes;
    if (has_come("FULL_AT", &writes)) {
        errno = ENOSPC;
        return -1;
    }
    __typeof__(pwritev64) *next = dlsym(RTLD_NEXT, "pwritev64");
    return next(descriptor, pieces, count, offset);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
