/* Recent: the last few things of one kind that happened, for the status page.
 *
 * Each is kept as the JSON object that /v1/status shows. Any thread may use this. A zeroed struct
 * is an empty list. */
#pragma once

#include <pthread.h>

#include "util/buffer.h"

#define RECENT_MAX 10

struct recent {
    pthread_mutex_t lock;
    struct buffer items[RECENT_MAX];
    uint64_t added;
};

void recent_release(struct recent *recent);
void recent_clear(struct recent *recent);

void recent_add_file(struct recent *recent, int64_t wall_us, const char *file, uint64_t records,
                     uint64_t steps, uint64_t bytes);
void recent_add_remark(struct recent *recent, int64_t wall_us, const char *reason,
                       const char *field, const char *message);
void recent_add_failure(struct recent *recent, int64_t wall_us, int status, const char *message);
/* The item has the members `client` and `name`. */
void recent_add_about_client(struct recent *recent, int64_t wall_us, const char *client,
                             const char *name, const char *text);

/* Adds a JSON array, the latest first. */
void recent_print(struct recent *recent, struct buffer *to);
