#include "entry/line.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/clock.h"
#include "util/text.h"

/* `order` has a fixed width, which lasts until the year 2286. */
#define ORDER_FORMAT "{\"order\":%16" PRId64
#define ORDER_MAX INT64_C(9999999999999999)

static int64_t clamp_order(int64_t order)
{
    return MIN(MAX(order, 0), ORDER_MAX);
}

/* Inlined, this has each line load both times at once. The caller has just stored them one by one,
 * so that load would wait for all earlier stores, the sessions' included. */
NEVER_INLINE void print_start(struct line_writer *writer, int64_t order, int64_t received_us)
{
    writer->order = order;
    writer->received_us = received_us;
    writer->size = (size_t)snprintf(
        writer->start, sizeof writer->start,
        ORDER_FORMAT ",\"version\":%d,\"time\":\"%.24s\",\"received_us\":%" PRId64 ",\"index\":",
        clamp_order(order), LINE_VERSION, clock_format(received_us / 1000).text, received_us);
}

static void add_start(struct line_writer *writer, struct buffer *to, const struct raw_event *event)
{
    if (writer->size == 0 || writer->order != event->order ||
        writer->received_us != event->received_us)
        print_start(writer, event->order, event->received_us);
    buffer_add(to, writer->start, writer->size);
}

static void add_number(struct buffer *to, uint64_t number)
{
    buffer_commit(to, text_put_number(buffer_reserve(to, 20), number));
}

static void add_id(struct buffer *to, const struct raw_event *event)
{
    static const char digits[] = "0123456789abcdef";
    buffer_add_text(to, ",\"id\":\"");
    for (size_t i = 0; i < event->request_id.size; i++) {
        uint8_t byte = event->request_id.data[i];
        buffer_add(to, (char[]){digits[byte >> 4], digits[byte & 15]}, 2);
    }
    if (event->serial > 0) {
        buffer_add_byte(to, '-');
        add_number(to, event->serial);
    }
    buffer_add_byte(to, '-');
    add_number(to, event->index);
    buffer_add_byte(to, '"');
}

void line_begin(struct line_writer *writer, struct buffer *to, const struct raw_event *event)
{
    add_start(writer, to, event);
    add_number(to, event->index);
    if (event->request_id.size > 0)
        add_id(to, event);
    if (event->id.size > 0) {
        buffer_add_text(to, ",\"id\":");
        text_add_json(to, event->id);
    }
    if (event->key.size > 0) {
        buffer_add_text(to, ",\"key\":");
        text_add_json(to, event->key);
    }
    buffer_add_slice(to, event->shared);
    if (event->own.size > 0 && event->own.data[0] == '{')
        buffer_add_text(to, ",\"event\":");
    buffer_add_slice(to, event->own);
}

void lines_set_order(struct buffer *lines, int64_t order)
{
    char start[32];
    size_t size = (size_t)snprintf(start, sizeof start, ORDER_FORMAT, clamp_order(order));
    for (size_t at = 0; at < lines->size;) {
        uint8_t *line = lines->data + at, *end = memchr(line, '\n', lines->size - at);
        assert(end && (size_t)(end - line) > size);
        if (slice_starts_with(slice_between(line, end), "{\"order\":"))
            memcpy(line, start, size);
        at += (size_t)(end - line) + 1;
    }
}
