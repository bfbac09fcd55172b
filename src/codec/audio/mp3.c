/* "Frame" here is MPEG's word, for a header and the 576 or 1152 samples of each channel after it.
 */
#include "codec/audio/mp3.h"

#include <inttypes.h>
#include <sndfile.h>

#include "codec/audio/tags.h"
#include "util/wire.h"

#define HEADER_BYTES 4
#define CRC_BYTES 2
#define REACH_BYTES_MAX 511
#define SYNC 0x7ff
#define VERSION_1 3
#define VERSION_2 2
#define VERSION_RESERVED 1
#define LAYER_3 1
#define MODE_MONO 3

#define XING_HAS_FRAMES 1
#define XING_HAS_BYTES 2
#define XING_BYTES 16 /* its name, its flags and those two numbers */

#define DECODER_BYTES (256 * KIB)

struct frame {
    size_t size;
    uint32_t sample_rate;
    unsigned channels;
    unsigned samples;
    /* The side information follows the header and any CRC. It starts with how far back the data
     * begins. */
    size_t side_at;
    size_t side_bytes;
    unsigned reach_bits;
};

/* What a Xing or Info header says. A number that it lacks is 0. */
struct xing {
    size_t size; /* of its frame; 0 if there is no such header */
    size_t frames_at;
    uint64_t frames; /* after its own */
    uint64_t file_bytes;
};

