#include "codec/audio/kind.h"

#include <inttypes.h>
#include <strings.h>

#include "codec/audio/tags.h"
#include "codec/audio/wav.h"
#include "util/text.h"
#include "util/wire.h"

#define EXPECTED "expected a WAV, FLAC, Ogg or MP3 file, or raw 16-bit little-endian PCM"
#define SIGNATURE(bytes) bytes, sizeof(bytes) - 1

/* The first bytes of formats other than WAV; ? stands for any byte. Each has five fixed bytes or
 * more, so that real samples are not mistaken for it. That rules out MP3 without a tag, which
 * starts like a quiet sample. */
static const struct container {
    const char *name;
    const char *signature;
    size_t signature_size;
    enum audio_kind kind;
} containers[] = {
    {"FLAC", SIGNATURE("fLaC?\0\0\x22"), AUDIO_FLAC},
    {"Ogg", SIGNATURE("OggS\0\2"), AUDIO_OGG},
    {"WebM", SIGNATURE("\x1a\x45\xdf\xa3?\x42\x86"), AUDIO_OTHER},
    {"WebM", SIGNATURE("\x1a\x45\xdf\xa3\1\0\0\0"), AUDIO_OTHER},
    {"MP4", SIGNATURE("\0\0\0?ftyp"), AUDIO_OTHER},
    {"AIFF", SIGNATURE("FORM????AIF"), AUDIO_OTHER},
    {"CAF", SIGNATURE("caff\0\1"), AUDIO_OTHER},
    {"Sun AU", SIGNATURE(".snd\0\0"), AUDIO_OTHER},
    {"AMR", SIGNATURE("#!AMR"), AUDIO_OTHER},
    {"Wave64", SIGNATURE("riff\x2e\x91\xcf\x11"), AUDIO_OTHER},
    {"BW64", SIGNATURE("BW64????WAVE"), AUDIO_OTHER},
};

/* The first row that is a prefix of the Content-Type decides. Any other type is ignored, since curl
 * calls every body a form. */
static const struct media_type {
    const char *start;
    enum audio_kind kind;
} media_types[] = {
    {"audio/wav", AUDIO_WAV},          {"audio/x-wav", AUDIO_WAV},
    {"audio/vnd.wav", AUDIO_WAV},      {"audio/flac", AUDIO_FLAC},
    {"audio/x-flac", AUDIO_FLAC},      {"audio/ogg", AUDIO_OGG},
    {"application/ogg", AUDIO_OGG},    {"audio/mpeg", AUDIO_MP3},
    {"audio/pcma", AUDIO_OTHER},       {"audio/pcmu", AUDIO_OTHER},
    {"audio/pcm", AUDIO_PCM},          {"audio/x-pcm", AUDIO_PCM},
    {"audio/raw", AUDIO_PCM},          {"audio/x-raw", AUDIO_PCM},
    {"audio/", AUDIO_OTHER}, /* L16 too, which is big-endian */
    {"video/", AUDIO_OTHER},           {"multipart/", AUDIO_OTHER},
    {"application/json", AUDIO_OTHER},
};

static bool has_signature(struct slice body, const struct container *container)
{
    if (body.size < container->signature_size)
        return false;
    for (size_t i = 0; i < container->signature_size; i++)
        if (container->signature[i] != '?' && (uint8_t)container->signature[i] != body.data[i])
            return false;
    return true;
}

static const struct container *find_container(struct slice body)
{
    static const struct container wav = {"WAV", .kind = AUDIO_WAV};
    static const struct container mp3 = {"MP3", .kind = AUDIO_MP3};
    struct slice untagged = tags_skip_leading(body);
    if (wav_is_one(untagged))
        return &wav;
    for (size_t i = 0; i < COUNT_OF(containers); i++)
        if (has_signature(untagged, &containers[i]))
            return &containers[i];
    return tags_start(body) ? &mp3 : NULL;
}

const char *audio_format_name(struct slice start)
{
    const struct container *container = find_container(start);
    return container ? container->name : NULL;
}

