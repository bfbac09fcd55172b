#include "archive.h"

#include <xxhash.h>

#include "codec/json/scan.h"

static struct slice find_member(struct slice object, const char *name)
{
    struct json_scan scan = json_scan_of(object);
    struct slice value;
    EXPECT(json_scan_find_member(&scan, slice_of_text(name), &value) && value.size > 0,
           "a line of the archive has no %s: %.*s", name, SLICE_PRINTF(object));
    return value;
}

/* A bracket or comma follows the number, so strtoll() stops there. */
static int64_t find_number(struct slice object, const char *name)
{
    return strtoll((const char *)find_member(object, name).data, NULL, 10);
}

void archive_read(struct archive *archive, struct listing *listing, struct slice text)
{
    for (; text.size > 0; listing->records++) {
        const uint8_t *end = memchr(text.data, '\n', text.size);
        EXPECT(end, "%s ends within a line", listing->path);
        struct slice line = slice_between(text.data, end), event = find_member(line, "event");
        ARRAY_ADD(archive->lines,
                  (struct archived){(size_t)find_number(event, "undeclared"),
                                    find_number(line, "order"), find_number(line, "index"),
                                    XXH3_64bits(event.data, event.size)});
        text = slice_between(end + 1, text.data + text.size);
    }
}

static int compare_lines(const void *first, const void *second)
{
    const struct archived *a = first, *b = second;
    return a->order != b->order ? COMPARE(a->order, b->order) : COMPARE(a->index, b->index);
}

void archive_check(struct archive *archive, const struct senders *senders)
{
    ARRAY_SORT(archive->lines, compare_lines);
    size_t at = 0;
    for (size_t i = 0; i < senders->arrivals.count; i++) {
        const struct request *request = &senders->requests.items[senders->arrivals.items[i]];
        if (!senders->scenario->streams[request->stream].is_archived[request->logged_version])
            continue;
        for (size_t index = 0; index < request->event_count; index++, at++) {
            size_t event = request->first_event + index;
            const struct archived *line =
                at < archive->lines.count ? &archive->lines.items[at] : NULL;
            EXPECT(line && line->event == event && line->index == (int64_t)index,
                   "event %zu is not the archive's line %zu", event, at);
            EXPECT(line->hash == senders->events.items[event].hash,
                   "event %zu is not archived as it was sent", event);
        }
    }
    EXPECT(at == archive->lines.count, "the archive has %zu lines too many",
           archive->lines.count - at);
    figures.archived_events += at;
}
