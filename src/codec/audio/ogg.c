#include "codec/audio/ogg.h"

#include <errno.h>
#include <isa-l/crc.h>
#include <sndfile.h>

#include "codec/audio/tags.h"
#include "codec/audio/vorbis_setup.h"
#include "util/budget_buffer.h"
#include "util/wire.h"

#define MARK "OggS"
#define VERSION_AT 4
#define PAGE_HEAD_BYTES 27
#define POSITION_AT 6
#define FULL_SEGMENT_BYTES 255 /* any shorter segment ends its packet */

#define OPUS_HEADER_PACKETS 2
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
    struct slice bytes;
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
    struct reservation *reservation;
    bool is_vorbis;
    uint32_t serial;
    uint32_t next_number;
    size_t packets;      /* that have ended */
    size_t packet_bytes; /* of the one that has not */
    size_t longest_packet_bytes;
    struct buffer vorbis_setup;
    /* For Opus, in samples at 48 kHz */
    uint64_t packet_samples;  /* of the packet that has not ended */
    uint64_t position;        /* what the packets of the earlier pages add up to */
    uint64_t stated_position; /* what those pages say */
};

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

/* A page's header from its position to its checksum, as it is right for that position. Ogg's CRC is
 * the IEEE one without its two inversions, over a page whose own CRC is zeros. */
static struct audio_patch stamp(const struct page_walk *walk, const struct page *page,
                                uint64_t position)
{
    const uint8_t *head = page->bytes.data;
    struct audio_patch patch = {.at = (size_t)(head - walk->file.data) + POSITION_AT};
    uint8_t *checksum =
        u32_put(u32_put(u64_put(patch.bytes, position), page->serial), page->number);
    size_t after = POSITION_AT + sizeof patch.bytes;
    uint32_t crc = crc32_ieee(UINT32_MAX, head, POSITION_AT);
    crc = crc32_ieee(crc, patch.bytes, sizeof patch.bytes);
    u32_put(checksum, ~crc32_ieee(crc, head + after, page->bytes.size - after));
    return patch;
}

static bool take_page(struct page_walk *walk, struct page *page, struct error *error)
{
    struct cursor *from = &walk->rest;
    const uint8_t *head = from->at;
    if (cursor_left(from) >= PAGE_HEAD_BYTES && !slice_starts_with(rest_of(walk), MARK))
        return refuse_damage(walk, head, "no page starts there", error);
    cursor_bytes(from, PAGE_HEAD_BYTES);
    page->segment_sizes = cursor_bytes(from, from->failed ? 0 : head[PAGE_HEAD_BYTES - 1]);
    size_t body_bytes = 0;
    for (size_t i = 0; i < page->segment_sizes.size; i++)
        body_bytes += page->segment_sizes.data[i];
    page->body = cursor_bytes(from, body_bytes);
    if (from->failed)
        return error_set(error, "the Ogg file is cut short: it has no whole end-of-stream page");
    if (head[VERSION_AT] != 0)
        return refuse_damage(walk, head, "the page has an unknown version", error);
    page->bytes = slice_between(head, from->at);
    page->flags = head[5];
    page->position = u64_get(head + POSITION_AT);
    page->serial = u32_get(head + 14);
    page->number = u32_get(head + 18);
    struct audio_patch right = stamp(walk, page, page->position);
    return memcmp(right.bytes, head + POSITION_AT, sizeof right.bytes) == 0 ||
           refuse_damage(walk, head, "the page's checksum is wrong", error);
}

static bool check_order(struct page_walk *walk, const struct page *page, struct error *error)
{
    const uint8_t *at = page->bytes.data;
    if (page->serial != walk->serial || (page->flags & PAGE_IS_FIRST && at != walk->file.data))
        return refuse_streams(error);
    if (page->number != walk->next_number++ ||
        !(page->flags & PAGE_CONTINUES_PACKET) != (walk->packet_bytes == 0))
        return refuse_damage(walk, at, "a page is missing or out of place", error);
    return true;
}

/* An Opus packet's first byte gives the length of its frames, and it or the next their number. See
 * RFC 6716, section 3.1. */
static uint64_t count_opus_samples(struct slice start)
{
    static const uint16_t silk[] = {480, 960, 1920, 2880};
    if (start.size == 0)
        return 0;
    unsigned mode = start.data[0] >> 3, code = start.data[0] & 3;
    uint64_t frame_samples = mode < 12   ? silk[mode % 4]
                             : mode < 16 ? 480U << mode % 2
                                         : 120U << mode % 4;
    unsigned frames = code == 0 ? 1 : code < 3 ? 2 : start.size > 1 ? start.data[1] & 0x3f : 0;
    return frames * frame_samples;
}

/* Returns the samples of the Opus packets that end on the page. */
static uint64_t take_packets(struct page_walk *walk, const struct page *page)
{
    uint64_t samples = 0;
    struct cursor body = cursor_of(page->body);
    for (size_t i = 0; i < page->segment_sizes.size; i++) {
        struct slice segment = cursor_bytes(&body, page->segment_sizes.data[i]);
        if (walk->is_vorbis && walk->packets == VORBIS_SETUP_PACKET &&
            walk->packet_bytes < VORBIS_SETUP_MAX_BYTES)
            buffer_add_slice(&walk->vorbis_setup, segment);
        if (!walk->is_vorbis && walk->packets >= OPUS_HEADER_PACKETS && walk->packet_bytes == 0)
            walk->packet_samples = count_opus_samples(segment);
        walk->packet_bytes += segment.size;
        walk->longest_packet_bytes = MAX(walk->longest_packet_bytes, walk->packet_bytes);
        if (segment.size < FULL_SEGMENT_BYTES) {
            walk->packets++;
            walk->packet_bytes = 0;
            samples += walk->packet_samples;
        }
    }
    return samples;
}

