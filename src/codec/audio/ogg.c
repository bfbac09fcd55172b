#include "codec/audio/ogg.h"

#include <isa-l/crc.h>
#include <sndfile.h>

#include "codec/audio/tags.h"
#include "codec/audio/vorbis_setup.h"
#include "util/wire.h"

#define MARK "OggS"
#define PAGE_HEAD_BYTES 27
#define CHECKSUM_AT 22
#define FULL_SEGMENT_BYTES 255 /* any shorter segment ends its packet */
#define NO_POSITION UINT64_MAX /* of a page on which no packet ends */
/* A stream that was copied out of WebM has its first and last position rounded to milliseconds. */
#define SLACK_MS 2

#define VORBIS_SETUP_PACKET 2
#define VORBIS_SETUP_MAX_BYTES (64 * KIB) /* encoders write a few KiB */

#define DECODER_BYTES (512 * KIB)
#define DECODER_CHANNEL_BYTES (96 * KIB)
/* A packet is copied twice. If it holds tags, each of those is allocated too, and may be empty. */
#define DECODER_PACKET_FACTOR 16

enum page_flag {
    PAGE_CONTINUES_PACKET = 1,
    PAGE_IS_FIRST = 2,
    PAGE_IS_LAST = 4,
};

struct page {
    unsigned flags;
    uint64_t position; /* in samples */
    uint32_t serial;   /* of its stream */
    uint32_t number;
    struct slice segment_sizes;
    struct slice body;
};

struct page_walk {
    struct slice file;
    struct cursor rest;
    struct audio_outline *outline;
    bool is_vorbis;
    uint32_t serial;
    uint32_t next_number;
    uint64_t position;
    size_t packets;      /* that have ended */
    size_t packet_bytes; /* of the one that has not */
    size_t longest_packet_bytes;
    struct buffer vorbis_setup;
};

static bool starts_with(struct slice bytes, const char *mark)
{
    return bytes.size >= strlen(mark) && memcmp(bytes.data, mark, strlen(mark)) == 0;
}

static struct slice rest_of(const struct page_walk *walk)
{
    return slice_of(walk->rest.at, cursor_left(&walk->rest));
}

static bool refuse_damage(const struct page_walk *walk, const uint8_t *at, const char *what,
                          struct error *error)
{
    return error_set(error, "the Ogg file is damaged at byte %td: %s", at - walk->file.data, what);
}

static bool refuse_streams(struct error *error)
{
    return error_set(error, "expected an Ogg file of one stream, got several, chained or "
                            "multiplexed; make each a file of its own");
}

/* Pages */

/* Ogg's CRC is the IEEE one without its two inversions, over a page whose own CRC is zeros. */
static bool has_right_checksum(struct slice page)
{
    static const uint8_t zeros[4];
    size_t after = CHECKSUM_AT + sizeof zeros;
    uint32_t crc = crc32_ieee(UINT32_MAX, page.data, CHECKSUM_AT);
    crc = crc32_ieee(crc, zeros, sizeof zeros);
    crc = crc32_ieee(crc, page.data + after, page.size - after);
    return ~crc == u32_get(page.data + CHECKSUM_AT);
}

static bool take_page(struct page_walk *walk, struct page *page, struct error *error)
{
    struct cursor *from = &walk->rest;
    const uint8_t *head = from->at;
    if (cursor_left(from) >= PAGE_HEAD_BYTES && !starts_with(rest_of(walk), MARK))
        return refuse_damage(walk, head, "no page starts there", error);
    cursor_bytes(from, PAGE_HEAD_BYTES);
    page->segment_sizes = cursor_bytes(from, from->failed ? 0 : head[PAGE_HEAD_BYTES - 1]);
    size_t body_bytes = 0;
    for (size_t i = 0; i < page->segment_sizes.size; i++)
        body_bytes += page->segment_sizes.data[i];
    page->body = cursor_bytes(from, body_bytes);
    if (from->failed)
        return error_set(error, "the Ogg file is cut short: it has no whole end-of-stream page");
    if (!has_right_checksum(slice_between(head, from->at)))
        return refuse_damage(walk, head, "the page's checksum is wrong", error);
    page->flags = head[5];
    page->position = u64_get(head + 6);
    page->serial = u32_get(head + 14);
    page->number = u32_get(head + 18);
    return true;
}

