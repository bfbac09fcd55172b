#include "codec/audio/sample_reader.h"

#include <float.h>
#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <stdio.h>

#include "codec/audio/complaints.h"

/* libsndfile's virtual I/O, over the outline's head and data */

static sf_count_t virtual_size(void *context)
{
    const struct audio_outline *outline = ((const struct sample_reader *)context)->outline;
    return (sf_count_t)(outline->head_size + outline->data.size);
}

/* The largest count is what libsndfile takes for the size of a pipe. */
static sf_count_t virtual_shown_size(void *context)
{
    const struct audio_outline *outline = ((const struct sample_reader *)context)->outline;
    return outline->hides_size ? SF_COUNT_MAX : virtual_size(context);
}

static sf_count_t virtual_tell(void *context)
{
    return ((const struct sample_reader *)context)->position;
}

static sf_count_t virtual_seek(sf_count_t offset, int whence, void *context)
{
    struct sample_reader *reader = context;
    sf_count_t size = virtual_size(reader);
    offset += whence == SEEK_CUR ? reader->position : whence == SEEK_END ? size : 0;
    if (offset < 0 || offset > size || (whence == SEEK_END && reader->outline->hides_size))
        return -1;
    reader->position = offset;
    return offset;
}

static const uint8_t *data_position(const struct sample_reader *reader)
{
    size_t head_size = reader->outline->head_size;
    return reader->outline->data.data + (MAX((size_t)reader->position, head_size) - head_size);
}

/* The caller may draw a progress bar, which is no sign of damage. */
static bool advance(struct sample_reader *reader)
{
    bool was_catching = complaints_catch(false);
    reader->is_stopped = reader->is_stopped ||
                         !audio_advance(reader->progress, data_position(reader), reader->error);
    complaints_catch(was_catching);
    return !reader->is_stopped;
}

/* Copies a stretch of the outline's data, with the patches that touch it. */
static void copy_data(const struct audio_outline *outline, struct slice stretch, uint8_t *to)
{
    const struct audio_patch *patches = (const void *)outline->patches.data;
    size_t count = outline->patches.size / sizeof *patches;
    size_t start = (size_t)(stretch.data - outline->data.data), end = start + stretch.size;
    size_t first = 0;
    for (size_t high = count; first < high;) {
        size_t middle = first + (high - first) / 2;
        if (patches[middle].at + sizeof patches->bytes <= start)
            first = middle + 1;
        else
            high = middle;
    }
    slice_put(to, stretch);
    for (size_t i = first; i < count && patches[i].at < end; i++) {
        size_t from = MAX(patches[i].at, start);
        size_t size = MIN(patches[i].at + sizeof patches->bytes, end) - from;
        memcpy(to + (from - start), patches[i].bytes + (from - patches[i].at), size);
    }
}

/* After damage the file seems to end, or a decoder would search all the rest for a sound frame. */
static sf_count_t virtual_read(void *to, sf_count_t wanted, void *context)
{
    struct sample_reader *reader = context;
    const struct audio_outline *outline = reader->outline;
    if (!advance(reader) || (reader->file && sf_error(reader->file) != SF_ERR_NO_ERROR))
        return 0;
    size_t count = (size_t)MIN(wanted, virtual_size(reader) - reader->position);
    size_t head_at = MIN((size_t)reader->position, outline->head_size);
    struct slice head = slice_of(outline->head + head_at, MIN(count, outline->head_size - head_at));
    copy_data(outline, slice_of(data_position(reader), count - head.size), slice_put(to, head));
    reader->position += (sf_count_t)count;
    return (sf_count_t)count;
}

/* Opening */

/* libsndfile writes the reason for a failed open to globals. We never read those, but threads must
 * not write them at once. A raw file always opens, so an event loop never waits here. */
static void open_file(struct sample_reader *reader, SF_INFO *info)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    SF_VIRTUAL_IO io = {.get_filelen = virtual_shown_size,
                        .seek = virtual_seek,
                        .read = virtual_read,
                        .tell = virtual_tell};
    if (info->format != 0) {
        reader->file = sf_open_virtual(&io, SFM_READ, info, reader);
        return;
    }
    pthread_mutex_lock(&lock);
    complaints_catch(true);
    reader->file = sf_open_virtual(&io, SFM_READ, info, reader);
    complaints_catch(false);
    complaints_take();
    pthread_mutex_unlock(&lock);
}

/* A system that forbids MD5 goes without this check. */
static void begin_md5(struct sample_reader *reader)
{
    reader->md5 = EVP_MD_CTX_new();
    if (reader->md5 && EVP_DigestInit(reader->md5, EVP_md5()))
        return;
    ERR_clear_error();
    EVP_MD_CTX_free(reader->md5);
    reader->md5 = NULL;
}

