#include "metrics/process.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "metrics/exposition.h"

static void add_seconds(struct buffer *to, const char *name, const char *type, const char *help,
                        uint64_t duration_us)
{
    exposition_add_head(to, name, type, help);
    buffer_add_text(to, name);
    exposition_add_seconds(to, duration_us);
}

static void expose_memory(struct buffer *to)
{
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file)
        return;
    char line[128];
    if (fgets(line, sizeof line, file)) {
        uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
        char *rest;
        exposition_add_single(to, "process_virtual_memory_bytes", "gauge", "Virtual memory size.",
                              strtoull(line, &rest, 10) * page_bytes);
        exposition_add_single(to, "process_resident_memory_bytes", "gauge", "Resident memory size.",
                              strtoull(rest, NULL, 10) * page_bytes);
    }
    fclose(file);
}

/* 0 if it cannot be told. */
static uint64_t count_descriptors(void)
{
    /* Since Linux 6.2 the folder's size is the count, which spares a walk over every connection. */
    struct stat status;
    if (stat("/proc/self/fd", &status) == 0 && status.st_size > 0)
        return (uint64_t)status.st_size;
    DIR *folder = opendir("/proc/self/fd");
    if (!folder)
        return 0;
    uint64_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count > 0 ? count - 1 : 0; /* less the folder's own */
}

static void expose_descriptors(struct buffer *to)
{
    uint64_t count = count_descriptors();
    if (count > 0)
        exposition_add_single(to, "process_open_fds", "gauge", "Open file descriptors.", count);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        exposition_add_single(to, "process_max_fds", "gauge", "The limit on open file descriptors.",
                              limit.rlim_cur);
}

void process_expose(int64_t started_wall_us, struct buffer *to)
{
    static_assert(CLOCKS_PER_SEC == 1000000, "clock() counts microseconds");
    add_seconds(to, "process_cpu_seconds_total", "counter", "User and system CPU time.",
                (uint64_t)clock());
    expose_memory(to);
    expose_descriptors(to);
    add_seconds(to, "process_start_time_seconds", "gauge", "When the process started, since 1970.",
                (uint64_t)started_wall_us);
}
