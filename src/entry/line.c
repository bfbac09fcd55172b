#include "entry/line.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/clock.h"
#include "util/text.h"

/* `order` has a fixed width, which lasts until the year 2286. */
#define ORDER_FORMAT "{\"order\":%16" PRId64
#define ORDER_MAX INT64_C(9999999999999999)

/* More than a member's name takes, with its punctuation. */
#define NAME_BYTES 16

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

ALWAYS_INLINE uint8_t *put_text(uint8_t *to, const char *text)
{
    return slice_put(to, slice_of_text(text));
}

static uint8_t *put_id(uint8_t *to, const struct raw_event *event)
{
    static const char digits[] = "0123456789abcdef";
    to = put_text(to, ",\"id\":\"");
    for (size_t i = 0; i < event->request_id.size; i++) {
        *to++ = (uint8_t)digits[event->request_id.data[i] >> 4];
        *to++ = (uint8_t)digits[event->request_id.data[i] & 15];
    }
    if (event->serial > 0)
        to = text_put_number(put_text(to, "-"), event->serial);
    return put_text(text_put_number(put_text(to, "-"), event->index), "\"");
}

void line_begin(struct line_writer *writer, struct buffer *to, const struct raw_event *event)
{
    if (writer->size == 0 || writer->order != event->order ||
        writer->received_us != event->received_us)
        print_start(writer, event->order, event->received_us);
    uint8_t *at = buffer_reserve(to, LINE_FRAME_BYTES);
    memcpy(at, writer->start, sizeof writer->start); /* a fixed size needs no call */
    at = text_put_number(at + writer->size, event->index);
    if (event->request_id.size > 0)
        at = put_id(at, event);
    buffer_commit(to, at);
    if (event->id.size > 0) {
        buffer_add_text(to, ",\"id\":");
        text_add_json(to, event->id);
    }
    if (event->key.size > 0) {
        buffer_commit(to, put_text(buffer_reserve(to, NAME_BYTES), ",\"key\":"));
        text_add_json(to, event->key);
    }
    at = slice_put(buffer_reserve(to, event->shared.size + NAME_BYTES + event->own.size),
                   event->shared);
    if (event->own.size > 0 && event->own.data[0] == '{')
        at = put_text(at, ",\"event\":");
    buffer_commit(to, slice_put(at, event->own));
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
