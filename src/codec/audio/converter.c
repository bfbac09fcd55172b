/* With valid arguments, libsoxr fails only when the system refuses it memory. We then abort, as
 * util/alloc.h does. */
#include "codec/audio/converter.h"

#include <pthread.h>
#include <soxr.h>
#include <string.h>

#include "util/macros.h"

#define FILTER_BYTES (768 * KIB)
#define CHANNEL_BYTES (256 * KIB)

/* libsoxr brings in OpenMP, which we do not use, but which reads its settings as it is loaded. With
 * OMP_PROC_BIND, common on training machines, it would confine the whole process to one core. So
 * this function flips the case of those names' first letter. It runs twice: before the libraries'
 * constructors to hide the settings, and after them, since a config may name one. */
static void flip_openmp_settings(int count, char **arguments, char **environment)
{
    (void)count, (void)arguments;
    static const char *const prefixes[] = {"OMP_", "oMP_", "GOMP_", "gOMP_"};
    for (char **setting = environment; *setting; setting++)
        for (size_t i = 0; i < COUNT_OF(prefixes); i++)
            if (strncmp(*setting, prefixes[i], strlen(prefixes[i])) == 0) {
                **setting ^= 'a' - 'A';
                break;
            }
}

/* The constructor attribute would not do: link-time optimisation drops a constructor's arguments.
 */
typedef void start_function(int, char **, char **);
__attribute__((section(".preinit_array"), used)) static start_function *hide = flip_openmp_settings;
__attribute__((section(".init_array"), used)) static start_function *show = flip_openmp_settings;

void samples_average(float *samples, size_t frames, unsigned channels)
{
    for (size_t frame = 0; frame < frames; frame++) {
        double sum = 0;
        for (unsigned channel = 0; channel < channels; channel++)
            sum += samples[frame * channels + channel];
        samples[frame] = (float)(sum / channels);
    }
}

size_t resampler_memory_bytes(unsigned channels)
{
    return FILTER_BYTES + channels * CHANNEL_BYTES;
}

struct resampler *resampler_new(uint64_t from_rate, uint64_t to_rate, unsigned channels)
{
    /* libsoxr sets up its shared tables, and their lock, on first use and with no lock. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
    pthread_mutex_lock(&lock);
    soxr_t soxr =
        soxr_create((double)from_rate, (double)to_rate, channels, NULL, NULL, NULL, &one_thread);
    pthread_mutex_unlock(&lock);
    assert(soxr);
    return (struct resampler *)soxr;
}

void resampler_free(struct resampler *resampler)
{
    soxr_delete((soxr_t)resampler);
}

void resampler_put(struct resampler *resampler, const float *samples, size_t frames)
{
    float no_room;
    soxr_error_t error = soxr_process((soxr_t)resampler, frames > 0 ? samples : NULL, frames, NULL,
                                      &no_room, 0, NULL);
    assert(!error);
}

size_t resampler_take(struct resampler *resampler, float *samples, size_t frames_max)
{
    return soxr_output((soxr_t)resampler, samples, frames_max);
}
