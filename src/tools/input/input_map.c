#include "tools/input/input_map.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#define SMALL_BYTES (128 * KIB)
/* A decoder may read this far before its pages are dropped. */
#define RESIDENT_BYTES (1 << 20)

static bool advance(struct audio_progress *progress, const uint8_t *at, struct error *error)
{
    struct input_map *map = CONTAINER_OF(progress, struct input_map, progress);
    if (!map->is_mapped || labs(at - map->dropped_at) < RESIDENT_BYTES)
        return true;
    map->dropped_at = at;
    madvise((void *)map->content.data, map->content.size, MADV_DONTNEED);
    map->is_interrupted = !progress_meter_advance(map->meter, 0, error);
    return !map->is_interrupted;
}

static bool copy_rest(struct input_map *map, struct input_file *file, size_t *size,
                      struct error *error)
{
    for (*size = 0; map->bytes.size > 0;) {
        if (!file_write(&map->copy, *size, buffer_slice(&map->bytes), error))
            return false;
        *size += map->bytes.size;
        map->bytes.size = 0;
        if (!input_file_read(file, &map->bytes, error))
            return false;
    }
    return true;
}

static bool map_copy(struct input_map *map, size_t size, struct error *error)
{
    void *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, map->copy.descriptor, 0);
    if (mapping == MAP_FAILED)
        return error_system(error, errno, "cannot map %s", map->copy.path);
    map->content = slice_of(mapping, size);
    map->is_mapped = true;
    map->dropped_at = mapping;
    return true;
}

bool input_map_open(struct input_map *map, struct slice start, struct input_file *file,
                    struct progress_meter *meter, const char *scratch_folder, struct error *error)
{
    *map = (struct input_map){.progress.advance = advance, .meter = meter};
    buffer_add_slice(&map->bytes, start);
    while (!input_file_has_ended(file) && map->bytes.size < SMALL_BYTES)
        if (!input_file_read(file, &map->bytes, error))
            return false;
    map->content = buffer_slice(&map->bytes);
    if (input_file_has_ended(file))
        return true;
    size_t size;
    return scratch_file_open(&map->copy, scratch_folder, error) &&
           copy_rest(map, file, &size, error) && map_copy(map, size, error);
}

void input_map_close(struct input_map *map)
{
    if (map->is_mapped)
        munmap((void *)map->content.data, map->content.size);
    file_close(&map->copy);
    buffer_free(&map->bytes);
}
