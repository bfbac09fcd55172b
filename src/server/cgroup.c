#include "server/cgroup.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/files.h"

/* The file holds a number of bytes, or "max". */
static uint64_t read_limit(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    char text[32];
    char *end = text;
    uint64_t bytes = fgets(text, sizeof text, file) ? strtoull(text, &end, 10) : 0;
    fclose(file);
    return end == text ? UINT64_MAX : bytes;
}

/* In a container only the top of the mount may exist, and is the container's own group. */
static uint64_t lowest_limit(const char *mount, char *group, const char *file_name)
{
    uint64_t lowest = UINT64_MAX;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        uint64_t bytes = read_limit(path_format("%s%s/%s", mount, group, file_name).text);
        lowest = MIN(lowest, bytes);
    }
    return lowest;
}

uint64_t cgroup_memory_limit_bytes(void)
{
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return UINT64_MAX;
    uint64_t lowest = UINT64_MAX;
    /* Each line is id:controllers:path. Version 2 names no controllers. */
    for (struct path line; fgets(line.text, sizeof line.text, groups);) {
        char *rest = line.text;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        char *group = strsep(&rest, "\n");
        uint64_t bytes = UINT64_MAX;
        if (group && !controllers[0])
            bytes = lowest_limit("/sys/fs/cgroup", group, "memory.max");
        else if (group && strcmp(controllers, "memory") == 0)
            bytes = lowest_limit("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
        lowest = MIN(lowest, bytes);
    }
    fclose(groups);
    return lowest;
}
