#include "metrics/recent.h"

#include <inttypes.h>

#include "util/clock.h"
#include "util/text.h"

void recent_release(struct recent *recent)
{
    for (size_t i = 0; i < RECENT_MAX; i++)
        buffer_free(&recent->items[i]);
}

void recent_clear(struct recent *recent)
{
    pthread_mutex_lock(&recent->lock);
    recent_release(recent);
    recent->added = 0;
    pthread_mutex_unlock(&recent->lock);
}

/* Takes the lock, and starts an object in the place of the oldest. */
static struct buffer *begin(struct recent *recent, int64_t wall_us)
{
    pthread_mutex_lock(&recent->lock);
    struct buffer *item = &recent->items[recent->added++ % RECENT_MAX];
    item->size = 0;
    buffer_format(item, "{\"time\": \"%s\"", clock_format(wall_us / 1000).text);
    return item;
}

static void add_text(struct buffer *item, const char *name, const char *text)
{
    buffer_format(item, ", \"%s\": ", name);
    text_add_json(item, slice_of_text(text));
}

static void end(struct recent *recent, struct buffer *item)
{
    buffer_add_byte(item, '}');
    pthread_mutex_unlock(&recent->lock);
}

void recent_add_file(struct recent *recent, int64_t wall_us, const char *file, uint64_t records,
                     uint64_t steps, uint64_t bytes)
{
    struct buffer *item = begin(recent, wall_us);
    add_text(item, "file", file);
    buffer_format(item, ", \"records\": %" PRIu64 ", \"steps\": %" PRIu64 ", \"bytes\": %" PRIu64,
                  records, steps, bytes);
    end(recent, item);
}

void recent_add_remark(struct recent *recent, int64_t wall_us, const char *reason,
                       const char *field, const char *message)
{
    struct buffer *item = begin(recent, wall_us);
    add_text(item, "reason", reason);
    add_text(item, "field", field);
    add_text(item, "message", message);
    end(recent, item);
}

void recent_add_failure(struct recent *recent, int64_t wall_us, int status, const char *message)
{
    struct buffer *item = begin(recent, wall_us);
    buffer_format(item, ", \"status\": %d", status);
    add_text(item, "message", message);
    end(recent, item);
}

void recent_add_about_client(struct recent *recent, int64_t wall_us, const char *client,
                             const char *name, const char *text)
{
    struct buffer *item = begin(recent, wall_us);
    add_text(item, "client", client);
    add_text(item, name, text);
    end(recent, item);
}

void recent_print(struct recent *recent, struct buffer *to)
{
    pthread_mutex_lock(&recent->lock);
    buffer_add_byte(to, '[');
    for (uint64_t age = 0; age < MIN(recent->added, RECENT_MAX); age++) {
        buffer_add_text(to, age > 0 ? ", " : "");
        buffer_add_slice(to, buffer_slice(&recent->items[(recent->added - 1 - age) % RECENT_MAX]));
    }
    buffer_add_byte(to, ']');
    pthread_mutex_unlock(&recent->lock);
}