static bool read_frame(struct slice bytes, struct frame *frame)
{
    static const uint32_t rates[] = {44100, 48000, 32000, 0};
    static const uint16_t kilobits[2][16] = {
        {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
        {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320},
    };
    if (bytes.size < HEADER_BYTES)
        return false;
    uint64_t header = big_endian_get(bytes.data, HEADER_BYTES);
    unsigned version = header >> 19 & 3;
    bool is_version_1 = version == VERSION_1;
    bool is_mono = (header >> 6 & 3) == MODE_MONO;
    size_t bit_rate = 1000 * (size_t)kilobits[is_version_1][header >> 12 & 15];
    uint32_t rate = rates[header >> 10 & 3] / (is_version_1 ? 1 : version == VERSION_2 ? 2 : 4);
    if (header >> 21 != SYNC || version == VERSION_RESERVED || (header >> 17 & 3) != LAYER_3 ||
        bit_rate == 0 || rate == 0)
        return false;
    unsigned samples = is_version_1 ? 1152 : 576;
    *frame = (struct frame){
        .size = samples / 8 * bit_rate / rate + (header >> 9 & 1),
        .sample_rate = rate,
        .channels = is_mono ? 1 : 2,
        .samples = samples,
        .side_at = HEADER_BYTES + (header >> 16 & 1 ? 0 : CRC_BYTES),
        .side_bytes = is_version_1 ? (is_mono ? 17 : 32) : (is_mono ? 9 : 17),
        .reach_bits = is_version_1 ? 9 : 8,
    };
    return true;
}

static struct xing read_xing(struct slice file, const struct frame *first)
{
    size_t at = HEADER_BYTES + first->side_bytes; /* even if there is a CRC */
    if (MIN(file.size, first->size) < at + XING_BYTES ||
        (memcmp(file.data + at, "Xing", 4) != 0 && memcmp(file.data + at, "Info", 4) != 0))
        return (struct xing){0};
    struct xing xing = {.size = first->size, .frames_at = at + 8};
    uint64_t flags = big_endian_get(file.data + at + 4, 4);
    if (flags & XING_HAS_FRAMES)
        xing.frames = big_endian_get(file.data + xing.frames_at, 4);
    if (flags & XING_HAS_BYTES)
        xing.file_bytes =
            big_endian_get(file.data + xing.frames_at + (flags & XING_HAS_FRAMES ? 4 : 0), 4);
    return xing;
}

/* Counts the whole frames, and takes them off `rest`. */
static bool walk_frames(struct slice *rest, const struct frame *first,
                        struct audio_progress *progress, uint64_t *count, struct error *error)
{
    struct frame frame;
    for (*count = 0; read_frame(*rest, &frame); ++*count) {
        if (frame.sample_rate != first->sample_rate || frame.channels != first->channels)
            return error_set(
                error, "the MP3 file changes its rate or its channels in frame %" PRIu64, *count);
        if (frame.size > rest->size)
            return true;
        if (!audio_advance(progress, rest->data, error))
            return false;
        *rest = slice_of(rest->data + frame.size, rest->size - frame.size);
    }
    if (rest->size < HEADER_BYTES || tags_are_all(*rest))
        return true;
    return error_set(error,
                     "the MP3 file is damaged, or is several files joined: frame %" PRIu64
                     " does not start where the last one ends",
                     *count);
}

static bool check_length(const struct xing *xing, uint64_t frames, size_t size, struct error *error)
{
    /* Some encoders count the header's own frame too. */
    bool has_all_bytes = xing->file_bytes > 0 && xing->file_bytes <= size;
    if (xing->frames == 0 || xing->frames == frames ||
        (xing->frames == frames + 1 && has_all_bytes))
        return true;
    return error_set(
        error, "the MP3 file is %s: its header says %" PRIu64 " frames, but %" PRIu64 " follow",
        frames < xing->frames ? "cut short" : "several files joined", xing->frames, frames);
}

/* A frame's data may begin in the frames before it. So if a file was taken from the middle of
 * another, its first frames lack theirs. Returns how many samples those frames have. */
static unsigned count_lead_in(struct slice frames)
{
    struct frame frame;
    unsigned samples = 0, lead_in = 0;
    for (size_t earlier_bytes = 0; earlier_bytes < REACH_BYTES_MAX && read_frame(frames, &frame);) {
        samples += frame.samples;
        uint64_t reach_bytes =
            big_endian_get(frames.data + frame.side_at, 2) >> (16 - frame.reach_bits);
        if (reach_bytes > earlier_bytes)
            lead_in = samples;
        earlier_bytes += frame.size - frame.side_at - frame.side_bytes;
        frames = slice_of(frames.data + frame.size, frames.size - frame.size);
    }
    return lead_in;
}

/* Unless a file starts with a tag, libsndfile looks in the working folder for its "resource fork".
 */
static void add_empty_tag(struct audio_outline *outline)
{
    static const uint8_t tag[26] = "ID3\3\0\0\0\0\0\x10";
    memcpy(outline->head, tag, sizeof tag);
    outline->head_size = sizeof tag;
}

/* Moves the start of the Xing header from the data to the head, with the true count of frames. The
 * decoder takes the length from it, less the silence that the encoder added at both ends. */
static void add_xing(struct audio_outline *outline, const struct xing *xing, uint64_t frames)
{
    uint32_t count = __builtin_bswap32((uint32_t)frames);
    size_t size = xing->frames_at + sizeof count;
    uint8_t *to = outline->head + outline->head_size;
    u32_put(slice_put(to, slice_of(outline->data.data, xing->frames_at)), count);
    outline->head_size += size;
    outline->data = slice_of(outline->data.data + size, outline->data.size - size);
}

bool mp3_outline(struct slice file, struct audio_progress *progress, struct audio_outline *outline,
                 struct error *error)
{
    struct frame first;
    if (!read_frame(file, &first))
        return error_set(error, "expected an MP3 file, which starts, after any ID3 tag, with a "
                                "frame of Layer III that states its bit rate");
    struct slice rest = file;
    uint64_t frames;
    if (!walk_frames(&rest, &first, progress, &frames, error))
        return false;
    if (frames == 0)
        return error_set(error, "the MP3 file is cut short: it has no whole frame");
    struct xing xing = read_xing(file, &first);
    frames -= xing.size > 0;
    if (!check_length(&xing, frames, (size_t)(rest.data - file.data), error))
        return false;

    /* Given the size of a file with no header, libmpg123 would estimate its length from the first
     * frame's bit rate, and libsndfile would stop there. */
    bool states_length = xing.frames > 0 && frames > 0;
    *outline = (struct audio_outline){
        .name = "MP3",
        .data = slice_between(file.data + (states_length ? 0 : xing.size), rest.data),
        .format = SF_FORMAT_MPEG,
        .hides_size = true,
        .frames = states_length ? AUDIO_FRAMES_UNKNOWN : frames * first.samples,
        .channels = first.channels,
        .lead_in_frames = count_lead_in(slice_between(file.data + xing.size, rest.data)),
        .decoder_bytes = DECODER_BYTES,
    };
    add_empty_tag(outline);
    if (states_length)
        add_xing(outline, &xing, frames);
    return true;
}
