/* A simulated file's bytes, twice: as the page cache has them, and as the medium does.
 *
 * Until a sync, each changed sector and the size reach the medium or not, independently. A zeroed
 * struct is an empty file. */
#pragma once

#include "common.h"

struct content {
    uint8_t *cached; /* zeros beyond `size` */
    uint8_t *durable;
    bool *is_dirty; /* for each sector */
    size_t sector_count;
    size_t size;
    size_t durable_size;
    uint64_t revision; /* goes up whenever a reader could see a change */
};

void content_release(struct content *content);

void content_write(struct content *content, size_t offset, struct slice bytes);
void content_truncate(struct content *content, size_t size);
void content_sync(struct content *content);

/* Some of what is unsynced reaches the medium. */
void content_write_back(struct content *content, struct dice *dice);
/* As on Linux, sectors that were not written count as clean: they can be read, but no later sync
 * writes them unless they are changed again. */
void content_fail_sync(struct content *content, struct dice *dice);
/* Drops the clean sectors from the cache, which shows what a failed sync lost. */
void content_evict(struct content *content);
void content_lose_power(struct content *content, struct dice *dice);
