#include "server/heap.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>
#include <uv.h>

#include "util/alloc.h"
#include "util/clock.h"

/* Mapping a buffer costs a fault for each page, so the larger the limit, the fewer are mapped. */
#define MAPPED_BYTES_MIN (128 * KIB)
#define MAPPED_BYTES_MAX (16 * MIB)
/* About as fast as fresh pages can be touched. It sets how soon to look again. */
#define GROWTH_BYTES_PER_US 2000
#define PAUSE_US_MIN 2000
/* Frees do not show in resident size, so while it is over the limit it is trimmed this often. */
#define RETRIM_US 1000000

struct heap {
    uint64_t limit_bytes;
    int statm; /* kept open, to work when descriptors have run out; negative without /proc */
    uint64_t trimmed_us;
    uint64_t trimmed_bytes; /* what stayed resident */

    uv_thread_t thread;
    uv_mutex_t mutex; /* guards `stops` */
    uv_cond_t wake;
    bool stops;
};

static uint64_t resident_bytes(const struct heap *heap)
{
    char text[128] = "";
    const char *second = pread(heap->statm, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    return second ? strtoull(second, NULL, 10) * (uint64_t)getpagesize() : 0;
}

/* Returns how long it is safe to look away. */
static uint64_t trim_if_due(struct heap *heap)
{
    uint64_t resident = resident_bytes(heap);
    bool may_help = resident > heap->trimmed_bytes + heap->limit_bytes / 16 ||
                    clock_steady_us() > heap->trimmed_us + RETRIM_US;
    if (resident > heap->limit_bytes && may_help) {
        malloc_trim(0);
        heap->trimmed_us = clock_steady_us();
        heap->trimmed_bytes = resident = resident_bytes(heap);
    }
    uint64_t headroom = heap->limit_bytes - LESSER(resident, heap->limit_bytes);
    return GREATER(PAUSE_US_MIN, (headroom + heap->limit_bytes / 16) / GROWTH_BYTES_PER_US);
}

static void run(void *context)
{
    struct heap *heap = context;
    pthread_setname_np(pthread_self(), "seqd-heap");
    for (bool stops = false; !stops;) {
        uint64_t pause_us = trim_if_due(heap);
        uv_mutex_lock(&heap->mutex);
        if (!heap->stops)
            uv_cond_timedwait(&heap->wake, &heap->mutex, 1000 * pause_us);
        stops = heap->stops;
        uv_mutex_unlock(&heap->mutex);
    }
}

/* Setting these also stops glibc from raising them to the largest buffer that it has seen. */
static void set_thresholds(uint64_t limit_bytes)
{
    int mapped_bytes = (int)GREATER(MAPPED_BYTES_MIN, LESSER(limit_bytes / 128, MAPPED_BYTES_MAX));
    mallopt(M_MMAP_THRESHOLD, mapped_bytes);
    mallopt(M_TRIM_THRESHOLD, 2 * mapped_bytes);
}

static void heap_free(struct heap *heap)
{
    if (heap->statm >= 0)
        close(heap->statm);
    uv_cond_destroy(&heap->wake);
    uv_mutex_destroy(&heap->mutex);
    free(heap);
}

struct heap *heap_start(uint64_t limit_bytes, struct error *error)
{
    set_thresholds(limit_bytes);
    struct heap *heap = alloc_zeroed(1, sizeof *heap);
    heap->limit_bytes = limit_bytes;
    heap->statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    uv_mutex_init(&heap->mutex);
    uv_cond_init(&heap->wake);
    int status = uv_thread_create(&heap->thread, run, heap);
    if (status == 0)
        return heap;
    error_system(error, -status, "cannot start a thread");
    heap_free(heap);
    return NULL;
}

void heap_stop(struct heap *heap)
{
    if (!heap)
        return;
    uv_mutex_lock(&heap->mutex);
    heap->stops = true;
    uv_cond_signal(&heap->wake);
    uv_mutex_unlock(&heap->mutex);
    uv_thread_join(&heap->thread);
    heap_free(heap);
}