static bool starts_with(struct slice text, const char *start)
{
    size_t size = strlen(start);
    return text.size >= size && strncasecmp((const char *)text.data, start, size) == 0;
}

static enum audio_kind kind_by_media_type(struct slice content_type)
{
    for (size_t i = 0; i < COUNT_OF(media_types); i++)
        if (starts_with(content_type, media_types[i].start))
            return media_types[i].kind;
    return AUDIO_PCM;
}

/* The parameters of a Content-Type */

static bool is_one_of(uint8_t byte, const char *bytes)
{
    return byte != '\0' && strchr(bytes, byte);
}

/* Takes what precedes the first of `ends` outside quotes, and returns it without the spaces and
 * quotes around it. */
static struct slice take_until(struct cursor *from, const char *ends)
{
    const uint8_t *start = from->at;
    bool is_quoted = false;
    for (; cursor_left(from) > 0 && (is_quoted || !is_one_of(*from->at, ends)); from->at++) {
        if (*from->at == '"')
            is_quoted = !is_quoted;
        else if (*from->at == '\\' && is_quoted && cursor_left(from) > 1)
            from->at++;
    }
    const uint8_t *end = from->at;
    while (start < end && is_one_of(*start, " \t\"'"))
        start++;
    while (start < end && is_one_of(end[-1], " \t\"'"))
        end--;
    return slice_between(start, end);
}

/* Whether the value is the number, also if written as "8000.0" or as GStreamer's "(int)8000". */
static bool spells_number(struct slice value, uint64_t number)
{
    size_t at = starts_with(value, "(int)") ? strlen("(int)") : 0;
    uint64_t read = 0;
    while (at < value.size && is_one_of(value.data[at], "0123456789") && read <= number)
        read = 10 * read + (uint64_t)(value.data[at++] - '0');
    if (at < value.size && value.data[at] == '.')
        for (at++; at < value.size && value.data[at] == '0';)
            at++;
    return at == value.size && read == number;
}

static bool check_parameter(struct slice content_type, const char *name, uint64_t expected,
                            struct error *error)
{
    for (struct cursor from = cursor_of(content_type); cursor_left(&from) > 0;) {
        struct slice its_name = take_until(&from, "=;,");
        if (cursor_left(&from) == 0 || *from.at++ != '=')
            continue;
        struct slice value = take_until(&from, ";,");
        if (slice_is_caseless(its_name, name) && value.size > 0 && !spells_number(value, expected))
            return error_set(error,
                             "expected %s=%" PRIu64 " as in the stream's `audio`, got %s=%s in "
                             "Content-Type; raw PCM is never converted",
                             name, expected, name, text_excerpt(value).text);
    }
    return true;
}

static bool check_parameters(struct slice content_type, const struct audio *audio,
                             struct error *error)
{
    return check_parameter(content_type, "rate", audio->sample_rate, error) &&
           check_parameter(content_type, "channels", audio->channels, error);
}

enum audio_kind audio_kind_of(struct slice body, struct slice content_type,
                              const struct audio *audio, struct error *error)
{
    const struct container *container = find_container(body);
    if (container && container->kind == AUDIO_OTHER)
        error_set(error, EXPECTED ", got %s", container->name);
    if (container)
        return container->kind;
    enum audio_kind kind = kind_by_media_type(content_type);
    if (kind == AUDIO_WAV)
        return kind;
    if (body.size == 0)
        return AUDIO_PCM;
    bool is_raw = kind == AUDIO_PCM || starts_with(content_type, "audio/L16");
    if (is_raw && content_type.size > 0 && !check_parameters(content_type, audio, error))
        return AUDIO_OTHER;
    if (kind != AUDIO_OTHER)
        return kind;
    error_set(error, EXPECTED " (application/octet-stream), got Content-Type \"%s\"",
              text_excerpt(content_type).text);
    if (starts_with(content_type, "audio/mp3"))
        error_append(error, "; that of MP3 is audio/mpeg");
    return AUDIO_OTHER;
}
