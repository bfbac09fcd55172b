#include "content.h"

#define SECTOR 512

void content_release(struct content *content)
{
    free(content->cached);
    free(content->durable);
    free(content->is_dirty);
    *content = (struct content){0};
}

static void *extend(void *memory, size_t old_count, size_t count, size_t size)
{
    uint8_t *bytes = alloc_resize(memory, count, size);
    memset(bytes + old_count * size, 0, (count - old_count) * size);
    return bytes;
}

/* Prepares for a change to the bytes from `start` up to `end`. */
static void touch(struct content *content, size_t start, size_t end)
{
    size_t old_count = content->sector_count;
    if (end >= old_count * SECTOR) {
        size_t count = content->sector_count = end / SECTOR + 1;
        content->cached = extend(content->cached, old_count, count, SECTOR);
        content->durable = extend(content->durable, old_count, count, SECTOR);
        content->is_dirty = extend(content->is_dirty, old_count, count, sizeof(bool));
    }
    for (size_t i = start / SECTOR; start < end && i * SECTOR < end; i++)
        content->is_dirty[i] = true;
    content->revision++;
}

void content_write(struct content *content, size_t offset, struct slice bytes)
{
    touch(content, offset, offset + bytes.size);
    slice_put(content->cached + offset, bytes);
    content->size = MAX(content->size, offset + bytes.size);
}

void content_truncate(struct content *content, size_t size)
{
    size_t end = MAX(size, content->size);
    touch(content, size, end);
    memset(content->cached + size, 0, end - size);
    content->size = size;
}

static void write_sector(struct content *content, size_t i)
{
    memcpy(content->durable + i * SECTOR, content->cached + i * SECTOR, SECTOR);
    content->is_dirty[i] = false;
}

static void write_size(struct content *content, size_t size)
{
    if (size < content->durable_size)
        memset(content->durable + size, 0, content->durable_size - size);
    content->durable_size = size;
}

void content_sync(struct content *content)
{
    for (size_t i = 0; i < content->sector_count; i++)
        if (content->is_dirty[i])
            write_sector(content, i);
    write_size(content, content->size);
}

void content_write_back(struct content *content, struct dice *dice)
{
    uint64_t percent = DICE_PICK(dice, 0, 0, 50, 80, 100);
    for (size_t i = 0; i < content->sector_count; i++)
        if (content->is_dirty[i] && dice_percent(dice, percent))
            write_sector(content, i);
    if (content->size > content->durable_size && dice_one_in(dice, 4))
        write_size(content, dice_between(dice, content->durable_size, content->size));
    else if (dice_one_in(dice, 2))
        write_size(content, content->size);
}

void content_fail_sync(struct content *content, struct dice *dice)
{
    content_write_back(content, dice);
    for (size_t i = 0; i < content->sector_count; i++)
        content->is_dirty[i] = false;
}

void content_evict(struct content *content)
{
    for (size_t at = 0; at < content->size; at += SECTOR)
        if (!content->is_dirty[at / SECTOR])
            memcpy(content->cached + at, content->durable + at, MIN(SECTOR, content->size - at));
    content->revision++;
}

void content_lose_power(struct content *content, struct dice *dice)
{
    if (content->sector_count == 0)
        return;
    content_write_back(content, dice);
    size_t all = content->sector_count * SECTOR;
    content->size = content->durable_size;
    memset(content->durable + content->size, 0, all - content->size);
    memcpy(content->cached, content->durable, all);
    memset(content->is_dirty, 0, content->sector_count * sizeof(bool));
    content->revision++;
}