bool sample_reader_open(struct sample_reader *reader, struct audio_outline *outline,
                        struct audio_progress *progress, struct error *error)
{
    *reader = (struct sample_reader){.outline = outline, .progress = progress, .error = error};
    int container = outline->format & SF_FORMAT_TYPEMASK;
    bool is_raw = container == SF_FORMAT_RAW;
    SF_INFO info = {.samplerate = 1,
                    .channels = (int)outline->channels,
                    .format = is_raw ? outline->format : 0};
    open_file(reader, &info);
    if (reader->is_stopped)
        return false;
    if (!reader->file || (info.format & SF_FORMAT_TYPEMASK) != container ||
        info.channels != (int)outline->channels)
        return error_set(error, "the %s file is damaged or empty: its start cannot be decoded",
                         outline->name);
    if (!is_raw)
        outline->sample_rate = (uint32_t)info.samplerate;
    if (outline->frames == AUDIO_FRAMES_UNKNOWN && info.frames != SF_COUNT_MAX)
        outline->frames = (uint64_t)info.frames;
    if (outline->md5)
        begin_md5(reader);
    return true;
}

void sample_reader_close(struct sample_reader *reader)
{
    if (reader->file)
        sf_close(reader->file);
    if (reader->md5)
        EVP_MD_CTX_free(reader->md5);
}

/* Reading */

/* FLAC's MD5 is of the integers, little-endian. A float32 holds up to 24 bits exactly. */
static void add_to_md5(struct sample_reader *reader, const float *samples, size_t count)
{
    size_t sample_bytes = reader->outline->integer_bits / 8;
    float scale = (float)(1 << (reader->outline->integer_bits - 1));
    uint8_t bytes[4 * KIB];
    for (size_t i = 0; i < count;) {
        size_t size = 0;
        for (; i < count && size + sizeof(int64_t) <= sizeof bytes; size += sample_bytes) {
            int64_t integer = (int64_t)(samples[i++] * scale);
            memcpy(bytes + size, &integer, sizeof integer);
        }
        EVP_DigestUpdate(reader->md5, bytes, size);
    }
}

/* The largest 32-bit integers round up to 1. */
static void keep_below_one(float *samples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        samples[i] = MIN(samples[i], 1 - FLT_EPSILON / 2);
}

static bool check_end(struct sample_reader *reader, bool is_damaged, struct error *error)
{
    const struct audio_outline *outline = reader->outline;
    bool states_length = outline->frames != AUDIO_FRAMES_UNKNOWN;
    if (states_length && reader->frames_read > outline->frames)
        return error_set(error, "the %s file is damaged: it goes on after its %" PRIu64 " samples",
                         outline->name, outline->frames);
    if (is_damaged)
        return error_set(error,
                         "the %s file is damaged or cut short: it cannot be decoded near sample "
                         "%" PRIu64,
                         outline->name, reader->frames_read);
    if (states_length && reader->frames_read < outline->frames)
        return error_set(error,
                         "the %s file is cut short or damaged: it says that it has %" PRIu64
                         " samples, but has %" PRIu64,
                         outline->name, outline->frames, reader->frames_read);
    /* libFLAC fills in silence for a frame that is missing whole. */
    uint8_t md5[EVP_MAX_MD_SIZE];
    unsigned size;
    return !reader->md5 ||
           (EVP_DigestFinal_ex(reader->md5, md5, &size) && memcmp(md5, outline->md5, size) == 0) ||
           error_set(error, "the %s file is damaged: its samples do not match its MD5",
                     outline->name);
}

bool sample_reader_read(struct sample_reader *reader, float *samples, size_t *frames,
                        struct error *error)
{
    const struct audio_outline *outline = reader->outline;
    reader->error = error;
    if (!advance(reader))
        return false;
    complaints_catch(true);
    sf_count_t count = sf_readf_float(reader->file, samples, (sf_count_t)*frames);
    complaints_catch(false);
    bool has_complaint = complaints_take() && reader->frames_read >= outline->lead_in_frames;
    bool is_damaged = has_complaint || sf_error(reader->file) != SF_ERR_NO_ERROR;
    if (reader->is_stopped)
        return false;
    *frames = (size_t)MAX(count, 0);
    reader->frames_read += *frames;
    if (*frames == 0 || is_damaged || reader->frames_read > outline->frames)
        return check_end(reader, is_damaged, error);
    if (reader->md5)
        add_to_md5(reader, samples, *frames * outline->channels);
    if (outline->integer_bits > FLT_MANT_DIG)
        keep_below_one(samples, *frames * outline->channels);
    return true;
}
