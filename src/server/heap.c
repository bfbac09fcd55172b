#include "server/heap.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/clock.h"
#include "util/thread.h"

/* Mapping a buffer costs a fault for each page, so the larger the limit, the fewer are mapped. */
#define MAPPED_BYTES_MIN (128 * KIB)
#define MAPPED_BYTES_MAX (16 * MIB)
/* What is free in one arena is of no use to another. */
#define BYTES_PER_ARENA (64 * MIB)
/* About as fast as fresh pages can be touched. It sets how soon to look again. */
#define GROWTH_BYTES_PER_US 2000
#define PAUSE_US_MIN 2000
/* Frees do not show in resident size, so while it is over the limit it is trimmed this often. */
#define RETRIM_US 1000000

struct heap {
    uint64_t limit_bytes;
    void (*on_fragmented)(void *context);
    void *context;
    int statm; /* kept open, to work when descriptors have run out; negative without /proc */
    uint64_t trimmed_us;
    _Atomic uint64_t trimmed_bytes; /* what stayed resident */

    pthread_t thread;
    pthread_mutex_t mutex; /* guards `stops` */
    pthread_cond_t wake;
    bool stops;
};

struct residence {
    uint64_t bytes;
    uint64_t file_bytes; /* the program and its libraries */
};

static struct residence measure(const struct heap *heap)
{
    char text[128] = "";
    char *at = pread(heap->statm, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;
    struct residence residence = {0};
    if (at) {
        residence.bytes = strtoull(at, &at, 10) * (uint64_t)getpagesize();
        residence.file_bytes = strtoull(at, &at, 10) * (uint64_t)getpagesize();
    }
    return residence;
}

static uint64_t allocated_bytes(void)
{
    struct mallinfo2 figures = mallinfo2();
    return figures.uordblks + figures.hblkhd;
}

static bool is_near_bound(const struct heap *heap, uint64_t resident_bytes)
{
    return resident_bytes > heap->limit_bytes + heap->limit_bytes / 8;
}

static void trim(struct heap *heap)
{
    /* Measured before and after, so that what other threads do meanwhile is not taken for waste. */
    uint64_t allocated = allocated_bytes();
    malloc_trim(0);
    struct residence left = measure(heap);
    uint64_t allocated_after = allocated_bytes();
    allocated = MAX(allocated, allocated_after);
    heap->trimmed_us = clock_steady_us();
    heap->trimmed_bytes = left.bytes;
    /* A compaction takes time, so near the bound it begins at less waste. */
    uint64_t waste_max = heap->limit_bytes / (is_near_bound(heap, left.bytes) ? 16 : 8);
    /* A sanitizer's allocator reports nothing. */
    if (allocated > 0 && left.bytes > left.file_bytes + allocated + waste_max)
        heap->on_fragmented(heap->context);
}

static bool has_grown(const struct heap *heap, uint64_t resident_bytes)
{
    return resident_bytes > heap->trimmed_bytes + heap->limit_bytes / 32;
}

/* A few large buffers can outrun the trimming thread, above all on a busy machine. So near the
 * bound, the thread that needs one trims first. */
static void before_large_allocation(void *context, size_t size)
{
    struct heap *heap = context;
    uint64_t resident = measure(heap).bytes;
    if (is_near_bound(heap, resident + size) && has_grown(heap, resident)) {
        malloc_trim(0);
        heap->trimmed_bytes = measure(heap).bytes;
    }
}

/* Returns how long it is safe to wait before the next check. */
static uint64_t trim_if_due(struct heap *heap)
{
    uint64_t resident = measure(heap).bytes;
    heap->trimmed_bytes = MIN(heap->trimmed_bytes, resident);
    bool may_help = has_grown(heap, resident) || clock_steady_us() > heap->trimmed_us + RETRIM_US;
    if (resident > heap->limit_bytes && may_help)
        trim(heap);
    uint64_t headroom = heap->limit_bytes - MIN(resident, heap->limit_bytes);
    return MAX(PAUSE_US_MIN, (headroom + heap->limit_bytes / 16) / GROWTH_BYTES_PER_US);
}

static void *run(void *context)
{
    struct heap *heap = context;
    pthread_mutex_lock(&heap->mutex);
    while (!heap->stops) {
        pthread_mutex_unlock(&heap->mutex);
        uint64_t pause_us = trim_if_due(heap);
        pthread_mutex_lock(&heap->mutex);
        if (!heap->stops)
            condition_wait(&heap->wake, &heap->mutex, clock_steady_us() + pause_us);
    }
    pthread_mutex_unlock(&heap->mutex);
    return NULL;
}

/* Setting the thresholds also stops glibc from raising them to the largest buffer that it has seen.
 */
static void tune_allocator(struct heap *heap)
{
    uint64_t limit_bytes = heap->limit_bytes;
    int mapped_bytes = (int)MAX(MAPPED_BYTES_MIN, MIN(limit_bytes / 256, MAPPED_BYTES_MAX));
    mallopt(M_MMAP_THRESHOLD, mapped_bytes);
    mallopt(M_TRIM_THRESHOLD, 4 * mapped_bytes);
    mallopt(M_ARENA_MAX, (int)MAX(1, limit_bytes / BYTES_PER_ARENA));
    alloc_set_hook((size_t)mapped_bytes, before_large_allocation, heap);
}

struct heap *heap_start(uint64_t limit_bytes, void (*on_fragmented)(void *context), void *context)
{
    struct heap *heap = alloc_zeroed(1, sizeof *heap);
    heap->limit_bytes = limit_bytes;
    heap->on_fragmented = on_fragmented;
    heap->context = context;
    heap->statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    tune_allocator(heap);
    pthread_mutex_init(&heap->mutex, NULL);
    pthread_cond_init(&heap->wake, NULL);
    thread_start(&heap->thread, "seqd-heap", run, heap);
    return heap;
}

void heap_stop(struct heap *heap)
{
    pthread_mutex_lock(&heap->mutex);
    heap->stops = true;
    pthread_cond_signal(&heap->wake);
    pthread_mutex_unlock(&heap->mutex);
    pthread_join(heap->thread, NULL);
    alloc_set_hook(0, NULL, NULL);
    if (heap->statm >= 0)
        close(heap->statm);
    pthread_cond_destroy(&heap->wake);
    pthread_mutex_destroy(&heap->mutex);
    free(heap);
}