static bool check_order(struct page_walk *walk, const struct page *page, const uint8_t *at,
                        struct error *error)
{
    if (page->serial != walk->serial || (page->flags & PAGE_IS_FIRST && at != walk->file.data))
        return refuse_streams(error);
    if (page->number != walk->next_number++ ||
        !(page->flags & PAGE_CONTINUES_PACKET) != (walk->packet_bytes == 0))
        return refuse_damage(walk, at, "a page is missing or out of place", error);
    if (page->position == NO_POSITION)
        return true;
    if (page->position < walk->position)
        return refuse_damage(walk, at, "the page's position is before that of the last", error);
    walk->position = page->position;
    return true;
}

static void take_packets(struct page_walk *walk, const struct page *page)
{
    struct cursor body = cursor_of(page->body);
    for (size_t i = 0; i < page->segment_sizes.size; i++) {
        struct slice segment = cursor_bytes(&body, page->segment_sizes.data[i]);
        if (walk->is_vorbis && walk->packets == VORBIS_SETUP_PACKET &&
            walk->packet_bytes < VORBIS_SETUP_MAX_BYTES)
            buffer_add_slice(&walk->vorbis_setup, segment);
        walk->packet_bytes += segment.size;
        walk->longest_packet_bytes = MAX(walk->longest_packet_bytes, walk->packet_bytes);
        if (segment.size < FULL_SEGMENT_BYTES) {
            walk->packets++;
            walk->packet_bytes = 0;
        }
    }
}

/* The stream */

/* Each of an Opus file's inner streams is decoded, even one that no channel uses. */
static bool has_idle_streams(struct slice head)
{
    bool has_table = head.data[18] != 0 && head.size > 19;
    return has_table && head.data[19] > head.data[9];
}

static bool identify(struct page_walk *walk, const struct page *first, struct error *error)
{
    struct slice head = first->body;
    walk->serial = first->serial;
    walk->next_number = first->number;
    walk->is_vorbis = starts_with(head, "\1vorbis") && head.size >= 30;
    if (!walk->is_vorbis && !(starts_with(head, "OpusHead") && head.size >= 19))
        return error_set(error, "expected an Ogg file of Vorbis or Opus, got %s",
                         starts_with(head, "\177FLAC")     ? "FLAC in Ogg"
                         : starts_with(head, "Speex")      ? "Speex"
                         : starts_with(head, "\200theora") ? "Theora video"
                         : first->flags & PAGE_IS_FIRST    ? "another codec"
                                                           : "one that lacks its first page");
    walk->outline->channels = head.data[walk->is_vorbis ? 11 : 9];
    return walk->is_vorbis || !has_idle_streams(head) ||
           error_set(error, "the Ogg file has more Opus streams than channels");
}

static bool walk_pages(struct page_walk *walk, struct audio_progress *progress, struct error *error)
{
    struct page page = {0};
    do {
        const uint8_t *at = walk->rest.at;
        if (!audio_advance(progress, at, error) || !take_page(walk, &page, error) ||
            (at == walk->file.data && !identify(walk, &page, error)) ||
            !check_order(walk, &page, at, error))
            return false;
        take_packets(walk, &page);
    } while (!(page.flags & PAGE_IS_LAST));
    if (starts_with(rest_of(walk), MARK))
        return refuse_streams(error);
    return tags_are_all(rest_of(walk)) ||
           refuse_damage(walk, walk->rest.at, "more follows the end of the stream", error);
}

bool ogg_outline(struct slice file, struct audio_progress *progress, struct audio_outline *outline,
                 struct error *error)
{
    if (!starts_with(file, MARK))
        return error_set(error, "expected an Ogg file, which starts with " MARK);
    *outline = (struct audio_outline){
        .name = "Ogg",
        .format = SF_FORMAT_OGG,
        .frames = AUDIO_FRAMES_UNKNOWN,
        .slack_ms = SLACK_MS,
    };
    struct page_walk walk = {.file = file, .rest = cursor_of(file), .outline = outline};
    size_t table_bytes = 0;
    bool ok =
        walk_pages(&walk, progress, error) &&
        (!walk.is_vorbis || vorbis_setup_measure(buffer_slice(&walk.vorbis_setup), &table_bytes) ||
         error_set(error, "the Ogg file is damaged: its Vorbis setup header is unreadable"));
    buffer_free(&walk.vorbis_setup);
    if (!ok)
        return false;
    outline->data = slice_between(file.data, walk.rest.at);
    outline->decoder_bytes = DECODER_BYTES + outline->channels * DECODER_CHANNEL_BYTES +
                             walk.longest_packet_bytes * DECODER_PACKET_FACTOR + table_bytes;
    return true;
}