/* The last page may advance by less than its packets hold, which drops the encoder's padding. */
static bool mend_position(struct page_walk *walk, const struct page *page, uint64_t samples,
                          struct error *error)
{
    bool is_last = page->flags & PAGE_IS_LAST;
    if (walk->is_vorbis || (samples == 0 && !is_last))
        return true;
    walk->position += is_last ? MIN(samples, page->position - walk->stated_position) : samples;
    walk->stated_position = page->position;
    if (page->position == walk->position)
        return true;
    struct audio_patch patch = stamp(walk, page, walk->position);
    return budget_buffer_add(walk->reservation, &walk->outline->patches,
                             slice_of(&patch, sizeof patch), SIZE_MAX) ||
           error_system(error, ENOMEM, "cannot mend the Ogg file's positions");
}

/* The stream */

/* Each of an Opus file's inner streams is decoded, even one that no channel uses. */
static bool has_idle_streams(struct slice head)
{
    bool has_table = head.data[18] != 0 && head.size > 19;
    return has_table && head.data[19] > head.data[9];
}

/* The first page must hold one packet, which section 4.2.2 of the Vorbis specification allows.
 * libogg takes a page number for signed, and would miss a header where that overflows. */
static bool is_vorbis_start(const struct page *first)
{
    const uint8_t *head = first->body.data;
    unsigned short_block_bits = head[28] & 15, long_block_bits = head[28] >> 4;
    return (first->flags & PAGE_IS_FIRST) && first->number < INT32_MAX / 2 &&
           first->segment_sizes.size == 1 && first->body.size < FULL_SEGMENT_BYTES &&
           u32_get(head + 7) == 0 && head[11] > 0 && u32_get(head + 12) > 0 &&
           short_block_bits >= 6 && short_block_bits <= long_block_bits && long_block_bits <= 13 &&
           (head[29] & 1);
}

static bool identify(struct page_walk *walk, const struct page *first, struct error *error)
{
    struct slice head = first->body;
    walk->serial = first->serial;
    walk->next_number = first->number;
    walk->is_vorbis = slice_starts_with(head, "\1vorbis") && head.size >= 30;
    if (!walk->is_vorbis && !(slice_starts_with(head, "OpusHead") && head.size >= 19))
        return error_set(error, "expected an Ogg file of Vorbis or Opus, got %s",
                         slice_starts_with(head, "\177FLAC")     ? "FLAC in Ogg"
                         : slice_starts_with(head, "fishead")    ? "a Skeleton stream first"
                         : slice_starts_with(head, "Speex")      ? "Speex"
                         : slice_starts_with(head, "\200theora") ? "Theora video"
                         : first->flags & PAGE_IS_FIRST          ? "another codec"
                                                                 : "one that lacks its first page");
    walk->outline->channels = head.data[walk->is_vorbis ? 11 : 9];
    if (walk->is_vorbis)
        return is_vorbis_start(first) ||
               refuse_damage(walk, first->bytes.data, "its first Vorbis header is wrong", error);
    return !has_idle_streams(head) ||
           error_set(error, "the Ogg file has more Opus streams than channels");
}

static bool walk_pages(struct page_walk *walk, struct audio_progress *progress, struct error *error)
{
    struct page page = {0};
    do {
        const uint8_t *at = walk->rest.at;
        if (!audio_advance(progress, at, error) || !take_page(walk, &page, error) ||
            (at == walk->file.data && !identify(walk, &page, error)) ||
            !check_order(walk, &page, error) ||
            !mend_position(walk, &page, take_packets(walk, &page), error))
            return false;
    } while (!(page.flags & PAGE_IS_LAST));
    if (slice_starts_with(rest_of(walk), MARK))
        return refuse_streams(error);
    return tags_are_all(rest_of(walk)) ||
           refuse_damage(walk, walk->rest.at, "more follows the end of the stream", error);
}

bool ogg_outline(struct slice file, struct audio_progress *progress,
                 struct reservation *reservation, struct audio_outline *outline,
                 struct error *error)
{
    if (!slice_starts_with(file, MARK))
        return error_set(error, "expected an Ogg file, which starts with " MARK);
    *outline = (struct audio_outline){
        .name = "Ogg",
        .format = SF_FORMAT_OGG,
        .frames = AUDIO_FRAMES_UNKNOWN,
    };
    struct page_walk walk = {
        .file = file, .rest = cursor_of(file), .outline = outline, .reservation = reservation};
    size_t table_bytes = 0;
    bool ok = walk_pages(&walk, progress, error) &&
              (!walk.is_vorbis ||
               (walk.packets > VORBIS_SETUP_PACKET &&
                vorbis_setup_measure(buffer_slice(&walk.vorbis_setup), &table_bytes)) ||
               error_set(error, "the Ogg file is damaged: its Vorbis setup header is unreadable"));
    buffer_free(&walk.vorbis_setup);
    if (!ok)
        return false;
    outline->data = slice_between(file.data, walk.rest.at);
    outline->hides_size = walk.is_vorbis;
    outline->decoder_bytes = DECODER_BYTES + outline->channels * DECODER_CHANNEL_BYTES +
                             walk.longest_packet_bytes * DECODER_PACKET_FACTOR + table_bytes;
    return true;
}
