#include "decode/audio_kind.h"

#include <strings.h>

#include "decode/wav.h"
#include "util/text.h"

#define EXPECTED "expected a WAV file or raw 16-bit little-endian PCM"
#define MARK(bytes) bytes, sizeof(bytes) - 1

/* A ? is any byte. Each has five fixed bytes or more, so that real samples are not mistaken for it.
 * That rules out MP3 without a tag, whose mark is a quiet sample. */
static const struct container {
    const char *name;
    const char *mark;
    size_t mark_size;
} containers[] = {
    {"FLAC", MARK("fLaC?\0\0\x22")},
    {"Ogg", MARK("OggS\0\2")},
    {"MP3", MARK("ID3\2\0")},
    {"MP3", MARK("ID3\3\0")},
    {"MP3", MARK("ID3\4\0")},
    {"WebM", MARK("\x1a\x45\xdf\xa3?\x42\x86")},
    {"WebM", MARK("\x1a\x45\xdf\xa3\1\0\0\0")},
    {"MP4", MARK("\0\0\0?ftyp")},
    {"AIFF", MARK("FORM????AIF")},
    {"CAF", MARK("caff\0\1")},
    {"Sun AU", MARK(".snd\0\0")},
    {"AMR", MARK("#!AMR")},
    {"Wave64", MARK("riff\x2e\x91\xcf\x11")},
    {"BW64", MARK("BW64????WAVE")},
};

/* The first row that starts a label decides. Others say nothing: curl calls all bodies a form. */
static const struct label {
    const char *start;
    enum audio_kind kind;
} labels[] = {
    {"audio/wav", AUDIO_WAV},         {"audio/x-wav", AUDIO_WAV},
    {"audio/vnd.wav", AUDIO_WAV},     {"audio/pcma", AUDIO_OTHER},
    {"audio/pcmu", AUDIO_OTHER},      {"audio/pcm", AUDIO_PCM},
    {"audio/x-pcm", AUDIO_PCM},       {"audio/raw", AUDIO_PCM},
    {"audio/x-raw", AUDIO_PCM},       {"audio/", AUDIO_OTHER}, /* L16 too, which is big-endian */
    {"video/", AUDIO_OTHER},          {"multipart/", AUDIO_OTHER},
    {"application/ogg", AUDIO_OTHER}, {"application/json", AUDIO_OTHER},
};

static bool has_mark(struct slice body, const struct container *container)
{
    if (body.size < container->mark_size)
        return false;
    for (size_t i = 0; i < container->mark_size; i++)
        if (container->mark[i] != '?' && (uint8_t)container->mark[i] != body.data[i])
            return false;
    return true;
}

static enum audio_kind kind_by_label(struct slice content_type)
{
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        size_t size = strlen(labels[i].start);
        if (content_type.size >= size &&
            strncasecmp((const char *)content_type.data, labels[i].start, size) == 0)
            return labels[i].kind;
    }
    return AUDIO_PCM;
}

enum audio_kind audio_kind_of(struct slice body, struct slice content_type, struct error *error)
{
    if (wav_is_one(body))
        return AUDIO_WAV;
    for (size_t i = 0; i < COUNT_OF(containers); i++) {
        if (has_mark(body, &containers[i])) {
            error_set(error, EXPECTED ", got %s", containers[i].name);
            return AUDIO_OTHER;
        }
    }
    enum audio_kind kind = kind_by_label(content_type);
    if (kind != AUDIO_OTHER)
        return kind;
    if (body.size == 0)
        return AUDIO_PCM;
    error_set(error, EXPECTED " (application/octet-stream), got Content-Type \"%s\"",
              text_excerpt(content_type).text);
    return AUDIO_OTHER;
}
